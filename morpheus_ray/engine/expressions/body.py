"""The geometry of a cell, from the sums over its sites that the kernels keep."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from morpheus_ray.engine.expressions.vectors import Vector, cartesian, choose, cross, dot, unit
from morpheus_ray.engine.kernels.tissue import SUM_X, SUM_XX, SUM_XY, SUM_XZ, SUM_YY, SUM_YZ, SUM_ZZ, VOLUME
from morpheus_ray.engine.lattice import Lattice
from morpheus_ray.engine.native.values import Num, apply, maximum, minimum, to_float, truncated, where

PRODUCTS = {(0, 0): SUM_XX, (0, 1): SUM_XY, (1, 1): SUM_YY, (0, 2): SUM_XZ, (1, 2): SUM_YZ, (2, 2): SUM_ZZ}
SMALL_LATTICE = 2**30  # sites times the longest side; up to there, a cell may wind five times round and not overflow
TIE_BREAK = 1e-6  # a round cell has no axes; this much stretch gives it some


@dataclass(frozen=True)
class Body:
    lattice: Lattice
    column: Callable[[int], Num]

    def after(self, sign: int, position: Vector) -> Body:
        """With one site more, or one fewer."""
        changes = {VOLUME: 1} | {SUM_X + axis: position[axis] for axis in range(3)}
        changes |= {column: position[a] * position[b] for (a, b), column in PRODUCTS.items()}
        return Body(self.lattice, lambda column: self.column(column) + sign * changes[column])

    @cached_property
    def volume(self) -> Num:
        return to_float(self.column(VOLUME))

    @cached_property
    def lattice_center(self) -> Vector:
        count = maximum(self.volume, 1.0)
        return [self.column(SUM_X + axis) / count if axis < self.lattice.dimensions else 0.0 for axis in range(3)]

    @property
    def center(self) -> Vector:
        return cartesian(self.lattice, self.lattice_center)

    def _scatter(self, a: int, b: int) -> Num:
        """The covariance of two axes, times the volume squared. A cell far from the origin loses no digits."""
        count, products = self.column(VOLUME), self.column(PRODUCTS[a, b])
        first, second = self.column(SUM_X + a), self.column(SUM_X + b)
        if math.prod(self.lattice.size) * max(self.lattice.size) <= SMALL_LATTICE:
            return count * products - first * second
        # The result may not fit 64 bits. The sums about a site near the centre do: see `limits.MOST_MOMENT`.
        x, y = truncated(self.lattice_center[a]), truncated(self.lattice_center[b])
        rest = first - count * x
        return self.volume * (products - x * second - y * rest) - to_float(rest) * (second - count * y)

    @cached_property
    def _covariance(self) -> tuple[Num, ...]:
        """xx, xy, yy, xz, yz, zz."""
        scale = 1.0 / maximum(self.volume * self.volume, 1.0)
        xx, xy, yy, xz, yz, zz = (self._scatter(a, b) * scale for a, b in PRODUCTS)
        if shear := self.lattice.shear:
            height = self.lattice.row_height
            return xx + 2 * shear * xy + shear**2 * yy, height * (xy + shear * yy), height**2 * yy, xz, yz, zz
        return xx, xy, yy, xz, yz, zz

    def _variances(self, covariance: tuple[Num, ...]) -> list[Num]:
        """The eigenvalues, largest first, in closed form."""
        xx, xy, yy, xz, yz, zz = covariance
        if self.lattice.dimensions < 3:
            mean, half_gap = 0.5 * (xx + yy), apply("sqrt", 0.25 * (xx - yy) * (xx - yy) + xy * xy)
            return [mean + half_gap, maximum(0.0, mean - half_gap)]
        mean = (xx + yy + zz) / 3
        a, b, c = xx - mean, yy - mean, zz - mean
        radius = apply("sqrt", (a * a + b * b + c * c + 2 * (xy * xy + xz * xz + yz * yz)) / 6)
        determinant = dot((a, xy, xz), cross((xy, b, yz), (xz, yz, c)))
        cosine = where(radius > 0, determinant / (2 * radius * radius * radius), 0.0)
        angle = apply("acos", maximum(-1.0, minimum(1.0, cosine))) / 3
        return [maximum(0.0, mean + 2 * radius * apply("cos", angle - k * 2 * math.pi / 3)) for k in range(3)]

    @property
    def length(self) -> Num:
        """Of the solid ellipse or ellipsoid with the same second moments."""
        factor = 20.0 if self.lattice.dimensions == 3 else 16.0
        return where(self.volume < 2, self.volume, apply("sqrt", factor * self._variances(self._covariance)[0]))

    @property
    def eccentricity(self) -> Num:
        largest, *_, smallest = self._variances(self._covariance)
        return where(largest > 0, apply("sqrt", 1 - smallest / largest), 0.0)

    def axis(self, rank: int) -> Vector:
        """The unit vector along the longest (0) or second longest (1) axis; zero for a single site."""
        xx, xy, yy, xz, yz, zz = self._covariance
        stretch = TIE_BREAK * (xx + yy + zz)
        yy, zz = yy + 2 * stretch, zz + stretch
        variance = self._variances((xx, xy, yy, xz, yz, zz))[rank]
        rows = (xx - variance, xy, xz), (xy, yy - variance, yz), (xz, yz, zz - variance)
        if self.lattice.dimensions < 3:
            candidates: list[Vector] = [(rows[1][1], -xy, 0.0), (-xy, rows[0][0], 0.0)]
        else:
            candidates = [cross(rows[k - 1], rows[k]) for k in range(3)]
        best = candidates[0]
        for candidate in candidates[1:]:
            best = choose(dot(candidate, candidate) > dot(best, best), candidate, best)
        x, y, _ = best  # an axis has no sign; this choice gives Morpheus's in two dimensions
        is_backwards = where(abs(x) >= abs(y), (x < 0) ^ (y != 0), y < 0)
        return unit(choose(is_backwards, [0.0 - x for x in best], best))
