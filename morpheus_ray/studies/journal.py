"""The readings of one model, appended to a file as they come, so that nothing but the last line can be lost."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

from morpheus_ray.api.trials import Reading, Trial
from morpheus_ray.engine.launch import engine_version
from morpheus_ray.results.locations import Location
from morpheus_ray.studies.errors import StudyError

JOURNAL_FILE = "journal.jsonl"
FORMAT_VERSION = 1

Heading = Mapping[str, object]


def heading_for(files: Mapping[str, str]) -> Heading:
    """`files` has the hashes of the model and its side files."""
    return {"version": FORMAT_VERSION, "engine_version": engine_version("builtin"), "files": dict(files)}


def _key(trial: Trial) -> str:
    """A path may overlap another override, and then their order counts."""
    has_paths = any("@" in name for name in trial.overrides)
    overrides = list(trial.overrides.items()) if has_paths else trial.overrides
    fields = {name: getattr(trial, name) for name in ("measurements", "seed", "courses", "times")}
    return hashlib.sha256(json.dumps(fields | {"overrides": overrides}, sort_keys=True).encode()).hexdigest()[:32]


class Journal:
    def __init__(self, file: BinaryIO, readings: dict[str, Reading]) -> None:
        self._file, self._readings = file, readings
        self.heed: Callable[[], None] = lambda: None
        """Raises `OSError` once its lines can no longer be kept."""

    def __len__(self) -> int:
        return len(self._readings)

    def get(self, trial: Trial) -> Reading | None:
        return self._readings.get(_key(trial))

    def add(self, trials: Sequence[Trial], readings: Sequence[Reading]) -> None:
        for trial, reading in zip(trials, readings, strict=True):
            self._readings[key := _key(trial)] = reading
            self._file.write(
                json.dumps({"key": key, "set": trial.overrides, "reading": vars(reading)}).encode() + b"\n"
            )
        self._file.flush()


@contextmanager
def open_journal(folder: Path, heading: Heading, *, restart: bool) -> Iterator[Journal]:
    """A run that was stopped will be tried again."""
    with ExitStack() as closing:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            closing.enter_context(FileLock(folder / ".lock", timeout=0, thread_local=False))
            file = closing.enter_context((folder / JOURNAL_FILE).open("w+b" if restart else "a+b"))
        except Timeout:
            raise StudyError(f"{folder} is in use by another sweep or fit; wait, or choose another folder") from None
        except OSError as error:
            raise StudyError(f"results cannot be written to {folder}: {error.strerror}") from None
        file.seek(0)
        readings, end = {}, 0
        for line in file:
            if not line.endswith(b"\n"):
                break
            if end == 0:
                check_heading(line, heading, folder)
            end += len(line)
            with suppress(ValueError, KeyError, TypeError):  # a damaged line costs one run
                entry = json.loads(line)
                if not (reading := Reading(**entry["reading"])).was_stopped:
                    readings[entry["key"]] = reading
        file.seek(file.truncate(end))
        if end == 0:
            file.write(json.dumps(heading).encode() + b"\n")
            file.flush()
        yield Journal(file, readings)


def check_heading(line: bytes, expected: Heading, folder: Location) -> None:
    try:
        found, files = json.loads(line), expected["files"]
        assert isinstance(files, dict)
        if found["version"] != FORMAT_VERSION or found["engine_version"] != expected["engine_version"]:
            origin = f"another version of morpheus-ray ({found['engine_version']})"
        elif changed := [name for name in {*files, *found["files"]} if files.get(name) != found["files"].get(name)]:
            origin = f"{min(changed) or 'the model'} as it was before a change"
        else:
            return
    except (ValueError, KeyError, TypeError, AttributeError):
        origin = f"an unknown source, since {JOURNAL_FILE} is damaged"
    raise StudyError(f"{folder} holds runs of {origin}; choose another --outdir, or discard them with --restart")
