"""The three agents. All work through the same tools and event log, and are scored by the same rerun."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass

from morpheus_ray.agent import Session, logged_call
from morpheus_ray.bench import prompt
from morpheus_ray.bench.description import StagedDescription
from morpheus_ray.bench.desk import Desk
from morpheus_ray.bench.protocol import CycleReport, Rerun, Rubric, Status, faults_of, reasons_to_continue
from morpheus_ray.bench.settings import AgentKind
from morpheus_ray.events import ModelReplied, Noted, Record, ToolReturned, TurnStarted
from morpheus_ray.papers import PaperError, StagedPaper, closest_reference
from morpheus_ray.providers import ModelSettings, ProviderError
from morpheus_ray.toolkit.simulator import MODEL_FILE


@dataclass
class Outcome:
    """How a job stands. Agents keep it up to date, so that it is also right when one is cut short."""

    status: Status = "failed"
    cycles: int = 0
    summary: str | None = None
    reproduction: Rubric | None = None
    rerun: Rerun | None = None
    error: str | None = None
    stops_benchmark: bool = False
    """Every other job would meet the same error."""


async def work_on(paper: StagedPaper | StagedDescription, desk: Desk, outcome: Outcome) -> None:
    if desk.settings.model is not None:
        await _run_cycles(paper, desk, outcome, desk.settings.model)
    elif desk.settings.agent is AgentKind.ORACLE:
        if desk.paper.solution is None:
            raise PaperError(
                f"{desk.paper.source}: the oracle has no solution for this paper. "
                f"It looks for solutions/{desk.paper.stem}.xml beside the PDF."
            )
        await _submit(desk.paper.solution, "Submitted the paper's known solution.", desk, outcome)
    else:
        closest = await asyncio.to_thread(closest_reference, paper.text, desk.paper.focus, desk.paper.hidden_references)
        example = await logged_call(desk.log, desk.tools.read_reference, category=closest.category, name=closest.name)
        await _submit(example.content, f"Ran the closest example, {closest.path}, unchanged.", desk, outcome)


async def _submit(model_xml: str, summary: str, desk: Desk, outcome: Outcome) -> None:
    """One cycle without a language model. Feedback could change nothing, and there is no self-assessment."""
    outcome.cycles, outcome.summary = 1, summary
    desk.report("simulating")
    await logged_call(desk.log, desk.tools.write_model_xml, xml_content=model_xml)
    await logged_call(desk.log, desk.tools.run_morpheus_model, xml_path=MODEL_FILE)
    await desk.score()
    await desk.write_transcript(1)
    assert desk.rerun is not None
    outcome.error = desk.rerun.failure
    outcome.status = "failed" if outcome.error else "completed"


async def _run_cycles(
    paper: StagedPaper | StagedDescription, desk: Desk, outcome: Outcome, model: ModelSettings
) -> None:
    settings = desk.settings
    desk.log.subscribe(lambda record: _show_activity(record, desk))
    session = await Session.open(desk.log, model, instructions=prompt.INSTRUCTIONS, tools=desk.tools.tools)
    message = prompt.first_prompt(desk.paper.stem, desk.paper.focus, paper, settings)
    last_report = None
    status_if_last: Status
    for cycle in range(1, settings.max_turns + 1):
        outcome.cycles = cycle
        try:
            turn = await session.run_turn(message, answer_type=CycleReport)
        except ProviderError as error:
            report, outcome.error, outcome.stops_benchmark = None, str(error), error.fatal
            status_if_last, can_go_on = "failed", not error.fatal
        else:
            report, outcome.error = turn.answer, turn.error
            gave_up = report is not None and report.status == "failed"
            status_if_last = "max_turns" if turn.outcome in ("answered", "step_limit") and not gave_up else "failed"
            can_go_on = not gave_up and turn.outcome != "context_overflow"

        assessed = desk.rerun
        await desk.score()
        if desk.rerun is not assessed:
            outcome.reproduction = None  # it was about another model
        if report is None:
            reasons = [f"The last cycle ended without a report. {outcome.error}", *faults_of(desk.rerun)]
        else:
            last_report, outcome.summary = report, report.summary
            outcome.reproduction = report.reproduction or outcome.reproduction
            reasons = reasons_to_continue(report, desk.rerun, await asyncio.to_thread(desk.agent_ran_scored_model))
        await desk.log.append(Noted(topic="cycle_ended", data={"cycle": cycle, "reasons_to_continue": [*reasons]}))
        await desk.write_transcript(cycle)

        if not reasons:
            outcome.status = "completed"
            return
        if not can_go_on or cycle == settings.max_turns:
            outcome.status = status_if_last
            outcome.error = outcome.error or _why_unfinished(report, desk.rerun)
            return
        message = prompt.next_prompt(cycle + 1, settings, last_report, reasons)


def _why_unfinished(report: CycleReport | None, rerun: Rerun | None) -> str | None:
    if report is not None and report.status == "failed":
        return f"The agent gave up: {report.summary}"
    return rerun.failure if rerun else "The agent wrote no model.xml."


def _show_activity(record: Record, desk: Desk) -> None:
    event = record.event
    if isinstance(event, ModelReplied) and event.tool_calls:
        desk.report(f"cycle {record.turn}: {', '.join(call.tool for call in event.tool_calls)}")
    elif isinstance(event, TurnStarted) or (isinstance(event, ToolReturned) and event.call_id is not None):
        desk.report(f"cycle {record.turn}")
