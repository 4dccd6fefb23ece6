"""What official Morpheus 2.2.4 would refuse or get wrong in a model that is sound here. Each case was tried on it."""

from __future__ import annotations

from collections.abc import Iterator

from morpheus_ray.engine.world import World
from morpheus_ray.morpheusml import Call, Element, Expression, Granularity, Kind, Model, Number, Problem, Read, Symbol
from morpheus_ray.morpheusml.dependencies import writes
from morpheus_ray.morpheusml.diagnostics import quoted
from morpheus_ray.morpheusml.expressions import walk_terms
from morpheus_ray.morpheusml.schema import Type
from morpheus_ray.toolkit.checking.official_spelling import NEEDS_NEWER, REFUSES

_NOT_OF_MEDIA = ("cell.volume", "cell.surface", "cell.length", "cell.orientation")
_RECURRING = {"sin", "cos", "tan", "mod", "rem"}
_CHANGING_COUNTS = ("CellDivision", "CellDeath", "ChangeCellType", "AddCell")
_ASSIGNING = ("DiffEqn", "Rule", "VectorRule", "Equation", "VectorEquation", "InitProperty", "InitVectorProperty")
_MAP_TO_CELLS = (
    'read a Property instead, filled by <Mapper><Input value="{}"/>'
    '<Output symbol-ref="PROPERTY" mapping="average"/></Mapper> in the CellType'
)
_HIGHEST_ORDER = {"linear": 3, "square": 6, "hexagonal": 5, "cubic": 9}


def newer_symbols(model: Model) -> Iterator[Problem]:
    for element in model.root.walk():
        if any(read.symbol.role == "cell.eccentricity" for read in _reads(element)):
            yield element.warning(f"cell.eccentricity {NEEDS_NEWER}", "for 2.2.4, use cell.length")


def divergences(model: Model) -> Iterator[Problem]:
    for element in model.root.walk():
        yield from _undefined_on_some_sites(model, element)
        yield from _fields_read_per_cell(element)
        for rule in _RULES.get(element.tag, ()):
            yield from rule(element)
    yield from _unready_initial_values(model)
    yield from _frozen_counts(model)


def geometry(world: World) -> Iterator[Problem]:
    root, lattice = world.model.root, world.lattice
    sampler = root.find("CPM/MonteCarloSampler")
    highest = _HIGHEST_ORDER[lattice.kind]
    for element in (each for each in root.walk() if each.tag == "Neighborhood" and each.parent is not sampler):
        order = element.integer("Order") if element.has("Order") else lattice.order_within(element.number("Distance"))
        if order > highest:
            yield element.warning(
                f"{REFUSES} an order above {highest} on this lattice", f"write <Order>{highest}</Order>"
            )
    if lattice.kind == "hexagonal" and any(lattice.boundary(face) == "noflux" for face in ("x", "-x", "y", "-y")):
        with_rates = (
            each for each in root.find_all("Global/Field/Diffusion") if each.expression("rate").terms != (Number(0),)
        )
        if diffusion := next(with_rates, None):
            cause = "in Morpheus 2.2.4 the no-flux edges of a hexagonal lattice leak"
            yield diffusion.warning(cause, "make the edges periodic, or use a square lattice")


def _expressions(element: Element) -> Iterator[Expression]:
    for attribute in element.declaration.attributes if element.declaration else ():
        if (
            isinstance(value := element.values.get(attribute.name), Expression)
            and attribute.type is not Type.NEW_SYMBOL
        ):
            yield value


def _reads(element: Element) -> list[Read]:
    """The names in the element's own expressions, without what functions stand for."""
    terms = (term for expression in _expressions(element) for term in expression.terms)
    return [term for term, _ in walk_terms(terms) if isinstance(term, Read)]


def _calls(expression: Expression) -> set[str]:
    return {term.function for term, _ in walk_terms(expression.terms) if isinstance(term, Call)}


def _ancestors(element: Element) -> Iterator[Element]:
    while element.parent:
        yield (element := element.parent)


def _is_medium(cell_type: Element | None) -> bool:
    return bool(cell_type and cell_type.string("class") == "medium")


def _meets_the_medium(element: Element) -> bool:
    around = [each.tag for each in _ancestors(element)]
    if "Function" in element.tag:
        return False
    if element.tag == "Contact":
        return any(_is_medium(element.cell_type(name)) for name in ("type1", "type2"))
    if element.tag == "Input" and around[0] == "NeighborhoodReporter":
        return not element.flag("noflux-cell-medium")
    if element.scope.cell_type:
        return _is_medium(element.scope.cell_type)
    if around[:2] == ["Input", "Logger"] and element.parent:
        return any(each.expression("symbol-ref").granularity is Granularity.SITE for each in element.parent.children)
    return "Global" in around or (element.tag in ("Field", "Channel") and "Analysis" in around)


def _undefined_on_some_sites(model: Model, element: Element) -> Iterator[Problem]:
    is_output = any(each.tag == "Analysis" for each in _ancestors(element))
    for symbol in dict.fromkeys(read.symbol for read in _reads(element) if not read.side):
        is_partial = (
            symbol.kind is Kind.COMPOSITE and not symbol.default and len(symbol.variants) < len(model.cell_types)
        )
        if (symbol.role in _NOT_OF_MEDIA or (is_partial and is_output)) and _meets_the_medium(element):
            default = 'ConstantVector value="0, 0, 0"' if symbol.is_vector else 'Constant value="0"'
            cause = f"{REFUSES} {quoted(symbol.name)} here, since not every site has it"
            yield element.warning(cause, f'give it a default in Global: <{default} symbol="{symbol.name}"/>')


def _is_fixed(expression: Expression) -> bool:
    return not expression.is_random and all(
        each.kind is Kind.CONSTANT or each.role in ("size", "celltype.id") for each in expression.reads
    )


def _unready_initial_values(model: Model) -> Iterator[Problem]:
    """Morpheus places cells before it computes Global's values, but for the constants that something asked for."""
    ready: set[Symbol] = set()
    for element in model.root.walk():
        section = next((each.tag for each in _ancestors(element) if each.parent is model.root), "")
        if section in ("Space", "CellTypes", "CellPopulations") or element.tag == "Function":
            ready.update(
                *(each.reads for each in _expressions(element) if _is_fixed(each) or element.tag.startswith("Property"))
            )
    for element in (
        each for population in model.root.find_all("CellPopulations/Population") for each in population.walk()
    ):
        for symbol in dict.fromkeys(read.symbol for read in _reads(element)):
            is_unready = symbol.kind is Kind.VARIABLE or (symbol.kind is Kind.CONSTANT and symbol not in ready)
            if is_unready and not symbol.scope.parent and symbol.element and _may_differ_from_zero(symbol.element):
                fix = "declare it as a Constant in the CellType, or write its value here"
                yield element.warning(f"Morpheus 2.2.4 reads the global {quoted(symbol.name)} as 0 here", fix)


def _may_differ_from_zero(declaration: Element) -> bool:
    return declaration.expression("value").terms != (Number(0),)


def _is_per_cell(element: Element) -> bool:
    """Whether Morpheus evaluates the element for a cell without a site."""
    if element.tag in ("Event", "Intermediate", "IntermediateVector"):
        holder = element if element.tag == "Event" else element.parent
        return any(each.has("symbol-ref") and _is_per_cell(each) for each in (holder.children if holder else ()))
    if element.tag in _ASSIGNING:
        return element.symbol("symbol-ref").kind is Kind.PROPERTY
    return element.tag in ("Property", "PropertyVector", "CellDivision", "FreezeMotion")


def _fields_read_per_cell(element: Element) -> Iterator[Problem]:
    for symbol in dict.fromkeys(read.symbol for read in _reads(element)) if _is_per_cell(element) else ():
        if symbol.granularity is Granularity.SITE and symbol.kind is not Kind.LOCAL:
            fix = "use cell.center" if symbol.role == "space" else _MAP_TO_CELLS.format(symbol.name)
            cause = f"{quoted(symbol.name)} varies by site and is read at the cell's centre, which {REFUSES}"
            yield element.warning(cause, fix)


def _frozen_counts(model: Model) -> Iterator[Problem]:
    if any(each.tag in _CHANGING_COUNTS for cell_type in model.cell_types for each in cell_type.children):
        for equation in (each for each in model.root.walk() if each.tag == "Equation"):
            moving = {each.role for each in equation.expression("Expression").reads if each.kind is not Kind.CONSTANT}
            if moving - {"size", "celltype.id"} == {"celltype.size"}:
                yield equation.warning(
                    "Morpheus 2.2.4 never updates an Equation of cell counts alone", "write it as a Function"
                )


def _noise(equation: Element) -> Iterator[Problem]:
    assert equation.parent
    step = equation.parent.values.get("time-step")
    if "rand_norm" in _calls(equation.expression("Expression")) and step and step.terms != (Number(1),):
        cause = "Morpheus 2.2.4 does not scale this noise by the time step, so that it differs by sqrt(time-step)"
        yield equation.warning(cause, "to agree with it, add the noise in a Rule, or use a time-step of 1")


def _outer_functions(equation: Element) -> Iterator[Problem]:
    system = equation.parent
    assert system
    for symbol in dict.fromkeys(read.symbol for read in _reads(equation)):
        function = symbol.element
        if (
            function
            and symbol.kind is Kind.FUNCTION
            and function.parent is not system
            and system.string("solver") != "euler"
        ):
            integrated = {each.symbol("symbol-ref") for each in system.find_all("DiffEqn")}
            if function.expression("Expression").reads & integrated:
                cause = f"Morpheus 2.2.4 holds {quoted(symbol.name)} fixed during each step of a System"
                yield function.warning(
                    f"{cause}, which loses accuracy", f"declare it inside the System of line {system.place.line}"
                )


def _recurring_event(event: Element) -> Iterator[Problem]:
    condition = event.expression("Condition")
    recurs = condition.is_random or _calls(condition) & _RECURRING or condition.reads & writes(event)
    if event.string("trigger") == "on-change" and recurs:
        cause = "in Morpheus 2.2.4 an 'on change' event fires only the first time that its condition turns true"
        yield event.warning(cause, 'if it is to recur, write trigger="when true" and let its rules end the condition')


def _retraction(chemotaxis: Element) -> Iterator[Problem]:
    if not chemotaxis.flag("retraction"):
        yield chemotaxis.warning('Morpheus 2.2.4 ignores retraction="false"', "remove it, if the two must agree")


def _mixed_and_diffusing(diffusion: Element) -> Iterator[Problem]:
    if diffusion.flag("well-mixed") and diffusion.expression("rate").terms != (Number(0),):
        yield diffusion.warning(f"{REFUSES} a rate together with well-mixed", 'write rate="0"')


def _coloured_cells(layer: Element) -> Iterator[Problem]:
    if not layer.has("flooding"):  # the Cells of a Logger's Restriction
        return
    if layer.flag("flooding") and layer.expression("value").granularity is Granularity.SITE:
        cause = f"its value varies by site but each cell gets one colour, which {REFUSES}"
        yield layer.warning(cause, 'draw it as a Field layer, under <Cells value="cell.type" opacity="0.2"/>')
    if len(layer.find_all("ColorMap/Color")) == 1 and not (layer.has("min") and layer.has("max")):
        cause = "with a single Color and no range, Morpheus 2.2.4 may draw no cells"
        yield layer.warning(cause, "add a second Color, and give min and max")


def _shrinking_target(shrinkage: Element) -> Iterator[Problem]:
    if (target := shrinkage.symbol("target-volume")).granularity is not Granularity.CELL:
        cause = f"setting {quoted(target.name)} to 0 shrinks more than the dying cell, and {REFUSES} it"
        yield shrinkage.warning(cause, "declare it as a Property of the CellType")


def _logged_vectors(logger: Element) -> Iterator[Problem]:
    for column in logger.find_all("Input/Symbol"):
        if len((logged := column.expression("symbol-ref")).terms) == 3:
            yield column.warning(f"{REFUSES} to log a whole vector", f"log {logged.text}.x, .y and .z")


_RULES = {
    "DiffEqn": (_noise, _outer_functions),
    "Event": (_recurring_event,),
    "Chemotaxis": (_retraction,),
    "Diffusion": (_mixed_and_diffusing,),
    "Cells": (_coloured_cells,),
    "Shrinkage": (_shrinking_target,),
    "Logger": (_logged_vectors,),
}
