"""Which stored and built-in symbols a part of a model reads and writes."""

from __future__ import annotations

from collections.abc import Iterator

from morpheus_ray.morpheusml.model import Element, Expression, Kind, Symbol
from morpheus_ray.morpheusml.schema import Access, Type


def reads(element: Element) -> frozenset[Symbol]:
    """What the element and its descendants read. One that depends on where cells are reads `cell.center`."""
    found = set(_accessed(element, (Access.READ, Access.UPDATE)))
    if any(each.declaration and each.declaration.senses_cells for each in element.walk()):
        found.update(symbol for symbol in _builtins(element) if symbol.role == "cell.center")
    return frozenset(found)


def writes(element: Element) -> frozenset[Symbol]:
    """What the element and its descendants write. One that moves, adds or removes cells writes what describes them."""
    found = set(_accessed(element, (Access.WRITE, Access.UPDATE)))
    if any(each.declaration and each.declaration.moves_cells for each in element.walk()):
        found.update(symbol for symbol in _builtins(element) if symbol.role.startswith(("cell.", "celltype.size")))
    return frozenset(found)


def _accessed(element: Element, accesses: tuple[Access, ...]) -> Iterator[Symbol]:
    for each in element.walk():
        for attribute in each.declaration.attributes if each.declaration else ():
            value = each.values.get(attribute.name)
            if isinstance(value, Expression) and attribute.access in accesses and attribute.type is not Type.NEW_SYMBOL:
                yield from value.reads


def _builtins(element: Element) -> Iterator[Symbol]:
    scope = element.scope
    while scope.parent:
        scope = scope.parent
    for symbol in scope.symbols.values():
        yield from (each for each in (symbol, *symbol.variants.values()) if each.kind is Kind.BUILTIN)
