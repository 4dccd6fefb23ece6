"""An actor on this machine that houses a long-lived object, and an ordered channel to it in both directions.

One call is under way in each direction and carries all that waits, so a busy channel makes no more calls than Ray
can take, and nothing overtakes.
"""

from __future__ import annotations

import asyncio
import itertools
import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

import psutil

from morpheus_ray.other_processes import is_alive, of_each

VITAL = ("raylet", "gcs_server")
THREADS = 64
"""Python's default is a few more than there are cores, which a few slow searches would fill."""
GATHERING_S = 0.005
RAY_VARIABLES = {
    "RAY_kill_child_processes_on_worker_exit": "false",  # It would kill the wardens that end the commands.
    "RAY_worker_niceness": "0",  # The user's commands inherit this and the next.
    "RAY_worker_oom_score_adjustment": "0",
}
"""To be set before Ray starts."""

Request = TypeVar("Request", contravariant=True)
Reply = TypeVar("Reply", covariant=True)
Tell = Callable[[Any], None]


class ResidenceLost(Exception):
    """The actor died, and nobody knows how far it came with the request."""


class Resident(Protocol[Request, Reply]):
    async def answer(self, request: Request) -> Reply:
        """Never raises. Calls begin in the order of their requests."""


@dataclass(frozen=True)
class _Numbered:
    number: int
    content: Any


class _House:
    async def open(self, make: Callable[[Tell], Resident[Any, Any]], environment: Mapping[str, str], cwd: Path) -> None:
        """Keys come as an argument, since Ray displays runtime environments. Its own variables would reach shells."""
        os.environ.update(environment)
        for name in os.environ.keys() - environment.keys():
            del os.environ[name]
        os.chdir(cwd)
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(THREADS))
        self._outbox: asyncio.Queue[object] = asyncio.Queue()
        self._answering: set[asyncio.Task[None]] = set()
        self._resident = make(self._outbox.put_nowait)

    async def deliver(self, requests: list[_Numbered]) -> None:
        for request in requests:
            task = asyncio.create_task(self._answer(request))
            self._answering.add(task)
            task.add_done_callback(self._answering.discard)

    async def collect(self) -> list[object]:
        await asyncio.sleep(GATHERING_S)
        return await _all_of(self._outbox)

    async def _answer(self, request: _Numbered) -> None:
        self._outbox.put_nowait(_Numbered(request.number, await self._resident.answer(request.content)))


class Residence(Generic[Request, Reply]):
    """The driver's end. `on_news` gets what the resident tells unasked; `on_loss` is called once if the actor dies."""

    def __init__(
        self,
        name: str,
        make: Callable[[Tell], Resident[Request, Reply]],
        environment: Mapping[str, str],
        cwd: Path,
        on_news: Tell,
        on_loss: Callable[[Residence[Request, Reply], str], None],
    ) -> None:
        import ray  # not before `connect` has prepared for it
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        self.has_started = False
        here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
        house: Any = ray.remote(_House)
        self._actor = house.options(name=name, num_cpus=0, scheduling_strategy=here, enable_task_events=False).remote()
        self._on_news, self._on_loss = on_news, on_loss
        self._numbers = itertools.count()
        self._unsent: asyncio.Queue[_Numbered] = asyncio.Queue()
        self._asked: dict[int, asyncio.Future[Reply]] = {}
        self._task = asyncio.create_task(self._run(self._actor.open.remote(make, dict(environment), cwd)))

    async def ask(self, request: Request) -> Reply:
        if self._task.done():
            raise ResidenceLost
        number = next(self._numbers)
        self._asked[number] = asyncio.get_running_loop().create_future()
        self._unsent.put_nowait(_Numbered(number, request))
        try:
            return await self._asked[number]
        finally:
            del self._asked[number]

    def end(self) -> None:
        import ray

        self._task.cancel()
        ray.kill(self._actor)

    async def _run(self, opening: Any) -> None:
        import ray

        try:
            await opening
            self.has_started = True
            async with asyncio.TaskGroup() as both:
                both.create_task(self._send())
                both.create_task(self._receive())
        except* ray.exceptions.RayError as errors:
            ray.kill(self._actor)  # One that is only out of reach must not keep what it holds.
            self._on_loss(self, str(errors.exceptions[0]))
        finally:
            for waiting in self._asked.values():
                if not waiting.done():
                    waiting.set_exception(ResidenceLost())

    async def _send(self) -> None:
        while True:
            await self._actor.deliver.remote(await _all_of(self._unsent))

    async def _receive(self) -> None:
        while True:
            for message in await self._actor.collect.remote():
                if not isinstance(message, _Numbered):
                    self._on_news(message)
                elif (waiting := self._asked.get(message.number)) and not waiting.done():
                    waiting.set_result(message.content)


async def end_of_ray() -> str:
    """Waits until a process without which a private Ray starts nothing has died. Ray itself would wait on."""
    names = of_each(psutil.Process().children(), lambda child: Path(child.name()).stem)
    vital = {child: name for child, name in names.items() if name in VITAL}
    while True:
        for process, name in vital.items():
            if not is_alive(process):
                return f"Ray's {name} has died."
        await asyncio.sleep(1)


async def _all_of(queue: asyncio.Queue[Any]) -> list[Any]:
    return [await queue.get(), *(queue.get_nowait() for _ in range(queue.qsize()))]
