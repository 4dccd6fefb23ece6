"""Small models, written from their parts and run in this process."""

from pathlib import Path

import numpy as np
import pytest

from morpheus_ray.engine.simulation import Simulation
from morpheus_ray.morpheusml import parse_model
from morpheus_ray.morpheusml.problems import ModelError

LATTICES = {"linear": 1, "square": 2, "hexagonal": 2, "cubic": 3}


def tag(element, *children, **attributes):
    """An XML element. An underscore in an attribute's name stands for a hyphen."""
    written = "".join(f' {name.replace("_", "-")}="{escaped(value)}"' for name, value in attributes.items())
    return f"<{element}{written}>{''.join(children)}</{element}>\n"


def escaped(value):
    text = ", ".join(map(str, value)) if isinstance(value, tuple | list) else str(value)
    return text.replace("&", "&amp;").replace("<", "&lt;")


def declare(element, symbol, value=0, *children, **attributes):
    return tag(element, *children, symbol=symbol, value=value, **attributes)


def assign(element, symbol, expression, **attributes):
    return tag(element, tag("Expression", escaped(expression)), symbol_ref=symbol, **attributes)


def when(element, condition, *children, **attributes):
    return tag(element, tag("Condition", escaped(condition)), *children, **attributes)


def system(solver="runge-kutta", step=0.01, *children, **rates):
    equations = (assign("DiffEqn", symbol, rate) for symbol, rate in rates.items())
    return tag("System", *children, *equations, solver=solver, time_step=step)


def report(element, value, symbol, mapping=None, **attributes):
    output = tag("Output", symbol_ref=symbol, **({"mapping": mapping} if mapping else {}))
    return tag(element, tag("Input", value=value, **attributes), output)


def neighborhood(order):
    return tag("Neighborhood", tag("Order", str(order)))


def contact(first, second, value, *children):
    return tag("Contact", *children, type1=first, type2=second, value=value)


def cpm(*contacts, temperature=2, order=2, surface=2, scaling="norm", stepper="edgelist", threshold=0, **interaction):
    kinetics = tag("MetropolisKinetics", temperature=temperature, **{"yield": threshold})
    return tag(
        "CPM",
        tag("Interaction", *contacts, **interaction),
        tag("ShapeSurface", neighborhood(surface), scaling=scaling),
        tag("MonteCarloSampler", tag("MCSDuration", value=1), kinetics, neighborhood(order), stepper=stepper),
    )


def population(cell_type, *children, size=0):
    return tag("Population", *children, type=cell_type, size=size)


def objects(shape, repetitions=(1, 1, 1), displacements=(0, 0, 0), **attributes):
    arrangement = tag("Arrangement", tag(shape, **attributes), repetitions=repetitions, displacements=displacements)
    return tag("InitCellObjects", arrangement, mode="distance")


def cell(*sites):
    return tag("Cell", tag("Nodes", ";".join(",".join(map(str, [*site, 0, 0][:3])) for site in sites)))


def model(
    *in_global,
    size=(1, 1, 1),
    lattice="square",
    boundary="noflux",
    order=2,
    stop=1,
    types=None,
    potts="",
    cells="",
    in_lattice="",
    in_time="",
    membrane=0,
    analysis="",
    version=4,
):
    """Time is `t`, the position `s`, and that on a membrane `m`. `types` gives the children of each CellType.

    `boundary` is one type for all sides, or one per axis. A type whose name starts with `medium` is a medium.
    """
    kinds = [boundary] * 3 if isinstance(boundary, str) else boundary
    sides = [
        tag("Condition", boundary=sign + axis, type=kind)
        for axis, kind in zip("xyz"[: LATTICES[lattice]], kinds, strict=False)
        for sign in ("", "-")
    ]
    geometry = tag("Size", symbol="size", value=size), neighborhood(order), tag("BoundaryConditions", *sides)
    membranes = tag("MembraneLattice", tag("Resolution", value=membrane), tag("SpaceSymbol", symbol="m"))
    cell_types = [
        tag("CellType", *children, name=name, **{"class": "medium" if name.startswith("medium") else "biological"})
        for name, children in ({"medium": []} | types if types else {}).items()
    ]
    return tag(
        "MorpheusModel",
        tag("Description", tag("Title", "test")),
        tag(
            "Space",
            tag("Lattice", *geometry, in_lattice, **{"class": lattice}),
            tag("SpaceSymbol", symbol="s"),
            membranes if membrane else "",
        ),
        tag("Time", tag("StartTime", value=0), tag("StopTime", value=stop), tag("TimeSymbol", symbol="t"), in_time),
        tag("Global", *in_global),
        tag("CellTypes", *cell_types) if types else "",
        potts,
        tag("CellPopulations", cells) if types else "",
        tag("Analysis", analysis),
        version=version,
    )


class Run:
    """A simulation at its end. Indexing gives a variable, a field as `[z, y, x]`, or a value per cell in id order."""

    def __init__(self, text, seed=1, folder=Path()):
        with np.errstate(all="ignore"):
            self.simulation = Simulation(parse_model(text, folder=folder), seed)
            for _ in self.simulation.run():
                pass
            self.simulation.scheduler.finish()  # no output reads the reporters, so they may be behind
        self.world, self.view = self.simulation.world, self.simulation.view

    def __getitem__(self, key):
        name, cell_type = key if isinstance(key, tuple) else (key, "a")
        with np.errstate(all="ignore"):
            if name == "s":
                return self.view.builtin("space").on_lattice()
            if name.startswith("cell."):
                return self.view.builtin(name).on_cells(self.slots(cell_type))
            scope = self.cell_type(cell_type).scope if self.world.model.cell_types else self.world.model.root.scope
            symbol = scope.find(name)
            probe, granularity = self.view.probe(symbol.element.expression("symbol")), symbol.granularity.name
            if granularity in ("GLOBAL", "SITE"):
                return probe.once() if granularity == "GLOBAL" else probe.on_lattice().copy()
            return (probe.on_cells if granularity == "CELL" else probe.on_membranes)(self.slots(cell_type))

    def cell_type(self, name):
        return next(each for each in self.world.model.cell_types if each.string("name") == name)

    def slots(self, cell_type="a"):
        return self.view.slots(self.cell_type(cell_type))

    @property
    def ids(self):
        """Of the cell on each site, as `[z, y, x]`."""
        return self.view.builtin("cell.id").on_lattice().astype(int)


def run(*in_global, seed=1, folder=Path(), **parts):
    return Run(model(*in_global, **parts), seed, folder)


def refusal(*in_global, **parts):
    """The message with which a model is refused or stopped, which must name a line."""
    with pytest.raises(ModelError, match=r"model\.xml:\d+: error") as refused:
        run(*in_global, **parts)
    return str(refused.value)
