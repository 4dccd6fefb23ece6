"""The driver's own log: how long each sitting lasted, and which tries of which jobs never came back."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from morpheus_ray.actors.workplace import SessionLost
from morpheus_ray.evaluate.transcripts import Frozen
from morpheus_ray.events import EventLog, Noted


class _Entry(Frozen):
    seconds: float
    """Since this sitting began."""
    job: str = ""
    change: int = 0
    """They add up to the lost tries. One in the driver counts from its beginning, since it may never come back."""


class Journal:
    def __init__(self, log: EventLog, began: float) -> None:
        self._log = log
        self._began = began
        self.lost_tries: Counter[str] = Counter()
        sittings: dict[int, float] = {}
        for record in log.records:
            assert isinstance(record.event, Noted)
            entry = _Entry.model_validate(record.event.data)
            sittings[record.epoch] = entry.seconds
            self.lost_tries[entry.job] += entry.change
        self._earlier_s = sum(sittings.values())

    @property
    def duration_s(self) -> float:
        return self._earlier_s + time.monotonic() - self._began

    async def note(self, job: str = "", change: int = 0) -> None:
        entry = _Entry(seconds=time.monotonic() - self._began, job=job, change=change)
        await self._log.append(Noted(topic="journal", data=entry.model_dump()))

    @asynccontextmanager
    async def trying(self, job: str, *, in_driver: bool) -> AsyncIterator[None]:
        """Held against the job is the loss of its host, and of the driver only if its agent runs there."""
        await self.note(job, int(in_driver))
        lost = False
        try:
            yield
        except SessionLost:
            lost = True
            self.lost_tries[job] += 1
            raise
        finally:
            await self.note(job, lost - in_driver)
