"""The file in which a harness says when its agent has to stop simulating."""

from __future__ import annotations

import time
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from morpheus_ray.toolkit.calls import parse
from morpheus_ray.toolkit.results import ToolError


class _Cutoffs(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    soft: float = Field(alias="softCutoffEpochMs")
    hard: float = Field(alias="hardCutoffEpochMs")


@dataclass(frozen=True)
class TimeLeft:
    """Both are None without a deadline."""

    soft_ms: int | None = None
    hard_ms: int | None = None

    @classmethod
    def now(cls, deadline_file: Path | None) -> TimeLeft:
        if deadline_file is None:
            return cls()
        try:
            cutoffs = parse(_Cutoffs, deadline_file.read_text(encoding="utf-8-sig"))
        except (OSError, ValueError, ToolError) as error:
            raise ToolError(f"BENCHMARK_DEADLINE_PATH cannot be used: {error}") from None
        now_ms = time.time() * 1000
        return cls(max(0, int(cutoffs.soft - now_ms)), max(0, int(cutoffs.hard - now_ms)))
