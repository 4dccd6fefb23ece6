"""report.html: the leaderboard, the figures, and a page for each job."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import pandas as pd

from morpheus_ray.results.analysis.figures import Drawn
from morpheus_ray.results.analysis.findings import FULL_COVERAGE, Findings
from morpheus_ray.results.analysis.jobs import in_natural_order, mode_label
from morpheus_ray.results.analysis.reading import plain_rows
from morpheus_ray.results.analysis.story import Revisions, Transcript, revisions, transcript
from morpheus_ray.results.benchmark_tables import CRITERIA, CheckColumns
from morpheus_ray.results.html.page import Block, packed, write_page
from morpheus_ray.results.html.pictures import Gallery, Picture, png_block
from morpheus_ray.results.html.texts import Text, shortened
from morpheus_ray.results.locations import REQUESTS_AT_ONCE, Location, Remote, side_by_side

LISTED = [
    *["run_id", "paper", "contender", "mode_label", "repetition", "status", "fidelity_itt", "coverage"],
    *["technical_score", "reproduction_score", "model_versions", "duration_s", "total_tokens_m", "cost_usd"],
]
FACTS = [
    *["stop_reason", "artifact_status", "fidelity_status", "checks_written_by", "judge_model", "cycles", "attempts"],
    *["executions", "engine", "engine_version", "sandbox", "seed", *CRITERIA],
]
REMARKS = ["focus", "summary", "error"]
ON_PAGE = ["run_id", *FACTS, *REMARKS, "model_path", "last_frame_path", "paper_figure_path"]
CHECKED = [field.name for field in fields(CheckColumns)]
LONGEST_REMARK = 4000


@dataclass(frozen=True)
class Room:
    """What each job may take, so that a browser can open the report of any run."""

    transcript_characters: int
    model_characters: int
    revisions: int
    frames: int
    picture_side: int

    @classmethod
    def among(cls, jobs: int) -> Room:
        jobs = max(jobs, 1)
        return cls(
            transcript_characters=min(4_000_000, 80_000_000 // jobs),
            model_characters=min(2_000_000, 40_000_000 // jobs),
            revisions=min(500, max(1, 12_000 // jobs)),
            frames=min(12, 400 // jobs),
            picture_side=900 if jobs <= 60 else 640 if jobs <= 600 else 240,
        )


@dataclass(frozen=True)
class JobPage:
    facts: dict[str, object]
    remarks: dict[str, Text]
    paper_figure: Picture | None
    simulation: Picture | None
    frames: list[Picture]
    frame_count: int
    checks: list[dict[Any, Any]]
    revisions: Revisions
    transcript: Transcript


def write_report(findings: Findings, figures: Sequence[Drawn], path: Location) -> None:
    shown = [(figure.title, figure.png) for figure in figures if figure.png]

    def blocks() -> Iterator[Block]:
        yield packed("jobs", _records(findings.jobs[LISTED]))
        yield from (png_block(f"figure-{index}", png) for index, (_, png) in enumerate(shown))
        yield from _job_blocks(findings)

    write_page(
        path,
        Path(__file__).with_name("report.html"),
        title=findings.run.folder.name,
        blocks=blocks(),
        findings=findings,
        figures=[title for title, _ in shown],
        mode_label=mode_label,
        full_coverage=FULL_COVERAGE,
    )


def _records(table: pd.DataFrame) -> list[dict[Any, Any]]:
    names = list(table.columns)
    return [dict(zip(names, row, strict=True)) for row in plain_rows(table)]


def _job_blocks(findings: Findings) -> Iterator[Block]:
    """A few jobs at a time, so that memory does not grow with the run."""
    run, room = findings.run, Room.among(len(findings.jobs))
    figure_side = 1300 if len(findings.papers) <= 60 else 700
    gallery, checks = Gallery(), _checks_by_job(run.checks)
    jobs = {job["run_id"]: (index, job) for index, job in enumerate(_records(findings.jobs[ON_PAGE]))}

    def job_block(name: str) -> Block:
        index, job = jobs[name]
        frames = in_natural_order(run.names(f"{name}/fidelity", "*.png"))
        chosen = [gallery.add(run.file(path), room.picture_side) for path in frames[: room.frames]]
        page = JobPage(
            facts={fact: job[fact] for fact in FACTS},
            remarks={key: shortened(job[key], LONGEST_REMARK) for key in REMARKS if job[key]},
            paper_figure=gallery.add(run.file(job["paper_figure_path"]), figure_side),
            simulation=gallery.add(
                run.file(job["last_frame_path"]) or run.file(next(iter(frames), None)), room.picture_side
            ),
            frames=[picture for picture in chosen if picture],
            frame_count=len(frames),
            checks=checks.get(name, []),
            revisions=revisions(run, name, job["model_path"], room.revisions, room.model_characters),
            transcript=transcript(run.events(name), room.transcript_characters),
        )
        return packed(f"job-{index}", page)

    # In the order of the tables, in which a gathered events table is read through once.
    names, at_once = run.runs["run_id"].unique().tolist(), REQUESTS_AT_ONCE if isinstance(run.folder, Remote) else 1
    for first in range(0, len(names), at_once):
        yield from side_by_side(job_block, names[first : first + at_once])
        yield from gallery.take_new()


def _checks_by_job(checks: pd.DataFrame) -> Mapping[str, list[dict[Any, Any]]]:
    found: dict[str, list[dict[Any, Any]]] = {}
    for job, check in zip(checks["run_id"], _records(checks[CHECKED]), strict=True):
        found.setdefault(job, []).append(check)
    return found
