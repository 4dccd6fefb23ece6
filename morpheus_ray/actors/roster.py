"""The driver's list of the actors of one kind that hold many jobs each: there are as many as the jobs need."""

from __future__ import annotations

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

import ray

from morpheus_ray.actors.errors import ClusterError
from morpheus_ray.actors.nodes import POLL_S, Node, Survey, own_node
from morpheus_ray.actors.starting import dismiss, dismiss_all, on_first_of

IDLE_S = 60.0


@dataclass(eq=False)
class _Member:
    actor: Any
    node: str
    seats: int
    taken: int = 0
    used_at: float = field(default_factory=time.monotonic)


class Roster:
    def __init__(self, start: Callable[..., Any], survey: Survey) -> None:
        """`start` takes the options that place the actor."""
        self._start, self._survey = start, survey
        self._members: list[_Member] = []
        self._last_death: str | None = None

    @asynccontextmanager
    async def seat(self, seats: int, most: int | None = None, *, keep: bool = True) -> AsyncIterator[Any]:
        """On the oldest actor of that size that has room, so that the others empty. Waits if there are `most`."""
        while (member := self._with_room(seats, most)) is None:
            await asyncio.sleep(POLL_S)
        member.taken += 1
        try:
            yield member.actor
        finally:
            member.taken -= 1
            member.used_at = time.monotonic()
            if not (keep or member.taken) and member in self._members:
                self._members.remove(member)
                await dismiss(member.actor)

    def strike_off(self, actor: Any) -> None:
        """One that has died. If it is only out of reach, it must not go on with its jobs."""
        for member in [each for each in self._members if each.actor is actor]:
            self._members.remove(member)
            self._last_death = member.node
            ray.kill(actor)

    async def tend(self) -> None:
        now = time.monotonic()
        idle = [member for member in self._members if not member.taken and now - member.used_at > IDLE_S]
        self._members = [member for member in self._members if member not in idle]
        await asyncio.gather(*(dismiss(member.actor) for member in idle))

    def release(self) -> None:
        members, self._members = self._members, []
        dismiss_all(member.actor for member in members)

    def _with_room(self, seats: int, most: int | None) -> _Member | None:
        alike = [member for member in self._members if member.seats == seats]
        if member := next((each for each in alike if each.taken < seats), None):
            return member
        if (most is not None and len(alike) >= most) or not (nodes := self._nodes()):
            return None
        self._members.append(member := _Member(self._start(**on_first_of(nodes)), nodes[0].id, seats))
        return member

    def _nodes(self) -> list[Node]:
        """The best first. Ray takes some seconds to notice that a node has died."""
        survey = self._survey
        survey.refresh()
        if not (survey.fit or survey.unchecked):
            raise ClusterError(survey.describe_problems() or "Ray has lost the nodes that this run needs.")
        load = Counter(member.node for member in self._members)
        doubtful = None if self._last_death == own_node() else self._last_death
        return sorted(survey.fit, key=lambda node: (node.id == doubtful, load[node.id], node.id != own_node()))
