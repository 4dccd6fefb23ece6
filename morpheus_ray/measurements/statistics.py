"""Statistics of any expression, over the cells or sites where it has a value."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from morpheus_ray.engine.recording.state import Floats
from morpheus_ray.measurements.expression import Expression
from morpheus_ray.measurements.scene import Scene


def mean_of(values: Any) -> float:
    return float(np.mean(values)) if len(values) else math.nan


def pearson(first: Floats, second: Floats) -> float:
    first, second = first - mean_of(first), second - mean_of(second)
    return float((first * second).sum() / np.sqrt((first**2).sum() * (second**2).sum()))


def _samples(scene: Scene, expressions: list[Expression], where: Expression | None) -> list[Floats]:
    """By site if an expression reads a field, by cell if it reads a property, and else the one value."""
    every = [*expressions, *filter(None, [where])]
    by_cell = any(map(scene.varies_by_cell, every))
    if any(map(scene.varies_by_site, expressions if by_cell else every)):
        chosen = np.logical_and.reduce([scene.where_defined(each) for each in every])
        chosen &= True if where is None else scene.on_sites(where) != 0
        return [scene.on_sites(each)[chosen] for each in expressions]
    if by_cell:
        chosen = np.logical_and.reduce([scene.choose(where), *map(scene.have_symbols_of, expressions)])
        return [scene.on_cells(each)[chosen] for each in expressions]
    return [np.array([scene.once(each)] if where is None or scene.once(where) else []) for each in expressions]


def statistic(reduce: Callable[[Floats], Any], of_nothing: float = math.nan) -> Callable[..., float]:
    def measure(scene: Scene, of: Expression, where: Expression | None = None) -> float:
        (values,) = _samples(scene, [of], where)
        return float(reduce(values)) if len(values) else of_nothing

    return measure


def value(scene: Scene, of: Expression) -> float:
    return scene.once(of)


def quantile(scene: Scene, of: Expression, share: float, where: Expression | None = None) -> float:
    return statistic(lambda values: np.quantile(values, share))(scene, of, where)


def correlation(scene: Scene, of: Expression, other: Expression, where: Expression | None = None) -> float:
    return pearson(*_samples(scene, [of, other], where))
