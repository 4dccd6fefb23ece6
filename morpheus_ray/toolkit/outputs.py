"""What a simulation left in its folder: files by kind, and the progress in its log."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path, PurePosixPath

from pydantic import BaseModel

from morpheus_ray.toolkit.model_xml import NUMBER

CONTACT_SHEET = "sample_contact_sheet.png"
SAMPLE_PATHS = 6
PRIMARY_PLOT = re.compile(r"plot(-\d+)?_")
STAMPED = re.compile(r"(.*)_(\d+(?:\.\d+)?)")
PROGRESS_LINE = re.compile(rf"time:\s*<?({NUMBER})", re.IGNORECASE)


class OutputCounts(BaseModel):
    png: int
    csv: int
    xml: int
    dot: int
    log: int
    primary_plot_count: int
    logger_plot_count: int


class KeyOutputs(BaseModel):
    latest_primary_plot: str | None
    latest_logger_plot: str | None
    latest_csv: str | None
    sample_output_paths: list[str]


class TimeProgress(BaseModel):
    time_lines_count: int
    first_time_value: float | None
    last_time_value: float | None


@dataclass(frozen=True)
class OutputFile:
    path: str
    """Relative to the run folder."""
    name: str
    series: str
    """The name without its time stamp and ending."""
    stamp: str | None
    ending: str

    @classmethod
    def at(cls, path: str) -> OutputFile:
        file = PurePosixPath(path)
        stamped = STAMPED.fullmatch(file.stem)
        series, stamp = stamped.groups() if stamped else (file.stem, None)
        return cls(path, file.name, series, stamp, file.suffix[1:].lower())

    @property
    def time(self) -> float | None:
        return None if self.stamp is None else float(self.stamp)

    def is_within(self, last_time: float | None) -> bool | None:
        if self.stamp is None or last_time is None:
            return None
        rounding = 0.5 * 10.0 ** -len(self.stamp.partition(".")[2])
        return float(self.stamp) <= last_time + rounding


@dataclass(frozen=True)
class Outputs:
    files: list[OutputFile]
    """By time stamp, then by name."""

    @classmethod
    def scan(cls, folder: Path, shown_as: str, inputs: Collection[str]) -> Outputs:
        """Links, the model's own inputs and the contact sheet are not outputs."""
        paths = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
        names = (path.relative_to(folder).as_posix() for path in paths if not path.is_symlink())
        files = [OutputFile.at(f"{shown_as}/{name}") for name in names if name != CONTACT_SHEET and name not in inputs]
        return cls(sorted(files, key=lambda file: (file.time or 0.0, file.path)))

    def ending_in(self, ending: str) -> list[OutputFile]:
        return [file for file in self.files if file.ending == ending]

    @property
    def primary_plots(self) -> list[OutputFile]:
        return [file for file in self.ending_in("png") if PRIMARY_PLOT.match(file.name)]

    @property
    def logger_plots(self) -> list[OutputFile]:
        return [file for file in self.ending_in("png") if file.name.startswith("logger")]

    @property
    def counts(self) -> OutputCounts:
        return OutputCounts(
            **{ending: len(self.ending_in(ending)) for ending in ("png", "csv", "xml", "dot", "log")},
            primary_plot_count=len(self.primary_plots),
            logger_plot_count=len(self.logger_plots),
        )

    @property
    def key_outputs(self) -> KeyOutputs:
        def latest(files: list[OutputFile]) -> str | None:
            return files[-1].path if files else None

        return KeyOutputs(
            latest_primary_plot=latest(self.primary_plots),
            latest_logger_plot=latest(self.logger_plots),
            latest_csv=latest(self.ending_in("csv")),
            sample_output_paths=[file.path for file in self.ending_in("png")[:SAMPLE_PATHS]],
        )


def progress_times(stdout: str) -> list[float]:
    return [float(match[1]) for line in stdout.splitlines() if (match := PROGRESS_LINE.match(line.strip()))]


def without_progress(stdout: str) -> str:
    """Of each stretch of progress lines only the last, so that a short tail has room for warnings."""
    lines = stdout.splitlines(keepends=True)
    return "".join(
        line for line, after in pairwise([*lines, ""]) if not (PROGRESS_LINE.match(line) and PROGRESS_LINE.match(after))
    )


def time_progress(stdout: str) -> TimeProgress:
    times = progress_times(stdout)
    first, last = (times[0], times[-1]) if times else (None, None)
    return TimeProgress(time_lines_count=len(times), first_time_value=first, last_time_value=last)
