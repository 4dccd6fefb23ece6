"""What a fit aims at: target values and time courses, as one vector of scaled differences."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from morpheus_ray.api.trials import Reading, Trial
from morpheus_ray.engine.recording.reader import readable
from morpheus_ray.engine.recording.state import Floats
from morpheus_ray.measurements import MeasurementError
from morpheus_ray.morpheusml.diagnostics import listed, quoted
from morpheus_ray.studies.errors import StudyError
from morpheus_ray.studies.study import Subject
from morpheus_ray.studies.time_course import is_time, read_columns, simplified

if TYPE_CHECKING:
    import pandas as pd

MOST_TIMES = 10_000

Target = float | tuple[float, float]
"""A value, or a value and how far from it counts as much as any other miss."""


@dataclass(frozen=True)
class Point:
    measurement: str
    time: float | None  # None for a target, which is a value for the whole run
    target: float
    scale: float


class Goals:
    def __init__(self, points: Sequence[Point]) -> None:
        if not points:
            raise StudyError("there is nothing to fit to; give --target 'MEASUREMENT=VALUE' or --data FILE.csv")
        self.points = points
        self.measurements = tuple(point.measurement for point in points if point.time is None)
        self.courses = tuple(dict.fromkeys(point.measurement for point in points if point.time is not None))
        self.times = tuple(sorted({point.time for point in points if point.time is not None}))
        if len(self.times) > MOST_TIMES:
            raise StudyError(f"the data have {len(self.times):,} times; a fit takes {MOST_TIMES:,} at most")
        self._index = {time: index for index, time in enumerate(self.times)}
        self.targets, self.scales = np.array([(point.target, point.scale) for point in points]).T

    def trial(self, overrides: Mapping[str, str], seed: int) -> Trial:
        return Trial(self.measurements, overrides, seed, self.courses, self.times)

    def values(self, reading: Reading) -> Floats:
        if reading.end_time is None:
            return np.full(len(self.points), np.nan)
        return np.array(
            [
                reading.values[point.measurement]
                if point.time is None
                else reading.courses[point.measurement][self._index[point.time]]
                for point in self.points
            ]
        )


def target_points(subject: Subject, targets: Mapping[str, Target]) -> list[Point]:
    """Without a tolerance, a miss counts relative to the target."""
    subject.check(targets)
    points = []
    for text, target in targets.items():
        value, scale = target if isinstance(target, Sequence) else (target, abs(target) or 1.0)
        if not (math.isfinite(value) and 0 < scale < math.inf):
            raise StudyError(f"the target of {quoted(text)} must be a finite number, and its tolerance above 0")
        points.append(Point(text.strip(), None, float(value), float(scale)))
    return points


def course_points(
    subject: Subject, data: str | PathLike[str] | pd.DataFrame, meanings: Mapping[str, str]
) -> list[Point]:
    """A miss counts relative to its column's greatest value, and each column weighs as much as one target."""
    if isinstance(data, str | PathLike):
        source, columns = str(data), read_columns(Path(data), meanings or None)
    else:
        frame = data.reset_index() if is_time(str(data.index.name)) else data
        source, columns = "the data", {str(heading): frame[heading].tolist() for heading in frame}
    times = _numbers(source, clock := _time_heading(source, list(columns)), columns.pop(clock))
    by_heading = {_find(source, heading, list(columns)): text for heading, text in meanings.items()}
    points = []
    for heading in by_heading or columns:
        values = _numbers(source, heading, columns[heading])
        if not (known := np.isfinite(values)).any():
            continue
        if not np.isfinite(times[known]).all():
            row = int(np.argmax(known & ~np.isfinite(times)))
            raise StudyError(f"{source}: the time is missing in data row {row + 1}, where {heading} is {values[row]:g}")
        text = by_heading.get(heading) or _measurement(subject, source, heading)
        subject.check([f"average({text})"] if heading in by_heading else [])
        scale = float((np.abs(values[known]).max() or 1) * math.sqrt(known.sum()))
        rows = sorted(zip(times[known].tolist(), values[known].tolist(), strict=True))
        points += [Point(text.strip(), time, value, scale) for time, value in rows]
    if not points:
        raise StudyError(f"{source} has no values beside the times")
    return points


def _numbers(source: str, heading: str, column: list[float]) -> Floats:
    try:
        return np.array(column, float)
    except (TypeError, ValueError) as error:
        raise StudyError(f"{source}: the column {quoted(heading)} must hold numbers: {error}") from None


def _time_heading(source: str, headings: list[str]) -> str:
    if named := sorted(filter(is_time, headings), key=len, reverse=True):
        return named[0]
    if headings and re.fullmatch(r"(second|minute|hour|day|week|mcs|step)s?", simplified(headings[0])):
        return headings[0]
    raise StudyError(f"{source} needs a column called 'time'; it has {listed(headings)}")


def _find(source: str, heading: str, headings: list[str]) -> str:
    matches = (
        [heading] if heading in headings else [each for each in headings if simplified(each) == simplified(heading)]
    )
    if len(matches) != 1:
        raise StudyError(f"{source} has {'several columns' if matches else 'no column'} called {quoted(heading)}")
    return matches[0]


def _measurement(subject: Subject, source: str, heading: str) -> str:
    """The heading itself, or the one symbol that it names apart from case and unit."""
    symbols = [name for name in readable(subject.parsed) if name.casefold() == simplified(heading)]
    exact = [name for name in symbols if heading.startswith(name)] or symbols
    errors = []
    for text in (heading, *exact[: len(exact) == 1], simplified(heading)):
        try:
            subject.check([text])
        except MeasurementError as error:
            errors.append(error)
        else:
            return text
    advice = f"Say what each column to fit holds, as with --column {quoted(heading + '=MEASUREMENT')}"
    raise StudyError(f"{source}: {errors[0]}\n{advice}")
