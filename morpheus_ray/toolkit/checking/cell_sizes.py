"""Whether the cells that a model asks for have room, and whether they can keep their size."""

from __future__ import annotations

import math
from collections.abc import Iterator

from morpheus_ray.engine.world import World
from morpheus_ray.morpheusml import Element, Problem, Read
from morpheus_ray.morpheusml.dependencies import writes
from morpheus_ray.morpheusml.diagnostics import quoted
from morpheus_ray.morpheusml.expressions import walk_terms
from morpheus_ray.toolkit.checking.droplet import Droplet
from morpheus_ray.toolkit.checking.first_values import Unknown, cell_counts, first_value

CROWDED = 1.3  # a confluent sheet often asks for a little more room than there is

_HOLDING_SIZE = (
    "FreezeMotion",
    "LengthConstraint",
    "InterfaceConstraint",
    "StarConvex",
    "SurfaceMotion",
    "Haptotaxis",
    "Protrusion",
)
_SEEDING = ("InitCircle", "InitRectangle", "InitDistribute", "InitPoissonDisc")


def cell_sizes(world: World) -> Iterator[Problem]:
    root = world.model.root
    populations = [
        each for each in root.find_all("CellPopulations/Population") if _is_biological(each.cell_type("type"))
    ]
    biological = list(filter(_is_biological, world.model.cell_types))
    if biological and not populations and not root.find("CellTypes/CellType/AddCell"):
        fix = f'add <Population type="{biological[0].string("name")}" size="0"> with an InitCircle to CellPopulations'
        yield biological[0].warning("the model has cell types but creates no cells", fix)
    if root.find("CPM/MonteCarloSampler"):
        sizes = _Sizes(world, populations)
        yield from sizes.crowding()
        for cell_type in dict.fromkeys(each.cell_type("type") for each in populations):
            yield from sizes.shrinking(cell_type)


def _is_biological(cell_type: Element) -> bool:
    return cell_type.string("class") == "biological"


class _Sizes:
    def __init__(self, world: World, populations: list[Element]) -> None:
        self._world, self._populations = world, populations
        self._changing = writes(world.model.root)
        self._counts = {each: count for each, count in cell_counts(world).items() if each in populations}

    def crowding(self) -> Iterator[Problem]:
        needs = {each: count * self._first_target(each) for each, count in self._counts.items()}
        lattice, needed = self._world.lattice, sum(needs.values())
        room = math.prod(lattice.size) if lattice.domain is None else int(lattice.domain.sum())
        if needed > CROWDED * room:
            cells = sum(count for each, count in self._counts.items() if needs[each])
            cause = f"{cells:,.0f} cells at their target volumes need {needed:,.0f} sites, but there are {room:,}"
            fix = f"enlarge the lattice, or start with at most {int(cells * room / needed):,} such cells"
            yield max(needs, key=needs.__getitem__).warning(cause, fix)

    def shrinking(self, cell_type: Element) -> Iterator[Problem]:
        if any(each.tag in _HOLDING_SIZE or each.values.get("mode") == "surface" for each in cell_type.children):
            return
        constraints = cell_type.find_all("VolumeConstraint")
        if not constraints:
            name = quoted(cell_type.string("name"))
            cause = f"without a VolumeConstraint, {name} cells shrink to one site or spread without bound"
            yield cell_type.warning(
                cause, 'add <VolumeConstraint target="50" strength="1"/>, with their volume in sites'
            )
            return
        try:
            droplet = self._droplet(cell_type, constraints)
        except Unknown:
            return
        if droplet.shrinks:
            strength = f"a strength of {droplet.strength:g} is too weak against the contact energy {droplet.contact:g}"
            fate = "never grow from their first site" if droplet.starts_as_one_site else "shrink to one site"
            fix = f'write strength="{droplet.sufficient_strength():g}" or more, or lower the contact energies'
            yield constraints[0].warning(f"{strength}, so the cells {fate}", fix)

    def _droplet(self, cell_type: Element, constraints: list[Element]) -> Droplet:
        world, (constraint, *others) = self._world, constraints
        own = [each for each in self._populations if each.cell_type("type") is cell_type]
        placing = {each.tag for population in own for each in population.children if "Property" not in each.tag}
        is_ragged = any(self._steady(each, "target") > 1 for each in cell_type.find_all("SurfaceConstraint"))
        target = self._steady(constraint, "target")
        if others or is_ragged or not 2 < target < math.prod(world.lattice.size) or world.lattice.dimensions == 1:
            raise Unknown
        medium = self._contact(cell_type, world.model.cell_types[world.medium])
        shared = min(self._contact(cell_type, each.cell_type("type")) for each in self._populations) / 2
        kinetics = world.model.root.child("CPM/MonteCarloSampler/MetropolisKinetics")
        return Droplet(
            dimensions=world.lattice.dimensions,
            target=target,
            strength=self._steady(constraint, "strength"),
            contact=medium,
            contact_in_cluster=min(medium, shared),
            cells=max(1, sum(self._counts.values())),
            is_confluent=bool(placing - {*_SEEDING, "InitCellObjects"}),
            starts_as_one_site=placing <= set(_SEEDING),
            keeps_round=bool(cell_type.find("SurfaceConstraint")),
            weight=world.neighborhoods.contact[:, 0].clip(0).sum() / world.neighborhoods.contact_scale,
            temperature=self._steady(kinetics, "temperature"),
            monte_carlo_steps=(world.stop_time - world.start_time) / (world.mcs_duration or 1),
        )

    def _contact(self, first: Element, second: Element) -> float:
        interaction = self._world.model.root.child("CPM/Interaction")
        listed = [
            each
            for each in interaction.children
            if {each.cell_type("type1"), each.cell_type("type2")} == {first, second}
        ]
        if listed and (
            listed[-1].children
            or any(isinstance(term, Read) and term.side for term, _ in walk_terms(listed[-1].expression("value").terms))
        ):
            raise Unknown
        energy = self._steady(listed[-1], "value") if listed else self._steady(interaction, "default")
        return -energy if interaction.flag("negative") else energy

    def _first_target(self, population: Element) -> float:
        constraint = population.cell_type("type").find("VolumeConstraint")
        try:
            return first_value(self._world, constraint, "target", population)[0] if constraint else 0
        except Unknown:
            return 0

    def _steady(self, element: Element, name: str) -> float:
        expression = element.expression(name)
        if expression.is_random or expression.reads & self._changing:
            raise Unknown
        return first_value(self._world, element, name)[0]
