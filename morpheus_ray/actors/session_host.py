"""An actor that holds many sessions at once: they mostly wait, for a language model or for a simulation."""

from __future__ import annotations

import asyncio
import importlib
import logging
import shutil
import tempfile
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from morpheus_ray.actors.keys import adopt
from morpheus_ray.actors.monitoring import Logbook, current_job
from morpheus_ray.actors.scratch import Scratch
from morpheus_ray.actors.transfer import Piece, unpack
from morpheus_ray.actors.workplace import Services, Workplace

ENDING_TIME_S = 2.0


@dataclass(frozen=True)
class Ended:
    value: Any = None
    error: str | None = None


@dataclass
class _Session:
    workplace: Workplace
    task: asyncio.Task[None]
    has_message_out: bool = False


class SessionHost:
    def __init__(self) -> None:
        # Sessions import it from several threads, and its circular imports fail if two begin at once.
        importlib.import_module("pydantic_ai")
        self._logbook = Logbook()
        self._sessions: dict[str, _Session] = {}

    @cached_property
    def _scratch(self) -> Scratch:
        """Made for the first job, so that a full disk fails that call and does not pass for the host's death."""
        return Scratch()

    async def open(self) -> str:
        """Returns the ticket for the other calls."""
        return Path(tempfile.mkdtemp(dir=self._scratch.path)).name

    async def receive(self, ticket: str, piece: Piece) -> None:
        await asyncio.to_thread(unpack, piece, self._scratch.path / ticket)

    async def begin(
        self,
        ticket: str,
        name: str,
        work: Callable[[Workplace], Awaitable[object]],
        services: Services,
        credentials: Mapping[str, str],
    ) -> None:
        """Keys come as an argument, since Ray displays runtime environments."""
        adopt(credentials)
        current_job.set(name)
        workplace = await asyncio.to_thread(Workplace, self._scratch.path / ticket, services)
        self._sessions[ticket] = _Session(workplace, asyncio.create_task(self._run(work, workplace)))

    async def next_messages(self, ticket: str) -> list[object]:
        """Lines of progress, up to a `Piece` of the results or at last `Ended`. Asking confirms those before."""
        session = self._sessions[ticket]
        outbox = session.workplace.outbox
        if session.has_message_out:
            outbox.task_done()
        messages = [await outbox.get()]
        while isinstance(messages[-1], str) and not outbox.empty():
            outbox.task_done()
            messages.append(outbox.get_nowait())
        session.has_message_out = True
        return messages

    async def answer(self, ticket: str, number: int, value: object) -> None:
        if (session := self._sessions.get(ticket)) and not (asked := session.workplace.answers[number]).done():
            asked.set_result(value)

    async def end(self, ticket: str) -> None:
        """The driver no longer listens."""
        if session := self._sessions.get(ticket):
            session.task.cancel()
            await asyncio.wait([session.task], timeout=ENDING_TIME_S)
            session.workplace.outbox.put_nowait(Ended())  # for a call that still waits
            self._sessions.pop(ticket, None)
        await asyncio.to_thread(shutil.rmtree, self._scratch.path / ticket, ignore_errors=True)

    async def close(self) -> None:
        await asyncio.gather(*map(self.end, list(self._sessions)))
        self._scratch.remove()

    async def _run(self, work: Callable[[Workplace], Awaitable[object]], workplace: Workplace) -> None:
        publishing = asyncio.create_task(workplace.keep_publishing())
        try:
            with self._logbook.entry("hosting", current_job.get()):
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
