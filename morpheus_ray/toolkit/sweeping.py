"""What the tool `sweep` asks of whoever runs sweeps, and the short form in which an agent gets the table."""

from __future__ import annotations

import math
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic_core import to_json

from morpheus_ray.toolkit.folder import RunFolder
from morpheus_ray.toolkit.measuring import Subject, Value, rounded
from morpheus_ray.toolkit.pictures import picture_at
from morpheus_ray.toolkit.results import ToolError, ToolResult
from morpheus_ray.toolkit.versions import sha256

SWEEPS = "sweeps"
MAX_RUNS = 2000
ROWS_SHOWN = 100
ERRORS_SHOWN = 5


@dataclass(frozen=True)
class SweepOrder:
    model: Subject
    model_folder: Path
    folder: Path
    values: Mapping[str, Sequence[Value]]
    seeds: Sequence[int]
    measurements: Sequence[str]

    @classmethod
    def of(
        cls, run: RunFolder, model: Subject, values: Mapping[str, Sequence[Value]], seeds: int, texts: Sequence[str]
    ) -> SweepOrder:
        """The folder's name leaves out the values and seeds, so that a finer sweep reuses a coarser one's runs."""
        if (runs := math.prod(map(len, values.values())) * seeds) > MAX_RUNS:
            raise ToolError(f"That is {runs:,} runs, and one call may have {MAX_RUNS:,}. Begin with a coarser grid.")
        files = {name: sha256(content) for name, content in {"": model.model_xml, **model.side_files}.items()}
        name = f"{SWEEPS}/{sha256(to_json([files, list(values), texts]))[:10]}"
        run.confine(name)
        numbers = range(model.seed, model.seed + seeds)
        return cls(model, (run.root / model.path).parent, run.resolve(name), values, numbers, texts)


@dataclass(frozen=True)
class SweepTable:
    """A row for each combination of values."""

    columns: list[str]
    rows: list[list[Value]]
    errors: list[str]
    """One for each run that failed."""
    table_file: Path
    plot_file: Path


Sweeper = Callable[[SweepOrder], Awaitable[SweepTable]]
"""Raises a `ToolError` for an order that cannot be carried out."""


class Swept(ToolResult):
    columns: list[str]
    rows: list[list[Value | None]]
    truncated: bool
    failed_runs: int
    errors: list[str]
    table_path: str
    plot_path: str

    @classmethod
    def of(cls, run: RunFolder, table: SweepTable) -> Swept:
        return cls(
            ok=not table.errors,
            images=[picture_at(run, run.relative(table.plot_file))],
            columns=table.columns,
            rows=[
                [each if isinstance(each, str) else rounded(each) for each in row] for row in table.rows[:ROWS_SHOWN]
            ],
            truncated=len(table.rows) > ROWS_SHOWN,
            failed_runs=len(table.errors),
            errors=list(dict.fromkeys(table.errors))[:ERRORS_SHOWN],
            table_path=run.relative(table.table_file),
            plot_path=run.relative(table.plot_file),
        )
