"""What the scheduler knows of a process."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from enum import Enum, auto

from morpheus_ray.engine.expressions.focus import Focus
from morpheus_ray.engine.expressions.history import is_delayed
from morpheus_ray.engine.processes.journal import Journal
from morpheus_ray.engine.world import World
from morpheus_ray.morpheusml import dependencies
from morpheus_ray.morpheusml.model import Element, Kind, Symbol

UNSET = math.inf

# What processes read and write, besides stored symbols.
TIME, LAYOUT, CELL_COUNT = "time", "layout", "cell count"
Topic = Symbol | str


class Role(Enum):
    POTTS = auto()  # these three carry the state through time, in this order
    SYSTEM = auto()
    DIFFUSION = auto()
    INSTANT = auto()
    REPORTER = auto()
    EQUATION = auto()
    OUTPUT = auto()

    @property
    def is_flowing(self) -> bool:
        return self in (Role.POTTS, Role.SYSTEM, Role.DIFFUSION)


class Timed:
    """A step that is adjustable shrinks to that of the processes that feed it, or that it feeds."""

    role: Role
    lags = False  # a reporter whose input changes less often than its output is read

    def __init__(self, world: World, element: Element) -> None:
        self.world, self.element = world, element
        self.reads = topics(dependencies.reads(element))
        self.writes = written_topics(element)
        self.step, self.is_adjustable = UNSET, True

    def fix_step(self, step: float | None = None) -> None:
        """To the element's `time-step`, or else to `step`, if there is either. No positive step means never."""
        if self.element.has("time-step"):
            step = self.world.number(self.element, "time-step")
        if step is not None:
            self.step, self.is_adjustable = step if step > 0 else UNSET, False


class Process(Timed, ABC):
    journals: Sequence[Journal] = ()
    is_by_site = False  # it is one loop over the lattice, whose sites do not affect each other

    def allocate(self) -> None:
        """For memory whose size depends on the step, which is final by now. No process has emitted code yet."""

    @abstractmethod
    def emit(self, whole: Focus) -> None: ...


def topics(symbols: Collection[Symbol]) -> set[Topic]:
    """Of reading these symbols. To read a delayed one is also to read its delay."""
    delays = (each.element.expression("delay") for each in symbols if each.element and is_delayed(each))
    return _own_topics(symbols).union(*(topics(delay.reads) for delay in delays))


def written_topics(element: Element) -> set[Topic]:
    return _own_topics(dependencies.writes(element))


def _own_topics(symbols: Collection[Symbol]) -> set[Topic]:
    found: set[Topic] = set()
    for symbol in symbols:
        if symbol.kind not in (Kind.BUILTIN, Kind.CONSTANT):
            found.add(symbol)
        elif symbol.role.startswith("cell."):
            found.add(LAYOUT)
        elif topic := {"time": TIME, "celltype.size": CELL_COUNT}.get(symbol.role):
            found.add(topic)
    return found
