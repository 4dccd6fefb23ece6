"""One job as it travels to a session host and runs there."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass, replace
from pathlib import Path

from morpheus_ray.actors.workplace import Workplace
from morpheus_ray.bench.agents import Outcome, work_on
from morpheus_ray.bench.desk import EVENTS, Desk
from morpheus_ray.bench.jobs import Job
from morpheus_ray.bench.settings import AgentKind, JobSettings
from morpheus_ray.events import EventLog, Noted
from morpheus_ray.papers import Paper, PaperError, Supplement, UnknownReferenceError
from morpheus_ray.providers import ProviderError
from morpheus_ray.toolkit.results import ToolError

PDF = "paper.pdf"


@dataclass(frozen=True)
class Assignment:
    """The paper's files are left out of it: they may be large, and travel in pieces."""

    run_id: str
    seed: int
    paper: Paper
    settings: JobSettings

    @classmethod
    def of(cls, job: Job, run_id: str, settings: JobSettings) -> tuple[Assignment, dict[str, bytes]]:
        paper = job.paper
        files = {PDF: paper.pdf} | {_slot(index): extra.content for index, extra in enumerate(paper.supplements)}
        light = replace(
            paper,
            pdf=b"",
            supplements=tuple(Supplement(extra.name, b"") for extra in paper.supplements),
            solution=paper.solution if settings.agent is AgentKind.ORACLE else None,
        )
        return cls(run_id, job.seed, light, settings), files

    async def __call__(self, workplace: Workplace) -> Outcome:
        workplace.report("reading the paper")
        log = await EventLog.open(workplace.results / EVENTS)
        await log.append(Noted(topic="job_started", data={"agent": self.settings.agent.value, "seed": self.seed}))
        paper = await asyncio.to_thread(self._whole_paper, workplace.folder)
        desk = Desk(workplace, log, paper, self.settings, self.run_id, self.seed)
        outcome = Outcome()
        try:
            await work_on(await asyncio.to_thread(desk.stage), desk, outcome)
        except (PaperError, UnknownReferenceError, ToolError, ProviderError) as error:
            outcome.status, outcome.error = "failed", str(error)
            outcome.stops_benchmark = isinstance(error, ProviderError) and error.fatal
        outcome.rerun = desk.rerun
        await log.append(Noted(topic="job_ended", data={"status": outcome.status, "error": outcome.error}))
        return outcome

    def _whole_paper(self, folder: Path) -> Paper:
        supplements = tuple(
            Supplement(extra.name, (folder / _slot(index)).read_bytes())
            for index, extra in enumerate(self.paper.supplements)
        )
        return replace(self.paper, pdf=(folder / PDF).read_bytes(), supplements=supplements)


def _slot(index: int) -> str:
    return f"supplement-{index}"
