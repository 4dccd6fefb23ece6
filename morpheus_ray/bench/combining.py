"""Several benchmarks as one: a folder of its own, which can be analysed, scored again and recovered like any other."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

from pydantic.alias_generators import to_camel

from morpheus_ray.actors.job_folders import lasting
from morpheus_ray.actors.signals import uninterrupted
from morpheus_ray.bench.benchmark import Benchmark, StoredBenchmark, claimed
from morpheus_ray.bench.config import Config
from morpheus_ray.bench.configuring import Tell
from morpheus_ray.bench.contenders import contenders
from morpheus_ray.bench.errors import BenchmarkError
from morpheus_ray.bench.plan import Job, Plan, StoredPaper, input_path
from morpheus_ray.results.claims import Claim
from morpheus_ray.results.files import new_run_folder
from morpheus_ray.results.locations import Location, names_in, remove_tree
from morpheus_ray.results.status import live_driver

MUST_AGREE = (
    *("protocol", "engine", "reasoning_effort", "morpheus_num_threads", "morpheus_run_timeout_ms"),
    *("biological_scoring_model", "biological_scoring_reasoning_effort", "blocked_hosts"),
)
BUDGETS = {
    "cycles": ("max_turns_per_paper", "codex_turn_timeout_ms"),
    # Jobs that share the CPUs get less done in the same time.
    "time_limit": ("total_time_limit_ms", "finalization_reserve_ms", "max_concurrent_jobs"),
}
OF_THE_COMMAND = ("agent_command", "agent_name", "agent_paths", "agent_env", "agent_endpoints")


def combine(folders: Sequence[Location], target: Location | None, analysis: bool, tell: Tell) -> Benchmark:
    """The sources are left as they are. Where two have the same job, the later one becomes a further repetition."""
    folders = list(dict.fromkeys(lasting(folder).resolve() for folder in folders))
    if len(folders) < 2:
        raise BenchmarkError("--combine-runs needs the folders of two or more runs.")
    plans = [Plan.load(folder) for folder in folders]
    config, papers = _common_config(folders, plans), _common_papers(folders, plans)
    sources = [StoredBenchmark(folder, plan) for folder, plan in zip(folders, plans, strict=True)]
    for source in sources:
        if driver := live_driver(source.folder):
            raise BenchmarkError(f"{source.folder} is in use by another morpheus-ray, {driver}.")
        if left := len(source.plan.jobs) - len(source.runs):
            raise BenchmarkError(f"{left} of the jobs of {source.folder} have not ended. Use --recover-run first.")
        if source.unscored:
            raise BenchmarkError(f"Scoring {source.folder} again was cut short. Finish it with `morpheus-ray score`.")
    _refuse_copies(sources)
    moves = list(_renumbered(sources))
    repetitions = max(job.repetition for _, _, job in moves)
    config = config.model_copy(update={"benchmark_repetitions": repetitions, "analysis": analysis})
    update = {"config": config, "papers": papers, "jobs": [job for _, _, job in moves]}
    update |= {"started_at": min(plan.started_at for plan in plans), "combined_from": [f.name for f in folders]}
    try:
        with _whole_or_not_at_all(folder := _new_folder(target, folders)), claimed(folder, tell) as claim:
            tell(f"Combining {len(moves)} jobs in {folder}")
            return _assemble(claim, plans[0].model_copy(update=update), sources, moves)
    except OSError as error:
        raise BenchmarkError(f"The combined run could not be written: {error}") from error


@contextmanager
def _whole_or_not_at_all(empty_folder: Location) -> Iterator[None]:
    """Half of the jobs would pass for a run."""
    try:
        yield
    except BaseException:
        with uninterrupted(), suppress(OSError):
            remove_tree(empty_folder)
        raise


def _assemble(
    claim: Claim, plan: Plan, sources: Sequence[StoredBenchmark], moves: Sequence[tuple[StoredBenchmark, Job, Job]]
) -> Benchmark:
    for source in sources:
        names = [name for paper in source.plan.papers.values() for name in paper.files]
        for name in (*names, *([input_path(source.plan.schema_file)] if source.plan.schema_file else [])):
            claim.put({claim.run / name: (source.folder / name).read_bytes()})
    combined = Benchmark(claim, plan)
    errors = {(source.folder, run.run_id): run.error for source in sources for run in source.runs}
    for source, old, new in moves:
        combined.adopt(new, source.folder / old.run_id, errors[source.folder, old.run_id])
    combined.sum_up()
    combined.save_plan()  # Last, so that what a kill leaves is no run.
    return combined


def _new_folder(target: Location | None, sources: Sequence[Location]) -> Location:
    if target is None:
        # Beside its sources, a query over all runs would count its jobs twice.
        return new_run_folder(sources[0].parent / "combined", "combined_benchmark", datetime.now(UTC))
    target = lasting(target).resolve()
    if names_in(target) or any(source in _lineage(target) for source in sources):
        raise BenchmarkError(f"--combined-run-dir: {target} must be a new or empty folder, outside the runs.")
    return target


def _lineage(place: Location) -> Iterator[Location]:
    while place != place.parent:
        yield (place := place.parent)


def _common_config(folders: Sequence[Location], plans: Sequence[Plan]) -> Config:
    first = plans[0].config
    for folder, plan in zip(folders[1:], plans[1:], strict=True):
        told = (plan.provenance, plan.engine_version) == (plans[0].provenance, plans[0].engine_version)
        if not told:
            raise BenchmarkError(
                f"{folders[0]} and {folder} differ in prompts, skill or engine, and are not comparable."
            )
        for name in (*MUST_AGREE, *BUDGETS[first.protocol]):
            if (one := getattr(first, name)) != (other := getattr(plan.config, name)):
                raise BenchmarkError(
                    f"{to_camel(name)} is {one} in {folders[0]} and {other} in {folder}, so they are not comparable."
                )
    configs = [plan.config for plan in plans]
    commands = {tuple(getattr(config, name) for name in OF_THE_COMMAND) for config in configs if config.agent_command}
    if len(commands) > 1:
        raise BenchmarkError("The runs have different agent commands, and one run can have only one.")
    rivals = {contender.label: contender for config in configs for contender in contenders(config)}.values()
    endpoints = {config.base_url for config in configs if any(each.model for each in contenders(config))}
    merged = {
        "agent": tuple(dict.fromkeys(contender.agent for contender in rivals)),
        "model": tuple(contender.model for contender in rivals if contender.model),
        "benchmark_modes": tuple(dict.fromkeys(mode for config in configs for mode in config.benchmark_modes)),
        # In a recovery, one run's endpoint must not be sent the key for another's.
        "base_url": endpoints.pop() if len(endpoints) == 1 else None,
        "prices": (),
        "max_cost": None,
    }
    return first.model_copy(update=merged | dict(zip(OF_THE_COMMAND, next(iter(commands), ()), strict=False)))


def _common_papers(folders: Sequence[Location], plans: Sequence[Plan]) -> dict[str, StoredPaper]:
    papers: dict[str, StoredPaper] = {}
    for folder, plan in zip(folders, plans, strict=True):
        for stem, paper in plan.papers.items():
            known = papers.setdefault(stem, paper)
            for name in ("pdf", "description", "focus", "supplements", "checks"):
                if getattr(known, name) != getattr(paper, name):
                    advice = " Score the runs again with the same checks." * (name == "checks")
                    raise BenchmarkError(
                        f"{stem} in {folder} differs from that of an earlier run in its {name}.{advice}"
                    )
            papers[stem] = paper if paper.solution else known
    return papers


def _refuse_copies(sources: Sequence[StoredBenchmark]) -> None:
    seen: dict[tuple[object, ...], Location] = {}
    for source in sources:
        for run in source.runs:
            other = seen.setdefault((run.paper, run.mode, run.contender, run.started_at), source.folder)
            if other != source.folder:
                raise BenchmarkError(
                    f"{other} and {source.folder} hold the same job, {run.run_id}. It would count twice."
                )


def _renumbered(sources: Sequence[StoredBenchmark]) -> Iterator[tuple[StoredBenchmark, Job, Job]]:
    taken: dict[tuple[str, str, str], set[int]] = defaultdict(set)
    names: set[str] = set()
    for number, source in enumerate(sources, 1):
        for job in source.plan.jobs:
            used = taken[job.paper, job.mode, job.contender]
            used.add(repetition := max(used) + 1 if job.repetition in used else job.repetition)
            name = job.run_id if job.run_id.casefold() not in names else f"{job.run_id}__run{number:02}"
            names.add(name.casefold())
            yield source, job, job.model_copy(update={"repetition": repetition, "run_id": name})
