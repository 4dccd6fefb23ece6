"""The actors of a run that simulates."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING, TypeVar

from ray.exceptions import RayError

from morpheus_ray.actors.errors import ClusterError
from morpheus_ray.actors.hosts import Hosts
from morpheus_ray.actors.monitoring import Metrics
from morpheus_ray.actors.nodes import POLL_S, Check, Survey, cause_of, for_sessions
from morpheus_ray.actors.pace import Load
from morpheus_ray.actors.pool import PoolStatus, SimulationPool
from morpheus_ray.actors.pool_simulator import PoolSimulator, RemotePool
from morpheus_ray.actors.staff import WorkerSettings
from morpheus_ray.actors.starting import answer_of, dismiss_all, start_service
from morpheus_ray.actors.suspicion import SESSIONS_PER_HOST, HostDied
from morpheus_ray.actors.transfer import Files, Piece
from morpheus_ray.actors.workplace import Services, Workplace
from morpheus_ray.providers import Paused

if TYPE_CHECKING:
    from morpheus_ray.actors.limiter import RemoteLimiter

Result = TypeVar("Result")


class Fleet:
    """Simulation workers, hosts for the sessions that use them, and judges. It ends the limiter with them."""

    def __init__(
        self,
        workers: WorkerSettings,
        *,
        host_keys: Mapping[str, str],
        judge_keys: Mapping[str, str] | None = None,
        limiter: RemoteLimiter | None = None,
        check: Check | None = None,
    ) -> None:
        """`check` has to pass on a node before it gets a host or a judge."""
        self._pool = start_service(SimulationPool, "simulation-pool", workers)
        self._limiter, self._survey, self._metrics = limiter, Survey(for_sessions, check), Metrics()
        judges = None
        if limiter and judge_keys is not None:
            from morpheus_ray.actors.judges import Judges

            judges = Judges(self._survey, judge_keys, limiter)
        self._hosts = Hosts(self._survey, Services(PoolSimulator(RemotePool(self._pool)), limiter), host_keys, judges)
        self._rosters = [self._hosts.roster, *([judges.roster] if judges else [])]

    async def warm_up(self, expected: int = 1) -> str:
        """Checks every node, starts that many workers if there is room, and returns the version of the engine."""
        call = self._pool.warm_up.remote(expected)
        await self._survey.require_all()
        await self._hosts.warm_up()
        warming = asyncio.ensure_future(call)
        try:
            while not (await asyncio.wait([warming], timeout=POLL_S))[0]:
                await self._pool_status()
            return str(warming.result())
        except RayError as error:
            raise ClusterError(cause_of(error)) from error

    async def run(
        self,
        work: Callable[[Workplace], Awaitable[Result]],
        inputs: Files,
        receive: Callable[[Piece], None],
        on_progress: Callable[[str], None],
        *,
        name: str = "",
        company: int = SESSIONS_PER_HOST,
    ) -> Result:
        try:
            return await self._hosts.run(work, inputs, receive, on_progress, name=name, company=company)
        except HostDied:
            await _of_the_pool(self._pool.abandon.remote(name))
            raise

    async def tend(self, **jobs: int) -> Load:
        """To be called every second or so, with the number of jobs in each state."""
        for state, count in jobs.items():
            self._metrics.set("jobs", count, state=state)
        self._survey.refresh()
        await asyncio.gather(*(roster.tend() for roster in self._rosters))
        requests = 0
        if self._limiter:
            with contextlib.suppress(Paused):  # If it has died for good, the jobs say so.
                figures = await answer_of("limiter", self._limiter.figures())
                requests = sum(each.waiting for each in figures.endpoints.values())
        pool = await self._pool_status()
        warnings = (*pool.warnings, *(f"{problem} It gets no jobs." for problem in self._survey.problems.values()))
        return Load(pool.capacity, pool.waiting, requests, warnings, pool.problem)

    def retire_hosts(self) -> None:
        """Between jobs. A fault may have stuck to a process, and would meet a job's second try too."""
        self._hosts.roster.release()

    async def _pool_status(self) -> PoolStatus:
        status: PoolStatus = await _of_the_pool(self._pool.status.remote())
        return status

    def close(self) -> None:
        for roster in self._rosters:
            roster.release()
        dismiss_all([self._pool])
        if self._limiter:
            self._limiter.stop()


async def _of_the_pool(call: Awaitable[Result]) -> Result:
    try:
        return await answer_of("simulation pool", call)
    except RayError as error:
        cause = cause_of(error).rpartition("\n")[2]  # The lines before list the actor's ids.
        raise ClusterError(f"The simulation pool cannot be restarted. {cause}") from error
