"""`--set name=value`: changes a model's values before it is parsed."""

from __future__ import annotations

import re
from collections.abc import Mapping

from morpheus_ray.morpheusml.diagnostics import Diagnostics, Invalid, listed, nearest, quoted
from morpheus_ray.morpheusml.document import Node

_STEP = re.compile(r"(?P<tag>[^\[]+)(\[(?P<position>[1-9][0-9]{0,8})\])?")


def override(root: Node, overrides: Mapping[str, str], diagnostics: Diagnostics) -> None:
    """A name is a symbol, or the path of an attribute such as `Time/StopTime/@value`."""
    for name, value in overrides.items():
        try:
            (_set_attribute if "@" in name else _set_symbol)(root, name.strip(), value.strip())
        except Invalid as error:
            diagnostics.invalid(root.line, f"cannot set {quoted(name)}", error)


def _set_attribute(root: Node, name: str, value: str) -> None:
    path, _, attribute = name.partition("@")
    nodes = [root]
    for step in filter(None, path.split("/")):
        nodes = [child for parent in nodes for child in _children(parent, step)]
    if not nodes:
        raise Invalid(
            f"the model has no element at {quoted(path)}",
            "give the tags from the root, as in Time/StopTime/@value or CPM/Interaction/Contact[2]/@value",
        )
    for node in nodes:
        node.attributes[attribute] = value
        node.overridden.add(attribute)


def _children(parent: Node, step: str) -> list[Node]:
    """As in XPath, `Contact[2]` is its parent's second Contact."""
    if not (match := _STEP.fullmatch(step)):
        return []
    children = parent.find_all(match["tag"])
    return children[int(match["position"]) - 1 :][:1] if match["position"] else children


def _set_symbol(root: Node, name: str, value: str) -> None:
    settable = [node for node in root.walk() if "symbol" in node.attributes and _has_value(node)]
    named = [node for node in settable if node.attributes["symbol"] == name]
    if not named:
        names = [node.attributes["symbol"] for node in settable]
        raise Invalid("no symbol of this name has a value", nearest(name, names, 3) or f"choose from {listed(names)}")
    named = [node for node in named if node in root.ensure("Global").children] or named
    if len(named) > 1:
        raise Invalid(
            f"it is declared on lines {', '.join(str(node.line) for node in named)}, and not once in Global",
            "let these read one Constant in Global, and set that",
        )
    named[0].attributes["value"] = value
    named[0].take("Data", "TIFFReader")


def _has_value(node: Node) -> bool:
    return "value" in node.attributes or node.tag in ("Field", "VectorField", "MembraneProperty")
