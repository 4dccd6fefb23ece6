"""How far a long tool call is. The listener belongs to the call's task, so no signature has to carry it."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[float, float | None, str], Awaitable[None]]
"""Takes what is done, the total if it is known, and a line of text."""

_listener: ContextVar[Listener | None] = ContextVar("progress", default=None)


@contextmanager
def reporting_to(listener: Listener | None) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


async def report(done: float, total: float | None, text: str) -> None:
    """`done` must grow from one report to the next."""
    if listener := _listener.get():
        await listener(done, total, text)
