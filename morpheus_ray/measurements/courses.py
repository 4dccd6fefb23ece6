"""Measurements over a stretch of time: of a value's time course, and of the cells' tracks."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from morpheus_ray.engine.recording.state import CELL_ID, Floats
from morpheus_ray.measurements.errors import MeasurementError
from morpheus_ray.measurements.expression import Expression
from morpheus_ray.measurements.patterns import FLAT, Axis
from morpheus_ray.measurements.scene import Scene
from morpheus_ray.measurements.statistics import mean_of

FEWEST_FOR_PERIOD = 8
LEAST_LIKENESS = 0.5  # of a course to itself one period later
SLACK_OF_LAG = 0.2
MOST_PAIRS = 500  # of states; more would overlap so much that they add nothing


@dataclass(frozen=True)
class Course:
    times: Floats
    values: Floats

    @property
    def duration(self) -> float:
        return float(self.times[-1] - self.times[0])


def lowest(course: Course) -> float:
    return float(course.values.min())


def highest(course: Course) -> float:
    return float(course.values.max())


def average(course: Course) -> float:
    return float(np.trapezoid(course.values, course.times) / course.duration if course.duration else course.values[0])


def change(course: Course) -> float:
    return float(course.values[-1] - course.values[0])


def fold(course: Course) -> float:
    return float(course.values[-1] / course.values[0])


def slope(course: Course) -> float:
    times = course.times - course.times.mean()
    return float((times @ course.values) / (times @ times))


def peak_time(course: Course) -> float:
    return math.nan if np.isnan(course.values).any() else float(course.times[course.values.argmax()])


def first_time(course: Course) -> float:
    hits = course.times[(course.values != 0) & ~np.isnan(course.values)]
    return float(hits[0]) if len(hits) else math.nan


def amplitude(course: Course) -> float:
    return float(np.ptp(course.values) / 2)


def period(course: Course) -> float:
    """The first lag at which the course, less its trend, is most like itself, by normalised square difference."""
    from scipy import fft, interpolate

    if len(course.times) < FEWEST_FOR_PERIOD:
        raise MeasurementError(f"a period needs at least {FEWEST_FOR_PERIOD} states, and there are {len(course.times)}")
    if not np.isfinite(course.values).all():
        return math.nan
    times = np.linspace(course.times[0], course.times[-1], count := 8 * len(course.times))
    values = interpolate.Akima1DInterpolator(course.times, course.values, method="makima")(times)
    if np.ptp(wave := values - np.polynomial.Polynomial.fit(times, values, 1)(times)) <= FLAT * np.abs(values).max():
        return math.nan
    products = fft.irfft(np.abs(fft.rfft(wave, 2 * count)) ** 2)[: count * 6 // 10]
    energies = (np.cumsum(wave**2) + np.cumsum(wave[::-1] ** 2))[::-1]
    likeness = 2 * products / energies[: len(products)]
    rises = np.flatnonzero((likeness[:-1] <= 0) & (likeness[1:] > 0)) + 1
    peaks = [start + int(lobe.argmax()) for start, lobe in zip(rises, np.split(likeness, rises)[1:], strict=True)]
    peaks = [peak for peak in peaks if peak < len(likeness) - 1 and likeness[peak] >= LEAST_LIKENESS]
    if not peaks:
        return math.nan
    good = 0.85 * likeness[peaks].max()
    peak = next(peak for peak in peaks if likeness[peak] >= good)
    before, top, after = likeness[peak - 1 : peak + 2]
    return float((peak + 0.5 * (before - after) / (before - 2 * top + after)) * (times[1] - times[0]))


def _steps(earlier: Scene, later: Scene, cells: Expression | None) -> Floats:
    """Of the cells that are in both states, and are chosen in the first."""
    _, before, after = np.intersect1d(earlier.cells[CELL_ID], later.cells[CELL_ID], True, return_indices=True)
    return (later.centers[after] - earlier.centers[before])[earlier.choose(cells)[before]]


def _pairs(scenes: Sequence[Scene], lag: float | None) -> list[tuple[Scene, Scene]]:
    """States that lie about `lag` apart. The default is a hundredth of the run, or the recording's own spacing."""
    times = np.array([scene.state.time for scene in scenes])
    if len(times) < 2:
        raise MeasurementError("motion needs two states, and this stretch of time has one")
    spacing = float(np.sort(np.diff(times))[(len(times) - 1) // 2])
    if lag is None:
        lag = max(round((times[-1] - times[0]) / 100 / spacing), 1) * spacing
    later = np.searchsorted((times[:-1] + times[1:]) / 2, times + lag)
    misses = np.abs(times[later] - times - lag)
    is_exact = misses <= 1e-6 * lag
    starts = np.flatnonzero((is_exact if is_exact.any() else misses <= SLACK_OF_LAG * lag) & (times[later] > times))
    if not len(starts):
        cause = f"no two states lie {lag:g} apart: they are kept every {spacing:g}, from {times[0]:g} to {times[-1]:g}"
        raise MeasurementError(f"{cause}; choose another lag, or name this measurement in simulate(track=...)")
    return [(scenes[start], scenes[later[start]]) for start in starts[:: math.ceil(len(starts) / MOST_PAIRS)]]


def speed(scenes: Sequence[Scene], cells: Expression | None = None, lag: float | None = None) -> float:
    speeds = [
        np.linalg.norm(_steps(a, b, cells), axis=1) / (b.state.time - a.state.time) for a, b in _pairs(scenes, lag)
    ]
    return mean_of(np.concatenate(speeds))


def msd(scenes: Sequence[Scene], cells: Expression | None = None, lag: float | None = None) -> float:
    pairs = [(scenes[0], scenes[-1])] if lag is None else _pairs(scenes, lag)
    return mean_of(np.concatenate([(_steps(a, b, cells) ** 2).sum(axis=1) for a, b in pairs]))


def drift(scenes: Sequence[Scene], cells: Expression | None = None, axis: Axis = "x") -> float:
    distance = duration = 0.0
    for earlier, later in pairwise(scenes):
        steps = _steps(earlier, later, cells)[:, "xyz".index(axis)]
        distance, duration = distance + steps.sum(), duration + len(steps) * (later.state.time - earlier.state.time)
    return float(distance / duration) if duration else math.nan


def transitions(scenes: Sequence[Scene], cells: Expression, become: Expression) -> float:
    were: set[int] = set()
    changed: set[int] = set()
    for scene in scenes:
        changed |= were.intersection(scene.cells[CELL_ID][scene.choose(become)].tolist())
        were.update(scene.cells[CELL_ID][scene.choose(cells)].tolist())
    return len(changed)
