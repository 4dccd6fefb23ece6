"""HistogramLogger: how values are distributed, as a table and a bar chart per time."""

from __future__ import annotations

from functools import lru_cache
from itertools import islice, pairwise

import numpy as np

from morpheus_ray.engine.output.chronicle import Chronicle
from morpheus_ray.engine.output.draw.axis import Axis, Limits
from morpheus_ray.engine.output.draw.canvas import Box
from morpheus_ray.engine.output.draw.chart import CHART_SIZE, Chart
from morpheus_ray.engine.output.draw.colors import SERIES, cycle
from morpheus_ray.engine.output.draw.keys import Legend
from morpheus_ray.engine.output.draw.terminal import Terminal
from morpheus_ray.engine.output.files import Series
from morpheus_ray.engine.output.folder import Folder
from morpheus_ray.engine.output.numbers import Lines
from morpheus_ray.engine.output.reading import Setting, biological_types, caption, time_caption
from morpheus_ray.engine.output.view import Floats, View
from morpheus_ray.engine.pages import Entries, Page
from morpheus_ray.morpheusml.model import Element, Granularity

MOST_BINS = 100_000
_MOST_AT_ONCE = 1 << 14  # bins that are turned into text


class HistogramLogger(Chronicle):
    def __init__(self, element: Element, view: View, folder: Folder) -> None:
        self._element, self._bins = element, element.integer("number-of-bins")
        if self._bins > MOST_BINS:
            raise element.error(f"number-of-bins may be at most {MOST_BINS:,}")
        self._columns = [_Column(column, view) for column in element.find_all("Column")]
        self._limits = [Setting(element, name, view) for name in ("minimum", "maximum")]
        stem = "_".join(["histogram", *(column.expression.text for column in self._columns)])
        self._tables = Series(element, view, folder, stem, "log")
        plot = element.find("Plot")
        self._terminal = Terminal.read(plot, "terminal", "size", CHART_SIZE)
        self._pictures = Series(element, view, folder, f"plot_{stem}", self._terminal.extension) if plot else None
        self._frequency_limits = [Setting(plot, name, view) for name in ("minimum", "maximum")]
        super().__init__(view, [column.page for column in self._columns])
        self.needs_the_present = plot is not None or not all(limit.is_constant for limit in self._limits)

    def record(self, times: Floats, entries: list[Entries]) -> None:
        columns = [column.by_time(len(times), each) for column, each in zip(self._columns, entries, strict=True)]
        limits, moments = self._value_limits(), zip(times.tolist(), *columns, strict=True)
        while some := list(islice(moments, 1 + _MOST_AT_ONCE // self._bins)):
            tables = np.empty((len(some), 2 + len(columns), self._bins))
            suffixes = ["_" + f"{time:.12g}".zfill(6) for time, *_ in some]
            for table, (_, *samples) in zip(tables, some, strict=True):
                self._count(axis := limits.fit(np.concatenate(samples)), samples, table)
            texts = Lines.of_table(tables.swapaxes(1, 2), np.arange(self._bins) == self._bins - 1).text().split(b"\n\n")
            for suffix, text in zip(suffixes, texts, strict=False):
                self._tables.path(suffix).write_bytes(text + b"\n\n")
            if self._pictures:
                self._terminal.store(self._chart(axis, tables[-1, 2:]).canvas, self._pictures, suffixes[-1])

    def _count(self, axis: Axis, samples: list[Floats], table: Floats) -> None:
        """Fills the table's rows with the bins' lower and upper edges, and a count for each column."""
        table[:2], bounds = _edges(axis, self._bins)
        for row, values in enumerate(samples, 2):
            below = np.sort(values).searchsorted(bounds)
            table[row] = below[1:] - below[:-1]
            if self._element.flag("normalized"):
                table[row] /= max(len(values), 1)

    def close(self) -> None:
        """Each file is complete once it is written."""

    def _value_limits(self) -> Limits:
        (minimum, maximum), logarithmic = (limit() for limit in self._limits), self._element.flag("logarithmic-bins")
        if logarithmic and any(limit is not None and limit <= 0 for limit in (minimum, maximum)):
            raise self._element.error("logarithmic-bins needs a positive minimum and maximum")
        if minimum is not None and maximum is not None and minimum >= maximum:
            raise self._element.error(f"minimum {minimum:g} must be less than maximum {maximum:g}")
        label = ", ".join(dict.fromkeys(caption(column.expression) for column in self._columns))
        return Limits(minimum, maximum, logarithmic, label)

    def _chart(self, axis: Axis, counts: Floats) -> Chart:
        (minimum, maximum), logarithmic = (
            (limit() for limit in self._frequency_limits),
            self._element.flag("logarithmic-freq"),
        )
        label = "relative frequency" if self._element.flag("normalized") else "frequency"
        # On a logarithmic axis, the lowest bar needs room below it.
        heights = Limits(minimum or 0, maximum, logarithmic, label).fit([counts, counts / 2], rounded=True)
        inks = cycle(SERIES, range(len(counts))).tolist()
        legend = Legend(tuple(zip((column.label for column in self._columns), inks, strict=True)))
        is_named = len(counts) > 1 or self._element.child("Column").has("label")
        chart = Chart(
            self._terminal, axis, heights, title=time_caption(self.view), key=legend if is_named else None, grid=True
        )
        area, pitch = chart.area, chart.area.width / counts.shape[1]
        for index, (row, ink) in enumerate(zip(counts, inks, strict=True)):
            tops = np.rint(area.height * (1 - np.nan_to_num(heights.share(row)).clip(0, 1)))
            for bar in np.flatnonzero(row):
                left, right = (round(pitch * (bar + 0.08 + 0.84 * side / len(counts))) for side in (index, index + 1))
                area.fill(Box(left, int(tops[bar]), max(right - left, 1), area.height), ink)
        return chart


@lru_cache(16)
def _edges(axis: Axis, count: int) -> tuple[Floats, Floats]:
    """The lower and upper edges, and the bounds between which to count: the last bin includes its upper edge."""
    edges = (np.geomspace if axis.logarithmic else np.linspace)(axis.low, axis.high, count + 1)
    return np.array([edges[:-1], edges[1:]]), np.append(edges[:-1], np.nextafter(edges[-1], np.inf))


class _Column:
    def __init__(self, element: Element, view: View) -> None:
        self._domain, self.expression = view.lattice.domain, element.expression("symbol-ref")
        self.label = element.string("label") if element.has("label") else caption(self.expression)
        cell_types = [element.cell_type("celltype")] if element.has("celltype") else biological_types(view)
        granularity = self.expression.granularity
        self._kind: int | None = None  # to whose sites it is restricted
        if granularity in (Granularity.CELL, Granularity.MEMBRANE):
            self.page = Page([self.expression], granularity, cell_types)
        elif granularity is Granularity.SITE and element.has("celltype"):
            self.page = Page([self.expression, "cell.type"], granularity)
            self._kind = view.model.cell_types.index(cell_types[0])
        else:
            self.page = Page([self.expression], granularity)

    def by_time(self, times: int, entries: Entries) -> list[Floats]:
        values = entries.columns[0]
        wanted = ~np.isnan(values)
        if self._kind is not None:
            wanted &= entries.columns[1] == self._kind
        elif self.page.granularity is Granularity.SITE and self._domain is not None:
            wanted &= self._domain
        sizes = np.bincount(entries.moments, wanted.sum(axis=tuple(range(1, wanted.ndim))), times).astype(np.int64)
        kept = values[wanted]
        return [kept[start:end] for start, end in pairwise([0, *sizes.cumsum().tolist()])]
