"""System: differential equations and rules that advance together."""

from __future__ import annotations

from collections.abc import Set

import numpy as np

from morpheus_ray.engine.expressions.focus import Focus
from morpheus_ray.engine.kernels.schedule import DURATION
from morpheus_ray.engine.native.signature import F64
from morpheus_ray.engine.native.values import Num, apply
from morpheus_ray.engine.processes.loops import code_of, each_site
from morpheus_ray.engine.processes.process import LAYOUT, TIME, UNSET, Process, Role, topics
from morpheus_ray.engine.processes.rules import Results, Rules
from morpheus_ray.engine.processes.solvers import TABLEAUX, State, adaptive_steps, fixed_step
from morpheus_ray.engine.world import World
from morpheus_ray.morpheusml.model import Element, Granularity, Symbol

STEPS_PER_DELAY = 100  # at least, for an adaptive solver: it cannot see the past change within one step


class System(Process):
    role = Role.SYSTEM

    def __init__(self, world: World, element: Element) -> None:
        super().__init__(world, element)
        self.rules, self.tableau = Rules(world, element), TABLEAUX[element.string("solver")]
        self.time_scaling = world.number(element, "time-scaling", above=0)
        self.fix_step()
        self.step /= self.time_scaling
        self.is_adjustable = bool(self.tableau.rough_weights)
        if self.step == UNSET and not self.is_adjustable:
            raise element.error(f"the solver '{element.string('solver')}' needs a time-step above 0")
        self.equations = self._equations_within_steps()
        if self.is_adjustable:
            self._resolve_delays()
        self.reads.discard(TIME)
        self.rates = {s: world.memory(element, s.name, s.granularity) for s in world.model.symbols if self._is_rate(s)}
        self.is_by_site = self.rules.granularity is Granularity.SITE and not element.scope.cell_type
        self._buffers: dict[Symbol, list[F64]] = {}
        self._shared: dict[Symbol, Element] = {}

    def _resolve_delays(self) -> None:
        for topic in self.reads:
            if isinstance(topic, Symbol) and (history := self.world.history(topic)):
                if history.delay:
                    self.step = min(self.step, history.delay / STEPS_PER_DELAY)
                elif not self.element.has("time-step"):
                    cause = f"the delay of '{topic.name}' varies, so the solver cannot choose its own step"
                    raise self.element.error(cause, "give a time-step well below the shortest delay")

    def _is_rate(self, symbol: Symbol) -> bool:
        return symbol.role == "rate" and symbol.element in self.element.children

    def _equations_within_steps(self) -> dict[Symbol, Element]:
        """The Equations that follow this system's variables, or time, and so change between a solver's stages."""
        scopes = [self.world.model.root.child("Global"), *filter(None, [self.element.scope.cell_type])]
        equations = {
            target: equation
            for equation in (child for scope in scopes for child in scope.children if child.tag.endswith("Equation"))
            if (target := equation.symbol("symbol-ref")) not in self.writes | equation.expression("Expression").reads
            and target.granularity in (Granularity.GLOBAL, self.rules.granularity)
            and not (equation.expression("Expression").is_random or self.world.history(target))
        }
        found: dict[Symbol, Element] = {}
        while following := {
            target: equation
            for target, equation in equations.items()
            if target not in found and topics(equation.expression("Expression").reads) & {TIME, *self.writes, *found}
        }:
            found |= following
        return found

    @property
    def sees(self) -> set[object]:
        """All that a step reads, whether or not that affects the schedule."""
        through = (topics(equation.expression("Expression").reads) for equation in self.equations.values())
        return {*self.reads.union(*through), *[LAYOUT] * (self.rules.granularity is Granularity.SITE)}

    def emit(self, whole: Focus) -> None:
        if not self.rules.writers:
            return
        with self.rules.writing(whole) as writer:
            if self._is_confined_to_cells and self._buffers:
                with each_site(whole) as site, code_of(whole).when(site.load(self._is_buffered, site.site) != 0):
                    site.store(self._is_buffered, site.site, 0)
                    writer.write(site, self._buffered(site))
            else:
                with self.rules.each(whole) as item:
                    at_end = item.but(time=item.now + item.load(self.world.clock.times, DURATION))
                    writer.write(at_end, self._buffered(item) if self._buffers else self._step(item))

    def emit_ahead(self, written: Set[object], whole: Focus) -> None:
        """Computes the step into buffers, for when another process changes what it reads before its turn.

        For a DiffEqn whose variable an earlier system has `written`, it keeps the increment, so that both add up.
        """
        self._shared = {s: each for s, each in self.rules.writers.items() if each.tag == "DiffEqn" and s in written}
        granularity = self.rules.granularity
        length = self.world.length_of(granularity)
        self._buffers = {s: [np.zeros(length) for _ in range(3 if s.is_vector else 1)] for s in self.rules.writers}
        self._is_buffered = np.zeros(length, np.uint8)
        with self.rules.each(whole) as item:
            for symbol, values in self._step(item).items():
                for buffer, value in zip(self._buffers[symbol], values, strict=True):
                    before = item.scalar(self._shared[symbol], "symbol-ref") if symbol in self._shared else None
                    item.store(buffer, item.index(granularity), value if before is None else value - before)
            if self._is_confined_to_cells:
                item.store(self._is_buffered, item.site, 1)

    @property
    def _is_confined_to_cells(self) -> bool:
        return self.rules.granularity is Granularity.SITE and self.element.scope.cell_type is not None

    def _buffered(self, item: Focus) -> Results:
        index = item.index(self.rules.granularity)
        results = {symbol: [item.load(buffer, index) for buffer in each] for symbol, each in self._buffers.items()}
        return results | {s: [item.scalar(each, "symbol-ref") + results[s][0]] for s, each in self._shared.items()}

    def _step(self, item: Focus) -> Results:
        """The rates are integrated first. The rules then see the new values, and the last stage's intermediates."""
        equations, now = self.element.find_all("DiffEqn"), item.now
        targets = [equation.symbol("symbol-ref") for equation in equations]
        elapsed = item.load(self.world.clock.times, DURATION)
        duration = elapsed * self.time_scaling
        known = {rate: [item.load(array, item.index(rate.granularity))] for rate, array in self.rates.items()}
        item = stage = item.but(time_scaling=self.time_scaling, equations=self.equations, bindings=known)

        def at(since: Num, state: State) -> Focus:
            given = {target: [y] for target, y in zip(targets, state, strict=True)}
            return item.but(time=now + since * (1 / self.time_scaling), bindings=item.bindings | given)

        def rates(since: Num, state: State) -> State:
            nonlocal stage
            stage = self.rules.with_intermediates(at(since, state))
            noisy = stage.but(noise=1 / apply("sqrt", duration))
            return [noisy.scalar(equation, "Expression") for equation in equations]

        before = [item.but(equations={}).scalar(equation, "symbol-ref") for equation in equations]
        if self.tableau.rough_weights and equations:
            tolerance = self.element.number("solver-eps")
            after = adaptive_steps(code_of(item), self.tableau, rates, before, duration, tolerance)
        else:
            after = fixed_step(self.tableau, rates, before, duration)
        results: Results = {target: [y] for target, y in zip(targets, after, strict=True)}
        for rate, array in self.rates.items():
            n = equations.index(rate.element)  # type: ignore[arg-type]
            stage.bindings[rate] = [(after[n] - before[n]) / duration]
            item.store(array, item.index(rate.granularity), stage.bindings[rate][0])
        return results | self.rules.evaluate(stage.but(time=now + elapsed, bindings=stage.bindings | results))
