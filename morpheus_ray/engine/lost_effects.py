"""Warnings for parts of a model that run as in Morpheus, but do less than they say."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from morpheus_ray.engine.processes.mappers import Mapper
from morpheus_ray.engine.processes.neighbors import NeighborhoodReporter
from morpheus_ray.engine.processes.process import TIME, Process, topics
from morpheus_ray.engine.processes.systems import System
from morpheus_ray.morpheusml.model import Element, Granularity, Model, Symbol
from morpheus_ray.morpheusml.problems import Problem

_READ_ONCE = ("time-step", "time-scaling", "observation-window")
_READ_ONCE_AS_VALUE = ("MCSDuration", "StopTime", "SaveInterval", "NodeLength")


def lost_effects(model: Model, processes: Sequence[Process]) -> Iterator[Problem]:
    yield from _rival_systems([each for each in processes if isinstance(each, System)])
    yield from _frozen_settings(model, processes)
    for process in processes:
        cell_type = process.element.scope.cell_type
        if cell_type and cell_type.string("class") == "medium" and _visits_sites(process):
            yield process.element.warning(
                "has no effect on the sites of a medium, as in Morpheus",
                f"move it to Global, and multiply by (cell.type == celltype.{cell_type.string('name')}.id)",
            )
        diffusion = None if process.element.has("time-step") else process.element.find("Diffusion")
        if diffusion and TIME in topics(diffusion.expression("rate").reads):
            yield diffusion.warning(
                "the rate changes in time, but is read once per step, and a step may last until the next output",
                "give the Field a time-step" if process.element.tag == "Field" else "set it with a System's Rule",
            )


def _rival_systems(systems: list[System]) -> Iterator[Problem]:
    earlier: dict[Symbol, list[Element]] = {}
    for system in systems:
        for symbol, writer in system.rules.writers.items():
            for rival in earlier.setdefault(symbol, []):
                types = {rival.scope.cell_type, writer.scope.cell_type}
                meet = symbol.granularity is Granularity.GLOBAL or None in types or len(types) == 1
                if meet and not rival.tag == writer.tag == "DiffEqn":
                    yield writer.warning(
                        f"another System assigns '{symbol.name}' too, on line {rival.place.line}. Only DiffEqns add "
                        "up: where the steps end together, a Rule overwrites the other, or is overwritten",
                        "join them in one expression; a term for one cell type can use a Property with a default of 0",
                    )
                    break
            earlier[symbol].append(writer)


def _frozen_settings(model: Model, processes: Sequence[Process]) -> Iterator[Problem]:
    changing = {TIME}.union(*(process.writes for process in processes))
    for element in model.root.walk():
        for name in ("value",) if element.tag in _READ_ONCE_AS_VALUE else _READ_ONCE:
            if element.has(name) and topics(element.expression(name).reads) & changing:
                yield element.warning(f"{name} is computed once, at the start; later changes to it are ignored")


def _visits_sites(process: Process) -> bool:
    if isinstance(process, NeighborhoodReporter):
        return True
    if isinstance(process, Mapper) and process.granularity is Granularity.SITE:
        return True
    return any(isinstance(topic, Symbol) and topic.granularity is Granularity.SITE for topic in process.writes)
