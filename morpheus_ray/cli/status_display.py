"""What `status` prints."""

from __future__ import annotations

import json
import shlex
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

import typer

from morpheus_ray.results.locations import Location
from morpheus_ray.results.status import Status
from morpheus_ray.texts import dollars, printable

RUNNING_JOBS_SHOWN = 20
COLOURS = {"running": "cyan", "finished": "green", "stopped": "yellow"}
GOING_ON = {
    "run": "morpheus-ray run --recover-run",
    "score": "morpheus-ray score",
    "evaluate": "morpheus-ray evaluate --resume",
}


def as_document(folder: Location, status: Status) -> str:
    driver = status.driver.model_dump(mode="json", include={"host", "pid", "started_at", "seen_at"})
    head = {"format": status.format, "run": str(folder), "state": status.state}
    tail = {
        "driver": driver | {"epoch": status.epoch, "alive": status.driver.is_alive},
        "recover": _how(folder, status),
    }
    return json.dumps(head | status.now().model_dump(mode="json", exclude={"is_finished"}) | tail, indent=2)


def show_status(folder: Location, status: Status) -> None:
    progress, driver, state = status.now(), status.driver, status.state
    fate = (
        "is alive, and last wrote" if state == "running" else "ended" if driver.has_left else "is gone; it last wrote"
    )
    _line("Run", folder)
    typer.echo(f"{'State:':<9}{typer.style(state, fg=COLOURS[state], bold=True)}")
    _line("Driver", f"{driver} {fate} {_since(driver.seen_at)} ago")
    counts = ", ".join(f"{count:,} {name}" for name, count in progress.jobs.items())
    _line("Jobs", f"{sum(progress.jobs.values()):,}: {counts}" if counts else "none yet")
    if progress.tokens or progress.cost_usd:
        cost = dollars(progress.cost_usd) if progress.cost_usd else "no known price"
        _line("Spent", f"{progress.tokens:,} tokens, {cost}")
    if scores := progress.scores:
        rows = [(s.contender, s.mode, f"{s.jobs:,}", _number(s.fidelity), _number(s.technical)) for s in scores]
        _table(("contender", "mode", "jobs", "fidelity", "technical"), rows)
    if running := sorted(progress.running, key=lambda each: each.since):
        jobs = [(each.job, _since(each.since), each.doing) for each in running[:RUNNING_JOBS_SHOWN]]
        _table(("job", "for", "doing"), jobs)
        if len(running) > RUNNING_JOBS_SHOWN:
            typer.echo(f"  and {len(running) - RUNNING_JOBS_SHOWN:,} more")
    if command := _how(folder, status):
        typer.echo(f"\nTo go on: {printable(command)}")


def _how(folder: Location, status: Status) -> str | None:
    """None for a sweep or fit too, which goes on by the command that began it."""
    command = GOING_ON.get(status.progress.command)
    return f"{command} {shlex.quote(str(folder))}" if command and status.state == "stopped" else None


def _line(title: str, text: object) -> None:
    typer.echo(f"{title + ':':<9}{printable(text)}")


def _table(titles: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(titles, *rows, strict=True)]
    head, *lines = ("  " + printable("  ".join(map(str.ljust, row, widths))).rstrip() for row in (titles, *rows))
    typer.secho(f"\n{head}", bold=True)
    typer.echo("\n".join(lines))


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"


def _since(moment: datetime) -> str:
    seconds = max(0, round((datetime.now(UTC) - moment).total_seconds()))
    return f"{seconds} s" if seconds < 60 else str(timedelta(seconds=seconds))
