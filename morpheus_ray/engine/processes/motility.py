"""Following the motion of cells, and moving them other than by the Potts model."""

from __future__ import annotations

from morpheus_ray.engine.expressions import vectors
from morpheus_ray.engine.expressions.focus import Focus
from morpheus_ray.engine.expressions.vectors import Vector
from morpheus_ray.engine.kernels import tissue
from morpheus_ray.engine.kernels.samples import list_halo
from morpheus_ray.engine.native.cache import Bound
from morpheus_ray.engine.native.signature import F64
from morpheus_ray.engine.native.values import Num, negate, where
from morpheus_ray.engine.processes.life_cycle import CellProcess
from morpheus_ray.engine.processes.loops import code_of, each_cell
from morpheus_ray.engine.processes.process import Process, Role
from morpheus_ray.engine.processes.reduction import each_sample
from morpheus_ray.engine.world import World
from morpheus_ray.morpheusml.model import Element, Granularity


def recall(cell: Focus, memory: F64, width: int = 3) -> Vector:
    return [cell.load(memory, width * cell.slot + k) for k in range(width)]


def remember(cell: Focus, memory: F64, values: Vector) -> None:
    for k, value in enumerate(values):
        cell.store(memory, len(values) * cell.slot + k, value)


def require_property(element: Element, name: str) -> None:
    if element.symbol(name).granularity is not Granularity.CELL:
        raise element.error(f"'{element.symbol(name).name}' must be a PropertyVector")


class MotilityReporter(Process):
    role = Role.REPORTER

    def __init__(self, world: World, element: Element) -> None:
        super().__init__(world, element)
        self.fix_step(world.mcs_duration)
        self.track = world.memory(element, "track", width=8)  # whether it is known, when, where, and where first
        for output in element.children:
            require_property(output, "symbol-ref")

    def emit(self, whole: Focus) -> None:
        with each_cell(whole, self.element.scope.cell_type) as cell:
            (is_known, then, *places), center = recall(cell, self.track, 8), cell.body.center
            before, first = (vectors.choose(is_known != 0, place, center) for place in (places[:3], places[3:]))
            elapsed = cell.now - then
            with code_of(whole).when((is_known == 0) | (elapsed > 0)):
                velocity = vectors.scaled(vectors.difference(center, before), where(elapsed > 0, 1 / elapsed, 0.0))
                for output in self.element.children:
                    cell.assign(
                        output.symbol("symbol-ref"),
                        velocity if output.tag == "Velocity" else vectors.difference(center, first),
                    )
                remember(cell, self.track, [1.0, cell.now, *center, *first])


def _random_index(focus: Focus, count: Num) -> Num:
    return (focus.random_bits() >> 1) % count


def _random_cell(whole: Focus, process: CellProcess) -> Focus:
    cells = whole.world.tissue.cells
    count = whole.load(cells.roster_length, process.kind)
    code_of(whole).finish_if(count == 0, 0)
    return whole.on_cell(
        whole.load(cells.roster, process.kind * cells.capacity + _random_index(whole, count)), process.cell_type
    )


class InsertMedium(CellProcess):
    def emit(self, whole: Focus) -> None:
        world, code = self.world, code_of(whole)
        cell = _random_cell(whole, self)
        code.finish_if(negate(cell.scalar(self.element, "Condition") >= 1), 0)
        halo = Bound(list_halo, world.tissue, world.grid.stencil(world.lattice.neighbors(1)), world.samples)
        count = code.call(halo, cell.slot, False)
        code.finish_if(count == 0, 0)
        with each_sample(cell, count) as (_, neighbor):
            code.finish_if(neighbor.slot < world.tissue.cells.types, 0)
        site = cell.on_site(cell.load(world.samples.site, _random_index(cell, count)))
        with code.when(site.body.volume > 1):
            code.call(Bound(tissue.put, world.tissue), world.medium, *site.coordinates)


class FlipCellMotion(CellProcess):
    def emit(self, whole: Focus) -> None:
        world, code, lattice = self.world, code_of(whole), self.world.lattice
        steps = lattice.neighbors(lattice.order_within(self.element.number("neighborhood"))).ravel()
        sites, put = world.tissue.sites, Bound(tissue.put, world.tissue)
        with code.loop(0, whole.load(world.tissue.cells.roster_length, self.kind)) as turn:
            cell = _random_cell(whole.keyed(turn), self)
            with code.when(cell.scalar(self.element, "Condition") > 0):
                code.fail_if(cell.body.volume != 1, self._too_large)
                here = [cell.body.column(tissue.SUM_X + axis) for axis in range(3)]
                direction = _random_index(cell, len(steps) // 3)
                step = [cell.load(steps, 3 * direction + axis) for axis in range(3)]
                there = [x + dx for x, dx in zip(cell.coordinates, step, strict=True)]
                wrapped = [(x + 8 * n) % n for x, n in zip(there, lattice.size, strict=True)]
                other = cell.on_site(world.grid.origin + vectors.dot(wrapped, world.grid.strides))
                is_open = cell.load(sites.terrain, other.site) < tissue.GHOST
                for x, folded, is_periodic in zip(there, wrapped, lattice.periodic, strict=True):
                    is_open &= (x == folded) | is_periodic
                with code.when(is_open):
                    code.fail_if(other.body.volume > 1, self._too_large)
                    partner, is_cell = other.cell, other.body.volume == 1
                    seen = [where(is_cell, other.body.column(tissue.SUM_X + k), here[k] + step[k]) for k in range(3)]
                    code.call(put, cell.slot, *(x + dx for x, dx in zip(here, step, strict=True)))
                    code.call(put, partner, *vectors.difference(seen, step))

    def _too_large(self) -> Exception:
        return self.element.error("only cells of one site can swap places")
