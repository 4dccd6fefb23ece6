"""What an output asks to see at each of its times, and what it gets: from one time, or from many at once."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from morpheus_ray.engine.native.signature import F64, I64
from morpheus_ray.morpheusml.model import Element, Expression, Granularity


@dataclass(frozen=True, eq=False)
class Page:
    """Each time has one entry; for cells or membranes, one per cell of the types."""

    sources: Sequence[Expression | str]  # scalars, or cell.center; a string is the role of a built-in symbol
    granularity: Granularity
    cell_types: Sequence[Element] = ()

    @property
    def has_cells(self) -> bool:
        return self.granularity in (Granularity.CELL, Granularity.MEMBRANE)

    @property
    def width(self) -> int:
        return sum(3 if source == "cell.center" else 1 for source in self.sources)


# An entry per pair that touches, media included. Its columns are the other's type and id, and the contact's length.
CONTACTS = Page((), Granularity.CELL)


class Entries(NamedTuple):
    """In order of time. Cells follow in order of type and id, and contacts in any."""

    moments: I64  # the index of each one's time
    kinds: I64  # of the cells, if the page has any
    ids: I64
    columns: list[F64]  # a vector has three; shaped `[entry]`, `[entry, latitude, longitude]` or `[entry, z, y, x]`


def steady_runs(times: int, moments: I64, ids: I64 | F64) -> Iterator[tuple[slice, slice, int]]:
    """The stretches through which the cells stay the same: their times, their entries, and the number of cells."""
    if times == 1:
        yield slice(0, 1), slice(None), len(ids)
        return
    counts = np.bincount(moments, minlength=times)
    is_new = np.diff(counts, prepend=-1) != 0
    is_new[moments[ids != ids[np.arange(len(ids)) - counts[moments]]]] = True
    firsts = np.append(0, counts.cumsum())
    for start, end in pairwise([*np.flatnonzero(is_new).tolist(), times]):
        yield slice(start, end), slice(firsts[start], firsts[end]), counts[start]
