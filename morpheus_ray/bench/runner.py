"""Runs a benchmark from the driver: plans the jobs, hands them to the actors and stores what comes back."""

from __future__ import annotations

import asyncio
import os
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from morpheus_ray.actors.local_ray import Cluster, ClusterError, connect, is_submitted_job, lasting_path
from morpheus_ray.actors.signals import uninterrupted
from morpheus_ray.actors.workplace import SessionLost
from morpheus_ray.bench import reports
from morpheus_ray.bench.agents import Outcome
from morpheus_ray.bench.assignment import Assignment
from morpheus_ray.bench.jobs import Job, doubts_about, plan_jobs
from morpheus_ray.bench.records import Benchmark, job_rows
from morpheus_ray.bench.settings import BenchmarkError, Settings
from morpheus_ray.papers import PaperError
from morpheus_ray.providers import CREDENTIAL_VARIABLES, ProviderError, check_access
from morpheus_ray.results.benchmark_tables import BenchmarkTables, RunRow
from morpheus_ray.results.files import new_run_folder

if TYPE_CHECKING:
    from morpheus_ray.actors.fleet import Fleet


class Observer(Protocol):
    def warn(self, message: str) -> None: ...
    def preparing(self, step: str) -> None: ...
    def connected(self, cluster: Cluster) -> None: ...
    def benchmark_started(self, benchmark: Benchmark) -> None: ...
    def job_progressed(self, job: Job, activity: str) -> None: ...
    def job_finished(self, job: Job, run: RunRow) -> None: ...
    def stopping(self) -> None: ...


@dataclass
class Results:
    benchmark: Benchmark
    runs: list[RunRow] = field(default_factory=list)
    """The jobs that ended."""
    interrupted: bool = False
    stopped_by: str | None = None
    """The error that made it pointless to go on."""


def run_benchmark(settings: Settings, observer: Observer) -> Results:
    """Raises `BenchmarkError`, or `KeyboardInterrupt`, only before the first job has started."""
    try:
        jobs = plan_jobs(settings.papers, settings.repetitions)
        for doubt in doubts_about(jobs, settings.papers):
            observer.warn(doubt)
        if settings.job.model is not None:
            observer.preparing(f"Checking access to {settings.job.model.label}")
            asyncio.run(check_access(settings.job.model))
        settings = replace(settings, results_dir=_usable_folder(lasting_path(settings.results_dir)))
        observer.preparing("Joining the Ray cluster" if is_submitted_job() else "Starting Ray")
        with connect() as cluster:
            observer.connected(cluster)
            concurrency = min(settings.max_concurrent_jobs or cluster.cpus, len(jobs))
            return _run_on(cluster, jobs, replace(settings, max_concurrent_jobs=concurrency), concurrency, observer)
    except (PaperError, ProviderError, ClusterError) as error:
        raise BenchmarkError(str(error)) from error


def _usable_folder(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise BenchmarkError(f"{folder}: results cannot be written there: {error.strerror}") from error
    return folder


def _run_on(cluster: Cluster, jobs: Sequence[Job], settings: Settings, concurrency: int, observer: Observer) -> Results:
    from morpheus_ray.actors.fleet import Fleet  # imports Ray, which `connect` had to prepare for

    needed = CREDENTIAL_VARIABLES if settings.job.model else ()
    credentials = {name: os.environ[name] for name in needed if name in os.environ}
    fleet = Fleet(settings.job.engine, sessions=concurrency, cpus=cluster.cpus, credentials=credentials)
    try:
        observer.preparing("Starting the simulation workers (after an installation, the engine is compiled first)")
        engine_version = asyncio.run(fleet.warm_up())
        started_at = datetime.now(UTC)
        folder = new_run_folder(settings.results_dir, "benchmark", started_at)
        queue = _JobQueue(Benchmark(folder, settings, engine_version, started_at, len(jobs)), fleet, observer)
        return queue.run(jobs, concurrency)
    finally:
        fleet.close()


class _Stop(Exception):
    """No job could succeed any more."""


class _JobQueue:
    def __init__(self, benchmark: Benchmark, fleet: Fleet, observer: Observer) -> None:
        self._benchmark = benchmark
        self._fleet = fleet
        self._observer = observer
        self._tables = BenchmarkTables(benchmark.folder)
        self._results = Results(benchmark)

    def run(self, jobs: Sequence[Job], concurrency: int) -> Results:
        results = self._results
        try:
            reports.write_summary(self._benchmark, [], "running")
            self._observer.benchmark_started(self._benchmark)
            asyncio.run(self._run_all(iter(jobs), concurrency))
        except* KeyboardInterrupt:
            results.interrupted = True
        except* _Stop as stops:
            results.stopped_by = str(stops.exceptions[0])
        except* OSError as errors:
            results.stopped_by = f"The results could not be written: {errors.exceptions[0]}"
        finally:
            self._sum_up(jobs)
        self._observer.stopping()
        return results

    def _sum_up(self, jobs: Sequence[Job]) -> None:
        results = self._results
        order = {self._benchmark.run_id(job): index for index, job in enumerate(jobs)}
        results.runs.sort(key=lambda run: order[run.run_id])
        try:
            with uninterrupted():
                self._tables.gather()
                state: reports.BenchmarkState = "finished" if len(results.runs) == len(jobs) else "stopped"
                reports.write_summary(self._benchmark, results.runs, state)
        except OSError as error:
            results.stopped_by = results.stopped_by or f"The results could not be written: {error}"

    async def _run_all(self, waiting: Iterator[Job], concurrency: int) -> None:
        async def take_jobs() -> None:
            for job in waiting:
                await self._run_job(job)

        async with asyncio.TaskGroup() as lanes:
            for _ in range(concurrency):
                lanes.create_task(take_jobs())

    async def _run_job(self, job: Job) -> None:
        benchmark, started_at = self._benchmark, datetime.now(UTC)
        run_id = benchmark.run_id(job)
        self._observer.job_progressed(job, "starting")
        await asyncio.to_thread(reports.write_run_manifest, benchmark, job, started_at)
        assignment, files = Assignment.of(job, run_id, benchmark.settings.job)
        try:
            on_progress = partial(self._observer.job_progressed, job)
            outcome = await self._fleet.run(assignment, files, benchmark.folder / run_id, on_progress)
        except SessionLost as error:
            outcome = Outcome(error=str(error))
        # In a thread the storing also outlasts Ctrl+C: `asyncio.run` waits for it.
        run = await asyncio.to_thread(self._store, job, outcome, started_at)
        self._observer.job_finished(job, run)
        if outcome.stops_benchmark:
            raise _Stop(outcome.error)

    def _store(self, job: Job, outcome: Outcome, started_at: datetime) -> RunRow:
        rows = job_rows(self._benchmark, job, outcome, started_at)
        reports.write_reproduction_report(self._benchmark, job, rows.run, outcome.reproduction)
        self._tables.add_job(rows.run, rows.attempts, rows.events)
        self._results.runs.append(rows.run)
        return rows.run
