"""What a job's function is given on a session host. Nothing here needs Ray."""

from __future__ import annotations

import asyncio
import contextlib
from pathlib import Path

from morpheus_ray.actors.transfer import INCOMPLETE_SUFFIX, Piece, files_under, pack
from morpheus_ray.toolkit.simulator import Simulator

PUBLISH_INTERVAL_S = 3.0


class SessionLost(Exception):
    """The session ended without a result: its function raised, or its host died."""


class Workplace:
    """A scratch folder holding the job's input files, a simulator, and a line to the driver."""

    def __init__(self, folder: Path, simulator: Simulator) -> None:
        self.folder = folder
        self.simulator = simulator
        self.outbox: asyncio.Queue[object] = asyncio.Queue()
        self._progressed = asyncio.Event()
        self._published: dict[str, tuple[int, int]] = {}

    @property
    def results(self) -> Path:
        """The part of the folder that is copied to the driver: soon after each report, and at the end."""
        return self.folder / "results"

    def report(self, progress: str) -> None:
        self.outbox.put_nowait(progress)
        self._progressed.set()

    async def keep_publishing(self) -> None:
        while await self._progressed.wait():
            await asyncio.sleep(PUBLISH_INTERVAL_S)
            self._progressed.clear()
            # The job is still writing, so a file may go between being listed and being read.
            with contextlib.suppress(FileNotFoundError):
                await self.publish(job_is_running=True)

    async def publish(self, job_is_running: bool = False) -> None:
        """Sends what has changed in `results`, each piece when the driver has taken the one before."""
        stamps, changed = await asyncio.to_thread(self._changes, job_is_running)
        if removed := tuple(self._published.keys() - stamps.keys()):
            self.outbox.put_nowait(Piece((), removed))
        # Should this be cut short, any of these files may have been sent, in an unknown version.
        self._published = stamps | dict.fromkeys(changed, (-1, -1))
        pieces = pack(changed)
        while piece := await asyncio.to_thread(next, pieces, None):
            self.outbox.put_nowait(piece)
            await self.outbox.join()
        self._published = stamps

    def _changes(self, job_is_running: bool) -> tuple[dict[str, tuple[int, int]], dict[str, Path]]:
        files = files_under(self.results)
        if job_is_running:
            files = {name: path for name, path in files.items() if not _is_temporary(path)}
        stamps = {name: ((status := path.stat()).st_size, status.st_mtime_ns) for name, path in files.items()}
        return stamps, {name: path for name, path in files.items() if stamps[name] != self._published.get(name)}


def _is_temporary(path: Path) -> bool:
    return path.name.startswith(".") or path.suffix in (INCOMPLETE_SUFFIX, ".tmp")
