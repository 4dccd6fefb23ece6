"""A finished job's rows, derived on the driver from the job's folder, so that they also exist for a job that died."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from morpheus_ray import __version__
from morpheus_ray.bench.agents import Outcome
from morpheus_ray.bench.desk import AGENT_WORKSPACE, EVENTS
from morpheus_ray.bench.jobs import Job
from morpheus_ray.bench.settings import Settings
from morpheus_ray.events import Tokens, event_rows, read_records, total_tokens
from morpheus_ray.results.benchmark_tables import AttemptRow, EventRow, JobKey, RunRow, TokenColumns
from morpheus_ray.toolkit.attempts import Attempt, list_attempts
from morpheus_ray.toolkit.simulator import MODEL_FILE
from morpheus_ray.toolkit.versions import VERSIONS


@dataclass(frozen=True)
class Benchmark:
    """What all jobs of one invocation have in common."""

    folder: Path
    settings: Settings
    engine_version: str
    started_at: datetime
    planned_jobs: int

    def run_id(self, job: Job) -> str:
        return job.run_id(self.folder.name.rpartition("_")[0])


@dataclass(frozen=True)
class JobRows:
    run: RunRow
    attempts: list[AttemptRow]
    events: list[EventRow]


def job_rows(benchmark: Benchmark, job: Job, outcome: Outcome, started_at: datetime) -> JobRows:
    settings, run_id, rerun, rubric = benchmark.settings.job, benchmark.run_id(job), outcome.rerun, outcome.reproduction
    folder = benchmark.folder / run_id
    key = JobKey(
        benchmark_id=benchmark.folder.name,
        run_id=run_id,
        paper=job.paper.stem,
        mode=job.mode,
        repetition=job.repetition,
    )
    by_agent = [_attempt_row(key, benchmark, attempt, False) for attempt in list_attempts(folder / AGENT_WORKSPACE)]
    by_host = [
        _attempt_row(key, benchmark, attempt, rerun is not None and rerun.attempt_id == attempt.id)
        for attempt in list_attempts(folder)
    ]
    records = read_records(folder / EVENTS)
    criteria: dict[str, Any] = {name: given.score for name, given in rubric.criteria.items()} if rubric else {}
    finished_at = datetime.now(UTC)
    run = RunRow(
        **vars(key),
        agent=settings.agent.value,
        model=settings.model.label if settings.model else None,
        engine=settings.engine,
        engine_version=next((attempt.engine_version for attempt in by_host[::-1]), benchmark.engine_version),
        status=outcome.status,
        technical_score=rerun.technical_score if rerun else None,
        reproduction_score=rubric.total_score if rubric else None,
        **criteria,
        error=outcome.error,
        summary=outcome.summary,
        focus=job.paper.focus,
        seed=job.seed,
        cycles=outcome.cycles,
        attempts=len(by_agent),
        model_versions=len(list((folder / VERSIONS).glob("*.xml"))),
        started_at=started_at,
        finished_at=finished_at,
        duration_s=(finished_at - started_at).total_seconds(),
        agent_simulation_s=sum(attempt.duration_s for attempt in by_agent),
        host_simulation_s=sum(attempt.duration_s for attempt in by_host),
        model_path=f"{run_id}/{MODEL_FILE}" if (folder / MODEL_FILE).is_file() else None,
        last_frame_path=f"{run_id}/{rerun.last_frame}" if rerun and rerun.last_frame else None,
        morpheus_ray_version=__version__,
        **vars(_token_columns(total_tokens(records)) if settings.model else TokenColumns()),
    )
    events = [EventRow(**vars(key), **vars(row)) for row in event_rows(records)]
    return JobRows(run, sorted(by_agent + by_host, key=lambda attempt: attempt.started_at), events)


def _attempt_row(key: JobKey, benchmark: Benchmark, attempt: Attempt, scored: bool) -> AttemptRow:
    command, counts = attempt.command, attempt.outputs().counts
    return AttemptRow(
        **vars(key),
        started_by=command.started_by,
        attempt_id=attempt.id,
        scored=scored,
        return_code=command.return_code,
        timed_out=command.timed_out,
        engine=command.engine,
        engine_version=command.engine_version,
        seed=command.seed,
        threads=command.threads,
        model_sha256=command.input_xml_sha256,
        started_at=command.started_at,
        finished_at=command.finished_at,
        duration_s=command.duration_ms / 1000,
        png_count=counts.png,
        csv_count=counts.csv,
        path=attempt.folder.relative_to(benchmark.folder).as_posix(),
    )


def _token_columns(tokens: Tokens) -> TokenColumns:
    return TokenColumns(**{f"{name}_tokens": count for name, count in tokens})
