"""Who occupies which site, and all that is kept up to date with it. Every change goes through `transfer`."""

from typing import NamedTuple

from morpheus_ray.engine.native.signature import I32, I64, U8, entry

# What a site of the padded lattice is. A ghost mirrors a site across a periodic edge; an open wall can be copied from.
INSIDE, MIRRORED, GHOST, OPEN_WALL, CLOSED_WALL = range(5)

# A cell's row in `Cells.body`. The sums run over its sites' positions, so they are exact, modulo 2^64.
VOLUME, SURFACE, SUM_X, SUM_Y, SUM_Z, SUM_XX, SUM_XY, SUM_YY, SUM_XZ, SUM_YZ, SUM_ZZ, FIRST_SITE = range(12)
LOWEST, HIGHEST = range(12, 14)  # the cell lies between these layers, but may have withdrawn from them
BODY = 16  # two cache lines

# In a row of `Border.totals`. Of every PERIOD sites, the UNLISTED ones from FIRST_UNLISTED on belong to other tiles.
# A pair of neighbours makes two RIVALS, or one if it reaches into a wall.
FIRST_MEMBER, END_OF_MEMBERS, BORDER_PAIRS, RIVALS, FIRST_UNLISTED, UNLISTED, PERIOD, END_OF_NOTES = range(8)
BORDER_TOTALS = 8
SLOTS_USED, SLOTS_FREE, NEXT_ID = range(3)  # in `Cells.totals`
NOWHERE = 0  # ends a list of sites; site 0 is always padding
UNUSED = -1
HIGHEST_ID = 2**31 - 1  # recordings and the durations of contacts hold an id in 32 bits


class Stencil(NamedTuple):
    offsets: I64
    steps: I64  # x, y, z of each
    length: int


class Sites(NamedTuple):
    owner: I32
    terrain: U8
    home: I32  # of a ghost, the site that it mirrors; else the site itself
    image: I32  # a ring through a site and its ghosts
    place: I32  # x, y, z as the owner sees them: not wrapped, so that a cell stays in one piece
    following: I32  # each cell's sites form a doubly linked list
    preceding: I32
    origin: int
    stride_y: int
    stride_z: int
    size_x: int
    size_y: int
    size_z: int


class Border(NamedTuple):
    """The sites that a copy could change, of the lattice or of one tile."""

    stencil: Stencil
    rivals: U8  # by site, how many neighbours have another owner
    members: I32
    rank: I32  # by site, its index in `members`, if it is one
    totals: I64
    changed: I64  # notes of the sites of other tiles that joined or left, and room for a site's neighbours
    row: int = 0  # where its totals start; 0 for the whole lattice


class Cells(NamedTuple):
    """Parallel arrays by slot. The first `types` slots are reserved: slot k is the medium of type k, if it is one."""

    kind: I32
    ids: I64
    body: I64
    roster: I32  # the slots of type k start at k * capacity
    roster_length: I64
    population: I64  # by type; unlike the roster, it leaves out cells that went since the last `tidy`
    free: I32
    totals: I64
    is_medium: U8
    types: int
    capacity: int


class Tissue(NamedTuple):
    sites: Sites
    border: Border
    cells: Cells
    surface: Stencil
    axis: int = 1  # along which layers are counted


def site_at(sites: Sites, x: int, y: int, z: int) -> int:
    """The position is wrapped; the caller knows whether it may be."""
    return sites.origin + x % sites.size_x + y % sites.size_y * sites.stride_y + z % sites.size_z * sites.stride_z


def count_owned(sites: Sites, stencil: Stencil, site: int, slot: int) -> int:
    total = 0
    for k in range(stencil.length):
        total += sites.owner[site + stencil.offsets[k]] == slot
    return total


def add_to_body(body: I64, slot: int, sign: int, x: int, y: int, z: int, exposed: int) -> None:
    row = slot * BODY
    body[row + VOLUME] += sign
    body[row + SURFACE] += sign * exposed
    body[row + SUM_X] += sign * x
    body[row + SUM_Y] += sign * y
    body[row + SUM_Z] += sign * z
    body[row + SUM_XX] += sign * x * x
    body[row + SUM_XY] += sign * x * y
    body[row + SUM_YY] += sign * y * y
    body[row + SUM_XZ] += sign * x * z
    body[row + SUM_YZ] += sign * y * z
    body[row + SUM_ZZ] += sign * z * z


def choose(mask: int, if_set: int, if_clear: int) -> int:
    """By a mask of all ones or all zeros: for choices that the processor cannot predict."""
    return if_clear ^ ((if_clear ^ if_set) & mask)


def is_listed_here(border: Border, site: int) -> bool:
    totals, row = border.totals, border.row
    return not totals[row + UNLISTED] or (
        (site - totals[row + FIRST_UNLISTED]) % totals[row + PERIOD] >= totals[row + UNLISTED]
    )


def flip_membership(border: Border, site: int) -> None:
    """For a site that has got its first rival, or lost its last."""
    end, leaves = border.totals[border.row + END_OF_MEMBERS], -int(border.rivals[site] == 0)
    moved = choose(leaves, border.members[end + leaves], site)
    rank = choose(leaves, border.rank[site], end)
    border.members[rank], border.rank[moved] = moved, rank
    border.totals[border.row + END_OF_MEMBERS] = end + 1 + 2 * leaves


def update_border(sites: Sites, border: Border, site: int, old: int, new: int) -> None:
    """The few sites that join or leave are noted first, which keeps unpredictable branches out of the long loop."""
    total = at_walls = 0
    first = noted = kept = border.totals[border.row + END_OF_NOTES]
    for k in range(border.stencil.length):
        neighbor = site + border.stencil.offsets[k]
        other = sites.owner[neighbor]
        change = int(other == old) - int(other == new)
        terrain = sites.terrain[neighbor]
        if terrain >= GHOST:
            if terrain != GHOST:
                at_walls += change * (terrain == OPEN_WALL)
                continue
            neighbor = sites.home[neighbor]
        total += change
        before = border.rivals[neighbor]
        border.rivals[neighbor] = before + change
        border.changed[noted] = neighbor
        noted += 2 * before + change == 1  # from 0 to 1, or from 1 to 0
    border.totals[border.row + RIVALS] += 2 * total + at_walls
    before, total = border.rivals[site], total + at_walls
    border.rivals[site] = before + total
    border.totals[border.row + BORDER_PAIRS] += total
    border.changed[noted] = site
    for n in range(first, noted + ((before == 0) != (before + total == 0))):
        if is_listed_here(border, border.changed[n]):
            flip_membership(border, border.changed[n])
        elif border.row:
            border.changed[kept] = border.changed[n]
            border.totals[border.row + END_OF_NOTES] = kept = kept + 1


def transfer(tissue: Tissue, site: int, new: int, x: int, y: int, z: int, like_old: int, like_new: int) -> None:
    """Gives a site to another owner, who sees it at x, y, z. `like_*` count the two owners in the surface stencil."""
    sites, body = tissue.sites, tissue.cells.body
    old = sites.owner[site]
    if old >= tissue.cells.types:
        exposed = tissue.surface.length - 2 * like_old
        add_to_body(body, old, -1, sites.place[3 * site], sites.place[3 * site + 1], sites.place[3 * site + 2], exposed)
        before, after = sites.preceding[site], sites.following[site]
        if before == NOWHERE:
            body[old * BODY + FIRST_SITE] = after
        else:
            sites.following[before] = after
        if after != NOWHERE:
            sites.preceding[after] = before
    if new >= tissue.cells.types:
        add_to_body(body, new, 1, x, y, z, tissue.surface.length - 2 * like_new)
        sites.place[3 * site], sites.place[3 * site + 1], sites.place[3 * site + 2] = x, y, z
        row, layer = new * BODY, z if tissue.axis == 2 else y
        first = body[row + FIRST_SITE]
        sites.following[site], sites.preceding[site], body[row + FIRST_SITE] = first, NOWHERE, site
        if first == NOWHERE:
            body[row + LOWEST] = body[row + HIGHEST] = layer
        else:
            sites.preceding[first] = site
            body[row + LOWEST], body[row + HIGHEST] = min(body[row + LOWEST], layer), max(body[row + HIGHEST], layer)
    update_border(sites, tissue.border, site, old, new)
    sites.owner[site] = new
    if sites.terrain[site] == MIRRORED:
        ghost = sites.image[site]
        while ghost != site:
            sites.owner[ghost] = new
            ghost = sites.image[ghost]


@entry
def put(tissue: Tissue, slot: int, x: int, y: int, z: int) -> None:
    sites = tissue.sites
    site = site_at(sites, x, y, z)
    old = sites.owner[site]
    if old != slot:
        like_old = count_owned(sites, tissue.surface, site, old)
        transfer(tissue, site, slot, x, y, z, like_old, count_owned(sites, tissue.surface, site, slot))


@entry
def put_all(tissue: Tissue, slots: I64, positions: I64, count: int) -> None:
    for n in range(count):
        put(tissue, slots[n], positions[3 * n], positions[3 * n + 1], positions[3 * n + 2])


@entry
def find_border(sites: Sites, border: Border, length: int) -> None:
    """For a lattice that holds one medium, whose walls may hold others."""
    for site in range(length):
        if sites.terrain[site] < GHOST:
            for k in range(border.stencil.length):
                neighbor = site + border.stencil.offsets[k]
                if sites.terrain[neighbor] == OPEN_WALL and sites.owner[neighbor] != sites.owner[site]:
                    border.rivals[site] += 1
                    border.totals[BORDER_PAIRS] += 1
                    border.totals[RIVALS] += 1
            if border.rivals[site]:
                flip_membership(border, site)
