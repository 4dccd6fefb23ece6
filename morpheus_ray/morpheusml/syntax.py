"""The syntax of expressions. What a name means is asked of the caller."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from typing import NamedTuple

from morpheus_ray.morpheusml.diagnostics import Invalid, quoted
from morpheus_ray.morpheusml.model import Call, Number, Term

MAX_LENGTH = 100_000
MAX_DEPTH = 150
SPLIT_UP = "compute parts of it in Equations or Intermediates of their own"

NUMBER = r"(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?"
_TOKEN = re.compile(rf"\s*+(?:(?P<number>{NUMBER})|(?P<name>[^\W\d][\w.]*)|(?P<sign><=|>=|==|!=|&&|\|\||\*\*|\S))")

_SUM, _POWER = 4, 6
_PRECEDENCE = {
    **dict.fromkeys(("or", "||", "xor"), 1),
    **dict.fromkeys(("and", "&&"), 2),
    **dict.fromkeys(("<", "<=", ">", ">=", "==", "!="), 3),
    **dict.fromkeys(("+", "-"), _SUM),
    **dict.fromkeys(("*", "/"), 5),
    "^": _POWER,
}
_CANONICAL = {"||": "or", "&&": "and"}
_PREFIXES = {"-": "neg", "!": "not", "+": ""}
_LONGEST_NESTED_SUM = 32
_HINTS = {
    "=": "compare with ==",
    "**": "write a power with ^",
    "%": "use mod(a, b)",
    "&": "use 'and'",
    "|": "use 'or'",
    "[": "use ( )",
    "{": "use ( )",
    ";": "write one expression, without ';'",
    "#": "put remarks in an XML comment, <!-- like this -->",
}

#: Turns a name, with its arguments if it is called, into a term.
Resolver = Callable[[str, tuple[Term, ...] | None], Term]


class _Token(NamedTuple):
    kind: str
    text: str
    start: int


def parse_terms(text: str, resolve: Resolver) -> tuple[Term, ...]:
    """The comma-separated terms of an expression."""
    if len(text) > MAX_LENGTH:
        raise Invalid(f"the expression is longer than {MAX_LENGTH:,} characters", SPLIT_UP)
    if not text.strip():
        raise Invalid("the expression is empty", "write a number or a formula")
    return _Parser(text.strip(), resolve).whole()


class _Parser:
    """Precedence climbing."""

    def __init__(self, text: str, resolve: Resolver) -> None:
        self._text, self._resolve = text, resolve
        self._matches = _TOKEN.finditer(text)
        self._token = self._read()
        self._depth = 0

    def whole(self) -> tuple[Term, ...]:
        terms = self._list()
        if self._token.kind != "end":
            raise self._unexpected("an operator")
        return terms

    def _list(self) -> tuple[Term, ...]:
        terms = [self._term(0)]
        while self._accept(","):
            terms.append(self._term(0))
        return tuple(terms)

    def _term(self, weakest: int) -> Term:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise Invalid(f"the expression is nested more than {MAX_DEPTH} deep", SPLIT_UP)
        term = self._operand()
        while (precedence := _PRECEDENCE.get(self._token.text, -1)) >= weakest:
            if precedence == _SUM:
                term = self._sum(term)
                continue
            operator = self._advance().text
            right = self._term(precedence if precedence == _POWER else precedence + 1)
            term = Call(_CANONICAL.get(operator, operator), (term, right))
        if weakest == 0 and self._accept("?"):
            if_true = self._term(0)
            self._expect(":")
            term = Call("if", (term, if_true, self._term(0)))
        self._depth -= 1
        return term

    def _sum(self, first: Term) -> Term:
        """A long sum becomes one flat call, so that it does not count as deep."""
        rest = []
        while _PRECEDENCE.get(self._token.text) == _SUM:
            rest.append((self._advance().text, self._term(_SUM + 1)))
        if len(rest) > _LONGEST_NESTED_SUM:
            return Call("sum", (first, *(term if sign == "+" else Call("neg", (term,)) for sign, term in rest)))
        for sign, term in rest:
            first = Call(sign, (first, term))
        return first

    def _operand(self) -> Term:
        if self._token.kind == "number":
            if math.isinf(value := float(self._token.text)):
                raise Invalid(f"the number {quoted(self._token.text)} is too large", "stay below 1e308")
            self._advance()
            return Number(value)
        if self._token.kind == "name":
            name = self._advance().text
            if not self._accept("("):
                return self._resolve(name, None)
            arguments = () if self._token.text == ")" else self._list()
            self._expect(")")
            return self._resolve(name, arguments)
        if self._token.text in _PREFIXES:
            function = _PREFIXES[self._advance().text]
            operand = self._term(_POWER)  # a sign binds more loosely than a power: -a^2 is -(a^2)
            if function == "neg" and isinstance(operand, Number):
                return Number(-operand.value)
            return Call(function, (operand,)) if function else operand
        if not self._accept("("):
            raise self._unexpected("a number, a name or '('")
        term = self._term(0)
        self._expect(")")
        return term

    def _read(self) -> _Token:
        match = next(self._matches, None)
        if match is None or match.lastgroup is None:
            return _Token("end", "", len(self._text))
        return _Token(match.lastgroup, match[match.lastgroup], match.start(match.lastgroup))

    def _advance(self) -> _Token:
        token, self._token = self._token, self._read()
        return token

    def _accept(self, sign: str) -> bool:
        return self._token.text == sign and bool(self._advance())

    def _expect(self, sign: str) -> None:
        if not self._accept(sign):
            raise self._unexpected(f"'{sign}'")

    def _unexpected(self, expected: str) -> Invalid:
        if self._token.kind == "end":
            return Invalid(f"expected {expected} at the end of {quoted(self._text)}", f"add {expected}")
        fix = f"put {expected} there"
        if expected == "an operator":
            fix = "remove it, or add its '('" if self._token.text == ")" else "to multiply, write *"
        cause = f"expected {expected} at {quoted(self._text[self._token.start :])}"
        return Invalid(cause, _HINTS.get(self._token.text, fix))
