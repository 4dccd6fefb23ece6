"""Ways of reading a model and its state that several outputs share."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from morpheus_ray.engine.lattice import Lattice
from morpheus_ray.engine.output.view import Floats, Indices, Probe, View
from morpheus_ray.morpheusml.model import Element, Expression, Granularity, Kind, Read

_ID_RANGE = re.compile(r"\s*(\d{1,15})\s*(?:-\s*(\d{1,15})\s*)?")


def caption(expression: Expression) -> str:
    """What to call a value in a picture: the name that the model gives its symbol, or else the expression."""
    term = expression.terms[0]
    if isinstance(term, Read) and term.symbol.description:
        if expression.text == term.symbol.name:
            return term.symbol.description
        if expression.text == f"{term.symbol.name}.{term.component}":
            return f"{term.symbol.description} ({term.component})"
    return expression.text


def is_identity(expression: Expression) -> bool:
    """Whether the values name things, and do not measure them."""
    return expression.text in ("cell.id", "cell.type")


def is_on_membrane(expression: Expression) -> bool:
    return any(symbol.granularity is Granularity.MEMBRANE for symbol in expression.reads)


def builtin_name(view: View, role: str) -> str:
    """What the model calls "time", "space" or "membrane_space"."""
    return next((symbol.name for symbol in view.model.symbols if symbol.role == role), role)


def time_caption(view: View) -> str:
    return f"{builtin_name(view, 'time')} = {view.time:.10g}"


class Setting:
    """An optional attribute that holds one number, which may change as the simulation runs."""

    def __init__(self, element: Element | None, name: str, view: View) -> None:
        self._probe, self.is_constant = None, True
        if element is not None and element.has(name):
            if element.expression(name).granularity > Granularity.GLOBAL:
                raise element.error(f"{name} must not vary between cells or sites")
            self._probe = view.probe(expression := element.expression(name))
            self.is_constant = not expression.is_random and all(s.kind is Kind.CONSTANT for s in expression.reads)

    def __call__(self) -> float | None:
        return None if self._probe is None else float(self._probe.once())


class CellIds:
    """The ids in an attribute such as `cell-ids="1,4-8"`."""

    def __init__(self, element: Element) -> None:
        self._ranges = []
        for part in element.string("cell-ids").strip(" ,").split(","):
            found = _ID_RANGE.fullmatch(part)
            if not found or int(found[1]) > int(found[2] or found[1]):
                raise element.error(f"cell-ids has '{part.strip()}'; expected ids and rising ranges, such as 1,4-8")
            self._ranges.append((int(found[1]), int(found[2] or found[1])))
        self.is_single = len({end for pair in self._ranges for end in pair}) == 1

    def contain(self, ids: Floats | Indices) -> NDArray[np.bool_]:
        return np.asarray(np.any([(first <= ids) & (ids <= last) for first, last in self._ranges], axis=0))


def is_medium(cell_type: Element) -> bool:
    return cell_type.string("class") == "medium"


def biological_types(view: View) -> list[Element]:
    return [cell_type for cell_type in view.model.cell_types if not is_medium(cell_type)]


def slots_of(view: View, cell_types: Sequence[Element]) -> Indices:
    """The cells of several types, by type and then by id."""
    return np.concatenate([np.empty(0, np.int64), *map(view.slots, cell_types)])


def ids_of(view: View, slots: Indices) -> Floats:
    return view.builtin("cell.id").on_cells(slots) if len(slots) else np.empty(0)


def centers_of(view: View, slots: Indices) -> Floats:
    return view.builtin("cell.center").on_cells(slots) if len(slots) else np.empty((0, 3))


def slot_mask(view: View, slots: Indices) -> NDArray[np.bool_]:
    """By slot, whether it is among `slots`."""
    mask = np.zeros(len(view.types_of_slots()), bool)
    mask[slots] = True
    return mask


def positions_of(sites: NDArray[np.bool_]) -> Indices:
    """One row of x, y, z per true element of a `[z, y, x]` array."""
    return np.ascontiguousarray(np.argwhere(sites)[:, ::-1])


def on_sites(probe: Probe, expression: Expression, positions: Indices) -> Floats:
    return probe.on_membranes_at(positions) if is_on_membrane(expression) else probe.on_sites(positions)


def surface_sites(lattice: Lattice, occupants: NDArray[np.int32]) -> NDArray[np.bool_]:
    """The sites that share a face with another cell, a medium or a wall. `occupants` may be a single plane."""
    padded = occupants
    for axis, periodic in enumerate(reversed(lattice.periodic)):
        margins = [(1, 1) if other == axis else (0, 0) for other in range(3)]
        wraps = periodic or occupants.shape[axis] == 1
        padded = np.pad(padded, margins, "wrap") if wraps else np.pad(padded, margins, constant_values=-1)
    surface = np.zeros(occupants.shape, bool)
    for step in lattice.neighbors(1):
        window = tuple(slice(1 + by, 1 + by + size) for by, size in zip(step[::-1], occupants.shape, strict=True))
        surface |= padded[window] != occupants
    return surface
