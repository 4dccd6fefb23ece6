"""What a limiter offers, and how a request holds one of its slots."""

from __future__ import annotations

import asyncio
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Protocol

LONGEST_PAUSE_S = 120.0
"""A provider that asks for a longer wait has a spent quota, not a busy moment."""
RENEWALS_PER_LEASE = 4


@dataclass
class Report:
    """How a request went."""

    answered: bool = False
    refused: bool = False
    """For a rate limit or overload."""
    retry_after_s: float | None = None
    cost_usd: float = 0.0
    tokens: int = 0


@dataclass
class EndpointFigures:
    requests: int = 0
    refusals: int = 0
    longest_wait_s: float = 0.0
    in_flight: int = 0
    waiting: int = 0
    limit: int | None = None
    """How many requests may be in flight now. None until there is a cap or a refusal."""


@dataclass(frozen=True)
class Figures:
    spent_usd: float
    endpoints: dict[str, EndpointFigures]


class Limiter(Protocol):
    """A gate for each endpoint, and one budget for them all."""

    lease_s: float
    """A ticket that is not renewed for this long is taken to be a dead caller's."""

    async def acquire(self, ticket: str, endpoint: str, reserve_usd: float) -> bool:
        """Wait for a slot, or raise `Paused`. False if the ticket lapsed meanwhile."""
        ...

    def renew(self, ticket: str) -> None: ...

    def release(self, ticket: str, report: Report) -> None: ...

    async def charge(self, usd: float) -> None:
        """Count what was spent without a slot, as Codex does, and raise `Paused` if the budget is used up."""
        ...

    async def figures(self) -> Figures: ...


@asynccontextmanager
async def holding_slot(limiter: Limiter, endpoint: str, reserve_usd: float = 0.0) -> AsyncIterator[Report]:
    """The block makes one request and fills in the report. Leaving it awaits nothing."""
    ticket, report = uuid.uuid4().hex, Report()

    async def keep_renewing() -> None:
        while True:
            await asyncio.sleep(limiter.lease_s / RENEWALS_PER_LEASE)
            limiter.renew(ticket)

    renewing = asyncio.create_task(keep_renewing())
    try:
        while not await limiter.acquire(ticket, endpoint, reserve_usd):
            pass
        yield report
    finally:
        renewing.cancel()
        limiter.release(ticket, report)
