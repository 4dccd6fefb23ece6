"""How a driver takes Ctrl+C and SIGTERM, which is what `ray job stop` and batch schedulers send."""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from types import FrameType


def termination_as_interrupt() -> AbstractContextManager[None]:
    return _handling([signal.SIGTERM], lambda *_: signal.raise_signal(signal.SIGINT))


def uninterrupted() -> AbstractContextManager[None]:
    """For the short clean-up that an impatient second Ctrl+C would otherwise leave half done."""
    return _handling([signal.SIGINT, signal.SIGTERM], lambda *_: None)


@contextmanager
def _handling(numbers: list[signal.Signals], handler: Callable[[int, FrameType | None], None]) -> Iterator[None]:
    in_main_thread = threading.current_thread() is threading.main_thread()
    before = {number: signal.signal(number, handler) for number in numbers} if in_main_thread else {}
    try:
        yield
    finally:
        for number, previous in before.items():
            signal.signal(number, previous)
