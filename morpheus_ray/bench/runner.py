"""A benchmark from start to end on the driver: a new one, or one that is recovered."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from morpheus_ray import __version__
from morpheus_ray.actors.job_folders import lasting
from morpheus_ray.agent.workbench import WorkbenchSettings
from morpheus_ray.bench import preflight, trust
from morpheus_ray.bench.benchmark import Benchmark, StoredBenchmark, claimed
from morpheus_ray.bench.config import Config
from morpheus_ray.bench.configuring import Tell, reconfigure
from morpheus_ray.bench.contenders import Contender, contenders
from morpheus_ray.bench.errors import BenchmarkError
from morpheus_ray.bench.modes import workbench_settings
from morpheus_ray.bench.plan import Job, Plan, StoredPaper, keep_input, list_jobs
from morpheus_ray.bench.prompt import provenance
from morpheus_ray.bench.queue import JobQueue, Observer, Results, hired_crew
from morpheus_ray.bench.selection import select_papers
from morpheus_ray.papers import Paper
from morpheus_ray.power import holding
from morpheus_ray.results.analysis import AnalysisError, analyze
from morpheus_ray.results.files import new_run_folder, require_writable
from morpheus_ray.results.locations import Location


@dataclass(frozen=True)
class Draft:
    """A new benchmark, with all checked that can be without contacting anyone. Nothing is written yet."""

    config: Config
    papers: list[Paper]
    contenders: list[Contender]
    skill: str | None
    schema: bytes | None
    workbench: WorkbenchSettings

    @classmethod
    def of(cls, config: Config, warn: Tell) -> Draft:
        config = config.model_copy(update={"results_dir": lasting(config.results_dir)})
        papers, rivals, skill = select_papers(config, warn), contenders(config), preflight.read_skill(config)
        private = _private_folders(config.results_dir, (paper.source for paper in papers))
        workbench = workbench_settings(config, skill, private)
        preflight.check_settings(config, rivals, workbench, warn)
        return cls(config, papers, rivals, skill, preflight.read_schema(config), workbench)

    def jobs(self, stamp: str = "") -> list[Job]:
        labels = [contender.label for contender in self.contenders]
        return list_jobs([paper.stem for paper in self.papers], labels, self.config, stamp)

    def plan(self, folder: Location, started_at: datetime, engine_version: str) -> Plan:
        with_solution = "oracle" in self.config.agent
        return Plan(
            morpheus_ray_version=__version__,
            provenance=provenance(self.skill),
            engine_version=engine_version,
            started_at=started_at,
            config=self.config,
            papers={paper.stem: StoredPaper.store(paper, folder, with_solution=with_solution) for paper in self.papers},
            jobs=self.jobs(folder.name.rpartition("_")[0]),
            skill=self.skill,
            schema_file=keep_input(folder, self.schema) if self.schema else None,
        )


@holding("run")  # Longer than the crew's lease, so that a closed lid does not put off the analysis.
def run_benchmark(draft: Draft, observer: Observer) -> Results:
    """Raises `BenchmarkError`, or `KeyboardInterrupt`, only before the first job has started."""
    config, count = draft.config, len(draft.jobs())
    if not isinstance(config.results_dir, Path):  # Checking access to a model can cost a little.
        _require_writable(config.results_dir)
    credentials = preflight.check_access_of(draft.contenders, config, draft.workbench, observer.preparing)
    if isinstance(config.results_dir, Path):  # A wrong key should leave no folder behind.
        _require_writable(config.results_dir)
    trust.remember(config)
    with hired_crew(config, count, credentials, 0.0, observer) as crew:
        started_at = datetime.now(UTC)
        folder = new_run_folder(config.results_dir, "benchmark", started_at)
        with claimed(folder, observer.warn) as claim:
            with _writing_to(folder):
                plan = draft.plan(folder, started_at, crew.engine_version)
                (results := Results(Benchmark(claim, plan))).benchmark.save_plan()
            _work(results, JobQueue(results, crew, draft.workbench, observer), plan.jobs, observer)
    return analyzed(results, observer)


@holding("run")
def recover_benchmark(
    folder: Location, flags: Mapping[str, Any], observer: Observer, *, continue_incomplete: bool, dry_run: bool = False
) -> Results | list[Job]:
    """In a dry run, returns the jobs that would go on."""
    stored = Plan.load(folder := lasting(folder).resolve())
    config = reconfigure(stored.config, flags, observer.say)
    plan = stored.model_copy(update={"config": config})
    if dry_run:
        return _left_to_do(StoredBenchmark(folder, plan), continue_incomplete, observer)
    with claimed(folder, observer.warn, take_over=True) as claim:
        results = Results(benchmark := Benchmark(claim, plan))
        jobs = _left_to_do(benchmark, continue_incomplete, observer)
        if jobs:
            trust.require_known(config, flags)
            _go_on(results, jobs, observer)
        else:
            observer.say("No job is left to do. The summary is made again.")
            benchmark.plan = stored.model_copy(
                update={"config": stored.config.model_copy(update={"analysis": config.analysis})}
            )
            benchmark.sum_up()
    return analyzed(results, observer)


def analyzed(results: Results, observer: Observer) -> Results:
    benchmark = results.benchmark
    if benchmark.plan.config.analysis and benchmark.runs and not (results.interrupted or benchmark.is_superseded):
        observer.preparing("Drawing the figures and the report")
        try:
            results.analysis = analyze(benchmark.folder)
        except (AnalysisError, OSError) as error:
            observer.warn(f"The results are saved, but could not be analysed: {error}")
        except KeyboardInterrupt:
            observer.warn(f"The results are saved. For the report, run: morpheus-ray analyze {benchmark.folder}")
    return results


def workbench_of(benchmark: Benchmark) -> WorkbenchSettings:
    plan = benchmark.plan
    private = _private_folders(benchmark.folder.parent, (paper.source for paper in plan.papers.values()))
    return workbench_settings(plan.config, plan.skill, private)


def _private_folders(results: Location, sources: Iterable[str]) -> Iterator[Path]:
    """Where other jobs, checks and solutions lie."""
    if isinstance(results, Path):
        yield results
    for source in filter(None, sources):
        yield from (Path(source).parent / name for name in ("checks", "solutions"))


def _left_to_do(benchmark: StoredBenchmark, continue_incomplete: bool, observer: Observer) -> list[Job]:
    unfinished, incomplete = benchmark.unfinished(), benchmark.incomplete()
    if incomplete and not continue_incomplete:
        observer.say(f"--continue-incomplete would also go on with {len(incomplete)} of the jobs that have ended.")
    chosen = {job.run_id for job in (*unfinished, *incomplete * continue_incomplete)}
    return [job for job in benchmark.plan.jobs if job.run_id in chosen]


def _go_on(results: Results, jobs: Sequence[Job], observer: Observer) -> None:
    benchmark, plan = results.benchmark, results.benchmark.plan
    config, workbench = plan.config, workbench_of(benchmark)
    rivals = [benchmark.contenders[label] for label in dict.fromkeys(job.contender for job in jobs)]
    if plan.provenance != provenance(plan.skill) and any(contender.settings for contender in rivals):
        raise BenchmarkError(
            f"This run was begun with morpheus-ray {plan.morpheus_ray_version}, which told its agents other things, "
            "so further jobs would not be comparable. Finish it with that release."
        )
    preflight.check_settings(config, rivals, workbench, observer.warn)
    spent = benchmark.spent()
    if config.max_cost is not None and spent >= config.max_cost:
        raise BenchmarkError(f"This run has cost ${spent:.2f}. To go on, give a --max-cost above that.")
    credentials = preflight.check_access_of(rivals, config, workbench, observer.preparing)
    with hired_crew(config, len(jobs), credentials, spent, observer) as crew:
        if crew.engine_version != plan.engine_version:
            observer.warn(
                f"The engine was {plan.engine_version} and is now {crew.engine_version}. Each row names its own."
            )
        benchmark.save_plan()
        _work(results, JobQueue(results, crew, workbench, observer), jobs, observer)


def _work(results: Results, queue: JobQueue, jobs: Sequence[Job], observer: Observer) -> None:
    """With one more pass over those that a dead host or a provider's bad minutes left incomplete."""
    queue.run(jobs)
    begun = {job.run_id for job in jobs}
    if not results.is_cut_short and (again := [job for job in results.benchmark.incomplete() if job.run_id in begun]):
        observer.say(f"Recovery pass: going on with {len(again)} of the jobs.")
        queue.run_again(again)


def _require_writable(folder: Location) -> None:
    with _writing_to(folder):
        require_writable(folder)


@contextmanager
def _writing_to(folder: Location) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BenchmarkError(f"{folder}: results cannot be written there: {error.strerror or error}") from error
