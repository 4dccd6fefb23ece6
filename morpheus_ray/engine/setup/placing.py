"""Creating cells and giving them sites, many at a time."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from morpheus_ray.engine.grid import Indices
from morpheus_ray.engine.kernels import life, tissue
from morpheus_ray.engine.lattice import Lattice
from morpheus_ray.engine.native.cache import Bound
from morpheus_ray.engine.native.signature import F64, I32
from morpheus_ray.engine.setup.allocation import too_many_cells
from morpheus_ray.engine.world import World
from morpheus_ray.morpheusml.model import Element

CHUNK = 2**16  # positions that are handled at once, which bounds the memory for intermediate results


def create_cells(world: World, element: Element, count: int) -> Indices:
    """Cells without sites, of the type in whose Population the element stands."""
    assert element.scope.cell_type
    slots = np.zeros(min(count, world.capacity), np.int64)
    Bound(life.create_all, world.tissue.cells, slots)(world.kind_of(element.scope.cell_type), len(slots))
    if len(slots) < count or (slots == tissue.UNUSED).any():
        raise too_many_cells(world, element)
    return slots


def put(world: World, slots: Indices | I32, positions: Indices | I32) -> None:
    """The positions must be on the lattice, but are not wrapped: each is where its cell sees the site."""
    for first in range(0, len(slots), CHUNK):
        some = [np.ascontiguousarray(each[first : first + CHUNK], np.int64).ravel() for each in (slots, positions)]
        Bound(tissue.put_all, world.tissue, *some)(len(some[0]))


def are_free(world: World, positions: Indices) -> NDArray[np.bool_]:
    free = world.lattice.contains(positions)
    free[free] = world.tissue.sites.owner[world.grid.sites(world.lattice.wrap(positions[free]))] == world.medium
    return free


def seed_cells(world: World, element: Element, positions: Indices, wanted: int | None = None) -> Indices:
    """A one-site cell at each position that is free."""
    wanted = len(positions) if wanted is None else wanted
    positions = positions[are_free(world, positions)]
    _, first = np.unique(world.grid.sites(world.lattice.wrap(positions)), return_index=True)
    positions = positions[np.sort(first)]
    if len(positions) < wanted:
        world.warn(
            element, f"only {len(positions):,} of {wanted:,} cells were placed; no free site was there for the rest"
        )
    slots = create_cells(world, element, len(positions))
    put(world, slots, positions)
    return slots


def give_ids(world: World, element: Element, slots: Indices, ids: Indices) -> None:
    cells = world.tissue.cells
    others = np.setdiff1d(np.flatnonzero(cells.kind[: cells.totals[tissue.SLOTS_USED]] != tissue.UNUSED), slots)
    if taken := set(cells.ids[others].tolist()) & set(ids.tolist()):
        world.warn(element, f"the id {min(taken)} is taken, so the cells are numbered anew")
        return
    if ids.max(initial=0) > tissue.HIGHEST_ID:
        world.warn(element, f"an id may be at most {tissue.HIGHEST_ID:,}, so the cells are numbered anew")
        return
    cells.ids[slots] = ids
    cells.totals[tissue.NEXT_ID] = max(cells.ids[others].max(initial=0), ids.max(initial=0)) + 1


def flattened(lattice: Lattice, points: F64) -> F64:
    """An axis that the lattice lacks is one site long, so if it is called periodic, all of it is at 0."""
    is_flat = [axis >= lattice.dimensions and lattice.boundary(name) == "periodic" for axis, name in enumerate("xyz")]
    return np.where(is_flat, 0.0, points)


def box(low: Indices, high: Indices) -> Indices:
    """The positions from `low` up to but not including `high`, x changing fastest."""
    extent = np.maximum(high - low, 0)
    return np.indices(extent[::-1]).reshape(3, -1).T[:, ::-1] + low
