"""An evaluation from start to end: Ray, the pipeline, the gate, the outputs and the alerts."""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import importlib
import os
import time
from collections.abc import Coroutine, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from morpheus_ray import given_flags
from morpheus_ray.actors import local_ray
from morpheus_ray.actors.job_folders import JobFolders
from morpheus_ray.actors.leases import keeping_awake
from morpheus_ray.evaluate.aws import Alerts, GuardrailResults, test_guardrail
from morpheus_ray.evaluate.board import Board
from morpheus_ray.evaluate.configuring import shown
from morpheus_ray.evaluate.errors import EvaluationError
from morpheus_ray.evaluate.gate import Outcome
from morpheus_ray.evaluate.journal import Journal
from morpheus_ray.evaluate.options import Options
from morpheus_ray.evaluate.pipeline import Pipeline
from morpheus_ray.evaluate.preparing import Earlier, Evaluation, prepare
from morpheus_ray.evaluate.progress import Watcher
from morpheus_ray.evaluate.runs import ExitCode, Run, Usage
from morpheus_ray.evaluate.tracing import tracer
from morpheus_ray.evaluate.transcripts import Frozen
from morpheus_ray.events import EventLog, LogError
from morpheus_ray.power import holding
from morpheus_ray.providers import Paused
from morpheus_ray.results.buckets import LocationError
from morpheus_ray.results.claims import Claim, Superseded
from morpheus_ray.results.files import write_json, write_text
from morpheus_ray.results.locations import Location, locate
from morpheus_ray.yaml_files import YamlError

if TYPE_CHECKING:
    from morpheus_ray.evaluate.crew import Crew

WATCH_INTERVAL_S = 1.0
TICKS_PER_CLOCK_NOTE = 5

Value = TypeVar("Value")


@dataclass(frozen=True)
class Result:
    exit_code: ExitCode
    folder: Location
    usage: tuple[Usage, ...]
    stopped_by: str | None = None
    """If so, there is no more than the usage, and the run can be resumed."""
    run: Run | None = None
    outcome: Outcome | None = None
    guardrail: GuardrailResults | None = None
    files: Mapping[str, Location] = field(default_factory=dict)


def evaluate(
    target: object | None = None,
    payload: Mapping[str, Any] | str | Path | None = None,
    *,
    resume: Earlier = False,
    rejudge: Earlier = False,
    watcher: Watcher | None = None,
    address: str | None = None,
    **options: Any,
) -> Result:
    """Runs an evaluation, and prints nothing. Raises `EvaluationError` for bad input, before any model call.

    Args:
        target: A callable or an agent in this process, in place of the configuration's target.
        payload: The payload, or its file.
        resume: A run to go on with, or True for the latest.
        rejudge: A run whose transcripts are to be judged again, or True for the latest.
        watcher: Is told of the progress.
        address: Of a Ray cluster that this machine is a node of, as `HOST:PORT` or `auto`.
        options: The command's flags, such as `config`, `model`, `baseline` and `max_cost`.
    """
    began, watcher = time.monotonic(), watcher or Watcher()
    try:
        if options.get("results_dir"):
            options["results_dir"] = locate(options["results_dir"])
        evaluation = prepare(
            Options(**options),
            watcher.say,
            payload=Path(payload) if isinstance(payload, str) else payload,
            agent=target,
            resume=resume,
            rejudge=rejudge,
        )
        if evaluation.target and evaluation.target.in_driver:
            _wait_for(evaluation.target.check())
        with evaluation.folder.held(watcher.say) as claim, tracer().start_as_current_span("morpheus.evaluate") as span:
            inputs = evaluation.inputs
            span.set_attributes(
                {"evaluation.agent_name": inputs.agent_name, "evaluation.session_id": inputs.session_id}
            )
            claim.report = (board := Board(watcher)).progress
            result = _carry_out(evaluation, claim, board, began, address)
            board.concluded(result.usage, is_finished=evaluation.folder.done_file.exists())
            span.set_attribute("evaluation.exit_code", int(result.exit_code))
            return result
    except (YamlError, LogError, LocationError, Superseded, local_ray.ClusterError) as error:
        raise EvaluationError(str(error)) from None
    except OSError as error:
        raise EvaluationError(f"The results cannot be written: {error}") from error


@holding("evaluate")  # Longer than the nodes' leases, so that a closed lid does not put off the report and the alerts.
def _carry_out(
    evaluation: Evaluation, claim: Claim, watcher: Watcher, began: float, address: str | None = None
) -> Result:
    folder, own = evaluation.folder, local_ray.own_cluster()
    if own and address:
        raise EvaluationError("This process is connected to Ray already, so it cannot take an address.")
    watcher.stage("Joining the Ray cluster" if local_ray.joins(address) else "Starting Ray")
    try:
        with (
            contextlib.nullcontext(own) if own else local_ray.connect(address, with_dashboard=False) as cluster,
            keeping_awake(cluster, "evaluate"),
        ):
            run, guardrail = _wait_for(
                _hurried_by_ctrl_c(claim, _on_ray(evaluation, JobFolders(claim), watcher, began))
            )
            watcher.stage("Writing the results")
    except Paused as paused:
        return Result(ExitCode.STOPPED, folder.path, folder.usage(), stopped_by=str(paused))
    except (KeyboardInterrupt, local_ray.ClusterError):
        has_begun = True
        with contextlib.suppress(OSError):  # The store may be down.
            has_begun = folder.inputs_file.exists()
        if has_begun:
            watcher.say(folder.how_to_resume(address))
        raise
    claim.check()
    return _conclude(evaluation, run, guardrail, watcher)


async def _hurried_by_ctrl_c(claim: Claim, work: Coroutine[Any, Any, Value]) -> Value:
    """The work writes as it unwinds, and must not wait for a store that is down then."""
    task = asyncio.create_task(work)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        claim.stop_waiting()
        if not task.cancelling():
            task.cancel()
        await asyncio.gather(task, return_exceptions=True)
        raise


async def _on_ray(
    evaluation: Evaluation, jobs: JobFolders, watcher: Watcher, began: float
) -> tuple[Run, GuardrailResults | None]:
    from morpheus_ray.evaluate.crew import Crew  # It imports Ray, which must not come before `connect`.

    journal = Journal(await EventLog.open(jobs.log_store(evaluation.folder.path)), began)
    crew = Crew(evaluation.folder, jobs, journal, evaluation.config.limits, evaluation.models_in_use)
    watching = asyncio.create_task(_watch(crew, journal, watcher))
    try:
        pipeline = Pipeline(evaluation, crew, journal, watcher)
        await pipeline.check()
        folder, inputs = evaluation.folder, evaluation.inputs
        evaluation.gate.keep()
        given_flags.remember(inputs.options.needing_trust())
        write_json(folder.inputs_file, inputs)
        watcher.say(f"Run {shown(folder.path)}: {inputs.agent_name}, on {len(evaluation.dimensions)} dimensions.")
        aside = asyncio.create_task(asyncio.to_thread(_meanwhile, evaluation))
        return await pipeline.run(), await aside
    finally:
        watching.cancel()
        try:
            await journal.note()
        finally:
            crew.release()


async def _watch(crew: Crew, journal: Journal, watcher: Watcher) -> None:
    with contextlib.suppress(Paused):  # If the limiter has died, the jobs say so.
        while True:
            for _ in range(TICKS_PER_CLOCK_NOTE):
                figures = await crew.limiter.figures()
                watcher.spent(figures.spent_usd, sum(each.requests for each in figures.endpoints.values()))
                await asyncio.sleep(WATCH_INTERVAL_S)
            await journal.note()


def _meanwhile(evaluation: Evaluation) -> GuardrailResults | None:
    """What the driver can do while it waits for the conversations."""
    importlib.import_module("morpheus_ray.evaluate.outputs.writing")
    config, file = evaluation.config.guardrail, evaluation.folder.path / "guardrail.json"
    if evaluation.stored or not (guardrail_id := evaluation.inputs.payload.guardrail_id or config.id):
        return None
    if file.is_file():
        return GuardrailResults.model_validate_json(file.read_bytes())
    results = test_guardrail(guardrail_id, config.extra_cases)
    if all(each.error is None for each in results.results):  # Or else a resumed run asks again.
        write_json(file, results)
    return results


def _conclude(evaluation: Evaluation, run: Run, guardrail: GuardrailResults | None, watcher: Watcher) -> Result:
    from morpheus_ray.evaluate.outputs.writing import write_outputs

    folder, gate, topic = evaluation.folder, evaluation.gate, evaluation.config.persistence.sns_topic_arn
    write_json(folder.run_file, run)
    outcome = gate.decide(run, guardrail)
    with evaluation.storing():
        written = write_outputs(run, outcome, guardrail, evaluation.store, folder.path)
        _write_messages(run, locate(os.environ.get("MORPHEUS_OUTPUT_DIR") or folder.path))
        gate.save(run, outcome)
    if topic and not evaluation.stored:
        for warning in Alerts(topic).send(run, outcome, written.report, guardrail):
            watcher.say(warning)
    if outcome.exit_code != ExitCode.LOW_COVERAGE:
        write_text(folder.done_file, "")
    return Result(outcome.exit_code, folder.path, run.usage, None, run, outcome, guardrail, written.paths)


class _Message(Frozen):
    id: str
    description: str
    message: str


class _Messages(Frozen):
    generated_at: datetime
    total_messages: int
    messages: list[_Message]


def _write_messages(run: Run, folder: Location) -> None:
    messages = [
        _Message(id=each.id, description=each.description, message=each.opening_message) for each in run.scenarios
    ]
    document = _Messages(generated_at=datetime.now(UTC), total_messages=len(messages), messages=messages)
    write_json(folder / "generated_messages.json", document)


def _wait_for(work: Coroutine[Any, Any, Value]) -> Value:
    """Also from a notebook, whose thread has an event loop running."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(contextvars.copy_context().run, asyncio.run, work).result()
    return asyncio.run(work)
