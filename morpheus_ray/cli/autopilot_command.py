"""Carries out `morpheus-ray autopilot`, and says what came of it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import typer

from morpheus_ray.cli.exits import print_warning
from morpheus_ray.harness.autopilot import control
from morpheus_ray.harness.autopilot.describing import RESUMABLE, describe, overview
from morpheus_ray.harness.autopilot.goal import Goal, Limits, Record
from morpheus_ray.harness.autopilot.jobs import Job
from morpheus_ray.harness.errors import HarnessError
from morpheus_ray.harness.files import state_folder
from morpheus_ray.harness.options import Options, load_environment
from morpheus_ray.terminal import plain

ACTIONS = ("status", "stop", "resume")
ALSO_MISTAKEN_FOR_GOALS = ("on", "off", "list", "help", "setup", "uninstall")


@dataclass(frozen=True)
class Order:
    words: list[str]
    until: str | None
    limits: Mapping[str, object]
    closed_lid: bool
    no_keep_awake: bool
    model: str | None
    base_url: str | None
    local: bool
    neo: bool
    prices: list[str]

    def options(self) -> Options:
        return Options.resolve(model=self.model, base_url=self.base_url, local=self.local, neo=self.neo)

    def keep_awake(self) -> str | None:
        if self.closed_lid and self.no_keep_awake:
            raise HarnessError("--closed-lid and --no-keep-awake contradict each other.")
        return "closed lid" if self.closed_lid else "no" if self.no_keep_awake else None


def carry_out(order: Order) -> bool:
    """False if a job failed as it started."""
    action, *rest = order.words
    if action.lower() in ACTIONS and len(rest) > 1:  # `stop all jobs` must not become a goal, with full access.
        raise HarnessError(f"{action} takes one job's id at most. If these words are a goal, put them in quotes.")
    if action not in ACTIONS:
        return _start(order)
    home = state_folder()
    job = Job.named(home, rest[0]) if rest else None
    if action == "resume":
        return _resume(job or control.newest_unfinished(home, lambda each: each.cwd == Path.cwd(), "folder"), order)
    if action == "stop":
        job = job or control.the_running_job(home)
        _show(job, control.stop(job))
    elif job:
        _show(job, job.seen_from_outside())
    elif jobs := Job.all(home):
        _say([*overview(home), ""] if len(jobs) > 1 else [])
        _show(jobs[0], jobs[0].seen_from_outside())
    else:
        _say(["There are no jobs."])
    return True


def _start(order: Order) -> bool:
    text = " ".join(order.words)
    if text in ALSO_MISTAKEN_FOR_GOALS:
        raise HarnessError(f"{text!r} is no goal. Besides one, there are status, stop and resume.")
    control.refuse_typo(text, ACTIONS)
    goal, limits = Goal.of(text=text, until=order.until, keep_awake=order.keep_awake()), Limits.of(**order.limits)
    _load_environment(Path.cwd())
    return _launch(control.new_job(goal, limits, order.options().priced(order.prices), Path.cwd()))


def _resume(job: Job, order: Order) -> bool:
    _load_environment((record := job.read()).cwd)
    options = order.options() if order.model or order.base_url or order.local or order.neo else record.options
    options = replace(options, prices=record.options.prices).priced(order.prices)
    with job.locked():
        control.prepare_resume(job, {**order.limits, "until": order.until, "keep_awake": order.keep_awake()}, options)
    return _launch(job)


def _load_environment(cwd: Path) -> None:
    for warning in load_environment(cwd):
        print_warning(warning)


def _launch(job: Job) -> bool:
    try:
        record = control.launch(job)
    except KeyboardInterrupt:  # Else it would work on with full access, and its id would never have been shown.
        _show(job, control.stop(job))
        raise
    _show(job, record)
    return record.state != "failed"


def _show(job: Job, record: Record) -> None:
    _say(describe(job, record))
    if record.state in ("starting", "running"):
        _say([f"It has full access, and outlives this terminal. To end it: morpheus-ray autopilot stop {job.id}"])
        return
    if record.state in RESUMABLE:
        _say([f"To go on: morpheus-ray autopilot resume {job.id}"])
    if job.result_file.is_file():
        _say(["", *job.result_file.read_text("utf-8", "replace").splitlines()])


def _say(lines: Iterable[str]) -> None:
    for line in lines:
        typer.echo(plain(line))
