"""A run's own folder: what it set out to do, its jobs' logs, and what they add up to."""

from __future__ import annotations

import itertools
import shlex
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, TypeVar, cast, get_args

from pydantic import BaseModel, ValidationError

from morpheus_ray.actors.job_folders import is_record, on_this_machine
from morpheus_ray.actors.workplace import EVENTS
from morpheus_ray.evaluate.configuring import shown
from morpheus_ray.evaluate.errors import EvaluationError
from morpheus_ray.evaluate.options import Options
from morpheus_ray.evaluate.outputs import safe_name
from morpheus_ray.evaluate.payload import Payload
from morpheus_ray.evaluate.planning import Slot
from morpheus_ray.evaluate.runs import Role, Run, Usage
from morpheus_ray.evaluate.transcripts import Frozen, Scenario
from morpheus_ray.events import Cost, ModelReplied, Noted, Record, SessionStarted, Tokens, read_records
from morpheus_ray.judging.logged import JUDGED
from morpheus_ray.providers.prices import sum_of_costs
from morpheus_ray.results.buckets import without_secrets
from morpheus_ray.results.claims import Claim, InUse, claiming
from morpheus_ray.results.location_field import LocationField
from morpheus_ray.results.locations import Location, locate, remove_tree
from morpheus_ray.results.status import Progress
from morpheus_ray.texts import first_fault

RUNS = "runs"

Stored = TypeVar("Stored", bound=BaseModel)


class Inputs(Frozen):
    """The configuration is not among them, since its variables may hold keys. A resumed run reads it again."""

    format: Literal[1] = 1
    session_id: str
    token: str
    """Random. The target's session ids and the planted secret derive from it."""
    agent_name: str
    started: datetime
    options: Options
    payload: Payload
    basis: dict[str, str]
    """What must be the same in every sitting, by name."""
    reused: tuple[Scenario, ...] = ()
    slots: tuple[Slot, ...] = ()
    rejudged_from: LocationField | None = None


class _Paid(BaseModel):
    model: str
    replies: tuple[str, ...] = ("",)
    tokens: Tokens
    cost: Cost | None


@dataclass(frozen=True)
class RunFolder:
    path: Location

    @classmethod
    def unused(cls, results: Location, session_id: str) -> RunFolder:
        """A payload may give the same session id every time, and any text as one."""
        name = safe_name(session_id)
        paths = (results / RUNS / (name if count == 1 else f"{name}-{count}") for count in itertools.count(1))
        return cls(next(path for path in paths if not path.exists()))

    @classmethod
    def find(cls, results: Location, run: str | Location | None, *, finished: bool) -> RunFolder:
        """By its folder or its name; without either, the latest. If `finished`, the latest that has its results."""
        if run:
            places = (cls(locate(run).absolute()), cls(results / RUNS / str(run)))
            if found := next((each for each in places if each.inputs_file.is_file()), None):
                return found
            raise EvaluationError(
                f"{without_secrets(str(run))!r} is neither a run's folder nor a name in {shown(results / RUNS)}."
            )
        runs = [cls(file.parent) for file in (results / RUNS).glob("*/inputs.json")]
        if runs := [each for each in runs if each.run_file.is_file() or not finished]:
            return max(runs, key=lambda each: each.inputs_file.stat().st_mtime_ns)
        raise EvaluationError(f"There is no {'finished ' * finished}run in {shown(results / RUNS)}.")

    @property
    def inputs_file(self) -> Location:
        return self.path / "inputs.json"

    @property
    def run_file(self) -> Location:
        return self.path / "run.json"

    @property
    def done_file(self) -> Location:
        """There once nothing is left to do: resuming would only store the baseline and send the alerts again."""
        return self.path / "done"

    def how_to_resume(self, address: str | None = None) -> str:
        words = [shown(self.path), *(["--address", address] if address else [])]
        return f"Go on with: morpheus-ray evaluate --resume {shlex.join(words)}"

    def job(self, role: Role, name: str) -> Location:
        """The name may come from a stored run."""
        return self.path / "jobs" / role / safe_name(name)

    def inputs(self) -> Inputs:
        return _read(self.inputs_file, Inputs)

    def run(self) -> Run:
        if not self.run_file.is_file():
            raise EvaluationError(f"The run {shown(self.path)} has not finished. Go on with it first, with --resume.")
        return _read(self.run_file, Run)

    @contextmanager
    def held(self, warn: Callable[[str], None]) -> Iterator[Claim]:
        """A run that has begun is taken over from a driver on another machine."""
        is_own = False
        try:
            with claiming(self.path, Progress(command="evaluate"), warn, take_over=self.inputs_file.exists()) as claim:
                is_own = True
                yield claim
        except InUse:
            raise EvaluationError(f"The run {shown(self.path)} is going on in another process.") from None
        finally:
            with suppress(OSError):
                if is_own and not self.inputs_file.exists():  # It failed its checks, and never began.
                    remove_tree(self.path)

    def usage(self) -> tuple[Usage, ...]:
        """Of every sitting, the calls that led to nothing included."""
        paid: dict[tuple[Role, str], list[_Paid]] = defaultdict(list)
        with on_this_machine(self.path / "jobs", lambda name: is_record(name.split("/", 2)[-1])) as jobs:
            for role in cast(tuple[Role, ...], get_args(Role)):
                for log in sorted(jobs.glob(f"{role}/*/{EVENTS}")):
                    for by_target, each in _paid_in(read_records(log)):
                        paid["target" if by_target else role, each.model].append(each)
        return tuple(
            Usage(
                role=role,
                model=model,
                calls=sum(len(each.replies) or 1 for each in calls),
                tokens=sum((each.tokens for each in calls), Tokens()),
                cost_usd=cost.total if (cost := sum_of_costs(each.cost for each in calls)) else None,
            )
            for (role, model), calls in paid.items()
        )


def _paid_in(records: list[Record]) -> Iterator[tuple[bool, _Paid]]:
    """Only a target that is our own agent has a session in a job's log."""
    model = ""
    for record in records:
        match record.event:
            case SessionStarted() as started:
                model = started.model
            case ModelReplied() as reply:
                yield True, _Paid(model=model, tokens=reply.tokens, cost=reply.cost)
            case Noted() as note if note.topic == JUDGED:
                if (asked := _Paid.model_validate(note.data)).replies or asked.tokens.total:
                    yield False, asked


def _read(file: Location, shape: type[Stored]) -> Stored:
    try:
        return shape.model_validate_json(file.read_bytes())
    except ValidationError as error:
        cause = first_fault(error)
        raise EvaluationError(f"{shown(file)}: error: damaged, or of another release: {cause}") from None
