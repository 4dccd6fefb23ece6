"""The names of output files, which stay inside the output folder and never replace one another."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from itertools import groupby
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from morpheus_ray.engine.output.folder import Folder
from morpheus_ray.engine.output.numbers import Lines
from morpheus_ray.engine.output.view import View
from morpheus_ray.morpheusml.model import Element

_UNPORTABLE = re.compile(r'[<>:"/\\|?*\x00-\x1f]')
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)
_LONGEST_STEM = 180  # bytes; file systems allow 255 for the whole name
_MOST_DECIMALS = 12
_MOST_PENDING = 1 << 20  # bytes
_BYTES_PER_PART = 300  # what Python takes to hold one


class Series:
    """The files that one element writes: `stem + suffix + extension`.

    If another element has the stem already, this one's gains "-2", "-3" and so on.
    """

    def __init__(self, element: Element, view: View, folder: Folder, stem: str, extension: str) -> None:
        self._element, self._view, self.folder, self._extension = element, view, folder, extension
        self._used: set[str] = set()
        stem = _UNPORTABLE.sub("_", stem).encode()[:_LONGEST_STEM].decode(errors="ignore")
        self.stem, rivals = stem, 1
        while folder.series_owners.setdefault((self.stem.lower(), extension), element) is not element:
            rivals += 1
            self.stem = f"{stem}-{rivals}"

    def path(self, suffix: str = "") -> Path:
        name = f"{self.stem}{suffix}.{self._extension}"
        owner = self.folder.file_owners.setdefault(name.lower(), self._element)
        if owner is not self._element:
            raise self._element.error(f"would overwrite {name}, which the {owner.tag} at {owner.place} writes")
        return self.folder.path / name

    def stamp(self) -> str:
        """The present time as Morpheus spells it in names, with more decimals only if two would be the same."""
        width, decimals = self._format
        now = self._view.time
        while (text := f"{now:0{width}.{decimals}f}") in self._used and decimals < _MOST_DECIMALS:
            width, decimals = width + (1 if decimals else 2), decimals + 1
        self._used.add(text)
        return text

    @cached_property
    def _format(self) -> tuple[int, int]:
        outputs = [e for analysis in self._view.model.root.find_all("Analysis") for e in analysis.children]
        steps = [self._view.interval(e) for e in outputs if e.tag.endswith(("Logger", "lotter", "Tracker"))]
        decimals = max((_decimals(step) for step in steps), default=0)
        return max(5, len(f"{self._view.stop_time:.0f}") + (decimals + 1 if decimals else 0)), decimals


def _decimals(step: float) -> int:
    return next((count for count in range(_MOST_DECIMALS) if round(step, count) == float(f"{step:.6g}")), 0)


def plain_name(element: Element, attribute: str) -> str:
    """A file name chosen by the model."""
    name = element.string(attribute)
    if _UNPORTABLE.search(name) or _WINDOWS_DEVICE.fullmatch(name) or not name.strip(". "):
        raise element.error(f'{attribute} {name!r} must be a plain file name, without a folder or any of <>:"|?*')
    return name


def instance(element: Element) -> tuple[int, int]:
    """Which of its kind an output is, counting from 1, and how many there are."""
    alike = element.parent.find_all(element.tag) if element.parent else [element]
    return alike.index(element) + 1, len(alike)


class Pacer:
    """Calls `flush` once much output is held, or it has waited a second and flushing takes little of the run."""

    def __init__(self, flush: Callable[[], None], most_held: int) -> None:
        self._flush, self._most_held = flush, most_held
        self._held, self._due = 0, time.monotonic() + 1

    def hold(self, size: int) -> None:
        self._held += size
        if (began := time.monotonic()) >= self._due or self._held >= self._most_held:
            self._flush()
            ended = time.monotonic()
            self._held, self._due = 0, ended + max(1, 30 * (ended - began))


class TextFiles:
    """Appends to the files of a series in bulk, and keeps none of them open. Numbers become text only then."""

    def __init__(self, series: Series, header: bytes = b"", separator: bytes = b"\t") -> None:
        self.series, self._header, self._separator = series, header, separator
        self._pending: dict[str, list[bytes | Lines]] = {}
        self._pending_bytes = 0
        self._started: set[str] = set()
        self._pacer = Pacer(self.flush, _MOST_PENDING)

    def append(self, text: bytes, suffix: str = "") -> None:
        self._hold(text, len(text), suffix)

    def append_rows(self, table: ArrayLike, suffix: str = "", gaps: ArrayLike = 0) -> None:
        """As in `Lines.of_table`. The table is kept, so it must not change."""
        self.append_lines(Lines.of_table(table, gaps), suffix)

    def append_lines(self, lines: Lines, suffix: str = "") -> None:
        self._hold(lines, lines.values.nbytes, suffix)

    def _hold(self, part: bytes | Lines, size: int, suffix: str) -> None:
        self._pending.setdefault(suffix, []).append(part)
        self._pending_bytes += size + _BYTES_PER_PART
        self._pacer.hold(size + _BYTES_PER_PART)

    def flush(self) -> None:
        pending, size, self._pending, self._pending_bytes = self._pending, self._pending_bytes, {}, 0
        files = [(self.series.path(suffix), suffix not in self._started, parts) for suffix, parts in pending.items()]
        self._started.update(pending)
        self.series.folder.store(partial(self._write, files), size)

    def _write(self, files: list[tuple[Path, bool, list[bytes | Lines]]]) -> None:
        for path, is_new, parts in files:
            with path.open("wb" if is_new else "ab") as file:
                file.write(self._header if is_new else b"")
                file.writelines(self._as_text(parts))

    def _as_text(self, parts: list[bytes | Lines]) -> Iterator[bytes]:
        for _, group in groupby(parts, type):
            alike = list(group)
            if numbers := [part for part in alike if isinstance(part, Lines)]:
                yield Lines(*map(np.concatenate, zip(*numbers, strict=True))).text(self._separator)
            yield from (part for part in alike if isinstance(part, bytes))
