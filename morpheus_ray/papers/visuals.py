"""Finds a paper's figures and tables, so that an agent knows which pages to look at."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal

from pydantic import BaseModel

from morpheus_ray.papers.pages import Line, Page

SNIPPET_CHARACTERS = 240

_LABEL = re.compile(
    r"""\s*(?P<label>
        (?:(?:supplementa(?:ry|l)|supporting|extended\ data|appendix|S\d+\ \w+)\s+)?
        (?:(?:figure|fig|table|tab)\.?\s*(?:[A-Z]?\.?\d+(?:[.-]\d+)?|(?-i:[IVX]+|[A-Z])\b)
          |S\d+\s+(?:figure|fig|table))
    )(?P<rest>.*)""",
    re.IGNORECASE | re.VERBOSE,
)
# "Fig. 2. The model", "Table 1: Inputs", "Fig. 1 Effect of" and a label alone; not "Table 1 shows" or "Fig. 2b)".
_AFTER_CAPTION_LABEL = re.compile(r"\s*(?:$|[.:|\u2013\u2014-](?!\d))|\s+[A-Z]")
# Supplements often set "S11" alone beside a picture, and its caption without a label.
_BARE_LABEL = re.compile(r"\s*S\d{1,2}[.:)]?\s*")
PICTURE_SHARE = 0.08


class Visual(BaseModel, frozen=True):
    kind: Literal["figure", "table"]
    label: str | None
    page: int
    caption_snippet: str
    detection_method: Literal["caption", "embedded_image", "vector_drawing", "aligned_columns"]
    confidence: Literal["high", "medium"]


class VisualManifest(BaseModel, frozen=True):
    """The content of paper_visual_manifest.json."""

    version: int = 1
    ok: bool = True
    page_count: int
    item_count: int
    figure_pages: list[int]
    table_pages: list[int]
    visual_pages: list[int]
    pages_without_text: list[int]
    items: list[Visual]
    warnings: list[str]


def list_visuals(pages: Sequence[Page], warnings: Sequence[str]) -> VisualManifest:
    items = [item for page in pages for item in _visuals_on(page)]
    return VisualManifest(
        page_count=len(pages),
        item_count=len(items),
        figure_pages=sorted({item.page for item in items if item.kind == "figure"}),
        table_pages=sorted({item.page for item in items if item.kind == "table"}),
        visual_pages=sorted({item.page for item in items}),
        pages_without_text=[page.number for page in pages if not page.has_text],
        items=items,
        warnings=list(warnings),
    )


def _visuals_on(page: Page) -> list[Visual]:
    """Captions are the evidence. A picture or table without one, such as a table's second page, is listed unnamed."""
    items = list(_captions(page))
    if page.image_share > PICTURE_SHARE and not any(item.kind == "figure" for item in items):
        items += _bare_labels(page)
    kinds = {item.kind for item in items}
    method: Literal["embedded_image", "vector_drawing", "aligned_columns"] | None = None
    if "figure" not in kinds and page.image_share > PICTURE_SHARE:
        method = "embedded_image"
    elif "table" not in kinds and _table_rows(page.lines) >= 4 and "figure" not in kinds:
        method = "aligned_columns"
    elif not kinds and page.shapes > 400:
        method = "vector_drawing"
    if method:
        items.append(
            Visual(
                kind="table" if method == "aligned_columns" else "figure",
                label=None,
                page=page.number,
                caption_snippet="",
                detection_method=method,
                confidence="medium",
            )
        )
    return items


def _captions(page: Page) -> Iterator[Visual]:
    seen = set()
    for index, line in enumerate(page.lines):
        match = _LABEL.match(line.text)
        if not (match and _AFTER_CAPTION_LABEL.match(match["rest"])):
            continue
        # Inside a paragraph, a sentence that ends in "Fig. 2." can wrap so that it looks like a caption.
        if not line.starts_paragraph and page.lines[index - 1].text[-1:].islower():
            continue
        label = " ".join(match["label"].split())
        if label in seen:
            continue
        seen.add(label)
        is_table = "tab" in label.lower()
        is_shown = _table_rows(page.lines) >= 2 if is_table else page.image_share > 0.01 or page.shapes >= 10
        yield Visual(
            kind="table" if is_table else "figure",
            label=label,
            page=page.number,
            caption_snippet=_snippet(page.lines[index : index + 6], label),
            detection_method="caption",
            confidence="high" if is_shown else "medium",
        )


def _bare_labels(page: Page) -> list[Visual]:
    """A supplement's page number looks the same, but is the page's own number or has no sentence after it."""
    found = {
        int(line.text.strip(" \tS.:)")): _snippet(page.lines[index : index + 6], line.text)
        for index, (line, following) in enumerate(pairwise(page.lines))
        if line.starts_paragraph
        and _BARE_LABEL.fullmatch(line.text)
        and following.text.lstrip()[:1].isupper()
        and len(following.text.split()) >= 5
    }
    return [
        Visual(
            kind="figure",
            label=f"S{number}",
            page=page.number,
            caption_snippet=snippet,
            detection_method="caption",
            confidence="medium",
        )
        for number, snippet in sorted(found.items())
        if number != page.number
    ]


def _table_rows(lines: Sequence[Line]) -> int:
    """Lines with three or more cells, one of them a number."""
    return sum(line.text.count("\t") >= 2 and bool(re.search(r"\t[-\u2212~]?\d", line.text)) for line in lines)


def _snippet(lines: Sequence[Line], label: str) -> str:
    words = lines[0].text.split()
    for line in lines[1:]:
        if line.starts_paragraph and len(words) > len(label.split()):
            break
        words += line.text.split()
    return " ".join(words)[:SNIPPET_CHARACTERS]
