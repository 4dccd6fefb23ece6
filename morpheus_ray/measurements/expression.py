"""MorpheusML expressions, evaluated on recorded arrays."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from morpheus_ray.engine.expressions.operators import PURE
from morpheus_ray.measurements.errors import MeasurementError
from morpheus_ray.morpheusml.diagnostics import Invalid, quoted, suggestion
from morpheus_ray.morpheusml.functions import CONSTANTS, FUNCTIONS
from morpheus_ray.morpheusml.model import Call, Granularity, Kind, Number, Read, Scope, Symbol, Term
from morpheus_ray.morpheusml.syntax import parse_terms


class Expression:
    def __init__(self, text: str) -> None:
        self.text = text
        self.names: list[str] = []
        try:
            self._term, *others = parse_terms(text, self._resolve)
        except Invalid as error:
            raise MeasurementError(f"{error.cause}; {error.fix}") from None
        if others:
            raise MeasurementError(f"{quoted(text)} has a comma where one value is needed")

    def evaluate(self, look_up: Callable[[str], Any]) -> Any:
        values = {name: look_up(name) for name in dict.fromkeys(self.names)}

        def value_of(term: Term) -> Any:
            if isinstance(term, Call):
                return np.asarray(PURE[term.function](*map(value_of, term.arguments)), np.float64)[()]
            return np.asarray(term.value if isinstance(term, Number) else values[term.symbol.name], np.float64)[()]

        return value_of(self._term)

    def _resolve(self, name: str, arguments: tuple[Term, ...] | None) -> Term:
        if arguments is None:
            if name in CONSTANTS:
                return Number(CONSTANTS[name])
            self.names.append(name)
            return Read(Symbol(name, Kind.VARIABLE, Scope(None), Granularity.GLOBAL))
        if name not in PURE:
            raise MeasurementError(f"{quoted(name)} is not a function that can be used here{suggestion(name, PURE)}")
        arity = FUNCTIONS[name].arity
        if not arguments or arity not in (None, len(arguments)):
            raise MeasurementError(f"{quoted(name)} takes {arity or 'one or more'} argument(s), not {len(arguments)}")
        return Call(name, arguments)
