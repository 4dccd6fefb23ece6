"""What the daemon has spent under `--max-cost`. It is kept on disk, or each restart would refill the budget."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, Field, ValidationError

from morpheus_ray.harness.errors import HarnessError
from morpheus_ray.harness.files import damaged, read_text, write_private
from morpheus_ray.harness.spending import require_budget_left
from morpheus_ray.providers import Limiter, Paused

FILE = "daemon-cost.json"
SAVE_EVERY_S, LAST_SAVE_S = 1.0, 3.0

log = logging.getLogger(__name__)


class _Saved(BaseModel):
    version: Literal[1] = 1
    spent_usd: float = Field(ge=0, allow_inf_nan=False)


class Account:
    def __init__(self, file: Path, max_cost: float, spent_usd: float) -> None:
        self._file, self.max_cost, self.spent_usd = file, max_cost, spent_usd

    def start_limiter(self) -> Limiter:
        """One for all hosts."""
        from morpheus_ray.actors.limiter import start_limiter  # not before `connect` has prepared for Ray

        self._limiter = start_limiter(max_cost_usd=self.max_cost, spent_usd=self.spent_usd)
        return self._limiter

    async def keep_saving(self) -> str:
        """Ends with the cause, if the count can no longer be kept."""
        try:
            while True:
                await self._catch_up()
                await asyncio.sleep(SAVE_EVERY_S)
        except (HarnessError, Paused) as error:
            return str(error)

    async def close(self) -> None:
        with suppress(TimeoutError, Paused, HarnessError):  # Those are the failures that end the daemon.
            await asyncio.wait_for(self._catch_up(), LAST_SAVE_S)

    def save(self) -> None:
        write_private(self._file, _Saved(spent_usd=self.spent_usd).model_dump_json() + "\n")

    async def _catch_up(self) -> None:
        spent_usd = (await self._limiter.figures()).spent_usd
        before, self.spent_usd = self.spent_usd, spent_usd
        if self.spent_usd != before:
            self.save()
        if before < self.max_cost <= self.spent_usd:
            try:
                await self._limiter.charge(0)
            except Paused as paused:
                log.warning("%s Every turn fails until the daemon is started with a higher --max-cost.", paused)


@contextmanager
def open_account(home: Path, max_cost: float, reset: bool) -> Iterator[Account]:
    file, lock = home / FILE, FileLock((home / FILE).with_suffix(".lock"), blocking=False)
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        held = lock.acquire()
    except Timeout:
        raise HarnessError(f"Another daemon with --max-cost is running, and counts in {file}. Stop it first.") from None
    with held:
        try:
            text = None if reset else read_text(file)
            spent_usd = 0.0 if text is None else _Saved.model_validate_json(text).spent_usd
        except ValidationError as error:
            raise HarnessError(f"{damaged(file, error)} --reset-cost writes a new one.") from None
        require_budget_left("daemon", spent_usd, max_cost, ", or --reset-cost")
        (account := Account(file, max_cost, spent_usd)).save()
        yield account
