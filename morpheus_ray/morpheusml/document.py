"""From the bytes of a model file to a tree of nodes that know their lines."""

from __future__ import annotations

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field

from lxml import etree

from morpheus_ray.morpheusml.diagnostics import Diagnostics, quoted

MAX_BYTES = 64 * 2**20
MAX_TAGS = 1_000_000
MAX_NESTING = 32

_GZIP_MAGIC = b"\x1f\x8b"
_MARKUP = re.compile(
    rb"""<!\[CDATA\[.*?(?:\]\]>|\Z)
       | <!--(?P<comment>.*?)(?:-->|\Z)
       | <(?P<tag>[\w.:-]++(?:\s++[\w.:-]++\s*+=\s*+(?:"[^"]*+"|'[^']*+'))++)""",
    re.DOTALL | re.VERBOSE,
)
_ATTRIBUTE = re.compile(rb"""(\s++)([\w.:-]++)(\s*+=\s*+(?:"[^"]*+"|'[^']*+'))""")
_REPEATED = "--repeated-"
_SAVED_BY_REPETITION = ("Variable", "VariableVector", "DelayVariable")
_LATE_DECLARATION = re.compile(rb"\A(\s++)(<\?xml[^>]*+>)")


@dataclass(eq=False)
class Node:
    tag: str
    line: int
    attributes: dict[str, str] = field(default_factory=dict)
    text: str = ""
    children: list[Node] = field(default_factory=list)
    origin: Node | None = None  # of a node that was moved: the one in whose scope it is still read
    overridden: set[str] = field(default_factory=set)  # attributes that the user set, which may not be ignored

    def find_all(self, path: str) -> list[Node]:
        found = [self]
        for tag in filter(None, path.split("/")):
            found = [child for parent in found for child in parent.children if child.tag == tag]
        return found

    def find(self, path: str) -> Node | None:
        return next(iter(self.find_all(path)), None)

    def ensure(self, path: str) -> Node:
        """The first node at a path, made if need be."""
        node = self
        for tag in filter(None, path.split("/")):
            if not node.find(tag):
                node.children.append(Node(tag, node.line))
            node = node.find_all(tag)[0]
        return node

    def take(self, *tags: str) -> list[Node]:
        """Remove and return the children with these tags."""
        taken = [child for child in self.children if child.tag in tags]
        self.children = [child for child in self.children if child.tag not in tags]
        return taken

    def walk(self) -> Iterator[Node]:
        yield self
        for child in self.children:
            yield from child.walk()


def read_document(source: str | bytes, diagnostics: Diagnostics) -> Node:
    content = source.encode(errors="replace") if isinstance(source, str) else _unpacked(source, diagnostics)
    if len(content) > MAX_BYTES:
        raise diagnostics.fatal(1, f"the model is larger than {MAX_BYTES >> 20} MB")
    if content.count(b"<") > MAX_TAGS:
        raise diagnostics.fatal(1, f"the model has more than {MAX_TAGS:,} tags")
    if not content.strip():
        raise diagnostics.fatal(1, "the file is empty")
    parser = etree.XMLParser(
        resolve_entities=False,
        no_network=True,
        load_dtd=False,
        remove_pis=True,
        encoding="utf-8" if isinstance(source, str) else None,
    )
    try:
        root = etree.fromstring(_with_morpheus_leniency(content), parser)
    except etree.XMLSyntaxError as error:
        raise diagnostics.fatal(error.lineno or 1, _explain(error)) from None
    if root.getroottree().docinfo.doctype:
        raise diagnostics.fatal(1, "a model may not have a DOCTYPE or declare entities")
    return _node(root, diagnostics, depth=1)


def _unpacked(content: bytes, diagnostics: Diagnostics) -> bytes:
    if not content.startswith(_GZIP_MAGIC):
        return content
    try:
        return gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise diagnostics.fatal(1, f"the gzip file is damaged: {error}") from None


def _with_morpheus_leniency(content: bytes) -> bytes:
    """Unlike XML, Morpheus takes `--` in a comment, `<` in a value, a repeated attribute, and a late declaration."""

    def repair(match: re.Match[bytes]) -> bytes:
        if match["tag"]:
            return b"<" + _with_distinct_attributes(match["tag"].replace(b"<", b"&lt;"))
        if match["comment"] and match[0].endswith(b"-->"):
            return b"<!--" + match["comment"].replace(b"-", b" ") + b"-->"
        return match[0]

    return _MARKUP.sub(repair, _LATE_DECLARATION.sub(rb"\2\1", content))


def _with_distinct_attributes(tag: bytes) -> bytes:
    seen: set[bytes] = set()

    def rename(match: re.Match[bytes]) -> bytes:
        suffix = f"{_REPEATED}{match.start()}".encode() if match[2] in seen else b""
        seen.add(match[2])
        return match[1] + match[2] + suffix + match[3]

    return _ATTRIBUTE.sub(rename, tag)


def _add_attribute(node: Node, written_name: str, value: str, diagnostics: Diagnostics) -> None:
    name = written_name.partition(_REPEATED)[0]
    if name not in node.attributes:
        node.attributes[name] = value
    elif name == "value" and node.tag in _SAVED_BY_REPETITION:
        node.attributes[name] = value
        diagnostics.warn(node.line, f"{node.tag} repeats 'value', as in a checkpoint of Morpheus; the last one is used")
    elif value != node.attributes[name]:
        diagnostics.warn(node.line, f"{node.tag} repeats {quoted(name)}; the first one is used")


def _explain(error: etree.XMLSyntaxError) -> str:
    cause = " ".join(str(error.msg).split())
    if error.code == etree.ErrorTypes.ERR_NAME_REQUIRED:
        cause += "; in an expression, write < as &lt; and && as 'and'"
    return f"this is not well-formed XML: {cause}"


def _node(source: etree._Element, diagnostics: Diagnostics, depth: int) -> Node:
    line = source.sourceline or 1
    if depth > MAX_NESTING:
        raise diagnostics.fatal(line, f"elements are nested more than {MAX_NESTING} deep")
    node = Node(str(source.tag).rpartition("}")[2], line)
    for name, value in source.items():
        if not name.startswith("{"):
            _add_attribute(node, name, value.strip(), diagnostics)
    node.text = "".join([source.text or "", *(child.tail or "" for child in source)]).strip()
    for child in source:
        content = child.text or ""
        if isinstance(child.tag, str) and child.tag != "Disabled":
            node.children.append(_node(child, diagnostics, depth + 1))
        elif isinstance(child.tag, str):
            diagnostics.warn(child.sourceline or line, "this part is disabled and is left out")
        elif content.lstrip().startswith("<Disabled>"):
            first_line = (child.sourceline or line) - content.count("\n")  # a comment's line is its last
            diagnostics.warn(max(first_line, line), "this part is disabled and is left out")
    return node
