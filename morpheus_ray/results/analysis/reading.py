"""Reads a benchmark's folder at any moment of its run, and nothing outside that folder."""

from __future__ import annotations

import fnmatch
import json
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from morpheus_ray.results.analysis.outcome import AnalysisError
from morpheus_ray.results.benchmark_tables import TABLES, AttemptRow, CheckRow, EventRow, JobKey, RunRow
from morpheus_ray.results.locations import Location, Remote, names_in, side_by_side
from morpheus_ray.results.schema import VERSION_KEY, arrow_schema
from morpheus_ray.results.store import Parts

SUMMARY = "benchmark_summary.json"
EVENT_COLUMNS = ["sequence", "time", "turn", "kind", "tool", "ok", "duration_s", "text", "payload"]


@dataclass(frozen=True)
class Summary:
    state: str | None
    config: dict[str, Any]


class StoredRun:
    def __init__(self, folder: Location) -> None:
        self.folder = folder.resolve()
        if not (self.folder / TABLES / "runs.parquet").is_file():
            raise AnalysisError(_why_not_a_run(folder))
        self.runs = self._table("runs", RunRow, None)
        jobs = self.runs["run_id"].tolist()
        self.attempts = self._table("attempts", AttemptRow, jobs)
        self.checks = self._table("checks", CheckRow, jobs)
        self.summary = self._summary()
        self._reading_gathered = threading.Lock()
        self._event_groups: dict[str, list[int]] | None = None
        self._event_group: tuple[int, Any] = (-1, None)

    def inside(self, path: object) -> Location | None:
        """Where a path from a table leads, if after `..` and links that is in the run's folder."""
        if not isinstance(path, str) or (named := Path(path.replace("\\", "/"))).anchor:
            return None
        if isinstance(self.folder, Remote):
            return None if ".." in named.parts or not path.isprintable() else self.folder / named.as_posix()
        try:
            found = self.folder
            for part in named.parts:  # Resolving looks at every folder from the root, and is rarely needed.
                if part == ".." or (found := found / part).is_symlink():
                    found = (self.folder / named).resolve()
                    return found if found.is_relative_to(self.folder) else None
        except (OSError, ValueError, RuntimeError):
            return None
        return found

    def file(self, path: object) -> Location | None:
        if isinstance(found := self.inside(path), Remote):
            found = found.looked_up()
        return found if found and found.is_file() else None

    def names(self, folder: str, pattern: str) -> list[str]:
        """Paths from the run's folder, to be opened with `file`."""
        found = self.inside(folder)
        return [f"{folder}/{name}" for name in fnmatch.filter(names_in(found), pattern)] if found else []

    def events(self, job: str) -> list[dict[str, Any]]:
        """One job's rows. All jobs' together may not fit in memory."""
        if Path(job).name == job and (part := self.file(f"{TABLES}/by_job/events/{job}.parquet")):
            with _opened(part, EventRow) as file:
                pieces = [file.read(EVENT_COLUMNS, use_threads=False)]
        else:
            with self._reading_gathered:
                pieces = list(self._gathered_events(job))
        return sorted((row for piece in pieces for row in piece.to_pylist()), key=lambda row: row["sequence"])

    def _gathered_events(self, job: str) -> Iterator[Any]:
        import pyarrow.compute as pc

        if not (path := self.file(f"{TABLES}/events.parquet")):
            return
        with _opened(path, EventRow) as file:
            if self._event_groups is None:
                self._event_groups = {}
                for index in range(file.num_row_groups):
                    for name in file.read_row_group(index, ["run_id"])["run_id"].unique().to_pylist():
                        self._event_groups.setdefault(name, []).append(index)
            for index in self._event_groups.get(job, ()):
                if self._event_group[0] != index:
                    self._event_group = index, file.read_row_group(index, ["run_id", *EVENT_COLUMNS])
                rows = self._event_group[1]
                yield rows.filter(pc.equal(rows["run_id"], job)).select(EVENT_COLUMNS)

    def _table(self, name: str, row_type: Any, jobs: Sequence[str] | None) -> pd.DataFrame:
        """The gathered file can lag behind the jobs' own files, which then count."""
        schema, parts = arrow_schema(row_type), Parts(self.folder / TABLES, name)
        gathered = None if parts.replace_the_gathered else self.file(f"{TABLES}/{name}.parquet")
        frame = as_frame([_read(gathered, row_type)] if gathered else [], schema)

        def read_part(job: str) -> Any:
            part = self.file(f"{TABLES}/by_job/{name}/{job}.parquet")
            return _read(part, row_type) if part else None

        added = side_by_side(read_part, sorted(parts.jobs - set(frame["run_id"])))
        if tables := [table for table in added if table is not None]:
            frame = pd.concat([frame, as_frame(tables, schema)])
        return (frame if jobs is None else frame[frame["run_id"].isin(jobs)]).reset_index(drop=True)

    def _summary(self) -> Summary:
        if not (path := self.file(SUMMARY)):
            return Summary(None, {})
        try:
            # The jobs' entries are nearly all of it, and the tables have them too.
            document = json.loads(path.read_bytes(), object_hook=lambda entry: None if "runId" in entry else entry)
            return Summary(document.get("state"), dict(document.get("config") or {}))
        except (ValueError, TypeError, AttributeError) as error:
            raise AnalysisError(f"{path}: damaged ({error}); analysis also works without this file") from error


def as_frame(tables: Sequence[Any], schema: Any) -> pd.DataFrame:
    """Columns that a table's release did not have yet are null."""
    nullable = pa.schema([field.with_nullable(True) for field in schema])
    whole = pa.concat_tables([nullable.empty_table(), *tables], promote_options="default")
    return whole.select(schema.names).to_pandas(use_threads=False)


def plain_rows(table: pd.DataFrame) -> list[list[Any]]:
    """Python's own values, with None for what is missing."""
    return table.astype(object).where(table.notna(), None).to_numpy().tolist()


def _read(path: Location, row_type: Any) -> Any:
    with _opened(path, row_type) as file:
        return file.read(use_threads=False)


@contextmanager
def _opened(path: Location, row_type: Any) -> Iterator[Any]:
    try:
        with path.open("rb") as stream, pq.ParquetFile(stream) as file:
            version = (file.metadata.metadata or {}).get(VERSION_KEY.encode(), b"").decode()
            if version not in ("", str(row_type.SCHEMA_VERSION)):
                raise AnalysisError(
                    f"{path}: the table has version {version}, and this release reads version {row_type.SCHEMA_VERSION}"
                )
            # `file.schema` would leave a cycle of references for each job, which holds 36 kB until it is collected.
            if missing := sorted({field.name for field in fields(JobKey)} - set(file.schema_arrow.names)):
                raise AnalysisError(f"{path}: not a table of a benchmark; it has no column {missing[0]}")
            yield file
    except (pa.ArrowException, OSError) as error:
        raise AnalysisError(f"{path}: cannot be read as Parquet: {error}") from error


def _why_not_a_run(folder: Location) -> str:
    if not folder.is_dir():
        return f"{folder}: no such folder"
    nearby = sorted(str(path.parent.parent) for path in folder.glob(f"*/{TABLES}/runs.parquet"))
    nearby += [str(parent) for parent in [folder.resolve().parent] if (parent / TABLES / "runs.parquet").is_file()]
    hint = f"; did you mean {nearby[-1]}?" if nearby else ""
    return f"{folder}: not a benchmark's folder, as it has no {TABLES}/runs.parquet{hint}"
