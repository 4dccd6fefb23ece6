"""Every setting of a benchmark, under its key in `benchmark.config.json`. A flag is one of these, given otherwise."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from morpheus_ray.engine.launch import EngineName
from morpheus_ray.home_paths import expanded
from morpheus_ray.providers.settings import ReasoningEffort
from morpheus_ray.results.location_field import LocationField
from morpheus_ray.yaml_files import Misplaced

MAX_DESCRIPTION_CHARACTERS = 100_000
LONGEST_MS = 366 * 86_400_000

Mode = Literal["python_web", "morpheus_cli", "morpheus_cli_docs", "morpheus_skill", "morpheus_mcp"]
AgentKind = Literal["llm", "codex", "command", "baseline", "oracle"]


def _word(value: object) -> object:
    return value.strip().lower().replace("-", "_") if isinstance(value, str) else value


def _each_once(value: object) -> object:
    if isinstance(value, list | tuple):
        return [item for index, item in enumerate(value) if item not in value[:index]]
    return [] if value is None else [value]


def _words(value: object) -> object:
    return _each_once([_word(item) for item in value] if isinstance(value, list | tuple) else _word(value))


ANY_CASE, ONE_OR_MORE, WORDS = BeforeValidator(_word), BeforeValidator(_each_once), BeforeValidator(_words)
NOT_A_SWITCH = BeforeValidator(lambda value: str(value).lower() if isinstance(value, bool) else value)
"""Else true would count as 1."""
Texts = Annotated[tuple[str, ...], ONE_OR_MORE]
Paths = Annotated[tuple[Path, ...], ONE_OR_MORE]
Count = Annotated[int, Field(ge=1, le=10_000), NOT_A_SWITCH]
Milliseconds = Annotated[int, Field(ge=1, le=LONGEST_MS), NOT_A_SWITCH]
Amount = Annotated[float, Field(ge=0, le=1e9), NOT_A_SWITCH]


class Config(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True, extra="forbid", frozen=True
    )

    preset: Annotated[Literal["published"] | None, ANY_CASE] = None

    papers: Paths = ()
    papers_dir: Path | None = None
    describe: str | None = None
    focus: str | None = None
    """Replaces every paper's focus text; "" turns them off."""
    benchmark_focus_dir: Path | None = None
    supplements: Paths = ()
    start_at_paper: str | None = None
    max_papers: Count | None = None

    benchmark_modes: Annotated[tuple[Mode, ...], WORDS, Field(min_length=1)] = ("morpheus_mcp",)
    benchmark_repetitions: Count = 1
    protocol: Annotated[Literal["cycles", "time_limit"], ANY_CASE] = "cycles"
    max_turns_per_paper: Count = 5
    codex_turn_timeout_ms: Milliseconds = 5_400_000
    total_time_limit_ms: Milliseconds = 14_400_000
    finalization_reserve_ms: Annotated[int, Field(ge=0)] = 600_000

    agent: Annotated[tuple[AgentKind, ...], WORDS] = ()
    model: Texts = ()
    base_url: str | None = None
    reasoning_effort: Annotated[ReasoningEffort | None, ANY_CASE] = None
    request_timeout_ms: Milliseconds = 1_200_000
    agent_command: str | None = None
    agent_name: str | None = None
    agent_paths: Paths = ()
    agent_env: Texts = ()
    agent_endpoints: Texts = ()
    page_render_dpi: Annotated[int, Field(ge=36, le=600)] = 150
    representative_output_frames: Annotated[int, Field(ge=1, le=20)] = 5

    skill_paths: Paths = ()
    codex_allowed_env_vars: Texts = ()
    codex_approval_policy: Annotated[Literal["never"], ANY_CASE] = "never"
    codex_windows_sandbox_mode: Annotated[Literal["elevated", "unelevated"], ANY_CASE] = "unelevated"
    mcp_tool_timeout_ms: Milliseconds | None = None
    search_url: str | None = None
    blocked_hosts: Texts = ()
    sandbox_memory_mb: Annotated[int, Field(ge=256)] = 4096

    max_cost: Annotated[Amount, Field(gt=0)] | None = None
    prices: Texts = ()
    max_concurrent_requests: Count | None = None
    codex_quota_fallback_enabled: bool = True
    codex_quota_fallback_wait_minutes: Amount = 300
    codex_quota_max_retries: Annotated[int, Field(ge=0, le=10_000)] = 3
    codex_quota_retry_buffer_seconds: Amount = 61

    engine: Annotated[EngineName, ANY_CASE] = "builtin"
    morpheus_run_timeout_ms: Milliseconds = 3_600_000
    morpheus_num_threads: Annotated[int, Field(ge=1, le=1024)] = 1
    morpheus_xml_schema_path: Path | None = None

    biological_scoring_model: str | None = None
    judge_base_url: str | None = None
    biological_scoring_reasoning_effort: Annotated[ReasoningEffort | None, ANY_CASE] = None
    biological_scoring_turn_timeout_ms: Milliseconds | None = None

    results_dir: LocationField = Path("benchmark_runs")
    address: str | None = Field(default=None, exclude=True)
    """Of a Ray cluster to join. It says where keys go, so a stored run does not keep it."""
    max_concurrent_jobs: Count | None = None
    """None means one for each CPU of the cluster."""
    analysis: bool = True

    # Morpheus.AI's keys that have nothing to act on here.
    mcp_command: Texts = Field(default=(), exclude=True)
    bridge_tool_timeout_ms: Milliseconds | None = Field(default=None, exclude=True)
    codex_quota_job_cost_percent: Amount | None = Field(default=None, exclude=True)
    biological_scoring_max_concurrent_jobs: Count | None = Field(default=None, exclude=True)
    biological_scoring_criteria_path: str | None = Field(default=None, exclude=True)

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.protocol == "time_limit" and self.finalization_reserve_ms >= self.total_time_limit_ms:
            raise Misplaced(
                ("finalizationReserveMs",),
                f"the reserve of {self.finalization_reserve_ms} ms leaves nothing of the time limit of "
                f"{self.total_time_limit_ms} ms; lower it with --finalization-reserve-ms",
            )
        if self.describe is None:
            return self
        if self.papers or self.papers_dir or self.benchmark_focus_dir or self.start_at_paper or self.preset:
            raise Misplaced(("describe",), "it takes the place of papers. To add a PDF to it, use --supplement.")
        if not 0 < len(self.describe.strip()) <= MAX_DESCRIPTION_CHARACTERS:
            raise Misplaced(("describe",), f"it needs a text of 1 to {MAX_DESCRIPTION_CHARACTERS:,} characters.")
        if len({path.name.casefold() for path in self.supplements}) < len(self.supplements):
            raise Misplaced(("supplements",), "two supplements have the same name. Rename one.")
        return self

    @property
    def protocol_name(self) -> str:
        return "time_limit_v2" if self.protocol == "time_limit" else "max_cycles_v1"

    def paths_from(self, folder: Path) -> dict[str, Any]:
        """The paths that were given, made absolute."""

        def absolute(value: Any) -> Any:
            return folder / expanded(value) if isinstance(value, Path) else tuple(map(absolute, value))

        given = {name: getattr(self, name) for name in self.model_fields_set}
        return {
            name: absolute(value)
            for name, value in given.items()
            if isinstance(value, Path) or (value and isinstance(value, tuple) and isinstance(value[0], Path))
        }
