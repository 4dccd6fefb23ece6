"""Readings as a Parquet table, whose columns depend on what was set and measured."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from morpheus_ray.api.trials import Reading, Trial
from morpheus_ray.engine.launch import engine_version
from morpheus_ray.results.files import replacing
from morpheus_ray.results.schema import VERSION_KEY
from morpheus_ray.studies.grid import as_number

SCHEMA_VERSION = 1
ABOUT_KEY = "morpheus_ray.study"
OWN_COLUMNS = ("seed", "status", "error", "end_time", "duration_s")


class Columns:
    """The column of each parameter and measurement. A variable can be both: set at the start, measured at the end."""

    def __init__(self, parameters: Sequence[str], measurements: Sequence[str]) -> None:
        self.parameters = {name: f"{name} (set)" if name in OWN_COLUMNS else name for name in parameters}
        taken = {*OWN_COLUMNS, *parameters}
        self.measurements = {text: f"{text} (measured)" if text in taken else text for text in measurements}


def write_table(
    path: Path, runs: Sequence[tuple[Trial, Reading]], columns: Columns, about: Mapping[str, object]
) -> pa.Table:
    arrays = {}
    for name, column in columns.parameters.items():
        texts = [trial.overrides[name] for trial, _ in runs]
        numbers = list(map(as_number, texts))
        arrays[column] = pa.array(texts, pa.string()) if None in numbers else pa.array(numbers, pa.float64())
    readings = [reading for _, reading in runs]
    arrays["seed"] = pa.array([trial.seed for trial, _ in runs], pa.int64())
    for text, column in columns.measurements.items():
        # NaN becomes null, which SQL's averages skip.
        arrays[column] = pa.array([each.values.get(text) for each in readings], pa.float64(), from_pandas=True)
    arrays |= {
        "status": pa.array(["failed" if each.error else "ok" for each in readings], pa.string()),
        "error": pa.array([each.error for each in readings], pa.string()),
        "end_time": pa.array([each.end_time for each in readings], pa.float64()),
        "duration_s": pa.array([each.duration_s for each in readings], pa.float64()),
    }
    described = {"engine": "builtin", "engine_version": engine_version("builtin"), **vars(columns), **about}
    table = pa.table(arrays, metadata={VERSION_KEY: str(SCHEMA_VERSION), ABOUT_KEY: json.dumps(described)})
    with replacing(path) as stream:
        pq.write_table(table, stream, compression="zstd")
    return table
