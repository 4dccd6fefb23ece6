"""The three tables of a benchmark. docs/results.md describes each column.

Adding a column keeps a table's version; removing one or changing its meaning raises it.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import ClassVar

from morpheus_ray.results.store import Table


@dataclass(frozen=True, kw_only=True)
class JobKey:
    benchmark_id: str
    run_id: str
    paper: str
    mode: str
    repetition: int


@dataclass(frozen=True, kw_only=True)
class TokenColumns:
    input_tokens: int | None = None
    cached_input_tokens: int | None = None
    cache_write_input_tokens: int | None = None
    output_tokens: int | None = None
    reasoning_output_tokens: int | None = None


@dataclass(frozen=True, kw_only=True)
class RunColumns(JobKey):
    agent: str
    model: str | None
    engine: str
    engine_version: str
    status: str
    technical_score: int | None
    reproduction_score: int | None
    source_coverage: int | None = None
    mechanism_mapping: int | None = None
    observable_alignment: int | None = None
    parameter_plausibility: int | None = None
    error: str | None
    summary: str | None
    focus: str | None
    seed: int | None
    cycles: int
    attempts: int
    model_versions: int
    started_at: datetime
    finished_at: datetime
    duration_s: float
    agent_simulation_s: float
    host_simulation_s: float
    model_path: str | None
    last_frame_path: str | None
    morpheus_ray_version: str


@dataclass(frozen=True, kw_only=True)
class RunRow(TokenColumns, RunColumns):
    SCHEMA_VERSION: ClassVar[int] = 1


@dataclass(frozen=True, kw_only=True)
class AttemptRow(JobKey):
    SCHEMA_VERSION: ClassVar[int] = 1

    started_by: str
    attempt_id: str
    scored: bool
    return_code: int
    timed_out: bool
    engine: str
    engine_version: str
    seed: int | None
    threads: int
    model_sha256: str
    started_at: datetime
    finished_at: datetime
    duration_s: float
    png_count: int
    csv_count: int
    path: str


@dataclass(frozen=True, kw_only=True)
class EventColumns(JobKey):
    sequence: int
    epoch: int
    time: datetime
    turn: int
    kind: str
    tool: str | None
    ok: bool | None
    duration_s: float | None
    text: str | None
    payload: str


@dataclass(frozen=True, kw_only=True)
class EventRow(TokenColumns, EventColumns):
    SCHEMA_VERSION: ClassVar[int] = 1


class BenchmarkTables:
    def __init__(self, benchmark_folder: Path) -> None:
        folder = benchmark_folder / "tables"
        self.runs = Table(folder, "runs", RunRow)
        self.attempts = Table(folder, "attempts", AttemptRow)
        self.events = Table(folder, "events", EventRow)

    def add_job(self, run: RunRow, attempts: Sequence[AttemptRow], events: Sequence[EventRow]) -> None:
        """The run's row goes last: whoever finds it can rely on the rest being stored."""
        self.events.add(run.run_id, events)
        self.attempts.add(run.run_id, attempts)
        self.runs.add(run.run_id, [run])

    def gather(self) -> None:
        for table in (self.events, self.attempts, self.runs):
            table.gather()
