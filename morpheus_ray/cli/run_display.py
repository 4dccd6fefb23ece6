"""What `run` shows: live progress in a terminal, plain lines in a pipe, and then the scores."""

from __future__ import annotations

import os
import re
import time
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, Self

from rich import box
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.table import Column, Table
from rich.text import Text

from morpheus_ray.actors.signals import interrupt

if TYPE_CHECKING:
    from morpheus_ray.actors.local_ray import Cluster
    from morpheus_ray.bench.jobs import Job
    from morpheus_ray.bench.records import Benchmark
    from morpheus_ray.bench.runner import Results
    from morpheus_ray.results.benchmark_tables import RunRow

RUNNING_JOBS_SHOWN = 12
CAUSE_LENGTH = 600
STATUS_STYLES = {"completed": "green", "max_turns": "yellow", "failed": "red"}
CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f]+")


def plain(text: object, style: str = "") -> Text:
    """File names and what a model says stay text: no markup, no escape sequence, one line."""
    return Text(CONTROL_CHARACTERS.sub(" ", str(text)).encode(errors="backslashreplace").decode(), style)


@dataclass(frozen=True)
class _Activity:
    label: str
    text: str
    since: float


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """The reader has gone, as after `| head`. Rich would exit on the spot, in the middle of a job."""
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())
        interrupt()


class Display:
    def __init__(self) -> None:
        self._console = _Console(highlight=False)
        self._errors = _Console(highlight=False, stderr=True)
        self._spinner = Spinner("dots")
        self._heading = ""
        self._running: dict[str, _Activity] = {}
        self._finished = 0
        self._planned = 0
        self._live = Live(console=self._console, get_renderable=self._progress, transient=True, redirect_stderr=False)

    def __enter__(self) -> Self:
        if self._console.is_interactive:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def say_baseline_is_used(self) -> None:
        self._say("No --model given: the baseline agent runs the closest example model for each paper, unchanged.")

    def warn(self, message: str) -> None:
        self._say(f"Warning: {message}", "yellow")

    def preparing(self, step: str) -> None:
        self._heading = step
        if not self._console.is_interactive:
            self._say(step)

    def connected(self, cluster: Cluster) -> None:
        if cluster.joined:
            self._say(f"Joined the Ray cluster: {cluster.cpus} CPUs")
        if cluster.dashboard_url:
            self._say(f"Ray dashboard: {cluster.dashboard_url}")
        if cluster.dashboard_url and not cluster.joined:
            self._say(f"  It asks for the token in {cluster.token_file or 'RAY_AUTH_TOKEN'}", "dim")

    def benchmark_started(self, benchmark: Benchmark) -> None:
        self._planned = benchmark.planned_jobs
        settings, job = benchmark.settings, benchmark.settings.job
        self._say(
            f"Jobs: {self._planned}, {settings.max_concurrent_jobs} at a time. "
            f"Agent: {job.model.label if job.model else job.agent}. Engine: {job.engine} {benchmark.engine_version}."
        )
        self._say(f"Results: {benchmark.folder}")
        self._count()

    def job_progressed(self, job: Job, activity: str) -> None:
        before = self._running.get(job.assignment_id)
        self._running[job.assignment_id] = _Activity(job.label, activity, before.since if before else time.monotonic())
        if not self._console.is_interactive and not (before and before.text.startswith(activity)):
            self._say(f"{job.label}: {activity}")

    def job_finished(self, job: Job, run: RunRow) -> None:
        del self._running[job.assignment_id]
        self._finished += 1
        self._count()
        counter = f"[{self._finished}/{self._planned}] {job.label}: "
        self._say(plain(counter) + _status(run) + plain(f" in {run.duration_s:.0f} s"))

    def stopping(self) -> None:
        self._running.clear()
        self._heading = "Stopping Ray"

    def fail(self, message: str) -> None:
        self._live.stop()
        self._errors.print(plain(message, "red"), soft_wrap=True)

    def show(self, results: Results) -> None:
        from morpheus_ray.toolkit.export import EXPORT, README

        self._live.stop()
        folder, runs, planned = results.benchmark.folder, results.runs, results.benchmark.planned_jobs
        repeated = results.benchmark.settings.repetitions > 1
        labels = [run.paper + (f" #{run.repetition}" if repeated else "") for run in runs]
        if runs:
            self._console.print(_scores(labels, runs))
        for label, run in zip(labels, runs, strict=True):
            details = {
                "model": run.model_path and folder / run.model_path,
                "to keep": ((export := folder / run.run_id / EXPORT) / README).is_file() and export,
                "last frame": run.last_frame_path and folder / run.last_frame_path,
                "cause": run.error != results.stopped_by and run.error and _shortened(run.error),
            }
            if any(details.values()):
                self._say(label, "bold")
            for title, detail in details.items():
                if detail:
                    self._say(plain(f"  {title:<11}", "dim") + plain(detail))
        self._console.line()
        self._say(f"Tables: {folder / 'tables'}")
        if results.interrupted:
            self.fail(f"Interrupted after {len(runs)} of {planned} jobs." + " Their results are saved." * bool(runs))
        elif results.stopped_by:
            self.fail(f"Stopped after {len(runs)} of {planned} jobs. {results.stopped_by}")
        elif all(run.technical_score is None for run in runs):
            self.fail("No job could be scored.")

    def _say(self, line: str | Text, style: str = "") -> None:
        # Soft wrapping leaves long lines to the terminal, so that a path can be copied whole.
        self._console.print(plain(line, style) if isinstance(line, str) else line, soft_wrap=True)

    def _count(self) -> None:
        self._heading = f"{self._finished} of {self._planned} jobs done"

    def _progress(self) -> RenderableType:
        running = list(self._running.values())
        rows = Table.grid(*(Column(no_wrap=True, overflow="ellipsis") for _ in range(3)), padding=(0, 0, 0, 2))
        rows.pad_edge = True
        for job in running[:RUNNING_JOBS_SHOWN]:
            elapsed = timedelta(seconds=int(time.monotonic() - job.since))
            rows.add_row(plain(job.label), plain(elapsed, "dim"), plain(job.text, "cyan"))
        if len(running) > RUNNING_JOBS_SHOWN:
            rows.add_row(plain(f"and {len(running) - RUNNING_JOBS_SHOWN} more", "dim"))
        self._spinner.update(text=plain(self._heading or "Loading"))
        return Group(self._spinner, rows)


def _scores(labels: list[str], runs: list[RunRow]) -> Table:
    from morpheus_ray.bench.protocol import MAX_REPRODUCTION_SCORE, MAX_TECHNICAL_SCORE
    from morpheus_ray.bench.reports import score_text

    numbers = (Column(title, justify="right", no_wrap=True) for title in ("technical", "reproduction", "cycles"))
    table = Table(Column("paper", overflow="fold"), Column("status", no_wrap=True), *numbers, box=box.SIMPLE_HEAD)
    for label, run in zip(labels, runs, strict=True):
        table.add_row(
            plain(label),
            _status(run),
            score_text(run.technical_score, MAX_TECHNICAL_SCORE),
            score_text(run.reproduction_score, MAX_REPRODUCTION_SCORE),
            str(run.cycles),
        )
    return table


def _status(run: RunRow) -> Text:
    return plain(run.status, STATUS_STYLES[run.status])


def _shortened(cause: str) -> str:
    return cause if len(cause) <= CAUSE_LENGTH else f"{cause[:CAUSE_LENGTH]}..."
