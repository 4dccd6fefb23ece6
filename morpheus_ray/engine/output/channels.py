"""A Channel of a TiffPlotter or VtkPlotter: one symbol at every site."""

from __future__ import annotations

import numpy as np
from numpy.typing import DTypeLike, NDArray

from morpheus_ray.engine.output.reading import (
    Setting,
    is_on_membrane,
    on_sites,
    positions_of,
    slot_mask,
    slots_of,
    surface_sites,
)
from morpheus_ray.engine.output.view import Floats, View
from morpheus_ray.morpheusml.model import Element, Granularity


class Channel:
    def __init__(self, element: Element, view: View) -> None:
        self._element, self._view = element, view
        self.expression = element.expression("symbol-ref")
        self._probe = view.probe(self.expression)
        self._minimum, self._maximum = Setting(element, "minimum", view), Setting(element, "maximum", view)

    def read(self, dtype: DTypeLike) -> NDArray[np.number]:
        """Shaped `[z, y, x]`, with 0 at the sites that are left out."""
        element, view = self._element, self._view
        if not view.model.cell_types:
            return self._encode(self._probe.on_lattice(), dtype)
        is_restricted = element.has("celltype") or element.flag("exclude-medium") or is_on_membrane(self.expression)
        if element.has("celltype"):
            slots = view.slots(element.cell_type("celltype"))
        else:
            slots = view.slots() if is_restricted else slots_of(view, view.model.cell_types)
        if self.expression.granularity is Granularity.CELL:
            by_slot = np.zeros(len(view.types_of_slots()), dtype)
            by_slot[slots] = self._encode(np.nan_to_num(self._probe.on_cells(slots)), dtype)
            values = by_slot.take(view.occupants())
        elif is_restricted:
            inside = slot_mask(view, slots).take(view.occupants())
            values = np.zeros(inside.shape, dtype)
            values[inside] = self._encode(
                np.nan_to_num(on_sites(self._probe, self.expression, positions_of(inside))), dtype
            )
        else:
            values = self._encode(self._probe.on_lattice(), dtype)
        if element.flag("outline"):
            values[~surface_sites(view.lattice, view.occupants())] = 0
        if element.flag("no-outline"):
            values[surface_sites(view.lattice, view.occupants())] = 0
        return values

    def _encode(self, values: Floats, dtype: DTypeLike) -> NDArray[np.number]:
        """A copy in the stored type. Whole-number types cut off the fraction, and saturate."""
        top = np.iinfo(np.dtype(dtype).name).max if np.issubdtype(dtype, np.integer) else None
        with np.errstate(all="ignore"):
            if self._element.flag("scale") and values.size:
                low, high = self._minimum(), self._maximum()
                high = float(np.fmax.reduce(values, None)) if high is None else high
                if low is None:
                    low = float(np.fmin.reduce(values, None))
                    low = 0 if low == high or self.expression.text == "cell.type" else low
                values = (values - low) / (high - low or 1) * (top or 1)
            return np.array(values if top is None else np.fmin(np.fmax(values, 0), top), dtype)
