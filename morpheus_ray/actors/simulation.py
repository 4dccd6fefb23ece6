"""The simulation worker, and what travels to it and back."""

from __future__ import annotations

import asyncio
import contextlib
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import ray

from morpheus_ray.actors.monitoring import Logbook
from morpheus_ray.actors.room import require_room
from morpheus_ray.actors.scratch import Scratch
from morpheus_ray.actors.simulation_process import INPUTS, OUTPUTS, EngineUnavailable, Order, SimulationProcess
from morpheus_ray.actors.transfer import Piece, files_under, pack, unpack

if TYPE_CHECKING:
    from morpheus_ray.api.trials import Reading, Trial
    from morpheus_ray.engine.launch import EngineName
    from morpheus_ray.toolkit.simulator import SimulationResult

UNCLAIMED_AFTER_S = 120.0
"""Outputs that nobody has asked for in this time belong to a session that has died."""
POLL_S = 0.2


class WorkerLost(Exception):
    """The worker died, or no longer has the simulation's outputs."""


@dataclass(frozen=True)
class Shipment:
    """A simulation on its way to a worker. Its files wait in the object store, so the pool never holds them."""

    inputs: list[ray.ObjectRef[Piece]]
    time_limit_s: float
    job: str
    seed: int | None = None
    threads: int = 1
    trials: Sequence[Trial] = ()
    """To measure, instead of one simulation with outputs."""


@dataclass(frozen=True)
class Receipt:
    """A finished simulation, whose outputs wait on the worker under the ticket."""

    result: SimulationResult
    worker: Any
    ticket: str


class SimulationWorker:
    """Owns its CPUs and one warm simulation process. The pool gives it one simulation at a time."""

    def __init__(self, engine: EngineName, memory_mb: int | None = None) -> None:
        self._scratch, self._logbook = Scratch(), Logbook()
        self._process = SimulationProcess(engine, self._scratch.path, memory_mb)
        self._in_use = asyncio.Lock()
        self._outputs: dict[str, tuple[Iterator[Piece], float]] = {}
        self._warming: asyncio.Task[None] | None = None

    async def node(self) -> str:
        return ray.get_runtime_context().get_node_id()

    async def warm_up(self) -> str:
        self._drop_unclaimed()
        async with self._in_use:
            return await self._process.warm_up()

    async def simulate(self, shipment: Shipment) -> tuple[SimulationResult, str]:
        with self._logbook.entry("simulating", shipment.job), self._folder() as folder:
            await _receive(shipment, folder)
            async with self._in_use:
                order = Order(str(folder), shipment.seed, shipment.threads)
                result = await self._process.run(order, shipment.time_limit_s)
            require_room(folder, has_failed=result.return_code != 0)
        self._outputs[folder.name] = pack(files_under(folder / OUTPUTS)), time.monotonic()
        return result, folder.name

    async def measure(self, shipment: Shipment) -> list[Reading]:
        with self._logbook.entry("measuring", shipment.job), self._folder() as folder:
            await _receive(shipment, folder)
            async with self._in_use:
                readings = await self._process.measure(folder, shipment.trials, shipment.time_limit_s)
            require_room(folder, has_failed=any(reading.error for reading in readings))
        shutil.rmtree(folder, ignore_errors=True)
        return readings

    async def next_output(self, ticket: str) -> Piece | None:
        if ticket not in self._outputs:
            raise WorkerLost(ticket)
        pieces, _ = self._outputs[ticket]
        self._outputs[ticket] = pieces, time.monotonic()
        if (piece := next(pieces, None)) is None:
            self._drop(ticket)
        return piece

    async def drain(self) -> None:
        """Returns once no session has outputs left to fetch."""
        while self._outputs:
            await asyncio.sleep(POLL_S)
            self._drop_unclaimed()

    async def close(self) -> None:
        if self._warming:
            self._warming.cancel()
        self._process.kill()
        self._scratch.remove()

    @contextlib.contextmanager
    def _folder(self) -> Iterator[Path]:
        """For one shipment, after which a process that had to be killed is replaced without waiting for the next."""
        folder = Path(tempfile.mkdtemp(dir=self._scratch.path))
        try:
            yield folder
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        finally:
            self._warming = asyncio.create_task(self._warm_again())

    async def _warm_again(self) -> None:
        with contextlib.suppress(EngineUnavailable, OSError):  # The pool will meet it again.
            await self.warm_up()

    def _drop_unclaimed(self) -> None:
        for ticket, (_, asked_at) in list(self._outputs.items()):
            if time.monotonic() - asked_at > UNCLAIMED_AFTER_S:
                self._drop(ticket)

    def _drop(self, ticket: str) -> None:
        del self._outputs[ticket]
        shutil.rmtree(self._scratch.path / ticket, ignore_errors=True)


async def _receive(shipment: Shipment, folder: Path) -> None:
    for piece in shipment.inputs:
        unpack(await piece, folder / INPUTS)


def check_engine(engine: EngineName) -> None:
    """Raises `EngineUnavailable` if a worker on this node would."""
    with tempfile.TemporaryDirectory(prefix="morpheus-ray-check-") as scratch:
        process = SimulationProcess(engine, Path(scratch))
        try:
            asyncio.run(process.warm_up())
        finally:
            process.kill()
