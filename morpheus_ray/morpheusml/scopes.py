"""Fills the scopes with declared, built-in and composite symbols."""

from __future__ import annotations

from morpheus_ray.morpheusml.diagnostics import Diagnostics, Invalid, listed, nearest, quoted
from morpheus_ray.morpheusml.functions import CONSTANTS
from morpheus_ray.morpheusml.model import Element, Granularity, Kind, Scope, Symbol
from morpheus_ray.morpheusml.schema import Opens, Type
from morpheus_ray.morpheusml.structure import Slot, Structure

CELL_SYMBOLS = {
    "cell.id": "Cell ID",
    "cell.type": "Cell type",
    "cell.center": "Cell center",
    "cell.volume": "Cell volume",
    "cell.surface": "Cell surface",
    "cell.length": "Cell length",
    "cell.orientation": "Cell orientation",
    "cell.eccentricity": "Cell eccentricity",
}
_CELL_VECTORS = ("cell.center", "cell.orientation")
_OF_MEDIA_TOO = ("cell.id", "cell.type", "cell.center")
_REDEFINABLE = "cell.eccentricity"  # not built into every release, so models declare their own

_GRANULARITY: dict[Kind | str, Granularity] = {
    Kind.PROPERTY: Granularity.CELL,
    Kind.FIELD: Granularity.SITE,
    Kind.MEMBRANE: Granularity.MEMBRANE,
    "space": Granularity.SITE,
    "membrane_space": Granularity.MEMBRANE,
}


class SymbolTable:
    def __init__(self, structure: Structure, diagnostics: Diagnostics) -> None:
        self._diagnostics = diagnostics
        self._global = structure.root.scope
        self._functions: dict[Element | None, Symbol] = {}
        self.symbols: list[Symbol] = []
        self.declared: dict[Slot, Symbol] = {}
        self.cell_types: dict[str, Element] = {}
        for cell_type in structure.cell_types:
            self._add_cell_type(cell_type)
        for slot in structure.slots:
            if slot.attribute.type is Type.NEW_SYMBOL:
                self._declare(slot)
        for slot in structure.slots:
            if slot.attribute.type in (Type.CELL_TYPE, Type.CELL_TYPES):
                self._refer_to_cell_types(slot)
        if structure.cell_types:
            self._add_cell_symbols(structure.cell_types)
        self._compose(structure.cell_types)

    def add(self, symbol: Symbol, line: int) -> None:
        earlier = symbol.scope.symbols.setdefault(symbol.name, symbol)
        if earlier is not symbol:
            where = f"declared on line {earlier.element.place.line}" if earlier.element else "built in"
            self._diagnostics.error(
                line, f"the symbol {quoted(symbol.name)} is already {where}", "rename or remove this one"
            )
        self.symbols.append(symbol)

    def _add_cell_type(self, cell_type: Element) -> None:
        if not cell_type.has("name"):
            return
        name, line = cell_type.string("name"), cell_type.place.line
        if len(name.split()) != 1:
            fix = f"write {quoted('_'.join(name.split()) or 'cells')}, here and wherever it is used"
            self._diagnostics.error(line, f"CellType: the name {quoted(name)} must be one word, without spaces", fix)
        if (earlier := self.cell_types.setdefault(name, cell_type)) is not cell_type:
            self._diagnostics.error(
                line, f"CellType: line {earlier.place.line} already uses the name {quoted(name)}", "rename one"
            )
            return
        for part in ("id", "size"):
            symbol = Symbol(f"celltype.{name}.{part}", Kind.BUILTIN, self._global, Granularity.GLOBAL)
            symbol.element, symbol.role = cell_type, f"celltype.{part}"
            self.add(symbol, line)

    def _declare(self, slot: Slot) -> None:
        element, definition = slot.element, slot.attribute.defines
        assert definition and element.declaration
        if not slot.text:
            self._diagnostics.error(slot.line, f"{slot.label}: the name is empty", "give it a name")
            return
        if slot.text in CONSTANTS:
            cause = f"in expressions {quoted(slot.text)} is always the built-in {CONSTANTS[slot.text]:g}"
            self._diagnostics.warn(slot.line, f"{slot.label}: {cause}", "rename or remove it")
        scope = slot.inner_scope if definition.is_inner else element.scope
        if element.declaration.opens is Opens.FOR_ITSELF and scope.parent:
            scope = scope.parent
        granularity = _GRANULARITY.get(definition.role or definition.kind, Granularity.GLOBAL)
        symbol = Symbol(
            slot.text,
            definition.kind,
            scope,
            Granularity.CELL if definition.is_inner else granularity,
            definition.is_vector,
            element,
            "" if definition.is_inner else element.values.get("name", ""),
            definition.role,
        )
        self.add(symbol, slot.line)
        self.declared[slot] = symbol
        if definition.kind is Kind.FUNCTION:
            self._functions[element] = symbol
        elif function := self._functions.get(element.parent):
            function.parameters += (symbol,)

    def _refer_to_cell_types(self, slot: Slot) -> None:
        is_list = slot.attribute.type is Type.CELL_TYPES
        try:
            found = [self._cell_type(name.strip()) for name in (slot.text.split(",") if is_list else [slot.text])]
        except Invalid as error:
            self._diagnostics.invalid(slot.line, slot.label, error)
        else:
            slot.element.values[slot.attribute.name] = found if is_list else found[0]

    def _cell_type(self, name: str) -> Element:
        if name not in self.cell_types:
            others = f", or use one of {listed(self.cell_types)}" if self.cell_types else ""
            fix = nearest(name, self.cell_types) or f"declare it in CellTypes{others}"
            raise Invalid(f"there is no cell type {quoted(name)}", fix)
        return self.cell_types[name]

    def _add_cell_symbols(self, cell_types: list[Element]) -> None:
        """One symbol serves all cell types. Only where a model gives the medium its own value is it a variant."""
        scopes: list[Scope] = [self._global, *(cell_type.scope for cell_type in cell_types)]
        for name, description in CELL_SYMBOLS.items():
            rivals = [scope.symbols[name] for scope in scopes if name in scope.symbols]
            if rivals and name == _REDEFINABLE:
                continue
            builtin = Symbol(name, Kind.BUILTIN, self._global, Granularity.CELL, name in _CELL_VECTORS)
            builtin.description, builtin.role = description, name
            self.symbols.append(builtin)
            if not rivals:
                self._global.symbols[name] = builtin
                continue
            for cell_type in cell_types:
                if name in _OF_MEDIA_TOO or cell_type.values.get("class") != "medium":
                    rival = cell_type.scope.symbols.setdefault(name, builtin)
                    if rival.element:
                        self._diagnostics.error(
                            rival.element.place.line, f"the symbol '{name}' is already built in", "rename or remove it"
                        )

    def _compose(self, cell_types: list[Element]) -> None:
        for cell_type in cell_types:
            for name, variant in cell_type.scope.symbols.items():
                composite = self._global.symbols.get(name)
                if composite is None or composite.kind is not Kind.COMPOSITE:
                    first = composite or variant
                    composite = Symbol(
                        name, Kind.COMPOSITE, self._global, Granularity.CELL, first.is_vector, default=composite
                    )
                    self._global.symbols[name] = composite
                    self.symbols.append(composite)
                if variant.is_vector != composite.is_vector:
                    cause = f"the symbol {quoted(name)} is a vector in one scope and a scalar in another"
                    self._diagnostics.error((variant.element or cell_type).place.line, cause, "rename one of them")
                composite.variants[cell_type] = variant
                default = composite.default.description if composite.default else ""
                composite.description = composite.description or variant.description or default
