"""Event: rules that apply when a condition holds or turns true, at once or after a delay."""

from __future__ import annotations

import math

import numpy as np

from morpheus_ray.engine.expressions.focus import Focus
from morpheus_ray.engine.native.signature import U8
from morpheus_ray.engine.native.values import Num, negate, where
from morpheus_ray.engine.processes.journal import event_log
from morpheus_ray.engine.processes.loops import code_of
from morpheus_ray.engine.processes.process import TIME, Process, Role
from morpheus_ray.engine.processes.rules import Results, Rules, Writer
from morpheus_ray.engine.world import World
from morpheus_ray.morpheusml.model import Element, Kind

WAS_FALSE, WAS_TRUE = 1, 2  # 0 before the first check
MOST_PENDING = 64  # per cell or site, where the delay does not tell how many there can be


def turns_true(focus: Focus, history: U8, index: Num, holds: Num, held_at_first: bool = False) -> Num:
    before = focus.load(history, index)
    focus.store(history, index, where(holds, WAS_TRUE, WAS_FALSE))
    return holds & ((before == WAS_FALSE) if held_at_first else (before != WAS_TRUE))


class Event(Process):
    role = Role.INSTANT

    def __init__(self, world: World, element: Element) -> None:
        super().__init__(world, element)
        self.fix_step()
        self.reads.add(TIME)
        self.rules = Rules(world, element)
        if not self.rules.writers:
            self.rules.granularity = element.expression("Condition").granularity
        self.history = world.memory(element, "history", self.rules.granularity, dtype=np.uint8)
        self.journals = self.logs = event_log(element, self.rules.granularity)
        delay = element.expression("delay")
        self.is_fixed_delay = not delay.is_random and all(each.kind is Kind.CONSTANT for each in delay.reads)
        self.is_delayed = not self.is_fixed_delay or world.number(element, "delay", least=0) > 0

    def allocate(self) -> None:
        """Each pending firing is its time, and the values to assign."""
        if not self.is_delayed:
            return
        world, element, granularity = self.world, self.element, self.rules.granularity
        self.room = MOST_PENDING
        if self.is_fixed_delay:
            most = math.ceil(min(world.number(element, "delay"), world.stop_time - world.start_time) / self.step) + 2
            self.room = most if element.string("trigger") == "when-true" else min(most, MOST_PENDING)
        self.width = 1 + sum(3 if symbol.is_vector else 1 for symbol in self.rules.writers)
        self.pending = world.memory(element, "pending", granularity, self.room * self.width)
        self.waiting = world.memory(element, "waiting", granularity, dtype=np.int64)

    def emit(self, whole: Focus) -> None:
        with self.rules.writing(whole) as writer, self.rules.each(whole) as item:
            fires = self._holds(item)
            if self.element.string("trigger") == "on-change":
                fires = turns_true(
                    item, self.history, item.index(self.rules.granularity), fires, self.element.flag("history")
                )
            with code_of(whole).when(fires):
                if self.is_delayed:
                    self._postpone(item)
                else:
                    self._fire(item, writer, self._results(item))
            if self.is_delayed:
                self._fire_those_due(item, writer)

    def _holds(self, item: Focus) -> Num:
        return item.scalar(self.element, "Condition") != 0

    def _results(self, item: Focus) -> Results:
        return self.rules.evaluate(self.rules.with_intermediates(item))

    def _fire(self, item: Focus, writer: Writer, results: Results) -> None:
        for log in self.logs:
            log.note(item)
        writer.write(item, results)

    def _postpone(self, item: Focus) -> None:
        index = item.index(self.rules.granularity)
        count = item.load(self.waiting, index)
        code_of(item).fail_if(
            count >= self.room, lambda: self.element.error(f"over {self.room} firings wait for their delay")
        )
        values = [value for values in self._results(item).values() for value in values]
        for column, value in enumerate([item.now + item.scalar(self.element, "delay"), *values]):
            item.store(self.pending, (index * self.room + count) * self.width + column, value)
        item.store(self.waiting, index, count + 1)

    def _fire_those_due(self, item: Focus, writer: Writer) -> None:
        code, index = code_of(item), item.index(self.rules.granularity)
        kept = code.variable(0)
        with code.loop(0, item.load(self.waiting, index)) as n:
            row = [item.load(self.pending, (index * self.room + n) * self.width + k) for k in range(self.width)]
            is_due, firing = row[0] <= item.now + 1e-6 * min(self.step, 1.0), item.keyed(n)
            with code.when(is_due & (self.element.flag("persistent") or self._holds(firing))):
                saved = iter(row[1:])
                results: Results = {
                    s: [next(saved) for _ in range(3 if s.is_vector else 1)] for s in self.rules.writers
                }
                self._fire(
                    firing,
                    writer,
                    results if self.element.string("compute-time") == "on-trigger" else self._results(firing),
                )
            with code.when(negate(is_due)):
                for k, value in enumerate(row):
                    item.store(self.pending, (index * self.room + kept.value) * self.width + k, value)
                kept.value += 1
        item.store(self.waiting, index, kept.value)
