"""The driver's side of a run's actors: it starts them, hands them work and brings the results home."""

from __future__ import annotations

import asyncio
import math
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import TypeVar, cast

import ray
from ray.exceptions import RayActorError, RayError

from morpheus_ray.actors.session_host import Ended, SessionHost
from morpheus_ray.actors.transfer import Files, Piece, pack, unpack
from morpheus_ray.actors.workers import Workers, start
from morpheus_ray.actors.workplace import SessionLost, Workplace
from morpheus_ray.engine.launch import EngineName

SESSIONS_PER_HOST = 100

Result = TypeVar("Result")


class Fleet(Workers):
    """Simulation workers, and hosts for the sessions that use them."""

    def __init__(self, engine: EngineName, *, sessions: int, cpus: int, credentials: Mapping[str, str]) -> None:
        super().__init__(engine, count=min(sessions, cpus), callers=sessions)
        self._credentials = dict(credentials)
        self._hosts = [
            start(SessionHost, f"session-host-{number + 1}")
            for number in range(math.ceil(sessions / SESSIONS_PER_HOST))
        ]
        self._to_close += self._hosts
        self._load = Counter(dict.fromkeys(range(len(self._hosts)), 0))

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
            ticket = await begin.remote(work, pieces, self.simulator, self._credentials)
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
