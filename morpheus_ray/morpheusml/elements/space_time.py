"""The lattice and the clock."""

from morpheus_ray.morpheusml.model import Kind
from morpheus_ray.morpheusml.schema import (
    OPTIONAL,
    choice,
    defines,
    element,
    flag,
    implied,
    integer,
    many,
    number,
    one,
    optional,
    scalar,
    text,
    vector,
)

SIDES = "x|-x|y|-y|z|-z"

NEIGHBORHOOD = element(
    "Neighborhood",
    "The sites that count as neighbours: the nearest `Order` shells (on a square lattice 1 gives 4 sites and 2 gives "
    "8), or all within `Distance`. `<Order>optimal</Order>` picks the order that suits the lattice.",
    integer("<Order>", OPTIONAL, least=1),
    number("<Distance>", OPTIONAL, least=1),
    one_of=("Order", "Distance"),
    refuses={"Name": "the only named neighbourhood is `optimal`; give an Order or a Distance"},
)

DOMAIN = element(
    "Domain",
    "Confines the simulation to a shape; an `Expression` marks the sites where it is positive. "
    "The lattice grows to hold a larger shape.",
    choice("boundary-type", "noflux|constant", "noflux", any_case=True),
    scalar("<Expression>", OPTIONAL),
    optional(element("Image", "A TIFF whose non-zero pixels are inside.", text("path"), flag("invert"))),
    optional(element("Circle", "A disc in the middle of the lattice.", scalar("diameter"))),
    optional(element("Hexagon", "A hexagon in the middle of the lattice.", scalar("diameter"))),
    one_of=("Image", "Circle", "Hexagon", "Expression"),
)

BOUNDARY_CONDITIONS = element(
    "BoundaryConditions",
    "What lies beyond the edges of the lattice.",
    many(
        element(
            "Condition",
            "The type of one edge. `periodic` joins it to the opposite edge; values for `constant` come from "
            "BoundaryValue.",
            choice("boundary", SIDES, any_case=True),
            choice("type", "periodic|noflux|constant|flux", any_case=True),
        )
    ),
)

LATTICE = element(
    "Lattice",
    "The grid that cells and fields share: `linear` is 1D, `square` and `hexagonal` are 2D, `cubic` is 3D.",
    choice("class", "linear|square|hexagonal|cubic|hexagonal-old"),
    one(
        element(
            "Size",
            "The number of sites along x, y and z, such as `200, 200, 0`.",
            vector("value"),
            defines(Kind.BUILTIN, OPTIONAL, role="size", is_vector=True),
        )
    ),
    implied(
        element(
            "NodeLength",
            "The physical distance between sites. It scales diffusion; positions and volumes stay in sites.",
            scalar("value", "1"),
            defines(Kind.BUILTIN, OPTIONAL, role="node_length"),
        )
    ),
    one(NEIGHBORHOOD),
    optional(BOUNDARY_CONDITIONS),
    optional(DOMAIN),
)

MEMBRANE_LATTICE = element(
    "MembraneLattice",
    "The circle (2D) or sphere (3D) on which every MembraneProperty is stored.",
    one(
        element(
            "Resolution",
            "The number of points around the equator.",
            scalar("value"),
            defines(Kind.BUILTIN, OPTIONAL, role="membrane_size"),
        )
    ),
    implied(
        element(
            "SpaceSymbol",
            "Names the position on the membrane, a unit vector: use its `.phi` and `.theta`.",
            defines(Kind.BUILTIN, "MEM_SPACE", role="membrane_space", is_vector=True),
        )
    ),
)

SPACE = element(
    "Space",
    "The geometry of the model.",
    one(LATTICE),
    implied(
        element(
            "SpaceSymbol",
            "Names the position of the site at hand, a vector in units of sites.",
            defines(Kind.BUILTIN, "SPACE", role="space", is_vector=True),
        )
    ),
    optional(MEMBRANE_LATTICE),
)

TIME = element(
    "Time",
    "The span of the simulation and its random seed.",
    implied(element("StartTime", "The first time point.", scalar("value", "0"), defines(Kind.CONSTANT, OPTIONAL))),
    one(
        element("StopTime", "The last time point.", scalar("value"), defines(Kind.BUILTIN, OPTIONAL, role="stop_time"))
    ),
    implied(element("TimeSymbol", "Names the present time.", defines(Kind.BUILTIN, "TIME", role="time"))),
    optional(element("RandomSeed", "Makes a stochastic model repeatable.", integer("value"))),
    optional(element("StopCondition", "Ends the simulation as soon as it holds.", scalar("<Condition>"))),
    optional(
        element(
            "SaveInterval",
            "The time between checkpoints: 0 saves at the end only, and -1 never.",
            scalar("value"),
            defines(Kind.CONSTANT, OPTIONAL),
        )
    ),
)
