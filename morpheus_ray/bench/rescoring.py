"""Scores the stored models of a benchmark again, by today's checks or with another judge. No agent is run."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from morpheus_ray.actors.job_folders import lasting
from morpheus_ray.actors.signals import uninterrupted
from morpheus_ray.bench import preflight, trust
from morpheus_ray.bench.benchmark import Benchmark, claimed
from morpheus_ray.bench.config import Config
from morpheus_ray.bench.configuring import changed
from morpheus_ray.bench.contenders import written_prices
from morpheus_ray.bench.errors import BenchmarkError
from morpheus_ray.bench.plan import Plan, StoredPaper
from morpheus_ray.bench.queue import JobQueue, Observer, Results, hired_crew
from morpheus_ray.bench.runner import analyzed, workbench_of
from morpheus_ray.fidelity import ChecksError, parse_checks
from morpheus_ray.papers import find_papers
from morpheus_ray.providers import split_price
from morpheus_ray.results.locations import Location
from morpheus_ray.toolkit.versions import sha256
from morpheus_ray.yaml_files import YamlError, read_text


def rescore_benchmark(folder: Location, checks: Path | None, flags: Mapping[str, Any], observer: Observer) -> Results:
    """`checks` is a folder with STEM.yaml for some papers, or one file for a run of one paper."""
    stored = Plan.load(folder := lasting(folder).resolve())
    if checks is not None and not checks.is_dir() and len(stored.papers) > 1:
        raise BenchmarkError(
            f"--checks: the run has {len(stored.papers)} papers, so name a folder with STEM.yaml files."
        )
    if checks is not None and checks.is_dir() and not any(_file_in(checks, stem) for stem in stored.papers):
        raise BenchmarkError(
            f"--checks: {checks} has no file for a paper of the run, such as {next(iter(stored.papers))}.yaml."
        )
    papers = {stem: _with_current_checks(paper, checks, observer) for stem, paper in stored.papers.items()}
    # Jobs that are recovered later get the same checks and judge, and keep the run's own limit on cost.
    plan = stored.model_copy(update={"papers": papers, "config": with_judge(stored.config, flags)})
    config = changed(plan.config, {name: flags.get(name) for name in ("max_cost", "address")})
    with claimed(folder, observer.warn) as claim:
        (benchmark := Benchmark(claim, stored)).unfinished()
        benchmark.plan = plan
        owed = {run.run_id for run in benchmark.owed_fidelity}
        jobs = [job for job in stored.jobs if job.run_id in owed]
        if not jobs:
            raise BenchmarkError("No job that has ended has a paper with checks. Name some with --checks.")
        trust.require_known(config, flags, used=["judge_base_url"])
        workbench, results = workbench_of(benchmark), Results(benchmark)
        preflight.check_settings(config, [], workbench, observer.warn)
        credentials = preflight.check_access_of([], config, workbench, observer.preparing)
        with hired_crew(config, len(jobs), credentials, 0.0, observer) as crew:
            with uninterrupted():
                benchmark.drop_other_scores()
                benchmark.save_plan()
            JobQueue(results, crew, workbench, observer).run(jobs, only_score=True)
    return analyzed(results, observer)


def with_judge(stored: Config, flags: Mapping[str, Any]) -> Config:
    """Another judge inherits neither the price of the run's nor its endpoint, which would be sent the wrong key."""
    old = stored.biological_scoring_model
    is_new = flags.get("biological_scoring_model", old) != old
    kept = [
        f"{name}={price}"
        for name, price in written_prices(stored).items()
        if not is_new or name != old or old in stored.model
    ]
    changes = {name: value for name, value in flags.items() if name not in ("max_cost", "prices", "address")}
    config = changed(stored, ({"judge_base_url": None} if is_new else {}) | changes | {"prices": kept})
    if "prices" not in flags:
        return config
    if config.biological_scoring_model is None:
        raise BenchmarkError("--price is the judge's, and so needs --judge-model.")
    price = f"{config.biological_scoring_model}={split_price(flags['prices'])[1]}"
    return changed(config, {"prices": [*kept, price]})


def _with_current_checks(paper: StoredPaper, given: Path | None, observer: Observer) -> StoredPaper:
    file = given if given is None or not given.is_dir() else _file_in(given, paper.stem)
    try:
        text, source = (read_text(file), str(file.resolve())) if file else _beside(paper)
        if text is None or source is None:
            return paper
        old, new = parse_checks(paper.checks, paper.stem) if paper.checks else None, parse_checks(text, source)
    except (ChecksError, YamlError) as error:
        raise BenchmarkError(str(error)) from error
    if old is None or old.sha256 != new.sha256:
        observer.say(f"{paper.stem}: using the checks in {source}, which differ from those of the run.")
    if untold := [role for role in new.roles if old is None or role not in old.roles]:
        observer.warn(
            f"{paper.stem}: the agents were not told to bind {', '.join(untold)}. "
            "A model that has other names for these fails their checks."
        )
    return paper.model_copy(update={"checks": text, "checks_source": source})


def _file_in(folder: Path, stem: str) -> Path | None:
    names = {f"{stem}.yaml".casefold(), f"{stem}.yml".casefold()}
    return next((path for path in sorted(folder.iterdir()) if path.name.casefold() in names), None)


def _beside(paper: StoredPaper) -> tuple[str | None, str | None]:
    """The checks that `run` would find today, if the paper is still where it was."""
    if paper.pdf is None or not Path(paper.source).is_file():
        return None, None
    (found,) = find_papers([Path(paper.source)], focus=paper.focus or "")
    if found.problem:
        raise BenchmarkError(found.problem)
    return (found.checks, found.checks_source) if sha256(found.pdf) == paper.pdf else (None, None)
