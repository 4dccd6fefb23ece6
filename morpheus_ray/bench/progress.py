"""How a job stands, folded from its event log. The host goes on from it, and the driver makes the job's rows of it."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime
from typing import ClassVar, Literal

from pydantic import BaseModel

from morpheus_ray.bench.protocol import Report, Rerun, Rubric, Status
from morpheus_ray.events import EventLog, ModelReplied, Noted, Record
from morpheus_ray.fidelity import Fidelity
from morpheus_ray.judging.logged import JUDGED
from morpheus_ray.providers import QUOTA_WAITED, WORKER_WAITED
from morpheus_ray.toolkit.attempts import Command

StopReason = Literal["agent_finished", "max_turns", "time_limit", "infrastructure_failure"]
How = Literal[
    "answered", "gave_up", "out_of_steps", "out_of_time", "out_of_context", "faulted", "unreachable", "crashed"
]
"""`faulted` is the agent's doing, as a refusal is, and `unreachable` its provider's. `crashed` may be either's."""
BREAKDOWNS = ("unreachable", "crashed")


class Note(BaseModel, frozen=True):
    topic: ClassVar[str]

    async def write_to(self, log: EventLog) -> None:
        await log.append(Noted(topic=self.topic, data=self.model_dump(mode="json")))


class JobStarted(Note, frozen=True):
    """Once for each execution."""

    topic = "job_started"
    contender: str
    seed: int


class CycleStarted(Note, frozen=True):
    """Again when an interrupted cycle goes on."""

    topic = "cycle_started"
    cycle: int


class StillWorking(Note, frozen=True):
    """Breaks a silence, whose time and files would otherwise be lost with a run that is killed."""

    topic = "still_working"


class AgentStopped(Note, frozen=True):
    """The agent's part of a cycle is over."""

    topic = "agent_stopped"
    how: How
    report: Report | None = None
    error: str | None = None


class ModelScored(Note, frozen=True):
    topic = "model_scored"
    rerun: Rerun | None
    """None while a new model is being scored."""
    evaluation_s: float = 0.0


class CycleEnded(Note, frozen=True):
    topic = "cycle_ended"
    cycle: int
    reasons_to_continue: list[str]
    model_is_gone: bool = False
    """The scored model is that of an earlier cycle, and so not the one that this cycle's report is about."""


class FidelityScored(Note, frozen=True):
    topic = "fidelity_scored"
    fidelity: Fidelity
    model_sha256: str | None


class JobEnded(Note, frozen=True):
    topic = "job_ended"
    status: Status
    stop_reason: StopReason
    error: str | None = None
    is_final: bool = False
    """Another try would fail in the same way, as with a PDF that cannot be read."""


class AgentAttempt(Note, frozen=True):
    """Written by the workbench."""

    topic = "attempt"
    attempt_id: str
    path: str
    command: Command
    png_count: int
    csv_count: int
    outdir: str | None = None


_NOTES = {note.topic: note for note in Note.__subclasses__()}


class Progress:
    def __init__(self, records: Iterable[Record] = ()) -> None:
        self.executions = self.cycles = self.timeouts = 0
        self.stop: AgentStopped | None = None
        """Of the latest cycle; None while the agent is at it."""
        self.cycle_end: CycleEnded | None = None
        """Of the latest cycle."""
        self.reasons: list[str] = []
        """Why the latest cycle that ended was not the last."""
        self.cycle_starts: list[int] = []
        """The sequence number of each cycle's first record."""
        self.report: Report | None = None
        self.rubric: Rubric | None = None
        self.rerun: Rerun | None = None
        self.scored: FidelityScored | None = None
        self.ending: JobEnded | None = None
        self.attempts: list[AgentAttempt] = []
        self.sandbox: str | None = None
        self.thread_id: str | None = None
        self.started_at: datetime | None = None
        self.finished_at: datetime | None = None
        self.duration_s = self.agent_s = self.cycle_s = self.quota_wait_s = self.evaluation_s = 0.0
        """Time between two executions counts nowhere, and waits for quota or a worker not as the agent's."""
        self._agent_is_working = False
        self._has_done_something = self._broke_down_before = False
        self._unanswered: set[str] = set()
        self._judge_was_away = False
        self._epoch = 0
        for record in records:
            self.fold(record)

    @property
    def has_fidelity(self) -> bool:
        """Whether measuring it again would add nothing."""
        is_measured = self.scored is not None and self.scored.fidelity.columns.fidelity_status != "host_failed"
        return is_measured and not self._judge_was_away

    @property
    def is_spoilt(self) -> bool:
        """Whether the latest cycle is owed to the agent. A program that has worked and then fails has had its cycle."""
        how = self.stop and self.cycle_end and self.stop.how
        return how == "unreachable" or (how == "crashed" and not self._has_done_something)

    @property
    def is_cut_off(self) -> bool:
        """After a breakdown the next try came to nothing at all, so further cycles would only be used up."""
        return self.is_spoilt and self._broke_down_before and not self._has_done_something

    def fold(self, record: Record) -> None:
        self._keep_time(record)
        self._has_done_something |= isinstance(record.event, ModelReplied)
        if not isinstance(event := record.event, Noted):
            return
        facts = event.data if isinstance(event.data, dict) else {}
        if event.topic in _NOTES:
            self._take(_NOTES[event.topic].model_validate(facts), record)
        elif event.topic in (QUOTA_WAITED, WORKER_WAITED) and isinstance(seconds := facts["seconds"], int | float):
            self.quota_wait_s += seconds * (event.topic == QUOTA_WAITED)
            self._add_agent_time(-seconds)
        elif event.topic == JUDGED:
            (self._unanswered.add if facts.get("failure") == "unavailable" else self._unanswered.discard)(
                str(facts["key"])
            )
        elif event.topic == "workbench":
            self.sandbox = str(facts["kind"])
        elif event.topic == "codex_thread":
            self.sandbox, self.thread_id = str(facts["sandbox"]), str(facts["thread_id"])

    def _keep_time(self, record: Record) -> None:
        if record.epoch != self._epoch:
            self._epoch, self._agent_is_working = record.epoch, False
        elif self.finished_at and self.ending is None:
            elapsed = (record.time - self.finished_at).total_seconds()
            self.duration_s += elapsed
            self._add_agent_time(elapsed)
        if self.ending is None:
            self.started_at, self.finished_at = self.started_at or record.time, record.time

    def _add_agent_time(self, seconds: float) -> None:
        if self._agent_is_working:
            self.agent_s = max(0.0, self.agent_s + seconds)
            self.cycle_s = max(0.0, self.cycle_s + seconds)

    def _take(self, note: Note, record: Record) -> None:
        match note:
            case JobStarted():
                self.executions += 1
                self.ending, self.finished_at = None, record.time
            case CycleStarted():
                if self.stop:
                    self._broke_down_before, self._has_done_something = self.stop.how in BREAKDOWNS, False
                if note.cycle > self.cycles:
                    self.cycle_s = 0.0
                    self.cycle_starts.append(record.sequence)
                self.cycles, self.stop, self.cycle_end, self._agent_is_working = note.cycle, None, None, True
            case AgentStopped():
                self.stop, self._agent_is_working = note, False
                self.timeouts += note.how == "out_of_time"
                self.report = note.report or self.report
            case ModelScored():
                self.rerun, self.rubric, self.scored = note.rerun, None, None  # they were about another model
                self.evaluation_s += note.evaluation_s
                self._has_done_something = True
            case CycleEnded():
                self.cycle_end, self.reasons = note, note.reasons_to_continue
                if self.stop and self.stop.report and not note.model_is_gone:
                    self.rubric = self.stop.report.reproduction or self.rubric
            case FidelityScored():
                self.scored, self._judge_was_away, self._unanswered = note, bool(self._unanswered), set()
            case JobEnded():
                self.ending = note
            case AgentAttempt():
                self.attempts.append(note)
                self._has_done_something = True
