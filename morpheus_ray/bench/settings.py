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
