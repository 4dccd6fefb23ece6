"""Walks the terms of an expression and reads its symbols."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from morpheus_ray.engine.expressions import vectors
from morpheus_ray.engine.expressions.history import is_delayed
from morpheus_ray.engine.expressions.operators import operate
from morpheus_ray.engine.expressions.vectors import Vector
from morpheus_ray.engine.kernels.tissue import SURFACE
from morpheus_ray.engine.native.values import Num, apply, to_float, where
from morpheus_ray.morpheusml.model import Call, Element, Expression, Kind, Number, Read, Symbol, Term
from morpheus_ray.morpheusml.problems import ModelError, Problem

if TYPE_CHECKING:
    from morpheus_ray.engine.expressions.focus import Focus

MOST_TERMS = 50_000  # in one expression, with its functions written out
ON_THE_LATTICE = (Kind.FIELD, Kind.PROPERTY, Kind.MEMBRANE, Kind.COMPOSITE)


class Unavailable(Exception):
    """A symbol is finer than the focus. The message completes a sentence about the symbol."""


class Evaluation:
    def __init__(self, expression: Expression) -> None:
        self._expression = expression
        self._terms_left = MOST_TERMS
        self._known: dict[tuple[Symbol, Focus], Vector] = {}

    def run(self, focus: Focus) -> Vector:
        return [self._term(term, focus) for term in self._expression.terms]

    def _error(self, cause: str) -> ModelError:
        return ModelError(Problem(self._expression.place, cause))

    def _term(self, term: Term, focus: Focus) -> Num:
        self._terms_left -= 1
        if self._terms_left < 0:
            raise self._error(f"with its functions written out, the expression has more than {MOST_TERMS:,} terms")
        if isinstance(term, Number):
            return np.float64(term.value)
        arguments = [self._term(argument, focus) for argument in term.arguments]
        if isinstance(term, Call):
            return operate(focus, term.function, arguments)
        return self._component(term, focus.sides[term.side] if term.side else focus, arguments)

    def _component(self, read: Read, focus: Focus, arguments: list[Num]) -> Num:
        symbol = read.symbol
        try:
            values = self._known.get((symbol, focus)) or self._read(symbol, focus, arguments)
        except Unavailable as reason:
            advice = "but here one value is needed for the whole; a Mapper can reduce it to one"
            raise self._error(f"'{symbol.name}' {reason}, {advice}") from None
        if not arguments and not _is_random(symbol):
            self._known[symbol, focus] = values
        return to_float(vectors.component(values, read.component) if read.component else values[0])

    def _read(self, symbol: Symbol, focus: Focus, arguments: list[Num]) -> Vector:
        world, element = focus.world, symbol.element
        if symbol in focus.bindings:
            return focus.bindings[symbol]
        if symbol in focus.equations:
            others = {target: equation for target, equation in focus.equations.items() if target is not symbol}
            return self._body(focus.equations[symbol], "Expression", focus.but(equations=others, time_scaling=1.0))
        if _needs_lattice(symbol) and not hasattr(world, "grid"):
            raise self._error(f"'{symbol.name}' has no value yet, since this is needed to set up the lattice")
        if symbol.kind is Kind.COMPOSITE:
            return self._composite(symbol, focus)
        if symbol.kind is Kind.BUILTIN and symbol.role in BUILTINS:
            return BUILTINS[symbol.role](focus)
        assert element
        if symbol.role == "celltype.size":
            return [focus.load(world.tissue.cells.population, world.kind_of(element))]
        if symbol.role == "celltype.id":
            return [world.kind_of(element)]
        if symbol.kind in (Kind.CONSTANT, Kind.BUILTIN):
            return world.fixed(symbol)
        if symbol.kind is Kind.FUNCTION:
            return self._call(symbol, element, focus, arguments)
        if symbol.kind is Kind.LOCAL:
            if not element.tag.startswith("Intermediate"):
                raise self._error(f"'{symbol.name}' has no value here")
            return self._body(element, "value", focus)
        index = focus.index(symbol.granularity)
        if history := world.history(symbol):
            delay = history.delay or self._body(element, "delay", focus.but(time_scaling=1.0))[0]
            then = focus.now - delay
            initial = self._body(element, "value", focus.but(time=then, time_scaling=1.0))[0]
            past = where(then <= world.history_start, initial, history.look_up(focus, index, then))
            return [past if history.delay else where(delay >= 0, past, math.nan)]
        return [focus.load(column, index) for column in world.columns(symbol)]

    def _body(self, element: Element, name: str, focus: Focus) -> Vector:
        values = [self._term(term, focus) for term in element.expression(name).terms]
        return vectors.from_notation(values, element.string("notation")) if element.has("notation") else values

    def _call(self, function: Symbol, element: Element, focus: Focus, arguments: list[Num]) -> Vector:
        if arguments:
            given = {parameter: [value] for parameter, value in zip(function.parameters, arguments, strict=True)}
            focus = focus.but(bindings=focus.bindings | given)
        if focus.time_scaling != 1 and element.parent and element.parent.tag != "System":
            focus = focus.but(time_scaling=1.0)
        return self._body(element, "Expression", focus)

    def _composite(self, symbol: Symbol, focus: Focus) -> Vector:
        if focus.cell_type in symbol.variants:
            return self._read(symbol.variants[focus.cell_type], focus, [])
        if symbol.default and (focus.cell_type or not focus.has_cell):
            return self._read(symbol.default, focus, [])
        result = self._read(symbol.default, focus, []) if symbol.default else [math.nan] * (1 + 2 * symbol.is_vector)
        kind = focus.kind
        for cell_type, variant in symbol.variants.items():
            result = vectors.choose(kind == focus.world.kind_of(cell_type), self._read(variant, focus, []), result)
        return result


def _needs_lattice(symbol: Symbol) -> bool:
    return is_delayed(symbol) or symbol.kind in ON_THE_LATTICE or symbol.role in ("celltype.size", "membrane_space")


def _is_random(symbol: Symbol) -> bool:
    """Whether each use draws anew."""
    if symbol.kind is Kind.FUNCTION and symbol.element:
        return symbol.element.expression("Expression").is_random
    return any(map(_is_random, [*symbol.variants.values(), *filter(None, [symbol.default])]))


def _space(focus: Focus) -> Vector:
    position, lattice = focus.coordinates, focus.world.lattice
    x, y, z = vectors.cartesian(lattice, position)
    if lattice.shear and lattice.periodic[0]:
        x = x - lattice.size[0] * apply("floor", x / lattice.size[0])
    return x, y, z


def _membrane_space(focus: Focus) -> Vector:
    node = focus.membrane_node
    return [focus.load(axis, node) for axis in focus.world.membrane_directions]


BUILTINS: dict[str, Callable[[Focus], Vector]] = {
    "time": lambda focus: [focus.now * focus.time_scaling],
    "space": _space,
    "membrane_space": _membrane_space,
    "cell.id": lambda focus: [focus.load(focus.world.tissue.cells.ids, focus.cell)],
    "cell.type": lambda focus: [focus.kind],
    "cell.volume": lambda focus: [focus.body.volume],
    "cell.surface": lambda focus: [focus.body.column(SURFACE) / focus.world.neighborhoods.surface_scale],
    "cell.center": lambda focus: focus.body.center,
    "cell.length": lambda focus: [focus.body.length],
    "cell.orientation": lambda focus: focus.body.axis(0),
    "cell.eccentricity": lambda focus: [focus.body.eccentricity],
}
