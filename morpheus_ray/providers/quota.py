"""Waiting for a quota to come back, for our own loop, Codex and judges alike."""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from datetime import timedelta

from morpheus_ray.events import EventLog, Noted
from morpheus_ray.providers.errors import Paused

QUOTA_WAITED, WORKER_WAITED = "quota_waited", "worker_waited"
PROGRESS_INTERVAL_S = 60.0
LONGEST_STATED_WAIT_S = 25 * 3600.0
"""Covers any daily quota. For a weekly one it is better to stop, and recover the run later."""


@dataclass(frozen=True)
class QuotaRules:
    enabled: bool = True
    fallback_wait_minutes: float = 300.0
    """When the provider does not say how long."""
    max_retries: int = 3
    """In one turn."""
    buffer_s: float = 60.0

    def wait_s(self, paused: Paused) -> float | None:
        """None if it is not to be waited for."""
        if not (self.enabled and paused.passes) or (paused.wait_s or 0.0) > LONGEST_STATED_WAIT_S:
            return None
        if paused.wait_s is not None:
            return paused.wait_s + self.buffer_s
        return self.buffer_s + (0.0 if paused.reason == "model_at_capacity" else 60 * self.fallback_wait_minutes)


class QuotaWaits:
    """One job's waits. Those that overlap, as its judges' may, count once."""

    def __init__(self, rules: QuotaRules, log: EventLog, on_progress: Callable[[str], None] = lambda _: None) -> None:
        self._rules = rules
        self._log = log
        self._on_progress = on_progress
        self._retries = 0
        self._waiters = 0
        self._since = 0.0
        self._seconds_left: dict[asyncio.Timeout, float] = {}
        """Of each time limit, when its clock last stopped."""

    @property
    def waiting(self) -> bool:
        return self._waiters > 0

    def new_turn(self) -> None:
        self._retries = 0

    async def sit_out(self, paused: Paused, retries: int | None = None) -> None:
        """Return when the request should be made again, or raise `paused`.

        A caller outside any turn gives its own count of the `retries` that it has had.
        """
        if retries is None:
            retries, self._retries = self._retries, self._retries + 1
        if retries >= self._rules.max_retries or (wait_s := self._rules.wait_s(paused)) is None:
            raise paused
        cause = "The model is at capacity" if paused.reason == "model_at_capacity" else "The quota is spent"
        # By the wall clock: the quota also comes back while this machine sleeps.
        until = time.time() + wait_s
        async with self._waiting(QUOTA_WAITED, reason=paused.reason):
            while (left_s := until - time.time()) > 0:
                left = timedelta(seconds=round(left_s))
                self._on_progress(f"{cause}; retry {retries + 1} of {self._rules.max_retries} in {left}")
                await asyncio.sleep(min(left_s, PROGRESS_INTERVAL_S))

    def waiting_for_a_worker(self) -> AbstractAsyncContextManager[None]:
        """Other jobs' simulations are no more the agent's doing than a spent quota is."""
        return self._waiting(WORKER_WAITED)

    @asynccontextmanager
    async def time_limit(self, seconds: float | None) -> AsyncIterator[None]:
        """`asyncio.timeout`, with a clock that stands still during a wait."""
        async with asyncio.timeout(None if self.waiting else seconds) as timeout:
            if seconds is not None:
                self._seconds_left[timeout] = seconds
            try:
                yield
            finally:
                self._seconds_left.pop(timeout, None)

    @asynccontextmanager
    async def _waiting(self, topic: str, **facts: str | None) -> AsyncIterator[None]:
        """Spans every wait. The machine stays awake meanwhile, under the lease that the job's driver holds."""
        if not self.waiting:
            self._since = time.monotonic()
            self._run_clocks(False)
        self._waiters += 1
        try:
            yield
        finally:
            self._waiters -= 1
            if not self.waiting:
                seconds = time.monotonic() - self._since
                self._run_clocks(True)
                await self._log.append(Noted(topic=topic, data={"seconds": seconds, **facts}))

    def _run_clocks(self, running: bool) -> None:
        now = asyncio.get_running_loop().time()
        for timeout, left_s in self._seconds_left.items():
            if timeout.expired():
                continue
            if (deadline := timeout.when()) is not None:
                self._seconds_left[timeout] = deadline - now
            timeout.reschedule(now + left_s if running else None)
