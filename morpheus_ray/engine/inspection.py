"""The state as outputs see it: implements `output.view.View`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from morpheus_ray.engine.expressions.evaluation import BUILTINS
from morpheus_ray.engine.expressions.focus import Focus
from morpheus_ray.engine.expressions.vectors import Vector
from morpheus_ray.engine.grid import Indices
from morpheus_ray.engine.kernels.samples import list_all_contacts
from morpheus_ray.engine.kernels.schedule import NOW, SEED, SERIAL
from morpheus_ray.engine.kernels.tissue import SLOTS_USED
from morpheus_ray.engine.native.cache import Bound
from morpheus_ray.engine.native.signature import F64
from morpheus_ray.engine.output.reading import slots_of
from morpheus_ray.engine.pages import CONTACTS, Entries, Page
from morpheus_ray.engine.potts.links import MechanicalLink
from morpheus_ray.engine.processes.neighbors import outline_of
from morpheus_ray.engine.processes.process import Process
from morpheus_ray.engine.world import World
from morpheus_ray.morpheusml.model import Element, Expression, Granularity, Kind, Read


class Probe:
    def __init__(self, world: World, evaluate: Callable[[Focus], Vector], field: F64 | None = None) -> None:
        self._world, self._evaluate, self._field = world, evaluate, field

    @property
    def _whole(self) -> Focus:
        counters = self._world.clock.counters
        return Focus(self._world, None, (counters[SEED], -2, counters[SERIAL]))

    def _values(self, focus: Focus, shape: tuple[int, ...]) -> F64:
        values = self._evaluate(focus)
        result = np.empty((*shape, len(values)))
        for axis, value in enumerate(values):
            result[..., axis] = value
        return result[..., 0] if len(values) == 1 else result

    def once(self) -> F64:
        return self._values(self._whole, ())

    def on_cells(self, slots: Indices) -> F64:
        return self._values(self._whole.on_cell(slots), slots.shape)

    def on_lattice(self) -> F64:
        grid = self._world.grid
        if self._field is not None:
            return grid.unpadded(self._field)
        z, y, x = np.indices(grid.lattice.shape, sparse=True)
        sites = grid.origin + z * grid.strides[2] + y * grid.strides[1] + x
        return self._values(self._whole.on_site(sites, (x, y, z)), grid.lattice.shape)

    def on_sites(self, positions: Indices) -> F64:
        sites = self._world.grid.sites(positions)
        return self._values(self._whole.on_site(sites, list(np.moveaxis(positions, -1, 0))), sites.shape)

    on_membranes_at = on_sites

    def on_membranes(self, slots: Indices) -> F64:
        nodes = np.arange(self._world.membrane_nodes).reshape(self._world.lattice.membrane_shape)
        focus = self._whole.on_cell(slots[:, None, None]).keyed(nodes).but(node=nodes)
        return self._values(focus, (len(slots), *nodes.shape))


class _Contacts:
    """Room for the contacts of all cells. It is kept, since binding the kernel takes longer than a small tissue."""

    def __init__(self, world: World, room: int) -> None:
        self.room, self._slots = room, np.empty(room, np.int64)
        self.pairs, self.weights = np.empty(2 * room, np.int64), np.empty(room)
        arrays = world.tissue, outline_of(world), world.samples
        self._kernel = Bound(list_all_contacts, *arrays, self._slots, self.pairs, self.weights)

    def find(self, slots: Indices) -> int:
        self._slots[: len(slots)] = slots
        return int(self._kernel(len(slots), self.room))


class Inspection:
    def __init__(self, world: World, processes: Sequence[Process], intervals: dict[Element, float]) -> None:
        self._world, self._intervals = world, intervals
        self._links = [process for process in processes if isinstance(process, MechanicalLink)]
        self.model, self.lattice = world.model, world.lattice
        self.start_time, self.stop_time = world.start_time, world.stop_time

    @property
    def time(self) -> float:
        return float(self._world.clock.times[NOW])

    def probe(self, expression: Expression) -> Probe:
        first, *others = expression.terms
        is_field = isinstance(first, Read) and first.symbol.kind is Kind.FIELD and not (first.component or others)
        field = self._world.columns(first.symbol)[0] if is_field and isinstance(first, Read) else None
        return Probe(self._world, lambda focus: focus.values(expression), field)

    def builtin(self, role: str) -> Probe:
        return Probe(self._world, BUILTINS[role])

    def constant(self, expression: Expression) -> float:
        return self._world.constant(expression)

    def interval(self, output: Element) -> float:
        return self._intervals[output]

    def memory(self, output: Element, **initial: ArrayLike) -> dict[str, NDArray[Any]]:
        memory = self._world.output_memory(output)
        memory |= {name: np.array(value) for name, value in initial.items() if name not in memory}
        return memory

    def occupants(self) -> NDArray[np.int32]:
        if not self.model.cell_types:
            return np.zeros(self.lattice.shape, np.int32)
        return self._world.grid.unpadded(self._world.tissue.sites.owner)

    def slots(self, cell_type: Element | None = None) -> Indices:
        types = (
            [cell_type] if cell_type else [each for each in self.model.cell_types if each.string("class") != "medium"]
        )
        if not types:
            return np.zeros(0, np.int64)
        slots = np.concatenate([self._world.slots(each) for each in types])
        return slots[np.argsort(self._world.tissue.cells.ids[slots], kind="stable")]

    def types_of_slots(self) -> NDArray[np.int32]:
        if not self.model.cell_types:
            return np.full(1, -1, np.int32)
        cells = self._world.tissue.cells
        return cells.kind[: cells.totals[SLOTS_USED]]

    def links(self) -> Indices:
        return np.concatenate([np.zeros((0, 2), np.int64), *(each.pairs() for each in self._links)])

    @cached_property
    def _contacts(self) -> _Contacts:
        return _Contacts(self._world, 0)

    def _contact_entries(self) -> Entries:
        slots = self.slots()
        if not len(slots):
            return Entries(slots, slots, slots, [np.zeros(0)] * 3)
        while len(slots) > self._contacts.room or (count := self._contacts.find(slots)) > self._contacts.room:
            self._contacts = _Contacts(self._world, 2 * self._contacts.room + 8 * len(slots))
        pairs, cells = self._contacts.pairs[: 2 * count], self._world.tissue.cells
        kinds, ids = cells.kind[pairs].astype(np.int64), cells.ids[pairs]
        lengths = self._contacts.weights[:count] / self._world.neighborhoods.surface_scale
        columns = [kinds[1::2].astype(np.float64), ids[1::2].astype(np.float64), lengths]
        return Entries(np.zeros(count, np.int64), kinds[::2], ids[::2], columns)

    def entries(self, page: Page) -> Entries:
        if page is CONTACTS:
            return self._contact_entries()
        probes = [self.builtin(each) if isinstance(each, str) else self.probe(each) for each in page.sources]
        if not page.has_cells:
            zero, is_by_site = np.zeros(1, np.int64), page.granularity is Granularity.SITE
            return Entries(
                zero, zero, zero, [(each.on_lattice() if is_by_site else each.once())[None] for each in probes]
            )
        slots = slots_of(self, page.cell_types)
        if not len(slots):
            return Entries(slots, slots, slots, [np.zeros(0)] * page.width)
        if page.granularity is Granularity.MEMBRANE:
            columns = [each.on_membranes(slots) for each in probes]
        else:
            columns = [column for each in probes for column in each.on_cells(slots).reshape(len(slots), -1).T]
        cells = self._world.tissue.cells
        return Entries(np.zeros(len(slots), np.int64), cells.kind[slots].astype(np.int64), cells.ids[slots], columns)

    def assign(self, expression: Expression, slots: Indices, values: F64) -> None:
        (term,) = expression.terms
        assert isinstance(term, Read)
        for symbol in term.symbol.variants.values() or [term.symbol]:
            if symbol.kind is not Kind.PROPERTY or not symbol.scope.cell_type:
                raise (symbol.element or self.model.root).error(
                    f"'{symbol.name}' must be a Property to receive a value per cell"
                )
            own = self._world.tissue.cells.kind[slots] == self._world.kind_of(symbol.scope.cell_type)
            self._world.whole.on_cell(slots[own]).assign(symbol, [values[own]])
