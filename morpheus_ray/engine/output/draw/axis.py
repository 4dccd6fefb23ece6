"""A range of values with round ticks, for the side of a chart or a colour bar."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from morpheus_ray.engine.output.view import Floats

_HUGE = 1e300  # the difference of two limits must stay finite


@dataclass(frozen=True)
class Axis:
    low: float
    high: float  # below `low` on a reversed axis
    logarithmic: bool = False
    label: str = ""
    is_whole: bool = False  # only whole numbers get ticks

    def share(self, values: ArrayLike) -> Floats:
        """0 at the low end and 1 at the high end; not finite for a value that the axis cannot show."""
        with np.errstate(all="ignore"):
            if self.logarithmic:
                values, low, high = np.log10(values), math.log10(self.low), math.log10(self.high)
            else:
                low, high = self.low, self.high
            return np.asarray((np.asarray(values, np.float64) - low) / (high - low))

    def ticks(self, most: int) -> list[tuple[float, str]]:
        """The share and text of round values, about `most` of them or fewer."""
        low, high = sorted((self.low, self.high))
        if self.logarithmic and high / 10 >= low:
            first, last = math.ceil(math.log10(low) - 1e-9), math.floor(math.log10(high) + 1e-9)
            values = [10.0**power for power in range(first, last + 1, (last - first) // max(most, 1) + 1)]
            digits = 6
        else:
            values = [value for value in round_values(low, high, most) if not (self.is_whole and value % 1)]
            digits = max(5, math.ceil(math.log10(max(-low, high) / _round_step(high - low, most))) + 1)
        return [(float(share), _number(value, digits)) for share, value in zip(self.share(values), values, strict=True)]


@dataclass(frozen=True)
class Limits:
    """What a model asks of an axis. The data decide the ends that it leaves open."""

    minimum: float | None = None
    maximum: float | None = None
    logarithmic: bool = False
    label: str = ""

    def fit(self, values: ArrayLike, *, rounded: bool = False) -> Axis:
        minimum, maximum = (self._usable(limit) for limit in (self.minimum, self.maximum))
        if minimum is not None and maximum is not None and _apart(minimum, maximum):
            return Axis(minimum, maximum, self.logarithmic, self.label)
        least, greatest = extent(values, positive=self.logarithmic) or ((1, 10) if self.logarithmic else (0, 1))
        low = minimum if minimum is not None else least if maximum is None else min(least, maximum)
        high = maximum if maximum is not None else max(greatest, low)
        if not _apart(low, high):
            below, above = self._around(low)
            if maximum is not None:
                low = below
            else:
                low, high = low if minimum is not None or low == 0 else below, above
        if rounded:
            below, above = self._rounded(low, high)
            low, high = below if minimum is None else low, above if maximum is None else high
        return Axis(low, high, self.logarithmic, self.label)

    def _usable(self, limit: float | None) -> float | None:
        return limit if limit is not None and (1 / _HUGE if self.logarithmic else -_HUGE) < limit < _HUGE else None

    def _around(self, value: float) -> tuple[float, float]:
        if self.logarithmic:
            return value / 2, value * 2
        margin = 0.1 * abs(value) if abs(value) > 1e-200 else 1
        return value - margin, value + margin

    def _rounded(self, low: float, high: float) -> tuple[float, float]:
        if self.logarithmic:
            return 10.0 ** math.floor(math.log10(low)), 10.0 ** math.ceil(math.log10(high))
        step = _round_step(high - low, 10)
        return math.floor(low / step + 1e-6) * step, math.ceil(high / step - 1e-6) * step


def extent(values: ArrayLike, *, positive: bool = False) -> tuple[float, float] | None:
    """The least and greatest of the values that can be drawn."""
    array = np.asarray(values, np.float64)
    drawable = (array > (1 / _HUGE if positive else -_HUGE)) & (array < _HUGE)
    if not drawable.all():
        array = array[drawable]
    return (float(array.min()), float(array.max())) if array.size else None


def round_values(low: float, high: float, most: int) -> list[float]:
    """Evenly spaced round numbers that cut a range into at most `most` parts."""
    step = _round_step(high - low, most)
    return [k * step for k in range(math.ceil(low / step - 1e-6), math.floor(high / step + 1e-6) + 1)]


def _apart(low: float, high: float) -> bool:
    return abs(high - low) > max(1e-11 * max(abs(low), abs(high)), 1e-250)


def _round_step(span: float, most: int) -> float:
    least = span / max(most, 2)
    power = 10.0 ** math.floor(math.log10(least))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least * (1 - 1e-9))


def _number(value: float, digits: int) -> str:
    mantissa, _, exponent = f"{value:.{digits}g}".partition("e")
    return (f"{mantissa}e{int(exponent)}" if exponent else mantissa).replace("-", "\N{MINUS SIGN}")
