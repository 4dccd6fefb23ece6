"""Runs the initialisers of each Population, and gives every symbol its first value."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from morpheus_ray.engine.grid import Indices
from morpheus_ray.engine.kernels.life import tidy
from morpheus_ray.engine.native.cache import Bound
from morpheus_ray.engine.setup import layouts, seeds, shapes
from morpheus_ray.engine.setup.initial_values import initialise_properties
from morpheus_ray.engine.setup.placing import create_cells
from morpheus_ray.engine.world import World
from morpheus_ray.morpheusml.model import Element, Kind

INITIALISERS: dict[str, Callable[[World, Element], Indices]] = {
    "InitCircle": seeds.circle,
    "InitRectangle": seeds.rectangle,
    "InitCellLattice": seeds.cell_lattice,
    "InitDistribute": seeds.distribute,
    "InitPoissonDisc": seeds.poisson_disc,
    "InitCellObjects": shapes.cell_objects,
    "InitHexLattice": layouts.hex_tiling,
    "InitVoronoi": layouts.voronoi,
    "TIFFReader": layouts.from_picture,
    "CSVReader": layouts.from_table,
}


def populate(world: World) -> None:
    model, members = world.model, dict[Element, Indices]()
    for cell_type in model.cell_types:
        for population in model.root.find_all("CellPopulations/Population"):
            if population.cell_type("type") is cell_type:
                members |= _place(world, population, cell_type)
    for cell_type in model.cell_types:
        initialise_properties(world, cell_type, members)
    for symbol in model.symbols:
        if symbol.kind is Kind.CONSTANT:
            world.fixed(symbol)
        elif symbol.kind in (Kind.VARIABLE, Kind.FIELD, Kind.PROPERTY, Kind.MEMBRANE) and not world.history(symbol):
            world.columns(symbol)


def _place(world: World, population: Element, cell_type: Element) -> dict[Element, Indices]:
    cells, kind, has_potts = world.tissue.cells, world.kind_of(cell_type), world.model.root.find("CPM") is not None
    listed = layouts.listed_cells(world, population)
    members = {cell: listed[n : n + 1] for n, cell in enumerate(population.find_all("Cell"))}
    made = [INITIALISERS[each.tag](world, each) for each in population.children if each.tag in INITIALISERS]
    if has_potts or made:
        before = cells.population[kind]
        Bound(tidy, cells)(kind, True)
        if made and (lost := before - cells.population[kind]):
            world.warn(population, f"{lost:,} cells got no free site on the lattice, and are left out")
    size = int(world.number(population, "size", least=0))
    if (missing := size - int(cells.population[kind])) > 0:
        if has_potts and cell_type.string("class") != "medium":
            raise population.error(
                f"size is {size:,}, but only {size - missing:,} cells were placed; add an initialiser such as "
                'InitCircle, or write size="0" to take as many as are placed'
            )
        made.append(create_cells(world, population, 1 if cell_type.string("class") == "medium" else missing))
    return members | {population: np.concatenate([listed, *made])}
