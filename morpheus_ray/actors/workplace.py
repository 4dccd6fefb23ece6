"""What a job's function is given on a session host. Nothing here needs Ray."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from morpheus_ray.actors.room import is_for_lack_of_room, require_room
from morpheus_ray.actors.transfer import INCOMPLETE_SUFFIX, Files, Piece, files_under, pack, stamps_under
from morpheus_ray.events import EventLog, FolderStore, Noted, Record, ToolReturned, TurnEnded
from morpheus_ray.events.store import SEGMENTS
from morpheus_ray.toolkit.simulator import Simulator

if TYPE_CHECKING:
    from morpheus_ray.judging import Judge
    from morpheus_ray.providers import Limiter

RESULTS, EVENTS = "results", "events"
PUBLISH_INTERVAL_S = 3.0


class SessionLost(Exception):
    """The session ended without a result: its function raised, or its host died."""

    @property
    def is_for_lack_of_room(self) -> bool:
        """Then it is no result of the job's, and the next job would meet it too."""
        return is_for_lack_of_room(self)


Waiting = Callable[[], contextlib.AbstractAsyncContextManager[None]]
"""Spans a time in which a job asks for simulations, and none of them has a worker."""


@runtime_checkable
class _WithQueue(Protocol):
    def noting_waits(self, waiting: Waiting) -> Simulator: ...


@dataclass(frozen=True)
class Services:
    """The other actors, as a job may use them."""

    simulator: Simulator | None = None
    limiter: Limiter | None = None
    judge: Judge | None = None


@dataclass(frozen=True)
class Request:
    """For something that only the driver can do."""

    number: int
    content: object


class Workplace:
    """A scratch folder holding the job's input files, the services, and a line to the driver."""

    def __init__(self, folder: Path, services: Services) -> None:
        self.folder = folder
        self._simulator, self.limiter, self.judge = services.simulator, services.limiter, services.judge
        self.answers: list[asyncio.Future[object]] = []
        """To the requests, by number."""
        self.outbox: asyncio.Queue[object] = asyncio.Queue()
        """A message is done when the driver has stored it."""
        self.censor: Callable[[bytes], bytes] | None = None
        """Takes out of each file what must not reach the driver's disk, even in a run that is killed."""
        self._progressed = asyncio.Event()
        self._one_at_a_time = asyncio.Lock()
        self._log = _NotingStore(self.results / EVENTS)
        self._published = stamps_under(self.results, but=EVENTS)

    @property
    def results(self) -> Path:
        """The part of the folder that is copied to the driver. What it holds at the start, the driver has."""
        return self.folder / RESULTS

    @property
    def simulator(self) -> Simulator:
        if self._simulator is None:
            raise RuntimeError("This run has no simulation workers.")
        return self._simulator

    def simulator_noting_waits(self, waiting: Waiting) -> Simulator:
        return self.simulator.noting_waits(waiting) if isinstance(self.simulator, _WithQueue) else self.simulator

    async def ask_driver(self, content: object) -> object:
        """What the `on_request` that the job was started with returns for `content`."""
        self.answers.append(answer := asyncio.get_running_loop().create_future())
        self.outbox.put_nowait(Request(len(self.answers) - 1, content))
        return await answer

    def report(self, progress: str) -> None:
        self.outbox.put_nowait(progress)
        self._progressed.set()

    async def open_log(self) -> EventLog:
        """An event counts as stored once the driver has it, and the files that it speaks of."""
        return await EventLog.open(self._log, self._secure)

    async def keep_publishing(self) -> None:
        while await self._progressed.wait():
            await asyncio.sleep(PUBLISH_INTERVAL_S)
            self._progressed.clear()
            with contextlib.suppress(OSError):  # The job's next event meets it too.
                await self._publish_what_is_there()

    async def publish(self, job_is_running: bool = False, then: Files | None = None) -> None:
        """Sends what has changed in `results`. `then` follow, in the same message if they fit."""
        async with self._one_at_a_time:
            stamps = await asyncio.to_thread(self._look)
            if job_is_running:
                stamps = {name: stamp for name, stamp in stamps.items() if not _is_temporary(name)}
            changed = {name: self.results / name for name in stamps if stamps[name] != self._published.get(name)}
            if removed := tuple(self._published.keys() - stamps.keys()):
                self.outbox.put_nowait(Piece((), removed))
            # Should this be cut short, any of these files may have been sent, in an unknown version.
            self._published = stamps | dict.fromkeys(changed, (-1, -1))
            await (self._send_files if changed else self._send)(pack(changed, edit=self.censor, then=then))
            self._published = stamps

    def _look(self) -> dict[str, tuple[int, int]]:
        stamps = stamps_under(self.results, but=EVENTS)
        require_room(self.folder)
        return stamps

    async def _secure(self, record: Record) -> None:
        written = self._log.take_written()
        has_files = isinstance(record.event, ToolReturned | TurnEnded | Noted)
        if not (has_files and await self._publish_what_is_there(written)):
            await self._send(pack(written))

    async def _publish_what_is_there(self, then: Files | None = None) -> bool:
        # The job is still writing, so a file may go between being listed and being read. The next round sends the rest.
        with contextlib.suppress(FileNotFoundError, IsADirectoryError, NotADirectoryError):
            await self.publish(job_is_running=True, then=then)
            return True
        return False

    async def _send_files(self, pieces: Iterator[Piece]) -> None:
        """Reading two at a time finds the end of a single piece without another trip to a thread."""
        while len(read := await asyncio.to_thread(list, islice(pieces, 2))) == 2:
            await self._send(read)
        await self._send(read)

    async def _send(self, pieces: Iterable[Piece]) -> None:
        for piece in pieces:
            self.outbox.put_nowait(piece)
        await self.outbox.join()


class _NotingStore:
    """Keeps what was written until it is taken, so that a growing log is never searched for it.

    A job reads its records once, when it begins, so new ones need no copy on this machine.
    """

    def __init__(self, root: Path) -> None:
        self._store = FolderStore(root)
        self._written: list[tuple[str, bytes]] = []
        self.read, self.names = self._store.read, self._store.names

    def write(self, folder: str, name: str, data: bytes) -> None:
        if folder != SEGMENTS:
            self._store.write(folder, name, data)
        self._written.append((f"{EVENTS}/{folder}/{name}", data))

    def take_written(self) -> Files:
        return dict(self._written.pop(0) for _ in range(len(self._written)))


def to_go_on_with(destination: Path) -> dict[str, Path]:
    """As a job's inputs, these give it back the results that it had published."""
    return {f"{RESULTS}/{name}": path for name, path in files_under(destination).items() if not _is_temporary(name)}


def _is_temporary(name: str) -> bool:
    return name.rpartition("/")[2].startswith(".") or name.endswith((INCOMPLETE_SUFFIX, ".tmp"))
