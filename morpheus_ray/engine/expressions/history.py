"""The past values of a DelayVariable or DelayProperty: rings of timed samples, read by interpolation.

A fixed delay has one ring, which spans it. A delay that varies may reach back any distance, so it has several: the
first holds every recent sample, and each further one every fourth of the one before.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from morpheus_ray.engine.native.signature import F64, I64
from morpheus_ray.engine.native.values import Num, maximum, minimum, where
from morpheus_ray.morpheusml import dependencies
from morpheus_ray.morpheusml.model import Element, Granularity, Symbol

if TYPE_CHECKING:
    from morpheus_ray.engine.expressions.focus import Focus
    from morpheus_ray.engine.world import World

SAMPLES = 512
_RINGS_IF_VARYING = 12  # they reach back over 2e9 samples
_THINNING = 4


@dataclass(frozen=True)
class History:
    delay: float | None  # None if it varies
    times: F64
    values: F64
    counts: I64  # of all samples ever kept, by cell

    @property
    def width(self) -> int:
        return width_for(self.delay)

    def record(self, focus: Focus, item: Num, time: Num, value: Num) -> None:
        """For a fixed delay, a sample replaces the last one where they crowd, so that the ring always spans it."""
        count, start = focus.load(self.counts, item), item * self.width
        last, before_last = (focus.load(self.times, start + maximum(count - n, 0) % SAMPLES) for n in (1, 2))
        replaces = (count > 0) & (time <= last)
        if self.delay is not None:
            replaces = replaces | ((count > 1) & (time - before_last < self.delay / (SAMPLES / 2 - 2)))
        number = where(replaces, count - 1, count)
        for ring in range(self.width // SAMPLES):
            index = start + ring * SAMPLES + _thinned(number, ring) % SAMPLES
            focus.store(self.times, index, time)
            focus.store(self.values, index, value)
        focus.store(self.counts, item, number + 1)

    def look_up(self, focus: Focus, item: Num, time: Num) -> Num:
        start, newest = self._finest_ring(focus, item, time)
        found = _oldest(newest)
        for bit in reversed(range(SAMPLES.bit_length() - 1)):
            candidate = minimum(found + (1 << bit), newest)
            found = where(focus.load(self.times, start + candidate % SAMPLES) <= time, candidate, found)
        ends = start + found % SAMPLES, start + minimum(found + 1, newest) % SAMPLES
        (early, late), (first, second) = (
            [focus.load(array, end) for end in ends] for array in (self.times, self.values)
        )
        return where((late > early) & (time > early), first + (second - first) * (time - early) / (late - early), first)

    def _finest_ring(self, focus: Focus, item: Num, time: Num) -> tuple[Num, Num]:
        """Of those that reach back to `time`: where it starts, and the number of its newest sample."""
        last = maximum(focus.load(self.counts, item) - 1, 0)
        *finer, (start, newest) = (
            (item * self.width + ring * SAMPLES, _thinned(last, ring)) for ring in range(self.width // SAMPLES)
        )
        for its_start, its_newest in reversed(finer):
            reaches = focus.load(self.times, its_start + _oldest(its_newest) % SAMPLES) <= time
            start, newest = where(reaches, its_start, start), where(reaches, its_newest, newest)
        return start, newest


def _thinned(number: Num, ring: int) -> Num:
    """Rounded up, so that every ring ends with the newest sample."""
    return (number + (_THINNING**ring - 1)) // _THINNING**ring if ring else number


def _oldest(newest: Num) -> Num:
    return maximum(newest + 1 - SAMPLES, 0)


def width_for(delay: float | None) -> int:
    """The number of samples that one cell keeps."""
    return SAMPLES * (_RINGS_IF_VARYING if delay is None else 1)


def is_delayed(symbol: Symbol) -> bool:
    return symbol.element is not None and symbol.element.tag.startswith("Delay")


def fixed_delay(world: World, declarations: list[Element]) -> float | None:
    """The delay of symbols that share a history, if it is the same for all of them, in every cell and at all times."""
    written = dependencies.writes(world.model.root)
    for element in declarations:
        delay = element.expression("delay")
        if delay.granularity > element.symbol("symbol").granularity:
            raise element.error("the delay varies between cells or sites that share one value; use a Mapper")
        changes = any(each in written or each.role == "time" or is_delayed(each) for each in delay.reads)
        if changes or delay.is_random or delay.granularity > Granularity.GLOBAL:
            return None
    first, *others = {world.number(element, "delay", above=0) for element in declarations}
    return None if others else first
