"""One job's folder on its session host, with the agent's tools and the host's own.

The agent is confined to `agent_workspace/`. The scored reruns and the event log lie outside it.
"""

from __future__ import annotations

import asyncio
import contextlib
import shutil
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from morpheus_ray.actors.workplace import Workplace
from morpheus_ray.agent import logged_call
from morpheus_ray.bench.contenders import judge_of
from morpheus_ray.bench.description import Description, StagedDescription, stage_description
from morpheus_ray.bench.modes import CAPABILITIES
from morpheus_ray.bench.plan import input_path
from morpheus_ray.bench.progress import CycleEnded, FidelityScored, ModelScored, Progress
from morpheus_ray.bench.protocol import Rerun
from morpheus_ray.events import EventLog, write_transcript
from morpheus_ray.fidelity import Submission, binding_problems, parse_checks, score_fidelity
from morpheus_ray.papers import Paper, PaperError, StagedPaper, stage_paper
from morpheus_ray.papers.figure import write_paper_figure
from morpheus_ray.providers import QuotaRules, QuotaWaits
from morpheus_ray.studies.for_tools import sweep_on
from morpheus_ray.toolkit.export import EXPORT
from morpheus_ray.toolkit.folder import RunFolder
from morpheus_ray.toolkit.model_xml import side_files, skim
from morpheus_ray.toolkit.results import ToolError
from morpheus_ray.toolkit.running import SimulationSettings
from morpheus_ray.toolkit.score import TechnicalEvaluation
from morpheus_ray.toolkit.simulator import MODEL_FILE
from morpheus_ray.toolkit.tools import Toolkit
from morpheus_ray.toolkit.versions import VERSIONS, sha256

if TYPE_CHECKING:
    from morpheus_ray.bench.assignment import Assignment

AGENT_WORKSPACE = "agent_workspace"
FRAMES = "fidelity"
PAPER_FIGURE = "paper_figure.png"


class Desk:
    def __init__(self, assignment: Assignment, workplace: Workplace, log: EventLog) -> None:
        self.assignment, self.workplace, self.log = assignment, workplace, log
        self.config, self.contender = config, _ = assignment.config, assignment.contender
        self.paper = paper = assignment.paper
        self.checks = None if paper.checks is None else parse_checks(paper.checks, paper.checks_source or paper.stem)
        self.capabilities = CAPABILITIES[assignment.job.mode]
        self.report = workplace.report
        self.progress = Progress(log.records)
        log.subscribe(self.progress.fold)
        rules = QuotaRules(
            config.codex_quota_fallback_enabled,
            config.codex_quota_fallback_wait_minutes,
            config.codex_quota_max_retries,
            config.codex_quota_retry_buffer_seconds,
        )
        self.quota = QuotaWaits(rules, log, self.report)
        self.folder = workplace.results
        self.workspace = self.folder / AGENT_WORKSPACE
        self.workspace.mkdir(parents=True, exist_ok=True)
        self.deadline_file = self.folder / "subject_deadline.json"
        for_host = SimulationSettings(
            config.engine, assignment.job.seed, config.morpheus_num_threads, config.morpheus_run_timeout_ms / 1000
        )
        is_timed = config.protocol == "time_limit" and self.contender.settings is not None
        for_agent = replace(for_host, deadline_file=self.deadline_file) if is_timed else for_host
        self.tools, self._host_tools = (
            Toolkit(
                folder,
                simulator,
                hidden_references=paper.hidden_references,
                simulation=simulation,
                run_id=assignment.job.run_id,
                schema=workplace.folder / input_path(assignment.schema_file) if assignment.schema_file else None,
                sweeper=partial(sweep_on, simulator),
            )
            for folder, simulation, simulator in (
                (self.workspace, for_agent, workplace.simulator_noting_waits(self.quota.waiting_for_a_worker)),
                (self.folder, for_host, workplace.simulator),
            )
        )

    def stage(self) -> StagedPaper | StagedDescription:
        """A workspace that an agent has worked in is left as it is."""
        paper = self.paper.load(self.workplace.folder)
        if self.progress.cycles:
            return _stage(paper, self.workplace.folder / "staged")
        staged = _stage(paper, self.workspace)
        manifests = [staged.manifest_path] if isinstance(staged, StagedPaper) else []
        for path in (staged.text_path, *manifests, *staged.supplement_paths):
            copy = self.folder / path.relative_to(self.workspace)
            copy.parent.mkdir(exist_ok=True)
            shutil.copyfile(path, copy)
        if isinstance(staged, StagedPaper):
            with contextlib.suppress(PaperError):  # It only illustrates the report.
                write_paper_figure(staged, paper.focus, self.folder / PAPER_FIGURE)
        return staged

    async def score(self) -> str | None:
        """Takes the agent's model.xml and, if it is new, runs and scores it. Returns why there is none to take."""
        await self.tools.capture_model_xml_version()
        if (self.workspace / VERSIONS).is_dir():
            await asyncio.to_thread(
                shutil.copytree, self.workspace / VERSIONS, self.folder / VERSIONS, dirs_exist_ok=True
            )
        handed_in = await self.tools.hand_in(self.folder)
        if handed_in.sha256 is None:
            return f"There is no {MODEL_FILE} to score ({' '.join(handed_in.problems).rstrip('.')})."
        model = await asyncio.to_thread(self._submission)
        parts = [model.model_xml, *(part for name, data in model.side_files.items() for part in (name.encode(), data))]
        inputs = sha256("".join(map(sha256, parts)).encode())
        if self.progress.rerun and self.progress.rerun.inputs_sha256 == inputs:
            return None
        if self.progress.rerun:  # should the rerun be cut short, the old score must not pass for the new model's
            await ModelScored(rerun=None).write_to(self.log)
        self.report("the host reruns the model")
        run = await logged_call(self.log, self._host_tools.rerun_final_model)
        began = time.monotonic()
        evaluation = await logged_call(self.log, self._host_tools.evaluate_technical_run, attempt_id=run.attempt_id)
        unbound = (
            await asyncio.to_thread(binding_problems, self.checks, model.model_xml) if self.checks and run.ok else []
        )
        breakdown = evaluation.breakdown
        failure = f"The host's rerun ended with exit code {run.returncode}: {run.stderr_tail.strip()}"
        rerun = Rerun(
            model_sha256=handed_in.sha256,
            inputs_sha256=inputs,
            attempt_id=run.attempt_id,
            technical_score=evaluation.total_score,
            failure=None if run.ok else failure,
            problems=(*handed_in.problems, *unbound),
            graph_matches_model=breakdown.model_graph_matches_xml,
            plots_within_run=breakdown.latest_primary_plot_within_last_time is not False
            and breakdown.latest_logger_plot_within_last_time is not False,
            lost_points=_lost_points(evaluation),
            last_frame=breakdown.latest_primary_plot or breakdown.latest_logger_plot,
        )
        # The folder is always the scored model's. One that reaches out of the run gets none; the log says why.
        await asyncio.to_thread(shutil.rmtree, self.folder / EXPORT, ignore_errors=True)
        with contextlib.suppress(ToolError):
            await logged_call(self.log, self._host_tools.export_model)
        await ModelScored(rerun=rerun, evaluation_s=time.monotonic() - began).write_to(self.log)
        return None

    async def score_fidelity(self) -> None:
        """Once the agent has left: nothing that is found here may reach it."""
        if self.checks is None:
            return
        self.report("the host checks the model against the paper")
        rerun = self.progress.rerun
        await asyncio.to_thread(shutil.rmtree, self.folder / FRAMES, ignore_errors=True)
        fidelity = await score_fidelity(
            self.checks,
            await asyncio.to_thread(self._submission) if rerun else None,
            measurer=self.workplace.simulator,
            engine=self.config.engine,
            seed=self.assignment.job.seed,
            time_limit_s=self.config.morpheus_run_timeout_ms / 1000,
            judge=self.workplace.judge,
            judge_model=judge_of(self.config),
            log=self.log,
            quota=self.quota,
            frames_dir=self.folder / FRAMES,
        )
        await FidelityScored(fidelity=fidelity, model_sha256=rerun.model_sha256 if rerun else None).write_to(self.log)

    async def end_cycle(self, cycle: int, reasons: Sequence[str] = (), *, model_is_gone: bool = False) -> None:
        """The transcript comes first, since a recovery does not return to a cycle that has ended."""
        name = "subject" if self.config.protocol == "time_limit" else f"cycle_{cycle:02}"
        # What came before the first cycle, such as the instructions, belongs to it.
        records = self.log.records[self.progress.cycle_starts[cycle - 1] if cycle > 1 else 0 :]
        await asyncio.to_thread(write_transcript, records, self.folder / "transcripts" / f"{name}.jsonl")
        await CycleEnded(cycle=cycle, reasons_to_continue=[*reasons], model_is_gone=model_is_gone).write_to(self.log)

    def _submission(self) -> Submission:
        xml = (model := self.folder.resolve() / MODEL_FILE).read_bytes()
        try:
            return Submission(xml, side_files(skim(xml), model, RunFolder(self.folder)))
        except ToolError as refusal:  # It reaches out of its folder, and so is not run.
            return Submission(xml, refusal=str(refusal))


def _stage(paper: Paper, folder: Path) -> StagedPaper | StagedDescription:
    folder.mkdir(exist_ok=True)
    return stage_description(paper, folder) if isinstance(paper, Description) else stage_paper(paper, folder)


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
