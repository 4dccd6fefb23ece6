"""The assignments of a System, Event or Triggers, and the check that their results are numbers."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from morpheus_ray.engine.expressions.focus import Focus
from morpheus_ray.engine.expressions.vectors import Vector
from morpheus_ray.engine.kernels.schedule import NOW
from morpheus_ray.engine.native.ir import Variable
from morpheus_ray.engine.native.values import negate
from morpheus_ray.engine.processes.loops import code_of, each, within
from morpheus_ray.engine.world import World
from morpheus_ray.morpheusml.model import Element, Granularity, Kind, Symbol

Results = dict[Symbol, Vector]


class Rules:
    def __init__(self, world: World, element: Element) -> None:
        self.world, self.element = world, element
        self.rules = [child for child in element.children if child.tag.endswith("Rule")]
        self.writers = {each.symbol("symbol-ref"): each for each in element.find_all("DiffEqn") + self.rules}
        self.granularity = max((symbol.granularity for symbol in self.writers), default=Granularity.GLOBAL)
        self._intermediates = [s for s in world.model.symbols if s.kind is Kind.LOCAL and s.element in element.children]

    def with_intermediates(self, focus: Focus) -> Focus:
        """Each is computed once, so that a random one is the same number wherever it is used."""
        focus = focus.but(bindings=dict(focus.bindings))
        for symbol in self._intermediates:
            if symbol.element and symbol.element.tag.startswith("Intermediate"):
                focus.bindings[symbol] = focus.vector(symbol.element, "value")
        return focus

    def evaluate(self, focus: Focus) -> Results:
        return {rule.symbol("symbol-ref"): focus.vector(rule, "Expression") for rule in self.rules}

    def apply_to(self, cell: Focus) -> None:
        """At once, to one cell."""
        with self.writing(cell) as writer, within(cell, self.granularity) as part:
            writer.write(part, self.evaluate(self.with_intermediates(part.but(bindings=cell.bindings))))

    @contextmanager
    def each(self, whole: Focus) -> Iterator[Focus]:
        with each(whole, self.granularity, self.element.scope.cell_type) as item:
            yield item

    @contextmanager
    def writing(self, focus: Focus) -> Iterator[Writer]:
        """The check comes after the loop, which would not be vectorised if it could be left."""
        writer = Writer(code_of(focus).variable(False))
        yield writer
        code_of(focus).fail_if(writer.has_failed.value, self._explain)

    def _explain(self) -> Exception:
        world, time = self.world, self.world.clock.times[NOW]
        for symbol, writer in self.writers.items():
            history = world.history(symbol)
            for column in (history.values,) if history else world.columns(symbol):
                if len(bad := np.flatnonzero(~np.isfinite(column))):
                    item = int(bad[0]) // (len(column) // world.length_of(symbol.granularity))
                    what = "NaN" if math.isnan(column[bad[0]]) else "infinite"
                    where = _describe(world, symbol.granularity, item)
                    return writer.error(f"'{symbol.name}' became {what} at time {time:g}{where}. {_advice(writer)}")
        return self.element.error(f"a result became NaN or infinite at time {time:g}")


class Writer:
    def __init__(self, has_failed: Variable) -> None:
        self.has_failed = has_failed

    def write(self, focus: Focus, results: Results) -> None:
        for symbol, values in results.items():
            focus.assign(symbol, values)
            for value in values:
                self.has_failed.value |= negate(abs(value) < math.inf)


def _describe(world: World, granularity: Granularity, item: int) -> str:
    if granularity is Granularity.SITE:
        return f", at site {tuple(int(x) for x in world.grid.coordinates(item))}"
    if granularity is Granularity.GLOBAL:
        return ""
    slot = item // world.membrane_nodes if granularity is Granularity.MEMBRANE else item
    return f", in cell {world.tissue.cells.ids[slot]}"


def _advice(writer: Element) -> str:
    arithmetic = "a division by zero, or a root, power or logarithm of a negative number"
    if writer.tag != "DiffEqn" or not writer.parent:
        return f"Look for {arithmetic}, or for growth without bound."
    if writer.parent.string("solver") in ("euler", "heun", "runge-kutta"):
        return f"The time-step is probably too large for the rates: make it smaller. Otherwise look for {arithmetic}."
    return f"No step was small enough: the solution blows up or is very stiff, or a rate has {arithmetic}."
