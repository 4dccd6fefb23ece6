"""MorpheusML as the run's engine knows it."""

from __future__ import annotations

from functools import cache
from pathlib import Path

from morpheus_ray.engine.launch import EngineName
from morpheus_ray.morpheusml import ModelError, Problem, parse_model
from morpheus_ray.morpheusml.reference import reference_page


def diagnose(xml: bytes, name: str, folder: Path, engine: EngineName) -> list[Problem]:
    try:
        return parse_model(xml, name, folder).warnings
    except ModelError as error:
        return list(error.problems)


@cache
def manual(engine: EngineName) -> str:
    return reference_page()
