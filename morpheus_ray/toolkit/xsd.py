"""A second opinion from an XSD 1.1 file that the user names, such as official Morpheus's own."""

from __future__ import annotations

import functools
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from lxml import etree

from morpheus_ray.toolkit.model_xml import parse_xml

if TYPE_CHECKING:
    from xmlschema import XMLSchema11

MAX_FINDINGS = 100
REASON_CHARS = 300


class UnusableSchema(Exception):
    pass


def schema_findings(xml: bytes, name: str, path: Path) -> list[str]:
    """Nothing for text that is not XML, which is reported elsewhere."""
    try:
        root = parse_xml(xml)
    except etree.XMLSyntaxError:
        return []
    etree.strip_tags(root, etree.Comment)
    return [
        f"{name}:{error.sourceline or 1}: schema: {(error.reason or error.message)[:REASON_CHARS]}"
        for error in islice(_load(path).iter_errors(cast(Any, root)), MAX_FINDINGS)
    ]


@functools.cache
def _load(path: Path) -> XMLSchema11:
    import xmlschema

    try:
        return xmlschema.XMLSchema11(str(path), validation="lax", allow="local")
    except (OSError, SyntaxError, xmlschema.XMLSchemaException) as error:
        raise UnusableSchema(f"MORPHEUS_XML_SCHEMA_PATH cannot be used: {str(error)[:REASON_CHARS]}") from None
