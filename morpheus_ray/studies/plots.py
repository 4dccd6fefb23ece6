"""The pictures of a sweep and of a fit."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from morpheus_ray.results.files import replacing
from morpheus_ray.studies.grid import short_names

if TYPE_CHECKING:
    from morpheus_ray.studies.fit_result import FitResult

MOST_PANELS, MOST_LINES, MOST_TICKS, MOST_DOTS = 12, 8, 8, 5000
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9,
}


@contextmanager
def _panels(path: Path, count: int, title: str) -> Iterator[tuple[Figure, list[Axes]]]:
    columns = 2 if count == 4 else min(count, 3)
    rows = math.ceil(count / columns)
    with matplotlib.rc_context(_STYLE):
        figure = Figure((max(3.6 * columns + 1, 6), 2.8 * rows + 0.7), dpi=130, layout="constrained")
        figure.suptitle(textwrap.fill(title, 40 * max(columns, 2)), fontsize=10)
        yield figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]
        with replacing(path) as stream:
            figure.savefig(stream, format="png")


def _label(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else textwrap.fill(str(value), 36)


def plot_sweep(path: Path, table: pd.DataFrame, varied: Sequence[str], measured: Sequence[str], name: str) -> None:
    """The parameter with the most values lies along x. The others make lines, or a heat map if those would be many."""
    labels = {column: label for column, label in short_names(varied).items() if label not in table}
    table, varied = table.rename(columns=labels), [labels.get(column, column) for column in varied]
    along, *others = sorted(varied, key=lambda column: -table[column].nunique()) or ["seed"]
    is_map = bool(others) and len(table.drop_duplicates(others)) > MOST_LINES
    seeds, failed = table["seed"].nunique(), (table["status"] != "ok").sum()
    notes = [f"{len(table):,} runs" + (f", {failed:,} failed" if failed else "")]
    if is_map and (averaged := ["seeds"] * (seeds > 1) + others[1:]):
        notes.append(f"mean over {' and '.join(averaged)}")
    elif seeds > 1 and varied:
        notes.append(f"mean and standard deviation of {seeds} seeds")
    shown, table = measured[:MOST_PANELS], table.replace([np.inf, -np.inf], np.nan)
    with _panels(path, len(shown), f"{name}: {'; '.join(notes)}") as (figure, panels):
        for axes, column in zip(panels, shown, strict=True):
            axes.set_title(_label(column), fontsize=9)
            axes.set_xlabel(_label(along))
            if table[column].isna().all():
                axes.text(0.5, 0.5, "no value in any run", ha="center", transform=axes.transAxes)
            elif is_map:
                _heat_map(figure, axes, table, column, along, others[0])
            else:
                _lines(axes, table, column, along, others)
        if others and not is_map:
            handles, texts = max((axes.get_legend_handles_labels() for axes in panels), key=lambda each: len(each[0]))
            figure.legend(handles, texts, title=_label(", ".join(others)), loc="outside right center", frameon=False)


def _lines(axes: Axes, table: pd.DataFrame, column: str, along: str, others: list[str]) -> None:
    is_number = pd.api.types.is_numeric_dtype(table[along])
    values = np.sort(table[along].unique()) if is_number else table[along].unique()
    places = values if is_number else np.arange(len(values))
    x = table[along].map(dict(zip(values, places, strict=True)))
    for index, (key, rows) in enumerate(table.groupby(others, sort=False) if others else [((), table)]):
        color, spread = f"C{index}", rows[column].groupby(x).agg(["mean", "std"])
        label, is_joined = ", ".join(map(_label, key)), is_number and along != "seed"
        marker = "o" if len(values) <= 30 or not is_joined else ""
        axes.plot(spread["mean"], color=color, marker=marker, ms=4, ls="-" if is_joined else "", label=label)
        if is_joined:
            low, high = spread["mean"] - spread["std"], spread["mean"] + spread["std"]
            axes.fill_between(spread.index, low, high, color=color, alpha=0.15, lw=0)
        if len(spread) < len(rows) <= MOST_DOTS:
            axes.scatter(x[rows.index], rows[column], s=6, color=color, alpha=0.4, lw=0)
    if is_number and len(values) > 2 and values[0] > 0 and np.diff(values).max() > 3.5 * np.diff(values).min():
        axes.set_xscale("log")
        axes.minorticks_off()
    if not is_number or len(values) <= MOST_TICKS or axes.get_xscale() == "log":
        step = math.ceil(len(values) / MOST_TICKS)
        axes.set_xticks(places[::step], [_label(each) for each in values[::step]], rotation=0 if is_number else 20)


def _heat_map(figure: Figure, axes: Axes, table: pd.DataFrame, column: str, along: str, up: str) -> None:
    means = table.pivot_table(values=column, index=up, columns=along, dropna=False)
    figure.colorbar(axes.imshow(means.to_numpy(), origin="lower", aspect="auto", interpolation="nearest"), ax=axes)
    for axis, values in ((axes.xaxis, means.columns), (axes.yaxis, means.index)):
        step = math.ceil(len(values) / 5)
        axis.set_ticks(range(0, len(values), step), [_label(each) for each in values[::step]])
    axes.set_ylabel(_label(up))


def plot_fit(path: Path, result: FitResult, name: str) -> None:
    """The data with the fitted model, and how the loss falls towards each fitted value."""
    goals = list(result.comparison.groupby("measurement", sort=False))[:MOST_PANELS]
    labels = short_names(result.parameters)
    found = ", ".join(f"{labels[key]} = {value:.4g}" for key, value in result.parameters.items())
    with _panels(path, len(goals) + len(result.parameters), f"{name}: {found}") as (_, panels):
        for axes, (text, rows) in zip(panels, goals, strict=False):
            _against_data(axes, str(text), rows.sort_values("time"), len(result.check_seeds))
        for axes, (key, value) in zip(panels[len(goals) :], result.parameters.items(), strict=True):
            tried = result.candidates[np.isfinite(result.losses)]
            losses = np.log10(np.maximum(result.losses[np.isfinite(result.losses)], 1e-12))
            axes.scatter(tried[key], losses, s=6, color="C7", alpha=0.6, lw=0)
            axes.axvline(value, color="C0", lw=1)
            axes.set(xlabel=_label(labels[key]), ylabel="log10 of the loss")
            axes.set_title("every value tried", fontsize=9)


def _against_data(axes: Axes, text: str, rows: pd.DataFrame, seeds: int) -> None:
    axes.set_title(_label(text), fontsize=9)
    label = "model" if seeds == 1 else f"model: mean ± s.d. of {seeds} new seeds"
    if rows["time"].isna().all():
        axes.axhline(rows["target"].iloc[0], color="black", ls="--", lw=1, label="target")
        axes.errorbar([0], rows["mean"].iloc[:1], rows["std"].iloc[:1], fmt="o", capsize=4, label=label)
        axes.set_xticks([])
        axes.margins(y=0.8)
    else:
        axes.plot(rows["time"], rows["mean"], label=label)
        axes.fill_between(rows["time"], rows["mean"] - rows["std"], rows["mean"] + rows["std"], alpha=0.2, lw=0)
        axes.plot(rows["time"], rows["target"], "o", color="black", ms=3, label="data")
        axes.set_xlabel("time")
    axes.legend(frameon=False, fontsize=8)
