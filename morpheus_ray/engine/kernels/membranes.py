"""Values on the circle or sphere around a cell, stored as rings of latitude. A circle is a single ring."""

import math
from typing import NamedTuple

from morpheus_ray.engine.kernels.samples import Samples
from morpheus_ray.engine.native.signature import F64, entry

LARGEST_SHARE = 0.2
FAR = 1e9
TIE = 1e-9


class Sphere(NamedTuple):
    rings: int
    around: int
    girth: F64  # of each ring, relative to the equator
    seam: F64  # the girth between ring k - 1 and ring k; 0 at the poles
    scratch: F64  # two values per node


def smooth_ring(values: F64, start: int, around: int, share: float) -> None:
    """One implicit step along a ring, as a forward and a backward recursive filter. Stable for any share."""
    memory = 2 * share / (1 + 2 * share + math.sqrt(1 + 4 * share))
    for first, step in ((start, 1), (start + around - 1, -1)):
        carried = 0.0
        for i in range(around):
            carried = memory * carried + (1 - memory) * values[first + step * i]
        carried /= 1 - memory**around
        for i in range(around):
            carried = memory * carried + (1 - memory) * values[first + step * i]
            values[first + step * i] = carried


@entry
def diffuse_on_membrane(sphere: Sphere, values: F64, start: int, share: float) -> None:
    """Finite volumes. Near the poles, where nodes crowd, the step along a ring is implicit."""
    share = min(share, 2.0 * sphere.around**2)  # by then even the slowest mode has sunk below rounding
    steps = max(1, math.ceil(share / LARGEST_SHARE))
    share /= steps
    around, old = sphere.around, sphere.scratch
    for _ in range(steps):
        for node in range(sphere.rings * around):
            old[node] = values[start + node]
        for ring in range(sphere.rings):
            row, girth = ring * around, sphere.girth[ring]
            south, north = max(ring - 1, 0) * around, min(ring + 1, sphere.rings - 1) * around
            to_south, to_north = share * sphere.seam[ring] / girth, share * sphere.seam[ring + 1] / girth
            along = share / girth**2
            explicit = along if along <= 1.25 * LARGEST_SHARE else 0.0
            kept = 1 - to_south - to_north - 2 * explicit
            for i in range(around):
                values[start + row + i] = kept * old[row + i] + to_south * old[south + i] + to_north * old[north + i]
            if explicit == 0.0:
                smooth_ring(values, start + row, around, along)
                continue
            for i in range(1, around - 1):
                values[start + row + i] += explicit * (old[row + i - 1] + old[row + i + 1])
            values[start + row] += explicit * (old[row + around - 1] + old[row + 1])
            values[start + row + around - 1] += explicit * (old[row + around - 2] + old[row])


def take_nearest(sphere: Sphere, values: F64, start: int, ring: int, i: int, blends: bool) -> bool:
    """Lets a node take the value of the neighbours through which it is nearest to a sample, if that is nearer."""
    distance, around, girth = sphere.scratch, sphere.around, sphere.girth[ring]
    nearest, total, ties = FAR, 0.0, 0
    diagonal = math.sqrt(1 + girth**2)
    for other_ring in range(max(ring - 1, 0), min(ring + 2, sphere.rings)):
        for j in (i - 1 if i else around - 1, i, i + 1 if i + 1 < around else 0):
            if j == i and other_ring == ring:
                continue
            other = other_ring * around + j
            way = distance[other] + (1.0 if j == i else girth if other_ring == ring else diagonal)
            if way < nearest - TIE:
                nearest, total, ties = way, values[start + other], 1
            elif blends and way < nearest + TIE:
                total, ties = total + values[start + other], ties + 1
    node = ring * around + i
    if ties == 0 or nearest > distance[node] + TIE:
        return False
    is_nearer = nearest < distance[node] - TIE
    distance[node], values[start + node] = nearest, total / ties
    return is_nearer


@entry
def spread_on_membrane(sphere: Sphere, samples: Samples, values: F64, start: int, count: int, is_discrete: int) -> None:
    """A node gets the mean of the samples that fall on it, or else the value of the nearest node that has any."""
    nodes = sphere.rings * sphere.around
    distance = sphere.scratch
    for node in range(nodes):
        values[start + node], distance[node], sphere.scratch[nodes + node] = 0.0, FAR, 0.0
    for n in range(count):
        node = samples.node[n]
        hits = 1.0 if is_discrete else sphere.scratch[nodes + node] + 1
        values[start + node] += (samples.value[3 * n] - values[start + node]) / hits
        distance[node], sphere.scratch[nodes + node] = 0.0, hits
    changed, backwards = count > 0, False
    while changed:
        changed = False
        for n in range(sphere.rings):
            ring = sphere.rings - 1 - n if backwards else n
            for m in range(sphere.around):
                i = sphere.around - 1 - m if backwards else m
                if distance[ring * sphere.around + i] > 0:
                    changed |= take_nearest(sphere, values, start, ring, i, not is_discrete)
        backwards = not backwards
