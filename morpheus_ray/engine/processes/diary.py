"""What a frequent output samples, noted by emitted code, so that Python sees many times at once."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from operator import or_

import numpy as np

from morpheus_ray.engine.expressions.evaluation import BUILTINS
from morpheus_ray.engine.expressions.focus import Focus
from morpheus_ray.engine.native.signature import F64
from morpheus_ray.engine.native.values import Num
from morpheus_ray.engine.pages import CONTACTS, Entries, Page
from morpheus_ray.engine.processes.loops import code_of, each_cell, within
from morpheus_ray.engine.processes.neighbors import contacts_of
from morpheus_ray.engine.processes.reduction import each_sample
from morpheus_ray.engine.world import World
from morpheus_ray.morpheusml.model import Element, Granularity

MOST_HELD = 1 << 16  # values; it is read as soon as a page holds more
MOST_SITES = 1 << 12  # a larger lattice takes so long to write that a diary gains nothing
MOST_RESERVED = 1 << 25  # values for one time, of which only those in use take memory


class _Notes:
    """The entries of a page, a row each: the index of its time, the cell's type and id if any, and the values."""

    def __init__(self, world: World, page: Page) -> None:
        self._world, self._page, lattice = world, page, world.lattice
        shapes = {Granularity.MEMBRANE: lattice.membrane_shape, Granularity.SITE: lattice.shape}
        self._shape: tuple[int, ...] = shapes.get(page.granularity, ())
        self._points, self._leading = math.prod(self._shape), 3 if page.has_cells else 1
        self._columns = 3 if page is CONTACTS else page.width
        self._width = self._leading + self._columns * self._points
        most_entries = world.capacity if page.cell_types else 1
        if page is CONTACTS and world.model.cell_types:
            most_entries = math.prod(lattice.size) * world.tissue.surface.length
        self._room = most_entries * self._width
        is_large = page.granularity is Granularity.SITE and self._points > MOST_SITES
        self.fits = self._room <= MOST_RESERVED and not is_large

    def emit(self, whole: Focus, moment: Num) -> Num:
        """Gives whether it is full."""
        self._values, self._count = np.empty(MOST_HELD + self._room), np.zeros(1, np.int64)
        code, page, world = code_of(whole), self._page, self._world
        end = code.variable(code.load(self._count, 0))

        def note(first: Num, stride: int, values: Sequence[Num]) -> None:
            for column, value in enumerate(values):
                code.store(self._values, end.value + (first + column * stride), value)

        def identity(cell: Focus) -> list[Num]:
            return [cell.kind, code.load(world.tissue.cells.ids, cell.slot)] if page.has_cells else []

        if page is CONTACTS and world.model.cell_types:
            with _each_contact(whole) as (cell, other, length):
                note(0, 1, [moment, *identity(cell), *identity(other), length])
                end.value += self._width
        elif page.cell_types or not page.has_cells:
            with _each_entry(whole, page.cell_types) as entry:
                note(0, 1, [moment, *identity(entry)])
                with _each_point(entry, page.granularity) as (n, point):
                    note(self._leading + n, self._points, _values(point, page))
                end.value += self._width
        code.store(self._count, 0, end.value)
        return end.value >= MOST_HELD

    def take(self) -> Entries:
        rows = self._values[: self._count[0]].reshape(-1, self._width)
        self._count[0] = 0
        leading = np.zeros((3, len(rows)), np.int64)
        leading[: self._leading] = rows[:, : self._leading].T
        if self._page.cell_types:
            order = np.lexsort(leading[::-1])
            rows, leading = rows.take(order, axis=0), leading.take(order, axis=1)
        values = rows[:, self._leading :].reshape(len(rows), self._columns, *self._shape)
        moments, kinds, ids = leading
        return Entries(moments, kinds, ids, list(values.swapaxes(0, 1).copy()))


def _values(focus: Focus, page: Page) -> list[Num]:
    vectors = (BUILTINS[each](focus) if isinstance(each, str) else focus.values(each) for each in page.sources)
    return [value for vector in vectors for value in vector]


@contextmanager
def _each_entry(whole: Focus, cell_types: Sequence[Element]) -> Iterator[Focus]:
    if not cell_types:
        yield whole
        return
    kinds = [whole.world.kind_of(each) for each in cell_types]
    with (
        each_cell(whole, cell_types[0] if len(kinds) == 1 else None) as cell,
        code_of(whole).when(reduce(or_, [cell.kind == kind for kind in kinds])),
    ):
        yield cell


@contextmanager
def _each_point(entry: Focus, granularity: Granularity) -> Iterator[tuple[Num, Focus]]:
    if granularity is Granularity.SITE:
        grid = entry.world.grid
        sites = grid.unpadded(np.arange(grid.length)).flatten()
        with code_of(entry).loop(0, len(sites)) as n:
            yield n, entry.on_site(entry.load(sites, n))
    else:
        with within(entry, granularity) as point:
            yield 0 if point.node is None else point.node, point


@contextmanager
def _each_contact(whole: Focus) -> Iterator[tuple[Focus, Focus, Num]]:
    world, code = whole.world, code_of(whole)
    with (
        each_cell(whole, None) as cell,
        code.when(cell.slot >= world.tissue.cells.types),
        each_sample(cell, contacts_of(cell), has_sites=False) as (n, other),
        code.when(other.slot < cell.slot),
    ):
        yield cell, other, cell.load(world.samples.weight, n) / world.neighborhoods.surface_scale


class Diary:
    """`read` gets the times, and the entries of each page.

    It gives the time from which it wants to be called again without delay, while that state is the present.
    """

    def __init__(self, world: World, pages: Sequence[Page], read: Callable[[F64, list[Entries]], float]) -> None:
        self._notes, self._read = [_Notes(world, page) for page in pages], read
        self._times, self._count = np.empty(MOST_HELD), np.zeros(1, np.int64)
        self._wanted_from = np.full(1, -math.inf)
        self.fits = all(notes.fits for notes in self._notes)

    def emit(self, whole: Focus) -> None:
        """The code notes the present, and returns whether the diary is to be read now."""
        code = code_of(whole)
        moment = code.load(self._count, 0)
        is_full = reduce(or_, [notes.emit(whole, moment) for notes in self._notes], moment + 1 >= MOST_HELD)
        code.store(self._times, moment, whole.now)
        code.store(self._count, 0, moment + 1)
        code.finish(is_full | (whole.now >= code.load(self._wanted_from, 0)))

    def deliver(self) -> None:
        if self._count[0]:
            times, self._count[0] = self._times[: self._count[0]].copy(), 0
            self._wanted_from[0] = self._read(times, [notes.take() for notes in self._notes])
