"""Threads that share a piece of emitted code. Results never depend on how many there are."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from morpheus_ray.engine.native.ir import Code

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

MOST_THREADS = 256
INTERRUPTED = -1


class Team:
    def __init__(self, size: int) -> None:
        self.size = min(size, MOST_THREADS)

    @cached_property
    def _pool(self) -> ThreadPoolExecutor:
        from concurrent.futures import ThreadPoolExecutor

        return ThreadPoolExecutor(self.size - 1)

    def emit_call(self, caller: Code, part: Code) -> None:
        """Calls `part` once with the number of each thread, waits for all, and passes on a fault."""
        if self.size == 1:
            status = caller.call(part, 0)
        else:
            result = np.zeros(1, np.int64)
            callback = ctypes.CFUNCTYPE(None)(lambda: result.fill(self._run(part)))
            caller.program.keep(callback)
            caller.store(result, 0, INTERRUPTED)
            caller.call_back(callback)
            status = caller.load(result, 0)
            caller.fail_if(status == INTERRUPTED, KeyboardInterrupt)
        caller.finish_if(status != 0, status)

    def _run(self, part: Code) -> int:
        """An exception cannot pass through the machine code that called this, so Ctrl+C travels as a status."""
        try:
            function: Callable[[int], int] = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)(part.address)
            others = [self._pool.submit(function, number) for number in range(1, self.size)]
            return max([function(0), *(other.result() for other in others)])
        except KeyboardInterrupt:
            return INTERRUPTED

    def close(self) -> None:
        if "_pool" in vars(self):
            self._pool.shutdown()
