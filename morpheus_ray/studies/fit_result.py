"""What a fit found."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel

from morpheus_ray.api.model import Model
from morpheus_ray.engine.recording.state import Floats

if TYPE_CHECKING:
    import pandas as pd

REPORT_FILE, TABLE_FILE, PLOT_FILE = "fit.json", "fit.parquet", "fit.png"


@dataclass(frozen=True, eq=False)
class FitResult:
    parameters: dict[str, float]
    spread: dict[str, float]
    """With noise, how fits to single seeds would scatter; without, the standard error. Infinite if not determined."""
    loss: float
    """The sum of squared scaled differences, on `check_seeds`."""
    warnings: list[str]
    runs: int
    folder: Path
    check_seeds: list[int] = field(repr=False)
    """Seeds that the search did not use. There is one if the seed makes no difference."""
    model: Model = field(repr=False)
    """With the fitted values."""
    comparison: pd.DataFrame = field(repr=False)
    """`measurement`, `time` and `target`, with the model's `mean` and `std` over `check_seeds`."""
    candidates: pd.DataFrame = field(repr=False)
    """Every set of values that was tried, in the order of `losses`."""
    losses: Floats = field(repr=False)

    def _repr_png_(self) -> bytes:
        return (self.folder / PLOT_FILE).read_bytes()


class Compared(BaseModel):
    measurement: str
    time: float | None
    target: float
    mean: float | None
    std: float | None


class FitReport(BaseModel):
    """`fit.json`. What is infinite or not a number is written as null."""

    version: int = 1
    model: str
    sha256: str
    engine_version: str
    fixed: dict[str, str]
    bounds: dict[str, tuple[float, float]]
    parameters: dict[str, float]
    spread: dict[str, float]
    loss: float
    runs: int
    check_seeds: list[int]
    warnings: list[str]
    comparison: list[Compared]
