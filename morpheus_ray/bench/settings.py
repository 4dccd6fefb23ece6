"""What a benchmark is asked to do. Standard library only, because the command line takes its defaults from here."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from morpheus_ray.engine.launch import EngineName
    from morpheus_ray.providers import ModelSettings

MODE = "morpheus_mcp"
MAX_DESCRIPTION_CHARACTERS = 100_000


class BenchmarkError(Exception):
    """The benchmark cannot start. The message is meant for the user."""


class AgentKind(StrEnum):
    LLM = "llm"
    BASELINE = "baseline"
    ORACLE = "oracle"


@dataclass(frozen=True)
class PaperSelection:
    files: tuple[Path, ...] = ()
    papers_dir: Path | None = None
    focus_dir: Path | None = None
    focus: str | None = None
    """Replaces every paper's focus text; "" turns them off."""
    supplements: tuple[Path, ...] = ()
    start_at_paper: str | None = None
    max_papers: int | None = None
    description: str | None = None
    """Takes the place of papers."""

    def __post_init__(self) -> None:
        if self.description is None:
            return
        if self.files or self.papers_dir or self.focus_dir or self.start_at_paper:
            raise BenchmarkError("--describe takes the place of papers. To add a PDF to it, use --supplement.")
        if not 0 < len(self.description.strip()) <= MAX_DESCRIPTION_CHARACTERS:
            raise BenchmarkError(f"--describe needs a text of 1 to {MAX_DESCRIPTION_CHARACTERS:,} characters.")
        if len({path.name.casefold() for path in self.supplements}) < len(self.supplements):
            raise BenchmarkError("Two supplements have the same name. Rename one.")


@dataclass(frozen=True)
class JobSettings:
    """All that a session host needs to know, and the same for every job."""

    agent: AgentKind = AgentKind.BASELINE
    model: ModelSettings | None = None
    engine: EngineName = "builtin"
    max_turns: int = 5
    morpheus_run_timeout_ms: int = 3_600_000
    page_render_dpi: int = 150
    representative_output_frames: int = 5

    def __post_init__(self) -> None:
        if self.agent is AgentKind.LLM and self.model is None:
            raise BenchmarkError("--agent llm needs --model, such as --model openai:gpt-5.")
        if self.agent is not AgentKind.LLM and self.model is not None:
            raise BenchmarkError(f"--agent {self.agent} uses no language model. Give either it or --model.")


@dataclass(frozen=True)
class Settings:
    papers: PaperSelection = PaperSelection()
    job: JobSettings = JobSettings()
    results_dir: Path = Path("benchmark_runs")
    repetitions: int = 1
    max_concurrent_jobs: int | None = None
    """None means one for each CPU of the cluster."""

    def __post_init__(self) -> None:
        if self.papers.description is not None and self.job.agent is AgentKind.ORACLE:
            raise BenchmarkError("--agent oracle needs a paper with a known solution, and not --describe.")
