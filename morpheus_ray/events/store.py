"""Where a log's files live. Only what an object store can do is used: write whole, read whole, list."""

from __future__ import annotations

import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol


class Store(Protocol):
    def write(self, folder: str, name: str, data: bytes) -> None:
        """Readers see all of the file or none of it."""
        ...

    def read(self, folder: str, name: str) -> bytes: ...

    def names(self, folder: str) -> list[str]: ...


@dataclass(frozen=True)
class FolderStore:
    root: Path

    def write(self, folder: str, name: str, data: bytes) -> None:
        parent = self.root / folder
        parent.mkdir(parents=True, exist_ok=True)
        partial = parent / f".{uuid.uuid4().hex}"
        partial.write_bytes(data)
        partial.replace(parent / name)

    def read(self, folder: str, name: str) -> bytes:
        return (self.root / folder / name).read_bytes()

    def names(self, folder: str) -> list[str]:
        return [path.name for path in (self.root / folder).glob("[!.]*")]

    def __str__(self) -> str:
        return str(self.root)
