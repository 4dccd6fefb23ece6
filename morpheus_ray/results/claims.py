"""One driver writes a run at a time, without locks, which object stores lack and network file systems lose.

Each driver takes a higher epoch than those before it. It writes a file to its own staging folder first, and moves it
into place from there. Its successor removes that folder before it reads anything. So a driver that was only asleep
can finish no write, wherever it fell asleep.
"""

from __future__ import annotations

import contextlib
import itertools
import secrets
import shutil
import tempfile
import threading
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO, cast

from morpheus_ray.atomic import synced
from morpheus_ray.results import status
from morpheus_ray.results.files import Contents, Writer, json_bytes, spooling
from morpheus_ray.results.locations import Location, Remote, names_in, remove_tree, side_by_side
from morpheus_ray.results.status import DRIVERS, Driver, Progress, Status, StatusError, drivers_of, read_status

PATIENCE_S = 300.0
"""With an object store that fails in the middle of a run."""
STAGED_PER_FOLDER = 500
LARGEST_COPY_BYTES = 5 * 10**9
"""S3's limit."""
ROOM_FOR_STATUS_BYTES = 2**18


class Superseded(OSError):
    """Another driver has taken the run over."""


class InUse(Exception):
    """Another driver is at work on the run."""


class Claim(Writer, ABC):
    """Raises `Superseded` from any write, once the run is another's."""

    def __init__(self, run: Location, epoch: int, progress: Progress) -> None:
        self.run = run
        self.report: Callable[[], Progress] = lambda: progress
        """Is called from another thread."""
        self._name = f"{epoch:06}-{secrets.token_hex(4)}"
        self._epoch, self._driver = epoch, Driver.this()
        self._staging = run / DRIVERS / self._name
        self._numbers = itertools.count()
        self.is_superseded = False

    @property
    @abstractmethod
    def scratch(self) -> Path:
        """A local folder that goes with the claim."""

    def put_new(self, files: Contents) -> None:
        """For files whose names no other driver would give to other contents. It takes fewer requests."""
        self.put(files)

    def stop_waiting(self) -> None:
        """For a store that fails, since the user has interrupted the run."""
        if isinstance(self.run, Remote):
            self.run.bucket.hurry()

    def check(self) -> None:
        self.is_superseded = self.is_superseded or max(drivers_of(self.run), default="") > self._name
        self.heed()

    def heed(self) -> None:
        """By the latest check, which is at most a few seconds old."""
        if self.is_superseded:
            raise Superseded(f"Another driver has taken over {self.run}, so this one stops. Nothing of it is lost.")

    def _begin(self) -> None:
        self._beat()
        self.check()
        for name in names_in(self.run / DRIVERS):
            if name < self._name and not name.endswith(".json"):
                self._remove_staging(self.run / DRIVERS / name)

    def _remove_staging(self, folder: Location) -> None:
        remove_tree(folder)

    def _beat(self, *, leaving: bool = False) -> None:
        driver = self._driver.model_copy(update={"seen_at": datetime.now(UTC), "has_left": leaving})
        said = Status(epoch=self._epoch, driver=driver, progress=self.report())
        self.put_new({self.run / DRIVERS / f"{self._name}.json": json_bytes(said)})

    def _keep_beating(self, ended: threading.Event) -> None:
        while not ended.wait(status.BEAT_S):
            with contextlib.suppress(OSError):  # The run's own writes will meet it too.
                self.check()
                self._beat()

    def _end(self) -> None:
        with contextlib.suppress(OSError):
            self._beat(leaving=True)
        with contextlib.suppress(OSError):
            remove_tree(self._staging)


class _FolderClaim(Claim):
    @property
    def scratch(self) -> Path:
        return cast(Path, self._staging)

    @contextmanager
    def replacing(self, path: Location) -> Iterator[BinaryIO]:
        with self._staged() as staged:
            with synced(staged) as stream:
                yield stream
            _move(staged, cast(Path, path))

    def put(self, files: Contents) -> None:
        for path, content in files.items():
            with self._staged() as staged:
                staged.write_bytes(content) if isinstance(content, bytes) else shutil.copyfile(content, staged)
                _move(staged, cast(Path, path))

    def remove(self, paths: Iterable[Location]) -> None:
        for path in paths:
            if path.is_file():
                with self._staged() as staged:
                    cast(Path, path).replace(staged)
                    staged.unlink()

    @contextmanager
    def _staged(self) -> Iterator[Path]:
        self.heed()
        staged = self.scratch / str(next(self._numbers))
        try:
            yield staged
        except BaseException as error:
            with contextlib.suppress(OSError):
                staged.unlink()
            if isinstance(error, OSError):
                self.check()
            raise

    def _begin(self) -> None:
        self.scratch.mkdir(parents=True)
        super()._begin()
        (self.scratch / "room").write_bytes(bytes(ROOM_FOR_STATUS_BYTES))

    def _remove_staging(self, folder: Location) -> None:
        """Renaming is at once, while a folder that is being written to may never be found empty."""
        with contextlib.suppress(FileNotFoundError):
            shutil.rmtree(cast(Path, folder).rename(self.scratch / folder.name), ignore_errors=True)

    def _end(self) -> None:
        """On a full disk, too, the run can then say that it has stopped."""
        with contextlib.suppress(OSError):
            (self.scratch / "room").unlink()
        super()._end()


class _RemoteClaim(Claim):
    """A store has no folder whose absence would fail an upload, so each upload is followed by a check."""

    def __init__(self, run: Remote, epoch: int, progress: Progress) -> None:
        super().__init__(run, epoch, progress)
        self._scratch = tempfile.TemporaryDirectory(prefix="morpheus-ray-driver-", ignore_cleanup_errors=True)
        self._lock = threading.Lock()
        self._folder = self._staged = 0
        self._users: Counter[int] = Counter()
        self._bucket = run.bucket

    @property
    def scratch(self) -> Path:
        return Path(self._scratch.name)

    @contextmanager
    def replacing(self, path: Location) -> Iterator[BinaryIO]:
        with spooling() as file:
            with file.open("wb") as stream:
                yield stream
            self.put({path: file})

    def put(self, files: Contents) -> None:
        if large := {path: file for path, file in files.items() if _is_too_large_to_copy(file)}:
            self.check()
            self.put_new(large)
        if not (paths := [cast(Remote, path) for path in files if path not in large]):
            return
        with self._staging_folder(len(paths)) as folder:
            staged = {path: folder / str(next(self._numbers)) for path in paths}
            self.put_new({staged[path]: files[path] for path in paths})
            self.check()
            try:
                side_by_side(lambda path: staged[path].copy_to(path), paths)
            except OSError:
                self.check()
                raise

    def put_new(self, files: Contents) -> None:
        self.heed()
        side_by_side(lambda path: cast(Remote, path).upload(files[path]), files)

    def remove(self, paths: Iterable[Location]) -> None:
        if paths := list(paths):
            self.check()
            side_by_side(lambda path: path.unlink(missing_ok=True), paths)

    @contextmanager
    def _staging_folder(self, files: int) -> Iterator[Remote]:
        """Deleting a file takes three requests, and a folder of hundreds as many."""
        with self._lock:
            number = self._folder
            self._users[number] += 1
            self._staged += files
            if self._staged >= STAGED_PER_FOLDER:
                self._folder, self._staged = number + 1, 0
        try:
            yield (folder := cast(Remote, self._staging) / str(number))
        finally:
            with self._lock:
                self._users -= Counter([number])
                is_spent = number < self._folder and number not in self._users
        if is_spent:
            remove_tree(folder)

    def _begin(self) -> None:
        super()._begin()
        self._bucket.wait_up_to(PATIENCE_S)

    def _end(self) -> None:
        super()._end()
        self._scratch.cleanup()


@contextmanager
def claiming(
    run: Location, progress: Progress, warn: Callable[[str], None], *, take_over: bool = False
) -> Iterator[Claim]:
    """With `take_over`, it takes over from a driver on another machine, which may have died a moment ago.

    `progress` stands until the claim has a `report`, unless an earlier driver has left its own.
    """
    with contextlib.suppress(StatusError):
        if earlier := read_status(run):
            progress, driver = earlier.progress, earlier.driver
            if driver.is_alive and (driver.is_here or not take_over):
                raise InUse(f"{run} is in use by another morpheus-ray, {driver}. Wait for that one, or stop it.")
            if driver.is_alive:
                warn(f"Taking over from {driver}. If that is still at work, it will stop.")
    if isinstance(run, Remote):
        run.bucket.warn = warn
    epoch = 1 + max((int(name.partition("-")[0]) for name in drivers_of(run)), default=0)
    claim = _RemoteClaim(run, epoch, progress) if isinstance(run, Remote) else _FolderClaim(run, epoch, progress)
    ended = threading.Event()
    heart = threading.Thread(target=claim._keep_beating, args=[ended], name="heartbeat", daemon=True)
    try:
        claim._begin()
        heart.start()
        yield claim
    except KeyboardInterrupt:
        claim.stop_waiting()
        raise
    finally:
        ended.set()
        if heart.is_alive():
            heart.join()
        claim._end()


def _move(staged: Path, path: Path) -> None:
    try:
        staged.replace(path)
    except OSError:
        staged.stat()  # A superseded driver has lost it, and must change nothing.
        if path.is_dir():  # A job has put a file in a folder's place.
            shutil.rmtree(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        staged.replace(path)


def _is_too_large_to_copy(content: bytes | Path) -> bool:
    return isinstance(content, Path) and content.stat().st_size > LARGEST_COPY_BYTES
