"""The built-in operators, functions and constants of expressions."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise

from morpheus_ray.morpheusml.model import Call, Number, Term


@dataclass(frozen=True)
class Function:
    arity: int | None  # None: one argument or more
    meaning: str = ""
    is_random: bool = False


_PLAIN = "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh exp ln log2 log10 sqrt abs sign ceil"

#: Every `Call.function` of a loaded model. A truth value is 1 or 0.
FUNCTIONS: dict[str, Function] = {
    **dict.fromkeys(("+", "-", "*", "/", "^", "<", "<=", ">", ">=", "==", "!="), Function(2)),
    **dict.fromkeys(("and", "or", "xor"), Function(2, "an operand is true unless it is 0")),
    "neg": Function(1),
    "not": Function(1, "true for x <= 0"),
    "if": Function(3, "if(c, a, b) is a unless c is 0"),
    **dict.fromkeys(_PLAIN.split(), Function(1)),
    **dict.fromkeys(("min", "max", "sum", "avg"), Function(None)),
    "atan2": Function(2, "atan2(y, x)"),
    "floor": Function(1, "floor(x) rounds x + 1e-12 down"),
    "rint": Function(1, "rint(x) rounds x + 0.5 down"),
    "mod": Function(2, "mod(a, b) has the sign of a"),
    "rem": Function(2, "rem(a, b) is a - floor(a / b) * b"),
    "factorial": Function(1, "factorial(x) uses the whole part of x"),
    "rand_uni": Function(2, "rand_uni(min, max)", is_random=True),
    "rand_int": Function(2, "rand_int(min, max) includes both ends", is_random=True),
    "rand_norm": Function(2, "rand_norm(mean, standard deviation)", is_random=True),
    "rand_gamma": Function(2, "rand_gamma(shape, scale)", is_random=True),
    "rand_bool": Function(0, "rand_bool() is 0 or 1", is_random=True),
}

CONSTANTS = {
    "pi": math.pi,
    "_pi": math.pi,
    "_e": math.e,
    "exponentiale": math.e,
    "avogadro": 6.02214179e23,
    "true": 1.0,
    "false": 0.0,
}


@dataclass(frozen=True)
class Shorthand:
    """A function that is rewritten in terms of `FUNCTIONS` as it is read."""

    arity: int | None
    expand: Callable[..., Term]
    repeats_inner_arguments: bool = False


_ZERO, _ONE = Number(0.0), Number(1.0)


def _call(function: str, *arguments: Term) -> Call:
    return Call(function, arguments)


def _fold(operator: str, terms: list[Term]) -> Term:
    return reduce(lambda left, right: _call(operator, left, right), terms)


def _alias(function: str) -> Shorthand:
    return Shorthand(FUNCTIONS[function].arity, lambda *arguments: Call(function, arguments))


def _reciprocal_of(function: str) -> Shorthand:
    return Shorthand(1, lambda x: _call("/", _ONE, _call(function, x)))


def _of_reciprocal(function: str) -> Shorthand:
    return Shorthand(1, lambda x: _call(function, _call("/", _ONE, x)))


def _chain(comparison: str) -> Shorthand:
    def expand(*terms: Term) -> Term:
        return _fold("and", [Call(comparison, pair) for pair in pairwise(terms)] or [_ONE])

    return Shorthand(None, expand, repeats_inner_arguments=True)


def _positive(term: Term) -> Term:
    return _call(">", term, _ZERO)


def _piecewise(*terms: Term) -> Term:
    result = terms[-1] if len(terms) % 2 else _ZERO
    for value, condition in reversed(list(zip(terms[::2], terms[1::2], strict=False))):
        result = _call("if", _positive(condition), value, result)
    return result


_RECIPROCALS = {"cot": "tan", "sec": "cos", "csc": "sin", "coth": "tanh", "sech": "cosh", "csch": "sinh"}
_COMPARISONS = {"lt": "<", "leq": "<=", "gt": ">", "geq": ">=", "eq": "==", "neq": "!="}

SHORTHANDS: dict[str, Shorthand] = {
    "log": _alias("ln"),
    "pow": _alias("^"),
    "root": _alias("sqrt"),
    "plus": _alias("sum"),
    "times": Shorthand(None, lambda *terms: _fold("*", list(terms))),
    "quotient": Shorthand(2, lambda a, b: _call("floor", _call("/", a, b))),
    "piecewise": Shorthand(None, _piecewise),
    "implies": Shorthand(2, lambda a, b: _call("or", _call("==", a, _ZERO), b)),
    "not_f": _alias("not"),
    "rand_invgamma": Shorthand(2, lambda shape, scale: _call("/", scale, _call("rand_gamma", shape, _ONE))),
    "and_f": Shorthand(None, lambda first, *rest: _fold("and", [_call("!=", first, _ZERO), *map(_positive, rest)])),
    "or_f": Shorthand(None, lambda *terms: _fold("or", list(map(_positive, terms)))),
    "xor_f": Shorthand(None, lambda *terms: _fold("xor", list(map(_positive, terms)))),
    **{name: _chain(comparison) for name, comparison in _COMPARISONS.items()},
    **{name: _reciprocal_of(plain) for name, plain in _RECIPROCALS.items()},
    **{f"arc{plain}": _alias(f"a{plain}") for plain in _RECIPROCALS.values()},
    **{prefix + name: _of_reciprocal(f"a{plain}") for name, plain in _RECIPROCALS.items() for prefix in ("a", "arc")},
}
