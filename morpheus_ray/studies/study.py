"""What sweeps and fits share: a model that is checked once, and runs that are batched and never made twice."""

from __future__ import annotations

import asyncio
import hashlib
import math
import posixpath
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath

from morpheus_ray import morpheusml
from morpheus_ray.api.model import Model
from morpheus_ray.api.trials import Measurer, MeasureRequest, Reading, Trial, names_the_seed
from morpheus_ray.engine.recording.reader import blank_state
from morpheus_ray.engine.setup import side_files
from morpheus_ray.measurements import Formula
from morpheus_ray.studies.errors import StudyError
from morpheus_ray.studies.journal import Journal, heading_for, open_journal
from morpheus_ray.studies.store import Store, open_stored_journal

MOST_RUNS = 1_000_000
BATCH_SECONDS = 0.5  # long enough to hide the way to a worker, short enough for progress and for resuming
LARGEST_BATCH = 64
OVERDUE_S = 30.0  # for a batch, whose finished runs are stored only with its last
LANES_POLL_S = 1.0
FILE_ATTRIBUTES = ("filename", "path")


@dataclass(frozen=True)
class Progress:
    """Counted in runs. A fit may finish long before its total."""

    done: int
    total: int
    failed: int
    reused: int  # of `done`, those that an earlier call had made
    note: str = ""


OnProgress = Callable[[Progress], None]
Lanes = Callable[[], int]
"""How many batches should be under way. It changes as a cluster grows."""


@dataclass(frozen=True)
class Subject:
    """A model with all that a worker needs of it."""

    model: Model
    parsed: morpheusml.Model
    side_files: Mapping[str, Path | bytes]

    @classmethod
    def of(
        cls, model: Model, variants: Iterable[Mapping[str, str]], files: Mapping[str, Path | bytes] | None = None
    ) -> Subject:
        """Raises ModelError if no variant loads. One that fails among others will be a failed run."""
        loaded, errors = [], []
        for overrides in variants:
            if any(map(names_the_seed, [*model.overrides, *overrides])):
                raise StudyError("RandomSeed cannot be set, since each run gets its own seed; use --seeds")
            try:
                loaded.append(model.changed(overrides).parsed())
            except morpheusml.ModelError as error:
                errors.append(error)
        if not loaded:
            raise errors[0]
        return cls(model, loaded[0], _side_files(loaded) if files is None else files)

    @property
    def xml(self) -> bytes:
        return self.model.source.encode() if isinstance(self.model.source, str) else self.model.source

    def fingerprint(self) -> dict[str, str]:
        """A hash for the model, under the empty name, and for each side file."""
        files = {"": self.xml, **self.side_files}
        contents = ((name, each if isinstance(each, bytes) else each.read_bytes()) for name, each in files.items())
        return {name: hashlib.sha256(content).hexdigest() for name, content in contents}

    def check(self, measurements: Iterable[str]) -> None:
        for text in measurements:
            Formula(text).check(blank_state(self.parsed))


def _side_files(variants: Iterable[morpheusml.Model]) -> dict[str, Path]:
    """One from outside the model's folder travels under its last name, which is where the engine looks next."""
    files: dict[str, Path] = {}
    for model in variants:
        for element in model.root.walk():
            for attribute in filter(element.has, FILE_ATTRIBUTES):
                found, written = side_files.find(model, element, attribute), PureWindowsPath(element.string(attribute))
                is_inside = not (written.anchor or ".." in written.parts or ":" in written.parts)
                name = posixpath.normpath(written.as_posix()) if is_inside else written.name
                if not files.setdefault(name, found).samefile(found):
                    raise element.error(f"two side files are called {name!r}; rename {found} or {files[name]}")
    return files


class Study:
    def __init__(self, subject: Subject, journal: Journal, time_limit_s: float) -> None:
        self.journal, self._name = journal, subject.model.name
        self._request = MeasureRequest(subject.xml, subject.side_files, (), time_limit_s)
        self._seconds_per_run = math.inf

    async def run(
        self,
        trials: Sequence[Trial],
        measurer: Measurer,
        lanes: Lanes,
        on_readings: Callable[[Sequence[Reading]], None],
    ) -> None:
        """Puts a reading of each trial into the journal."""
        waiting, singly = deque(trials), deque[Trial]()
        under_way: set[asyncio.Task[None]] = set()

        async def carry_out(batch: list[Trial]) -> None:
            try:
                async with asyncio.timeout(OVERDUE_S if len(batch) > 1 else None) as deadline:
                    readings = list(map(self._renamed, await measurer.measure(replace(self._request, trials=batch))))
            except TimeoutError:
                if not deadline.expired():
                    raise
                singly.extend(batch)  # The runs before were no guide to these.
                self._seconds_per_run = math.inf
                return
            self._seconds_per_run = max(1e-3, *(each.duration_s for each in readings))
            self.journal.add(batch, readings)
            on_readings(readings)

        try:
            while waiting or singly or under_way:
                while (waiting or singly) and len(under_way) < (width := lanes()):
                    size = min(BATCH_SECONDS / self._seconds_per_run, len(waiting) / width, LARGEST_BATCH)
                    batch = [singly.popleft()] if singly else [waiting.popleft() for _ in range(int(size) or 1)]
                    under_way.add(asyncio.create_task(carry_out(batch)))
                done, _ = await asyncio.wait(under_way, timeout=LANES_POLL_S, return_when=asyncio.FIRST_COMPLETED)
                for task in done:
                    task.result()
                under_way -= done
                self.journal.heed()
        finally:
            for task in under_way:
                task.cancel()
            await asyncio.gather(*under_way, return_exceptions=True)

    def _renamed(self, reading: Reading) -> Reading:
        """On a worker every model is called model.xml."""
        if reading.error is None:
            return reading
        lines = reading.error.splitlines()
        named = (
            self._name + line.removeprefix("model.xml") if line.startswith("model.xml:") else line for line in lines
        )
        return replace(reading, error="\n".join(named))


@contextmanager
def open_study(
    subject: Subject, folder: Path, store: Store | None, time_limit_s: float, *, restart: bool
) -> Iterator[Study]:
    if not 0 < time_limit_s < math.inf:
        raise StudyError(f"the time limit must be a number of seconds above 0, not {time_limit_s:g}")
    heading = heading_for(subject.fingerprint())
    with (
        open_stored_journal(folder, heading, store, restart=restart)
        if store
        else open_journal(folder, heading, restart=restart)
    ) as journal:
        yield Study(subject, journal, time_limit_s)
