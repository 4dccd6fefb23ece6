"""The toolkit's `Simulator`, on a pool's workers. A simulation whose worker is lost is repeated on another."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from morpheus_ray.actors.monitoring import current_job
from morpheus_ray.actors.pool import SimulationPool
from morpheus_ray.actors.simulation import Receipt, Shipment, WorkerLost
from morpheus_ray.actors.starting import cancellable
from morpheus_ray.actors.transfer import INCOMPLETE_SUFFIX, Piece, pack, unpack
from morpheus_ray.actors.workplace import Waiting
from morpheus_ray.api.trials import MeasureRequest, Reading
from morpheus_ray.toolkit.results import ToolError
from morpheus_ray.toolkit.simulator import MODEL_FILE, SimulationRequest, SimulationResult

TRIES_WHEN_WORKERS_DIE = 4
WORKERS_DIED = f"The simulation's worker died {TRIES_WHEN_WORKERS_DIE} times. It may have run out of memory."
UNWATCHED_S = 1.0
"""Most simulations are over by then, and so cost the pool no further call."""


@dataclass(frozen=True)
class RemotePool:
    actor: Any

    async def simulate(self, shipment: Shipment) -> Receipt:
        receipt: Receipt = await cancellable(self.actor.simulate.remote(shipment))
        return receipt

    async def measure(self, shipment: Shipment) -> list[Reading]:
        readings: list[Reading] = await cancellable(self.actor.measure.remote(shipment))
        return readings

    async def until_job_is(self, job: str, *, served: bool) -> bool:
        return bool(await cancellable(self.actor.until_job_is.remote(job, served=served)))


@dataclass(frozen=True)
class PoolSimulator:
    pool: SimulationPool | RemotePool
    waiting: Waiting | None = None

    def noting_waits(self, waiting: Waiting) -> PoolSimulator:
        return replace(self, waiting=waiting)

    async def simulate(self, request: SimulationRequest, attempt_dir: Path) -> SimulationResult:
        shipment = Shipment(_put(request), request.time_limit_s, current_job.get(), request.seed, request.threads)
        for _ in range(TRIES_WHEN_WORKERS_DIE):
            with contextlib.suppress(WorkerLost):
                async with self._watching(shipment.job):
                    receipt = await self.pool.simulate(shipment)
                await _fetch(receipt, attempt_dir)
                return receipt.result
        raise ToolError(WORKERS_DIED)

    async def measure(self, request: MeasureRequest) -> list[Reading]:
        shipment = Shipment(_put(request), request.time_limit_s, current_job.get(), trials=request.trials)
        for _ in range(TRIES_WHEN_WORKERS_DIE):
            with contextlib.suppress(WorkerLost):
                async with self._watching(shipment.job):
                    return await self.pool.measure(shipment)
        return [Reading(trial.seed, error=WORKERS_DIED, was_stopped=True, was_lost=True) for trial in request.trials]

    @contextlib.asynccontextmanager
    async def _watching(self, job: str) -> AsyncIterator[None]:
        async def watch(waiting: Waiting) -> None:
            await asyncio.sleep(UNWATCHED_S)
            with contextlib.suppress(RayError):  # The simulation's own call meets it too.
                while await self.pool.until_job_is(job, served=False):
                    async with waiting():
                        await self.pool.until_job_is(job, served=True)

        if self.waiting is None:
            yield
            return
        watching = asyncio.create_task(watch(self.waiting))
        try:
            yield
        finally:
            watching.cancel()
            await asyncio.wait([watching])


def _put(request: SimulationRequest | MeasureRequest) -> list[ray.ObjectRef[Piece]]:
    return [ray.put(piece) for piece in pack({**request.side_files, MODEL_FILE: request.model_xml})]


async def _fetch(receipt: Receipt, folder: Path) -> None:
    """All of the outputs or none, since another try may not write the same files."""
    names: set[str] = set()
    try:
        while piece := await receipt.worker.next_output.remote(receipt.ticket):
            names.update(chunk.name if chunk.last else chunk.name + INCOMPLETE_SUFFIX for chunk in piece.chunks)
            await asyncio.to_thread(unpack, piece, folder)
    except RayError as error:
        if isinstance(error, RayTaskError) and not isinstance(error, WorkerLost):
            raise
        await asyncio.to_thread(unpack, Piece((), tuple(names)), folder)
        raise WorkerLost from None
