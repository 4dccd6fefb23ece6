"""One job's folder on its session host, with the agent's tools and the host's own.

The agent's tools are confined to `agent_workspace/`. The scored reruns and the event log lie outside it.
"""

from __future__ import annotations

import asyncio
import contextlib
import shutil
from functools import partial

from pydantic_core import to_jsonable_python

from morpheus_ray.actors.workplace import Workplace
from morpheus_ray.agent import logged_call
from morpheus_ray.bench.description import Description, StagedDescription, stage_description
from morpheus_ray.bench.protocol import Rerun
from morpheus_ray.bench.settings import JobSettings
from morpheus_ray.events import EventLog, Noted, write_transcript
from morpheus_ray.papers import Paper, StagedPaper, stage_paper
from morpheus_ray.studies.for_tools import sweep_on
from morpheus_ray.toolkit.attempts import list_attempts
from morpheus_ray.toolkit.export import EXPORT
from morpheus_ray.toolkit.results import ToolError
from morpheus_ray.toolkit.running import SimulationSettings
from morpheus_ray.toolkit.score import TechnicalEvaluation
from morpheus_ray.toolkit.simulator import MODEL_FILE
from morpheus_ray.toolkit.tools import Toolkit
from morpheus_ray.toolkit.versions import VERSIONS

AGENT_WORKSPACE = "agent_workspace"
EVENTS = "events"


class Desk:
    def __init__(
        self, workplace: Workplace, log: EventLog, paper: Paper, settings: JobSettings, run_id: str, seed: int
    ) -> None:
        self.log = log
        self.paper = paper
        self.settings = settings
        self.report = workplace.report
        self.folder = workplace.results
        self.workspace = self.folder / AGENT_WORKSPACE
        self.workspace.mkdir(parents=True, exist_ok=True)
        simulation = SimulationSettings(
            engine=settings.engine, seed=seed, threads=1, time_limit_s=settings.morpheus_run_timeout_ms / 1000
        )
        self.tools, self._host_tools = (
            Toolkit(
                folder,
                workplace.simulator,
                hidden_references=paper.hidden_references,
                simulation=simulation,
                run_id=run_id,
                sweeper=partial(sweep_on, workplace.simulator),
            )
            for folder in (self.workspace, self.folder)
        )
        self.rerun: Rerun | None = None

    def stage(self) -> StagedPaper | StagedDescription:
        """The supplements are also put beside the final model, which may read them as data."""
        staged: StagedPaper | StagedDescription
        if isinstance(self.paper, Description):
            staged, manifests = stage_description(self.paper, self.workspace), []
        else:
            staged = stage_paper(self.paper, self.workspace)
            manifests = [staged.manifest_path]
        for path in (staged.text_path, *manifests, *staged.supplement_paths):
            copy = self.folder / path.relative_to(self.workspace)
            copy.parent.mkdir(exist_ok=True)
            shutil.copyfile(path, copy)
        return staged

    async def score(self) -> None:
        """Takes the agent's model.xml and, unless it is the one already scored, runs and scores it as `rerun`."""
        model = await self.tools.capture_model_xml_version()
        if (self.workspace / VERSIONS).is_dir():
            await asyncio.to_thread(
                shutil.copytree, self.workspace / VERSIONS, self.folder / VERSIONS, dirs_exist_ok=True
            )
        digest = model.current_model_sha256
        if digest is None or (self.rerun and self.rerun.model_sha256 == digest):
            return
        self.report("the host reruns the model")
        shutil.copyfile(self.workspace / MODEL_FILE, self.folder / MODEL_FILE)
        self.rerun = None  # should the rerun raise, the old score must not pass for the new model's
        self.rerun = await self._run_and_evaluate(digest)
        await self.log.append(Noted(topic="model_scored", data=to_jsonable_python(self.rerun)))
        # The folder is always the scored model's. One that reaches out of the run gets none; the log says why.
        shutil.rmtree(self.folder / EXPORT, ignore_errors=True)
        with contextlib.suppress(ToolError):
            await logged_call(self.log, self._host_tools.export_model)

    async def _run_and_evaluate(self, digest: str) -> Rerun:
        run = await logged_call(self.log, self._host_tools.rerun_final_model)
        evaluation = await logged_call(self.log, self._host_tools.evaluate_technical_run, attempt_id=run.attempt_id)
        breakdown = evaluation.breakdown
        failure = f"The host's rerun ended with exit code {run.returncode}: {run.stderr_tail.strip()}"
        return Rerun(
            model_sha256=digest,
            attempt_id=run.attempt_id,
            technical_score=evaluation.total_score,
            failure=None if run.ok else failure,
            graph_matches_model=breakdown.model_graph_matches_xml,
            plots_within_run=breakdown.latest_primary_plot_within_last_time is not False
            and breakdown.latest_logger_plot_within_last_time is not False,
            lost_points=_lost_points(evaluation),
            last_frame=breakdown.latest_primary_plot or breakdown.latest_logger_plot,
        )

    async def write_transcript(self, cycle: int) -> None:
        path = self.folder / "transcripts" / f"cycle_{cycle:02}.jsonl"
        # What came before the first turn, such as the instructions, belongs to the first cycle.
        records = [record for record in self.log.records if max(record.turn, 1) == cycle]
        await asyncio.to_thread(write_transcript, records, path)

    def agent_ran_scored_model(self) -> bool:
        executed = {attempt.command.input_xml_sha256 for attempt in list_attempts(self.workspace)}
        return self.rerun is not None and self.rerun.model_sha256 in executed


def _lost_points(evaluation: TechnicalEvaluation) -> tuple[str, ...]:
    terms = evaluation.breakdown
    earned_unless = {
        "no model graph was written": terms.model_graph_score,
        f"it printed only {terms.time_lines_count} progress lines": terms.time_score == 3,
        "it did not end at a StopTime given as a number": terms.stop_time_score,
        "it wrote no PNG or CSV file": terms.results_score,
        f"it wrote {terms.png_count} PNG frames and not ten or more": terms.bonus_many_results,
        f"its stderr has {terms.xml_error_count} lines of errors": not terms.xml_error_count,
    }
    return tuple(reason for reason, earned in earned_unless.items() if not earned)
