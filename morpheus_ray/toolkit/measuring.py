"""Numbers from a model, for an agent: its trials go to the simulator, and their readings come back short."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from morpheus_ray.api.trials import Reading, names_the_seed
from morpheus_ray.toolkit.deadline import TimeLeft
from morpheus_ray.toolkit.folder import RunFolder
from morpheus_ray.toolkit.model_xml import FILE_ATTRIBUTES, model_file, side_files, skim
from morpheus_ray.toolkit.results import ToolError, ToolResult
from morpheus_ray.toolkit.running import TOO_LATE, SimulationSettings

DIGITS = 5

Value = float | str


class Spread(BaseModel):
    sd: float | None
    least: float | None
    greatest: float | None
    n: int
    """The seeds for which the value exists."""


class Measured(ToolResult):
    values: dict[str, float | None]
    """The mean over the seeds. None is a value that does not exist, such as the period of a steady state."""
    spread: dict[str, Spread]
    times: list[float]
    courses: dict[str, list[float | None]]
    seeds: list[int | None]
    end_time: float | None
    errors: list[str]


@dataclass(frozen=True)
class Subject:
    """A saved model with all that its trials need."""

    path: str
    model_xml: bytes
    side_files: dict[str, bytes]
    seed: int
    """The one that run_morpheus_model uses, so that numbers and pictures are of the same simulation."""
    time_limit_s: float

    @classmethod
    def load(cls, run: RunFolder, xml_path: str, settings: SimulationSettings, changed: Iterable[str]) -> Subject:
        for name in changed:
            if name.partition("@")[2].strip() in FILE_ATTRIBUTES:
                raise ToolError(f"{name} names a file, which only the model itself may do. Use edit_model_xml.")
            if names_the_seed(name):
                raise ToolError("RandomSeed cannot be set, since each simulation gets its own seed. Use seeds.")
        if (left_ms := TimeLeft.now(settings.deadline_file).soft_ms) == 0:
            raise ToolError(TOO_LATE)
        model = model_file(run, xml_path)
        root = skim(xml := model.read_bytes())
        own_seed = next((each.get("value", "") for each in root.iterfind("Time/RandomSeed")), "")
        seed = int(own_seed) if own_seed.isdecimal() and len(own_seed) < 19 else settings.seed or 1
        time_limit_s = min(settings.time_limit_s, (left_ms or math.inf) / 1000)
        return cls(run.relative(model), xml, side_files(root, model, run), seed, time_limit_s)


def as_overrides(values: Mapping[str, Value]) -> dict[str, str]:
    return {
        name: str(value).removesuffix(".0") if isinstance(value, float) else value for name, value in values.items()
    }


def check_measurements(texts: Iterable[str]) -> None:
    """Before a simulation is spent."""
    from morpheus_ray.measurements import Formula, MeasurementError

    try:
        for text in texts:
            Formula(text)
    except MeasurementError as error:
        raise ToolError(f"{error}\nlookup_element('measurements') lists them.") from None


def summarize(readings: Sequence[Reading], times: Sequence[float]) -> Measured:
    errors = list(dict.fromkeys(reading.error for reading in readings if reading.error))
    ran = [reading for reading in readings if reading.end_time is not None]
    if not ran:
        raise ToolError("\n".join(errors))
    values = {text: _existing(reading.values[text] for reading in ran) for text in ran[0].values}
    return Measured(
        ok=not errors,
        values={text: _mean(numbers) for text, numbers in values.items()},
        spread={text: _spread(numbers) for text, numbers in values.items() if len(readings) > 1},
        times=list(times),
        courses={
            text: [_mean(_existing(at)) for at in zip(*(reading.courses[text] for reading in ran), strict=True)]
            for text in ran[0].courses
        },
        seeds=[reading.seed for reading in ran],
        end_time=ran[0].end_time,
        errors=errors,
    )


def rounded(number: float) -> float | None:
    if not math.isfinite(number):
        return None
    return number if float(number).is_integer() else float(f"{number:.{DIGITS}g}")


def _existing(numbers: Iterable[float]) -> list[float]:
    return list(filter(math.isfinite, numbers))


def _mean(numbers: Sequence[float]) -> float | None:
    return rounded(statistics.mean(numbers)) if numbers else None


def _spread(numbers: Sequence[float]) -> Spread:
    return Spread(
        sd=rounded(statistics.stdev(numbers)) if len(numbers) > 1 else None,
        least=rounded(min(numbers, default=math.nan)),
        greatest=rounded(max(numbers, default=math.nan)),
        n=len(numbers),
    )
