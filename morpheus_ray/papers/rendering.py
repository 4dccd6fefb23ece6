"""Draws a PDF's pages as PNG images."""

import math
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel

from morpheus_ray.papers.paper import PaperError, read_file
from morpheus_ray.papers.pdf import open_pdf

MIN_DPI = 20
MAX_DPI = 600
MAX_PAGE_PIXELS = 40_000_000
MAX_PAGE_SIDE = 8000
MAX_REQUEST_PIXELS = 500_000_000
MANIFEST_NAME = "paper_page_manifest.json"


class RenderedPage(BaseModel, frozen=True):
    page: int
    path: str
    """Relative to the folder that was rendered into."""


class PageListing(BaseModel):
    """What the manifest and the tool render_pdf_pages both say."""

    total_pages: int
    requested_pages: list[int] | None
    selected_pages: list[int]
    pages: list[RenderedPage]
    dpi: int
    warnings: list[str]
    manifest_path: str = MANIFEST_NAME


class RenderedPages(PageListing):
    """The content of paper_page_manifest.json."""

    version: int = 1
    ok: bool = True


def render_pages(
    pdf: Path, folder: Path, pages: Sequence[int] | None = None, dpi: int = 150, max_pages: int | None = None
) -> RenderedPages:
    """Writes paper_pages/page_NNNN.png and the manifest into `folder`. Pages count from 1; none given means all.

    A PDF other than `folder/paper.pdf` gets a subfolder, so that a supplement's pages do not replace the paper's.
    """
    if not MIN_DPI <= dpi <= MAX_DPI:
        raise PaperError(f"dpi must be from {MIN_DPI} to {MAX_DPI}, not {dpi}")
    if max_pages is not None and max_pages < 1:
        raise PaperError(f"max_pages must be at least 1, not {max_pages}")
    content, staged = read_file(pdf), folder / "paper.pdf"
    is_other_pdf = staged.exists() and read_file(staged) != content
    subfolder = f"paper_pages/{pdf.name}" if is_other_pdf else "paper_pages"

    with open_pdf(content, pdf.name) as document:
        total = document.page_count
        selected, warnings = _select(pages, total, max_pages)
        sizes = [(document[number - 1].rect.width, document[number - 1].rect.height) for number in selected]
        scales = [_scale(width, height, dpi) for width, height in sizes]
        pixels = sum(width * height * scale**2 for (width, height), scale in zip(sizes, scales, strict=True))
        if pixels > MAX_REQUEST_PIXELS:
            raise PaperError(
                f"{len(selected)} pages at {dpi} dpi are {pixels / 1e6:.0f} megapixels, over the limit of "
                f"{MAX_REQUEST_PIXELS / 1e6:.0f}; ask for fewer pages or a lower dpi"
            )
        (folder / subfolder).mkdir(parents=True, exist_ok=True)
        rendered = [RenderedPage(page=number, path=f"{subfolder}/page_{number:04d}.png") for number in selected]
        for page, scale in zip(rendered, scales, strict=True):
            if scale < dpi / 72:
                warnings.append(f"Page {page.page} is too large for {dpi} dpi and was drawn at {scale * 72:.0f} dpi.")
            image = document[page.page - 1].get_pixmap(matrix=(scale, 0, 0, scale, 0, 0)).tobytes("png")
            (folder / page.path).write_bytes(image)

    result = RenderedPages(
        total_pages=total,
        requested_pages=list(pages) if pages else None,
        selected_pages=selected,
        pages=rendered,
        dpi=dpi,
        warnings=warnings,
    )
    (folder / MANIFEST_NAME).write_text(result.model_dump_json(indent=2), encoding="utf-8")
    return result


def _select(pages: Sequence[int] | None, total: int, max_pages: int | None) -> tuple[list[int], list[str]]:
    wanted = list(dict.fromkeys(pages or range(1, total + 1)))
    selected = [number for number in wanted if 1 <= number <= total]
    warnings = []
    if outside := [number for number in wanted if not 1 <= number <= total]:
        warnings.append(f"There is no page {', '.join(map(str, outside[:20]))}: the pages are 1 to {total}.")
    if not selected:
        raise PaperError(warnings[0])
    if max_pages is not None and len(selected) > max_pages:
        warnings.append(f"Only the first {max_pages} of {len(selected)} pages were drawn.")
    return selected[:max_pages], warnings


def _scale(width: float, height: float, dpi: int) -> float:
    """Pixels per point: as asked, or as many as the limits allow for a poster."""
    width, height = max(width, 1), max(height, 1)
    return min(dpi / 72, math.sqrt(MAX_PAGE_PIXELS / (width * height)), MAX_PAGE_SIDE / max(width, height))
