"""The frame of an x-y chart: axes, ticks, title, colour bar and legend around an area for the data."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from morpheus_ray.engine.output.draw.axis import Axis
from morpheus_ray.engine.output.draw.canvas import BLACK, Box, Canvas
from morpheus_ray.engine.output.draw.colors import Scale
from morpheus_ray.engine.output.draw.keys import Legend, draw_key, rule
from morpheus_ray.engine.output.draw.lettering import width_of, write, write_upwards
from morpheus_ray.engine.output.draw.terminal import Terminal
from morpheus_ray.engine.output.view import Floats

CHART_SIZE = (640, 480)
_GRID = 0xFFDDDDDD


class Chart:
    """Draw the data on `area`, at the pixels that `place` gives; then save `canvas`."""

    def __init__(
        self,
        terminal: Terminal,
        x: Axis,
        y: Axis,
        *,
        title: str = "",
        key: Scale | Legend | None = None,
        grid: bool = False,
        decorate: bool = True,
    ) -> None:
        self.x, self.y = x, y
        self.canvas = Canvas.blank(terminal.width, terminal.height)
        font = self._font = max(round(math.sqrt(terminal.width * terminal.height) / 38), 7)
        y_ticks = y.ticks(min(terminal.height // (3 * font), 10))
        left = right = top = bottom = font
        legend = self._flow(key) if decorate and isinstance(key, Legend) else []
        if decorate:
            left = round(2.6 * font) + max((width_of(text, font) for _, text in y_ticks), default=0)
            right = round((7.5 if isinstance(key, Scale) else 2.2) * font)
            top = round(font * (1.1 + (1.4 if title else 0) + 1.3 * len(legend)))
            bottom = round(3.6 * font)
        box = Box(left, top, max(terminal.width - left - right, 1), max(terminal.height - top - bottom, 1))
        self.area = self.canvas.part(box)
        longest = max((width_of(text, font) for _, text in x.ticks(10)), default=0)
        self._draw_ticks(box, x.ticks(min(box.width // (longest + font), 10)), y_ticks, grid, decorate)
        self.canvas.frame(box, rule(font))
        if decorate:
            middle = box.left + box.width / 2
            write(self.canvas, title, (middle, 1.2 * font), round(1.1 * font), room=box.width + left)
            write(self.canvas, x.label, (middle, box.bottom + 2.6 * font), font, room=box.width)
            write_upwards(self.canvas, y.label, (font, box.top + box.height / 2), font, box.height)
            if isinstance(key, Scale):
                draw_key(self.canvas, Box(box.right + font, box.top, right - font, box.height), key, font)
            self._draw_legend(legend, box)

    def place(self, x: ArrayLike, y: ArrayLike) -> Floats:
        """One row of pixel coordinates within `area` per point."""
        return np.column_stack((self.x.share(x) * self.area.width, (1 - self.y.share(y)) * self.area.height))

    def _draw_ticks(
        self, box: Box, x_ticks: list[tuple[float, str]], y_ticks: list[tuple[float, str]], grid: bool, decorate: bool
    ) -> None:
        font, thickness, length = self._font, rule(self._font), self._font // 3 + 1
        for share, text in x_ticks:
            x = round(box.left - thickness + share * (box.width + thickness))
            if grid:
                self.canvas.fill(Box(x, box.top, thickness, box.height), _GRID)
            if decorate:
                self.canvas.fill(Box(x, box.bottom, thickness, length), BLACK)
                write(self.canvas, text, (x, box.bottom + 1.1 * font), font)
        for share, text in y_ticks:
            y = round(box.bottom - share * (box.height + thickness))
            if grid:
                self.canvas.fill(Box(box.left, y, box.width, thickness), _GRID)
            if decorate:
                self.canvas.fill(Box(box.left - length, y, length, thickness), BLACK)
                write(self.canvas, text, (box.left - 0.6 * font, y), font, align=1)

    def _flow(self, legend: Legend) -> list[list[tuple[str, int, int]]]:
        """The entries in rows that fit the picture, each with its width."""
        room = self.canvas.width - 4 * self._font
        rows: list[list[tuple[str, int, int]]] = [[]]
        for name, color in legend.entries:
            width = min(width_of(name, self._font) + round(2.6 * self._font), room)
            if rows[-1] and width + sum(taken for _, _, taken in rows[-1]) > room:
                rows.append([])
            rows[-1].append((name, color, width))
        return rows

    def _draw_legend(self, rows: list[list[tuple[str, int, int]]], box: Box) -> None:
        font = self._font
        for above, row in enumerate(reversed(rows)):
            x, y = box.right + font - sum(width for _, _, width in row), round(box.top - font * (1 + 1.3 * above))
            for name, color, width in row:
                self.canvas.fill(Box(x, y - font // 6, round(1.2 * font), font // 3), color)
                write(self.canvas, name, (x + 1.6 * font, y), font, align=0, room=width - 2 * font)
                x += width
