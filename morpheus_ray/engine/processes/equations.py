"""Equation, VectorEquation and StopCondition."""

from __future__ import annotations

from morpheus_ray.engine.expressions.focus import Focus
from morpheus_ray.engine.kernels.schedule import STOPPED
from morpheus_ray.engine.processes.loops import code_of, each
from morpheus_ray.engine.processes.process import LAYOUT, Process, Role
from morpheus_ray.engine.world import World
from morpheus_ray.morpheusml.model import Element, Granularity


class Equation(Process):
    role = Role.EQUATION

    def __init__(self, world: World, element: Element) -> None:
        super().__init__(world, element)
        self.target = element.symbol("symbol-ref")
        self.is_by_site = self.target.granularity is Granularity.SITE and not element.scope.cell_type
        if (
            self.target.granularity is Granularity.SITE
            and world.model.cell_types
            and depends_on_owner(element, "Expression")
        ):
            self.reads.add(LAYOUT)

    def emit(self, whole: Focus) -> None:
        with each(whole, self.target.granularity, self.element.scope.cell_type) as item:
            item.assign(self.target, item.vector(self.element, "Expression"))


def depends_on_owner(element: Element, name: str) -> bool:
    """Whether a value at a site can change merely because another cell takes the site."""
    return bool(element.scope.cell_type) or any(each.scope.cell_type for each in element.expression(name).reads)


class StopCondition(Process):
    role = Role.EQUATION

    def emit(self, whole: Focus) -> None:
        has_begun = whole.now > self.world.start_time
        code_of(whole).finish_if(has_begun & (whole.scalar(self.element, "Condition") != 0), STOPPED)
