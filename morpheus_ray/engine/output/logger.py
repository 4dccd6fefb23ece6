"""Logger: symbols as tables or matrices of text, and the plots drawn from them."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from morpheus_ray.engine.output.chronicle import Chronicle
from morpheus_ray.engine.output.files import Pacer, Series, TextFiles, instance, plain_name
from morpheus_ray.engine.output.folder import Folder
from morpheus_ray.engine.output.numbers import format_rows
from morpheus_ray.engine.output.reading import builtin_name
from morpheus_ray.engine.output.selection import CELL_ID, Sample, Selection
from morpheus_ray.engine.output.view import Floats, Indices, View
from morpheus_ray.engine.pages import Entries
from morpheus_ray.morpheusml.model import Element, Expression

_SEPARATORS = {"tab": b"\t", "comma": b",", "semicolon": b";"}
_MOST_GATHERED = 1 << 24  # bytes


class Recorder(Protocol):
    takes_many_times: bool  # in one sample
    next_look: float  # the time from which the end of a sample must be the present

    def record(self, sample: Sample) -> None: ...

    def close(self) -> None: ...


class Logger(Chronicle):
    def __init__(self, element: Element, view: View, folder: Folder) -> None:
        if element.child("Input").flag("include-boundary"):
            raise element.child("Input").error(
                'include-boundary="true" is not supported: only lattice sites are logged'
            )
        self._writes = view.memory(element, writes=0)["writes"]
        inputs = _symbols(element.find_all("Input"))
        curves, surfaces = element.find_all("Plots/Plot"), element.find_all("Plots/SurfacePlot")
        in_curves = _symbols(
            [axis for plot in curves for tag in ("X-axis", "Color-bar", "Y-axis") for axis in plot.find_all(tag)]
        )
        in_surfaces = _symbols([plot.child("Color-bar") for plot in surfaces])
        self.selection = selection = Selection(element, view, inputs, in_curves + in_surfaces)

        options = element.child("Output/TextOutput")
        number, loggers = instance(element)
        automatic = "logger" if loggers == 1 else f"logger_{number}"
        is_named = options.has("file-name") and options.string("file-name") not in ("automatic", "logger", "")
        stem = plain_name(options, "file-name") if is_named else automatic
        if options.has("file-format"):
            is_matrix = options.string("file-format") == "matrix"
        else:
            is_matrix = not selection.is_ragged and bool(set(selection.axes) - {CELL_ID})

        # The data behind a plot are always written too, as a table for curves and as matrices for surfaces.
        self._recorders: list[Recorder] = []
        table_stem = automatic if is_matrix else stem
        if curves or not is_matrix:
            known = [builtin_name(view, "time"), *selection.index]
            columns = inputs + _others(in_curves, known + [symbol.text for symbol in inputs])
            series = Series(options, view, folder, table_stem, "csv")
            self._recorders.append(_Table(_Layout(options, selection, series, self._writes), known, columns))
        if surfaces or is_matrix:
            for symbol in _others(inputs + in_surfaces, []):
                series = Series(options, view, folder, f"{stem if is_matrix else automatic}_{symbol.text}", "csv")
                self._recorders.append(_Matrix(_Layout(options, selection, series, self._writes), symbol))
        if curves or surfaces:
            from morpheus_ray.engine.output.logger_plots import CurvePlot, SurfacePlot  # brings in Pillow

            self._recorders += [CurvePlot(plot, view, folder, table_stem, selection) for plot in curves]
            self._recorders += [SurfacePlot(plot, view, folder, automatic, selection) for plot in surfaces]
        super().__init__(view, [selection.page])
        self.needs_the_present = selection.is_ragged or not all(each.takes_many_times for each in self._recorders)

    def write(self) -> None:
        self._record(self.selection.sample())

    def record(self, times: Floats, entries: list[Entries]) -> None:
        self._record(self.selection.from_diary(times, entries[0]))
        self.next_look = min(recorder.next_look for recorder in self._recorders)

    def _record(self, sample: Sample) -> None:
        self._writes += len(sample.times)
        for recorder in self._recorders:
            recorder.record(sample)

    def close(self) -> None:
        for recorder in self._recorders:
            recorder.close()


def _symbols(parents: list[Element]) -> list[Expression]:
    symbols = [symbol.expression("symbol-ref") for parent in parents for symbol in parent.find_all("Symbol")]
    return [column for symbol in symbols for column in _components(symbol)]


def _components(symbol: Expression) -> list[Expression]:
    if len(symbol.terms) == 1:
        return [symbol]
    return [
        replace(symbol, text=f"{symbol.text}.{x}", terms=(term,)) for x, term in zip("xyz", symbol.terms, strict=True)
    ]


def _others(symbols: list[Expression], known: list[str]) -> list[Expression]:
    return list({symbol.text: symbol for symbol in symbols if symbol.text not in known}.values())


class _Layout:
    """The options of a TextOutput, and the division of its text into files."""

    def __init__(self, options: Element, selection: Selection, series: Series, writes: Indices) -> None:
        self.selection, self.series = selection, series
        self.separator = _SEPARATORS[options.string("separator")]
        self.has_header = options.flag("header")
        self.quote = '"' if options.flag("header-guarding") else ""
        self.by_time = "time" in options.string("file-separation")
        self.by_cell = "cell" in options.string("file-separation") and selection.has_cells
        self._is_sequential = options.string("file-numbering") == "sequential"
        self._writes = writes

    def suffix(self) -> str:
        if not self.by_time:
            return ""
        return f"_{int(self._writes):04d}" if self._is_sequential else f"_{self.series.stamp()}"


class _CellFiles:
    """Gathers rows from many times, and then visits each cell's file once."""

    def __init__(self, files: TextFiles, separator: bytes) -> None:
        self._files, self._separator = files, separator
        self._held: list[tuple[Floats, Floats]] = []
        self._pacer = Pacer(self.flush, _MOST_GATHERED)

    def append(self, ids: Floats, table: Floats, suffix: str) -> None:
        self._held.append((ids.copy(), table))
        if suffix:
            self.flush(suffix)
        else:
            self._pacer.hold(table.nbytes)

    def flush(self, suffix: str = "") -> None:
        held, self._held = self._held, []
        if held:
            ids, table = map(np.concatenate, zip(*held, strict=True))
            order = np.argsort(ids, kind="stable")
            ids, table = ids[order], table[order]
            firsts = np.flatnonzero(np.diff(ids, prepend=-1))
            text = format_rows(table, self._separator)
            ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n")) + 1
            cuts = [0, *ends[firsts[1:] - 1].tolist(), len(text)]
            for cell, start, end in zip(ids[firsts].tolist(), cuts, cuts[1:], strict=False):
                self._files.append(text[start:end], f"_{cell:.0f}{suffix}")
        self._files.flush()


class _Table:
    """A column per symbol. A blank line follows each time that has several rows."""

    def __init__(self, layout: _Layout, leading: list[str], symbols: list[Expression]) -> None:
        self._layout, self._symbols = layout, symbols
        self.takes_many_times, self.next_look = not layout.by_time, math.inf
        names = [f"{layout.quote}{name}{layout.quote}".encode() for name in leading + [s.text for s in symbols]]
        header = layout.separator.join(names) + b"\n" if layout.has_header else b""
        self._files = TextFiles(layout.series, header, layout.separator)
        self._cell_files = _CellFiles(self._files, layout.separator)

    def record(self, sample: Sample) -> None:
        layout, selection = self._layout, self._layout.selection
        grids = [sample.grids[name] for name in selection.index]
        grids += [selection.as_logged(sample, symbol) for symbol in self._symbols]
        table = np.empty((sample.count, 1 + len(grids)))
        table[:, 0] = sample.times.take(moments := sample.moments_of_rows)
        for column, grid in enumerate(grids, 1):
            table[:, column] = sample.rows(grid)
        if layout.by_cell:
            self._cell_files.append(sample.rows(sample.grids[CELL_ID]), table, layout.suffix())
        else:
            counts, gaps = np.bincount(moments), np.zeros(len(table), bool)
            gaps[counts.cumsum()[counts > 1] - 1] = True
            self._files.append_rows(table, layout.suffix(), gaps)

    def close(self) -> None:
        self._cell_files.flush()


class _Matrix:
    """One symbol in gnuplot's matrix format. A grid with one axis adds a line per time; a larger one adds blocks."""

    def __init__(self, layout: _Layout, symbol: Expression) -> None:
        self._layout, self._symbol = layout, symbol
        self.takes_many_times, self.next_look = not layout.by_time, math.inf
        self._files = TextFiles(layout.series, separator=layout.separator)
        self._cell_files = _CellFiles(self._files, layout.separator)
        self._columns: ArrayLike = ()

    def record(self, sample: Sample) -> None:
        selection, suffix = self._layout.selection, self._layout.suffix()
        for when, ids, values in selection.matrices(sample, selection.as_logged(sample, self._symbol)):
            self._append(sample.times[when], ids, values, suffix)

    def _append(self, times: Floats, ids: Floats | None, values: Floats, suffix: str) -> None:
        layout = self._layout
        if ids is not None and layout.by_cell:
            lines = values.reshape(-1, values.shape[-1] if values.ndim > 2 else 1)
            self._cell_files.append(
                np.tile(ids, len(times)).repeat(len(lines) // len(times) // len(ids)), lines, suffix
            )
            return
        if ids is not None and values.ndim > 2 and CELL_ID not in layout.selection.index:
            values, ids = values[:, 0], None
        if values.ndim > 2:
            self._append_blocks(ids if values.ndim == 3 else None, values, suffix)
            return
        if layout.has_header:
            columns = np.arange(values.shape[-1]) if ids is None else ids
            if layout.by_time or not np.array_equal(columns, self._columns):
                self._columns = columns
                self._files.append_rows(np.append(len(columns), columns), suffix)
            values = np.column_stack((times, values))
        self._files.append_rows(values, suffix)

    def _append_blocks(self, ids: Floats | None, values: Floats, suffix: str) -> None:
        """A blank line follows each block, and two more each time."""
        times, *_, height, width = values.shape
        table = blocks = values.reshape(times, -1, height, width)
        if self._layout.has_header:
            table = np.empty((*blocks.shape[:2], 1 + height, 1 + width))
            table[..., 0, 0], table[..., 0, 1:] = width, np.arange(width)
            table[..., 1:, 0], table[..., 1:, 1:] = np.arange(height) if ids is None else ids, blocks
        gaps = np.zeros(table.shape[1:3], np.uint8)
        gaps[:, -1], gaps[-1, -1] = 1, 3
        self._files.append_rows(table, suffix, gaps)

    def close(self) -> None:
        self._cell_files.flush()
