"""The limiter's logic, on one event loop. `actors.limiter` shares it among processes."""

from __future__ import annotations

import asyncio
import functools
import math
import random
import time
from collections import OrderedDict, defaultdict
from dataclasses import dataclass, field, replace

from morpheus_ray.providers.errors import Paused
from morpheus_ray.providers.limiter import LONGEST_PAUSE_S, EndpointFigures, Figures, Report

LEASE_S = 60.0
JITTER = 0.25
"""After a pause, requests start spread over this share of its length."""
CALM_REPLIES = 20
REMEMBERED_TICKETS = 10_000


@dataclass
class _Request:
    gate: _Gate
    reserve_usd: float
    admitted: asyncio.Future[bool]
    asked_at: float
    lapses_at: float
    jitter: float = field(default_factory=random.random)


@dataclass
class _Gate:
    """One endpoint's queue, and what its refusals have taught."""

    cap: float
    learned: float = math.inf
    replies_since_refusal: int = 0
    opens_at: float = -math.inf
    spread_s: float = 0.0
    waiting: dict[str, _Request] = field(default_factory=dict)
    in_flight: set[str] = field(default_factory=set)
    figures: EndpointFigures = field(default_factory=EndpointFigures)

    @property
    def limit(self) -> float:
        return min(self.cap, self.learned)

    def learn(self, report: Report, now: float) -> None:
        if report.refused:
            # The requests still in flight are those that the provider has accepted, so far as is known.
            self.learned = max(1, min(self.learned, len(self.in_flight)))
            self.replies_since_refusal = 0
            self.figures.refusals += 1
        elif report.answered:
            # One more slot in each round of replies at first, then half as many again.
            self.replies_since_refusal += 1
            self.learned += 0.5 if self.replies_since_refusal > CALM_REPLIES else 1 / self.learned
        if report.retry_after_s and now + report.retry_after_s > self.opens_at:
            self.opens_at = now + report.retry_after_s
            self.spread_s = JITTER * min(report.retry_after_s, LONGEST_PAUSE_S)


class LocalLimiter:
    def __init__(
        self,
        *,
        max_concurrency: int | None = None,
        max_cost_usd: float | None = None,
        spent_usd: float = 0.0,
        lease_s: float = LEASE_S,
    ) -> None:
        """`max_concurrency` holds for each endpoint, and `max_cost_usd` for all, with `spent_usd` gone already."""
        if max_concurrency is not None and max_concurrency < 1:
            raise ValueError(f"The cap on concurrent requests must be at least 1, not {max_concurrency}.")
        if max_cost_usd is not None and not max_cost_usd >= 0:
            raise ValueError(f"The limit on cost must be 0 or more, not {max_cost_usd}.")
        self.lease_s = lease_s
        self._max_cost_usd = math.inf if max_cost_usd is None else max_cost_usd
        self._spent_usd = spent_usd
        self._reserved_usd = 0.0
        self._gates: dict[str, _Gate] = defaultdict(lambda: _Gate(max_concurrency or math.inf))
        self._requests: dict[str, _Request] = {}
        # Messages from another process can come twice, or a release before its acquire.
        self._released: OrderedDict[str, None] = OrderedDict()
        self._next_sweep = 0.0
        self._alarm: asyncio.TimerHandle | None = None

    async def acquire(self, ticket: str, endpoint: str, reserve_usd: float) -> bool:
        if ticket in self._released:
            return False
        self._forget(ticket)
        now, gate = time.monotonic(), self._gates[endpoint]
        request = _Request(gate, reserve_usd, asyncio.get_running_loop().create_future(), now, now + self.lease_s)
        self._requests[ticket] = gate.waiting[ticket] = request
        self._admit()
        return await request.admitted

    def renew(self, ticket: str) -> None:
        now = time.monotonic()
        if request := self._requests.get(ticket):
            request.lapses_at = now + self.lease_s
        # Whoever waits behind a dead caller is renewing too, so this needs no timer.
        if now >= self._next_sweep:
            self._next_sweep = now + self.lease_s / 10
            for lapsed in [ticket for ticket, request in self._requests.items() if request.lapses_at < now]:
                self._forget(lapsed)
            self._admit()

    def release(self, ticket: str, report: Report) -> None:
        if ticket in self._released:
            return
        self._released[ticket] = None
        if len(self._released) > REMEMBERED_TICKETS:
            self._released.popitem(last=False)
        self._spent_usd += report.cost_usd
        if request := self._forget(ticket):
            request.gate.learn(report, time.monotonic())
        self._admit()

    async def charge(self, usd: float) -> None:
        self._spent_usd += usd
        self._admit()
        if paused := self._over_budget():
            raise paused

    async def figures(self) -> Figures:
        endpoints = {
            endpoint: replace(
                gate.figures,
                in_flight=len(gate.in_flight),
                waiting=len(gate.waiting),
                limit=int(gate.limit) if gate.limit < math.inf else None,
            )
            for endpoint, gate in self._gates.items()
        }
        return Figures(self._spent_usd, endpoints)

    def _forget(self, ticket: str) -> _Request | None:
        if (request := self._requests.pop(ticket, None)) is None:
            return None
        if ticket in request.gate.in_flight:
            request.gate.in_flight.remove(ticket)
            self._reserved_usd -= request.reserve_usd
            if not any(gate.in_flight for gate in self._gates.values()):
                self._reserved_usd = 0.0  # Rounding must not leave a last crumb of the budget reserved for nobody.
        request.gate.waiting.pop(ticket, None)
        if not request.admitted.done():
            request.admitted.set_result(False)
        return request

    def _admit(self) -> None:
        now = time.monotonic()
        if self._alarm:
            self._alarm.cancel()
        next_start = min((self._admit_at(endpoint, now) for endpoint in self._gates), default=math.inf)
        if next_start < math.inf:
            self._alarm = asyncio.get_running_loop().call_later(next_start - now, self._admit)

    def _admit_at(self, endpoint: str, now: float) -> float:
        """Lets in those who may start, in order. Returns when the next can, if only a pause holds it back."""
        gate, next_start = self._gates[endpoint], math.inf
        for ticket, request in list(gate.waiting.items()):
            if request.admitted.cancelled():
                self._forget(ticket)
            elif paused := self._over_budget() or _closed_for_long(endpoint, gate.opens_at - now):
                request.admitted.set_exception(paused)
                self._forget(ticket)
            elif len(gate.in_flight) + 1 > gate.limit or self._spent_usd + self._reserved_usd >= self._max_cost_usd:
                break
            elif (start := gate.opens_at + request.jitter * gate.spread_s) > now:
                next_start = min(next_start, start)
            else:
                del gate.waiting[ticket]
                gate.in_flight.add(ticket)
                self._reserved_usd += request.reserve_usd
                gate.figures.requests += 1
                gate.figures.longest_wait_s = max(gate.figures.longest_wait_s, now - request.asked_at)
                request.admitted.set_result(True)
        return next_start

    def _over_budget(self) -> Paused | None:
        if self._spent_usd < self._max_cost_usd:
            return None
        message = f"The limit on cost, ${self._max_cost_usd:g}, is reached: ${self._spent_usd:.4f} has been spent."
        return Paused(message, reason="max_cost", passes=False)


def _closed_for_long(endpoint: str, wait_s: float) -> Paused | None:
    if wait_s <= LONGEST_PAUSE_S:
        return None
    return Paused(f"{endpoint} has asked for no requests in the next {wait_s:.0f} s.", wait_s=wait_s)


def shared_limiter(max_cost_usd: float | None = None) -> LocalLimiter:
    """For the sessions on this event loop that were given no limiter. Those with the same limit share one budget."""
    return _limiter_on(asyncio.get_running_loop(), max_cost_usd)


@functools.lru_cache(maxsize=64)
def _limiter_on(loop: asyncio.AbstractEventLoop, max_cost_usd: float | None) -> LocalLimiter:
    return LocalLimiter(max_cost_usd=max_cost_usd)
