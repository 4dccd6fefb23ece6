"""The little that the tools read from a model's XML themselves, which must work on a model that does not load."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

from lxml import etree

from morpheus_ray.morpheusml import Place, Problem
from morpheus_ray.toolkit.folder import RunFolder
from morpheus_ray.toolkit.results import ToolError

MAX_MODEL_BYTES = 10 * 2**20
MAX_SIDE_BYTES = 256 * 2**20
NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"


def parse_xml(xml: bytes, *, recover: bool = False) -> etree._Element:
    return etree.fromstring(xml, etree.XMLParser(resolve_entities=False, no_network=True, recover=recover))


def skim(xml: bytes) -> etree._Element:
    """As much of the document as can be made out, which may be nothing."""
    try:
        root = parse_xml(xml, recover=True)
    except etree.XMLSyntaxError:
        root = None
    return etree.Element("nothing") if root is None else root


def literal_stop_time(root: etree._Element) -> float | None:
    stop = root.find("Time/StopTime")
    value = "" if stop is None else stop.get("value", "").strip()
    return float(value) if re.fullmatch(NUMBER, value) else None


def as_file_content(text: str) -> bytes:
    """An agent's text as a UTF-8 file, without a Markdown fence and whatever encoding it declares."""
    text = text.lstrip("\ufeff").strip()
    if text.startswith("```"):
        text = text.partition("\n")[2].removesuffix("```").strip()
    if "<MorpheusModel" not in text or not re.search(r"</MorpheusModel\s*>", text):
        raise ToolError("Give the whole model, from <MorpheusModel> to </MorpheusModel>. Nothing was written.")
    text = re.sub(r"""\A(<\?xml[^>]*?encoding\s*=\s*["'])[^"']*""", r"\1UTF-8", text)
    content = text.encode(errors="replace") + b"\n"
    if len(content) > MAX_MODEL_BYTES:
        raise ToolError(f"A model may have {MAX_MODEL_BYTES // 2**20} MiB at most. Nothing was written.")
    return content


def escapes(root: etree._Element, file: str) -> Iterator[Problem]:
    """Where a model reaches out of its folder, which official Morpheus would let it do."""
    for element in root.iter(etree.Element):
        place = Place(file, element.sourceline or 1)
        if element.tag == "External":
            yield Problem(place, "External runs shell commands, which a model may not do")
        for name in ("path", "filename", "file-name"):
            path = PureWindowsPath(element.get(name, ""))  # It knows both kinds of slash.
            if path.anchor or ".." in path.parts:
                yield Problem(place, f"{element.tag!s}/@{name} must be a relative path inside the model's folder")


def side_files(root: etree._Element, model: Path, run: RunFolder) -> dict[str, bytes]:
    """The files that the model reads. One that is missing is left for the engine to report."""
    files: dict[str, bytes] = {}
    room = MAX_SIDE_BYTES
    for element in root.iter(etree.Element):
        if written := element.get("path") or element.get("filename"):
            name = posixpath.normpath(written.replace("\\", "/"))
            file = run.resolve(f"{run.relative(model.parent)}/{name}")
            if name not in files and file.is_file():
                if (room := room - file.stat().st_size) < 0:
                    raise ToolError(f"A model's side files may have {MAX_SIDE_BYTES // 2**20} MiB in all.")
                files[name] = file.read_bytes()
    return files
