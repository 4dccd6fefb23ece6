"""What a run's driver says of itself every few seconds, in `.drivers/<epoch>-<token>.json`. The highest name counts."""

from __future__ import annotations

import contextlib
import os
import re
import socket
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import psutil
from pydantic import BaseModel, ValidationError

from morpheus_ray.other_processes import is_alive
from morpheus_ray.results.locations import Location, names_in
from morpheus_ray.texts import first_fault

DRIVERS = ".drivers"
BEAT_S = 3.0
SILENCE_S = 45.0
"""After this a driver on another machine is taken for dead. It leaves room for clocks that differ."""

Command = Literal["run", "score", "evaluate", "sweep", "fit"]
State = Literal["running", "finished", "stopped"]


class StatusError(Exception):
    """The message names the place and the cause."""


class Activity(BaseModel):
    job: str
    doing: str
    since: datetime


class Score(BaseModel):
    """Plain means over the jobs that have ended and have that score."""

    contender: str
    mode: str
    jobs: int
    fidelity: float | None
    technical: float | None


class Progress(BaseModel):
    command: Command
    is_finished: bool = False
    jobs: dict[str, int] = {}
    """How many are in each state."""
    running: list[Activity] = []
    scores: list[Score] = []
    tokens: int = 0
    cost_usd: float = 0.0
    """Of the replies whose price is known, those of judges and of unfinished jobs included."""


class Driver(BaseModel):
    host: str
    pid: int
    process_space: str
    """Process ids compare only within one."""
    started_at: datetime
    seen_at: datetime
    has_left: bool = False

    @classmethod
    def this(cls) -> Driver:
        host, now = socket.gethostname(), datetime.now(UTC)
        return cls(host=host, pid=os.getpid(), process_space=_process_space(), started_at=now, seen_at=now)

    @property
    def is_here(self) -> bool:
        return self.process_space == _process_space()

    @property
    def is_alive(self) -> bool:
        if self.has_left or not self.is_here:
            return not self.has_left and (datetime.now(UTC) - self.seen_at).total_seconds() < SILENCE_S
        try:
            process = psutil.Process(self.pid)
            is_the_same = process.create_time() < self.started_at.timestamp() + 1  # an id can be given out again
            return is_the_same and is_alive(process)
        except psutil.Error:
            return False

    def __str__(self) -> str:
        return f"process {self.pid} on {self.host}"


class Status(BaseModel):
    format: Literal[1] = 1
    epoch: int
    driver: Driver
    progress: Progress

    @property
    def state(self) -> State:
        return "running" if self.driver.is_alive else "finished" if self.progress.is_finished else "stopped"

    def now(self) -> Progress:
        """Without a driver, no job is running, whatever it said last."""
        if self.driver.is_alive:
            return self.progress
        jobs: Counter[str] = Counter()
        for state, count in self.progress.jobs.items():
            jobs["interrupted" if state == "running" else state] += count
        return self.progress.model_copy(update={"jobs": dict(jobs), "running": []})


def drivers_of(run: Location) -> list[str]:
    """The names of all that have claimed the run, in order."""
    files = (re.fullmatch(r"(\d{6}-[0-9a-f]+)\.json", name) for name in names_in(run / DRIVERS))
    return sorted(file[1] for file in files if file)


def read_status(run: Location) -> Status | None:
    if not (names := drivers_of(run)):
        return None
    file = run / DRIVERS / f"{names[-1]}.json"
    try:
        return Status.model_validate_json(file.read_bytes())
    except ValidationError as error:
        raise StatusError(f"{file} is damaged, or of another release: {first_fault(error)}") from None


def find_status(place: Location) -> tuple[Location, Status]:
    """Of this run, or of the latest one in a folder of results."""
    if status := read_status(place):
        return place, status
    inner = [place / name for name in names_in(place) if name == "runs" or name.startswith("slurm-")]
    runs = [parent / name for parent in (place, *inner) for name in names_in(parent) if name[0] != "."]
    found = [(run, status) for run in runs if (status := read_status(run))]
    if not found:
        raise StatusError(
            f"{place}: {'it is no run of morpheus-ray, and has none in it' if runs else 'nothing is there'}"
        )
    return max(found, key=lambda each: each[1].driver.started_at)


def live_driver(run: Location) -> Driver | None:
    with contextlib.suppress(StatusError):
        if (status := read_status(run)) and status.driver.is_alive:
            return status.driver
    return None


def _process_space() -> str:
    """Containers can share a host's name."""
    with contextlib.suppress(OSError):
        return f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()} {Path('/proc/self/ns/pid').readlink()}"
    return socket.gethostname()
