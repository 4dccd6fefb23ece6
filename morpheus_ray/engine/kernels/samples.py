"""Lists the surroundings of one cell. Emitted code then evaluates an expression on the list."""

from typing import NamedTuple

import numpy as np

from morpheus_ray.engine.kernels.chance import draw, mix, pick
from morpheus_ray.engine.kernels.outlines import NOT_COMPACT, Outline, tally_around
from morpheus_ray.engine.kernels.tissue import BODY, FIRST_SITE, GHOST, NOWHERE, Stencil, Tissue, count_owned
from morpheus_ray.engine.native.signature import F64, I32, I64, U8, entry

MOST_KNOWN = 24  # contacts of one cell; more are listed anew each time
LEAST_ROOM = 200  # that every array of Samples has; no stencil is longer


class Samples(NamedTuple):
    site: I32
    slot: I32
    node: I32  # on the membrane
    weight: F64
    value: F64  # three each
    listed: I64  # by slot; all zero between calls
    seen: U8  # by site; all zero between calls
    table: I32  # a hash table, twice as long as the list can be


class KnownContacts(NamedTuple):
    """What `list_contacts` found, by slot. It holds as long as the layout keeps its number."""

    layout: I64  # one number, from 1
    found_in: I64
    length: I32
    slot: I32  # MOST_KNOWN each
    pairs: F64


def list_pairs(tissue: Tissue, stencil: Stencil, samples: Samples, slot: int, site: int) -> tuple[int, int]:
    """Walks a cell from a site on, and lists foreign neighbours in `table` and its own sites in `node`, while they fit.

    Gives the next site, and the number of pairs. It has no branch that depends on the neighbours.
    """
    count = 0
    while site != NOWHERE and count + stencil.length <= LEAST_ROOM:
        for k in range(stencil.length):
            neighbor = site + stencil.offsets[k]
            samples.table[count], samples.node[count] = neighbor, site
            count += tissue.sites.owner[neighbor] != slot
        site = tissue.sites.following[site]
    return site, count


def tally_by_walking(tissue: Tissue, samples: Samples, slot: int) -> int:
    stencil, tally, count = tissue.surface, samples.listed, 0
    site = tissue.cells.body[slot * BODY + FIRST_SITE]
    while site != NOWHERE:
        site, pairs = list_pairs(tissue, stencil, samples, slot, site)
        for n in range(pairs):
            other = tissue.sites.owner[samples.table[n]]
            if tally[other] == 0:
                samples.slot[count] = other
                count += 1
            tally[other] += 1
    return count


@entry
def list_contacts(tissue: Tissue, outline: Outline, samples: Samples, slot: int) -> int:
    """The cells and media that a cell touches, weighted by the number of neighbouring pairs of sites."""
    tally = samples.listed
    count = tally_around(tissue, outline, samples.slot, tally, slot)
    if count == NOT_COMPACT:
        count = tally_by_walking(tissue, samples, slot)
    for n in range(count):
        samples.weight[n], tally[samples.slot[n]] = tally[samples.slot[n]], 0
    return count


@entry
def recall_contacts(tissue: Tissue, outline: Outline, samples: Samples, known: KnownContacts, slot: int) -> int:
    first = slot * MOST_KNOWN
    if known.found_in[slot] == known.layout[0]:
        for n in range(known.length[slot]):
            samples.slot[n], samples.weight[n] = known.slot[first + n], known.pairs[first + n]
        return int(known.length[slot])
    count = list_contacts(tissue, outline, samples, slot)
    if count <= MOST_KNOWN:
        known.found_in[slot], known.length[slot] = known.layout[0], count
        for n in range(count):
            known.slot[first + n], known.pairs[first + n] = samples.slot[n], samples.weight[n]
    return count


@entry
def list_all_contacts(
    tissue: Tissue, outline: Outline, samples: Samples, slots: I64, pairs: I64, weights: F64, count: int, room: int
) -> int:
    """Each touching pair once, as far as there is room. Returns how many there are."""
    found = 0
    for n in range(count):
        for k in range(list_contacts(tissue, outline, samples, slots[n])):
            if samples.slot[k] < slots[n]:
                if found < room:
                    pairs[2 * found], pairs[2 * found + 1], weights[found] = (
                        slots[n],
                        samples.slot[k],
                        samples.weight[k],
                    )
                found += 1
    return found


@entry
def list_surface(tissue: Tissue, stencil: Stencil, samples: Samples, slot: int) -> int:
    """The sites of a cell that have a foreign neighbour."""
    count = 0
    site = tissue.cells.body[slot * BODY + FIRST_SITE]
    while site != NOWHERE:
        samples.site[count], samples.slot[count], samples.weight[count] = site, slot, 1.0
        count += count_owned(tissue.sites, stencil, site, slot) < stencil.length
        site = tissue.sites.following[site]
    return count


@entry
def list_halo(tissue: Tissue, stencil: Stencil, samples: Samples, slot: int, shuts_out_medium: int) -> int:
    """The foreign sites around a cell. Where the medium is shut out, the cell's own site stands in for it."""
    sites, count = tissue.sites, 0
    site = tissue.cells.body[slot * BODY + FIRST_SITE]
    while site != NOWHERE:
        site, pairs = list_pairs(tissue, stencil, samples, slot, site)
        for n in range(pairs):
            neighbor = samples.table[n]
            if shuts_out_medium and sites.owner[neighbor] < tissue.cells.types:
                neighbor = samples.node[n]
            elif sites.terrain[neighbor] == GHOST:
                neighbor = sites.home[neighbor]
            samples.site[count], samples.slot[count], samples.weight[count] = neighbor, sites.owner[neighbor], 1.0
            count += samples.seen[neighbor] == 0
            samples.seen[neighbor] = 1
    for n in range(count):
        samples.seen[samples.site[n]] = 0
    return count


@entry
def average_by_owner(samples: Samples, count: int) -> None:
    """Each sample gets the mean over its owner's samples; one of them keeps weight 1, and the others get 0."""
    for n in range(count):
        first = samples.listed[samples.slot[n]] - 1
        if first < 0:
            samples.listed[samples.slot[n]] = n + 1
        else:
            samples.weight[first], samples.weight[n] = samples.weight[first] + 1.0, 0.0
            for axis in range(3):
                samples.value[3 * first + axis] += samples.value[3 * n + axis]
    for n in range(count):
        first = samples.listed[samples.slot[n]] - 1
        for axis in range(3):
            samples.value[3 * n + axis] = samples.value[3 * first + axis] / samples.weight[first]
        samples.weight[first] = 1.0
    for n in range(count):
        samples.listed[samples.slot[n]] = 0


def have_equal_values(samples: Samples, a: int, b: int, width: int) -> bool:
    equal = True
    for axis in range(width):
        equal &= samples.value[3 * a + axis] == samples.value[3 * b + axis]
    return equal


@entry
def find_commonest(samples: Samples, count: int, width: int, key: int) -> int:
    """The index of a sample whose value carries the most weight in all. Ties are drawn by lot."""
    for bucket in range(2 * count):
        samples.table[bucket] = -1
    for n in range(count):
        bits = np.uint64(0)
        for axis in range(width):
            bits = mix(bits, np.float64(samples.value[3 * n + axis] + 0.0).view(np.uint64))
        bucket = pick(bits, 2 * count)
        while samples.table[bucket] >= 0 and not have_equal_values(samples, samples.table[bucket], n, width):
            bucket = (bucket + 1) % (2 * count)
        if samples.table[bucket] >= 0:
            samples.weight[samples.table[bucket]] += samples.weight[n]
            samples.weight[n] = 0.0
        elif have_equal_values(samples, n, n, width):  # NaN equals nothing, and would fill the table
            samples.table[bucket] = n
    best, ties = 0, 1
    for n in range(1, count):
        if samples.weight[n] > samples.weight[best]:
            best, ties = n, 1
        elif samples.weight[n] == samples.weight[best]:
            ties += 1
            best = n if pick(draw(key, n), ties) == 0 else best
    return best


@entry
def find_by_weight(weights: F64, count: int, share: float) -> int:
    """The index at which cumulative weights first pass that share of their total."""
    level, low, high = share * weights[count - 1], 0, count - 1
    while low < high:
        middle = (low + high) // 2
        if weights[middle] > level:
            high = middle
        else:
            low = middle + 1
    return low
