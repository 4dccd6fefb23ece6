"""The numbers in a model, each with the source that a comment beside it claims."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from lxml import etree

from morpheus_ray.morpheusml.elements import parents
from morpheus_ray.morpheusml.schema import Type

PAPER, DESCRIPTION, GUESSED, UNACCOUNTED = "paper", "description", "guessed", "not accounted for"
TEXT = ""  # stands for an element's own text, among its attributes

# These say how a model is shown, saved or started, and not what it is.
_NO_PARAMETERS = frozenset(
    ["Description", "Analysis", "Annotation", "Disabled", "RandomSeed", "SaveInterval", "Data", "Cell"]
)
_NUMERIC = (Type.INTEGER, Type.NUMBER, Type.TRIPLE, Type.SCALAR, Type.VECTOR, Type.EITHER)
_NAMING = ("symbol", "symbol-ref", "type1", "type2", "type", "boundary", "field", "name")
_LITERAL = re.compile(r"(?<![\w.])(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_SQUARE = re.compile(r"\^\s*2(?![\d.])")
_CLAIM = re.compile(
    r"""(?:^|;)\s*(?:(?P<attribute>[\w-]+)\s*:\s*)?
    (?:(?P<source>guessed\b|description\b|supplements/[^\s,;:"]+)[\s,]*|(?=page\s*\d|p\.\s*\d))
    (?:(?:page|p\.)\s*(?P<page>\d{1,6})\b)?
    (?P<rest>(?:"[^"]*"|\u201c[^\u201d]*\u201d|[^;])*)""",
    re.IGNORECASE | re.VERBOSE,
)
_QUOTE = re.compile(r'"([^"]*)"|\u201c([^\u201d]*)\u201d')


@dataclass(frozen=True)
class Claim:
    source: str = UNACCOUNTED
    page: int | None = None
    quote: str = ""
    note: str = ""


@dataclass(frozen=True)
class Parameter:
    name: str
    value: str
    line: int
    meaning: str
    claim: Claim


def numbers_in(value: str) -> list[float]:
    """The numbers that somebody chose: in a formula, 0, 1 and a square are only its structure."""
    is_formula = re.search(r"[^\W\d]", _LITERAL.sub("", value))
    numbers = [float(text) for text in _LITERAL.findall(_SQUARE.sub("", value) if is_formula else value)]
    return [number for number in numbers if number and not (is_formula and number == 1)]


def list_parameters(root: etree._Element) -> list[Parameter]:
    return [each for section in root.iterchildren(etree.Element) for each in _parameters(section, [], Claim())]


def _parameters(element: etree._Element, path: list[str], inherited: Claim) -> Iterator[Parameter]:
    tag = str(element.tag)
    if tag in _NO_PARAMETERS:
        return
    claims = dict(_claims(element))
    default = claims.get(None, inherited)
    names = [element.attrib[name] for name in _NAMING if name in element.attrib]
    path = [*path, tag + (f"[{', '.join(names[: 1 + (tag == 'Contact')])}]" if names else "")]
    text = "".join([element.text or "", *(child.tail or "" for child in element)])
    for attribute, written in (*element.items(), (TEXT, text)):
        value = " ".join(written.split())
        is_chosen_zero = tag in ("Constant", "Contact") and attribute == "value" and _LITERAL.fullmatch(value)
        if not _is_wording(tag, attribute) and (numbers_in(value) or is_chosen_zero):
            yield Parameter(
                name="/".join([*(path[1:] or path), *[f"@{attribute}"] * (attribute not in (TEXT, "value"))]),
                value=value,
                line=element.sourceline or 1,
                meaning=element.get("name", "") if "symbol" in element.attrib else "",
                claim=claims.get(attribute.casefold(), default),
            )
    for child in element.iterchildren(etree.Element):
        yield from _parameters(child, path, default)


def _is_wording(tag: str, attribute: str) -> bool:
    return (
        attribute in ("name", "tags") or (tag, attribute) in _wordings() or (tag, attribute) == ("Population", "size")
    )


@functools.cache
def _wordings() -> frozenset[tuple[str, str]]:
    """Attributes whose digits are no quantity, such as a solver's name or a file's."""
    declared = [((each.tag, one.name), one.type in _NUMERIC) for each in parents() for one in each.attributes]
    return frozenset({key for key, _ in declared} - {key for key, is_numeric in declared if is_numeric})


def _claims(element: etree._Element) -> Iterator[tuple[str | None, Claim]]:
    """By attribute; None is the whole element with all that it holds."""
    for comment in _comments(element):
        for found in _CLAIM.finditer(" ".join(comment.split())):
            source, attribute = found["source"] or PAPER, (found["attribute"] or "source").casefold()
            quote = _QUOTE.search(found["rest"])
            yield (
                None if attribute == "source" else attribute,
                Claim(
                    source=source if "/" in source else source.casefold(),
                    page=int(found["page"]) if found["page"] else None,
                    quote=quote[0][1:-1] if quote else "",
                    note=_QUOTE.sub("", found["rest"], count=1).strip(" ,:."),
                ),
            )


def _comments(element: etree._Element) -> list[str]:
    """Those on lines of their own just above the element, then those that follow its start or end on the same line."""

    def is_comment(node: etree._Element) -> bool:
        return isinstance(node, etree._Comment)

    def ends_a_line(comment: etree._Element) -> bool:
        before, parent = comment.getprevious(), comment.getparent()
        return "\n" not in ((before.tail if before is not None else parent.text if parent is not None else "") or "")

    above = list(
        takewhile(lambda node: is_comment(node) and not ends_a_line(node), element.itersiblings(preceding=True))
    )
    beside = [
        comment
        for nodes in (element.iterchildren(), element.itersiblings())
        for comment in takewhile(lambda node: is_comment(node) and ends_a_line(node), nodes)
    ]
    return [comment.text or "" for comment in (*reversed(above), *beside)]
