"""A model's file written anew, with the overrides and the seed of a launch in it."""

from __future__ import annotations

from lxml import etree

from morpheus_ray.engine.launch import Launch
from morpheus_ray.morpheusml.diagnostics import Diagnostics
from morpheus_ray.morpheusml.document import MAX_BYTES, Node, read_document
from morpheus_ray.morpheusml.overrides import override
from morpheus_ray.morpheusml.problems import ModelError


def as_written(launch: Launch, diagnostics: Diagnostics) -> Node:
    with launch.model_file.open("rb") as file:
        return read_document(file.read(MAX_BYTES + 1), diagnostics)


def as_launched(launch: Launch) -> Node:
    diagnostics = Diagnostics(str(launch.model_file))
    root = as_written(launch, diagnostics)
    override(root, launch.overrides, diagnostics)
    if launch.seed is not None:
        root.ensure("Time/RandomSeed").attributes["value"] = str(launch.seed)
    if diagnostics.errors:
        raise ModelError(*diagnostics.errors)
    return root


def to_bytes(root: Node, launch: Launch) -> bytes:
    try:
        return etree.tostring(_to_xml(root), encoding="UTF-8", xml_declaration=True, pretty_print=True)
    except ValueError as error:
        cause = f"an override cannot be written as XML: {error}"
        raise Diagnostics(str(launch.model_file)).fatal(root.line, cause) from None


def _to_xml(node: Node) -> etree._Element:
    element = etree.Element(node.tag, node.attributes)
    element.text = node.text or None
    element.extend(map(_to_xml, node.children))
    return element
