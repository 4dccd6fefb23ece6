"""Orders symbols by what defines them, and works out what each expression depends on."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from morpheus_ray.morpheusml.binding import Bound
from morpheus_ray.morpheusml.diagnostics import Diagnostics, Invalid, quoted
from morpheus_ray.morpheusml.functions import FUNCTIONS
from morpheus_ray.morpheusml.model import Call, Element, Expression, Granularity, Kind, Number, Read, Symbol, Term
from morpheus_ray.morpheusml.schema import Type
from morpheus_ray.morpheusml.syntax import MAX_DEPTH, SPLIT_UP

MAX_TERMS = 200_000

_DEFINING = ("value", "Expression", "delay")


@dataclass(frozen=True)
class _Summary:
    """Of terms with every function written out in full."""

    reads: frozenset[Symbol] = frozenset()
    granularity: Granularity = Granularity.GLOBAL
    is_random: bool = False
    depth: int = 0
    size: int = 0


def complete(bound: list[Bound], symbols: list[Symbol], diagnostics: Diagnostics) -> list[Symbol]:
    """Store every expression in its element, and return the symbols in order of initialisation."""
    summaries = _Summaries(bound, diagnostics)
    ordered = summaries.order(symbols)
    for symbol in ordered:
        summaries.add(symbol)
    for each in bound:
        slot = each.slot
        summary = summaries.of_bound(each)
        slot.element.values[slot.attribute.name] = Expression(
            slot.text, each.terms, diagnostics.place(slot.line), summary.reads, summary.granularity, summary.is_random
        )
    return ordered


def walk_terms(terms: Iterable[Term]) -> Iterator[tuple[Term, int]]:
    """Every subterm with its depth. It stops at the limit, as shorthands can repeat a subterm without bound."""
    stack = [(term, 1) for term in terms]
    for _ in range(MAX_TERMS + 1):
        if not stack:
            return
        term, depth = stack.pop()
        yield term, depth
        if not isinstance(term, Number):
            stack += [(argument, depth + 1) for argument in term.arguments]


class _Summaries:
    def __init__(self, bound: list[Bound], diagnostics: Diagnostics) -> None:
        self._diagnostics = diagnostics
        self._by_symbol: dict[Symbol, _Summary] = {}
        self._definitions: dict[Element, list[Bound]] = {}
        for each in bound:
            if each.slot.attribute.name in _DEFINING:
                self._definitions.setdefault(each.slot.element, []).append(each)

    def order(self, symbols: list[Symbol]) -> list[Symbol]:
        """Depth first, so that symbols stay in the order of the file wherever they can."""
        done: dict[Symbol, None] = {}
        for start in symbols:
            trail = {} if start in done else {start: self._sources(start)}
            while trail:
                symbol = next(reversed(trail))
                source = next(trail[symbol], None)
                if source is None:
                    done[trail.popitem()[0]] = None
                elif source in trail:
                    self._report_cycle(list(trail)[list(trail).index(source) :])
                elif source not in done:
                    trail[source] = self._sources(source)
        return list(done)

    def add(self, symbol: Symbol) -> None:
        definition = self._definition(symbol)
        if symbol.kind is Kind.COMPOSITE:
            parts = [self._by_symbol.get(source, _Summary()) for source in self._sources(symbol)]
            summary = _Summary(
                frozenset().union(*(part.reads for part in parts)),
                max(Granularity.CELL, *(part.granularity for part in parts)),
                any(part.is_random for part in parts),
                max(part.depth for part in parts),
                sum(part.size for part in parts),
            )
        elif symbol.kind is Kind.FUNCTION and definition:
            summary = self.of_bound(definition[0])
        elif symbol.kind is Kind.LOCAL and definition:  # an Intermediate is computed once, not written out
            body = self.of_bound(definition[0])
            summary = _Summary(body.reads, body.granularity, body.is_random)
        else:
            is_leaf = symbol.kind not in (Kind.LOCAL, Kind.FUNCTION)
            summary = _Summary(frozenset([symbol] if is_leaf else []), symbol.granularity)
        symbol.granularity = summary.granularity
        self._by_symbol[symbol] = summary

    def of_bound(self, bound: Bound) -> _Summary:
        try:
            summary = self._of_terms(bound.terms)
            if bound.repeated and self._of_terms(bound.repeated).is_random:
                raise Invalid(
                    "a random number cannot stand in the middle of a chained comparison", "draw it in an Intermediate"
                )
        except Invalid as error:
            if bound.slot.attribute.type is not Type.NEW_SYMBOL:
                self._diagnostics.invalid(bound.slot.line, bound.slot.label, error)
            return _Summary()
        return summary

    def _of_terms(self, terms: Iterable[Term]) -> _Summary:
        parts: dict[Symbol, _Summary] = {}
        is_random, deepest, size = False, 0, 0
        for term, depth in walk_terms(terms):
            size += 1
            if isinstance(term, Call):
                is_random |= FUNCTIONS[term.function].is_random
            elif isinstance(term, Read):
                part = parts[term.symbol] = self._by_symbol.get(term.symbol, _Summary())
                size, depth = size + part.size, depth + part.depth
            deepest = max(deepest, depth)
        if deepest > MAX_DEPTH:
            raise Invalid(
                f"with its functions written out, the expression is nested more than {MAX_DEPTH} deep", SPLIT_UP
            )
        if size > MAX_TERMS:
            raise Invalid(f"with its functions written out, the expression has more than {MAX_TERMS:,} terms", SPLIT_UP)
        return _Summary(
            frozenset().union(*(part.reads for part in parts.values())),
            max((part.granularity for part in parts.values()), default=Granularity.GLOBAL),
            is_random or any(part.is_random for part in parts.values()),
            deepest,
            size,
        )

    def _definition(self, symbol: Symbol) -> list[Bound]:
        is_supplied = symbol.kind is Kind.LOCAL and symbol.role
        return [] if is_supplied or not symbol.element else self._definitions.get(symbol.element, [])

    def _sources(self, symbol: Symbol) -> Iterator[Symbol]:
        yield from symbol.variants.values()
        if symbol.default:
            yield symbol.default
        terms = [term for definition in self._definition(symbol) for term in definition.terms]
        read = [term.symbol for term, _ in walk_terms(terms) if isinstance(term, Read)]
        yield from dict.fromkeys(reversed(read))

    def _report_cycle(self, cycle: list[Symbol]) -> None:
        element = next(symbol.element for symbol in cycle if symbol.element)
        names = [symbol.name for symbol in cycle if symbol.kind is not Kind.COMPOSITE]
        what = (
            "a function may not call itself" if cycle[0].kind is Kind.FUNCTION else "a value may not depend on itself"
        )
        cause = f"{element.tag}: {what}: {quoted(' -> '.join([*names, names[0]]))}"
        fix = "give one of them a plain number; for feedback over time, use a Variable or Property in a System"
        self._diagnostics.error(element.place.line, cause, fix)
