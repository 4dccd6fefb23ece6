"""The flat, padded layout of the lattice in memory. A site is one integer, and a neighbour is a fixed offset away."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from morpheus_ray.engine.kernels.diffusion import BLOCK
from morpheus_ray.engine.kernels.tissue import Stencil
from morpheus_ray.engine.lattice import FACES, Lattice
from morpheus_ray.engine.native.values import Num

Indices = NDArray[np.int64]
WALLS = (*FACES, "domain")
NO_WALL = -1
ROW_MULTIPLE = 8  # values in a cache line; wide rows start on one, which speeds up diffusion


class Runs(NamedTuple):
    """The sites that take part, as stretches along x."""

    start: Indices
    length: Indices
    total: int


class Grid:
    def __init__(self, lattice: Lattice, reach: int) -> None:
        self.lattice = lattice
        self.padding = np.array([reach * (axis < lattice.dimensions) for axis in range(3)])
        self.extent = [int(n) for n in lattice.size + 2 * self.padding]
        self.extent[0] += -self.extent[0] % ROW_MULTIPLE if self.extent[0] > 6 * ROW_MULTIPLE else 0
        self.strides = 1, self.extent[0], self.extent[0] * self.extent[1]
        self.origin = int(self.padding @ self.strides)
        self.length = math.prod(self.extent) + BLOCK  # whole blocks and rows are read, past the last site

    def sites(self, positions: Indices) -> Indices:
        return self.origin + positions @ self.strides

    def coordinates(self, site: Num) -> tuple[Num, Num, Num]:
        (width, height, _), (x, y, z) = self.extent, self.padding
        return site % width - x, site // width % height - y, site // (width * height) - z

    def positions(self, sites: Indices) -> Indices:
        return np.stack(self.coordinates(sites), axis=-1)

    def unpadded(self, array: NDArray[Any]) -> NDArray[Any]:
        """A view of a value per site, shaped `[z, y, x]`."""
        window = [slice(pad, pad + size) for pad, size in zip(self.padding, self.lattice.size, strict=True)]
        return array[:-BLOCK].reshape(self.extent[::-1])[tuple(window[::-1])]

    def stencil(self, steps: Indices) -> Stencil:
        """Without the steps that lead around a narrow periodic lattice and back to the start."""
        steps = steps[self.lattice.wrap(steps).any(axis=1)]
        return Stencil(steps @ self.strides, steps.ravel(), len(steps))

    @cached_property
    def inside(self) -> NDArray[np.bool_]:
        inside = np.zeros(self.length, dtype=np.bool_)
        self.unpadded(inside)[...] = True if self.lattice.domain is None else self.lattice.domain
        return inside

    @cached_property
    def runs(self) -> Runs:
        ends = np.flatnonzero(self.inside[1:] != self.inside[:-1]) + 1
        start, length = ends[::2].copy(), ends[1::2] - ends[::2]
        return Runs(start, length, len(start))

    @cached_property
    def outside(self) -> Indices:
        return np.flatnonzero(~self.inside[:-BLOCK])

    def mirrored(self, sites: Indices) -> Indices:
        return self.sites(self.lattice.wrap(self.positions(sites)))

    def wall_of(self, sites: Indices) -> Indices:
        """For sites that are not inside, an index into WALLS, or NO_WALL for the ghost of a site that is."""
        positions = self.lattice.wrap(self.positions(sites))
        wall = np.where(self.inside[self.sites(positions)], NO_WALL, WALLS.index("domain"))
        for axis, size in enumerate(self.lattice.size):
            wall[positions[:, axis] < 0] = 2 * axis
            wall[positions[:, axis] >= size] = 2 * axis + 1
        return wall

    @cached_property
    def _walls(self) -> Indices:
        return self.wall_of(self.outside)

    def wall(self, name: str) -> Indices:
        return self.outside[self._walls == WALLS.index(name)]

    @cached_property
    def ghosts(self) -> Indices:
        return self.outside[self._walls == NO_WALL]

    @cached_property
    def home(self) -> NDArray[np.int32]:
        home = np.arange(self.length, dtype=np.int32)
        home[self.ghosts] = self.mirrored(self.ghosts)
        return home
