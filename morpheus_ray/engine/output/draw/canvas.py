"""A picture as an array of packed RGBA pixels. Coordinates run right and down; pixel (i, j) spans i..i+1, j..j+1."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Colors = NDArray[np.uint32]  # 0xAABBGGRR, so that the bytes in memory read R, G, B, A

WHITE = 0xFFFFFFFF
BLACK = 0xFF000000


def pack(rgb: ArrayLike) -> Colors:
    """Opaque colours from a last axis of red, green and blue, each 0 to 255."""
    red, green, blue = np.moveaxis(np.rint(rgb).astype(np.uint32), -1, 0)
    return np.asarray(red | green << 8 | blue << 16 | BLACK, np.uint32)


def blend(under: ArrayLike, over: ArrayLike, opacity: ArrayLike) -> Colors:
    """Mix colours; `opacity` runs from 0 to 256. Red and blue share one multiplication."""
    below, above, weight = (np.asarray(part, np.uint32) for part in (under, over, opacity))
    rest = 256 - weight
    red_blue = ((below & 0xFF00FF) * rest + (above & 0xFF00FF) * weight) >> 8 & 0xFF00FF
    green = ((below & 0xFF00) * rest + (above & 0xFF00) * weight) >> 8 & 0xFF00
    return np.asarray(red_blue | green | BLACK, np.uint32)


def lightness(colors: Colors) -> NDArray[np.float64]:
    """From 0 for black to 255 for white."""
    return np.asarray(0.3 * (colors & 255) + 0.59 * (colors >> 8 & 255) + 0.11 * (colors >> 16 & 255))


class Box(NamedTuple):
    left: int
    top: int
    width: int
    height: int

    @property
    def right(self) -> int:
        return self.left + self.width

    @property
    def bottom(self) -> int:
        return self.top + self.height

    def grown(self, by: int) -> Box:
        return Box(self.left - by, self.top - by, self.width + 2 * by, self.height + 2 * by)


class Canvas:
    def __init__(self, pixels: Colors) -> None:
        self.pixels = pixels
        self.height, self.width = pixels.shape

    @classmethod
    def blank(cls, width: int, height: int) -> Canvas:
        return cls(np.full((height, width), WHITE, np.uint32))

    def part(self, box: Box) -> Canvas:
        """The pixels of a box, shared and not copied. Drawing on it is clipped to the box."""
        return Canvas(self.pixels[max(box.top, 0) : max(box.bottom, 0), max(box.left, 0) : max(box.right, 0)])

    def fill(self, box: Box, color: int) -> None:
        self.part(box).pixels[:] = color

    def frame(self, box: Box, thickness: int = 1) -> None:
        """A black line just outside a box."""
        outer = box.grown(thickness)
        for top in (outer.top, box.bottom):
            self.fill(Box(outer.left, top, outer.width, thickness), BLACK)
        for left in (outer.left, box.right):
            self.fill(Box(left, outer.top, thickness, outer.height), BLACK)

    def stamp(self, opacity: NDArray[np.uint32], left: int, top: int, color: int) -> None:
        target = self.part(Box(left, top, opacity.shape[1], opacity.shape[0]))
        shown = opacity[max(-top, 0) :, max(-left, 0) :][: target.height, : target.width]
        target.pixels[:] = blend(target.pixels, color, shown)
