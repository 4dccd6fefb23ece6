"""The driver's side of the session hosts: it hands them work, answers their requests and brings the results home."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar, cast

from ray.exceptions import RayError, RayTaskError

from morpheus_ray.actors.nodes import Survey, cause_of
from morpheus_ray.actors.roster import Roster
from morpheus_ray.actors.session_host import Ended, SessionHost
from morpheus_ray.actors.starting import start
from morpheus_ray.actors.suspicion import SESSIONS_PER_HOST, HostDied
from morpheus_ray.actors.transfer import Files, Piece, pack
from morpheus_ray.actors.workplace import Request, Services, SessionLost, Workplace

if TYPE_CHECKING:
    from morpheus_ray.actors.judges import Judges

MOST_SMALL_HOSTS = 6
"""Of each size, for the jobs that are kept apart."""

Result = TypeVar("Result")
Answering = Callable[[Any], Awaitable[object]]


class Hosts:
    def __init__(
        self, survey: Survey, services: Services, credentials: Mapping[str, str], judges: Judges | None = None
    ) -> None:
        self._services, self._credentials, self._judges = services, dict(credentials), judges
        self.roster = Roster(partial(start, SessionHost, "session-host"), survey)

    async def warm_up(self) -> None:
        """Starts the first host, without waiting for it."""
        async with self.roster.seat(SESSIONS_PER_HOST):
            pass

    async def run(
        self,
        work: Callable[[Workplace], Awaitable[Result]],
        inputs: Files,
        receive: Callable[[Piece], None],
        on_progress: Callable[[str], None],
        on_request: Answering | None = None,
        *,
        name: str = "",
        company: int = SESSIONS_PER_HOST,
    ) -> Result:
        """Runs `work` on a host with at most `company` jobs, and calls `receive`, in a thread, with what it publishes.

        `on_request` answers `Workplace.ask_driver`. The job's other messages wait meanwhile.
        """
        is_apart, message, ticket = company < SESSIONS_PER_HOST, None, None
        async with AsyncExitStack() as seats:
            seat = self.roster.seat(company, MOST_SMALL_HOSTS if is_apart else None, keep=not is_apart)
            host, services = await seats.enter_async_context(seat), self._services
            if self._judges:
                services = replace(services, judge=await seats.enter_async_context(self._judges.seat()))
            try:
                ticket = await host.open.remote()
                pieces = pack(inputs)
                while piece := await asyncio.to_thread(next, pieces, None):
                    await host.receive.remote(ticket, piece)
                await host.begin.remote(ticket, name, work, services, self._credentials)
                while not isinstance(message, Ended):
                    for message in await host.next_messages.remote(ticket):
                        if isinstance(message, Piece):
                            await asyncio.to_thread(receive, message)
                        elif isinstance(message, str):
                            on_progress(message)
                        elif isinstance(message, Request) and on_request:
                            await host.answer.remote(ticket, message.number, await on_request(message.content))
            except RayTaskError as error:
                raise SessionLost(cause_of(error)) from error
            except RayError as error:
                self.roster.strike_off(host)
                raise HostDied from error
            finally:
                if ticket:
                    host.end.remote(ticket)
        if message.error is not None:
            raise SessionLost(message.error)
        return cast(Result, message.value)
