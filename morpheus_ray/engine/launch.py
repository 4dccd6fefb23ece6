"""One simulation from a file to a folder, as the command line and the workers run it."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TextIO

EngineName = Literal["builtin", "morpheus"]


@dataclass(frozen=True)
class Launch:
    model_file: Path
    outdir: Path
    overrides: dict[str, str] = field(default_factory=dict)
    seed: int | None = None
    threads: int | None = None
    engine: EngineName = "builtin"
