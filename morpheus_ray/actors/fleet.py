"""The driver's side of a run's actors: it starts them, hands them work and brings the results home."""

from __future__ import annotations

import asyncio
import math
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar, cast

import ray
from ray.exceptions import RayActorError, RayError

from morpheus_ray.actors.local_ray import ClusterError
from morpheus_ray.actors.session_host import Ended, SessionHost
from morpheus_ray.actors.signals import uninterrupted
from morpheus_ray.actors.simulation import PoolSimulator, SimulationPool, SimulationWorker
from morpheus_ray.actors.transfer import Files, Piece, pack, unpack
from morpheus_ray.actors.workplace import SessionLost, Workplace
from morpheus_ray.engine.launch import EngineName

SESSIONS_PER_HOST = 100
CLOSING_TIME_S = 3.0

Result = TypeVar("Result")


class Fleet:
    """Only the simulation workers reserve CPUs; were the others to, a laptop would have none left to simulate on."""

    def __init__(self, engine: EngineName, *, sessions: int, cpus: int, credentials: Mapping[str, str]) -> None:
        self._credentials = dict(credentials)
        self._workers = [
            _start(SimulationWorker, f"simulation-worker-{number + 1}", engine, cpus=1)
            for number in range(min(sessions, cpus))
        ]
        self._pool = _start(SimulationPool, "simulation-pool", self._workers, concurrency=sessions + 1, restarts=0)
        self._hosts = [
            _start(SessionHost, f"session-host-{number + 1}")
            for number in range(math.ceil(sessions / SESSIONS_PER_HOST))
        ]
        self._load = Counter(dict.fromkeys(range(len(self._hosts)), 0))

    async def warm_up(self) -> str:
        """Waits for the first worker and returns the version of its engine."""
        warming = [asyncio.ensure_future(worker.warm_up.remote()) for worker in self._workers]
        try:
            version = await next(asyncio.as_completed(warming))
            await self._pool.open.remote()
        except RayError as error:
            raise ClusterError(str(getattr(error, "cause", error))) from error
        finally:
            for waiting in warming:
                waiting.cancel()
        return str(version)

    async def run(
        self,
        work: Callable[[Workplace], Awaitable[Result]],
        inputs: Files,
        destination: Path,
        on_progress: Callable[[str], None],
    ) -> Result:
        """Runs `work` on the least busy host, and keeps `destination` up to date with what it publishes."""
        index = min(self._load, key=self._load.__getitem__)
        host = self._hosts[index]
        self._load[index] += 1
        try:
            pieces = await asyncio.to_thread(lambda: [ray.put(piece) for piece in pack(inputs)])
            # Beginning twice is harmless, and lets a job wait for a host that is being restarted.
            begin = host.begin.options(max_task_retries=2)
            ticket = await begin.remote(work, pieces, PoolSimulator(self._pool), self._credentials)
            del pieces
            while not isinstance(message := await host.next_message.remote(ticket), Ended):
                if isinstance(message, Piece):
                    await asyncio.to_thread(unpack, message, destination)
                else:
                    on_progress(message)
        except RayActorError as error:
            raise SessionLost("Its session host died.") from error
        except RayError as error:
            raise SessionLost(str(getattr(error, "cause", error))) from error
        finally:
            self._load[index] -= 1
        if message.error is not None:
            raise SessionLost(message.error)
        return cast(Result, message.value)

    def close(self) -> None:
        """Lets the actors remove their scratch folders; they end with the driver in any case."""
        with uninterrupted():
            closing = [actor.close.remote() for actor in (*self._hosts, *self._workers)]
            ray.wait(closing, num_returns=len(closing), timeout=CLOSING_TIME_S)


def _start(
    actor: type, name: str, *arguments: object, cpus: int = 0, concurrency: int = 1000, restarts: int = -1
) -> Any:
    options = {"name": name, "num_cpus": cpus, "max_concurrency": concurrency, "max_restarts": restarts}
    return ray.remote(actor).options(**options).remote(*arguments)
