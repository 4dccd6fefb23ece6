"""Writing files that a reader, or a crash, never sees half done."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from typing import BinaryIO

from pydantic import BaseModel

STAMP = "%Y%m%d_%H%M%S"


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    path.parent.mkdir(parents=True, exist_ok=True)
    incomplete = path.with_name(f".{path.name}.incomplete")
    try:
        with incomplete.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        incomplete.replace(path)
    finally:
        incomplete.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as stream:
        stream.write(text.encode(errors="replace"))


def write_json(path: Path, document: BaseModel) -> None:
    write_text(path, document.model_dump_json(indent=2, by_alias=True) + "\n")


def new_run_folder(parent: Path, kind: str, started: datetime) -> Path:
    """`<local time>_<kind>`. Creating it claims it; a run that finds its second taken takes the next."""
    parent.mkdir(parents=True, exist_ok=True)
    while True:
        folder = parent / f"{started.astimezone().strftime(STAMP)}_{kind}"
        try:
            folder.mkdir()
        except FileExistsError:
            started += timedelta(seconds=1)
        else:
            return folder
