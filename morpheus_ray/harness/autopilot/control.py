"""Starting, resuming and stopping jobs from outside."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from difflib import get_close_matches
from pathlib import Path

import psutil

from morpheus_ray.harness.autopilot.goal import Goal, Limits, Owner, Record
from morpheus_ray.harness.autopilot.jobs import Job, JobBusy
from morpheus_ray.harness.errors import HarnessError
from morpheus_ray.harness.options import Options
from morpheus_ray.harness.spending import require_budget_left
from morpheus_ray.other_processes import is_alive
from morpheus_ray.power.detaching import start_detached

START_PATIENCE_S = 120.0
FIRST_REPLY_PATIENCE_S = 10.0
STOP_PATIENCE_S = 15.0


def new_job(goal: Goal, limits: Limits, options: Options, cwd: Path) -> Job:
    if options.model is None:
        raise HarnessError("No model is set. Give --model, or choose one in `morpheus-ray chat`.")
    record = Record(goal=goal, limits=limits, cwd=cwd, options=options, created_at=datetime.now(UTC))
    _require_price(record)
    return Job.create(options.home, record)


def refuse_typo(text: str, words: Sequence[str]) -> None:
    """A mistyped word must not become a goal, with full access."""
    first, *rest = text.lower().split() or [""]
    if len(rest) < 2 and (meant := get_close_matches(first, words, n=1, cutoff=0.65)):
        raise HarnessError(f"Did you mean `{meant[0]}`? If {text!r} is the goal, say it in three words or more.")


def prepare_resume(job: Job, flags: Mapping[str, object], options: Options | None = None) -> Record:
    """The caller holds the job's lock. Flags that are given replace the earlier ones; what was used stays used."""
    record = job.read()
    if record.state == "completed":
        raise HarnessError(f"Job {job.id} is completed.")
    record.limits, record.goal = record.limits.changed(flags), record.goal.changed(flags)
    record.options = options or record.options
    if spent := record.spent_limit():
        raise HarnessError(f"{spent} To go on, resume with a higher limit.")
    require_budget_left("job", record.used.cost_usd, record.limits.max_cost)
    _require_price(record)
    record.state, record.reason, record.owner = "starting", "", None
    job.stop_file.unlink(missing_ok=True)
    job.save(record)
    return record


def launch(job: Job) -> Record:
    """Waits a little for the model's first reply, so that a wrong key shows before the user walks away."""
    tokens = job.read().used.tokens
    pid = start_detached("morpheus_ray.harness.autopilot.background", job.folder, job.log_file, os.environ)
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        _wait_until(lambda: job.read().state != "starting" or not is_alive(process), START_PATIENCE_S)
        _wait_until(lambda: (now := job.read()).state != "running" or now.used.tokens > tokens, FIRST_REPLY_PATIENCE_S)
    if (record := job.seen_from_outside()).state == "interrupted":
        raise HarnessError(f"Job {job.id} did not start. See {job.log_file}.")
    return record


def stop(job: Job) -> Record:
    """Asks through a file, which also reaches a job inside a conversation. Only a hung background job is killed."""
    job.stop_file.touch()  # Also for a process that is starting, and has not yet taken the lock.
    if not _wait_until(lambda: not job.is_live(), STOP_PATIENCE_S):
        _kill(job.read().owner)
        if not _wait_until(lambda: not job.is_live(), STOP_PATIENCE_S / 3):
            raise HarnessError(f"Job {job.id} has been asked to stop, but its process does not respond.")
    with suppress(JobBusy), job.locked():
        if (record := job.read()).state in ("starting", "running"):
            record.state, record.reason, record.owner, record.power = "stopped", "It was stopped.", None, ""
            job.save(record)
    return job.read()


def the_running_job(home: Path) -> Job:
    live = [job for job in Job.all(home) if job.is_live()]
    if len(live) > 1:
        raise HarnessError(f"Say which of the running jobs: {', '.join(job.id for job in live)}.")
    if not live:
        raise HarnessError("No job is running.")
    return live[0]


def newest_unfinished(home: Path, belongs: Callable[[Record], bool], place: str) -> Job:
    for job in Job.all(home):
        with suppress(HarnessError):  # `status` names a damaged one.
            if belongs(record := job.read()) and record.state != "completed":
                return job
    raise HarnessError(f"No unfinished job belongs to this {place}. `morpheus-ray autopilot status` lists all.")


def _require_price(record: Record) -> None:
    if record.limits.max_cost and record.options.model:
        replace(record.options, max_cost=record.limits.max_cost).settings(record.options.model)


def _kill(owner: Owner | None) -> None:
    with suppress(psutil.Error):
        if owner and (process := psutil.Process(owner.pid)).create_time() == owner.created:
            process.kill()


def _wait_until(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not (holds := condition()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return holds
