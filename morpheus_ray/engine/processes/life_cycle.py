"""CellDivision, CellDeath, ChangeCellType and AddCell."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from morpheus_ray.engine import limits
from morpheus_ray.engine.expressions import vectors
from morpheus_ray.engine.expressions.focus import Focus
from morpheus_ray.engine.expressions.vectors import Vector
from morpheus_ray.engine.kernels import life, tissue
from morpheus_ray.engine.kernels.samples import find_by_weight
from morpheus_ray.engine.native.cache import Bound
from morpheus_ray.engine.native.values import Num, apply, negate, to_int, where
from morpheus_ray.engine.processes.events import turns_true
from morpheus_ray.engine.processes.journal import Journal, event_log
from morpheus_ray.engine.processes.loops import code_of, each_cell, each_site, within
from morpheus_ray.engine.processes.neighbors import contacts_of
from morpheus_ray.engine.processes.process import TIME, Process, Role, topics
from morpheus_ray.engine.processes.reduction import each_sample
from morpheus_ray.engine.processes.rules import Rules
from morpheus_ray.engine.setup.allocation import too_many_cells
from morpheus_ray.engine.setup.initial_values import properties_of
from morpheus_ray.engine.world import World, storage_key
from morpheus_ray.morpheusml.model import Element, Granularity, Symbol

TRIES_PER_CELL = 10


class CellProcess(Process):
    """Acts on the cells of one type after each Monte Carlo step; without a CPM, at the model's finest step."""

    role = Role.INSTANT

    def __init__(self, world: World, element: Element) -> None:
        super().__init__(world, element)
        assert element.scope.cell_type
        self.cell_type, self.kind = element.scope.cell_type, world.kind_of(element.scope.cell_type)
        self.fix_step(world.mcs_duration)
        self.reads.add(TIME)
        self.triggers = [Rules(world, each) for each in element.find_all("Triggers")]
        self.logs = event_log(element)
        self.journals: list[Journal] = [*self.logs]

    @contextmanager
    def each_cell(self, whole: Focus) -> Iterator[Focus]:
        with each_cell(whole, self.cell_type) as cell, code_of(whole).when(cell.slot >= self.world.tissue.cells.types):
            yield cell
        code_of(whole).call(Bound(life.tidy, self.world.tissue.cells), self.kind, False)

    def create(self, focus: Focus) -> Focus:
        slot = code_of(focus).call(Bound(life.create, self.world.tissue.cells), self.kind)
        code_of(focus).fail_if(slot == tissue.UNUSED, lambda: too_many_cells(self.world, self.element))
        return focus.on_cell(slot, self.cell_type)

    def dissolve(self, cell: Focus, heir: Num) -> None:
        _set_activity(cell, is_new=False)
        lattice, whole = self.world.lattice, self.world.tissue
        x, y, z = np.where(lattice.periodic, lattice.size, limits.MOST_SITES**2).tolist()  # no laps between walls
        sites = whole.sites._replace(size_x=x, size_y=y, size_z=z)
        code_of(cell).call(Bound(life.dissolve, whole._replace(sites=sites)), cell.slot, heir)

    def note(self, cell: Focus) -> None:
        for log in self.logs:
            log.note(cell)

    def trigger(self, cell: Focus, is_new: bool = True) -> None:
        if is_new:
            _set_activity(cell, is_new)
        for rules in self.triggers:
            rules.apply_to(cell)


def _set_activity(cell: Focus, is_new: bool) -> None:
    """To Protrusion, a birth gains all the cell's sites, and a death loses them."""
    for protrusion in cell.cell_type.find_all("Protrusion") if cell.cell_type else ():
        with within(cell, Granularity.SITE) as site:
            site.assign(protrusion.symbol("field"), [site.scalar(protrusion, "maximum") if is_new else 0.0])


def _copy(cell: Focus, array: np.typing.NDArray[np.generic], width: int, source: Focus | None) -> None:
    with code_of(cell).loop(0, width) as k:
        cell.store(array, cell.slot * width + k, cell.load(array, source.slot * width + k) if source else 0)


def _start_memories(cell: Focus, mother: Focus | None = None) -> None:
    for each in cell.world.cell_arrays:
        if each.cell_type in (cell.cell_type, None):
            _copy(cell, each.array, each.width, mother if each.is_inherited else None)


def _inherit(cell: Focus, symbol: Symbol, mother: Focus) -> None:
    world = cell.world
    if history := world.history(symbol):
        for array, width in ((history.times, history.width), (history.values, history.width), (history.counts, 1)):
            _copy(cell, array, width, mother)
    else:
        for column in world.columns(symbol):
            _copy(cell, column, len(column) // world.capacity, mother)


def _initialise(cell: Focus, symbol: Symbol) -> None:
    assert symbol.element
    if history := cell.world.history(symbol):
        cell.store(history.counts, cell.slot, 0)
    with within(cell, symbol.granularity) as part:
        part.assign(symbol, part.vector(symbol.element, "value"))


class CellDivision(CellProcess):
    def __init__(self, world: World, element: Element) -> None:
        super().__init__(world, element)
        self.history = world.memory(element, "history", dtype=np.uint8, is_inherited=True)
        self.lineage = None
        if (kind := element.string("write-log")) != "none":
            name = self.cell_type.string("name")
            stem = "cell_division" + {"csv": "", "dot": "", "newick": f"_newick_{name}"}.get(kind, f"_{name}")
            self.lineage = Journal(element, stem, ["Time", "MotherID", "Daughter1ID", "Daughter2ID"])
            self.journals.append(self.lineage)

    def emit(self, whole: Focus) -> None:
        world, element, code = self.world, self.element, code_of(whole)
        with self.each_cell(whole) as mother:
            divides = (mother.body.volume >= 2) & (mother.scalar(element, "Condition") >= 1)
            if element.string("trigger") == "on-change":
                divides = turns_true(mother, self.history, mother.slot, divides)
            with code.when(divides):
                self.note(mother)
                x, y, z = self._normal(mother)
                first, second = self.create(mother), self.create(mother)
                normal = x, world.lattice.shear * x + world.lattice.row_height * y, z
                code.call(Bound(life.split, world.tissue), mother.slot, first.slot, second.slot, *normal)
                if self.lineage:
                    ids = [mother.load(world.tissue.cells.ids, each.slot) for each in (mother, first, second)]
                    self.lineage.append(mother, [mother.now, *ids])
                with code.loop(1, 3) as number:
                    daughter = mother.on_cell(where(number == 1, first.slot, second.slot), self.cell_type)
                    _start_memories(daughter, mother)
                    for symbol in properties_of(world, self.cell_type):
                        _initialise(daughter, symbol) if symbol.name.startswith("_") else _inherit(
                            daughter, symbol, mother
                        )
                    self.trigger(
                        daughter.but(
                            bindings={element.symbol("daughterID"): [number]} if element.has("daughterID") else {}
                        )
                    )

    def _normal(self, mother: Focus) -> Vector:
        plane, dimensions = self.element.string("division-plane"), self.world.lattice.dimensions
        if dimensions == 1:
            return 1.0, 0.0, 0.0
        elevation = (mother.uniform() - 0.5) * math.pi if dimensions == 3 else 0.0
        random = vectors.from_angles(1.0, 2 * math.pi * mother.uniform(), elevation)
        if plane == "random":
            return random
        normal = (
            mother.vector(self.element, "orientation")
            if plane == "oriented"
            else mother.body.axis(int(plane == "major"))
        )
        return vectors.choose(vectors.length(normal) > 0, vectors.unit(normal), random)


class CellDeath(CellProcess):
    def __init__(self, world: World, element: Element) -> None:
        super().__init__(world, element)
        self.is_dying = world.memory(element, "dying", dtype=np.uint8)

    def emit(self, whole: Focus) -> None:
        code, shrinkage = code_of(whole), self.element.find("Shrinkage")
        with self.each_cell(whole) as cell:
            dies = is_doomed = cell.scalar(self.element, "Condition") >= 1
            if shrinkage:
                is_dying = cell.load(self.is_dying, cell.slot) != 0
                dies = is_dying & (cell.body.volume <= cell.scalar(shrinkage, "remove-volume"))
                with code.when(is_doomed & negate(is_dying)):
                    cell.assign(shrinkage.symbol("target-volume"), [0.0])
                    cell.store(self.is_dying, cell.slot, 1)
            with code.when(dies):
                self.note(cell)
                self.dissolve(cell, self._heir(cell, shrinkage.string("replace-with") if shrinkage else "medium"))

    def _heir(self, cell: Focus, rule: str) -> Num:
        """The neighbour with the highest score; a random score gives each its chance in one pass."""
        if rule == "medium":
            return self.world.medium
        heir, best = code_of(cell).variable(self.world.medium), code_of(cell).variable(-math.inf)
        with each_sample(cell, contacts_of(cell), has_sites=False) as (n, neighbor):
            contact, lot = cell.load(self.world.samples.weight, n), neighbor.uniform()
            score = {"longest interface": contact + lot, "random neighbor": lot}.get(rule, apply("log", lot) / contact)
            heir.value, best.value = (
                where(score > best.value, neighbor.slot, heir.value),
                where(score > best.value, score, best.value),
            )
        return heir.value


class ChangeCellType(CellProcess):
    def __init__(self, world: World, element: Element) -> None:
        super().__init__(world, element)
        self.is_adjustable = not element.has("time-step")
        if world.mcs_duration:
            self.reads = self.reads - {TIME} | topics(element.expression("Condition").reads)

    def emit(self, whole: Focus) -> None:
        world, new_type = self.world, self.element.cell_type("newCellType")
        if new_type is self.cell_type:
            return
        kept = {
            storage_key(symbol) for symbol in properties_of(world, self.cell_type) if not symbol.name.startswith("_")
        }
        with self.each_cell(whole) as cell, code_of(whole).when(cell.scalar(self.element, "Condition") != 0):
            self.note(cell)
            if new_type.string("class") == "medium":
                self.dissolve(
                    cell, code_of(whole).call(Bound(life.create, world.tissue.cells), world.kind_of(new_type))
                )
            else:
                code_of(whole).call(Bound(life.enrol, world.tissue.cells), cell.slot, world.kind_of(new_type))
                changed = cell.but(cell_type=new_type)
                _start_memories(changed)
                for symbol in properties_of(world, new_type):
                    if storage_key(symbol) not in kept:
                        _initialise(changed, symbol)
                self.trigger(changed, is_new=False)


class AddCell(CellProcess):
    def emit(self, whole: Focus) -> None:
        world, code = self.world, code_of(whole)
        count = whole.but(cell_type=self.cell_type).scalar(self.element, "Count")
        missing = code.variable(to_int(count + whole.uniform(), 0, world.capacity))
        code.finish_if(missing.value == 0, 0)
        sites = np.flatnonzero(world.grid.inside)
        weights = self._cumulative_weights(whole, len(sites))
        with code.loop(0, TRIES_PER_CELL * missing.value) as attempt:
            code.finish_if(missing.value == 0, 0)
            share = whole.keyed(attempt).uniform()
            chosen = (
                code.call(Bound(find_by_weight, weights), len(sites), share)
                if len(weights)
                else to_int(share * len(sites), 0, len(sites) - 1)
            )
            site = whole.keyed(attempt).on_site(code.load(sites, chosen))
            may_overwrite = (site.body.volume != 1) & self.element.flag("overwrite")
            with code.when((site.cell == world.medium) | may_overwrite):
                cell = self.create(site)
                code.call(Bound(tissue.put, world.tissue), cell.slot, *site.coordinates)
                _start_memories(cell)
                for symbol in properties_of(world, self.cell_type):
                    _initialise(cell, symbol)
                self.trigger(cell)
                self.note(cell)
                missing.value -= 1

    def _cumulative_weights(self, whole: Focus, length: int) -> np.typing.NDArray[np.float64]:
        """Empty if all sites are alike. Weights that cannot change are summed once."""
        code, distribution = code_of(whole), self.element.expression("Distribution")
        if not distribution.granularity and not distribution.is_random:
            return np.zeros(0)
        weights = np.zeros(length)
        may_change = (
            distribution.is_random
            or bool(topics(distribution.reads))
            or any(s.scope.cell_type for s in distribution.reads)
        )
        with code.when((code.load(weights, length - 1) == 0) | may_change):
            total, n = code.variable(0.0), code.variable(0)
            with each_site(whole) as site:
                weight = site.scalar(self.element, "Distribution")
                code.fail_if(
                    negate(weight >= 0), lambda: self.element.error("the Distribution is negative or NaN somewhere")
                )
                total.value += weight
                code.store(weights, n.value, total.value)
                n.value += 1
            code.finish_if(total.value == 0, 0)
        return weights
