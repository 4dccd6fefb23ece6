"""Values at the start of a run that follow from the model alone, before any cell is placed."""

from __future__ import annotations

import numpy as np

from morpheus_ray.engine.world import World
from morpheus_ray.morpheusml import Element, Expression, Kind, Symbol

_STATIC_ROLES = ("size", "node_length", "stop_time", "mcs_duration", "membrane_size", "celltype.id")


class Unknown(Exception):
    """A value depends on what only a run can tell."""


def cell_counts(world: World) -> dict[Element, float]:
    """How many cells each Population asks for, leaving out those from files and tilings."""
    populations = world.model.root.find_all("CellPopulations/Population")
    return {population: sum(_count(world, each) for each in population.children) for population in populations}


def _count(world: World, initialiser: Element) -> float:
    try:
        if initialiser.has("number-of-cells"):
            return first_value(world, initialiser, "number-of-cells")[0]
        arrangements = initialiser.find_all("Arrangement")
        repeats = (
            np.maximum(first_value(world, each, "repetitions"), 1).prod() * len(each.children) for each in arrangements
        )
        return float(sum(repeats, initialiser.tag == "Cell"))
    except Unknown:
        return 0


def first_value(world: World, element: Element, name: str, population: Element | None = None) -> list[float]:
    """The value at the start, for a cell of the population."""
    settings = {each.symbol("symbol-ref"): each for each in population.find_all("InitProperty")} if population else {}
    sources: dict[Symbol, Expression] = {}
    for symbol in element.expression(name).reads:
        if symbol.kind is Kind.CONSTANT or symbol.role in _STATIC_ROLES:
            continue
        if symbol.kind not in (Kind.PROPERTY, Kind.VARIABLE) or not symbol.element:
            raise Unknown
        setting = settings.get(symbol)
        sources[symbol] = setting.expression("Expression") if setting else symbol.element.expression("value")
        if any(each.kind is not Kind.CONSTANT for each in sources[symbol].reads):
            raise Unknown
    focus = world.whole.but(cell_type=element.scope.cell_type)
    if not focus.cell_type and any(each.kind is Kind.PROPERTY for each in sources):
        raise Unknown
    bindings = {symbol: focus.values(expression) for symbol, expression in sources.items()}
    values = [float(value) for value in focus.but(bindings=bindings).vector(element, name)]
    if not all(abs(value) < 1e12 for value in values):
        raise Unknown
    return values
