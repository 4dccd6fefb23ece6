"""Hands a benchmark's jobs to the actors, a few at a time, and stores what comes back."""

from __future__ import annotations

import asyncio
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Protocol

from morpheus_ray.actors.leases import keeping_awake
from morpheus_ray.actors.local_ray import Cluster, ClusterError, connect, joins
from morpheus_ray.actors.pace import JOBS_PER_WORKER, Pace
from morpheus_ray.actors.room import MAKE_ROOM
from morpheus_ray.actors.signals import uninterrupted
from morpheus_ray.actors.suspicion import HostDied, Suspicion
from morpheus_ray.actors.workplace import SessionLost
from morpheus_ray.agent.workbench import WorkbenchSettings
from morpheus_ray.bench.assignment import Assignment
from morpheus_ray.bench.benchmark import Benchmark
from morpheus_ray.bench.config import Config
from morpheus_ray.bench.contenders import contenders, judge_of
from morpheus_ray.bench.errors import BenchmarkError
from morpheus_ray.bench.plan import Job
from morpheus_ray.bench.preflight import Access
from morpheus_ray.results.benchmark_tables import RunRow
from morpheus_ray.results.claims import Superseded

if TYPE_CHECKING:
    from morpheus_ray.actors.fleet import Fleet
    from morpheus_ray.results.analysis import Analysis

WATCH_INTERVAL_S = 1.0
STORING_THREADS = 64
"""With a bucket for the results, each waits for the network."""


class Observer(Protocol):
    def say(self, message: str) -> None: ...
    def warn(self, message: str) -> None: ...
    def preparing(self, step: str) -> None: ...
    def connected(self, cluster: Cluster) -> None: ...
    def jobs_queued(self, benchmark: Benchmark, jobs: Sequence[Job], concurrency: int) -> None: ...
    def job_progressed(self, job: Job, activity: str) -> None: ...
    def job_finished(self, job: Job, run: RunRow | None) -> None: ...


@dataclass
class Results:
    benchmark: Benchmark
    interrupted: bool = False
    stopped_by: str | None = None
    """Why it was pointless to go on for now."""
    analysis: Analysis | None = None

    @property
    def is_cut_short(self) -> bool:
        return self.interrupted or self.stopped_by is not None


@dataclass(frozen=True)
class Crew:
    fleet: Fleet
    pace: Pace
    engine_version: str


@contextmanager
def hired_crew(config: Config, jobs: int, access: Access, spent_usd: float, observer: Observer) -> Iterator[Crew]:
    observer.preparing("Joining the Ray cluster" if joins(config.address) else "Starting Ray")
    try:
        with connect(config.address) as cluster, keeping_awake(cluster, "run"):
            observer.connected(cluster)
            fleet = _fleet(config, access, spent_usd)
            try:
                observer.preparing(
                    "Checking the nodes, and starting the simulation workers"
                    if cluster.joined
                    else "Starting the simulation workers (after an installation, the engine is compiled first)"
                )
                version = asyncio.run(fleet.warm_up(min(jobs, config.max_concurrent_jobs or jobs)))
                yield Crew(fleet, _pace(config, asyncio.run(fleet.tend()).capacity, observer), version)
            finally:
                observer.preparing("Leaving the Ray cluster" if cluster.joined else "Stopping Ray")
                fleet.close()
    except ClusterError as error:
        raise BenchmarkError(str(error)) from error


def _fleet(config: Config, access: Access, spent_usd: float) -> Fleet:
    # These import Ray, which `connect` had to prepare for.
    from morpheus_ray.actors.fleet import Fleet
    from morpheus_ray.actors.limiter import start_limiter
    from morpheus_ray.actors.staff import WorkerSettings

    limiter = None
    if judge_of(config) or any(contender.model for contender in contenders(config)):
        limiter = start_limiter(
            max_concurrency=config.max_concurrent_requests, max_cost_usd=config.max_cost, spent_usd=spent_usd
        )
    return Fleet(
        WorkerSettings(config.engine, threads=config.morpheus_num_threads, memory_mb=config.sandbox_memory_mb),
        host_keys=access.host_keys,
        judge_keys=access.judge_keys if judge_of(config) else None,
        limiter=limiter,
        check=access.check_on_this_node,
    )


def _pace(config: Config, capacity: int, observer: Observer) -> Pace:
    if sys.platform == "win32" and config.codex_windows_sandbox_mode == "elevated":
        observer.warn("Codex's elevated sandbox shares its Windows accounts, so jobs run one at a time.")
        return Pace(1)
    if config.max_concurrent_jobs:
        return Pace(config.max_concurrent_jobs)
    # Against the clock, waits for a worker would lengthen sessions that take hours already.
    per_worker = 1 if config.protocol == "time_limit" else JOBS_PER_WORKER
    return Pace(max(1, min(capacity, 2 * (config.max_concurrent_requests or capacity))), per_worker)


class JobQueue:
    def __init__(self, results: Results, crew: Crew, workbench: WorkbenchSettings, observer: Observer) -> None:
        self._results, self._benchmark = results, results.benchmark
        self._crew, self._workbench, self._observer = crew, workbench, observer
        self._suspects: dict[str, Suspicion] = {}
        self._warned: set[str] = set()
        self._waiting: deque[Job] = deque()
        self._running = self._ended = 0

    def run(self, jobs: Sequence[Job], *, only_score: bool = False) -> None:
        results, self._waiting, self._ended = self._results, deque(jobs), 0
        try:
            self._benchmark.sum_up(running=True)
            self._observer.jobs_queued(self._benchmark, jobs, min(self._crew.pace.jobs, len(jobs)))
            asyncio.run(self._run_all(only_score))
        except* KeyboardInterrupt:
            results.interrupted = True
        except* (Superseded, BenchmarkError, ClusterError) as errors:
            results.stopped_by = str(errors.exceptions[0])
        except* OSError as errors:
            results.stopped_by = f"The results could not be written: {errors.exceptions[0]}"
        finally:
            try:
                with uninterrupted():
                    self._benchmark.sum_up()
            except OSError as error:
                results.stopped_by = results.stopped_by or f"The results could not be written: {error}"

    def run_again(self, jobs: Sequence[Job]) -> None:
        self._crew.fleet.retire_hosts()
        self.run(jobs)

    async def _run_all(self, only_score: bool) -> None:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(STORING_THREADS))
        changed = asyncio.Event()

        async def take(job: Job) -> None:
            try:
                await self._run_job(job, only_score)
            finally:
                self._running, self._ended = self._running - 1, self._ended + 1
                changed.set()

        def may_begin() -> bool:
            # Jobs under way are not cancelled when one must stop: the replies that they wait for are paid for.
            return bool(self._waiting) and self._results.stopped_by is None

        try:
            async with asyncio.TaskGroup() as tasks:
                watching = tasks.create_task(self._watch(changed))
                while self._running or may_begin():
                    while may_begin() and self._running < self._crew.pace.jobs:
                        self._running += 1
                        tasks.create_task(take(self._waiting.popleft()))
                    await changed.wait()
                    changed.clear()
                watching.cancel()
        except asyncio.CancelledError:
            self._benchmark.stop_waiting()  # for a store that is down
            raise

    async def _watch(self, changed: asyncio.Event) -> None:
        while True:
            load = await self._crew.fleet.tend(waiting=len(self._waiting), running=self._running, ended=self._ended)
            for warning in sorted(set(load.warnings) - self._warned):
                self._warned.add(warning)
                self._observer.warn(warning)
            if load.problem:
                raise ClusterError(load.problem)
            self._crew.pace.adjust(load, self._running)
            changed.set()
            await asyncio.sleep(WATCH_INTERVAL_S)

    async def _run_job(self, job: Job, only_score: bool) -> None:
        self._report(job, "starting")
        stop = lost = None
        try:
            stop = await self._until_a_host_lasts(job, only_score)
        except SessionLost as error:
            lost = str(error)
            if error.is_for_lack_of_room:
                stop = MAKE_ROOM
        if lost and only_score and not stop:
            stop = f"{job.run_id} could not be scored: {lost}"
        self._results.stopped_by = self._results.stopped_by or stop
        # In a thread the storing also outlasts Ctrl+C: `asyncio.run` waits for it.
        self._observer.job_finished(job, None if stop else await asyncio.to_thread(self._benchmark.store, job, lost))

    async def _until_a_host_lasts(self, job: Job, only_score: bool) -> str | None:
        """Each try goes on from the job's log. Returns why the run must stop, if it must."""
        benchmark, plan, report = self._benchmark, self._benchmark.plan, partial(self._report, job)
        paper, contender = plan.papers[job.paper], benchmark.contenders[job.contender]
        work = Assignment(job, paper, contender, plan.config, self._workbench, plan.schema_file, only_score)
        suspicion = self._suspects.get(job.run_id, Suspicion())
        while True:
            files, receive = await asyncio.to_thread(benchmark.files_of, job, only_score), benchmark.receiver(job)
            try:
                return await self._crew.fleet.run(
                    work, files, receive, report, name=job.run_id, company=suspicion.company
                )
            except HostDied as error:
                suspicion = self._suspects.setdefault(job.run_id, Suspicion(crowd=self._running))
                suspicion.losses += 1
                if suspicion.is_proven:
                    raise SessionLost(f"{error} {suspicion.verdict}") from error
                if self._results.stopped_by:
                    return self._results.stopped_by
                report("going on after its host died")

    def _report(self, job: Job, activity: str) -> None:
        self._benchmark.note(job, activity)
        self._observer.job_progressed(job, activity)
