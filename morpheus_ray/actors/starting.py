"""How each of a job's actors is started, called and ended."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import uuid
from collections import defaultdict
from collections.abc import Awaitable, Iterable, Iterator
from typing import Any, TypeVar

import ray
from ray.exceptions import RayError

from morpheus_ray.actors.errors import ClusterError
from morpheus_ray.actors.nodes import NODE_ID, Node, alive_nodes, for_sessions, is_private, own_node
from morpheus_ray.actors.private_ray import secret_variables
from morpheus_ray.actors.signals import uninterrupted

CLOSING_TIME_S = 3.0
LONGEST_SILENCE_S = 300
MOST_CALLS = 100_000
"""Whatever waits is a call in progress, and the call that it waits for must never queue behind it."""

Answer = TypeVar("Answer")

_NAMESPACE = f"morpheus-ray-{uuid.uuid4().hex}"
"""One for each process, so that no name is taken: by another run, or by the workers of a pool that has died."""
_numbers: dict[str, Iterator[int]] = defaultdict(lambda: itertools.count(1))


def start(actor: type, name: str, *arguments: object, **options: Any) -> Any:
    """Only simulation workers ask for CPUs; were other actors to, a laptop would have none left to simulate on."""
    usual = {"num_cpus": 0, "max_concurrency": MOST_CALLS, "enable_task_events": False}
    # The head of a submitted job has the keys in its environment. Ray displays these values, which are all empty.
    if not is_private() and (secrets := secret_variables()):
        options["runtime_env"] = {"env_vars": dict.fromkeys(secrets, "")}
    name = f"{name}-{next(_numbers[name])}"
    return ray.remote(actor).options(name=name, namespace=_NAMESPACE, **usual | options).remote(*arguments)


def start_service(actor: type, name: str, *arguments: object) -> Any:
    """One that all jobs need. It stays with the driver if it can, and its successor gets the calls that it died of."""
    nodes = sorted(for_sessions(alive_nodes()), key=lambda node: node.id != own_node())
    return start(actor, name, *arguments, max_restarts=-1, max_task_retries=-1, **on_first_of(nodes))


def on_first_of(nodes: list[Node]) -> dict[str, Any]:
    """Options that place an actor on the first node; if that dies, on another of them, and at last with the driver."""
    others = f"in({','.join(node.id for node in nodes)})"
    fallbacks = [{"label_selector": {NODE_ID: choice}} for choice in (others, own_node())]
    return {"label_selector": {NODE_ID: nodes[0].id}, "fallback_strategy": fallbacks}


async def cancellable(call: Any) -> Any:
    """Ray goes on with a call that is no longer awaited, unless it is told."""
    try:
        return await call
    except asyncio.CancelledError:
        ray.cancel(call)
        raise


async def answer_of(service: str, call: Awaitable[Answer]) -> Answer:
    """A call to a service that dies at every restart would never end. A machine's sleep counts as one second."""
    asked = asyncio.ensure_future(call)
    try:
        for _ in range(LONGEST_SILENCE_S):
            if (await asyncio.wait([asked], timeout=1))[0]:
                return asked.result()
    finally:
        asked.cancel()
    raise ClusterError(f"The {service} has not answered for {LONGEST_SILENCE_S} s. Its node may be out of memory.")


async def dismiss(actor: Any) -> None:
    """Lets the actor remove its scratch folder, and ends it."""
    try:
        with contextlib.suppress(RayError, TimeoutError):
            await asyncio.wait_for(actor.close.remote(), CLOSING_TIME_S)
    finally:
        ray.kill(actor)


def dismiss_all(actors: Iterable[Any]) -> None:
    """The same at a job's end, when no event loop runs and the user may be pressing Ctrl+C."""
    with uninterrupted():
        if closing := {actor.close.remote(): actor for actor in actors}:
            ray.wait(list(closing), num_returns=len(closing), timeout=CLOSING_TIME_S)
        for actor in closing.values():
            ray.kill(actor)
