"""The judge pool. An actor with the providers loaded is large, so there are few, each with many calls at once."""

from __future__ import annotations

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from ray.exceptions import RayError, RayTaskError

from morpheus_ray.actors.keys import adopt
from morpheus_ray.actors.monitoring import Logbook, current_job
from morpheus_ray.actors.nodes import Survey
from morpheus_ray.actors.roster import Roster
from morpheus_ray.actors.starting import cancellable, start
from morpheus_ray.agent.session import Answer
from morpheus_ray.judging import Judgement, LocalJudge, Question
from morpheus_ray.providers import Limiter, ModelSettings, Paused, ProviderError, check_access, connect

JOBS_PER_JUDGE = 250
RETRIES = 5


class JudgeActor:
    def __init__(self, credentials: Mapping[str, str]) -> None:
        """Keys come as an argument since Ray displays runtime environments."""
        adopt(credentials)
        self._logbook = Logbook()

    async def problem_with(self, model: ModelSettings, asking: bool) -> str | None:
        try:
            await (check_access(model) if asking else connect(model))
        except ProviderError as error:
            return str(error)
        return None

    async def ask(self, question: Question[Answer], limiter: Limiter, job: str) -> Judgement[Answer] | Paused:
        """The limiter comes with each call: Ray cannot promise to restart an actor that was built with a handle."""
        try:
            with self._logbook.entry("judging", job):
                return await LocalJudge(limiter).ask(question)
        except Paused as paused:
            return paused

    async def close(self) -> None:
        """It has no files."""


@dataclass(frozen=True)
class RemoteJudge:
    actor: Any
    limiter: Limiter

    async def ask(self, question: Question[Answer]) -> Judgement[Answer]:
        call = self.actor.ask.remote(question, self.limiter, current_job.get())
        try:
            result: Judgement[Answer] | Paused = await cancellable(call)
        except RayTaskError as error:  # A fault in the caller's validation, raised as it would be in its own process.
            raise error.cause from None
        except RayError:
            problem = "The judge's actor died on every try."
            return Judgement(model=question.model.label, prompt=question.prompt, failure="unavailable", error=problem)
        if isinstance(result, Paused):
            raise result
        return result


class Judges:
    """The actors load no provider until they are asked. After a kill, their calls are made again on a successor."""

    def __init__(self, survey: Survey, credentials: Mapping[str, str], limiter: Limiter) -> None:
        self._limiter = limiter
        begin = partial(start, JudgeActor, "judge", dict(credentials), max_restarts=-1, max_task_retries=RETRIES)
        self.roster = Roster(begin, survey)

    @asynccontextmanager
    async def seat(self) -> AsyncIterator[RemoteJudge]:
        async with self.roster.seat(JOBS_PER_JUDGE) as actor:
            yield RemoteJudge(actor, self._limiter)

    async def check(self, model: ModelSettings, *, asking: bool) -> None:
        """Raises `ProviderError` if a judge cannot use the model. Unless `asking`, nothing is sent to its server."""
        async with self.seat() as judge:
            if problem := await judge.actor.problem_with.remote(model, asking):
                raise ProviderError(problem)
