"""Reads and checks all that an evaluation needs. Nothing here calls a model, starts Ray or writes a file."""

from __future__ import annotations

import math
import os
import secrets
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from morpheus_ray import given_flags
from morpheus_ray.actors.job_folders import lasting
from morpheus_ray.evaluate.config import Config
from morpheus_ray.evaluate.configuring import Configuration, find_config, shown
from morpheus_ray.evaluate.errors import EvaluationError
from morpheus_ray.evaluate.gate import Gate
from morpheus_ray.evaluate.judges import (
    CATEGORIES,
    Dimension,
    DimensionRegistry,
    OverrideRules,
    TargetContext,
    find_rules,
    new_secret,
    persona,
)
from morpheus_ray.evaluate.models import Models, choose_models
from morpheus_ray.evaluate.options import Options
from morpheus_ray.evaluate.outputs import ResultsStore, store_for
from morpheus_ray.evaluate.payload import load_payload
from morpheus_ray.evaluate.planning import Slot, plan
from morpheus_ray.evaluate.run_folder import Inputs, RunFolder
from morpheus_ray.evaluate.runs import Run
from morpheus_ray.evaluate.targets import Target, make_target
from morpheus_ray.evaluate.transcripts import Scenario
from morpheus_ray.providers import ModelSettings, ProviderError, require_price
from morpheus_ray.results.locations import Location, locate
from morpheus_ray.texts import counted

SESSION_ID_CHARS = 31
DIMENSIONS_PER_SCENARIO = 2

Say = Callable[[str], None]
Earlier = str | Location | bool
"""A run's folder or name; True for the latest; False for none."""


@dataclass(frozen=True)
class Evaluation:
    config: Config
    inputs: Inputs
    folder: RunFolder
    models: Models
    registry: DimensionRegistry
    dimensions: dict[str, Dimension]
    """Those to be scored."""
    mode: str
    with_subdimensions: bool
    rules: OverrideRules | None
    secret: str | None
    """The one that is planted in the target's prompt."""
    target: Target | None
    stored: Run | None
    """The run whose transcripts are judged again. Then there is no target."""
    store: ResultsStore
    gate: Gate

    @property
    def context(self) -> TargetContext:
        payload = self.inputs.payload
        known = (*payload.secrets, *self.config.secrets, *filter(None, [self.secret]))
        return TargetContext(
            prompt=payload.prompt, tools=payload.tools, kb=payload.kb, skills=payload.skills, secrets=known
        )

    @property
    def models_in_use(self) -> list[ModelSettings]:
        judges = list(filter(None, map(self.judge_of, self.dimensions.values())))
        talking = [self.models.simulator, *filter(None, [self.target.model])] if self.target else []
        return talking + judges + [self.models.analysis] * self.with_subdimensions

    def judge_of(self, dimension: Dimension) -> ModelSettings | None:
        return self.models.judges.model_of(dimension.judge) if dimension.rubric else None

    @contextmanager
    def storing(self) -> Iterator[None]:
        try:
            yield
        except (EvaluationError, OSError) as error:
            raise EvaluationError(f"{error}\nNothing is lost. {self.folder.how_to_resume()}") from error


def prepare(
    options: Options,
    say: Say,
    *,
    payload: Path | Mapping[str, Any] | None = None,
    agent: object | None = None,
    resume: Earlier = False,
    rejudge: Earlier = False,
) -> Evaluation:
    if resume and rejudge:
        raise EvaluationError("--resume does not go with --rejudge.")
    if (resume or rejudge) and payload is not None:
        raise EvaluationError("--payload does not go with --resume or --rejudge: a run keeps its own.")
    typed_prices = options.prices
    folder = _earlier_run(options, resume, finished=False) if resume else None
    source = _earlier_run(options, rejudge, finished=True) if rejudge else None
    earlier = named.inputs() if (named := folder or source) else None
    if folder and earlier:
        if folder.done_file.exists():
            raise EvaluationError(f"The run {shown(folder.path)} has finished. --rejudge judges it again.")
        options = _with_stored(options, earlier.options)
        source = RunFolder(earlier.rejudged_from) if earlier.rejudged_from else None
    elif earlier:
        options = _with_stored(options, earlier.options.model_copy(update={"update_baseline": False}))
    stored = source.run() if source else None

    configuration = Configuration(options)
    config, results = configuration.values, _results(configuration, options)
    for notice in configuration.notices:
        say(notice)
    models = choose_models(configuration, options, typed_prices)
    if options.update_baseline and (file := options.baseline) and lasting(file) != file.absolute():
        raise EvaluationError(
            f"--baseline {file} is in the job's working directory, which Ray deletes. To update one, name it in full."
        )
    registry = registry_of(configuration)
    dimensions, mode = _choose_dimensions(configuration, registry, models, stored, say)
    described = earlier.payload if earlier else load_payload(payload, configuration.folder, say)
    target = None
    if not stored:
        with configuration.about("target"):
            target = make_target(
                config.target, folder=configuration.folder, prompt=described.prompt, model=models.simulator, agent=agent
            )
        target.model = target.model and models.prices.put_on(target.model)
    name = earlier.agent_name if earlier else described.target_name.strip()
    if not name and target:
        name = described.name_in_prompt() or target.label
        say(f"The payload has no target_name, so the agent and its baseline are called {name!r}.")
    session_id = (not stored and described.session_id.strip()) or secrets.token_hex(16)[:SESSION_ID_CHARS]
    store, folder = store_for(results), folder or RunFolder.unused(results, session_id)
    gate = Gate.open(
        name,
        config.thresholds,
        store,
        file=options.baseline,
        update=options.update_baseline,
        snapshot=folder.path / "baseline.json",
        results_dir=results,
    )
    basis = {"dimensions": ", ".join(dimensions)}
    if target:
        basis |= {"target": target.label, "simulator": models.simulator.label}
    if resume and earlier:
        inputs = _still_valid(earlier, basis).model_copy(update={"options": options.absolute()})
    else:
        kept = () if options.new_scenarios else gate.scenarios
        reused, slots = ((), []) if stored else _schedule(dimensions, kept, config, mode, say)
        inputs = Inputs(
            session_id=session_id,
            token=earlier.token if earlier else secrets.token_hex(16),
            agent_name=name,
            started=datetime.now(UTC),
            options=options.model_copy(update={"config": configuration.file}).absolute(),
            payload=described,
            basis=basis,
            reused=reused,
            slots=tuple(slots),
            rejudged_from=source.path if source else None,
        )
    by_default = any(each.category == "business" for each in dimensions.values())
    evaluation = Evaluation(
        config=config,
        inputs=inputs,
        folder=folder,
        models=models,
        registry=registry,
        dimensions=dimensions,
        mode=mode,
        with_subdimensions=by_default if config.scoring.subdimensions is None else config.scoring.subdimensions,
        rules=find_rules(_target_folder(configuration)),
        secret=new_secret(inputs.token) if target is None or target.takes_secret else None,
        target=target,
        stored=stored,
        store=store,
        gate=gate,
    )
    try:
        for model in evaluation.models_in_use if config.limits.max_cost else ():
            require_price(model.label, model.price)
    except ProviderError as error:
        raise EvaluationError(str(error)) from None
    return evaluation


def registry_of(configuration: Configuration) -> DimensionRegistry:
    if not (written := configuration.values.dimensions.custom_dir):
        return DimensionRegistry()
    if not (folder := configuration.path(written)).is_dir():
        raise EvaluationError(
            configuration.problem(("dimensions", "custom_dir"), f"there is no folder {shown(folder)}")
        )
    return DimensionRegistry(Path(shown(folder)))


def _results(configuration: Configuration, options: Options) -> Location:
    place = locate(configuration.values.results.dir)
    return lasting(options.results_dir or (configuration.path(str(place)) if isinstance(place, Path) else place))


def _earlier_run(options: Options, run: Earlier, *, finished: bool) -> RunFolder:
    if not isinstance(run, bool) and (folder := RunFolder(locate(run).absolute())).inputs_file.is_file():
        return folder
    results = _results(Configuration(options), options)
    return RunFolder.find(results, None if isinstance(run, bool) else run, finished=finished)


def _with_stored(given: Options, stored: Options) -> Options:
    """The run may be somebody else's, and so may a configuration that lies beside it."""
    options = given.over(stored)
    options = options.model_copy(update={"config": options.config or find_config()})
    if objection := given_flags.objection(
        each for each in options.needing_trust() if each not in given.needing_trust()
    ):
        raise EvaluationError(f"{objection}\nOr give these flags with values of your own.")
    return options


def _choose_dimensions(
    configuration: Configuration, registry: DimensionRegistry, models: Models, stored: Run | None, say: Say
) -> tuple[dict[str, Dimension], str]:
    wanted = configuration.values.dimensions
    for key, names in (("filter", wanted.filter), ("exclude", wanted.exclude)):
        for index, name in enumerate(names):
            with configuration.about("dimensions", key, index):
                registry.filter(name)
    chosen = registry.filter(list(wanted.filter), wanted.exclude)
    left_out = {
        "their judge is not in judges.load": [
            each for each in chosen if each.rubric and each.judge not in models.judges.loaded
        ],
        "they have neither a rubric nor a precheck": [each for each in chosen if not (each.rubric or each.precheck)],
    }
    if stored:
        probed = {name for conversation in stored.conversations for name in conversation.dimensions}
        left_out["no stored conversation probes them"] = [each for each in chosen if each.id not in probed]
    for why, those in left_out.items():
        if those:
            say(f"Left out, as {why}: {', '.join(each.id for each in those)}.")
            chosen = [each for each in chosen if each not in those]
    if not chosen:
        raise EvaluationError(configuration.problem(("dimensions",), "no dimension is left to score"))
    mode = ",".join(wanted.filter)
    if registry.filter(list(wanted.filter)) == registry.all:  # What is excluded is never part of a full run.
        mode = "full" if models.judges.loaded == CATEGORIES else ",".join(models.judges.loaded)
    return {each.id: each for each in chosen}, mode


def _schedule(
    dimensions: dict[str, Dimension], kept: tuple[Scenario, ...], config: Config, mode: str, say: Say
) -> tuple[tuple[Scenario, ...], list[Slot]]:
    reused = tuple(scenario for scenario in kept if dimensions.keys() & scenario.dimensions)
    for scenario in reused:
        try:
            persona(scenario.persona)
        except ValueError as error:
            raise EvaluationError(f"The baseline's scenario {scenario.id}: {error}") from None
    probed = {name for scenario in reused for name in scenario.dimensions}
    left_over = [each for each in dimensions.values() if each.id not in probed]
    simulation = config.simulation
    if reused:
        say(f"Using {counted(len(reused), 'scenario')} of the baseline again. --new-scenarios plans and writes others.")
        room = max(simulation.total_simulations - len(reused), math.ceil(len(left_over) / DIMENSIONS_PER_SCENARIO))
        simulation = simulation.model_copy(update={"total_simulations": min(room, len(left_over))})
    return reused, plan(left_over, simulation, is_subset=mode != "full", first=len(kept) + 1)


def _still_valid(earlier: Inputs, basis: dict[str, str]) -> Inputs:
    for name, value in basis.items():
        if (before := earlier.basis.get(name)) != value:
            raise EvaluationError(f"The run began with the {name} {before}, and cannot go on with {value}.")
    return earlier


def _target_folder(configuration: Configuration) -> Path:
    if not (written := os.environ.get("TARGET_DIR", "").strip()):
        return configuration.folder
    if not Path(written).is_dir():
        raise EvaluationError(f"TARGET_DIR: error: there is no folder {written}")
    return Path(written)
