"""One queue for all simulations, so that none waits while a worker is idle.

A sweep has its pool in the driver. A run has it as an actor, which keeps nothing that its successor would need.
"""

from __future__ import annotations

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ray.exceptions import RayError, RayTaskError

from morpheus_ray.actors.errors import ClusterError
from morpheus_ray.actors.monitoring import Metrics
from morpheus_ray.actors.nodes import POLL_S, ROLE, SIMULATION
from morpheus_ray.actors.room import MAKE_ROOM, is_for_lack_of_room
from morpheus_ray.actors.simulation import Receipt, Shipment, WorkerLost
from morpheus_ray.actors.staff import Staff, Worker, WorkerSettings
from morpheus_ray.actors.starting import cancellable, dismiss

if TYPE_CHECKING:
    from morpheus_ray.api.trials import Reading

FAILING_FOR_S = 45.0  # under the grace, and over the 30 s after which Ray gives up on an actor that cannot start
TICK_S = 1.0
GRACE_S, AUTOSCALER_GRACE_S = 60.0, 900.0
"""How long requests wait for a first node that can take them."""


@dataclass(frozen=True)
class PoolStatus:
    capacity: int
    waiting: int
    warnings: tuple[str, ...]
    problem: str | None
    """Why waiting any longer is pointless."""


class SimulationPool:
    def __init__(self, settings: WorkerSettings, *, fails_requests: bool = False) -> None:
        """Unless it `fails_requests`, they wait on after a problem: an agent would take the failure for its model's."""
        self._threads, self._fails_requests = settings.threads, fails_requests
        self.staff = Staff(settings, self._hand_out)
        self._metrics = Metrics()
        self._waiting: dict[asyncio.Future[Worker], None] = {}
        self._requests: dict[asyncio.Task[Any] | None, str] = {}
        """The job of each."""
        self._asking: Counter[str] = Counter()
        self._served: Counter[str] = Counter()
        """By job: its requests, and those of them that have a worker."""
        self._expected = 0
        self._served_at = time.monotonic()
        """When there last was a worker, or a hope of one, or no need."""
        self._tending: asyncio.Task[None] | None = None
        self._stopped_by: str | None = None

    async def warm_up(self, expected: int = 1) -> str:
        """Checks the nodes, starts that many workers if there is room, and waits for the first."""
        staff = self.staff
        self._expected = max(1, min(expected, staff.capacity))
        self._hand_out()
        try:
            await staff.survey.require_all()
            if (
                not staff.capacity
                and not self._is_managed()
                and any(n.cpus or n.is_labelled for n in staff.survey.alive)
            ):
                raise ClusterError(self._lack_of_room())
            while staff.engine_version is None:
                if (
                    problem := staff.failure.cause
                    if staff.failure and staff.failure.is_the_engines
                    else self._problem()
                ):
                    raise ClusterError(problem)
                await asyncio.sleep(POLL_S / 10)
        finally:
            self._expected = 0
        return staff.engine_version

    async def simulate(self, shipment: Shipment) -> Receipt:
        async with self._worker(shipment) as worker:
            result, ticket = await cancellable(worker.simulate.remote(shipment))
        outcome = "timed_out" if result.timed_out else "failed" if result.return_code else "finished"
        self._metrics.add("simulations", outcome=outcome)
        return Receipt(result, worker, ticket)

    async def measure(self, shipment: Shipment) -> list[Reading]:
        async with self._worker(shipment) as worker:
            readings: list[Reading] = await cancellable(worker.measure.remote(shipment))
        failed = sum(reading.error is not None for reading in readings)
        self._metrics.add("simulations", failed, outcome="failed")
        self._metrics.add("simulations", len(readings) - failed, outcome="finished")
        return readings

    async def abandon(self, job: str) -> None:
        """Its host has died, so nobody waits for its simulations."""
        for request, owner in self._requests.items():
            if request and owner == job:
                request.cancel()

    async def until_job_is(self, job: str, *, served: bool) -> bool:
        """Waits until some simulation of the job has a worker, or none has. False if it no longer asks for any."""
        while job in self._asking and (job in self._served) != served:
            await asyncio.sleep(POLL_S)
        return job in self._asking

    async def status(self) -> PoolStatus:
        warnings = (f"{problem} It gets no simulations." for problem in self.staff.survey.problems.values())
        return PoolStatus(self.staff.capacity, len(self._waiting), tuple(warnings), self._stopped_by or self._problem())

    async def close(self) -> None:
        if self._tending:
            self._tending.cancel()
        await asyncio.gather(*map(dismiss, self.staff.disband()))

    @asynccontextmanager
    async def _worker(self, shipment: Shipment) -> AsyncIterator[Any]:
        self._requests[request := asyncio.current_task()] = shipment.job
        self._asking[shipment.job] += 1
        try:
            while True:
                worker = await self._next_idle()
                self._served[shipment.job] += 1
                try:
                    if await self._is_ready(worker):
                        yield worker.actor
                        return
                except RayTaskError as error:
                    if isinstance(error.cause, OSError) and is_for_lack_of_room(error.cause):
                        await self._stop_for(f"{MAKE_ROOM} {error.cause}")
                    raise
                except RayError:
                    self.staff.drop(worker)
                    self._metrics.add("simulations", outcome="lost")
                    raise WorkerLost from None
                finally:
                    _count_down(self._served, shipment.job)
                    self.staff.give_back(worker)
                    self._hand_out()
        finally:
            del self._requests[request]
            _count_down(self._asking, shipment.job)

    async def _stop_for(self, problem: str) -> None:
        if self._fails_requests:
            raise ClusterError(problem)
        self._stopped_by = problem
        await asyncio.Event().wait()

    async def _is_ready(self, worker: Worker) -> bool:
        """One that died while it was idle must not count against the next simulation."""
        try:
            await worker.actor.warm_up.remote()
        except RayError:
            self.staff.drop(worker)
            return False
        return True

    async def _next_idle(self) -> Worker:
        turn: asyncio.Future[Worker] = asyncio.get_running_loop().create_future()
        self._waiting[turn] = None
        try:
            self._hand_out()
            return await turn
        except asyncio.CancelledError:
            if not turn.cancel() and not turn.cancelled() and turn.exception() is None:
                self.staff.give_back(turn.result())
            raise
        finally:
            self._waiting.pop(turn, None)

    def _hand_out(self) -> None:
        while self.staff.idle and self._waiting:
            del self._waiting[turn := next(iter(self._waiting))]
            if not turn.done():
                turn.set_result(self.staff.take())
        self.staff.grow(self._demand())
        if self._tending is None or self._tending.done():
            self._tending = asyncio.create_task(self._tend())

    async def _tend(self) -> None:
        while True:
            await asyncio.sleep(TICK_S)
            staff = self.staff
            staff.tend(self._demand())
            self._hand_out()
            is_failing = staff.failure is not None and time.monotonic() - staff.failure.at < FAILING_FOR_S
            if not self._demand() or staff.count("idle", "busy") or (staff.capacity and not is_failing):
                self._served_at = time.monotonic()
            if self._fails_requests and (problem := self._problem()):
                for turn in (each for each in self._waiting if not each.done()):
                    turn.set_exception(ClusterError(problem))
            self._metrics.set("simulations_waiting", len(self._waiting))
            for state in ("pending", "warming", "idle", "busy"):
                self._metrics.set("simulation_workers", staff.count(state), state=state)

    def _demand(self) -> int:
        return max(len(self._waiting), self._expected - len(self.staff.idle))

    def _problem(self) -> str | None:
        staff = self.staff
        grace_s = AUTOSCALER_GRACE_S if self._is_managed() else GRACE_S
        if not self._demand() or time.monotonic() - self._served_at < grace_s:
            return None
        if staff.capacity:
            return f"No simulation worker can be started. {staff.failure.cause}" if staff.failure else None
        return staff.survey.describe_problems() or f"{self._lack_of_room()} None has joined in {grace_s:g} s."

    def _is_managed(self) -> bool:
        return any(node.is_managed for node in self.staff.survey.alive)

    def _lack_of_room(self) -> str:
        survey = self.staff.survey
        which = f"Ray node labelled {ROLE}={SIMULATION}" if any(n.is_labelled for n in survey.alive) else "Ray node"
        if largest := max((node.cpus for node in (*survey.fit, *survey.unchecked)), default=0):
            return f"A simulation asks for {self._threads} threads, and no {which} has more CPUs than {largest}."
        return f"No {which} has a CPU, so nothing could be simulated."


def _count_down(counts: Counter[str], job: str) -> None:
    counts[job] -= 1
    if not counts[job]:
        del counts[job]
