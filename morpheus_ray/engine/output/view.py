"""What an output may see of a running simulation."""

from __future__ import annotations

from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from morpheus_ray.engine.lattice import Lattice
from morpheus_ray.engine.pages import Entries, Page
from morpheus_ray.morpheusml.model import Element, Expression, Model

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]


class Probe(Protocol):
    """Evaluates one expression on the present state. A vector adds a last axis of three.

    The value is NaN where the expression has none, such as a property in a cell whose type lacks it.
    """

    def once(self) -> Floats: ...

    def on_cells(self, slots: Indices) -> Floats:
        """What varies by site is read at the cell's centre."""

    def on_lattice(self) -> Floats:
        """Shaped `[z, y, x]`. It may be the state itself: copy to keep."""

    def on_sites(self, positions: Indices) -> Floats:
        """`positions` has one row of x, y, z per site."""

    def on_membranes(self, slots: Indices) -> Floats:
        """Shaped `[cell, latitude, longitude]`."""

    def on_membranes_at(self, positions: Indices) -> Floats:
        """Like `on_sites`; a membrane property is read in the direction from the cell's centre to the site."""


class View(Protocol):
    model: Model
    lattice: Lattice
    start_time: float
    stop_time: float

    @property
    def time(self) -> float: ...

    def probe(self, expression: Expression) -> Probe:
        """Ask while the output is being built, so that all expressions compile together."""

    def builtin(self, role: str) -> Probe:
        """A probe for "cell.id", "cell.type", "cell.volume", "cell.center" and the like."""

    def constant(self, expression: Expression) -> float:
        """The value of an expression of constants."""

    def interval(self, output: Element) -> float:
        """The time between two writes of an output. Known from the first write on."""

    def memory(self, output: Element, **initial: ArrayLike) -> dict[str, NDArray[Any]]:
        """What an output carries from one write to the next. Checkpoints keep it."""

    def occupants(self) -> NDArray[np.int32]:
        """The slot of the cell at each site, shaped `[z, y, x]`. A medium is a cell too; so is the outside."""

    def slots(self, cell_type: Element | None = None) -> Indices:
        """The living cells of a type, or of all biological types, in order of id. Slots are reused; ids are not."""

    def types_of_slots(self) -> NDArray[np.int32]:
        """By slot, the index into `model.cell_types`; -1 for the outside and for unused slots."""

    def links(self) -> Indices:
        """One row of two slots per mechanical link."""

    def entries(self, page: Page) -> Entries:
        """Of the present, with the cell types in the page's order. A column may be the state itself: copy to keep."""

    def assign(self, expression: Expression, slots: Indices, values: Floats) -> None:
        """Store a value per cell in a property."""


class Output(Protocol):
    def write(self) -> None:
        """Record the present state."""

    def close(self) -> None:
        """Flush. Called once, also when the simulation fails."""
