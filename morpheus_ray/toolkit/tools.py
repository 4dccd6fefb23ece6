"""The nine modelling tools, bound to one run. Their docstrings and annotations are what an agent is told."""

import asyncio
import io
from collections.abc import Awaitable, Callable, Collection
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import Field

from morpheus_ray.toolkit import versions
from morpheus_ray.toolkit.attempts import AttemptSummary, find_attempt, list_attempts
from morpheus_ray.toolkit.folder import RunFolder
from morpheus_ray.toolkit.library import PREFIX, Library, ReferenceList, ReferenceText
from morpheus_ray.toolkit.model_xml import as_file_content
from morpheus_ray.toolkit.pictures import PaperPages, SampledImages, sample_images, show_pages
from morpheus_ray.toolkit.reading import MAX_CHARS, FileText, page_of, read_page
from morpheus_ray.toolkit.results import ToolError, ToolResult
from morpheus_ray.toolkit.running import ModelRun, Order, PendingAttempt, SimulationSettings
from morpheus_ray.toolkit.score import TechnicalEvaluation, evaluate
from morpheus_ray.toolkit.simulator import MODEL_FILE, Simulator
from morpheus_ray.toolkit.validation import validate_model

T = TypeVar("T")

RunId = Annotated[str | None, Field(description="Not needed: the tools work on your own run.")]
AttemptId = Annotated[str | None, Field(description="Such as attempt_002. Default: the latest.")]
Count = Annotated[int, Field(ge=1)]


class Toolkit:
    def __init__(
        self,
        run_dir: Path,
        simulator: Simulator,
        *,
        run_id: str | None = None,
        hidden_references: Collection[str] = (),
        simulation: SimulationSettings | None = None,
    ) -> None:
        self._run = RunFolder(run_dir, run_id)
        self._simulator = simulator
        self._settings = simulation or SimulationSettings()
        self._library = Library(hidden_references)
        self._one_at_a_time = asyncio.Lock()

    @property
    def tools(self) -> list[Callable[..., Awaitable[ToolResult]]]:
        return [
            self.read_file_text,
            self.render_pdf_pages,
            self.list_references,
            self.read_reference,
            self.write_model_xml,
            self.run_morpheus_model,
            self.summarize_morpheus_run,
            self.sample_output_images,
            self.evaluate_technical_run,
        ]

    async def read_file_text(
        self,
        path: Annotated[str, Field(description="Relative to the run folder, such as paper.txt.")],
        max_chars: Count = 50_000,
        offset: Annotated[
            int, Field(ge=-MAX_CHARS, description="The character to start at. A negative one counts from the end.")
        ] = 0,
    ) -> FileText:
        """Read a text file of your run: the paper, a supplement, a model, a log or a CSV.

        While next_offset is not null there is more: call again with it as offset.
        """

        def read() -> FileText:
            if path.startswith(PREFIX) and not self._run.resolve(path).is_file():
                category, _, name = path.removeprefix(PREFIX).partition("/")
                reference = self._library.read(category, name)
                return page_of(io.StringIO(reference.content), reference.path, max_chars, offset)
            file = self._run.file(path)
            return read_page(file, self._run.relative(file), max_chars, offset)

        return await self._in_thread(read)

    async def render_pdf_pages(
        self,
        pdf_path: Annotated[str, Field(description="paper.pdf, or a PDF under supplements/.")],
        run_id: RunId = None,
        pages: Annotated[list[int] | None, Field(description="Counted from 1. Default: all.")] = None,
        dpi: int = 150,
        max_pages: Count | None = None,
    ) -> PaperPages:
        """Look at pages of a PDF, for its figures, equations and tables. One call shows up to 10 as images."""
        return await self._in_thread(lambda: show_pages(self._run, pdf_path, pages, dpi, max_pages), run_id)

    async def list_references(
        self,
        category: Annotated[str | None, Field(description="CPM, PDE, ODE, Multiscale or Miscellaneous.")] = None,
    ) -> ReferenceList:
        """List the example models, and the manual of MorpheusML."""
        return await self._in_thread(lambda: self._library.list(category))

    async def read_reference(self, category: str, name: str, max_chars: Count = MAX_CHARS) -> ReferenceText:
        """Read an example model, or the manual of every element that you can use.

        The manual is morpheusml-language.md in the category Miscellaneous.
        """
        return await self._in_thread(lambda: self._library.read(category, name, max_chars))

    async def write_model_xml(
        self,
        xml_content: Annotated[str, Field(description="The whole MorpheusML document.")],
        run_id: RunId = None,
        file_name: Annotated[str, Field(description="model.xml is the model that is scored.")] = MODEL_FILE,
    ) -> versions.WrittenModel:
        """Save a model and check it. It is saved even if invalid; fix validation.errors before you run it."""

        def write() -> versions.WrittenModel:
            path, content = versions.writable_model(self._run, file_name), as_file_content(xml_content)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
            name = self._run.relative(path)
            return versions.WrittenModel(
                xml_path=name,
                version_path=self._run.relative(versions.add_version(self._run, content)),
                validation=validate_model(content, name, path.parent).compact(),
            )

        return await self._in_thread(write, run_id)

    async def run_morpheus_model(
        self,
        xml_path: Annotated[str, Field(description="Usually model.xml.")],
        run_id: RunId = None,
        threads: Count | None = None,
        attempt_id: Annotated[str | None, Field(description="Default: the next free one.")] = None,
        timeout_ms: Annotated[Count | None, Field(description="Can only shorten the time limit.")] = None,
    ) -> ModelRun:
        """Simulate a saved model in a new attempt folder, and wait for the result."""
        return await self._simulate(Order(xml_path, threads, attempt_id, timeout_ms), run_id)

    async def summarize_morpheus_run(self, run_id: RunId = None, attempt_id: AttemptId = None) -> AttemptSummary:
        """Tell how far an attempt got, which files it wrote, and how its logs end."""
        return await self._in_thread(lambda: find_attempt(self._run.root, attempt_id).summary(), run_id)

    async def sample_output_images(
        self,
        run_id: RunId = None,
        limit: Annotated[int, Field(ge=1, le=60, description="How many frames.")] = 5,
        create_contact_sheet: Annotated[bool, Field(description="Also show them side by side.")] = False,
        attempt_id: AttemptId = None,
    ) -> SampledImages:
        """Look at an attempt's frames, evenly spaced from first to last, and at its first and last logger plot."""
        return await self._in_thread(
            lambda: sample_images(self._run, find_attempt(self._run.root, attempt_id), limit, create_contact_sheet),
            run_id,
        )

    async def evaluate_technical_run(self, run_id: RunId = None, attempt_id: AttemptId = None) -> TechnicalEvaluation:
        """Score model.xml and an attempt from 0 to 7: whether it ran to the end and wrote its outputs."""
        return await self._in_thread(lambda: evaluate(self._run, attempt_id), run_id)

    async def capture_model_xml_version(self) -> versions.CapturedVersion:
        """For the host: keep model.xml as a new version if it differs from the last one."""
        return await self._in_thread(lambda: versions.capture_version(self._run))

    async def rerun_final_model(self) -> ModelRun:
        """For the host: run model.xml with the threads of its newest successful attempt, and the full time limit."""

        def threads() -> int | None:
            digest = versions.sha256(self._run.file(MODEL_FILE).read_bytes())
            commands = (attempt.command for attempt in reversed(list_attempts(self._run.root)))
            return next((c.threads for c in commands if c.return_code == 0 and c.input_xml_sha256 == digest), None)

        return await self._simulate(Order(MODEL_FILE, await self._in_thread(threads), started_by="host"))

    async def _simulate(self, order: Order, run_id: str | None = None) -> ModelRun:
        pending = await self._in_thread(lambda: PendingAttempt(self._run, self._settings, order), run_id)
        if pending.refusal:
            return await self._in_thread(pending.refuse)
        result = await self._simulator.simulate(pending.request, pending.folder)
        return await self._in_thread(lambda: pending.finish(result))

    async def _in_thread(self, work: Callable[[], T], run_id: str | None = None) -> T:
        """Many sessions share the event loop, so no file is touched on it."""
        self._run.check_id(run_id)
        async with self._one_at_a_time:
            try:
                return await asyncio.to_thread(work)
            except OSError as error:
                raise ToolError(f"{Path(error.filename or 'A file').name[:200]}: {error.strerror or error}") from error
