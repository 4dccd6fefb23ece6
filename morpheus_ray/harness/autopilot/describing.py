"""Jobs in words."""

from __future__ import annotations

from pathlib import Path

from morpheus_ray.harness.autopilot.goal import Record
from morpheus_ray.harness.autopilot.jobs import Job
from morpheus_ray.harness.errors import HarnessError
from morpheus_ray.power.durations import format_duration
from morpheus_ray.texts import dollars

RESUMABLE = ("blocked", "limit", "failed", "stopped", "interrupted")


def describe(job: Job, record: Record) -> list[str]:
    used, limits = record.used, record.limits
    facts = {
        f"Job {job.id}": f"{record.state}. {record.reason}".strip(),
        "Goal": _brief(record.goal.text, 300),
        "Until": record.goal.until,
        "Used": (
            f"{used.cycles} of {limits.max_cycles} cycles, {used.steps:,} steps ({limits.max_steps:,} a cycle), "
            f"{used.tokens:,.0f} of {limits.max_tokens:,} weighted tokens, "
            f"{format_duration(used.seconds)} of {format_duration(limits.hours * 3600)}"
        ),
        "Cost": _cost(record),
        "Power": record.power,
        "Project": record.cwd,
        "Session": record.session_id,
        "Files": job.folder,
    }
    return [f"{name}: {value}" for name, value in facts.items() if value]


def overview(home: Path) -> list[str]:
    lines = []
    for job in Job.all(home):
        try:
            record = job.seen_from_outside()
            lines.append(f"{job.id}  {record.state:<11}  {_brief(record.goal.text, 44)}")
        except HarnessError as error:
            lines.append(f"{job.id}  {error}")
    return lines


def _cost(record: Record) -> str:
    spent, limit = record.used.cost_usd, record.limits.max_cost
    return f"{dollars(spent)} of {dollars(limit)}" if limit else dollars(spent) if spent else ""


def _brief(text: str, width: int) -> str:
    words = " ".join(text.split())
    return words if len(words) <= width else words[: width - 1] + "…"
