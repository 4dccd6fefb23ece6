"""A goal, its limits, and the record of how far it has come."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from morpheus_ray.harness.errors import HarnessError
from morpheus_ray.harness.options import Options
from morpheus_ray.yaml_files import causes

LONGEST_GOAL = 100_000
LONGEST_COMMAND = 30_000

State = Literal["starting", "running", "completed", "blocked", "limit", "failed", "stopped", "interrupted"]


class _Checked(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, str_strip_whitespace=True)

    @classmethod
    def of(cls, **given: object) -> Self:
        """From flags, of which those that were left out are None."""
        try:
            return cls.model_validate({name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            (key, *_), cause = next(causes(cls, error))
            name = "The goal" if key == "text" else f"--{key}".replace("_", "-")
            raise HarnessError(name + cause.removeprefix(str(key))) from None

    def changed(self, flags: Mapping[str, object]) -> Self:
        """By those of the flags that are its own and were given."""
        own = self.model_dump()
        return self.of(**{name: own[name] if flags.get(name) is None else flags[name] for name in own})


class Limits(_Checked):
    max_steps: int = Field(default=100, gt=0)
    """Of each cycle. The others are of the whole goal."""
    max_cycles: int = Field(default=12, gt=0)
    max_tokens: int = Field(default=1_000_000, gt=0)
    hours: float = Field(default=8, gt=0, le=24 * 365)
    max_cost: float | None = Field(default=None, gt=0)


class Goal(_Checked):
    text: str = Field(min_length=1, max_length=LONGEST_GOAL)
    until: str | None = Field(default=None, min_length=1, max_length=LONGEST_COMMAND)
    """A shell command that exits with 0 once the goal is met."""
    keep_awake: Literal["no", "if possible", "closed lid"] = "if possible"


class Used(BaseModel):
    steps: int = 0
    tokens: float = 0.0
    cycles: int = 0
    seconds: float = 0.0
    cost_usd: float = 0.0


class Reading(BaseModel):
    """Of a session's own counters, which its log keeps exact through any crash."""

    steps: int
    tokens: float
    cost_usd: float = 0.0


class Owner(BaseModel):
    """A process id alone may be another program's by now."""

    pid: int
    created: float


class Record(BaseModel):
    version: Literal[1] = 1
    goal: Goal
    limits: Limits
    cwd: Path
    options: Options
    """They name the variables that hold keys, and never a key."""
    created_at: datetime
    session_id: str | None = None
    state: State = "starting"
    reason: str = ""
    used: Used = Field(default_factory=Used)
    origin: Reading | None = None
    """The session's counters less what the goal has used. None after an orderly end: other turns may follow."""
    cycle_began_at_step: int | None = None
    """Set while a cycle is unfinished."""
    queued: tuple[str, ...] = ()
    """The user's prompts that have not begun. They follow the first turn after a resume."""
    failed_check: str = ""
    power: str = ""
    owner: Owner | None = None
    """Of a background job. One in a conversation has no process to itself."""

    def spent_limit(self) -> str | None:
        """That on cost is the limiter's to tell."""
        limits, used = self.limits, self.used
        if used.tokens >= limits.max_tokens:
            return self.out_of("max_tokens")
        if used.seconds >= limits.hours * 3600:
            return self.out_of("hours")
        if used.cycles >= limits.max_cycles and self.steps_left_in_cycle() <= 0:
            return self.out_of("max_cycles")
        return None

    def out_of(self, limit: Literal["max_tokens", "hours", "max_cycles"]) -> str:
        return f"It reached --{limit.replace('_', '-')} {getattr(self.limits, limit):.12g}."

    def steps_left_in_cycle(self) -> int:
        began = self.cycle_began_at_step
        return 0 if began is None else self.limits.max_steps - (self.used.steps - began)
