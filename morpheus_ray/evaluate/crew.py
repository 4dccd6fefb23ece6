"""An evaluation's actors: the limiter, the judge pool and a session host. Needs Ray to be running."""

from __future__ import annotations

import asyncio
import contextlib
import os
from collections.abc import Callable, Iterable
from typing import TypeVar

from opentelemetry import trace

from morpheus_ray.actors.hosts import Hosts
from morpheus_ray.actors.job_folders import JobFolders
from morpheus_ray.actors.judges import Judges
from morpheus_ray.actors.keys import keys_for
from morpheus_ray.actors.limiter import start_limiter
from morpheus_ray.actors.nodes import Survey, for_sessions, with_the_driver
from morpheus_ray.actors.room import MAKE_ROOM
from morpheus_ray.actors.suspicion import Suspicion
from morpheus_ray.actors.workplace import Services, SessionLost, to_go_on_with
from morpheus_ray.evaluate import tracing
from morpheus_ray.evaluate.config import LimitsConfig
from morpheus_ray.evaluate.errors import Crashed, EvaluationError
from morpheus_ray.evaluate.jobs import Hosted, Job
from morpheus_ray.evaluate.journal import Journal
from morpheus_ray.evaluate.relay import answering
from morpheus_ray.evaluate.run_folder import RunFolder
from morpheus_ray.evaluate.runs import Role
from morpheus_ray.evaluate.targets import Target
from morpheus_ray.evaluate.together import all_of
from morpheus_ray.providers import ModelSettings, Paused, ProviderError

MOST_JOBS = 200

Result = TypeVar("Result")


class Crew:
    def __init__(
        self,
        folder: RunFolder,
        jobs: JobFolders,
        journal: Journal,
        limits: LimitsConfig,
        models: Iterable[ModelSettings],
    ) -> None:
        self._folder, self._jobs = folder, jobs
        self._journal = journal
        self.limiter = start_limiter(
            max_concurrency=limits.max_concurrent_requests,
            max_cost_usd=limits.max_cost,
            spent_usd=sum(each.cost_usd or 0.0 for each in folder.usage()),
        )
        self._judges = Judges(Survey(for_sessions), keys_for(models), self.limiter)
        # The agent under test is a program on this machine, and any of the user's variables may configure it.
        variables = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
        self._hosts = Hosts(Survey(with_the_driver), Services(limiter=self.limiter), variables, self._judges)
        self._room = asyncio.Semaphore(MOST_JOBS)
        self._driver_to_itself = asyncio.Lock()
        self._paused: Paused | None = None

    async def check(self, models: Iterable[ModelSettings], *, asking: bool) -> None:
        distinct = {(model.label, model.base_url): model for model in models}
        try:
            await self._hosts.warm_up()
            await all_of(self._judges.check(model, asking=asking) for model in distinct.values())
        except ProviderError as error:
            raise EvaluationError(str(error)) from None

    async def run(
        self,
        role: Role,
        name: str,
        job: Job[Result],
        on_progress: Callable[[str], None] = lambda _: None,
        relayed: Target | None = None,
    ) -> Result:
        """Raises `Paused`, or `Crashed`. The driver counts as the host of an agent that runs in it."""
        key, folder = f"{role}/{name}", self._folder.job(role, name)
        work = Hosted(job, traced=trace.get_current_span().is_recording())
        cause = "The evaluation's own process died."
        while not (suspicion := Suspicion(self._journal.lost_tries[key])).is_proven:
            if self._paused:  # The run is going to stop, so a conversation that began now would be cut short.
                raise self._paused
            try:
                async with (
                    self._room,
                    self._driver_to_itself if relayed and suspicion.company == 1 else contextlib.nullcontext(),
                    self._journal.trying(key, in_driver=relayed is not None),
                    self._jobs.opened(folder) as local,
                    answering(relayed) if relayed else contextlib.nullcontext() as on_request,
                ):
                    result, spans = await self._hosts.run(
                        work,
                        to_go_on_with(local),
                        self._jobs.receiver(folder),
                        on_progress,
                        on_request,
                        name=key,
                        company=suspicion.company,
                    )
            except SessionLost as error:
                if error.is_for_lack_of_room:
                    self._paused = Paused(MAKE_ROOM, passes=False)
                    raise self._paused from error
                cause = str(error)
                continue
            tracing.emit(spans)
            if isinstance(result, Paused):
                self._paused = result
                raise result
            return result
        raise Crashed(f"{suspicion.verdict} {cause}")

    def release(self) -> None:
        self._hosts.roster.release()
        self._judges.roster.release()
        self.limiter.stop()
