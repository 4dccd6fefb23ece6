"""Making, retyping, dividing and removing cells."""

from morpheus_ray.engine.kernels.tissue import (
    BODY,
    FIRST_SITE,
    HIGHEST_ID,
    NEXT_ID,
    NOWHERE,
    SLOTS_FREE,
    SLOTS_USED,
    SUM_X,
    SUM_Y,
    SUM_Z,
    UNUSED,
    VOLUME,
    Cells,
    Tissue,
    put,
)
from morpheus_ray.engine.native.signature import I64, entry

ON_THE_PLANE = 1e-9


@entry
def enrol(cells: Cells, slot: int, kind: int) -> None:
    """Makes a cell one of a type. It stays on its old type's roster until that is tidied."""
    if cells.kind[slot] != UNUSED and slot >= cells.types:
        cells.population[cells.kind[slot]] -= 1
    cells.kind[slot] = kind
    if kind != UNUSED:
        cells.roster[kind * cells.capacity + cells.roster_length[kind]] = slot
        cells.roster_length[kind] += 1
        cells.population[kind] += 1


@entry
def create(cells: Cells, kind: int) -> int:
    """The slot of a new cell without sites, or UNUSED if there is no room or id. A medium type has only one cell."""
    if cells.is_medium[kind]:
        if cells.population[kind]:
            return kind
        slot = kind
    elif cells.totals[NEXT_ID] > HIGHEST_ID:
        return UNUSED
    elif cells.totals[SLOTS_FREE]:
        cells.totals[SLOTS_FREE] -= 1
        slot = cells.free[cells.totals[SLOTS_FREE]]
    elif cells.totals[SLOTS_USED] < cells.capacity:
        slot = cells.totals[SLOTS_USED]
        cells.totals[SLOTS_USED] += 1
        cells.kind[slot] = UNUSED
    else:
        return UNUSED
    cells.ids[slot] = cells.totals[NEXT_ID]
    cells.totals[NEXT_ID] += 1
    enrol(cells, slot, kind)
    return slot


@entry
def create_all(cells: Cells, slots: I64, kind: int, count: int) -> None:
    for n in range(count):
        slots[n] = create(cells, kind)


@entry
def tidy(cells: Cells, kind: int, drops_empty: int) -> None:
    """Strikes from a roster the cells that have left it, and frees the slots of those that are gone."""
    start, kept = kind * cells.capacity, 0
    for n in range(cells.roster_length[kind]):
        slot = cells.roster[start + n]
        if drops_empty and slot >= cells.types and cells.body[slot * BODY + VOLUME] == 0:
            enrol(cells, slot, UNUSED)
        if cells.kind[slot] == kind:
            cells.roster[start + kept] = slot
            kept += 1
        elif cells.kind[slot] == UNUSED:
            cells.free[cells.totals[SLOTS_FREE]] = slot
            cells.totals[SLOTS_FREE] += 1
    cells.roster_length[kind] = kept


@entry
def dissolve(tissue: Tissue, slot: int, heir: int) -> None:
    """Removes a cell and leaves its sites to another, or to a medium."""
    sites, body = tissue.sites, tissue.cells.body
    shift_x = laps_between(body, slot, heir, SUM_X, sites.size_x)
    shift_y = laps_between(body, slot, heir, SUM_Y, sites.size_y)
    shift_z = laps_between(body, slot, heir, SUM_Z, sites.size_z)
    while body[slot * BODY + FIRST_SITE] != NOWHERE:
        at = 3 * body[slot * BODY + FIRST_SITE]
        put(tissue, heir, sites.place[at] + shift_x, sites.place[at + 1] + shift_y, sites.place[at + 2] + shift_z)
    enrol(tissue.cells, slot, UNUSED)


def laps_between(body: I64, slot: int, other: int, axis: int, size: int) -> int:
    """Touching cells may have crossed a periodic edge a different number of times. This is the distance it makes."""
    own = body[slot * BODY + axis] / max(body[slot * BODY + VOLUME], 1)
    theirs = body[other * BODY + axis] / max(body[other * BODY + VOLUME], 1)
    return round((theirs - own) / size) * size


def lowest_site(tissue: Tissue, slot: int) -> int:
    place = tissue.sites.place
    lowest = site = tissue.cells.body[slot * BODY + FIRST_SITE]
    while site != NOWHERE:
        a, b = 3 * site, 3 * lowest
        if (place[a + 2], place[a + 1], place[a]) < (place[b + 2], place[b + 1], place[b]):
            lowest = site
        site = tissue.sites.following[site]
    return lowest


@entry
def split(tissue: Tissue, mother: int, first: int, second: int, nx: float, ny: float, nz: float) -> None:
    """Cuts a cell through its centre. The normal is for lattice coordinates; sites on the plane even out the sizes."""
    sites, body = tissue.sites, tissue.cells.body
    row = mother * BODY
    volume, sum_x, sum_y, sum_z = body[row + VOLUME], body[row + SUM_X], body[row + SUM_Y], body[row + SUM_Z]
    site = body[row + FIRST_SITE]
    while site != NOWHERE:
        x, y, z = sites.place[3 * site], sites.place[3 * site + 1], sites.place[3 * site + 2]
        site = sites.following[site]
        side = nx * (sum_x - volume * x) + ny * (sum_y - volume * y) + nz * (sum_z - volume * z)
        if abs(side) > ON_THE_PLANE * volume:
            put(tissue, first if side > 0 else second, x, y, z)
    to_second = body[first * BODY + VOLUME] > body[second * BODY + VOLUME]
    while body[row + FIRST_SITE] != NOWHERE:
        at = 3 * lowest_site(tissue, mother)
        put(tissue, second if to_second else first, sites.place[at], sites.place[at + 1], sites.place[at + 2])
        to_second = not to_second
    enrol(tissue.cells, mother, UNUSED)
