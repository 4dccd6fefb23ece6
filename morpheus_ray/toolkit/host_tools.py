"""The tools that the benchmark's host keeps to itself, and that a user's own agent needs as well."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field

from morpheus_ray.papers import CATEGORIES, Paper, PaperError, StagedPaper, Visual, rank_references, stage_paper
from morpheus_ray.papers.paper import read_file
from morpheus_ray.toolkit.arguments import RunId
from morpheus_ray.toolkit.calls import ToolFunction
from morpheus_ray.toolkit.folder import RunFolder
from morpheus_ray.toolkit.model_xml import as_file_content
from morpheus_ray.toolkit.results import ToolError, ToolResult
from morpheus_ray.toolkit.simulator import MODEL_FILE
from morpheus_ray.toolkit.tools import Toolkit
from morpheus_ray.toolkit.validation import Validation

PREVIEW_CHARS = 1000
CLOSEST_EXAMPLES = 3
FIGURE_MANIFEST = "paper_figure_manifest.json"
STAGED_FILES = ("paper.pdf", "paper.txt", "paper_visual_manifest.json", FIGURE_MANIFEST, "supplements")

PdfPath = Annotated[str, Field(description="A PDF among the papers, or in the run folder.")]


class Suggestions(BaseModel):
    scores: dict[str, float]
    """By category: how like the paper its closest example is, from 0 to 1."""
    selected_categories: list[str]
    closest_examples: list[str]


class PaperText(ToolResult):
    text_path: str
    pdf_path: str
    page_count: int
    text_chars: int
    text_preview: str
    reference_suggestions: Suggestions
    warnings: list[str]
    message: str = "Read text_path with read_file_text. Look at equations and tables with render_pdf_pages."


class PaperFigures(ToolResult):
    figure_count: int
    figure_pages: list[int]
    detection_method: str = "pymupdf_heuristic"
    warnings: list[str]
    manifest_path: str


class PaperVisuals(ToolResult):
    item_count: int
    figure_pages: list[int]
    table_pages: list[int]
    visual_pages: list[int]
    items: list[Visual]
    warnings: list[str]
    manifest_path: str


class ValidatedModel(Validation, ToolResult):
    pass


class HostToolkit(Toolkit):
    @property
    def tools(self) -> list[ToolFunction]:
        return [
            self.extract_paper_text,
            self.list_paper_visuals,
            *super().tools,
            self.read_pdf,
            self.list_paper_figures,
            self.validate_model_xml,
            self.capture_model_xml_version,
        ]

    async def extract_paper_text(self, pdf_path: PdfPath, run_id: RunId = None) -> PaperText:
        """Start here with a paper: copies it into the run as paper.pdf, and its text, by page, into paper.txt.

        A further PDF goes under supplements/.
        """

        def extract() -> PaperText:
            paper = _stage(self._run, pdf_path)
            return PaperText(
                text_path=self._run.relative(paper.text_path),
                pdf_path=self._run.relative(paper.pdf_path),
                page_count=paper.page_count,
                text_chars=len(paper.text),
                text_preview=paper.text[:PREVIEW_CHARS],
                reference_suggestions=self._suggestions(paper.text),
                warnings=paper.warnings,
            )

        return await self._in_thread(extract, run_id)

    async def read_pdf(self, pdf_path: PdfPath, run_id: RunId = None) -> PaperText:
        """The same as extract_paper_text."""
        return await self.extract_paper_text(pdf_path, run_id)

    async def list_paper_visuals(self, pdf_path: PdfPath, run_id: RunId = None) -> PaperVisuals:
        """List a paper's figures and tables, each with its page and the start of its caption."""
        paper = await self._in_thread(lambda: _stage(self._run, pdf_path), run_id)
        return PaperVisuals(**dict(paper.manifest), manifest_path=self._run.relative(paper.manifest_path))

    async def list_paper_figures(self, pdf_path: PdfPath, run_id: RunId = None) -> PaperFigures:
        """List the pages that have figures. list_paper_visuals tells more."""

        def list_figures() -> PaperFigures:
            paper = _stage(self._run, pdf_path)
            path = paper.manifest_path.with_name(FIGURE_MANIFEST)
            figures = PaperFigures(
                figure_count=sum(item.kind == "figure" for item in paper.manifest.items),
                figure_pages=paper.manifest.figure_pages,
                warnings=paper.warnings,
                manifest_path=self._run.relative(path),
            )
            path.write_text(figures.model_dump_json(indent=2), encoding="utf-8")
            return figures

        return await self._in_thread(list_figures, run_id)

    async def validate_model_xml(self, xml_content: str) -> ValidatedModel:
        """Validate a model without saving it. check_model gives the same problems more briefly."""
        content = as_file_content(xml_content, whole=False)
        return ValidatedModel(**dict(await self._in_thread(lambda: self._validate(content, MODEL_FILE))))

    def _suggestions(self, text: str) -> Suggestions:
        ranked = rank_references(text, hidden=self._library.hidden)
        scores: dict[str, float] = defaultdict(float)
        for example, score in ranked:
            scores[example.category] = max(scores[example.category], round(score, 3))
        closest = [example for example, score in ranked[:CLOSEST_EXAMPLES] if score > 0]
        return Suggestions(
            scores={category: scores[category] for category in CATEGORIES},
            selected_categories=list(dict.fromkeys(example.category for example in closest)) or ["Miscellaneous"],
            closest_examples=[f"references/{example.path}" for example in closest],
        )


def _stage(run: RunFolder, pdf_path: str) -> StagedPaper:
    """The run's first PDF is its paper. No later one replaces it, since a model may cite its pages."""
    source = run.source(pdf_path)
    run.confine(*STAGED_FILES)
    try:
        content = read_file(source)
        homes = (run.root, source.parent, run.root / "supplements" / source.stem)
        taken = {home: read_file(home / "paper.pdf") for home in homes if _has_paper(run, home)}
        home = next((home for home, pdf in taken.items() if pdf == content), None)
        home = home or next((home for home in homes[::2] if home not in taken), None)
        if home is None:
            raise ToolError(f"The run already has another supplement called {source.name}. Rename this one.")
        return stage_paper(Paper(source.stem, pdf_path, content), home)
    except PaperError as error:
        raise ToolError(str(error)) from None


def _has_paper(run: RunFolder, folder: Path) -> bool:
    return (folder == run.root or folder.parent == run.root / "supplements") and (folder / "paper.pdf").is_file()
