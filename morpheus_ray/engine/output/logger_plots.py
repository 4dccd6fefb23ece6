"""A Logger's Plot and SurfacePlot."""

from __future__ import annotations

from abc import ABC, abstractmethod

import numpy as np

from morpheus_ray.engine.output.draw.axis import Axis, Limits
from morpheus_ray.engine.output.draw.canvas import WHITE, Canvas
from morpheus_ray.engine.output.draw.chart import CHART_SIZE, Chart
from morpheus_ray.engine.output.draw.colors import SERIES, IdentityScale, Scale, cycle, palette
from morpheus_ray.engine.output.draw.keys import Legend
from morpheus_ray.engine.output.draw.strokes import dots, lines
from morpheus_ray.engine.output.draw.terminal import Terminal
from morpheus_ray.engine.output.files import Series
from morpheus_ray.engine.output.folder import Folder
from morpheus_ray.engine.output.reading import Setting, builtin_name, caption, is_identity, time_caption
from morpheus_ray.engine.output.selection import CELL_ID, Sample, Selection
from morpheus_ray.engine.output.view import Floats, View
from morpheus_ray.morpheusml.model import Element, Granularity

MOST_VALUES = 20_000_000  # held for one plot; past this, every other logged time is left out of it
_POINT_RADIUS = 3.7  # pixels, at point-size 1


class _AxisOptions:
    def __init__(self, element: Element, view: View) -> None:
        self._element = element
        self.symbols = [symbol.expression("symbol-ref") for symbol in element.find_all("Symbol")]
        self._minimum, self._maximum = Setting(element, "minimum", view), Setting(element, "maximum", view)

    def fit(self, values: Floats) -> Axis:
        label = ", ".join(dict.fromkeys(map(caption, self.symbols)))
        limits = Limits(self._minimum(), self._maximum(), self._element.flag("logarithmic"), label)
        return limits.fit(values, rounded=True)

    def scale(self, values: Floats) -> Scale:
        axis, reverse = self.fit(values), self._element.flag("reverse-palette")
        if is_identity(self.symbols[0]) and not (self._element.has("palette") or reverse or axis.logarithmic):
            return IdentityScale(axis)
        name = self._element.string("palette") if self._element.has("palette") else "default"
        return Scale(axis, palette(name, reverse=reverse))


class _Figure(ABC):
    """Holds what was logged, and draws it every `time-step`, or once at the end if that is not positive.

    Each row that is held starts with the number of its write, and its time.
    """

    takes_many_times = True

    def __init__(self, element: Element, view: View, folder: Folder, stem: str) -> None:
        self.element, self.view = element, view
        self.terminal = Terminal.read(element.child("Terminal"), "terminal", "plot-size", CHART_SIZE)
        self.title = element.string("title") if element.has("title") else ""
        self.held: list[Floats] = []
        self.writes = 0
        self._series = Series(element, view, folder, stem, self.terminal.extension)
        self._step = view.constant(element.expression("time-step"))
        self._drawn, self.next_look = 0, -np.inf if self._step > 0 else np.inf
        self._held_values, self._stride = 0, 1

    def record(self, sample: Sample) -> None:
        self.take(sample)
        self.writes += len(sample.times)
        if sample.time >= self.next_look:
            self._save()

    def close(self) -> None:
        if self.writes and not self._drawn:
            self._save()

    def hold(self, block: Floats) -> None:
        if len(block := self._thinned(block)):
            self.held.append(block)
            self._held_values += block.size
        if self._held_values > MOST_VALUES and self.held[-1][-1, 0] - self.held[0][0, 0] > self._stride:
            self._stride *= 2
            self.keep([thinned for block in self.held if len(thinned := self._thinned(block))])

    def _thinned(self, block: Floats) -> Floats:
        return block if self._stride == 1 else block[block[:, 0] % self._stride == 0]

    def keep(self, blocks: list[Floats]) -> None:
        self.held, self._held_values = blocks, sum(block.size for block in blocks)

    def _save(self) -> None:
        number = f"{self._drawn:05d}" if self.element.string("file-numbering") == "sequential" else self._series.stamp()
        self.terminal.store(self.draw(), self._series, f"_{number}")
        self._drawn, self.next_look = self._drawn + 1, self.view.time + self._step * (1 - 1e-6)

    @abstractmethod
    def take(self, sample: Sample) -> None: ...

    @abstractmethod
    def draw(self) -> Canvas: ...


class CurvePlot(_Figure):
    """The further columns of what it holds are the curve, x, each y, and the colour if any."""

    def __init__(self, element: Element, view: View, folder: Folder, stem: str, selection: Selection) -> None:
        self._x, self._y = _AxisOptions(element.child("X-axis"), view), _AxisOptions(element.child("Y-axis"), view)
        bar = element.find("Color-bar")
        self._color = _AxisOptions(bar, view) if bar else None
        tint = self._color.symbols if self._color else []
        self._symbols = self._x.symbols + self._y.symbols + tint
        names = [symbol.text for symbol in [*self._x.symbols, self._y.symbols[0], *tint]]
        super().__init__(element, view, folder, "_".join([stem, "plot", *names]))

        span = element.find("Range/Time")
        self._mode = span.string("mode") if span else "all"
        if span and self._mode == "history" and not span.has("history"):
            raise span.error('mode="history" needs history, the length of time to show')
        self._history = Setting(span, "history", view)
        data = element.find("Range/Data")
        self._lines = [Setting(data, name, view) for name in ("first-line", "last-line", "increment")] if data else []
        self.takes_many_times = all(setting.is_constant for setting in self._lines)
        self._is_global = all(symbol.granularity is Granularity.GLOBAL for symbol in self._symbols)
        logger = element.parent and element.parent.parent
        assert logger is not None
        self._follows_cells = selection.granularity is Granularity.CELL and (
            "cell" in logger.child("Output/TextOutput").string("file-separation")
            or self._x.symbols[0].granularity is Granularity.GLOBAL
            or all(name.startswith("cell.center.") for name in names[:2])
        )

    def take(self, sample: Sample) -> None:
        moments = sample.moments_of_rows
        counts = np.bincount(moments)
        firsts = counts.cumsum() - counts
        rows = firsts[counts > 0] if self._is_global else slice(None)
        moments = moments[rows]
        block = np.empty((len(moments), 3 + len(self._symbols)))
        for column, symbol in enumerate(self._symbols, 3):
            block[:, column] = sample.rows(sample.grid(symbol))[rows]
        block[:, 0] = writes = self.writes + moments
        block[:, 1] = sample.times.take(moments)
        # A curve runs through time for a cell or a lone row, and otherwise through the rows of one time.
        follows_cells = self._follows_cells and not self._is_global
        through_time = (counts == 1).take(moments) | (follows_cells or self._is_global)
        block[:, 2] = sample.rows(sample.grids[CELL_ID]) if follows_cells else np.where(through_time, -1, writes)
        if self._lines:
            first, last, increment = (setting() for setting in self._lines)
            line = 1 + np.where(through_time, writes, np.arange(len(block)) - firsts.take(moments))
            after = line - max(first or 1, 1) // 1
            block = block[(after >= 0) & (after % (max(increment or 1, 1) // 1) == 0) & (line <= (last or np.inf))]
        if self._mode == "current":
            self.keep([block[block[:, 1] == sample.time]])
        else:
            self.hold(block)

    def draw(self) -> Canvas:
        table = np.concatenate([np.empty((0, 3 + len(self._symbols))), *self.held])
        if self._mode == "history":
            table = table[table[:, 1] > self.view.time - (self._history() or 0)]
        self.keep([table] if len(table) and self._mode != "since last plot" else [])
        if self._follows_cells:
            table = table[np.argsort(table[:, 2], kind="stable")]
        _, _, curve, x, *rest = table.T
        ys = rest[: len(self._y.symbols)]
        inks = cycle(SERIES, range(len(ys)))
        scale = self._color.scale(rest[-1]) if self._color else None
        legend = Legend(tuple(zip(map(caption, self._y.symbols), inks.tolist(), strict=True))) if len(ys) > 1 else None
        style = self.element.child("Style")
        title = self.title
        if self._mode == "current":
            title = ", ".join(filter(None, [title, time_caption(self.view)]))
        chart = Chart(
            self.terminal,
            self._x.fit(x),
            self._y.fit(np.array(ys)),
            title=title,
            key=scale or legend,
            grid=style.flag("grid"),
            decorate=style.flag("decorate"),
        )
        is_broken = curve[1:] != curve[:-1]
        for y, ink in zip(ys, inks, strict=True):
            points, colors = chart.place(x, y), scale.colors(rest[-1]) if scale else np.full(len(x), ink)
            if "lines" in style.string("style"):
                width = (0.3 + style.number("line-width")) * self.terminal.zoom
                lines(chart.area, points[:-1], np.where(is_broken[:, None], np.nan, points[1:]), colors[1:], width)
            if "points" in style.string("style"):
                dots(chart.area, points, colors, _POINT_RADIUS * style.number("point-size") * self.terminal.zoom)
        return chart.canvas


class SurfacePlot(_Figure):
    """A grid with one axis is drawn against time, from a row of values for each. Others are drawn as they are now."""

    def __init__(self, element: Element, view: View, folder: Folder, stem: str, selection: Selection) -> None:
        self._color, self._axes = _AxisOptions(element.child("Color-bar"), view), selection.axes
        if not self._axes:
            raise element.error("needs a symbol that varies between cells, sites or points of a membrane")
        super().__init__(element, view, folder, f"{stem}_{self._color.symbols[0].text}_plot")
        self._present: tuple[Floats, Axis, Axis] | None = None
        self._x = Axis(0, 1, label=self._axes[-1])
        self._selection, self._part = selection, ""

    def take(self, sample: Sample) -> None:
        for when, ids, matrices in self._selection.matrices(sample, sample.grid(self._color.symbols[0])):
            for moment, values in enumerate(matrices, when.start):
                self._take_one(self.writes + moment, sample.times[moment], ids, values)

    def _take_one(self, write: int, time: float, ids: Floats | None, values: Floats) -> None:
        axes = self._axes
        if ids is not None and values.ndim == 1:
            by_id = np.full(int(ids.max()) + 1, np.nan)
            by_id[ids.astype(np.int64)] = values
            values = by_id
        elif ids is not None and (len(values) == 1 or values.ndim == 3):
            values, axes, self._part = values[0], axes[1:], f"cell {ids[0]:.0f}"
        elif values.ndim == 3:
            middle = len(values) // 2
            values, axes, self._part = values[middle], axes[1:], f"{axes[0]} = {middle}"
        self._x = _spanning(axes[-1], values.shape[-1])
        y = _spanning("cell, in order of id" if axes[0] == CELL_ID else axes[0], len(values))
        self._present = None if values.ndim == 1 else (values, self._x, y)
        if values.ndim == 1:
            self.hold(np.concatenate(([write, time], values))[None])

    def draw(self) -> Canvas:
        values, x, y = self._present or self._against_time(builtin_name(self.view, "time"))
        parts = [self.title, self._part, time_caption(self.view) if self._present else ""]
        scale = self._color.scale(values)
        chart = Chart(self.terminal, x, y, title=", ".join(filter(None, parts)), key=scale)
        rows, columns = (
            ((np.arange(pixels) + 0.5) * count / pixels).astype(np.intp)
            for pixels, count in zip(chart.area.pixels.shape, values.shape, strict=True)
        )
        if len(values) > len(rows):
            values, rows = values[rows], np.arange(len(rows))
        colors = np.where(np.isnan(values), WHITE, scale.colors(values))
        chart.area.pixels[::-1] = colors.take(columns, axis=1)[rows]
        return chart.canvas

    def _against_time(self, name: str) -> tuple[Floats, Axis, Axis]:
        blocks = [block[0, 1:] for block in self.held]
        table = np.full((max(len(blocks), 1), max(map(len, blocks), default=2)), np.nan)
        for row, block in zip(table, blocks, strict=False):
            row[: len(block)] = block
        first, last = (table[0, 0], table[-1, 0]) if self.held else (0, 0)
        half = (last - first) / (len(table) - 1) / 2 if last > first else 0.5
        x = _spanning(self._x.label, table.shape[1] - 1)
        if self.held:  # times need not be evenly spaced, so each line of pixels takes the nearest
            shown = np.linspace(first - half, last + half, self.terminal.height)
            table = table[np.rint(np.interp(shown, table[:, 0], range(len(table)))).astype(np.intp)]
        return table[:, 1:], x, Limits(first - half, last + half, label=name).fit([])


def _spanning(name: str, count: int) -> Axis:
    """The axis along which `count` elements of a grid lie."""
    if name.endswith(".phi"):
        return Axis(-np.pi / count, 2 * np.pi - np.pi / count, label=name)
    if name.endswith(".theta"):
        return Axis(0, np.pi, label=name)
    return Axis(-0.5, count - 0.5, label=name)
