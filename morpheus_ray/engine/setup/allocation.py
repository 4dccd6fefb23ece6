"""The arrays that hold cells, before any is placed."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from morpheus_ray.engine import limits
from morpheus_ray.engine.expressions.history import is_delayed, width_for
from morpheus_ray.engine.grid import SLACK, WALLS, Grid
from morpheus_ray.engine.kernels import life
from morpheus_ray.engine.kernels import tissue as kernels
from morpheus_ray.engine.kernels.samples import Samples
from morpheus_ray.engine.kernels.tissue import BODY, Border, Cells, Sites, Tissue
from morpheus_ray.engine.native.cache import Bound
from morpheus_ray.engine.setup.space import wall_type
from morpheus_ray.morpheusml.model import Element, Kind

if TYPE_CHECKING:
    from morpheus_ray.engine.world import World

SPARE_CELLS = 4096


def check_memory(element: Element, size: int) -> None:
    if size > limits.MOST_LATTICE_BYTES:
        limit = limits.MOST_LATTICE_BYTES // limits.GIB
        raise element.error(f"this would need about {size / limits.GIB:,.1f} GiB; the limit is {limit} GiB")


def cell_capacity(world: World) -> int:
    """Room for a cell on every site, and for all to divide at once, as far as the limits allow."""
    model = world.model
    widths = {"MembraneProperty": 2 * world.membrane_nodes, "PropertyVector": 3}
    stored = {
        (each.name, each.element.tag): (
            2 * width_for(world.fixed_delay(each)) if is_delayed(each) else widths.get(each.element.tag, 1)
        )
        for each in model.symbols
        if each.kind in (Kind.PROPERTY, Kind.MEMBRANE) and each.element
    }
    each_cell = 8 * (BODY + 4 + len(model.cell_types) + sum(stored.values()))
    declared = sum(world.number(each, "size", least=0) for each in model.root.find_all("CellPopulations/Population"))
    wanted = 2 * math.prod(world.lattice.size) + declared + SPARE_CELLS
    return len(model.cell_types) + int(min(wanted, limits.MOST_CELLS, limits.MOST_CELL_BYTES // each_cell))


def too_many_cells(world: World, element: Element) -> Exception:
    if world.tissue.cells.totals[kernels.NEXT_ID] > kernels.HIGHEST_ID:
        return element.error(f"a new cell would have an id above {kernels.HIGHEST_ID:,}, which is the limit")
    room = world.capacity - len(world.model.cell_types)
    return element.error(f"there would be more than {room:,} cells, which is the limit for this model")


def empty_tissue(world: World) -> Tissue:
    grid, types, capacity = world.grid, len(world.model.cell_types), world.capacity

    def per_site(name: str, width: int = 1) -> NDArray[np.int32]:
        return world.allocate(name, width * grid.length, np.int32)

    cells = Cells(
        kind=world.allocate("kind", capacity, np.int32),
        ids=world.allocate("ids", capacity, np.int64),
        body=world.allocate("body", capacity * BODY, np.int64),
        roster=world.allocate("roster", types * capacity, np.int32),
        roster_length=world.allocate("roster length", types, np.int64),
        population=world.allocate("population", types, np.int64),
        free=world.allocate("free", capacity, np.int32),
        totals=world.allocate("cell totals", 3, np.int64),
        is_medium=np.array([each.string("class") == "medium" for each in world.model.cell_types], np.uint8),
        types=types,
        capacity=capacity,
    )
    cells.kind[:types], cells.totals[kernels.SLOTS_USED] = kernels.UNUSED, types
    links = per_site("place", 3), per_site("following"), per_site("preceding")
    geometry = grid.origin, *grid.strides[1:], *world.lattice.size
    sites = Sites(per_site("owner"), _terrain(world), grid.home, _images(grid), *links, *geometry)
    rivals = world.allocate("rivals", grid.length, np.uint8)
    totals = world.allocate("border totals", kernels.BORDER_TOTALS, np.int64)
    stencil, changed = grid.stencil(world.neighborhoods.copy), np.zeros(limits.MOST_NEIGHBORS + 1, np.int64)
    border = Border(stencil, rivals, per_site("members"), per_site("rank"), totals, changed)

    create = Bound(life.create, cells)
    sites.owner[:] = create(world.medium)
    if boundary_values := world.model.root.find_all("CellPopulations/BoundaryValue"):
        for value in boundary_values:
            sites.owner[grid.wall(value.string("boundary"))] = create(world.medium_named(value))
        Bound(kernels.find_border, sites, border)(grid.length)
    _, height, depth = world.lattice.size
    return Tissue(sites, border, cells, grid.stencil(world.neighborhoods.surface), 2 if 3 * depth > 2 * height else 1)


def _terrain(world: World) -> NDArray[np.uint8]:
    grid, populations = world.grid, world.model.root.find("CellPopulations")
    is_open = (wall_type(world.lattice, wall, populations) in ("constant", "flux") for wall in WALLS)
    walls = (kernels.OPEN_WALL if each else kernels.CLOSED_WALL for each in is_open)
    terrain = np.array([*walls, kernels.GHOST, kernels.INSIDE], np.uint8)[grid.regions]
    terrain[grid.home[grid.ghosts]], terrain[-SLACK:] = kernels.MIRRORED, kernels.CLOSED_WALL
    return terrain


def _images(grid: Grid) -> NDArray[np.int32]:
    ghosts = grid.ghosts[np.argsort(grid.home[grid.ghosts], kind="stable")]
    homes, image = grid.home[ghosts], np.zeros(grid.length, np.int32)
    is_last, is_first = np.diff(homes, append=-1) != 0, np.diff(homes, prepend=-1) != 0
    image[ghosts] = np.where(is_last, homes, np.roll(ghosts, -1))
    image[homes[is_first]] = ghosts[is_first]
    return image


def empty_samples(world: World) -> Samples:
    capacity = world.capacity if world.model.cell_types else 0
    length = max(world.grid.length, capacity * max(world.membrane_nodes, 1), limits.MOST_NEIGHBORS) + 1
    site, slot, node, table = (np.zeros(n, np.int32) for n in (length, length, length, 2 * length))
    listed, seen = np.zeros(capacity, np.int64), np.zeros(world.grid.length, np.uint8)
    return Samples(site, slot, node, np.zeros(length), np.zeros(3 * length), listed, seen, table)
