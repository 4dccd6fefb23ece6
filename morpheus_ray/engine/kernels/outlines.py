"""The contacts of a compact cell, from one word of bits per row of the box around it.

Walking a cell's list of sites waits for memory at each one, and asks every neighbour. This reads the box in order, and
then visits only the sites around the cell.
"""

import math
from typing import NamedTuple

from morpheus_ray.engine.kernels.tissue import BODY, SUM_X, SUM_XX, SUM_Y, SUM_YY, SUM_Z, SUM_ZZ, VOLUME, Tissue
from morpheus_ray.engine.native.signature import I32, I64

SMALLEST_CELL, LARGEST_BOX = 16, 16  # in sites; in volumes of the cell
WIDEST_ROW, MOST_ROWS = 56, 4096  # with a margin of twice the reach
NOT_COMPACT = -1


class Outline(NamedTuple):
    """A stencil by rows, and room for a cell."""

    up: I64
    deep: I64
    pattern: I64  # bit `reach_x + dx` is set if the site at dx, up, deep is a neighbour
    rows: int
    reach_x: int
    reach_y: int
    reach_z: int
    counts_pairs: int  # else each site within reach counts once, which tells only who touches
    own: I64
    shift: I64  # in `own`, to each row of the stencil


def count_set(bits: int) -> int:
    bits -= bits >> 1 & 0x5555555555555555
    bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333)
    return ((bits + (bits >> 4)) & 0x0F0F0F0F0F0F0F0F) * 0x0101010101010101 >> 56 & 0xFF


def likely_span(body: I64, row: int, sums: int, squares: int, size: int) -> tuple[int, int]:
    """Along one axis, the first coordinate and how many. A ball ends 2.3 standard deviations from its centre."""
    center = body[row + sums] / body[row + VOLUME]
    half = int(2.5 * math.sqrt(max(body[row + squares] / body[row + VOLUME] - center * center, 0.0)) + 2)
    middle = math.floor(center + 0.5) % size
    first = max(middle - half, 0)
    return first, min(middle + half + 1, size) - first


def owned_bits(owner: I32, first: int, width: int, slot: int) -> int:
    bits = 0
    for start in range(0, width, 8):
        part = 0
        for k in range(8):
            part |= (owner[first + start + k] == slot) << k
        bits |= part << start
    return bits & (1 << width) - 1


def tally_around(tissue: Tissue, outline: Outline, found: I32, tally: I64, slot: int) -> int:
    """Lists the owners around a cell and counts the pairs with each. NOT_COMPACT if the box would miss a site."""
    sites, body, own = tissue.sites, tissue.cells.body, outline.own
    volume = body[slot * BODY + VOLUME]
    if volume < SMALLEST_CELL:
        return NOT_COMPACT
    left, width = likely_span(body, slot * BODY, SUM_X, SUM_XX, sites.size_x)
    low, height = likely_span(body, slot * BODY, SUM_Y, SUM_YY, sites.size_y)
    front, depth = likely_span(body, slot * BODY, SUM_Z, SUM_ZZ, sites.size_z)
    rx, ry, rz = outline.reach_x, outline.reach_y, outline.reach_z
    pitch = height + 4 * ry
    rows = pitch * (depth + 4 * rz)
    if width + 4 * rx > WIDEST_ROW or rows > MOST_ROWS or width * height * depth > LARGEST_BOX * volume:
        return NOT_COMPACT
    corner, middle = sites.origin + left + low * sites.stride_y + front * sites.stride_z, 2 * (ry + rz * pitch)
    for row in range(rows):
        own[row] = 0
    for z in range(depth):
        for y in range(height):
            bits = owned_bits(sites.owner, corner + y * sites.stride_y + z * sites.stride_z, width, slot)
            own[middle + y + z * pitch] = bits << 2 * rx
            volume -= count_set(bits)
    if volume:
        return NOT_COMPACT
    count, shift = 0, outline.shift
    for k in range(outline.rows):
        shift[k] = outline.up[k] + outline.deep[k] * pitch
    for z in range(-rz, depth + rz):
        for y in range(-ry, height + ry):
            row, near = middle + y + z * pitch, 0
            for k in range(outline.rows):
                near |= own[row + shift[k]]
            for _ in range(rx):
                near |= near << 1 | near >> 1
            near &= ~own[row]
            while near:
                x = count_set((near & -near) - 1)
                near &= near - 1
                pairs = 1 - outline.counts_pairs
                for k in range(outline.rows * outline.counts_pairs):
                    pairs += count_set(own[row + shift[k]] >> x - rx & outline.pattern[k])
                other = sites.owner[corner + x - 2 * rx + y * sites.stride_y + z * sites.stride_z]
                pairs *= other != slot  # its own image across a periodic edge
                if tally[other] == 0 and pairs:
                    found[count] = other
                    count += 1
                tally[other] += pairs
    return count
