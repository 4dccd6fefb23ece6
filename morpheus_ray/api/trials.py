"""Runs that are made only to be measured: what is asked of a worker, and what comes back. Light to import."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol


@dataclass(frozen=True)
class Trial:
    measurements: Sequence[str] = ()  # with no `courses` either, those that suit the model
    overrides: Mapping[str, str] = field(default_factory=dict)
    seed: int | None = None
    courses: Sequence[str] = ()  # measurements to take at each of `times`
    times: Sequence[float] = ()


@dataclass(frozen=True)
class Reading:
    """NaN is a value that does not exist, such as the mean area of no cells, or one that `error` explains."""

    seed: int | None
    values: Mapping[str, float] = field(default_factory=dict)
    courses: Mapping[str, Sequence[float]] = field(default_factory=dict)
    end_time: float | None = None  # None if the run failed
    duration_s: float = 0.0
    error: str | None = None
    was_stopped: bool = False  # by a time limit or a crash, so another try may end otherwise


@dataclass(frozen=True)
class MeasureRequest:
    model_xml: bytes
    side_files: Mapping[str, Path | bytes]  # by POSIX path from the model
    trials: Sequence[Trial]
    time_limit_s: float = 3600.0  # of each


class Measurer(Protocol):
    async def measure(self, request: MeasureRequest) -> list[Reading]:
        """One reading per trial, in order, on the built-in engine. A failed trial is a reading with its `error`."""


def names_the_seed(name: str) -> bool:
    """A trial's own seed replaces the model's, so an override of that would change nothing."""
    return "@" in name and "RandomSeed" in name
