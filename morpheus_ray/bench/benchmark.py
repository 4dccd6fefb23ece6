"""A benchmark's folder on the driver: its plan, its jobs' folders and its tables."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from morpheus_ray.actors.job_folders import JobFolders, is_record, on_this_machine
from morpheus_ray.actors.transfer import Files, Piece
from morpheus_ray.actors.workplace import EVENTS, RESULTS, to_go_on_with
from morpheus_ray.bench import job_files, self_scores, summary
from morpheus_ray.bench.board import Board
from morpheus_ray.bench.contenders import contenders
from morpheus_ray.bench.cycles import wants_a_cycle
from morpheus_ray.bench.desk import AGENT_WORKSPACE
from morpheus_ray.bench.errors import BenchmarkError
from morpheus_ray.bench.modes import CAPABILITIES
from morpheus_ray.bench.plan import PLAN_FILE, Job, Plan, input_path
from morpheus_ray.bench.progress import JobEnded, Progress
from morpheus_ray.bench.records import JobRecord
from morpheus_ray.events import LogError, Record, read_records
from morpheus_ray.results import status
from morpheus_ray.results.analysis.outcome import ANALYSIS_FOLDER, REPORT
from morpheus_ray.results.benchmark_tables import BenchmarkTables, CheckRow, RunRow
from morpheus_ray.results.claims import Claim, InUse, claiming
from morpheus_ray.results.files import json_bytes
from morpheus_ray.results.locations import Location, names_in
from morpheus_ray.toolkit.attempts import ATTEMPTS

NOT_FOR_SCORING = (f"{RESULTS}/{AGENT_WORKSPACE}/", f"{RESULTS}/{ATTEMPTS}/")


class StoredBenchmark:
    """Only reads, and so is safe beside a driver."""

    def __init__(self, folder: Location, plan: Plan, claim: Claim | None = None) -> None:
        self.folder, self.plan = folder, plan
        self.contenders = {contender.label: contender for contender in contenders(plan.config)}
        self._tables = BenchmarkTables(folder, claim)
        self._runs = {run.run_id: run for run in self._tables.runs.read()}
        self._board = Board(plan.jobs, self._runs)
        self._prospects: dict[str, tuple[bool, bool]] = {}
        """By job that has ended: whether it was let down, and whether it can go on."""

    @property
    def runs(self) -> list[RunRow]:
        """Of the jobs that have ended, in the plan's order."""
        return [self._runs[job.run_id] for job in self.plan.jobs if job.run_id in self._runs]

    def first_failed_checks(self) -> dict[str, CheckRow]:
        """By job. Later checks often fail only because they need this one."""
        return {row.run_id: row for row in reversed(self._tables.checks.read()) if row.status == "failed"}

    def records(self, job: Job) -> list[Record]:
        with on_this_machine(self.folder / job.run_id, is_record) as folder:
            return _records_in(folder)

    @property
    def owed_fidelity(self) -> list[RunRow]:
        """Those with checks, whose agent left a model or had its chance to."""
        return [
            run
            for run in self.runs
            if self.plan.papers[run.paper].checks is not None
            and (run.artifact_status == "scoreable" or run.stop_reason != "infrastructure_failure")
        ]

    @property
    def unscored(self) -> list[RunRow]:
        """Those that `score RUN` did not get to."""
        papers, config = self.plan.papers, self.plan.config
        ended = (run for run in self.runs if run.stop_reason != "infrastructure_failure")
        return [run for run in ended if not papers[run.paper].is_scored_as_in(run, config)]

    def unfinished(self) -> list[Job]:
        """Those that were interrupted or never begun."""
        begun, jobs = set(names_in(self.folder)), []
        for job in (job for job in self.plan.jobs if job.run_id not in self._runs):
            records = self.records(job) if job.run_id in begun else []
            if Progress(records).ending:
                self._found_ended(job)
                continue
            if records:
                self._board.interrupted(job, records)
            jobs.append(job)
        return jobs

    def incomplete(self) -> list[Job]:
        """Those that ended, but through no fault of their agent or with cycles to spare."""
        return [job for job in self.plan.jobs if job.run_id in self._runs and self._prospect(job)[1]]

    def let_down(self) -> list[Job]:
        """Those of `incomplete` that are so through no fault of their agent."""
        return [job for job in self.incomplete() if self._prospect(job)[0]]

    def spent_on_unfinished(self) -> float:
        return self._board.spent_on_unfinished()

    def spent(self) -> float:
        """By agents and judges, as far as prices are known. `unfinished` finds what earlier drivers left."""
        return self._board.progress().cost_usd

    def _found_ended(self, job: Job) -> None:
        """It ended just before a kill, and has no rows."""

    def _prospect(self, job: Job) -> tuple[bool, bool]:
        """Most rows rule out going on, which saves reading their logs."""
        run, config = self._runs[job.run_id], self.plan.config
        is_doubtful = (
            run.stop_reason == "infrastructure_failure"
            or run.fidelity_status == "host_failed"
            or (run.judge_model and run.fidelity_coverage != 1)
            or (run.status != "completed" and self._has_cycles(job) and run.cycles < config.max_turns_per_paper)
        )
        if is_doubtful and job.run_id not in self._prospects:
            self._prospects[job.run_id] = self._prospect_in(job, Progress(self.records(job)))
        return self._prospects[job.run_id] if is_doubtful else (False, False)

    def _prospect_in(self, job: Job, progress: Progress) -> tuple[bool, bool]:
        if progress.ending and progress.ending.is_final:
            return False, False
        is_cut_short = progress.ending is None or progress.ending.stop_reason == "infrastructure_failure"
        if is_cut_short or (progress.scored is not None and not progress.has_fidelity):
            return True, True
        most, may_simulate = self.plan.config.max_turns_per_paper, CAPABILITIES[job.mode].morpheus
        return False, self._has_cycles(job) and wants_a_cycle(progress, most, may_simulate)

    def _has_cycles(self, job: Job) -> bool:
        return self.plan.config.protocol == "cycles" and self.contenders[job.contender].settings is not None


class Benchmark(StoredBenchmark):
    """Its writes raise `OSError` when the disk is full, the store stays away, or another driver has taken over."""

    def __init__(self, claim: Claim, plan: Plan) -> None:
        super().__init__(claim.run, plan, claim)
        self._claim, self._folders = claim, JobFolders(claim)
        self._pause_board(is_finished=self._is_whole)
        claim.report = self._board.progress
        self.note, self.stop_waiting = self._board.note, claim.stop_waiting

    @property
    def is_superseded(self) -> bool:
        return self._claim.is_superseded

    @property
    def _is_whole(self) -> bool:
        return len(self.runs) == len(self.plan.jobs) and not self.unscored

    def save_plan(self) -> None:
        with self._claim.replacing(self.folder / PLAN_FILE) as stream:
            stream.write(json_bytes(self.plan))

    def files_of(self, job: Job, only_score: bool = False) -> Files:
        """What the job begins or goes on with. Unless it is only scored, it has no result from now on."""
        folder, plan = self.folder / job.run_id, self.plan
        if only_score:
            self._board.started(job, [])
            files = to_go_on_with(self._folders.open(folder, _is_for_rows))
            return {name: path for name, path in files.items() if not name.startswith(NOT_FOR_SCORING)}
        local = self._folders.open(folder)
        if job.run_id in self._runs:
            self._tables.remove_job(job.run_id)
            self._board.took_back(job)
        self._claim.remove(folder / name for name in job_files.REPORTS if (local / name).exists())
        for name in job_files.REPORTS:
            (local / name).unlink(missing_ok=True)
        self._board.started(job, _records_in(local))
        files = to_go_on_with(local)
        self._claim.put({folder / job_files.RUN_MANIFEST: job_files.run_manifest(plan, job)})
        inputs = [*plan.papers[job.paper].files, *([input_path(plan.schema_file)] if plan.schema_file else [])]
        return files | {name: self._folders.input(self.folder / name) for name in inputs}

    def receiver(self, job: Job) -> Callable[[Piece], None]:
        """Stores what the job publishes, and returns once that is durable. It comes after `files_of`."""
        store = self._folders.receiver(self.folder / job.run_id)

        def receive(piece: Piece) -> None:
            store(piece)
            self._board.stored(job, piece)

        return receive

    def store(self, job: Job, lost: str | None = None) -> RunRow:
        """Makes the job's rows and reports from its log. `lost` says why that has no ending."""
        if lost is None and job.run_id in self._runs:
            lost = self._runs[job.run_id].error
        local = self._folders.open(folder := self.folder / job.run_id, _is_for_rows)
        progress = Progress(records := _records_in(local))
        ending = progress.ending or JobEnded(status="failed", stop_reason="infrastructure_failure", error=lost)
        contender = self.contenders[job.contender]
        record = JobRecord(self.folder.name, local, self.plan, job, contender, records, progress, ending)
        attempts = record.attempts()
        run = record.run(attempts)
        reports = job_files.reports(record, run, attempts)
        self._claim.put({folder / name: content for name, content in reports.items()})
        self._claim.remove(folder / name for name in job_files.REPORTS - reports.keys() if (local / name).exists())
        self._tables.add_job(run, attempts, record.checks(), record.events())
        self._prospects[job.run_id] = self._prospect_in(job, progress)
        self._board.ended(run)
        self._folders.close(folder)
        return run

    def adopt(self, job: Job, source: Location, lost: str | None) -> None:
        """Copies the folder of another run's job."""
        self._folders.copy(source, folder := self.folder / job.run_id)
        self._claim.put({folder / job_files.RUN_MANIFEST: job_files.run_manifest(self.plan, job)})
        self.store(job, lost)

    def drop_other_scores(self) -> None:
        """Takes fidelities by other checks or another judge out of the tables, where two kinds must never meet."""
        for job in self.plan.jobs:
            run, paper = self._runs.get(job.run_id), self.plan.papers[job.paper]
            if run and run.fidelity_status and not paper.is_scored_as_in(run, self.plan.config):
                self.store(job)
        self._tables.gather()

    def sum_up(self, running: bool = False) -> None:
        self._pause_board(is_finished=False)
        self._tables.gather()
        if running:  # They would pass for those of the new results.
            self._claim.remove([*self.folder.glob(REPORT), *self.folder.glob(f"{ANALYSIS_FOLDER}/benchmark_*")])
        state: status.State = "running" if running else "finished" if self._is_whole else "stopped"
        summary.write_summary(self._claim, self.plan, self.runs, state)
        self._pause_board(is_finished=state == "finished")

    def _pause_board(self, *, is_finished: bool) -> None:
        lacks_only_scores = len(self.runs) == len(self.plan.jobs) and bool(self.unscored)
        self._board.pause("score" if lacks_only_scores else "run", is_finished=is_finished)

    def _found_ended(self, job: Job) -> None:
        self.store(job)


@contextmanager
def claimed(folder: Location, warn: Callable[[str], None], *, take_over: bool = False) -> Iterator[Claim]:
    try:
        with claiming(folder, status.Progress(command="run"), warn, take_over=take_over) as claim:
            yield claim
    except InUse as error:
        raise BenchmarkError(str(error)) from None


def _records_in(job_folder: Path) -> list[Record]:
    try:
        return read_records(job_folder / EVENTS)
    except LogError as error:
        raise BenchmarkError(str(error)) from error


def _is_for_rows(name: str) -> bool:
    return not name.startswith(f"{AGENT_WORKSPACE}/") or name.endswith(self_scores.FILE)
