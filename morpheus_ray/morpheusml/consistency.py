"""Rules that span several attributes or elements. A value that was already reported as wrong may be absent."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from morpheus_ray.morpheusml.diagnostics import Diagnostics, quoted
from morpheus_ray.morpheusml.elements.dynamics import FIXED_STEP_SOLVERS
from morpheus_ray.morpheusml.expressions import walk_terms
from morpheus_ray.morpheusml.functions import FUNCTIONS
from morpheus_ray.morpheusml.model import Call, Element, Granularity, Kind, Symbol

Faults = Iterator[tuple[Element, str, str]]  # the culprit, the cause and the fix

_PER = {
    Granularity.GLOBAL: "global",
    Granularity.CELL: "per cell",
    Granularity.MEMBRANE: "per membrane point",
    Granularity.SITE: "per site",
}


def check_consistency(root: Element, diagnostics: Diagnostics) -> None:
    for element in root.walk():
        for rule in _RULES.get(element.tag, ()):
            for culprit, cause, fix in rule(element):
                diagnostics.error(culprit.place.line, f"{culprit.tag}: {cause}", fix)


def _targets_agree(system: Element) -> Faults:
    assignments: dict[Symbol, Element] = {}
    for child in system.children:
        if not child.has("symbol-ref"):
            continue
        target = child.symbol("symbol-ref")
        if (earlier := assignments.setdefault(target, child)) is not child:
            yield (
                child,
                f"line {earlier.place.line} already assigns {quoted(target.name)} in this {system.tag}",
                "join the two expressions in one",
            )
        first = next(iter(assignments))
        if target.granularity != first.granularity:
            cause = " but ".join(f"{quoted(each.name)} is {_PER[each.granularity]}" for each in (target, first))
            fix = f"move this {child.tag} to a second {system.tag} beside this one"
            if system.tag == "Triggers":  # there can be only one
                fix = "assign only properties here, and let a Mapper or an Event carry them further"
            yield (
                child,
                f"{cause}, and one {system.tag} cannot assign both",
                fix,
            )


def _solver_fits(system: Element) -> Faults:
    solver = system.values.get("solver")
    if solver in FIXED_STEP_SOLVERS and not system.has("time-step"):
        yield system, f"the solver '{solver}' needs a time-step", 'add one, such as time-step="0.1"'
    for equation in system.find_all("DiffEqn"):
        terms = equation.expression("Expression").terms if equation.has("Expression") else ()
        calls = {term.function for term, _ in walk_terms(terms) if isinstance(term, Call)}
        for function in sorted(name for name in calls if FUNCTIONS[name].is_random):
            if function != "rand_norm":
                yield (
                    equation,
                    f"noise in a rate must be rand_norm, not {function}",
                    "use rand_norm, or draw the number in a Rule",
                )
            elif solver not in ("euler", None):
                yield (
                    equation,
                    f"noise needs the solver 'euler' (Euler-Maruyama), not '{solver}'",
                    'give the System solver="euler" and a time-step',
                )


def _division_is_oriented(division: Element) -> Faults:
    if division.values.get("division-plane") == "oriented" and not division.has("orientation"):
        yield (
            division,
            "division-plane 'oriented' needs the attribute 'orientation'",
            'add orientation="1, 0, 0", or choose the plane "random"',
        )


def _sets_a_property(initializer: Element) -> Faults:
    if initializer.has("symbol-ref"):
        target = initializer.symbol("symbol-ref")
        if target.kind not in (Kind.PROPERTY, Kind.MEMBRANE):
            yield (
                initializer,
                f"{quoted(target.name)} is not a property of the population's cell type",
                "declare it there as a Property",
            )


def _surroundings_are_media(populations: Element) -> Faults:
    for child in populations.find_all("BoundaryValue") + populations.find_all("InitialValue"):
        if child.has("value") and child.cell_type("value").values.get("class") == "biological":
            yield child, "the cell type must be of class 'medium'", "name a medium type"


def _membranes_have_a_lattice(root: Element) -> Faults:
    if not root.find("Space/MembraneLattice"):
        for membrane in root.find_all("CellTypes/CellType/MembraneProperty")[:1]:
            yield (
                membrane,
                "Space needs a MembraneLattice with a Resolution",
                'add <MembraneLattice><Resolution value="100"/></MembraneLattice> to Space',
            )


_RULES: dict[str, tuple[Callable[[Element], Faults], ...]] = {
    "MorpheusModel": (_membranes_have_a_lattice,),
    "System": (_targets_agree, _solver_fits),
    "Event": (_targets_agree,),
    "Triggers": (_targets_agree,),
    "CellDivision": (_division_is_oriented,),
    "InitProperty": (_sets_a_property,),
    "InitVectorProperty": (_sets_a_property,),
    "CellPopulations": (_surroundings_are_media,),
}
