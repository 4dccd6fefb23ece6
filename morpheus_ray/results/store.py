"""Parquet tables that grow job by job, and can be read at any moment.

A job's rows go first to `by_job/<table>/<job>.parquet`, which is never rewritten. `<table>.parquet` gathers them.
"""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Generic, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from morpheus_ray.results.files import replacing
from morpheus_ray.results.schema import arrow_schema

ALWAYS_GATHER_BELOW_BYTES = 2**20
GATHER_AT_GROWTH = 0.25
ROW_GROUP_BYTES = 32 * 2**20

Row = TypeVar("Row")


class Table(Generic[Row]):
    """Parquet cannot be appended to, so gathering rewrites the file.

    A small file is gathered after every job. A large one waits until it would grow by a quarter, which keeps the
    cost of a whole run proportional to its size.
    """

    def __init__(self, folder: Path, name: str, row_type: type[Row]) -> None:
        self.path = folder / f"{name}.parquet"
        self._parts = folder / "by_job" / name
        self._schema = arrow_schema(row_type)
        self._lock = threading.Lock()
        self._waiting: list[Path] = []
        self._waiting_rows = 0
        self._gathered_rows = 0
        self._write(self.path, [])

    def add(self, job: str, rows: Sequence[Row]) -> None:
        if not rows:
            return
        part = self._parts / f"{job}.parquet"
        self._write(part, pa.Table.from_pylist([vars(row) for row in rows], self._schema).to_batches())
        with self._lock:
            self._waiting.append(part)
            self._waiting_rows += len(rows)
            small = self.path.stat().st_size < ALWAYS_GATHER_BELOW_BYTES
            due = small or self._waiting_rows >= GATHER_AT_GROWTH * self._gathered_rows
        if due:
            # Windows refuses to replace a file that a reader has open; the next job tries again.
            with contextlib.suppress(PermissionError):
                self.gather()

    def gather(self) -> None:
        with self._lock:
            if self._waiting:
                self._write(self.path, _batches([self.path, *self._waiting]))
                self._gathered_rows += self._waiting_rows
                self._waiting, self._waiting_rows = [], 0

    def _write(self, path: Path, batches: Iterable[Any]) -> None:
        with replacing(path) as stream, pq.ParquetWriter(stream, self._schema, compression="zstd") as writer:
            group, size = [], 0
            for batch in batches:
                group.append(batch)
                size += batch.nbytes
                if size >= ROW_GROUP_BYTES:
                    writer.write_table(pa.Table.from_batches(group))
                    group, size = [], 0
            if group:
                writer.write_table(pa.Table.from_batches(group))


def _batches(paths: Iterable[Path]) -> Iterator[Any]:
    for path in paths:
        with pq.ParquetFile(path) as file:
            yield from file.iter_batches(batch_size=1024, use_threads=False)
