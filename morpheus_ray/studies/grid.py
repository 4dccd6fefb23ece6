"""The values of a sweep, as people write them."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable

import numpy as np

from morpheus_ray.api.model import Value, as_text
from morpheus_ray.measurements import MeasurementError
from morpheus_ray.measurements.calls import split_call
from morpheus_ray.studies.errors import StudyError

MOST_VALUES = 100_000
_RANGES: dict[str, Callable[[float, float, int], Iterable[float]]] = {
    "linspace": np.linspace,
    "geomspace": np.geomspace,
}


def values_of(name: str, given: Value | Iterable[Value]) -> list[str]:
    """A text may list several: `2,4,8` or `linspace(0, 1, 5)`; vectors are parted by semicolons."""
    if isinstance(given, str):
        texts = [text for part in _parts(name, given) for text in _expanded(name, part)]
    else:
        texts = [as_text(name, each) for each in (given if isinstance(given, Iterable) else [given])]
    if not texts:
        raise StudyError(f"{name!r} has no values")
    return list(
        dict.fromkeys(as_text(name, number) if (number := as_number(text)) is not None else text for text in texts)
    )


def short_names(names: Collection[str]) -> dict[str, str]:
    """For headings: a path by its last part and those with a position, where that tells it from the others."""
    short = {name: _short_name(name) for name in names}
    return short if len(set(short.values())) == len(short) else {name: name for name in names}


def _short_name(name: str) -> str:
    *steps, last = name.removesuffix("/@value").split("/")
    return "/".join([*(step for step in steps if "[" in step), last.lstrip("@")])


def as_number(text: str) -> float | None:
    try:
        return number if math.isfinite(number := float(text)) else None
    except ValueError:
        return None


def _parts(name: str, text: str) -> list[str]:
    try:
        parts, end = split_call(f"({text})", 0)
    except MeasurementError:
        end = 0
    if end != len(text) + 2:
        raise StudyError(f"the brackets in the values of {name!r} do not match")
    return [part.strip() for part in (text.split(";") if ";" in text else parts) if part.strip()]


def _expanded(name: str, text: str) -> list[str]:
    function, _, arguments = text.partition("(")
    if function.strip() not in _RANGES:
        return [text]
    try:
        first, last, count = map(float, arguments.removesuffix(")").split(","))
        is_one_sided = function.strip() == "linspace" or first * last > 0
        if count.is_integer() and 1 <= count <= MOST_VALUES and is_one_sided and math.isfinite(last - first):
            return [f"{value:.12g}" for value in _RANGES[function.strip()](first, last, int(count))]
    except ValueError:
        pass
    rule = f"a count up to {MOST_VALUES:,}; those of geomspace must lie on one side of 0"
    raise StudyError(
        f"cannot read {text!r} for {name!r}: write {function}(first, last, count), with two numbers and {rule}"
    )
