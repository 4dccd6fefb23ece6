"""A sweep: every combination of some values, on several seeds."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path

from morpheus_ray.api.model import MOST_SEED, Model, Value
from morpheus_ray.api.trials import Measurer, Reading, Trial
from morpheus_ray.measurements.defaults import default_measurements
from morpheus_ray.studies.errors import StudyError
from morpheus_ray.studies.grid import values_of
from morpheus_ray.studies.store import Store
from morpheus_ray.studies.study import (
    FILE_ATTRIBUTES,
    MOST_RUNS,
    Lanes,
    OnProgress,
    Progress,
    Study,
    Subject,
    open_study,
)
from morpheus_ray.studies.sweep_result import PLOT_FILE, TABLE_FILE, SweepResult


@dataclass(frozen=True)
class Sweep:
    model: Model
    folder: Path
    values: Mapping[str, Value | Iterable[Value]] = field(default_factory=dict)
    seeds: int | Sequence[int] = 1  # a count means 1, 2, ...
    measurements: Sequence[str] = ()  # none: those that suit the model
    time_limit_s: float = 3600.0
    restart: bool = False
    side_files: Mapping[str, Path | bytes] | None = None  # none: wherever the model says
    store: Store | None = None


class OpenSweep:
    def __init__(
        self, sweep: Sweep, subject: Subject, study: Study, grid: dict[str, list[str]], seeds: list[int]
    ) -> None:
        self._sweep, self._subject, self._study, self._grid = sweep, subject, study, grid
        self._measurements = tuple(sweep.measurements)
        variants = (sweep.model.changed(dict(zip(grid, values, strict=True))) for values in product(*grid.values()))
        self._trials = [Trial(self._measurements, variant.overrides, seed) for variant in variants for seed in seeds]

    @property
    def runs_left(self) -> int:
        return sum(self._study.journal.get(trial) is None for trial in self._trials)

    async def run(self, measurer: Measurer, lanes: Lanes, on_progress: OnProgress | None) -> SweepResult:
        """The table and the plot are written also when it is cancelled."""
        made = [reading for _, reading in self._runs()]
        progress = Progress(len(made), len(self._trials), sum(bool(each.error) for each in made), len(made))

        def count(readings: Sequence[Reading]) -> None:
            nonlocal progress
            failed = sum(bool(each.error) for each in readings)
            progress = replace(progress, done=progress.done + len(readings), failed=progress.failed + failed)
            if on_progress:
                on_progress(progress)

        count([])
        # Seed by seed, so that a sweep that is cut short has covered the whole grid.
        waiting = sorted(
            (each for each in self._trials if not self._study.journal.get(each)), key=lambda each: each.seed or 0
        )
        try:
            await self._study.run(waiting, measurer, lanes, count)
        except BaseException:
            if self._runs():
                self.result()
            raise
        return self.result()

    def result(self) -> SweepResult:
        from morpheus_ray.studies.sweep_plot import plot_sweep
        from morpheus_ray.studies.tables import Columns, write_table

        folder, columns = self._sweep.folder, Columns(list(self._grid), self._measurements)
        about = {
            "model": self._sweep.model.name,
            "sha256": self._subject.fingerprint()[""],
            "planned": len(self._trials),
        }
        table = write_table(folder / TABLE_FILE, self._runs(), columns, about)
        varied = [columns.parameters[name] for name, values in self._grid.items() if len(values) > 1]
        result = SweepResult(
            table, varied, list(columns.measurements.values()), folder / TABLE_FILE, folder / PLOT_FILE
        )
        plot_sweep(result, Path(self._sweep.model.name).name)
        return result

    def _runs(self) -> list[tuple[Trial, Reading]]:
        return [(trial, reading) for trial in self._trials if (reading := self._study.journal.get(trial))]


@contextmanager
def open_sweep(sweep: Sweep) -> Iterator[OpenSweep]:
    """Raises StudyError, ModelError or MeasurementError for all that can be known to be wrong without a run."""
    grid = {name: values_of(name, given) for name, given in sweep.values.items()}
    seeds = sweep.seeds if isinstance(sweep.seeds, Iterable) else range(1, operator.index(sweep.seeds) + 1)
    repeats = len(sweep.seeds) if isinstance(sweep.seeds, Iterable) else sweep.seeds
    if not 0 < (runs := math.prod(map(len, grid.values())) * repeats) <= MOST_RUNS:
        raise StudyError(f"the sweep has {runs:,} runs; it needs from 1 to {MOST_RUNS:,}")
    if not all(0 <= seed <= MOST_SEED for seed in seeds):
        raise StudyError(f"a seed must lie between 0 and {MOST_SEED}")
    subject = Subject.of(sweep.model, _variants(grid), sweep.side_files)
    measurements = list(dict.fromkeys(map(str.strip, sweep.measurements))) or default_measurements(subject.parsed)
    if not measurements:
        raise StudyError("nothing in this model changes; say what to measure, such as --measure 'mean(u)'")
    subject.check(measurements)
    with open_study(subject, sweep.folder, sweep.store, sweep.time_limit_s, restart=sweep.restart) as study:
        distinct = list(dict.fromkeys(map(operator.index, seeds)))
        yield OpenSweep(replace(sweep, measurements=measurements), subject, study, grid, distinct)


def _variants(grid: dict[str, list[str]]) -> Iterator[dict[str, str]]:
    """Enough combinations to tell a wrong name from a wrong value, and to meet every side file."""
    first = {name: values[0] for name, values in grid.items()}
    yield first
    yield {name: values[-1] for name, values in grid.items()}
    for name, values in grid.items():
        if name.rpartition("@")[2] in FILE_ATTRIBUTES:
            yield from (first | {name: value} for value in values)
