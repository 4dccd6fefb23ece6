"""Reads the lattice, its domain and its neighbourhoods from the model."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from morpheus_ray.engine import limits
from morpheus_ray.engine.expressions import vectors
from morpheus_ray.engine.grid import Indices
from morpheus_ray.engine.lattice import DIMENSIONS, HEX_ROW_HEIGHT, LONGEST_REACH, Lattice
from morpheus_ray.engine.setup.side_files import read_tiff
from morpheus_ray.morpheusml.model import Element, Kind

if TYPE_CHECKING:
    from morpheus_ray.engine.world import World

BYTES_PER_TISSUE_SITE = 42
BYTES_PER_DOMAIN_SITE = 40  # while its expression is evaluated
# Neighbour pairs per unit of length, by order: Magno, Grieneisen and Marée 2015, BMC Biophysics 8:8.
HEXAGONAL_SCALE = (2.2, 6.0, 10.4, 22.1, 28.65)


@dataclass(frozen=True)
class Neighborhoods:
    default: Indices
    copy: Indices
    contact: Indices
    surface: Indices
    contact_scale: float  # neighbour pairs per unit of length
    surface_scale: float
    reach: int


def plain_lattice(world: World) -> Lattice:
    element = world.model.root.child("Space/Lattice")
    kind = element.string("class").removesuffix("-old")
    boundaries: dict[str, str] = {}
    for condition in element.find_all("BoundaryConditions/Condition"):
        boundaries[condition.string("boundary")] = condition.string("type")
    for axis in "xyz":
        if "periodic" in (boundaries.get(axis), boundaries.get(f"-{axis}")):
            boundaries[axis] = boundaries[f"-{axis}"] = "periodic"
    x, y, z = (
        int(n) if axis < DIMENSIONS[kind] else 1 for axis, n in enumerate(world.triple(element.child("Size"), "value"))
    )
    node_length = world.number(element.child("NodeLength"), "value", above=0)
    if not 1e-100 < node_length < 1e100:
        raise element.child("NodeLength").error(f"value is {node_length:g}, but must lie between 1e-100 and 1e100")
    return Lattice(kind, (x, y, z), boundaries, node_length, membrane_shape=_membrane_shape(world, kind))


def _membrane_shape(world: World, kind: str) -> tuple[int, int]:
    if not (element := world.model.root.find("Space/MembraneLattice/Resolution")):
        return 0, 0
    resolution = int(world.number(element, "value", least=2))
    rings, around = (resolution // 2, resolution // 2 * 2) if kind == "cubic" else (1, resolution)
    if rings * around > limits.MOST_MEMBRANE_NODES:
        raise element.error(
            f"a membrane would have {rings * around:,} nodes; the limit is {limits.MOST_MEMBRANE_NODES:,}"
        )
    return rings, around


def confined_lattice(world: World) -> Lattice:
    """`world.lattice`, grown to hold its domain and confined to it."""
    if not (domain := world.model.root.find("Space/Lattice/Domain")):
        return _checked(world, world.lattice)
    mask = _image_mask(world, image) if (image := domain.find("Image")) else _shape_mask(world, domain)
    if not mask.any():
        raise domain.error("no site of the lattice lies inside the domain")
    return replace(world.lattice, domain=mask, domain_boundary=domain.string("boundary-type"))


def _checked(world: World, lattice: Lattice) -> Lattice:
    size, sites = world.model.root.child("Space/Lattice/Size"), math.prod(lattice.size)
    if min(lattice.size) < 1:
        raise size.error(
            f"a {lattice.kind} lattice needs at least one site along {', '.join('xyz'[: lattice.dimensions])}"
        )
    columns = sum(3 if each.is_vector else 1 for each in world.model.symbols if each.kind is Kind.FIELD)
    padded = math.prod(n + 2 * LONGEST_REACH for n in lattice.size[: lattice.dimensions])
    extras = BYTES_PER_TISSUE_SITE * bool(world.model.cell_types)
    extras += BYTES_PER_DOMAIN_SITE * bool(world.model.root.find("Space/Lattice/Domain"))
    estimate = padded * (3 + 16 * columns + extras)
    if padded > limits.MOST_SITES or estimate > limits.MOST_LATTICE_BYTES:
        raise size.error(
            f"{sites:,} sites would need about {estimate / limits.GIB:,.1f} GiB; "
            f"the limits are {limits.MOST_SITES:,} sites and {limits.MOST_LATTICE_BYTES // limits.GIB} GiB"
        )
    if world.model.cell_types and sites * max(lattice.size) ** 2 > limits.MOST_MOMENT:
        raise size.error(
            "the lattice is too long to measure the shapes of cells on it; "
            f"its sites times the square of its longest side may be at most {limits.MOST_MOMENT:.1e}"
        )
    return lattice


def _grow(world: World, x: float, y: float, z: float) -> Lattice:
    lattice = world.lattice
    needed = int(x), math.ceil(int(y) / 0.866) if lattice.shear else int(y), int(z)
    x, y, z = (
        max(pair) if axis < lattice.dimensions else 1
        for axis, pair in enumerate(zip(lattice.size, needed, strict=True))
    )
    world.lattice = _checked(world, replace(lattice, size=(x, y, z)))
    if world.lattice.size != lattice.size:
        world.fixed_values = {
            each: [np.float64(n) for n in (x, y, z)] for each in world.model.symbols if each.role == "size"
        }
    return world.lattice


def _image_mask(world: World, image: Element) -> NDArray[np.bool_]:
    picture = (read_tiff(world.model, image, "path") != 0) ^ image.flag("invert")
    lattice = _grow(world, *picture.shape[::-1])
    if any(np.greater(picture.shape, lattice.shape)):
        raise image.error(f"the image has more dimensions than a {lattice.kind} lattice")
    margins = np.subtract(lattice.shape, picture.shape)
    return np.pad(picture, np.stack([margins // 2, margins - margins // 2], axis=1))


def _shape_mask(world: World, domain: Element) -> NDArray[np.bool_]:
    if domain.has("Expression"):
        lattice = _checked(world, world.lattice)
        z, y, x = np.indices(lattice.shape, sparse=True)
        if any(each.kind not in (Kind.CONSTANT, Kind.BUILTIN) for each in domain.expression("Expression").reads):
            raise domain.error("the expression may only use constants and the position")
        value = world.whole.but(position=(x, y, z)).scalar(domain, "Expression")
        return np.broadcast_to(value > 0, lattice.shape).copy()
    shape = domain.find("Circle") or domain.child("Hexagon")
    diameter, is_round = min(world.number(shape, "diameter", above=0), 1e9), shape.tag == "Circle"
    slant = 1 if not world.lattice.shear else math.sqrt(3) if is_round else 1.5
    lattice = _grow(world, int(diameter) * slant, diameter * (1 if is_round else HEX_ROW_HEIGHT), 1)
    middle_x, middle_y = lattice.size[0] // 2, lattice.size[1] // 2
    middle_x -= middle_y // 2 if lattice.shear and lattice.periodic[0] else 0
    _, rows, columns = np.indices(lattice.shape, sparse=True)
    across, up, _ = vectors.cartesian(lattice, vectors.shortest(lattice, (columns - middle_x, rows - middle_y, 0)))
    if is_round:
        inside = np.hypot(across, up) <= diameter / 2
    else:
        inside = (abs(up) <= HEX_ROW_HEIGHT * diameter / 2) & (
            abs(across) + abs(up) / math.sqrt(3) <= diameter / 2 + 0.01
        )
    return np.broadcast_to(inside, lattice.shape).copy()


def neighborhoods(world: World) -> Neighborhoods:
    root, lattice = world.model.root, world.lattice
    own, shape = root.child("Space/Lattice/Neighborhood"), root.find("CPM/ShapeSurface")
    sampler = root.find("CPM/MonteCarloSampler/Neighborhood")
    default = lattice.neighbors(_order(lattice, own))
    copy = lattice.neighbors(_copy_order(world, own, sampler) if sampler else 0)
    measured = shape.child("Neighborhood") if shape else own
    contact = lattice.neighbors(_order(lattice, measured))
    scaling = shape.string("scaling") if shape else "norm"
    if scaling == "norm":
        scale = _pairs_per_length(lattice, measured) if world.model.cell_types else 1.0
    else:
        scale = len(contact) if scaling == "size" else 1.0
    surface = lattice.neighbors(1) if scaling == "classic" else contact
    looks_around = world.model.cell_types or any(
        each.tag.startswith("Neighborhood") for each in root.child("Global").children
    )
    reach = int(np.concatenate([default, copy, contact]).max()) if looks_around else 1
    return Neighborhoods(default, copy, contact, surface, scale, scale, reach)


def _copy_order(world: World, own: Element, sampler: Element) -> int:
    """Morpheus 2.2.4 reads the sampler's Neighborhood but copies within the lattice's, and its files are run so."""
    lattices, samplers = _order(world.lattice, own), _order(world.lattice, sampler)
    if world.model.is_after_2_2 or lattices == samplers:
        return samplers
    world.warn(
        sampler,
        f"ignored, as in Morpheus 2.2.4: copies come from the lattice's Neighborhood (order {lattices}, line "
        f"{own.place.line}). To use order {samplers}, give both that order",
    )
    return lattices


def _order(lattice: Lattice, element: Element) -> int:
    order = element.integer("Order") if element.has("Order") else lattice.order_within(element.number("Distance"))
    too_far = order > lattice.order_within(LONGEST_REACH) or (
        element.has("Distance") and element.number("Distance") > LONGEST_REACH
    )
    if too_far or len(lattice.neighbors(order)) > limits.MOST_NEIGHBORS:
        raise element.error(
            f"a neighbourhood may reach {LONGEST_REACH} sites far and hold {limits.MOST_NEIGHBORS} at most"
        )
    return order


def _pairs_per_length(lattice: Lattice, element: Element) -> float:
    """How many pairs of neighbours a straight border parts, per unit of its length."""
    order = _order(lattice, element)
    steps = lattice.neighbors(order)
    if lattice.kind == "hexagonal":
        averaged = np.linalg.norm(lattice.to_cartesian(steps), axis=1).sum() / math.pi / HEX_ROW_HEIGHT
        return HEXAGONAL_SCALE[order - 1] if order <= len(HEXAGONAL_SCALE) else float(averaged)
    return order if lattice.kind == "linear" else float(steps[:, 0].clip(0).sum())


def wall_type(lattice: Lattice, wall: str, owner: Element | None) -> str:
    """The lattice's type of boundary, unless a BoundaryValue of `owner` gives its own."""
    for value in owner.find_all("BoundaryValue") if owner else ():
        if value.string("boundary") == wall and value.has("type") and value.string("type") != "value":
            return value.string("type")
    return lattice.domain_boundary if wall == "domain" else lattice.boundary(wall)
