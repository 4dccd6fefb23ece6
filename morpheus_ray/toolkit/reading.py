"""Text for an agent, a page at a time."""

from __future__ import annotations

import codecs
import io
from pathlib import Path
from typing import TextIO

from morpheus_ray.toolkit.model_xml import MAX_MODEL_BYTES, as_text
from morpheus_ray.toolkit.results import ToolError, ToolResult

MAX_CHARS = 250_000
SKIP_CHARS = 2**20
MAX_BYTES_PER_CHAR = 4
UTF_16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


class FileText(ToolResult):
    path: str
    text: str
    truncated: bool
    next_offset: int | None
    """The offset that reads on; None at the end."""


def read_page(file: Path, shown_as: str, max_chars: int, offset: int) -> FileText:
    """A negative offset counts from the end. Memory does not grow with the file."""
    if file.suffix.lower() == ".xml" and file.stat().st_size <= MAX_MODEL_BYTES:
        return page_of(io.StringIO(as_text(file.read_bytes())), shown_as, max_chars, offset)
    with file.open("rb") as raw:
        head = raw.read(8192)
        wide = UTF_16.get(head[:2])  # as a spreadsheet saves "Unicode text"
        if b"\0" in head and not wide:
            raise ToolError(f"{shown_as} is not UTF-8 text. Use render_pdf_pages or sample_output_images for pictures.")
        start = file.stat().st_size + offset * MAX_BYTES_PER_CHAR if offset < 0 else 0
        raw.seek(max(start, 2 if wide else 0))
        with io.TextIOWrapper(raw, encoding=wide or "utf-8-sig", errors="replace") as stream:
            return page_of(stream, shown_as, max_chars, offset)


def page_of(stream: TextIO, shown_as: str, max_chars: int, offset: int) -> FileText:
    if offset < 0:
        text = stream.read()[offset:]
        offset = -len(text)
    else:
        to_skip = offset
        while to_skip and (skipped := stream.read(min(to_skip, SKIP_CHARS))):
            to_skip -= len(skipped)
        text = stream.read(min(max_chars, MAX_CHARS) + 1)
    page = text[: min(max_chars, MAX_CHARS)]
    more = len(page) < len(text)
    return FileText(path=shown_as, text=page, truncated=more, next_offset=offset + len(page) if more else None)
