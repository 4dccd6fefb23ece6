"""The shape of any expression over the lattice: spots, wavelength and symmetry."""

from __future__ import annotations

import math
from itertools import product
from typing import Literal

import numpy as np

from morpheus_ray.engine.lattice import Lattice
from morpheus_ray.engine.recording.state import Floats
from morpheus_ray.measurements import geometry
from morpheus_ray.measurements.errors import MeasurementError
from morpheus_ray.measurements.expression import Expression
from morpheus_ray.measurements.geometry import Integers, Mask
from morpheus_ray.measurements.scene import Scene
from morpheus_ray.measurements.statistics import mean_of, pearson

FLAT = 1e-6  # a range below this share of the level is what is left of noise, and no pattern
PADDED_LENGTH = 256  # a short axis is padded to this, or to four times its length, for a finer spectrum
MOST_FOLDS = 36
PEAK_WIDTH = 0.25  # of the peak's wave number, to either side

Axis = Literal["x", "y", "z"]
Center = Literal["pattern", "domain"]


def _pattern(scene: Scene, of: Expression) -> tuple[Floats, Mask] | None:
    """The values and where they count, unless they are flat or not finite."""
    values, defined = scene.on_sites(of), scene.where_defined(of)
    known = values[defined]
    return (values, defined) if len(known) and np.ptp(known) > FLAT * np.abs(known).max() else None


def _spots(scene: Scene, of: Expression, above: float | None, min_size: float) -> tuple[Integers, Integers]:
    """The labels by site, and the sizes."""
    values, defined = scene.on_sites(of), scene.where_defined(of)
    if above is None:
        above = (values[defined].min() + values[defined].max()) / 2 if _pattern(scene, of) else math.inf
    found = geometry.regions(defined & (values > above), scene.lattice)
    counts = found.sizes >= min_size
    return np.where(np.append(counts, False)[found.labels], found.labels, -1), found.sizes[counts]


def spots(scene: Scene, of: Expression, above: float | None = None, min_size: float = 1) -> float:
    if not np.isfinite(scene.on_sites(of)[scene.where_defined(of)]).all():
        return math.nan
    return len(_spots(scene, of, above, min_size)[1])


def spot_area(scene: Scene, of: Expression, above: float | None = None, min_size: float = 1) -> float:
    return mean_of(_spots(scene, of, above, min_size)[1])


def spot_elongation(scene: Scene, of: Expression, above: float | None = None, min_size: float = 1) -> float:
    labels, sizes = _spots(scene, of, above, min_size)
    return float(np.nanmedian(geometry.elongations(labels, scene.lattice))) if len(sizes) else math.nan


def wavelength(scene: Scene, of: Expression) -> float:
    """From the peak of the structure factor: the power spectrum, averaged over directions."""
    from scipy import fft

    if not (pattern := _pattern(scene, of)):
        return math.nan
    (values, defined), lattice = pattern, scene.lattice
    window, shape = defined.astype(np.float64), list(lattice.shape)
    for axis in range(lattice.dimensions):
        if not lattice.periodic[axis]:  # a wall would cut the waves off, which smears the spectrum
            size = lattice.size[axis]
            window *= np.hanning(size + 2)[1:-1].reshape(-1, *[1] * axis)
            if lattice.dimensions < 3 and size > 1:
                shape[2 - axis] = max(size, min(4 * size, PADDED_LENGTH))
    values = np.where(defined, values, 0)
    power = (np.abs(fft.rfftn((values - np.average(values, weights=window)) * window, shape)) ** 2).ravel()
    numbers = _wave_numbers(shape, lattice).ravel()
    rings = np.rint(numbers * max(shape)).astype(np.int64)
    profile = np.bincount(rings, power) / np.maximum(np.bincount(rings), 1)
    in_peak = rings == 1 + np.argmax(profile[1:])
    blur = 0 if all(lattice.periodic[: lattice.dimensions]) else 1.5 / max(lattice.size)  # of the window
    for _ in range(3):  # each round centres the band better on the peak
        peak = np.average(numbers[in_peak], weights=power[in_peak])
        in_peak |= np.abs(numbers - peak) <= np.clip(blur, PEAK_WIDTH * peak, 2 * PEAK_WIDTH * peak)
    return float(1 / np.average(numbers[in_peak], weights=power[in_peak]))


def _wave_numbers(shape: list[int], lattice: Lattice) -> Floats:
    """Waves per unit length, for each entry of `rfftn`."""
    z, y, x = np.ix_(np.fft.fftfreq(shape[0]), np.fft.fftfreq(shape[1]), np.fft.rfftfreq(shape[2]))
    aliases = product((0, -1), (-1, 0, 1)) if lattice.shear else [(0, 0)]  # the longest wave through the same values
    squares = [(x + i) ** 2 + ((y + j - lattice.shear * (x + i)) / lattice.row_height) ** 2 for i, j in aliases]
    return np.sqrt(np.minimum.reduce(squares) + z**2)


def polarity(scene: Scene, of: Expression) -> float:
    """The multiple correlation of the values with position."""
    if not (pattern := _pattern(scene, of)):
        return math.nan
    values, defined = pattern
    positions = geometry.positions_of(defined)
    if defined.all():
        points = geometry.folded(scene.lattice.to_cartesian(positions), scene.lattice)
    else:
        points = geometry.centred(
            positions, np.zeros(len(positions), np.int64), scene.lattice, np.ones(len(positions))
        )[1]
    points, deviations = points - points.mean(axis=0), values[defined] - values[defined].mean()
    trend = points @ np.linalg.lstsq(points, deviations)[0]
    return float(np.linalg.norm(trend) / np.linalg.norm(deviations))


def mirror_symmetry(scene: Scene, of: Expression | None = None, axis: Axis = "x", about: Center = "pattern") -> float:
    if "xyz".index(axis) >= scene.lattice.dimensions:
        raise MeasurementError(f"a {scene.lattice.kind} lattice has no {axis} axis")
    return _likeness(scene, of, np.diag([-1.0 if each == axis else 1.0 for each in "xyz"]), about)


def rotational_symmetry(scene: Scene, of: Expression | None = None, n: float = 2, about: Center = "pattern") -> float:
    if scene.lattice.dimensions < 2 or n not in range(2, MOST_FOLDS + 1):
        raise MeasurementError(f"rotational symmetry needs 2 or 3 dimensions, and a whole n from 2 to {MOST_FOLDS}")
    angles = 2 * np.pi * np.arange(1, n // 2 + 1) / n
    turns = [np.array([[np.cos(a), np.sin(a), 0], [-np.sin(a), np.cos(a), 0], [0, 0, 1]]) for a in angles]
    return float(np.min([_likeness(scene, of, turn, about) for turn in turns]))


def _likeness(scene: Scene, of: Expression | None, transform: Floats, about: Center) -> float:
    """The correlation of a pattern with its image, where both lie in the domain. Cell types are compared as labels."""
    lattice, positions = scene.lattice, geometry.positions_of(scene.inside)
    if of is None:
        values = np.append(scene.cells["cell.type"] + 1, 0)[scene.rows]
        weights = (values > 0).astype(np.float64)
    elif pattern := _pattern(scene, of):
        weights = values = np.where(pattern[1], pattern[0] - pattern[0][pattern[1]].min(), 0)
    else:
        return math.nan
    if not weights.any():
        return math.nan
    if about == "pattern":
        center = geometry.centred(positions, np.zeros(len(positions), np.int64), lattice, weights[scene.inside])[0][0]
    else:
        center = positions.mean(axis=0)
    steps = positions - center
    steps -= np.where(lattice.periodic, lattice.size, 0) * np.rint(steps / lattice.size)
    # The small nudge settles ties the same way on both sides of zero.
    images = lattice.from_cartesian(lattice.to_cartesian(center) + lattice.to_cartesian(steps) @ transform + 1e-6)
    is_wrapped_twice = (np.abs(images - center) > np.add(lattice.size, 1) / 2) & lattice.periodic
    fits = lattice.contains(images) & ~is_wrapped_twice.any(axis=1)
    here, there = values[scene.inside][fits], values[tuple(lattice.wrap(images[fits]).T[::-1])]
    return _agreement(here, there) if of is None else pearson(here, there)


def _agreement(first: Integers, second: Integers) -> float:
    """Cohen's kappa: 1 if the labels are the same, 0 if they agree as often as chance has it."""
    labels = max(first.max(initial=0), second.max(initial=0)) + 1
    by_chance = (np.bincount(first, minlength=labels) / len(first)) @ (
        np.bincount(second, minlength=labels) / len(first)
    )
    return float((mean_of(first == second) - by_chance) / (1 - by_chance))
