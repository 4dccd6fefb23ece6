"""What a Logger's rows stand for: the whole model, cells, points on membranes, or sites."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from morpheus_ray.engine.output.reading import (
    CellIds,
    builtin_name,
    ids_of,
    is_medium,
    is_on_membrane,
    on_sites,
    positions_of,
    slots_of,
)
from morpheus_ray.engine.output.view import Floats, Indices, Probe, View
from morpheus_ray.engine.pages import Entries, Page, steady_runs
from morpheus_ray.morpheusml.model import Element, Expression, Granularity, Read

CELL_ID = "cell.id"


@dataclass
class Sample:
    """Values on a regular grid, of which only the `kept` elements are rows of the table."""

    times: Floats  # one, unless they come from a diary
    shape: tuple[int, ...]
    evaluate: Callable[[Expression], Floats]
    kinds: NDArray[np.integer] | None = None  # the type of the cell at each element of the grid, flat
    kept: Indices | None = None  # flat, in the order of the rows; None for all
    grids: dict[str, Floats] = field(default_factory=dict)  # flat, by the name of the column
    moments: Indices | None = None  # if there are several times, the index of each element's, in rising order

    @property
    def time(self) -> float:
        """The latest."""
        return float(self.times[-1])

    @property
    def moments_of_rows(self) -> Indices:
        return np.zeros(self.count, np.int64) if self.moments is None else self.rows(self.moments)

    def grid(self, expression: Expression) -> Floats:
        if expression.text not in self.grids:
            self.grids[expression.text] = self.evaluate(expression).ravel()
        return self.grids[expression.text]

    def rows(self, grid: NDArray[Any]) -> NDArray[Any]:
        return grid if self.kept is None else grid[self.kept]

    def matrix(self, grid: Floats) -> Floats:
        """A copy in the grid's shape, with NaN for what is not kept."""
        if self.kept is None:
            return grid.reshape(self.shape).copy()
        values = np.full(grid.shape, np.nan)
        values[self.kept] = self.rows(grid)
        return values.reshape(self.shape)

    @property
    def count(self) -> int:
        return math.prod(self.shape) if self.kept is None else len(self.kept)


class Selection:
    """`index` names the columns that say what a row is; `axes` names the axes of the grid, slowest first."""

    def __init__(self, logger: Element, view: View, inputs: list[Expression], plotted: list[Expression]) -> None:
        self._view = view
        restriction = logger.find("Restriction")
        self._condition = restriction.expression("condition") if restriction and restriction.has("condition") else None
        wanted = [*inputs, *plotted, *([self._condition] if self._condition else [])]
        self.expressions = list({expression.text: expression for expression in wanted}.values())
        self._probes = {expression.text: view.probe(expression) for expression in self.expressions}
        self.granularity = _granularity(logger, inputs, wanted)
        listed, typed, cut = (logger.find(f"Restriction/{tag}") for tag in ("Cells", "Celltype", "Slice"))
        if cut and self.granularity is not Granularity.SITE:
            raise cut.error('needs a row per site: log a field, or set force-node-granularity="true" on Input')
        if listed and not view.model.cell_types:
            raise listed.error("this model has no cells")
        self._ids = CellIds(listed) if listed else None
        says_medium = restriction is not None and restriction.has("exclude-medium")
        no_medium = restriction.flag("exclude-medium") if restriction and says_medium else None
        self.cell_types = [
            cell_type
            for cell_type in ([typed.cell_type("celltype")] if typed else view.model.cell_types)
            if typed or no_medium is False or not is_medium(cell_type)
        ]
        by_site = self.granularity is Granularity.SITE
        self.has_cells = bool(listed or typed or no_medium) if by_site else self.granularity > Granularity.GLOBAL
        self.has_cells &= bool(view.model.cell_types)
        self._domain = view.lattice.domain if by_site and restriction and restriction.flag("domain-only") else None
        self.is_ragged = by_site and (self.has_cells or self._domain is not None)
        self.index = [CELL_ID] if self.has_cells and not (self._ids and self._ids.is_single) else []
        self.axes = [CELL_ID] if self.has_cells and not by_site else []
        self._coordinates: dict[str, Floats] = {}
        self._shape: tuple[int, ...] = ()  # of the sites, or of a membrane
        self._window: list[slice] = []  # of the lattice
        if by_site:
            self._prepare_sites(cut)
        elif self.granularity is Granularity.MEMBRANE:
            self._prepare_membranes()

    def sample(self) -> Sample:
        now = np.array([self._view.time])
        if self.granularity is Granularity.GLOBAL:
            return self._restricted(Sample(now, (), lambda expression: self._probe(expression).once()))
        by_site = self.granularity is Granularity.SITE
        return self._restricted(self._sample_sites(now) if by_site else self._sample_cells(now))

    @property
    def page(self) -> Page:
        if self.granularity is Granularity.SITE:
            return Page([*self.expressions, *(["cell.type"] if self._view.model.cell_types else [])], self.granularity)
        return Page(self.expressions, self.granularity, self.cell_types if self.has_cells else ())

    def from_diary(self, times: Floats, entries: Entries) -> Sample:
        """The first axis of its grid runs through the entries."""
        chosen = self._ids.contain(entries.ids) if self._ids and self.has_cells else slice(None)
        columns = [column[chosen][:, *self._window] for column in entries.columns]
        moments, points = entries.moments[chosen], math.prod(self._shape)
        grids = {name: np.tile(at, len(moments)) for name, at in self._coordinates.items()}
        values, kinds = dict(zip(self._probes, columns, strict=False)), None
        if self.has_cells:
            grids[CELL_ID] = entries.ids[chosen].astype(np.float64).repeat(points)
            kinds = entries.kinds[chosen].repeat(points)
        elif len(columns) > len(values):
            kinds = columns[-1].astype(np.int64).ravel()
        shape = (len(moments), *self._shape)
        return self._restricted(
            Sample(times, shape, lambda e: values[e.text], kinds, None, grids, moments.repeat(points))
        )

    def matrices(self, sample: Sample, grid: Floats) -> Iterator[tuple[slice, Floats | None, Floats]]:
        """For each stretch of times with the same cells, if any: the times, the ids, and a matrix for each time."""
        if not (values := sample.matrix(grid)).size:
            return
        times, points = len(sample.times), math.prod(self._shape)
        if CELL_ID not in self.axes:
            yield slice(0, times), None, values.reshape(times, *(self._shape or [1]))
            return
        ids = sample.grids[CELL_ID][::points]
        moments = np.zeros(len(ids), np.int64) if sample.moments is None else sample.moments[::points]
        for when, rows, count in steady_runs(times, moments, ids):
            if count:
                yield when, ids[rows][:count], values[rows].reshape(-1, count, *self._shape)

    def _restricted(self, sample: Sample) -> Sample:
        if self._condition:
            holds = np.nan_to_num(sample.rows(sample.grid(self._condition))) != 0
            sample.kept = np.flatnonzero(holds) if sample.kept is None else sample.kept[holds]
        return sample

    def as_logged(self, sample: Sample, expression: Expression) -> Floats:
        """The grid of a symbol, with 0 where the cell's type lacks it, as Morpheus writes it."""
        values, term = sample.grid(expression), expression.terms[0]
        if sample.kinds is None or not isinstance(term, Read) or not term.symbol.variants or term.symbol.default:
            return values
        has_it = np.array([*(kind in term.symbol.variants for kind in self._view.model.cell_types), False])
        return np.where(has_it[sample.kinds], values, 0)

    def _probe(self, expression: Expression) -> Probe:
        return self._probes[expression.text]

    def _cells(self) -> tuple[Indices, Floats]:
        slots = slots_of(self._view, self.cell_types)
        ids = ids_of(self._view, slots)
        return (slots[chosen := self._ids.contain(ids)], ids[chosen]) if self._ids else (slots, ids)

    def _prepare_membranes(self) -> None:
        name, (latitudes, longitudes) = builtin_name(self._view, "membrane_space"), self._view.lattice.membrane_shape
        theta, phi = np.indices((latitudes, longitudes)).reshape(2, -1)
        self._coordinates[f"{name}.phi"] = 2 * np.pi * phi / longitudes
        self._shape = (longitudes,)
        if latitudes > 1:
            self._coordinates[f"{name}.theta"] = np.pi * (theta + 0.5) / latitudes
            self._shape = (latitudes, longitudes)
        self.index += self._coordinates
        self.axes += reversed(self._coordinates)

    def _sample_cells(self, now: Floats) -> Sample:
        slots, ids = self._cells()
        kinds = self._view.types_of_slots()[slots]
        if self.granularity is Granularity.CELL:
            return Sample(now, ids.shape, lambda e: self._probe(e).on_cells(slots), kinds, None, {CELL_ID: ids})
        size = math.prod(self._shape)
        grids = {CELL_ID: ids.repeat(size)} | {name: np.tile(at, len(ids)) for name, at in self._coordinates.items()}
        shape = (len(ids), *self._shape)
        return Sample(now, shape, lambda e: self._probe(e).on_membranes(slots), kinds.repeat(size), None, grids)

    def _prepare_sites(self, cut: Element | None) -> None:
        lattice, name = self._view.lattice, builtin_name(self._view, "space")
        self._window = [slice(None)] * 3
        spanned = [axis for axis in range(3) if axis == 0 or lattice.size[axis] > 1]
        if cut:
            axis, at = "xyz".index(cut.string("axis")), self._view.constant(cut.expression("value"))
            if not 0 <= at < lattice.size[axis]:
                raise cut.error(f"value {at:g} lies outside the lattice, which spans 0 to {lattice.size[axis] - 1}")
            self._window[2 - axis] = slice(int(at), int(at) + 1)
            spanned = [other for other in spanned if other != axis]
        inside = np.zeros(lattice.shape, bool)
        inside[tuple(self._window)] = True
        self._positions, self._is_whole = positions_of(inside), cut is None
        self._shape = tuple(lattice.size[axis] for axis in reversed(spanned))
        self.axes = [f"{name}.{'xyz'[axis]}" for axis in reversed(spanned)]
        points = self._view.builtin("space").on_sites(self._positions)
        for axis in range(lattice.dimensions) if self.is_ragged else spanned:
            self._coordinates[f"{name}.{'xyz'[axis]}"] = points[:, axis].copy()
        self.index = [*self.index, *self._coordinates] if self._ids else [*self._coordinates, *self.index]

    def _sample_sites(self, now: Floats) -> Sample:
        sample = Sample(now, self._shape, self._on_sites, grids=dict(self._coordinates))
        if self._domain is not None:
            sample.kept = np.flatnonzero(self._domain[tuple(self._window)])
        if not self._view.model.cell_types:
            return sample
        occupants = self._view.occupants()[tuple(self._window)].astype(np.int64).ravel()
        sample.kinds = self._view.types_of_slots().take(occupants)
        if self.has_cells:
            slots, ids = self._cells()
            rank_of_slot = np.full(len(self._view.types_of_slots()), -1)
            rank_of_slot[slots] = np.arange(len(slots))
            rank = rank_of_slot[occupants]
            kept = np.flatnonzero(rank >= 0) if sample.kept is None else sample.kept[rank[sample.kept] >= 0]
            sample.kept = kept[np.argsort(rank[kept], kind="stable")]
            sample.grids[CELL_ID] = np.append(ids, np.nan)[rank]
        return sample

    def _on_sites(self, expression: Expression) -> Floats:
        if self._is_whole and not is_on_membrane(expression):
            return self._probe(expression).on_lattice()
        return on_sites(self._probe(expression), expression, self._positions)


def _granularity(logger: Element, inputs: list[Expression], wanted: list[Expression]) -> Granularity:
    """That of the finest input. Plots and conditions refine it only if they could not be read otherwise."""
    if logger.child("Input").flag("force-node-granularity"):
        return Granularity.SITE
    finest = max((expression.granularity for expression in inputs), default=Granularity.GLOBAL)
    others = {expression.granularity for expression in wanted}
    if finest is Granularity.CELL and Granularity.MEMBRANE in others:
        return Granularity.MEMBRANE
    return finest or max(others, default=Granularity.GLOBAL)
