"""The Monte Carlo step of the cellular Potts model. The model's energy is a function that is handed in."""

import math
from typing import Any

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
from morpheus_ray.engine.native.signature import F64, I64, call_for_float, call_for_int, entry

LIKE_OLD, LIKE_NEW = range(2)  # what the energy function counted in the surface stencil
CANDIDATES = 3
BINS = 256
# The least and the most that -log(u) can be in each bin of u. Most copies are decided without a logarithm.
LOG_BOUNDS = np.array([math.inf, *(-math.log(k / BINS) for k in range(1, BINS + 1))])


def draw_pair(tissue: Tissue, key: Any) -> int:
    """A border site and a direction in which it has another owner, as `site * 256 + direction`. There must be one.

    Several are tried at once and without branches, since the processor cannot predict which will do.
    """
    sites, border, counter = tissue.sites, tissue.border, 0
    while True:
        found = 0
        for _ in range(CANDIDATES):
            counter += 1
            bits = draw(key, counter)
            site = border.members[pick(bits >> np.uint64(32), border.totals[BORDER_SITES])]
            direction = pick(bits, border.stencil.length)
            differs = sites.owner[site] != sites.owner[site + border.stencil.offsets[direction]]
            found ^= (found ^ (site * 256 + direction)) & -int(differs)
        if found and sites.terrain[(found >> 8) + border.stencil.offsets[found & 255]] != CLOSED_WALL:
            return found


def is_accepted(bounds: F64, change: float, temperature: float, chance: float) -> bool:
    """Metropolis: whether chance <= exp(-change / temperature). An infinite or NaN change never passes."""
    row = int(chance * BINS)
    if change > temperature * bounds[row]:
        return False
    return change <= temperature * bounds[row + 1] or change <= -temperature * math.log(chance)


@entry
def monte_carlo_step(
    tissue: Tissue, counted: I64, bounds: F64, energy: int, notify: int, temperature: float, is_poisson: int, key: int
) -> None:
    """Tries copies between neighbours that differ, each as often as one attempt per site would.

    The number of tries is fixed at the start, as by the `edgelist` stepper, or follows from exponential waiting
    times, which is the `random` stepper without its attempts that could change nothing.
    """
    sites, border, cells = tissue.sites, tissue.border, tissue.cells
    stencil = border.stencil
    remaining = 1.0 if is_poisson else 2 * border.totals[BORDER_PAIRS] // max(stencil.length, 1)
    attempt = 0
    while border.totals[BORDER_SITES] > 0:
        attempt += 3
        if is_poisson:
            wait = -math.log(to_unit(draw(key, attempt)))
            remaining -= wait * stencil.length / (2 * border.totals[BORDER_PAIRS])
        else:
            remaining -= 1
        if remaining < 0:
            break
        pair = draw_pair(tissue, draw(key, attempt + 1))
        site, direction = pair >> 8, pair & 255
        source = site + stencil.offsets[direction]
        old, new = sites.owner[site], sites.owner[source]
        if sites.terrain[source] == GHOST:
            source = sites.home[source]
        if cells.body[old * BODY + VOLUME] == 1:
            continue

        change = call_for_float(energy, site, source, old, new, direction, attempt)
        if is_accepted(bounds, change, temperature, to_unit(draw(key, attempt + 2))):
            if notify:
                call_for_int(notify, site, source, old, new, direction, attempt)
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
