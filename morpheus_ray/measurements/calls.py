"""The text of one measurement, such as `spots(u, above=2, at=50%)`, and its arguments."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from inspect import Parameter
from typing import Any, Literal, get_args, get_origin

from morpheus_ray.measurements.catalogue import Measurement, Over
from morpheus_ray.measurements.errors import MeasurementError
from morpheus_ray.measurements.expression import Expression
from morpheus_ray.morpheusml.diagnostics import quoted, suggestion

_KEYWORD = re.compile(r"\s*(\w+)\s*=(?!=)(.*)", re.DOTALL)
_MAY_BE_NEGATIVE = ("above",)


@dataclass(frozen=True)
class Moment:
    """A time, or a share of a stretch of time."""

    number: float
    is_share: bool

    @classmethod
    def parse(cls, text: str, name: str) -> Moment:
        text = {"start": "0%", "end": "100%"}.get(text, text)
        number = _number(text.removesuffix("%"), name, "a time, a percentage of the run, start or end")
        if text.endswith("%") and not 0 <= number <= 100:
            raise MeasurementError(f"{name} must lie between 0% and 100%, not at {text}")
        return cls(number / 100, True) if text.endswith("%") else cls(number, False)

    @property
    def is_an_end(self) -> bool:
        return self.is_share and self.number in (0, 1)

    def between(self, first: float, last: float) -> float:
        return first + self.number * (last - first) if self.is_share else self.number


def split_call(text: str, opening: int) -> tuple[list[str], int]:
    """The arguments in the brackets that open at this index, and the index after them."""
    arguments, depth, start = [], 0, opening + 1
    for index in range(opening, len(text)):
        depth += {"(": 1, ")": -1}.get(text[index], 0)
        if depth == 0 or (depth == 1 and text[index] == ","):
            arguments.append(text[start:index].strip())
            start = index + 1
        if depth == 0:
            return ([] if arguments == [""] else arguments), start
    raise MeasurementError("a ')' is missing")


def name_arguments(measurement: Measurement, arguments: list[str]) -> dict[str, str]:
    by_position = ["of"] if measurement.over is Over.COURSE else list(measurement.parameters)
    known = [*by_position, *(("at",) if measurement.over is Over.MOMENT else ("since", "until"))]
    named: dict[str, str] = {}
    for name, value in _pairs(measurement, arguments, iter(by_position)):
        if name not in known:
            hint = suggestion(name, known) or f"; it takes {', '.join(known)}"
            raise MeasurementError(f"{measurement.name} has no argument {quoted(name)}{hint}")
        if name in named:
            raise MeasurementError(f"{name} is given twice; write {measurement.usage}")
        named[name] = value.strip().strip("'\"")
    for name in by_position:
        is_required = name not in measurement.parameters or measurement.parameters[name].default is Parameter.empty
        if is_required and name not in named:
            raise MeasurementError(f"{quoted(name)} is missing; write {measurement.usage}")
    return named


def _pairs(measurement: Measurement, arguments: list[str], names: Iterator[str]) -> Iterator[tuple[str, str]]:
    for argument in arguments:
        if keyword := _KEYWORD.fullmatch(argument):
            yield keyword[1], keyword[2]
        elif name := next(names, None):
            yield name, argument
        else:
            raise MeasurementError(f"there are too many arguments; write {measurement.usage}")


def read_argument(measurement: Measurement, name: str, text: str) -> Any:
    annotation = measurement.parameters[name].annotation
    options = get_args(annotation) or (annotation,)
    if get_origin(annotation) is Literal:
        if text not in options:
            raise MeasurementError(f"{name} must be {' or '.join(options)}, not {quoted(text)}")
        return text
    if Expression in options:
        return Expression(text)
    number = _number(text, name, "a number")
    if number <= 0 and name not in _MAY_BE_NEGATIVE:
        raise MeasurementError(f"{name} must be above 0, not {text}")
    if name == "share" and number > 1:
        raise MeasurementError(f"share must be 1 at most, not {text}")
    return number


def _number(text: str, name: str, expected: str) -> float:
    try:
        if math.isfinite(number := float(text)):
            return number
    except ValueError:
        pass
    raise MeasurementError(f"{name} must be {expected}, not {quoted(text)}")
