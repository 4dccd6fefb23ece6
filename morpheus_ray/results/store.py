"""Parquet tables that grow job by job, and can be read at any moment.

A job's rows go first to `by_job/<table>/<job>.parquet`. `<table>.parquet` gathers them. So a table is its gathered file
and the parts of the jobs that this lacks; or, while `by_job/<table>/.replaced` exists, the parts alone.
"""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, BinaryIO, Generic, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from morpheus_ray.results.files import Writer
from morpheus_ray.results.locations import Location, names_in
from morpheus_ray.results.schema import arrow_schema

KEY = "run_id"
REPLACED = ".replaced"
ROW_GROUP_BYTES = HELD_BYTES = 4 * 2**20
BATCH_ROWS = 512
LARGE_BYTES, GATHER_AT_GROWTH = 32 * 2**20, 0.25

Row = TypeVar("Row")


class Parts:
    """Those of one table, as they were found. To be listed before the gathered file is read."""

    def __init__(self, tables: Location, name: str) -> None:
        self.folder = tables / "by_job" / name
        names = names_in(self.folder)
        self.replace_the_gathered = REPLACED in names
        self.jobs = {name.removesuffix(".parquet") for name in names if name.endswith(".parquet") and name[0] != "."}

    def of(self, job: str) -> Location:
        return self.folder / f"{job}.parquet"


@dataclass(eq=False)
class _Waiting:
    rows: Sequence[Any] | None
    """None if they are to be read from the job's part."""
    size: int = 0


class Table(Generic[Row]):
    """Opening and reading it write nothing. Its rows have a `run_id`, which is their job."""

    def __init__(self, folder: Location, name: str, row_type: type[Row], writer: Writer | None = None) -> None:
        self.path = folder / f"{name}.parquet"
        self._row_type, self._schema, self._writer = row_type, arrow_schema(row_type), writer or Writer()
        self._lock, self._gathering = threading.Lock(), threading.Lock()
        self._parts = parts = Parts(folder, name)
        self._is_marked = parts.replace_the_gathered
        self._is_gathered = self.path.is_file() and not self._is_marked
        self._size = self.path.stat().st_size if self._is_gathered else 0
        gathered = self._jobs_in_the_gathered()
        self._jobs = gathered | parts.jobs
        self._waiting = {job: _Waiting(None) for job in sorted(parts.jobs - gathered)}
        self._replaced: set[str] = set()
        self._held = 0

    def add(self, job: str, rows: Sequence[Row]) -> None:
        """Replaces the rows that the job had."""
        if not rows and job not in self._jobs:
            return
        with self._lock:
            if job in self._jobs:
                if not self._is_marked:
                    self._writer.put({self._parts.folder / REPLACED: b""})
                self._is_marked = True
                self._replaced.add(job)
        table = _as_arrow(rows, self._schema)
        if rows:
            sink = pa.BufferOutputStream()
            # For a few rows, dictionaries and statistics would only take time and room.
            pq.write_table(table, sink, compression="zstd", use_dictionary=False, write_statistics=False)
            with self._writer.replacing(self._parts.of(job)) as stream:
                stream.write(sink.getvalue())
        else:
            self._writer.remove([self._parts.of(job)])
        with self._lock:
            size = table.get_total_buffer_size()
            self._held += size
            self._waiting[job] = _Waiting(rows if self._held <= HELD_BYTES or not rows else None, size)
            self._jobs.add(job)
            self._replaced.discard(job)

    @property
    def is_worth_gathering(self) -> bool:
        """A large table waits until it would grow by a quarter, so that a run's cost is proportional to its size."""
        has_grown = self._size < LARGE_BYTES or len(self._waiting) >= GATHER_AT_GROWTH * len(self._jobs)
        return not self._is_gathered or (bool(self._waiting) and has_grown)

    def gather(self) -> None:
        """Parquet cannot be appended to, so this rewrites the file. Jobs can be added meanwhile."""
        with self._gathering:
            with self._lock:
                taken = dict(self._waiting)
            if taken or not self._is_gathered:
                with self._writer.replacing(self.path) as stream:
                    _write(stream, self._schema, self._batches(taken))
                    self._size = stream.tell()
                # Any thread may gather, and each one's heap would keep the buffers.
                pa.default_memory_pool().release_unused()
            with self._lock:
                self._is_gathered = True
                self._waiting = {job: part for job, part in self._waiting.items() if part is not taken.get(job)}
                self._held = sum(part.size for part in self._waiting.values())
                if self._is_marked and not (self._waiting or self._replaced):
                    self._writer.remove([self._parts.folder / REPLACED])
                    self._is_marked = False

    def read(self) -> list[Row]:
        with self._gathering:
            batches = self._batches(dict(self._waiting))
            return [self._row_type(**row) for batch in batches for row in batch.to_pylist()]

    def _jobs_in_the_gathered(self) -> set[str]:
        if not self._is_gathered:
            return set()
        return {job for batch in self._read(self.path, [KEY]) for job in batch[KEY].to_pylist()}

    def _batches(self, waiting: dict[str, _Waiting]) -> Iterator[Any]:
        held = _as_arrow([row for part in waiting.values() for row in part.rows or ()], self._schema)
        stored = (self._read_part(job) for job, part in waiting.items() if part.rows is None)
        return chain(self._gathered_but(waiting), held.to_batches(), chain.from_iterable(stored))

    def _gathered_but(self, jobs: Collection[str]) -> Iterator[Any]:
        for batch in self._read(self.path) if self._is_gathered else ():
            is_kept = [job not in jobs for job in batch[KEY].to_pylist()]
            yield batch if all(is_kept) else batch.filter(is_kept)

    def _read_part(self, job: str) -> Iterator[Any]:
        with contextlib.suppress(FileNotFoundError):  # The job is at work again.
            yield from self._read(self._parts.of(job))

    def _read(self, path: Location, columns: list[str] | None = None) -> Iterator[Any]:
        try:
            with path.open("rb") as stream:
                yield from self._batches_in(stream, columns)
        except pa.ArrowInvalid as error:
            raise OSError(f"{path} is damaged ({error}). Delete {self.path.parent}; recovery makes it anew.") from None

    def _batches_in(self, stream: BinaryIO, columns: list[str] | None) -> Iterator[Any]:
        """A column that was added since a file was written is null in its rows."""
        file = pq.ParquetFile(stream, pre_buffer=False)
        for batch in file.iter_batches(BATCH_ROWS, columns=columns, use_threads=False):
            if columns or batch.schema.equals(self._schema):
                yield batch
            else:
                present = set(batch.schema.names)
                arrays = [batch[f.name] if f.name in present else pa.nulls(len(batch), f.type) for f in self._schema]
                yield pa.RecordBatch.from_arrays(arrays, schema=self._schema)


def write_table(path: Location, row_type: type[Row], rows: Sequence[Row]) -> None:
    """For one that is written once."""
    with Writer().replacing(path) as stream:
        _write(stream, schema := arrow_schema(row_type), _as_arrow(rows, schema).to_batches())


def _as_arrow(rows: Sequence[Any], schema: Any) -> Any:
    """As one array of structs it is converted in one call, and not in one for each column."""
    structs = pa.array([vars(row) for row in rows], pa.struct(schema))
    return pa.Table.from_batches([pa.RecordBatch.from_struct_array(structs).replace_schema_metadata(schema.metadata)])


def _write(stream: BinaryIO, schema: Any, batches: Iterable[Any]) -> None:
    with pq.ParquetWriter(stream, schema, compression="zstd") as writer:
        group, size = [], 0
        for batch in filter(len, batches):
            group.append(batch)
            size += batch.get_total_buffer_size()
            if size >= ROW_GROUP_BYTES or len(group) >= BATCH_ROWS:
                writer.write_table(pa.Table.from_batches(group))
                group, size = [], 0
        if group:
            writer.write_table(pa.Table.from_batches(group))
