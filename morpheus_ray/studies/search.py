"""SciPy's differential evolution, and then least squares: on runs without noise, or else on a plane through them.

It sees the unit cube, and asks for many points at once so that every worker is busy.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from morpheus_ray.engine.recording.state import Floats
from morpheus_ray.studies.errors import StudyError

CHECK_SEEDS = 10
FIRST_CHECK_SEED = 1_000_001
PROBES = 4  # points that are run twice to see whether the seed matters
MISSING = 1e3  # the scaled difference that stands for a value that a run did not give
NARROW = {False: 0.05, True: 0.02}  # by noisiness: the population's width at which evolution ends
PATIENCE = 12  # generations without a gain of a hundredth
STEP = {False: 1e-4, True: 0.05}  # of finite differences

Evaluate = Callable[[Floats, Sequence[int]], Floats]
"""From points and seeds to scaled differences, shaped `[point, seed, difference]`."""


class _OutOfRuns(Exception):
    pass


@dataclass(frozen=True)
class Found:
    point: Floats
    spread: Floats  # in the unit cube: infinite if the goals leave it open, NaN if it cannot be told
    is_noisy: bool
    has_converged: bool
    check_seeds: list[int]
    points: Floats
    losses: Floats  # infinite where a run gave no value


class Search:
    def __init__(self, evaluate: Evaluate, dimensions: int, seeds: int, most_runs: int) -> None:
        self._evaluate, self._dimensions, self._most_runs = evaluate, dimensions, most_runs
        self._seeds = list(range(1, seeds + 1))
        self._size = max(10, 6 * dimensions)
        if most_runs < (least := 2 * PROBES + 2 * self._size * seeds + self._runs_to_check(CHECK_SEEDS)):
            raise StudyError(f"{most_runs} runs are too few for this fit; allow at least {least}")
        self._runs_left = most_runs
        self._points: list[Floats] = []
        self._losses: list[float] = []
        self._means: list[Floats] = []
        self._noises: list[float] = []  # what chance alone adds to each loss
        self._is_whole: list[bool] = []

    def run(self, on_best: Callable[[float], None]) -> Found | None:
        """None if no point gave every value."""
        from scipy import optimize, stats

        self._on_best = on_best
        population = stats.qmc.LatinHypercube(self._dimensions, rng=0).random(self._size)
        first, second = np.moveaxis(self._evaluate(population[:PROBES], [1, 2]), 1, 0)
        is_noisy = np.isnan(first).all() or not np.array_equal(first, second, equal_nan=True)
        self._seeds = self._seeds if is_noisy else [1]
        check_seeds = list(range(FIRST_CHECK_SEED, FIRST_CHECK_SEED + (CHECK_SEEDS if is_noisy else 1)))
        self._runs_left -= 2 * PROBES + self._runs_to_check(len(check_seeds))
        bests: list[float] = []

        def is_done(intermediate_result: Any) -> bool:
            bests.append(intermediate_result.fun)
            is_stuck = len(bests) > PATIENCE and bests[-1] >= 0.99 * bests[-1 - PATIENCE]
            is_narrow = np.ptp(intermediate_result.population, axis=0).max() < NARROW[is_noisy]
            is_level = np.quantile(intermediate_result.population_energies, 0.75) < bests[-1] + self._noise
            is_time_to_polish = not is_noisy and self._runs_left < self._most_runs / 4
            return bool(is_stuck or is_narrow or is_level or is_time_to_polish or not any(self._is_whole))

        has_converged = False
        with suppress(_OutOfRuns):
            optimize.differential_evolution(
                lambda points: (self._differences(points.T) ** 2).sum(axis=1),
                [(0, 1)] * self._dimensions,
                strategy="currenttobest1bin",
                recombination=0.9,
                init=population,
                maxiter=self._most_runs,
                tol=0,
                callback=is_done,
                polish=False,
                vectorized=True,
                updating="deferred",
                rng=0,
            )
            if not is_noisy and any(self._is_whole):
                optimize.least_squares(
                    lambda point: self._differences(point[None])[0],
                    self._best,
                    lambda point: _slopes(self._differences, point, STEP[False]),
                    bounds=(0, 1),
                    xtol=1e-6,
                    gtol=1e-14,
                )
            has_converged = True
        if not any(self._is_whole):
            return None
        losses = np.where(self._is_whole, self._losses, np.inf)
        point = self._smoothed(losses) if is_noisy else self._best
        return Found(
            point,
            self._spread(point, check_seeds),
            is_noisy,
            has_converged,
            check_seeds,
            np.array(self._points),
            losses,
        )

    @property
    def _best(self) -> Floats:
        return self._points[int(np.argmin(np.where(self._is_whole, self._losses, np.inf)))]

    @property
    def _noise(self) -> float:
        return float(np.mean([self._noises[index] for index in np.argsort(self._losses)[: self._size]]))

    def _smoothed(self, losses: Floats) -> Floats:
        """The best point owes its place partly to luck. A plane through all points around it averages that out."""
        from scipy import optimize

        points, best = np.array(self._points), self._best
        leaders = points[np.argsort(losses)[: self._size]]
        low, high = leaders.min(axis=0), leaders.max(axis=0)
        margin = (high - low) / 2
        near = ((points >= low - margin) & (points <= high + margin)).all(axis=1) & np.isfinite(losses)
        if near.sum() < self._size or not margin.all():
            return best
        plane = np.linalg.lstsq(np.column_stack([np.ones(near.sum()), points[near]]), np.array(self._means)[near])[0]
        point = optimize.lsq_linear(plane[1:].T, -plane[0], (low, high)).x
        loss = (self._evaluate(point[None], self._seeds)[0].mean(axis=0) ** 2).sum()
        return point if loss <= losses.min() + 9 * self._noise else best  # three standard errors

    def _runs_to_check(self, seeds: int) -> int:
        return (2 * self._dimensions + 1) * seeds + len(self._seeds)

    def _differences(self, points: Floats) -> Floats:
        """Of the mean over the same seeds at every point. The mean of each seed's loss would favour calm runs."""
        self._runs_left -= len(points) * len(self._seeds)
        if self._runs_left < 0:
            raise _OutOfRuns
        by_seed = self._evaluate(points, self._seeds)
        means = by_seed.mean(axis=1)
        differences = np.where(np.isfinite(means), np.clip(means, -1e100, 1e100), MISSING)
        self._points += list(points.copy())
        self._means += list(differences)
        self._noises += (np.nan_to_num(by_seed.var(axis=1)).sum(axis=1) / max(len(self._seeds) - 1, 1)).tolist()
        self._losses += (differences**2).sum(axis=1).tolist()
        self._is_whole += np.isfinite(means).all(axis=1).tolist()
        self._on_best(min(self._losses))
        return differences

    def _spread(self, point: Floats, seeds: list[int]) -> Floats:
        """To first order. With noise: how fits to single seeds would scatter. Without: the standard error."""
        differences, is_noisy = self._evaluate(point[None], seeds)[0], len(seeds) > 1
        slopes = _slopes(lambda points: self._evaluate(points, seeds).mean(axis=1), point, STEP[is_noisy])
        if not (np.isfinite(slopes).all() and np.isfinite(differences).all()):
            return np.full(self._dimensions, np.nan)
        inverse = np.linalg.pinv(slopes, rcond=1e-5)
        is_open = np.diag(inverse @ slopes) < 0.99
        spare = len(slopes) - np.linalg.matrix_rank(inverse)
        if is_noisy:
            spread = (differences @ inverse.T).std(axis=0, ddof=1)
        else:
            spread = np.sqrt((inverse**2).sum(axis=1) * ((differences**2).sum() / spare if spare else np.nan))
        return np.where(is_open, np.inf, spread)


def _slopes(differences: Callable[[Floats], Floats], point: Floats, step: float) -> Floats:
    """The Jacobian by central differences, one-sided at a bound."""
    steps = step * np.eye(len(point))
    above, below = np.minimum(point + steps, 1), np.maximum(point - steps, 0)
    high, low = np.split(differences(np.concatenate([above, below])), 2)
    return (high - low).T / np.diag(above - below)
