"""Mapper and VectorMapper: a value carried to another resolution."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager

from morpheus_ray.engine.expressions import vectors
from morpheus_ray.engine.expressions.focus import Focus
from morpheus_ray.engine.expressions.vectors import Vector
from morpheus_ray.engine.kernels.samples import list_surface
from morpheus_ray.engine.native.cache import Bound
from morpheus_ray.engine.native.values import maximum
from morpheus_ray.engine.processes.equations import depends_on_owner
from morpheus_ray.engine.processes.loops import code_of, each, each_cell, within
from morpheus_ray.engine.processes.process import LAYOUT, Process, Role, topics
from morpheus_ray.engine.processes.reduction import Reduction, each_sample, spread_on_membrane
from morpheus_ray.engine.world import World
from morpheus_ray.morpheusml.model import Element, Granularity, Symbol

GLOBAL, CELL, MEMBRANE, SITE = Granularity


class Mapper(Process):
    role = Role.REPORTER

    def __init__(self, world: World, element: Element) -> None:
        super().__init__(world, element)
        if element.has("time-step"):
            world.warn(element, "time-step is ignored, as in Morpheus: it runs as its input changes and is needed")
        self.input = element.child("Input")
        self.granularity = self.input.expression("value").granularity
        if not depends_on_owner(self.input, "value"):
            self.reads = topics(self.input.expression("value").reads)
        elif world.model.cell_types:
            self.reads.add(LAYOUT)

    def emit(self, whole: Focus) -> None:
        for output in self.element.find_all("Output"):
            self._map(whole, output, output.symbol("symbol-ref"))
        for polarity in self.element.find_all("Polarity"):
            self._find_polarity(whole, polarity, polarity.symbol("symbol-ref"))

    def _value(self, focus: Focus) -> Vector:
        return focus.vector(self.input, "value")

    def _map(self, whole: Focus, output: Element, target: Symbol) -> None:
        world, cell_type = self.world, self.element.scope.cell_type
        if target.granularity >= self.granularity:
            with each(whole, target.granularity, cell_type) as item:
                item.assign(target, self._value(item))
        elif target.granularity is MEMBRANE:
            surface = Bound(list_surface, world.tissue, world.grid.stencil(world.neighborhoods.default), world.samples)
            with each_cell(whole, cell_type) as cell:
                count = code_of(whole).call(surface, cell.slot)
                with each_sample(cell, count) as (n, sample):
                    cell.store(world.samples.value, 3 * n, self._value(sample.but(cell_type=cell_type))[0])
                spread_on_membrane(
                    cell, count, target, output.has("mapping") and output.string("mapping") == "discrete"
                )
        else:
            with each(whole, target.granularity, cell_type) as item:
                reduction = Reduction(item, output)
                with self._parts(item, target, self.granularity) as part:
                    reduction.add(self._value(part))
                item.assign(target, reduction.result())

    def _parts(self, item: Focus, target: Symbol, granularity: Granularity) -> AbstractContextManager[Focus]:
        return (
            within(item, granularity)
            if target.granularity is CELL
            else each(item, granularity, self.element.scope.cell_type)
        )

    def _find_polarity(self, whole: Focus, polarity: Element, target: Symbol) -> None:
        """The mean, over sites, of the value times the direction from their centre."""
        if target.granularity > CELL or target.granularity >= self.granularity:
            raise polarity.error(
                "this needs an input that varies within each cell, or within the lattice for a Variable"
            )
        code, lattice = code_of(whole), self.world.lattice
        with each(whole, target.granularity, self.element.scope.cell_type) as item:

            def mean_over_sites(value_at: Callable[[Focus], Vector]) -> Vector:
                totals, count = [code.variable(0.0) for _ in range(3)], code.variable(0.0)
                with self._parts(item, target, SITE) as site:
                    count.value += 1
                    for total, value in zip(totals, value_at(site), strict=True):
                        total.value += value
                return [total.value / maximum(count.value, 1.0) for total in totals]

            middle = mean_over_sites(lambda site: site.coordinates) if target.granularity is GLOBAL else None

            def pull(site: Focus) -> Vector:
                way = (
                    vectors.cartesian(lattice, vectors.difference(site.coordinates, middle))
                    if middle
                    else site.from_center
                )
                return vectors.scaled(vectors.unit(way), self._value(site)[0])

            item.assign(target, mean_over_sites(pull))
