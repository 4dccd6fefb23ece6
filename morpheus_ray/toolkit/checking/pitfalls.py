"""Symbols, equations and outputs that are valid, but seldom do what their author meant."""

from __future__ import annotations

import math
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from morpheus_ray.engine.processes.diffusion import Diffusion
from morpheus_ray.engine.world import World
from morpheus_ray.morpheusml import Element, Kind, Model, Problem, Symbol
from morpheus_ray.morpheusml.dependencies import writes
from morpheus_ray.morpheusml.diagnostics import quoted

MOST_CYCLES = 10
ENDLESS = 1e13  # updates of a site
NOTICEABLE = 100  # one step more in this many, or fewer
_LOGGER = '<Logger time-step="1"><Input><Symbol symbol-ref="NAME"/></Input><Output><TextOutput/></Output></Logger>'
_EQUATIONS = ("Equation", "VectorEquation")


def shadowed_symbols(model: Model) -> Iterator[Problem]:
    """A global that never changes is the usual default for a cell type's symbol, so hiding that is meant."""
    changing = writes(model.root)
    for symbol in model.symbols:
        outer, inner = symbol.scope.parent, symbol.element
        hidden = outer.find(symbol.name) if outer else None
        hidden = hidden.default if hidden and hidden.kind is Kind.COMPOSITE else hidden
        if not (inner and inner.parent and hidden and hidden.element) or inner.tag == "Parameter" or symbol.role:
            continue
        is_default = inner.parent.tag == "CellType" and hidden.kind not in (Kind.FIELD, Kind.BUILTIN)
        if not is_default or hidden in changing:
            cause = f"{quoted(symbol.name)} hides the {hidden.element.tag} of line {hidden.element.place.line}"
            yield inner.warning(f"{cause} throughout this {inner.parent.tag}", "rename one of the two")


def _equations(model: Model) -> list[Element]:
    return [
        each
        for each in model.root.walk()
        if each.tag in _EQUATIONS and each.has("symbol-ref") and each.has("Expression")
    ]


def equation_cycles(model: Model) -> Iterator[Problem]:
    defining = {each.symbol("symbol-ref"): each for each in _equations(model)}
    sources = {
        target: sorted(each.expression("Expression").reads & defining.keys(), key=lambda symbol: symbol.name)
        for target, each in defining.items()
    }
    for _ in range(MOST_CYCLES):
        try:
            TopologicalSorter(sources).prepare()
        except CycleError as error:
            cycle: list[Symbol] = error.args[1]
        else:
            return
        sources[cycle[0]] = []
        names = quoted(" -> ".join(each.name for each in cycle))
        cause = f"the cycle {names} is not solved but iterated, so the result depends on how often it is updated"
        yield defining[cycle[0]].warning(cause, "write these as Rules or DiffEqns in a System with a time-step")


def overwritten_values(model: Model) -> Iterator[Problem]:
    for section in (*model.root.find_all("Global"), *model.cell_types):
        defining: dict[Symbol, Element] = {}
        for each in section.children:
            if each.tag in _EQUATIONS and each.has("symbol-ref"):
                defining.setdefault(each.symbol("symbol-ref"), each)
        for other in (*section.find_all("Equation"), *section.find_all("System/DiffEqn")):
            equation = defining.get(other.symbol("symbol-ref")) if other.has("symbol-ref") else None
            if equation and equation is not other:
                name = quoted(other.symbol("symbol-ref").name)
                cause = f"the Equation on line {equation.place.line} also sets {name}, and one overwrites the other"
                yield other.warning(cause, "keep only one of them")


def no_output(model: Model) -> Iterator[Problem]:
    analysis = model.root.child("Analysis")
    keeps_records = any(
        each.tag == "Logging" or each.values.get("write-log", "none") != "none" for each in model.root.walk()
    )
    if not keeps_records and all(each.tag == "ModelGraph" for each in analysis.children):
        yield analysis.warning("the model writes no tables and no pictures", f"add a Gnuplotter, or {_LOGGER}")


def undying_rings(model: Model) -> Iterator[Problem]:
    adding = (each for each in model.root.find_all("CellTypes/CellType/AddCell") if each.flag("overwrite"))
    shrinking = (each for each in model.cell_types if each.find("CellDeath/Shrinkage"))
    connected = next((each for each in shrinking if each.find("ConnectivityConstraint")), None)
    if connected and (add_cell := next(adding, None)):
        cause = (
            f"a new cell inside one of {quoted(connected.string('name'))} makes that a ring, "
            "which its ConnectivityConstraint keeps from shrinking away"
        )
        yield add_cell.warning(cause, 'write overwrite="false", or remove the ConnectivityConstraint')


def uneven_intervals(world: World) -> Iterator[Problem]:
    duration = world.mcs_duration
    for output in world.model.root.child("Analysis").children:
        step = world.number(output, "time-step") if output.has("time-step") else 0
        if (
            duration
            and 0 < step < NOTICEABLE * duration
            and abs(math.remainder(step, duration)) > 1e-3 * min(duration, step)
        ):
            cause = f"its step {step:g} is no multiple of the MCSDuration {duration:g}"
            fix = f'write time-step="{max(1, round(step / duration)) * duration:.12g}"'
            yield output.warning(f"{cause}, so that each output adds a Monte Carlo step", fix)


def endless_diffusion(world: World) -> Iterator[Problem]:
    for diffusion in world.model.root.find_all("Global/Field/Diffusion"):
        if diffusion.parent and all(each.kind is Kind.CONSTANT for each in diffusion.expression("rate").reads):
            steps = (world.stop_time - world.start_time) / Diffusion(world, diffusion.parent).step
            if steps * math.prod(world.lattice.size) > ENDLESS:
                cause = (
                    f"to stay stable this rate takes {steps:.1e} steps over the whole lattice, which is hours or more"
                )
                yield diffusion.warning(
                    cause, 'check its units against NodeLength, or replace it with well-mixed="true"'
                )
