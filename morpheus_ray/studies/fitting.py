"""A fit: the values, within bounds, with which a model best matches targets or a time course."""

from __future__ import annotations

import asyncio
import concurrent.futures
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from morpheus_ray.api.model import STOP_TIME, Model, as_text
from morpheus_ray.api.trials import Measurer, Reading, Trial
from morpheus_ray.engine.launch import engine_version
from morpheus_ray.engine.recording.state import Floats
from morpheus_ray.results.files import write_json
from morpheus_ray.studies.errors import Cancelled, StudyError
from morpheus_ray.studies.fit_result import PLOT_FILE, REPORT_FILE, TABLE_FILE, FitReport, FitResult
from morpheus_ray.studies.goals import Goals, Target, course_points, target_points
from morpheus_ray.studies.search import Found, Search
from morpheus_ray.studies.store import Store
from morpheus_ray.studies.study import MOST_RUNS, Lanes, OnProgress, Progress, Study, Subject, open_study

if TYPE_CHECKING:
    import pandas as pd

MOST_PARAMETERS = 30
LOG_RATIO = 100  # bounds this far apart are searched on a logarithmic scale
AT_BOUND = 0.005
POOR_MATCH = 0.25  # the root mean square of scaled differences, for a goal without a tolerance


@dataclass(frozen=True, eq=False)
class Fit:
    model: Model
    folder: Path
    bounds: Mapping[str, tuple[float, float]]
    targets: Mapping[str, Target] = field(default_factory=dict)
    data: str | PathLike[str] | pd.DataFrame | None = None
    columns: Mapping[str, str] = field(default_factory=dict)  # the measurement under a heading
    seeds: int = 4  # at each point, if the seed matters
    most_runs: int = 2000
    time_limit_s: float = 3600.0
    restart: bool = False
    store: Store | None = None


def _value(bounds: tuple[float, float], share: float) -> float:
    low, high = bounds
    exact = low * (high / low) ** share if 0 < LOG_RATIO * low <= high else low + (high - low) * share
    return float(f"{exact:.12g}")


class OpenFit:
    def __init__(self, fit: Fit, subject: Subject, study: Study, goals: Goals) -> None:
        self._fit, self._subject, self._study, self._goals = fit, subject, study, goals
        self._search = Search(self._evaluate, len(fit.bounds), fit.seeds, fit.most_runs)
        self._progress = Progress(0, fit.most_runs, 0, 0)
        self._runs: dict[tuple[object, ...], tuple[Trial, Reading]] = {}
        self._under_way: concurrent.futures.Future[None] | None = None
        self._is_cancelled = False

    async def run(self, measurer: Measurer, lanes: Lanes, on_progress: OnProgress | None) -> FitResult:
        """The search is repeatable, so after an interruption it finds its earlier runs in the journal."""
        self._measurer, self._lanes, self._on_progress = measurer, lanes, on_progress
        self._loop = asyncio.get_running_loop()
        try:
            found = await asyncio.to_thread(self._optimise)  # SciPy's optimisers block
        finally:
            self._is_cancelled = True
            if self._under_way:
                self._under_way.cancel()
        if found is None:
            cause = next((each.error for _, each in self._runs.values() if each.error), None)
            raise StudyError(f"no run within the bounds gave every value to compare: {cause or self._undefined()}")
        return self._result(found)

    def _optimise(self) -> Found | None:
        with np.errstate(all="ignore"):  # a model may well give infinity
            return self._search.run(self._note_best)

    def _undefined(self) -> str:
        values = self._goals.values(next(iter(self._runs.values()))[1])
        point = self._goals.points[int(np.argmin(np.isfinite(values)))]
        return f"{point.measurement} has none" + ("" if point.time is None else f" at time {point.time:g}")

    def _parameters(self, point: Floats) -> dict[str, float]:
        return {
            name: _value(bounds, share) for (name, bounds), share in zip(self._fit.bounds.items(), point, strict=True)
        }

    def _trial(self, point: Floats, seed: int) -> Trial:
        values = {name: as_text(name, value) for name, value in self._parameters(point).items()}
        return self._goals.trial({**self._fit.model.overrides, **values}, seed)

    def _evaluate(self, points: Floats, seeds: Sequence[int]) -> Floats:
        """Called from the optimiser's thread."""
        trials = [self._trial(point, seed) for point in points for seed in seeds]
        self._under_way = asyncio.run_coroutine_threadsafe(self._run_missing(trials), self._loop)
        self._under_way.result()
        values = [self._goals.values(self._runs[_identity(trial)][1]) for trial in trials]
        return (np.reshape(values, (len(points), len(seeds), -1)) - self._goals.targets) / self._goals.scales

    async def _run_missing(self, trials: list[Trial]) -> None:
        if self._is_cancelled:
            raise Cancelled
        journal = self._study.journal
        new = {_identity(trial): trial for trial in trials if _identity(trial) not in self._runs}
        stored = {key: reading for key, trial in new.items() if (reading := journal.get(trial))}
        self._progress = replace(self._progress, reused=self._progress.reused + len(stored))
        self._count(list(stored.values()))
        missing = [trial for key, trial in new.items() if key not in stored]
        await self._study.run(missing, self._measurer, self._lanes, self._count)
        self._runs |= {key: (trial, reading) for key, trial in new.items() if (reading := journal.get(trial))}

    def _count(self, readings: Sequence[Reading]) -> None:
        done, failed = self._progress.done + len(readings), sum(bool(each.error) for each in readings)
        self._progress = replace(self._progress, done=done, failed=self._progress.failed + failed)
        if self._on_progress:
            self._on_progress(self._progress)

    def _note_best(self, loss: float) -> None:
        self._progress = replace(self._progress, note=f"least loss {loss:.3g}")

    def _result(self, found: Found) -> FitResult:
        import pandas as pd

        from morpheus_ray.studies.fit_plot import plot_fit
        from morpheus_ray.studies.tables import Columns, write_table

        fit, goals, parameters = self._fit, self._goals, self._parameters(found.point)
        checks = [self._runs[_identity(self._trial(found.point, seed))][1] for seed in found.check_seeds]
        values = pd.DataFrame([goals.values(each) for each in checks])
        comparison = pd.DataFrame(list(goals.points)).drop(columns="scale").astype({"time": float})
        comparison = comparison.assign(mean=values.mean(), std=values.std())
        misses = (values.mean().to_numpy() - goals.targets) / goals.scales
        loss = float((misses**2).sum())
        nearby = self._parameters(found.point + 1e-4)
        spread = {
            name: float(each * (nearby[name] - parameters[name]) / 1e-4)
            for name, each in zip(parameters, found.spread, strict=True)
        }
        candidates = pd.DataFrame([self._parameters(point) for point in found.points])
        warnings, runs, seeds = list(self._warnings(found, misses, checks)), len(self._runs), found.check_seeds
        model = fit.model.changed(parameters)
        result = FitResult(
            parameters, spread, loss, warnings, runs, fit.folder, seeds, model, comparison, candidates, found.losses
        )
        about = {"model": fit.model.name, "sha256": self._subject.fingerprint()[""]}
        columns = Columns(list(fit.bounds), goals.measurements)
        write_table(fit.folder / TABLE_FILE, list(self._runs.values()), columns, about)
        settings = {"engine_version": engine_version("builtin"), "fixed": fit.model.overrides, "bounds": fit.bounds}
        report = vars(result) | about | settings | {"comparison": comparison.to_dict("records")}
        write_json(fit.folder / REPORT_FILE, FitReport.model_validate(report))
        plot_fit(fit.folder / PLOT_FILE, result, Path(fit.model.name).name)
        return result

    def _warnings(self, found: Found, misses: Floats, checks: list[Reading]) -> Iterator[str]:
        if not found.has_converged:
            yield f"The search used up its {self._fit.most_runs} runs. With a higher --max-runs it goes on."
        for name, share, spread in zip(self._fit.bounds, found.point, found.spread, strict=True):
            if spread > 0.5:
                yield f"{name} is not determined: other values within its bounds fit as well. Add a target, or fix it."
            elif not AT_BOUND < share < 1 - AT_BOUND:
                yield f"{name} lies at its {'lower' if share < 0.5 else 'upper'} bound; the best value may be beyond."
        for text in self._missed(misses):
            yield f"The match of {text} is poor. The model may be unable to give it within the bounds."
        if lacking := sum(not np.isfinite(self._goals.values(each)).all() for each in checks):
            yield f"{lacking} of the {len(checks)} runs at the fitted values failed, or lacked a value."
        elif self._progress.failed:
            yield f"{self._progress.failed} runs failed during the search; {TABLE_FILE} has their causes."

    def _missed(self, misses: Floats) -> list[str]:
        """Each goal by itself, so that good ones cannot hide a bad one."""
        losses: dict[tuple[str, bool], float] = defaultdict(float)
        for point, miss in zip(self._goals.points, misses, strict=True):
            losses[point.measurement, point.time is None] += miss**2
        tolerant = {(text.strip(), True) for text, each in self._fit.targets.items() if isinstance(each, Sequence)}
        return [goal[0] for goal, loss in losses.items() if loss > (1 if goal in tolerant else POOR_MATCH**2)]


def _identity(trial: Trial) -> tuple[object, ...]:
    return (trial.seed, *trial.overrides.values())


@contextmanager
def open_fit(fit: Fit) -> Iterator[OpenFit]:
    """Raises StudyError, ModelError or MeasurementError for all that can be known to be wrong without a run."""
    if not 0 < len(fit.bounds) <= MOST_PARAMETERS:
        raise StudyError(f"a fit needs from 1 to {MOST_PARAMETERS} parameters, such as --param k=0.1:10")
    for name, (low, high) in fit.bounds.items():
        if not (low < high and math.isfinite(high - low)):
            raise StudyError(f"the bounds of {name!r} must be finite, and the first below the second")
        if name in fit.model.overrides:
            raise StudyError(f"{name!r} is both set and fitted")
    if fit.seeds < 1 or fit.most_runs > MOST_RUNS:
        raise StudyError(f"a fit needs at least 1 seed, and takes {MOST_RUNS:,} runs at most")
    if fit.columns and fit.data is None:
        raise StudyError("--column describes the file given with --data, and there is none")
    middle = {name: as_text(name, _value(bounds, 0.4321)) for name, bounds in fit.bounds.items()}
    subject = Subject.of(fit.model, [middle])
    courses = [] if fit.data is None else course_points(subject, fit.data, fit.columns)
    goals = Goals([*target_points(subject, fit.targets), *courses])
    stop = subject.parsed.root.child("Time/StopTime")
    if not (fit.targets or STOP_TIME in fit.model.overrides or stop.has("symbol")):  # nothing else depends on it
        fit = replace(fit, model=fit.model.changed(stop_time=goals.times[-1]))
    with open_study(subject, fit.folder, fit.store, fit.time_limit_s, restart=fit.restart) as study:
        yield OpenFit(fit, subject, study, goals)
