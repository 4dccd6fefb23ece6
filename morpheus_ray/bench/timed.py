"""The time-limit protocol: one prompt, one session, no feedback from the host."""

from __future__ import annotations

import asyncio
import contextlib
import json
import shutil
import time

from morpheus_ray.bench.desk import Desk
from morpheus_ray.bench.progress import BREAKDOWNS, JobEnded, StopReason
from morpheus_ray.bench.sittings import sit_down
from morpheus_ray.events import Noted, Record
from morpheus_ray.providers import QUOTA_WAITED, WORKER_WAITED
from morpheus_ray.results.files import write_text
from morpheus_ray.toolkit.simulator import MODEL_FILE

SELECTION = "canonical_selection.json"


async def work_against_the_clock(desk: Desk, task: str) -> JobEnded:
    progress = desk.progress
    if progress.stop is None or progress.stop.how in BREAKDOWNS:
        await asyncio.to_thread((desk.folder / SELECTION).unlink, missing_ok=True)
        desk.log.subscribe(lambda record: _set_the_clock(record, desk))
        await asyncio.to_thread(write_text, desk.folder / "subject_prompt.txt", task)
        async with sit_down(desk) as sitting:
            await sitting.work(1, lambda: task, desk.config.total_time_limit_ms / 1000)
    stop = progress.stop
    assert stop is not None
    await asyncio.to_thread(_select_model, desk)
    missing = await desk.score()
    await desk.end_cycle(1, model_is_gone=bool(missing and progress.rerun))
    error = stop.error or missing or (progress.rerun.failure if progress.rerun else None)
    if stop.how == "out_of_time":
        return JobEnded(status="time_limit", stop_reason="time_limit", error=error)
    reason: StopReason = "infrastructure_failure" if stop.how in BREAKDOWNS else "agent_finished"
    return JobEnded(status="failed" if error else "completed", stop_reason=reason, error=error)


def _set_the_clock(record: Record, desk: Desk) -> None:
    """The cutoffs move by the time that the job lay interrupted or waited for quota or a worker."""
    if isinstance(record.event, Noted) and record.event.topic in ("cycle_started", QUOTA_WAITED, WORKER_WAITED):
        config = desk.config
        hard = round((time.time() - desk.progress.cycle_s) * 1000) + config.total_time_limit_ms
        cutoffs = {"softCutoffEpochMs": hard - config.finalization_reserve_ms, "hardCutoffEpochMs": hard}
        write_text(desk.deadline_file, json.dumps(cutoffs))


def _select_model(desk: Desk) -> None:
    """model.xml, even if it is broken; without one, the model of the latest attempt that ran to its end."""
    good = [attempt for attempt in desk.progress.attempts if attempt.command.return_code == 0]
    from_attempt = bool(good) and not (desk.workspace / MODEL_FILE).is_file()
    if from_attempt or not (desk.folder / SELECTION).exists():
        path = good[-1].command.executed_xml_path if from_attempt else MODEL_FILE
        selection = {"source": "attempt" if from_attempt else "workspace_root", "path": path}
        write_text(desk.folder / SELECTION, json.dumps(selection, indent=2) + "\n")
    for name in (*good[-1].command.side_files, MODEL_FILE) if from_attempt else ():
        with contextlib.suppress(OSError):  # the agent may have put something else in its place
            (desk.workspace / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(desk.workspace / good[-1].path / name, desk.workspace / name)
