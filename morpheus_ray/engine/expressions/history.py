"""The past values of a DelayVariable or DelayProperty: a ring of timed samples, read by interpolation."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from morpheus_ray.engine.native.signature import F64, I64
from morpheus_ray.engine.native.values import Num, maximum, minimum, where

if TYPE_CHECKING:
    from morpheus_ray.engine.expressions.focus import Focus

SAMPLES = 512


@dataclass(frozen=True)
class History:
    delay: float
    times: F64
    values: F64
    counts: I64  # of all samples ever kept, by cell

    def record(self, focus: Focus, item: Num, time: Num, value: Num) -> None:
        """A sample replaces the last one where they crowd, so that the ring always spans the delay."""
        count = focus.load(self.counts, item)
        last, before_last = (focus.load(self.times, _index(item, maximum(count - n, 0))) for n in (1, 2))
        is_crowded = (count > 1) & (time - before_last < self.delay / (SAMPLES / 2 - 2))
        number = where(is_crowded | ((count > 0) & (time <= last)), count - 1, count)
        focus.store(self.times, _index(item, number), time)
        focus.store(self.values, _index(item, number), value)
        focus.store(self.counts, item, number + 1)

    def look_up(self, focus: Focus, item: Num, time: Num) -> Num:
        count = focus.load(self.counts, item)
        newest, found = maximum(count - 1, 0), maximum(count - SAMPLES, 0)
        for bit in reversed(range(SAMPLES.bit_length() - 1)):
            candidate = minimum(found + (1 << bit), newest)
            found = where(focus.load(self.times, _index(item, candidate)) <= time, candidate, found)
        ends = _index(item, found), _index(item, minimum(found + 1, newest))
        (early, late), (first, second) = (
            [focus.load(array, end) for end in ends] for array in (self.times, self.values)
        )
        return where((late > early) & (time > early), first + (second - first) * (time - early) / (late - early), first)


def _index(item: Num, number: Num) -> Num:
    return item * SAMPLES + number % SAMPLES
