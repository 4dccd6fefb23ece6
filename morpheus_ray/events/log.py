"""The append-only log: one immutable segment per event, named by epoch and sequence number.

Each writer takes a new epoch. Once it has written sequence number n, whatever an earlier epoch
holds from n on is void, so a writer that was given up for dead cannot spoil its successor's log.
"""

from __future__ import annotations

import asyncio
import hashlib
import re
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from pydantic import BaseModel, ValidationError

from morpheus_ray.events.store import FolderStore, Store
from morpheus_ray.events.types import FORMAT_VERSION, Blob, Event, Record, TurnStarted

SEGMENTS, EPOCHS, BLOBS = "segments", "epochs", "blobs"
SEGMENT_NAME = re.compile(r"(\d+)-(\d+)\.json")


class LogError(Exception):
    """A stored log cannot be read."""


class EventLog:
    def __init__(self, store: Store, epoch: int, records: list[Record]) -> None:
        self.epoch = epoch
        self.records = records
        self._store = store
        self._subscribers: list[Callable[[Record], None]] = []
        self._in_order = asyncio.Lock()

    @classmethod
    async def open(cls, place: Path | Store) -> EventLog:
        """Start a log, or continue the one that is there under a new epoch."""
        store = _store_at(place)

        def claim_epoch() -> EventLog:
            records = read_records(store)
            claimed = [int(name) for name in store.names(EPOCHS) if name.isdecimal()]
            epoch = 1 + max([0, *claimed, *(record.epoch for record in records)])
            store.write(EPOCHS, f"{epoch:04d}", b"")
            return cls(store, epoch, records)

        return await asyncio.to_thread(claim_epoch)

    def subscribe(self, callback: Callable[[Record], None]) -> None:
        """Have `callback` called with each new record once it is stored."""
        self._subscribers.append(callback)

    async def append(self, event: Event) -> Record:
        # A write cannot be called back from its thread, so a cancelled caller must not leave it uncounted.
        return await asyncio.shield(self._append(event))

    async def _append(self, event: Event) -> Record:
        async with self._in_order:
            turn = (self.records[-1].turn if self.records else 0) + isinstance(event, TurnStarted)
            sequence = len(self.records)
            record = Record(sequence=sequence, epoch=self.epoch, time=datetime.now(UTC), turn=turn, event=event)
            name = f"{self.epoch:04d}-{sequence:08d}.json"
            await asyncio.to_thread(self._store.write, SEGMENTS, name, record.model_dump_json().encode())
            self.records.append(record)
            for callback in self._subscribers:
                callback(record)
            return record

    async def put_blob(self, data: bytes, *, media_type: str, name: str) -> Blob:
        blob = Blob(sha256=hashlib.sha256(data).hexdigest(), media_type=media_type, name=name)
        await asyncio.to_thread(self._store.write, BLOBS, blob.sha256, data)
        return blob

    async def get_blob(self, blob: Blob) -> bytes:
        return await asyncio.to_thread(self._store.read, BLOBS, blob.sha256)


def read_records(place: Path | Store) -> list[Record]:
    """The valid records in order. Safe beside a running writer; a place without a log has none."""
    store = _store_at(place)
    segments = sorted(
        (int(match[1]), int(match[2]), match[0])
        for match in map(SEGMENT_NAME.fullmatch, store.names(SEGMENTS))
        if match
    )
    valid: list[str] = []
    for _epoch, sequence, name in segments:
        if sequence <= len(valid):
            valid[sequence:] = [name]
    records = []
    for name in valid:
        data = store.read(SEGMENTS, name)
        if not data:  # What a power cut leaves of a file that had not reached the disk.
            break
        records.append(_parse(data, f"{store}/{SEGMENTS}/{name}"))
    return records


class _Versioned(BaseModel):
    format: int


def _parse(data: bytes, file: str) -> Record:
    try:
        version = _Versioned.model_validate_json(data).format
        if version != FORMAT_VERSION:
            raise LogError(f"{file}: the log has format {version}, and this release reads format {FORMAT_VERSION}")
        return Record.model_validate_json(data)
    except ValidationError as error:
        raise LogError(f"{file}: damaged record: {error.errors()[0]['msg']}") from None


def _store_at(place: Path | Store) -> Store:
    return FolderStore(place) if isinstance(place, Path) else place
