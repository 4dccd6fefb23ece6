"""Simulating in this process."""

from __future__ import annotations

import math
import operator
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TypeVar

import numpy as np

from morpheus_ray.api.model import MOST_SEED, Model, Value, as_model, read
from morpheus_ray.api.result import Result
from morpheus_ray.api.trials import Reading, Trial
from morpheus_ray.engine.builtin import seed_for
from morpheus_ray.engine.recording.picture import draw
from morpheus_ray.engine.recording.recorder import Plan, record
from morpheus_ray.engine.recording.state import State
from morpheus_ray.engine.simulation import Simulation
from morpheus_ray.measurements import Formula, MeasurementError
from morpheus_ray.measurements.defaults import default_measurements
from morpheus_ray.morpheusml import ModelError

T = TypeVar("T")


def simulate(
    model: Model | str | PathLike[str],
    set: Mapping[str, Value] | None = None,
    *,
    seed: int | None = None,
    stop_time: float | None = None,
    times: Iterable[float] | None = None,
    track: str | Iterable[str] = (),
    outdir: str | PathLike[str] | None = None,
    on_progress: Callable[[float], None] | None = None,
) -> Result:
    """Runs a model on the built-in engine, with the numbers that `morpheus-ray simulate` gives for the same seed.

    Args:
        model: A loaded model, or the path of one.
        set: Other values, by symbol or by a path such as `Space/Lattice/Size/@value`.
        seed: Replaces the model's RandomSeed. With neither, one is drawn; `Result.seed` has it.
        stop_time: Replaces the model's StopTime.
        times: Keep the whole state at these times, the start and the end, and at no others.
        track: Measurements to take during the run, for models too large to keep every state of.
        outdir: Also write the model's own logs and pictures to this folder.
        on_progress: Called with the share of the run that is done. What it raises ends the run.
    """
    changed = as_model(model).changed(set, stop_time)
    formulas = [Formula(text) for text in ([track] if isinstance(track, str) else track)]
    plan = plan_for(formulas, formulas, [] if times is None else list(map(float, times)))
    folder = None if outdir is None else Path(outdir)
    plan = replace(plan, samples=times is None, keeps_sites=True, names=None, outdir=folder, on_progress=on_progress)
    return run(changed, seed, plan, draws=True)


def measure(
    model: Model | str | PathLike[str],
    measurements: Iterable[str],
    set: Mapping[str, Value] | None = None,
    *,
    seed: int | None = None,
    stop_time: float | None = None,
    on_progress: Callable[[float], None] | None = None,
) -> dict[str, float]:
    """Runs a model for these measurements alone, and keeps no more than they need. Otherwise like `simulate`."""
    formulas = [Formula(text) for text in ([measurements] if isinstance(measurements, str) else measurements)]
    result = run(as_model(model).changed(set, stop_time), seed, replace(plan_for(formulas), on_progress=on_progress))
    return {formula.text: formula.value(result.states) for formula in formulas}


def plan_for(formulas: Sequence[Formula], courses: Sequence[Formula] = (), times: Sequence[float] = ()) -> Plan:
    """The least that must be recorded for the formulas' values, and for the courses' at each state."""
    is_checked, formulas = False, list(dict.fromkeys([*formulas, *courses]))

    def watch(state: State) -> None:
        nonlocal is_checked
        for formula in formulas:
            if not is_checked:
                formula.check(state)
            formula.follow(state, everything=formula in courses)
        is_checked = True

    return Plan(
        times=sorted({*times, *(each for formula in formulas for each in formula.times)}),
        samples=any(formula.needs_samples for formula in formulas),
        interval=min((formula.finest_lag for formula in formulas), default=math.inf),
        keeps_sites=False,
        names={name for formula in formulas for name in formula.symbols},
        watch=watch if formulas else None,
    )


def run(model: Model, seed: int | None, plan: Plan, *, draws: bool = False) -> Result:
    if seed is not None and not 0 <= (seed := operator.index(seed)) <= MOST_SEED:
        raise ValueError(f"the seed must lie between 0 and {MOST_SEED}, not at {seed}")
    parsed = model.parsed()
    seed = seed_for(parsed, seed)
    with np.errstate(all="ignore"), Simulation(parsed, seed) as simulation:
        states = record(simulation, plan)
        picture = draw(simulation.view) if draws else None
    warnings = [str(each) for each in (*parsed.warnings, *simulation.world.warnings)]
    return Result(model, seed, states, warnings, picture)


def run_trial(model: Model | Path, trial: Trial) -> Reading:
    """Whatever is wrong with the model or a measurement is reported in the reading."""
    began = time.perf_counter()
    try:
        changed = (model if isinstance(model, Model) else read(model)).changed(trial.overrides)
        texts = trial.measurements or (() if trial.courses else default_measurements(changed.parsed()))
        formulas, courses = ([Formula(text) for text in each] for each in (texts, trial.courses))
        result = run(changed, trial.seed, plan_for(formulas, courses, trial.times))
    except (ModelError, ValueError, MemoryError) as error:
        return Reading(trial.seed, duration_s=time.perf_counter() - began, error=str(error) or "too little memory")
    errors = []

    def attempt(take: Callable[[], T], instead: T) -> T:
        try:
            return take()
        except MeasurementError as error:
            errors.append(str(error))
            return instead

    def at_times(formula: Formula) -> list[float]:
        course = formula.course(result.states)
        reached = np.array(trial.times) <= result.time + 1e-9 * abs(result.time)
        return np.where(reached, np.interp(trial.times, course.times, course.values), np.nan).tolist()

    values = {each.text: attempt(partial(each.value, result.states), math.nan) for each in formulas}
    series = {each.text: attempt(partial(at_times, each), [math.nan] * len(trial.times)) for each in courses}
    return Reading(result.seed, values, series, result.time, time.perf_counter() - began, "\n".join(errors) or None)
