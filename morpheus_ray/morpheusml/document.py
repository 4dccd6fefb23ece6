"""From the bytes of a model file to a tree of nodes that know their lines."""

from __future__ import annotations

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from lxml import etree

from morpheus_ray.morpheusml.diagnostics import Diagnostics, quoted
from morpheus_ray.morpheusml.problems import ModelError

MAX_BYTES = 64 * 2**20
MAX_TAGS = 1_000_000
MAX_NESTING = 32

_HEAD = 2**16  # bytes, enough to reach the root element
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
_MISMATCH = re.compile(r"tag mismatch: (\S+) line (\d+) and (\S+)")

_MALFORMED = "this is not well-formed XML"
_SHRINK = "keep cells and field values in TIFF or CSV files beside the model"
_DISABLED = "this part is disabled and is left out", "enable it, or delete it"
_XML_FIXES = {
    "ERR_NAME_REQUIRED": "in an expression, write < as &lt; and && as 'and'; in other text, write & as &amp;",
    "ERR_DOCUMENT_EMPTY": "the file must begin with <?xml or <MorpheusModel: remove what comes before, such as a "
    "Markdown fence, or decode the file if it is Base64",
    "ERR_DOCUMENT_END": "remove what follows </MorpheusModel>",
    "ERR_TAG_NOT_FINISHED": "add the missing end tags; the file may have been cut short",
    "ERR_COMMENT_NOT_FINISHED": "end the comment with -->",
    "ERR_ATTRIBUTE_NOT_STARTED": 'put the value in straight quotes, as in value="1"',
    "ERR_ATTRIBUTE_WITHOUT_VALUE": 'write attributes as name="value"; in an expression, write < as &lt;',
    "ERR_GT_REQUIRED": "end the tag with > or />; in an expression, write < as &lt;",
    **dict.fromkeys(
        ("ERR_UNDECLARED_ENTITY", "ERR_ENTITYREF_SEMICOL_MISSING"), "write the character itself, and & as &amp;"
    ),
    **dict.fromkeys(("ERR_INVALID_ENCODING", "ERR_INVALID_CHAR", "ERR_UNSUPPORTED_ENCODING"), "save the file as UTF-8"),
}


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
        raise diagnostics.fatal(1, f"the model is larger than {MAX_BYTES >> 20} MB", _SHRINK)
    if content.count(b"<") > MAX_TAGS:
        raise diagnostics.fatal(1, f"the model has more than {MAX_TAGS:,} tags", _SHRINK)
    if not content.strip():
        raise diagnostics.fatal(1, "the file is empty", "start from one of the reference examples")
    root = _parse(_with_morpheus_leniency(content), "utf-8" if isinstance(source, str) else None, diagnostics)
    if root.getroottree().docinfo.doctype:
        raise diagnostics.fatal(
            content.partition(b"<!DOCTYPE")[0].count(b"\n") + 1 if b"<!DOCTYPE" in content else 1,
            "a model may not have a DOCTYPE or declare entities",
            "remove the DOCTYPE; use Constants for shared values",
        )
    return _node(root, diagnostics, depth=1)


def source_lines(source: str | bytes) -> list[str]:
    """The lines that messages count, decoded as the parser decodes them, or as UTF-8 if it makes out nothing."""
    if isinstance(source, bytes):
        content, encoding = source, "utf-8"
        with suppress(ModelError, etree.XMLSyntaxError, LookupError):
            content = _unpacked(source, Diagnostics(""))
            head = etree.fromstring(content[:_HEAD], etree.XMLParser(resolve_entities=False, recover=True))
            encoding = codecs.lookup(head.getroottree().docinfo.encoding).name if head is not None else encoding
        encoding = "utf-16" if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else encoding
        source = content[:MAX_BYTES].decode(encoding, errors="replace")
    return source.removeprefix("\ufeff").split("\n")


def _unpacked(content: bytes, diagnostics: Diagnostics) -> bytes:
    if not content.startswith(_GZIP_MAGIC):
        return content
    try:
        return gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise diagnostics.fatal(1, f"the gzip file is damaged: {error}", "copy or save it again") from None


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
        diagnostics.warn(
            node.line,
            f"{node.tag} repeats 'value', as in a checkpoint of Morpheus, and the last one is used",
            "keep only one",
        )
    elif value != node.attributes[name]:
        diagnostics.warn(node.line, f"{node.tag} repeats {quoted(name)}, and the first one is used", "keep only one")


def _parse(content: bytes, encoding: str | None, diagnostics: Diagnostics) -> etree._Element:
    """End tags that are only misspelt are errors too, but the rest of the model can be checked without them."""
    parser = etree.XMLParser(
        resolve_entities=False, no_network=True, load_dtd=False, remove_pis=True, encoding=encoding
    )
    with suppress(etree.XMLSyntaxError):
        return etree.fromstring(content, parser)
    faults, lines = list(parser.error_log.filter_from_errors()), content.split(b"\n")
    mismatches = [(fault.line, match) for fault in faults if (match := _MISMATCH.search(fault.message))]
    for line, match in mismatches:
        if 0 < line <= len(lines):
            lines[line - 1] = lines[line - 1].replace(f"</{match[3]}>".encode(), f"</{match[1]}>".encode(), 1)
    try:
        root = etree.fromstring(b"\n".join(lines), parser)
    except etree.XMLSyntaxError:
        raise diagnostics.fatal(faults[0].line or 1, *_explain(faults[0])) from None
    for line, match in mismatches:
        diagnostics.error(line, _misplaced_end(match), f"write </{match[1]}> here")
    return root


def _misplaced_end(match: re.Match[str]) -> str:
    return f"{_MALFORMED}: </{match[3]}> stands where the <{match[1]}> of line {match[2]} must end"


def _explain(fault: etree._LogEntry) -> tuple[str, str]:
    if match := _MISMATCH.search(fault.message):
        return _misplaced_end(match), f"close that element with </{match[1]}> or />, or remove a stray end tag"
    fix = _XML_FIXES.get(fault.type_name, f"mend it near column {fault.column}")
    return f"{_MALFORMED}: {' '.join(fault.message.split())}", fix


def _node(source: etree._Element, diagnostics: Diagnostics, depth: int) -> Node:
    line = source.sourceline or 1
    if depth > MAX_NESTING:
        raise diagnostics.fatal(
            line, f"elements are nested more than {MAX_NESTING} deep", "look for end tags that come too late"
        )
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
            diagnostics.warn(child.sourceline or line, *_DISABLED)
        elif content.lstrip().startswith("<Disabled>"):
            first_line = (child.sourceline or line) - content.count("\n")  # a comment's line is its last
            diagnostics.warn(max(first_line, line), *_DISABLED)
    return node
