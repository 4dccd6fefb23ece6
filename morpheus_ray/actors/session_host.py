"""An actor that holds many sessions at once: they mostly wait, for a language model or for a simulation."""

from __future__ import annotations

import asyncio
import logging
import os
import shutil
import tempfile
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray

from morpheus_ray.actors.transfer import Piece, unpack
from morpheus_ray.actors.workplace import Workplace
from morpheus_ray.toolkit.simulator import Simulator


@dataclass(frozen=True)
class Ended:
    value: Any = None
    error: str | None = None


@dataclass(frozen=True)
class _Session:
    workplace: Workplace
    task: asyncio.Task[None]


class SessionHost:
    def __init__(self) -> None:
        self._scratch = Path(tempfile.mkdtemp(prefix="morpheus-ray-host-"))
        self._sessions: dict[str, _Session] = {}

    async def begin(
        self,
        work: Callable[[Workplace], Awaitable[object]],
        inputs: list[ray.ObjectRef[Piece]],
        simulator: Simulator,
        credentials: Mapping[str, str],
    ) -> str:
        """Returns the ticket for `next_message`. Keys come as an argument since Ray displays runtime environments."""
        os.environ.update(credentials)
        workplace = Workplace(Path(tempfile.mkdtemp(dir=self._scratch)), simulator)
        for piece in inputs:
            await asyncio.to_thread(unpack, await piece, workplace.folder)
        ticket = workplace.folder.name
        self._sessions[ticket] = _Session(workplace, asyncio.create_task(self._run(work, workplace)))
        return ticket

    async def next_message(self, ticket: str) -> object:
        """A line of progress, a `Piece` of the results, or at last `Ended`."""
        if ticket not in self._sessions:
            return Ended(error="Its session host died.")
        workplace = self._sessions[ticket].workplace
        message = await workplace.outbox.get()
        workplace.outbox.task_done()
        if isinstance(message, Ended):
            del self._sessions[ticket]
            await asyncio.to_thread(shutil.rmtree, workplace.folder, ignore_errors=True)
        return message

    async def close(self) -> None:
        for session in self._sessions.values():
            session.task.cancel()
        await asyncio.gather(*(session.task for session in self._sessions.values()), return_exceptions=True)
        shutil.rmtree(self._scratch, ignore_errors=True)

    @staticmethod
    async def _run(work: Callable[[Workplace], Awaitable[object]], workplace: Workplace) -> None:
        publishing = asyncio.create_task(workplace.keep_publishing())
        try:
            ended = Ended(await work(workplace))
        except Exception as error:
            ended = _failure(error)
        finally:
            publishing.cancel()
        try:
            await workplace.publish()
        except OSError as error:
            ended = _failure(error)
        workplace.outbox.put_nowait(ended)


def _failure(error: Exception) -> Ended:
    # The host's log, which the dashboard shows, gets the stack trace; the user gets one line.
    logging.getLogger(__name__).error("A session failed", exc_info=error)
    cause = getattr(error, "cause", error)  # what a worker raised, without Ray's wrapping
    return Ended(error=f"{type(cause).__name__}: {cause}")
