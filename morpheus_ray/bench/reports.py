"""The JSON and text files of a job and of a benchmark, under the names and keys that Morpheus.AI gave them.

They are views of the `runs` rows. Paths in a job's files are relative to its folder, the others to the benchmark's.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from statistics import fmean
from typing import Any, Literal

from pydantic.alias_generators import to_camel
from pydantic_core import to_json

from morpheus_ray.bench.desk import AGENT_WORKSPACE
from morpheus_ray.bench.jobs import Job
from morpheus_ray.bench.protocol import MAX_REPRODUCTION_SCORE, MAX_TECHNICAL_SCORE, Rubric
from morpheus_ray.bench.records import Benchmark
from morpheus_ray.results.benchmark_tables import RunRow
from morpheus_ray.results.files import write_text

HEADER = {"artifactSchemaVersion": 1, "benchmarkProtocol": "max_cycles_v1"}
RUN_MANIFEST = "run_manifest.json"
REPORT = "reproduction_report"
TECHNICAL_EVALUATION = "technical_evaluation.json"
TOKEN_KINDS = ("input", "cached_input", "cache_write_input", "output", "reasoning_output")

BenchmarkState = Literal["running", "finished", "stopped"]


def write_run_manifest(benchmark: Benchmark, job: Job, started_at: datetime) -> None:
    """What the job was given. It is written first, so that even a job that never ends can be told apart."""
    run_id, paper = benchmark.run_id(job), job.paper
    _write(
        benchmark.folder / run_id / RUN_MANIFEST,
        runId=run_id,
        assignmentId=job.assignment_id,
        paper=paper.stem,
        pdfPath=paper.source,
        pdfSha256=hashlib.sha256(paper.pdf).hexdigest() if paper.pdf else None,
        description=benchmark.settings.papers.description,
        supplements=[supplement.name for supplement in paper.supplements],
        benchmarkFocus=paper.focus,
        hiddenReferences=paper.hidden_references,
        mode=job.mode,
        repetition=job.repetition,
        seed=job.seed,
        agentWorkspace=AGENT_WORKSPACE,
        startedAt=started_at,
        config=_config(benchmark),
    )


def write_reproduction_report(benchmark: Benchmark, job: Job, run: RunRow, rubric: Rubric | None) -> None:
    folder = benchmark.folder / run.run_id
    write_text(folder / f"{REPORT}.txt", _report_text(run, rubric))
    _write(
        folder / f"{REPORT}.json",
        **_result(run),
        pdfPath=job.paper.source,
        generatedAt=run.finished_at,
        reproduction=rubric,
        technicalEvaluationPath=None if run.technical_score is None else TECHNICAL_EVALUATION,
    )


def write_summary(benchmark: Benchmark, runs: Sequence[RunRow], state: BenchmarkState) -> None:
    now = datetime.now(UTC)
    shared = {
        "benchmarkId": benchmark.folder.name,
        "benchmarkRunDir": benchmark.folder,
        "state": state,
        "config": _config(benchmark),
        "startedAt": benchmark.started_at,
        "finishedAt": None if state == "running" else now,
        "durationMs": _ms((now - benchmark.started_at).total_seconds()),
        "plannedRuns": benchmark.planned_jobs,
        "totalRuns": len(runs),
        "uniquePapers": len({run.paper for run in runs}),
        "benchmarkRepetitions": benchmark.settings.repetitions,
        "diagnostics": _diagnostics(runs),
    }
    entries = [
        _result(run)
        | {
            "runManifestPath": f"{run.run_id}/{RUN_MANIFEST}",
            "reproductionReportPath": f"{run.run_id}/{REPORT}.json",
            "reproductionReportTextPath": f"{run.run_id}/{REPORT}.txt",
            "technicalEvaluationPath": None if run.technical_score is None else f"{run.run_id}/{TECHNICAL_EVALUATION}",
        }
        for run in runs
    ]
    completed = sum(run.status == "completed" for run in runs)
    _write(benchmark.folder / "benchmark_manifest.json", **shared, papers=entries)
    _write(
        benchmark.folder / "benchmark_summary.json",
        **shared,
        generatedAt=now,
        totalPapers=len(runs),
        completedPapers=completed,
        failedPapers=len(runs) - completed,
        averageTechnicalScore=_average(run.technical_score for run in runs),
        averageReproductionScore=_average(run.reproduction_score for run in runs),
        results=entries,
    )


def _write(path: Path, **fields: Any) -> None:
    write_text(path, to_json(HEADER | fields, indent=2).decode() + "\n")


def _config(benchmark: Benchmark) -> dict[str, object]:
    settings, job = benchmark.settings, benchmark.settings.job
    return {
        "papersDir": settings.papers.papers_dir,
        "resultsDir": settings.results_dir,
        "benchmarkFocusDir": settings.papers.focus_dir,
        "agent": job.agent,
        "model": job.model.label if job.model else None,
        "baseUrl": job.model.base_url if job.model else None,
        "engine": job.engine,
        "engineVersion": benchmark.engine_version,
        "maxTurnsPerPaper": job.max_turns,
        "benchmarkRepetitions": settings.repetitions,
        "maxConcurrentJobs": settings.max_concurrent_jobs,
        "morpheusRunTimeoutMs": job.morpheus_run_timeout_ms,
        "pageRenderDpi": job.page_render_dpi,
        "representativeOutputFrames": job.representative_output_frames,
    }


def _result(run: RunRow) -> dict[str, object]:
    same_name = (
        *("paper", "run_id", "mode", "repetition", "agent", "model", "engine", "engine_version", "status", "cycles"),
        *("attempts", "technical_score", "reproduction_score", "summary", "error", "started_at", "finished_at"),
    )
    return {to_camel(name): getattr(run, name) for name in same_name} | {
        "benchmarkFocus": run.focus,
        "durationMs": _ms(run.duration_s),
        "diagnostics": _diagnostics([run]),
    }


def _diagnostics(runs: Sequence[RunRow]) -> dict[str, object]:
    tokens = {to_camel(kind): sum(getattr(run, f"{kind}_tokens") or 0 for run in runs) for kind in TOKEN_KINDS}
    return {
        "turnCount": sum(run.cycles for run in runs),
        "attemptCount": sum(run.attempts for run in runs),
        "morpheusSimulationTimeMs": _ms(sum(run.agent_simulation_s for run in runs)),
        "hostMorpheusRunTimeMs": _ms(sum(run.host_simulation_s for run in runs)),
        "tokens": tokens | {"total": tokens["input"] + tokens["output"]},
    }


def _report_text(run: RunRow, rubric: Rubric | None) -> str:
    lines = [
        f"Paper: {run.paper}",
        f"Run: {run.run_id}",
        f"Agent: {run.model or run.agent}",
        f"Engine: {run.engine} {run.engine_version}",
        f"Status: {run.status}",
        f"Cycles: {run.cycles}",
        f"Technical score: {score_text(run.technical_score, MAX_TECHNICAL_SCORE, 'not scored')}",
        f"Reproduction score: {score_text(run.reproduction_score, MAX_REPRODUCTION_SCORE, 'not scored')}",
    ]
    notes = {"Focus": run.focus, "Summary": run.summary, "Error": run.error}
    lines += [f"{title}: {text}" for title, text in notes.items() if text]
    if rubric is not None:
        lines += ["", f"The agent's own assessment: {rubric.summary}"]
        for name, criterion in rubric.criteria.items():
            lines += ["", f"{name}: {criterion.score}/2", f"  {criterion.rationale}"]
            lines += [f"  - {evidence}" for evidence in criterion.evidence]
    return "\n".join(lines) + "\n"


def score_text(score: int | None, maximum: int, missing: str = "-") -> str:
    return missing if score is None else f"{score}/{maximum}"


def _average(scores: Iterable[int | None]) -> float | None:
    given = [score for score in scores if score is not None]
    return round(fmean(given), 2) if given else None


def _ms(seconds: float) -> int:
    return round(seconds * 1000)
