"""Keeps count of a benchmark's jobs and spending as they change, for `morpheus-ray status`."""

from __future__ import annotations

import threading
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from statistics import fmean
from typing import NamedTuple

from morpheus_ray.actors.job_folders import LOG_SEGMENTS
from morpheus_ray.actors.transfer import Piece
from morpheus_ray.bench.plan import Job, job_labels
from morpheus_ray.events import Record, total_tokens
from morpheus_ray.judging import spent_usd
from morpheus_ray.judging.logged import judge_usage
from morpheus_ray.results.benchmark_tables import RunRow
from morpheus_ray.results.status import Activity, Command, Progress, Score

LONGEST_ACTIVITY = 200


class _Spent(NamedTuple):
    tokens: int = 0
    usd: float = 0.0

    def and_on(self, records: Sequence[Record]) -> _Spent:
        tokens = total_tokens(records).total + judge_usage(records)[0].total
        return _Spent(self.tokens + tokens, self.usd + spent_usd(records))


class Board:
    """It alone changes `runs`, since the heartbeat reads them from another thread."""

    def __init__(self, jobs: Sequence[Job], runs: dict[str, RunRow]) -> None:
        self._labels, self._runs = job_labels(jobs), runs
        self._lock = threading.Lock()
        self._at_work: dict[str, Activity] = {}
        self._unfinished: dict[str, _Spent] = {}
        self._of_the_ended: Progress | None = None
        self._is_finished = False
        self._command: Command = "run"

    def interrupted(self, job: Job, records: Sequence[Record]) -> None:
        self._unfinished[job.run_id] = _Spent().and_on(records)

    def started(self, job: Job, earlier: Sequence[Record]) -> None:
        self.interrupted(job, earlier)
        self._at_work[job.run_id] = Activity(job=self._labels[job.run_id], doing="starting", since=datetime.now(UTC))

    def note(self, job: Job, doing: str) -> None:
        if activity := self._at_work.get(job.run_id):
            activity.doing = doing[:LONGEST_ACTIVITY]

    def stored(self, job: Job, piece: Piece) -> None:
        whole = (chunk for chunk in piece.chunks if chunk.first and chunk.last and chunk.name.startswith(LOG_SEGMENTS))
        if paid := [Record.model_validate_json(chunk.data) for chunk in whole if b'"tokens":' in chunk.data]:
            self._unfinished[job.run_id] = self._unfinished.get(job.run_id, _Spent()).and_on(paid)

    def ended(self, run: RunRow) -> None:
        with self._lock:
            self._runs[run.run_id], self._of_the_ended = run, None
            self._at_work.pop(run.run_id, None)
            self._unfinished.pop(run.run_id, None)

    def took_back(self, job: Job) -> None:
        with self._lock:
            del self._runs[job.run_id]
            self._of_the_ended = None

    def pause(self, command: Command, *, is_finished: bool) -> None:
        """`command` is the one that would finish the run."""
        self._at_work, self._command, self._is_finished = {}, command, is_finished

    def spent_on_unfinished(self) -> float:
        return sum(spent.usd for spent in list(self._unfinished.values()))

    def progress(self) -> Progress:
        with self._lock:
            ended = self._of_the_ended = self._of_the_ended or _progress_of(list(self._runs.values()))
            at_work, unfinished = dict(self._at_work), dict(self._unfinished)
            begun = unfinished.keys() - self._runs.keys()  # One that is scored again has its row meanwhile.
            waiting = len(self._labels) - len(self._runs) - len(begun)
        open_jobs = {"running": len(begun & at_work.keys()), "interrupted": len(begun - at_work.keys())}
        return Progress(
            command=self._command,
            is_finished=self._is_finished,
            jobs=+Counter(ended.jobs | open_jobs | {"waiting": waiting}),
            running=list(at_work.values()),
            scores=ended.scores,
            tokens=ended.tokens + sum(spent.tokens for spent in unfinished.values()),
            cost_usd=ended.cost_usd + sum(spent.usd for spent in unfinished.values()),
        )


def _progress_of(runs: Sequence[RunRow]) -> Progress:
    def mean(scores: Sequence[float | None]) -> float | None:
        return fmean(given) if (given := [score for score in scores if score is not None]) else None

    groups = defaultdict(list)
    for run in runs:
        groups[run.contender, run.mode].append(run)
    return Progress(
        command="run",
        jobs=Counter(run.status for run in runs),
        scores=[
            Score(
                contender=contender,
                mode=mode,
                jobs=len(group),
                fidelity=mean([run.fidelity for run in group]),
                technical=mean([run.technical_score for run in group]),
            )
            for (contender, mode), group in sorted(groups.items())
        ],
        tokens=sum((run.input_tokens or 0) + (run.output_tokens or 0) + (run.judge_tokens or 0) for run in runs),
        cost_usd=sum(run.spent_usd or 0.0 for run in runs),
    )
