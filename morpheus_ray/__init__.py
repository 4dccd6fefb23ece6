"""Agents turn papers into MorpheusML models, which are simulated and scored."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from morpheus_ray.api.model import Model, load, parse
    from morpheus_ray.api.result import Result
    from morpheus_ray.api.running import measure, simulate
    from morpheus_ray.measurements import MEASUREMENTS, MeasurementError
    from morpheus_ray.morpheusml import ModelError
    from morpheus_ray.studies.calls import fit, sweep
    from morpheus_ray.studies.errors import Cancelled, StudyError

__all__ = [
    "MEASUREMENTS",
    "Cancelled",
    "MeasurementError",
    "Model",
    "ModelError",
    "Result",
    "StudyError",
    "fit",
    "load",
    "measure",
    "parse",
    "simulate",
    "sweep",
]

# Each is imported when it is first used, so that importing the package costs nothing.
_MODULE_OF_NAME = {
    **dict.fromkeys(("Model", "load", "parse"), "api.model"),
    "Result": "api.result",
    **dict.fromkeys(("measure", "simulate"), "api.running"),
    **dict.fromkeys(("MEASUREMENTS", "MeasurementError"), "measurements"),
    "ModelError": "morpheusml",
    **dict.fromkeys(("fit", "sweep"), "studies.calls"),
    **dict.fromkeys(("Cancelled", "StudyError"), "studies.errors"),
}


def __getattr__(name: str) -> object:
    if name not in _MODULE_OF_NAME:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF_NAME[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
