"""The driver's end of what jobs publish: each job has a folder in the run, wherever that is."""

from __future__ import annotations

import asyncio
import shutil
import tempfile
import threading
import uuid
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from morpheus_ray.actors.local_ray import lasting_path
from morpheus_ray.actors.transfer import Confined, Piece, files_under, pack, unpack
from morpheus_ray.actors.workplace import EVENTS
from morpheus_ray.events.store import BLOBS, EPOCHS, SEGMENTS, FolderStore, Store
from morpheus_ray.home_paths import expanded
from morpheus_ray.results.claims import Claim
from morpheus_ray.results.locations import Location, Remote, side_by_side

LONGEST_KEY_BYTES = 1024
LOG_SEGMENTS, LOG_BLOBS, LOG_EPOCHS = (f"{EVENTS}/{part}/" for part in (SEGMENTS, BLOBS, EPOCHS))

Wanted = Callable[[str], bool]


def lasting(place: Location) -> Location:
    """Absolute, and never in the working folder of a submitted job, which Ray deletes."""
    if isinstance(place, Remote):
        return place
    place, here = expanded(place), Path.cwd()
    return lasting_path(place.relative_to(here) if place.is_relative_to(here) else place)


def is_record(name: str) -> bool:
    return name.startswith((LOG_SEGMENTS, LOG_EPOCHS))


class JobFolders:
    """Where the run is in an object store, a job has a copy on the driver's disk for as long as it is at work."""

    def __init__(self, claim: Claim) -> None:
        self._claim = claim
        self._copies: dict[Remote, Path] = {}
        self._inputs: dict[Remote, Path] = {}
        self._fetching_input = threading.Lock()

    def open(self, folder: Location, wanted: Wanted = lambda _: True) -> Path:
        """The job's files on this machine, of which a copy has only those `wanted`."""
        if isinstance(folder, Path):
            return folder
        if folder not in self._copies:
            _download(folder, copy := self._new_path(), wanted)
            self._copies[folder] = copy
        return self._copies[folder]

    def close(self, folder: Location) -> None:
        if isinstance(folder, Remote) and (copy := self._copies.pop(folder, None)):
            shutil.rmtree(copy, ignore_errors=True)

    @asynccontextmanager
    async def opened(self, folder: Location) -> AsyncIterator[Path]:
        try:
            yield await asyncio.to_thread(self.open, folder)
        finally:
            self.close(folder)

    def input(self, file: Location) -> Path:
        """A file that many jobs are given, on this machine."""
        if isinstance(file, Path):
            return file
        with self._fetching_input:
            if file not in self._inputs:
                file.download(copy := self._new_path())
                self._inputs[file] = copy
            return self._inputs[file]

    def receiver(self, folder: Location) -> Callable[[Piece], None]:
        """For a folder that is open. A piece is durable when the call returns."""
        local, growing = Confined(self.open(folder)), self._new_path()

        def in_a_folder(piece: Piece) -> None:
            self._claim.remove(map(local.path, piece.removed))
            for chunk in piece.chunks:
                if not (chunk.first and chunk.last):
                    with growing.open("wb" if chunk.first else "ab") as stream:
                        stream.write(chunk.data)
                if chunk.last:
                    self._claim.put({local.path(chunk.name): chunk.data if chunk.first else growing})
                if chunk.last and not chunk.first:
                    growing.unlink()

        def in_a_store(piece: Piece) -> None:
            unpack(piece, local.root)
            self._claim.remove(folder / name for name in piece.removed if _can_be_stored(folder / name))
            self._upload({chunk.name: local.path(chunk.name) for chunk in piece.chunks if chunk.last}, folder)

        return in_a_folder if isinstance(folder, Path) else in_a_store

    def log_store(self, folder: Location) -> Store:
        """For a log of the driver's own, in `folder`."""
        return _ReceivedStore(self.open(folder, is_record) / EVENTS, self.receiver(folder))

    def copy(self, source: Location, target: Location) -> None:
        """Leaves `target` open."""
        if isinstance(source, Remote):
            _download(source, local := target if isinstance(target, Path) else self.open(target), lambda _: True)
        else:
            local = shutil.copytree(source, self.open(target), symlinks=True, dirs_exist_ok=True)
        if isinstance(target, Remote):
            self._claim.put_new({target / name: file for name, file in _storable(files_under(local), target).items()})

    def _upload(self, files: Mapping[str, Path], folder: Location) -> None:
        """An event goes after all that it speaks of. Its name has its epoch, and a blob's is its hash."""
        files, late = _storable(files, folder), (LOG_BLOBS, LOG_SEGMENTS)
        self._claim.put({folder / name: file for name, file in files.items() if not name.startswith(late)})
        for part in late:
            self._claim.put_new({folder / name: file for name, file in files.items() if name.startswith(part)})

    def _new_path(self) -> Path:
        return self._claim.scratch / uuid.uuid4().hex


@dataclass(frozen=True)
class _ReceivedStore(FolderStore):
    receive: Callable[[Piece], None]

    def write(self, folder: str, name: str, data: bytes) -> None:
        for piece in pack({f"{EVENTS}/{folder}/{name}": data}):
            self.receive(piece)


@contextmanager
def on_this_machine(folder: Location, wanted: Wanted) -> Iterator[Path]:
    """To read a folder that is not open."""
    if isinstance(folder, Path):
        yield folder
        return
    with tempfile.TemporaryDirectory(prefix="morpheus-ray-") as copy:
        _download(folder, Path(copy), wanted)
        yield Path(copy)


def _download(folder: Remote, copy: Path, wanted: Wanted) -> None:
    local = Confined(copy)
    found = {str(each.key.relative_to(folder.key)): each for each in folder.listing(recursive=True) if each.is_file()}
    names = [name for name in found if wanted(name) and ".." not in name.split("/")]
    side_by_side(lambda name: found[name].download(local.path(name)), names)


def _storable(files: Mapping[str, Path], folder: Location) -> dict[str, Path]:
    return {name: file for name, file in files.items() if _can_be_stored(folder / name)}


def _can_be_stored(file: Location) -> bool:
    """An agent may give a file a name that a store would refuse for ever, which would stop the whole run."""
    return isinstance(file, Path) or (file.path.isprintable() and len(file.path.encode()) <= LONGEST_KEY_BYTES)
