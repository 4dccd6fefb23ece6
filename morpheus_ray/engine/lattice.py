"""Lattice geometry: sizes, boundaries, coordinates and neighbourhoods."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

DIMENSIONS = {"linear": 1, "square": 2, "hexagonal": 2, "cubic": 3}
FACES = ("-x", "x", "-y", "y", "-z", "z")
HEX_ROW_HEIGHT = math.sqrt(3) / 2
LONGEST_REACH = 5


@dataclass(frozen=True, eq=False)
class Lattice:
    """Positions are integer x, y, z. On a hexagonal lattice each row lies half a site right of the one below."""

    kind: str  # a key of DIMENSIONS
    size: tuple[int, int, int]
    boundaries: dict[str, str] = field(default_factory=dict)  # by face: periodic, constant or flux; else noflux
    node_length: float = 1.0
    domain: NDArray[np.bool_] | None = None  # `[z, y, x]`: the sites that take part, if not all
    domain_boundary: str = "noflux"
    membrane_shape: tuple[int, int] = (0, 0)  # latitudes, longitudes

    @property
    def dimensions(self) -> int:
        return DIMENSIONS[self.kind]

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.size[2], self.size[1], self.size[0]

    @property
    def periodic(self) -> tuple[bool, ...]:
        return tuple(self.boundary(axis) == "periodic" and i < self.dimensions for i, axis in enumerate("xyz"))

    @property
    def shear(self) -> float:
        return 0.5 if self.kind == "hexagonal" else 0.0

    @property
    def row_height(self) -> float:
        return HEX_ROW_HEIGHT if self.kind == "hexagonal" else 1.0

    def boundary(self, face: str) -> str:
        return self.boundaries.get(face, "noflux")

    def to_cartesian(self, positions: ArrayLike) -> NDArray[np.float64]:
        """Rows of x, y, z in units of the node length."""
        points = np.array(positions, dtype=np.float64)
        points[..., 0] += self.shear * points[..., 1]
        points[..., 1] *= self.row_height
        return points

    def from_cartesian(self, points: ArrayLike) -> NDArray[np.int64]:
        """The nearest positions, which may lie outside the lattice. Halves round away from zero."""
        positions = np.array(points, dtype=np.float64)
        positions[..., 1] = _round(positions[..., 1] / self.row_height)
        positions[..., 0] -= self.shear * positions[..., 1]
        return _round(positions).astype(np.int64)

    def wrap(self, positions: ArrayLike) -> NDArray[np.int64]:
        """Positions folded back across periodic boundaries."""
        positions = np.asarray(positions, dtype=np.int64)
        return np.where(self.periodic, positions % self.size, positions)

    def contains(self, positions: ArrayLike) -> NDArray[np.bool_]:
        """Whether each position, once wrapped, is a site that takes part."""
        wrapped = self.wrap(positions)
        inside = np.asarray(((wrapped >= 0) & (wrapped < self.size)).all(axis=-1))
        if self.domain is not None:
            x, y, z = np.moveaxis(wrapped % self.size, -1, 0)
            inside &= self.domain[z, y, x]
        return inside

    def neighbors(self, order: int) -> NDArray[np.int64]:
        """The steps to the `order` nearest shells of sites, counter-clockwise from +x and then outwards."""
        steps, shell, _ = _shells(self.kind)
        return steps[shell <= order]

    def order_within(self, distance: float) -> int:
        return int((_shells(self.kind)[2] <= distance + 1e-5).sum())


def _round(values: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.trunc(values + np.copysign(0.5, values))


@cache
def _shells(kind: str) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]:
    """Every step within reach, the number of its shell, and the radius of each shell."""
    reach = np.array([LONGEST_REACH * (axis < DIMENSIONS[kind]) for axis in range(3)])
    steps = np.indices(2 * reach + 1).reshape(3, -1).T - reach
    points = Lattice(kind, (1, 1, 1)).to_cartesian(steps)
    lengths = np.sqrt((points**2).sum(axis=1)).round(9)
    angles = np.arctan2(points[:, 1], points[:, 0]).round(9) % (2 * math.pi)
    order = np.lexsort((points[:, 2], lengths, angles))
    order = order[(lengths[order] > 0) & (lengths[order] <= LONGEST_REACH)]
    radii = np.array(sorted(set(lengths[order].tolist())))
    return steps[order], np.searchsorted(radii, lengths[order]) + 1, radii
