"""Checks nodes against the declarations, and builds elements with their scopes and plain values."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass

from morpheus_ray.morpheusml.diagnostics import Diagnostics, Invalid, listed, nearest, quoted
from morpheus_ray.morpheusml.document import Node
from morpheus_ray.morpheusml.elements import CELL_TYPE, ROOT, parents
from morpheus_ray.morpheusml.model import Element, Scope, Vector
from morpheus_ray.morpheusml.schema import OPTIONAL, REQUIRED, Attribute, Declaration, Opens, Type
from morpheus_ray.morpheusml.skeletons import placeholder, skeleton
from morpheus_ray.morpheusml.syntax import NUMBER

_LABELS = ("name", "tags")  # any element may carry these
_SHORT_MEANING = 60
_FLAGS = {"true": True, "1": True, "false": False, "0": False}
_SIGNED_NUMBER = re.compile(rf"[-+]?{NUMBER}")
_PLAIN_TYPES = (Type.TEXT, Type.CHOICE, Type.FLAG, Type.INTEGER, Type.NUMBER, Type.TRIPLE)


@dataclass(eq=False)
class Slot:
    """An attribute that can be given its value only once every symbol is known."""

    element: Element
    attribute: Attribute
    text: str
    line: int
    inner_scope: Scope  # that of the element's children
    is_output: bool

    @property
    def label(self) -> str:
        return f"{self.element.tag}/{'' if self.attribute.is_child else '@'}{self.attribute.name}"


@dataclass
class Structure:
    root: Element
    cell_types: list[Element]
    slots: list[Slot]


def build_structure(root: Node, diagnostics: Diagnostics) -> Structure:
    return _Builder(root, diagnostics).structure


def split_numbers(text: str) -> list[str] | None:
    """The parts of `1, 2, 3` or `1 2 3`, if all are numbers."""
    parts = re.split(r"\s*+,\s*+|\s++", text)
    return parts if all(map(_SIGNED_NUMBER.fullmatch, parts)) else None


class _Builder:
    def __init__(self, root: Node, diagnostics: Diagnostics) -> None:
        self._diagnostics = diagnostics
        self._slots: list[Slot] = []
        self._elements: dict[Node, Element] = {}
        self._global_scope = Scope(None)
        self._cell_type_scopes = {node: Scope(self._global_scope) for node in root.find_all("CellTypes/CellType")}
        self._scopes_by_name = {node.attributes.get("name"): scope for node, scope in self._cell_type_scopes.items()}
        self._inner_scopes: list[Scope] = []
        top = self._element((root,), ROOT, None, self._global_scope, is_output=False)
        for scope in self._inner_scopes:  # outer ones come first
            scope.cell_type = scope.parent.cell_type if scope.parent else None
        for node, element in self._elements.items():
            if node.origin in self._elements and node.origin:
                element.scope = self._elements[node.origin].scope
        self.structure = Structure(top, top.find_all("CellTypes/CellType"), self._slots)

    def _element(
        self, path: tuple[Node, ...], declaration: Declaration, parent: Element | None, scope: Scope, is_output: bool
    ) -> Element:
        node = path[-1]
        if declaration.scope_of:
            scope = self._scopes_by_name.get(_named_type(path, declaration.scope_of), scope)
        inner = scope
        if declaration is CELL_TYPE:
            inner = self._cell_type_scopes[node]
        elif declaration.opens is not Opens.NOTHING:
            self._inner_scopes.append(inner := Scope(scope))
        own = inner if declaration.opens is Opens.FOR_ITSELF else scope
        element = Element(node.tag, self._diagnostics.place(node.line), own, parent, declaration=declaration)
        self._elements[node] = element
        if declaration is CELL_TYPE:
            inner.cell_type = element
        is_output = is_output or declaration.is_output

        element.values.update({label: node.attributes[label] for label in _LABELS if label in node.attributes})
        for attribute in declaration.attributes:
            if written := self._written(node, attribute, declaration):
                self._fill(Slot(element, attribute, *written, inner, is_output))
        self._report_unknown_attributes(node, declaration)
        for child, child_declaration in self._children(node, declaration):
            element.children.append(self._element((*path, child), child_declaration, element, inner, is_output))
        return element

    def _written(self, node: Node, attribute: Attribute, declaration: Declaration) -> tuple[str, int] | None:
        """An attribute's text, or else its default, and its line."""
        holder = node.find(attribute.name if attribute.is_child else attribute.on)
        text = None
        if holder:
            text = holder.text if attribute.is_child or not attribute.name else holder.attributes.get(attribute.name)
        if holder and text is not None and (text or attribute.default != OPTIONAL):
            return text, holder.line
        if attribute.default == REQUIRED:
            what = f"a child {attribute.spelling}" if attribute.is_child else f"the attribute '{attribute.name}'"
            self._diagnostics.error(node.line, f"{node.tag} needs {what}", _how_to_add(node, attribute, declaration))
        return None if attribute.default in (REQUIRED, OPTIONAL) else (attribute.default, node.line)

    def _fill(self, slot: Slot) -> None:
        if slot.attribute.type not in _PLAIN_TYPES:
            self._slots.append(slot)
            return
        slot.element.values.pop(slot.attribute.name, None)
        try:
            slot.element.values[slot.attribute.name] = _plain_value(slot.attribute, slot.text)
        except Invalid as error:
            self._diagnostics.invalid(slot.line, slot.label, error)

    def _report_unknown_attributes(self, node: Node, declaration: Declaration) -> None:
        attributes = declaration.attributes
        self._report_extras(node, [each.name for each in attributes if not each.is_child and not each.on])
        if node.text and all(each.name for each in attributes):
            self._diagnostics.warn(
                node.line,
                f"{node.tag}: the text {quoted(node.text)} is ignored",
                f"remove it, or write {skeleton(declaration)}",
            )
        for holder in (node.find(each.name) for each in attributes if each.is_child):
            if holder:
                self._report_extras(holder, [each.name for each in attributes if each.on == holder.tag])
                for child in holder.children:
                    self._diagnostics.warn(
                        child.line, f"{holder.tag} holds only text, so {quoted(child.tag)} is ignored", "remove it"
                    )

    def _report_extras(self, node: Node, known: list[str]) -> None:
        for name in node.attributes:
            if name in known or name in _LABELS:
                continue
            cause = f"{node.tag} has no attribute {quoted(name)}"
            if name in node.overridden:
                self._diagnostics.error(node.line, f"{cause} to set", _replacement(name, known))
            elif self._diagnostics.takes_warnings:
                self._diagnostics.warn(node.line, f"{cause}, so it is ignored", _replacement(name, known))

    def _children(self, node: Node, declaration: Declaration) -> list[tuple[Node, Declaration]]:
        allowed = {child.declaration.tag: child for child in declaration.children}
        texts = [attribute.name for attribute in declaration.attributes if attribute.is_child]
        first_lines: dict[str, int] = {}
        found = []
        for child in node.children:
            rule = allowed.get(child.tag)
            if not rule and child.tag not in texts:
                self._report_stranger(child, declaration, [*allowed, *texts])
            elif child.tag in first_lines and not (rule and rule.is_repeated):
                cause = (
                    f"{node.tag} takes one {child.tag}, that of line {first_lines[child.tag]}, so this one is ignored"
                )
                self._diagnostics.warn(child.line, cause, "join the two, or remove one")
            else:
                first_lines.setdefault(child.tag, child.line)
                if rule:
                    found.append((child, rule.declaration))
        for tag, rule in allowed.items():
            if tag not in first_lines and rule.is_required:
                self._diagnostics.error(
                    node.line, f"{node.tag} needs a child <{tag}>", f"add {skeleton(rule.declaration)}"
                )
            elif tag not in first_lines and rule.is_implied:
                found.append((Node(tag, node.line), rule.declaration))
        given = [tag for tag in declaration.one_of if any(tag in allowed or each.text for each in node.find_all(tag))]
        if declaration.one_of and len(given) != 1:
            options = ", ".join(f"<{tag}>" for tag in declaration.one_of)
            self._diagnostics.error(
                node.line,
                f"{node.tag} needs exactly one of {options}, and not an empty one",
                "remove all but one" if given else "add one",
            )
        return found

    def _report_stranger(self, child: Node, parent: Declaration, known: list[str]) -> None:
        if child.tag == "Annotation":
            return
        if reason := parent.refuses.get(child.tag):
            self._diagnostics.error(child.line, f"{child.tag} is refused: {reason}", "remove it")
        elif parent.is_closed:
            self._diagnostics.error(
                child.line, f"{parent.tag} cannot hold {quoted(child.tag)}", _advice(child.tag, known)
            )
        elif self._diagnostics.takes_warnings:
            cause = f"{parent.tag} has no child {quoted(child.tag)}, so it is ignored"
            self._diagnostics.warn(child.line, cause, _advice(child.tag, known))


def _advice(tag: str, known: list[str]) -> str:
    homes = {parent.tag: None for each, holders in parents().items() if each.tag == tag for parent in holders}
    homes |= {each.tag: None for each in parents() if any(part.spelling == f"<{tag}>" for part in each.attributes)}
    return f"remove it, or move it to {' or '.join(homes)}" if homes else _replacement(tag, known)


def _replacement(name: str, known: list[str]) -> str:
    return nearest(name, known) or (f"remove it, or use one of {listed(known, 60)}" if known else "remove it")


def _how_to_add(node: Node, attribute: Attribute, declaration: Declaration) -> str:
    fix = f"add {placeholder(attribute)}"
    known = {*_LABELS, *(each.name for each in declaration.attributes)}
    if strangers := [name for name in node.attributes if name not in known]:
        fix += f" in place of {listed(strangers)}"
        fix += f". {declaration.tag}: {declaration.meaning}" if len(declaration.meaning) <= _SHORT_MEANING else ""
    return fix


def _named_type(path: tuple[Node, ...], attribute_path: str) -> str:
    holder_path, _, attribute = attribute_path.rpartition("/")
    holder = path[-2] if holder_path == ".." else path[-1].find(holder_path)
    return holder.attributes.get(attribute, "") if holder else ""


def _options(attribute: Attribute) -> str:
    return "one of " + ", ".join(f"'{option}'" for option in dict.fromkeys(attribute.choices.values()))


def _plain_value(attribute: Attribute, text: str) -> str | bool | int | float | Vector:
    match attribute.type:
        case Type.CHOICE:
            if option := attribute.choices.get(text.lower() if attribute.any_case else text):
                return option
            raise Invalid(
                f"{quoted(text)} is not {_options(attribute)}", nearest(text, attribute.choices) or "write one of those"
            )
        case Type.FLAG:
            if text.lower() not in _FLAGS:
                raise Invalid(f"{quoted(text)} is neither true nor false", "write true or false")
            return _FLAGS[text.lower()]
        case Type.TRIPLE:
            parts = split_numbers(text)
            if parts is None or len(parts) not in (2, 3):
                raise Invalid(f"{quoted(text)} is not three numbers", "write plain numbers as `x, y, z`")
            x, y, z = (_number(attribute, part) for part in [*parts, "0"][:3])
            return x, y, z
        case Type.NUMBER:
            return _number(attribute, text)
        case Type.INTEGER:
            value = _number(attribute, text)
            if re.fullmatch("[0-9]{1,19}", text) and int(text) < 2**63:
                return int(text)  # A seed may have more digits than a float keeps.
            if not value.is_integer() or abs(value) > 2**53:
                raise Invalid(f"{quoted(text)} is not a whole number of at most 15 digits", "round it")
            return int(value)
        case _:
            return text


def _number(attribute: Attribute, text: str) -> float:
    if not _SIGNED_NUMBER.fullmatch(text) or math.isinf(value := float(text)):
        raise Invalid(
            f"{quoted(text)} is not a number", "write a plain number such as 2 or 0.5, without symbols or units"
        )
    if attribute.least is not None and value < attribute.least:
        raise Invalid(f"{quoted(text)} is less than {attribute.least:g}", f"write {attribute.least:g} or more")
    return value
