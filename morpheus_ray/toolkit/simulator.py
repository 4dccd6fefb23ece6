"""What the tools ask of whoever runs simulations. The two sides need not share a disk."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from morpheus_ray.api.trials import Measurer
from morpheus_ray.engine.launch import EngineName

MODEL_FILE = "model.xml"
STDOUT_LOG = "stdout.log"
STDERR_LOG = "stderr.log"
LOG_LIMIT_BYTES = 10 * 2**20
TIMED_OUT_CODE = 124


@dataclass(frozen=True)
class SimulationRequest:
    """A model with all that it needs. It runs as `model.xml`, with the side files beside it."""

    model_xml: bytes
    side_files: Mapping[str, bytes] = field(default_factory=dict)
    """Contents by POSIX path, relative to the model and never above it."""
    engine: EngineName = "builtin"
    seed: int | None = None
    threads: int = 1
    time_limit_s: float = 3600.0


@dataclass(frozen=True)
class SimulationResult:
    return_code: int
    """0 on success, `TIMED_OUT_CODE` when the simulation was killed at its time limit."""
    timed_out: bool
    duration_s: float
    """Time spent simulating, without the wait for a free worker."""
    engine: EngineName
    engine_version: str


class Simulator(Measurer, Protocol):
    async def simulate(self, request: SimulationRequest, attempt_dir: Path) -> SimulationResult:
        """Run the model and put its outputs, `stdout.log` and `stderr.log` into the existing `attempt_dir`.

        A model that fails or times out is a result, with its partial outputs, and not an exception.
        The caller stores the model and its side files, and cuts the logs to `LOG_LIMIT_BYTES`.
        """
        ...
