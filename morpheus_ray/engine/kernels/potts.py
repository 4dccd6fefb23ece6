"""The Monte Carlo step of the cellular Potts model. The model's energy is a function that is handed in."""

import math

import numpy as np

from morpheus_ray.engine.kernels.chance import draw, pick, to_unit
from morpheus_ray.engine.kernels.tissue import (
    BODY,
    BORDER_PAIRS,
    BORDER_SITES,
    CLOSED_WALL,
    GHOST,
    VOLUME,
    Tissue,
    transfer,
)
from morpheus_ray.engine.native.signature import I64, call_for_float, call_for_int, entry

LIKE_OLD, LIKE_NEW = range(2)  # what the energy function counted in the surface stencil


@entry
def monte_carlo_step(
    tissue: Tissue, counted: I64, energy: int, notify: int, temperature: float, is_poisson: int, key: int
) -> None:
    """Tries copies between neighbours that differ, each as often as one attempt per site would.

    The number of tries is fixed at the start, as by the `edgelist` stepper, or follows from exponential waiting
    times, which is the `random` stepper without its attempts that could change nothing.
    """
    sites, border, cells = tissue.sites, tissue.border, tissue.cells
    stencil = border.stencil
    remaining = 1.0 if is_poisson else 2 * border.totals[BORDER_PAIRS] // max(stencil.length, 1)
    counter = 0
    while border.totals[BORDER_SITES] > 0:
        counter += 2
        if is_poisson:
            remaining += math.log(to_unit(draw(key, counter))) * stencil.length / (2 * border.totals[BORDER_PAIRS])
        else:
            remaining -= 1
        if remaining < 0:
            break
        threshold = -temperature * math.log(to_unit(draw(key, counter - 1)))

        while True:
            counter += 1
            bits = draw(key, counter)
            site = border.members[pick(bits >> np.uint64(32), border.totals[BORDER_SITES])]
            direction = pick(bits, stencil.length)
            source = site + stencil.offsets[direction]
            old, new = sites.owner[site], sites.owner[source]
            if old != new and sites.terrain[source] != CLOSED_WALL:
                break
        if cells.body[old * BODY + VOLUME] == 1:
            continue
        if sites.terrain[source] == GHOST:
            source = sites.home[source]

        if call_for_float(energy, site, source, old, new, direction, counter) <= threshold:
            if notify:
                call_for_int(notify, site, source, old, new, direction, counter)
            x = sites.place[3 * source] - stencil.steps[3 * direction]
            y = sites.place[3 * source + 1] - stencil.steps[3 * direction + 1]
            z = sites.place[3 * source + 2] - stencil.steps[3 * direction + 2]
            transfer(tissue, site, new, x, y, z, counted[LIKE_OLD], counted[LIKE_NEW])


@entry
def count_pieces(touching: I64, members: int) -> int:
    """Into how many groups a set of neighbours falls. Sets are bit masks; `touching[k]` is the set that k touches."""
    pieces = 0
    while members:
        pieces += 1
        frontier = members & -members
        while frontier:
            members &= ~frontier
            reached, k = 0, 0
            while frontier >> k:
                reached |= touching[k] * (frontier >> k & 1)
                k += 1
            frontier = reached & members
    return pieces
