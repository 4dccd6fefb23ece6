"""The limiter of a conversation's requests: that of its process, and while autopilot works, the goal's as well."""

from __future__ import annotations

from dataclasses import dataclass

from morpheus_ray.harness.errors import HarnessError
from morpheus_ray.providers import Figures, Limiter
from morpheus_ray.providers.limiter import Report
from morpheus_ray.texts import dollars


@dataclass
class Spending:
    """A `Limiter`. A turn that is under way when a goal begins is held to that too."""

    process: Limiter
    goal: Limiter | None = None

    def __post_init__(self) -> None:
        self.lease_s = self.process.lease_s

    async def acquire(self, ticket: str, endpoint: str, reserve_usd: float) -> bool:
        if self.goal and not await self.goal.acquire(ticket, endpoint, reserve_usd):
            return False
        return await self.process.acquire(ticket, endpoint, reserve_usd)

    def renew(self, ticket: str) -> None:
        if self.goal:
            self.goal.renew(ticket)
        self.process.renew(ticket)

    def release(self, ticket: str, report: Report) -> None:
        if self.goal:  # An endpoint's refusals are for the process's limiter to heed.
            self.goal.release(ticket, Report(cost_usd=report.cost_usd))
        self.process.release(ticket, report)

    async def charge(self, usd: float) -> None:
        try:
            await self.process.charge(usd)
        finally:
            if self.goal:
                await self.goal.charge(usd)

    async def figures(self) -> Figures:
        return await self.process.figures()


def require_budget_left(spender: str, spent_usd: float, max_cost: float | None, other_way: str = "") -> None:
    if max_cost is not None and spent_usd >= max_cost:
        cost = dollars(spent_usd)
        raise HarnessError(f"This {spender} has cost {cost}. To go on, give a --max-cost above that{other_way}.")
