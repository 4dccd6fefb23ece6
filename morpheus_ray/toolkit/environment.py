"""The settings of `mcp` and `tool`, from the environment variables that Morpheus.AI's server reads."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from morpheus_ray.bundled import bundled
from morpheus_ray.cpus import usable_cpus
from morpheus_ray.engine.launch import EngineName
from morpheus_ray.home_paths import expanded
from morpheus_ray.toolkit.results import ToolError
from morpheus_ray.toolkit.running import SimulationSettings

RUN_ID = re.compile(r"[A-Za-z0-9_-]{1,128}")


@dataclass(frozen=True)
class WorkspaceSettings:
    runs_dir: Path
    pinned_run: str | None
    papers: tuple[Path, ...]
    simulation: SimulationSettings
    schema: Path | None = None

    @classmethod
    def from_environment(cls, engine: EngineName = "builtin", papers: Sequence[Path] = ()) -> WorkspaceSettings:
        """Raises a `ToolError` that names the variable."""
        pinned = os.environ.get("MORPHEUS_ACTIVE_RUN_ID", "").strip() or None
        if pinned and not RUN_ID.fullmatch(pinned):
            raise ToolError(f"MORPHEUS_ACTIVE_RUN_ID may have only letters, digits, _ and -, unlike {pinned!r}.")
        # The default folders are not resolved: a link that someone put there must not open another place.
        nearby = [Path.cwd() / "papers", Path.cwd() / "benchmark_papers", bundled("benchmark_papers").resolve()]
        return cls(
            runs_dir=(_path("MORPHEUS_RUNS_DIR") or Path("runs")).resolve(),
            pinned_run=pinned,
            papers=tuple(dict.fromkeys([*(folder.resolve() for folder in papers), *([] if pinned else nearby)])),
            simulation=SimulationSettings(
                engine=engine,
                threads=_count("MORPHEUS_NUM_THREADS", usable_cpus()),
                time_limit_s=_count("MORPHEUS_RUN_TIMEOUT_MS", round(SimulationSettings.time_limit_s * 1000)) / 1000,
                deadline_file=_path("BENCHMARK_DEADLINE_PATH"),
            ),
            schema=_path("MORPHEUS_XML_SCHEMA_PATH"),
        )


def _path(variable: str) -> Path | None:
    text = os.environ.get(variable, "").strip()
    return expanded(text).absolute() if text else None


def _count(variable: str, default: int) -> int:
    text = os.environ.get(variable, "").strip()
    if text and not re.fullmatch("0*[1-9][0-9]{0,11}", text):
        raise ToolError(f"{variable} must be a whole number from 1 on, not {text!r}.")
    return int(text or default)
