"""What `sweep` and `fit` show: a bar in a terminal, a line now and then in a pipe, and then the results."""

from __future__ import annotations

import math
import shlex
import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self

import typer
from rich import box, progress
from rich.console import Console
from rich.table import Column, Table

from morpheus_ray.cli.exits import BAD_INPUT, FAILED, INTERRUPTED, print_error
from morpheus_ray.terminal import JobConsole, plain
from morpheus_ray.texts import counted, warning_line

if TYPE_CHECKING:
    from morpheus_ray.studies.fit_result import FitResult
    from morpheus_ray.studies.study import Progress
    from morpheus_ray.studies.sweep_result import SweepResult

SECONDS_BETWEEN_LINES = 10
MOST_ROWS, MOST_CAUSES = 24, 3
COLUMN_WIDTH = 17


class StudyDisplay:
    def __init__(self, outdir: str | None) -> None:
        self._outdir, self._has_begun = outdir or "", False
        self._console, self._errors = JobConsole(highlight=False), JobConsole(highlight=False, stderr=True)
        self._bar = progress.Progress(
            progress.BarColumn(),
            progress.TextColumn("{task.description}", markup=False),
            progress.TimeElapsedColumn(),
            progress.TimeRemainingColumn(),
            console=self._errors,
            transient=True,
            disable=not self._errors.is_interactive,
        )
        self._task = self._bar.add_task("Starting the workers", total=None)
        self._next_line = 0.0

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        from morpheus_ray.measurements import MeasurementError
        from morpheus_ray.morpheusml import ModelError
        from morpheus_ray.studies.errors import StudyError

        if self._errors.is_interactive:
            self._bar.stop()
        if isinstance(error, KeyboardInterrupt):
            self._say(
                ["Interrupted. The finished runs are stored, and the same command goes on from them."], self._errors
            )
            raise typer.Exit(INTERRUPTED) from None
        if isinstance(error, ModelError | MeasurementError | StudyError | OSError):
            print_error(error)
            raise typer.Exit(FAILED if self._has_begun else BAD_INPUT) from None

    def warn(self, warning: str) -> None:
        self._errors.print(plain(warning_line(warning)), style="yellow", soft_wrap=True)

    def advance(self, state: Progress) -> None:
        self._has_begun = True
        parts = [f"{state.done:,} of {state.total:,} runs", state.note]
        parts += [
            f"{count:,} {label}" for count, label in ((state.reused, "from before"), (state.failed, "failed")) if count
        ]
        text = ", ".join(filter(None, parts))
        self._bar.update(
            self._task, description=text, completed=state.done - state.reused, total=state.total - state.reused
        )
        if not self._errors.is_interactive and time.monotonic() >= self._next_line:
            self._next_line = time.monotonic() + SECONDS_BETWEEN_LINES
            self._say([text], self._errors)

    def show_sweep(self, result: SweepResult) -> None:
        from morpheus_ray.studies.grid import short_names

        keys, varied = result.combinations.keys, short_names(result.varied).values()
        fitting = max((self._console.width - sum(len(name) + 4 for name in varied)) // COLUMN_WIDTH, 1)
        spreads = {name: result.spread(name) for name in result.measured[:fitting]}
        rows = [
            [*map(_number, key), *(_with_spread(each.mean[row], each.std[row]) for each in spreads.values())]
            for row, key in enumerate(keys[:MOST_ROWS])
        ]
        self._table([*varied, *spreads], rows)
        runs, seeds = counted(len(result.arrow), "run"), result.seed_count
        lines = [runs + (f"; mean ± standard deviation of {seeds} seeds." if seeds > 1 else ".")]
        if len(keys) > MOST_ROWS:
            lines.append(f"{len(keys) - MOST_ROWS:,} more combinations are in the table.")
        if hidden := result.measured[fitting:]:
            lines.append(f"Also measured: {', '.join(hidden)}")
        self._say([*lines, f"Table: {_short(result.table_file)}", f"Plot:  {_short(result.plot_file)}"])
        self._name_the_store()
        if result.errors:
            commonest = (f"  {count:,} x {cause}" for cause, count in Counter(result.errors).most_common(MOST_CAUSES))
            failed = counted(len(result.errors), "run")
            self._say([f"{failed} failed; the column 'error' has each cause.", *commonest], self._errors)

    def show_fit(self, result: FitResult, fixed: Mapping[str, str]) -> None:
        seeds = len(result.check_seeds)
        rows = [[name, f"{value:.6g}", _number(result.spread[name], 2)] for name, value in result.parameters.items()]
        self._table(["parameter", "value", "spread over seeds" if seeds > 1 else "standard error"], rows)
        compared = result.comparison[["measurement", "time", "target", "mean", "std"]].to_numpy().tolist()
        rows = [
            [text, _number(at), _number(target), _with_spread(mean, std)] for text, at, target, mean, std in compared
        ]
        heading = f"model, {seeds} new seeds" if seeds > 1 else "model"
        self._table(["measurement", "time", "target", heading], rows[:: math.ceil(len(rows) / MOST_ROWS)])
        values = {**fixed, **{name: f"{value:.6g}" for name, value in result.parameters.items()}}
        options = " ".join(f"--set {shlex.quote(f'{name}={value}')}" for name, value in values.items())
        self._say([f"Loss {result.loss:.3g} after {result.runs:,} runs. To simulate it: {options}"])
        self._say([f"Report, table and plot: {_short(result.folder)}"])
        self._name_the_store()
        for warning in result.warnings:
            self.warn(warning)

    def _name_the_store(self) -> None:
        from morpheus_ray.results.locations import Remote, locate

        if isinstance(place := locate(self._outdir), Remote):
            self._say([f"Stored in {place}"])

    def _table(self, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        columns = (Column(plain(heading), justify="right", overflow="fold") for heading in headings)
        table = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False)
        for row in rows:
            table.add_row(*map(plain, row))
        self._console.print(table)

    def _say(self, lines: Iterable[str], console: Console | None = None) -> None:
        for line in lines:
            (console or self._console).print(plain(line), soft_wrap=True)


def _number(value: object, digits: int = 4) -> str:
    if not isinstance(value, float):
        return str(value)
    return "-" if math.isnan(value) else f"{value:.{digits}g}"


def _with_spread(mean: float, spread: float) -> str:
    return _number(float(mean)) + (f" ± {spread:.2g}" if spread > 0 else "")


def _short(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
