"""Colour bars and legends."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass

import numpy as np

from morpheus_ray.engine.output.draw.canvas import BLACK, Box, Canvas
from morpheus_ray.engine.output.draw.colors import Scale
from morpheus_ray.engine.output.draw.lettering import width_of, write, write_upwards

_LEGEND_PITCH = 1.4  # font sizes from line to line


@dataclass(frozen=True)
class Legend:
    entries: tuple[tuple[str, int], ...]  # name and colour

    @property
    def line_count(self) -> int:
        return sum(len(_lines(name)) for name, _ in self.entries)

    def height(self, font: int) -> int:
        return round(_LEGEND_PITCH * font * self.line_count)


def rule(font: int) -> int:
    """The thickness of frames and ticks that suits a font size."""
    return max(round(font / 16), 1)


def draw_key(canvas: Canvas, box: Box, key: Scale | Legend, font: int) -> None:
    """Fill an upright box with a colour bar or a legend."""
    if isinstance(key, Legend):
        _legend(canvas, box, key, font)
    else:
        _color_bar(canvas, box, key, font)


def _color_bar(canvas: Canvas, box: Box, scale: Scale, font: int) -> None:
    bar = Box(box.left, box.top, font, box.height)
    target = canvas.part(bar)
    target.pixels[:] = scale.shades[np.linspace(len(scale.shades) - 0.01, 0, target.height).astype(np.intp), None]
    canvas.frame(bar, rule(font))
    room = box.width - round(font * (2.9 if scale.axis.label else 1.5))
    widest = 0
    for share, text in scale.axis.ticks(min(box.height // (2 * font), 8)):
        y = round(bar.bottom - 1 - share * (bar.height - 1))
        canvas.fill(Box(bar.right, y, font // 3, rule(font)), BLACK)
        write(canvas, text, (bar.right + font / 2, y), font, align=0, room=room)
        widest = max(widest, min(width_of(text, font), room))
    if scale.axis.label:
        middle = (bar.right + widest + 1.3 * font, box.top + box.height / 2)
        write_upwards(canvas, scale.axis.label, middle, font, box.height)


def _legend(canvas: Canvas, box: Box, legend: Legend, font: int) -> None:
    pitch = min(_LEGEND_PITCH * font, box.height / max(legend.line_count, 1))
    size, row = max(round(pitch / _LEGEND_PITCH), 1), 0
    for name, color in legend.entries:
        swatch = Box(box.left, round(box.top + row * pitch), size, size)
        canvas.fill(swatch, color)
        canvas.frame(swatch, rule(font))
        for below, line in enumerate(_lines(name)):
            at = (swatch.right + size / 2, swatch.top + size * (0.5 + below))
            write(canvas, line, at, round(0.85 * size), align=0, room=box.width - round(1.5 * size))
            row += 1


def _lines(name: str) -> list[str]:
    return textwrap.wrap(name.replace("_", " "), 12, max_lines=3, placeholder="…") or [name]
