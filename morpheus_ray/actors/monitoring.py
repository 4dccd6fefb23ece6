"""What Ray's dashboard and metrics show of a run."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import ray
from ray.util.metrics import Counter, Gauge

current_job: ContextVar[str] = ContextVar("current_job", default="")
"""The name of the job that this task of a session host works for."""

GAUGES = {
    "jobs": "Jobs of the run, by state.",
    "simulations_waiting": "Requests that wait for a simulation worker.",
    "simulation_workers": "Simulation workers, by state.",
    "cost_usd": "What the run's model calls have cost.",
    "requests_waiting": "Model calls that the limiter holds back.",
    "requests_in_flight": "Model calls under way.",
}
COUNTERS = {
    "simulations": "Simulations that have ended, by outcome.",
    "tokens": "Tokens of the model calls, in and out.",
    "limiter_wait_seconds": "Time that model calls have waited for the limiter.",
}


class Logbook:
    """Says which jobs an actor is on, in the log that its page in the dashboard shows.

    A job's name must not be in that of a call or a process: Ray keeps metrics for each such name for ever.
    """

    def __init__(self) -> None:
        self._under_way = 0
        self._log = logging.Logger(__name__)
        self._log.addHandler(handler := logging.StreamHandler())
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%F %T"))

    @contextmanager
    def entry(self, doing: str, job: str) -> Iterator[None]:
        self._note(+1, "began", doing, job)
        try:
            yield
        finally:
            self._note(-1, "ended", doing, job)

    def _note(self, change: int, event: str, doing: str, job: str) -> None:
        self._under_way += change
        if job:  # A sweep's runs have none, and may be millions.
            self._log.info("%s %s %s (%d under way)", event, doing, job, self._under_way)


class Metrics:
    """Ray exports each as `ray_morpheus_NAME`, tagged with the Ray job."""

    def __init__(self) -> None:
        self._made: dict[str, Any] = {}
        self._tags = {"ray_job": ray.get_runtime_context().get_job_id()}

    def set(self, name: str, value: float, **tags: str) -> None:
        self._metric(Gauge, name, GAUGES[name], tags).set(value, self._tags | tags)

    def add(self, name: str, amount: float = 1, **tags: str) -> None:
        if amount > 0:
            self._metric(Counter, name, COUNTERS[name], tags).inc(amount, self._tags | tags)

    def _metric(self, kind: type, name: str, description: str, tags: dict[str, str]) -> Any:
        if name not in self._made:
            self._made[name] = kind(f"morpheus_{name}", description, (*self._tags, *tags))
        return self._made[name]
