"""Where results live: a folder, or a URI that `pyarrow.fs` opens.

A `Remote` has those methods of `Path` that make sense in an object store, so that most code takes either.
"""

from __future__ import annotations

import contextlib
import errno
import io
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO, Literal, NamedTuple, TypeVar
from urllib.parse import quote, unquote, urlsplit

from morpheus_ray.home_paths import expanded
from morpheus_ray.results.buckets import URI, Bucket, LocationError

BUFFER_BYTES = 4 * 2**20
REQUESTS_AT_ONCE = 32

Item = TypeVar("Item")
Result = TypeVar("Result")


class Stat(NamedTuple):
    st_size: int
    st_mtime_ns: int


@dataclass(frozen=True, order=True)
class Remote:
    """Its text, and its pickle, are a URI without the secrets."""

    bucket: Bucket
    key: PurePosixPath
    _listed: Any = field(default=None, compare=False, repr=False)
    """What the listing that found it said, which saves a request."""

    def __truediv__(self, name: str) -> Remote:
        return Remote(self.bucket, self.key / name)

    def __str__(self) -> str:
        return self.bucket.uri(quote(self.key.as_posix(), safe="/:=+,"))

    def __reduce__(self) -> tuple[Any, ...]:
        return locate, (str(self),)

    @property
    def name(self) -> str:
        return self.key.name

    @property
    def stem(self) -> str:
        return self.key.stem

    @property
    def parent(self) -> Remote:
        return Remote(self.bucket, self.key.parent)

    @property
    def path(self) -> str:
        """As the bucket's file system takes it."""
        return f"{self.bucket.root}{self.key}".rstrip("/")

    def with_suffix(self, suffix: str) -> Remote:
        return Remote(self.bucket, self.key.with_suffix(suffix))

    def absolute(self) -> Remote:
        return self

    resolve = absolute

    def looked_up(self) -> Remote:
        """With its kind and size as they are now, so that asking for them takes no further request."""
        return Remote(self.bucket, self.key, self._info())

    def exists(self) -> bool:
        return bool(self._info().type.name != "NotFound")

    def is_file(self) -> bool:
        return bool(self._info().is_file)

    def is_dir(self) -> bool:
        return bool(self._info().type.name == "Directory")

    def stat(self) -> Stat:
        if not (info := self._info()).is_file:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(self))
        return Stat(info.size, info.mtime_ns)

    def glob(self, pattern: str) -> Iterator[Remote]:
        first, _, rest = pattern.partition("/")
        if {*"*?["} & {*first}:
            found = [each for each in self.listing() if fnmatchcase(each.name, first)]
        else:
            found = [self / first] if rest or (self / first).exists() else []
        for each in found:
            yield from each.glob(rest) if rest else [each]

    def listing(self, *, recursive: bool = False) -> list[Remote]:
        from pyarrow.fs import FileSelector

        selector, root = FileSelector(self.path, allow_not_found=True, recursive=recursive), self.bucket.root
        infos = self.bucket.ask(lambda store: store.get_file_info(selector))
        return [Remote(self.bucket, PurePosixPath(info.path.removeprefix(root)), info) for info in infos]

    def open(self, mode: Literal["rb"]) -> BinaryIO:
        return self.bucket.ask(lambda store: store.open_input_file(self.path))

    def read_bytes(self) -> bytes:
        return self.bucket.ask(lambda store: store.open_input_file(self.path).read())

    def download(self, file: Path) -> None:
        def fetch(store: Any) -> None:
            with store.open_input_file(self.path) as source, file.open("wb") as target:
                shutil.copyfileobj(source, target, BUFFER_BYTES)

        file.parent.mkdir(parents=True, exist_ok=True)
        self.bucket.ask(fetch)

    def upload(self, content: bytes | Path) -> None:
        def send(store: Any) -> None:
            with (
                io.BytesIO(content) if isinstance(content, bytes) else content.open("rb") as source,
                store.open_output_stream(self.path, compression=None) as target,
            ):
                shutil.copyfileobj(source, target, BUFFER_BYTES)

        self.bucket.ask(send)

    def copy_to(self, target: Remote) -> None:
        """Within one bucket, whose server does it."""
        self.bucket.ask(lambda store: store.copy_file(self.path, target.path))

    def unlink(self, missing_ok: bool = False) -> None:
        with contextlib.suppress(*[FileNotFoundError] * missing_ok):
            self.bucket.ask(lambda store: store.delete_file(self.path))

    def _info(self) -> Any:
        return self._listed or self.bucket.ask(lambda store: store.get_file_info(self.path))


Location = Path | Remote


def locate(place: str | os.PathLike[str] | Remote) -> Location:
    """Contacts nobody. Raises `LocationError`."""
    if isinstance(place, Remote):
        return place
    text = os.fspath(place)
    if text.lower().startswith("file:/"):
        from urllib.request import url2pathname

        if (parts := urlsplit(text)).netloc not in ("", "localhost"):
            raise LocationError("a file URI has three slashes, as in file:///data/runs")
        return Path(url2pathname(parts.path))
    if uri := URI.fullmatch(text):
        return Remote(Bucket.named_in(uri), PurePosixPath("/", unquote(uri["key"]).strip("/")))
    return expanded(text)


def names_in(folder: Location) -> list[str]:
    """None for a folder that is not there."""
    if isinstance(folder, Remote):
        return [each.name for each in folder.listing()]
    try:
        return os.listdir(folder)  # noqa: PTH208
    except (FileNotFoundError, NotADirectoryError):
        return []


def remove_tree(folder: Location) -> None:
    with contextlib.suppress(FileNotFoundError):
        if isinstance(folder, Remote):
            folder.bucket.ask(lambda store: store.delete_dir(folder.path))
        else:
            shutil.rmtree(folder)


def side_by_side(request: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """For requests to a store, which mostly wait. `request` must not call this in turn."""
    items = list(items)
    return list(map(request, items) if len(items) < 2 else _threads().map(request, items))


@cache
def _threads() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(REQUESTS_AT_ONCE, "results")
