"""Elements that declare a symbol."""

from morpheus_ray.morpheusml.elements.space_time import SIDES
from morpheus_ray.morpheusml.model import Kind
from morpheus_ray.morpheusml.schema import (
    OPTIONAL,
    Declaration,
    Opens,
    choice,
    defines,
    element,
    flag,
    integer,
    many,
    number,
    optional,
    scalar,
    text,
    triple,
    vector,
)

NOTATION = choice("notation", "x,y,z|r,φ,θ|φ,θ,r", "x,y,z", {"orthogonal": "x,y,z"})


def _scalar_and_vector(tag: str, kind: Kind, meaning: str) -> tuple[Declaration, Declaration]:
    return (
        element(tag, meaning, defines(kind), scalar("value")),
        element(f"{tag}Vector", f"Like {tag}, for a vector.", defines(kind, is_vector=True), vector("value"), NOTATION),
    )


CONSTANTS = _scalar_and_vector("Constant", Kind.CONSTANT, "A value that is computed once and never changes.")
VARIABLES = _scalar_and_vector(
    "Variable", Kind.VARIABLE, "One changing value, starting at `value`. In a CellType all its cells share it."
)
PROPERTIES = _scalar_and_vector(
    "Property", Kind.PROPERTY, "A changing value per cell. `value` is evaluated for each cell, so it may be random."
)
INTERMEDIATES = _scalar_and_vector(
    "Intermediate", Kind.LOCAL, "A named subexpression, computed before the rules and rates that use it."
)

DELAY_VARIABLE = element(
    "DelayVariable",
    "A Variable that shows what was assigned `delay` ago; the delay may change. "
    "`value`, which may depend on time, is its history.",
    defines(Kind.VARIABLE),
    scalar("value"),
    scalar("delay"),
)
DELAY_PROPERTY = element(
    "DelayProperty",
    "A Property that shows what was assigned `delay` ago; the delay may change. "
    "`value`, which may depend on time, is its history.",
    defines(Kind.PROPERTY),
    scalar("value"),
    scalar("delay"),
)

PARAMETER = element("Parameter", "An argument of the function, in the order of the call.", defines(Kind.LOCAL))
FUNCTIONS = (
    element(
        "Function",
        "An expression that is evaluated wherever it is used. Without parameters it needs no parentheses.",
        defines(Kind.FUNCTION),
        scalar("<Expression>"),
        many(PARAMETER),
        opens=Opens.FOR_ITSELF,
    ),
    element(
        "VectorFunction",
        "A Function that gives a vector.",
        defines(Kind.FUNCTION, is_vector=True),
        vector("<Expression>"),
        NOTATION,
        many(PARAMETER),
        opens=Opens.FOR_ITSELF,
    ),
)

DIFFUSION = element(
    "Diffusion",
    "Spreads the quantity with the coefficient `rate`, in squared length per time. `well-mixed` evens it out at once.",
    scalar("rate", "0"),
    flag("well-mixed"),
)
SAVED_VALUES = (
    text("", OPTIONAL),
    text("filename", OPTIONAL),
    choice("encoding", "ascii|base64|binary|tiff", OPTIONAL),
    integer("word-size", OPTIONAL, least=1),
    integer("index", "0", least=0),
)
DATA = element("Data", "The values saved in a checkpoint, as text or in a file.", *SAVED_VALUES)
TIFF_VALUES = element(
    "TIFFReader",
    "Takes the initial values from a TIFF. Integer pixels are mapped to 0..1; all are multiplied by `scaleToMax`.",
    text("filename"),
    triple("offset", OPTIONAL),
    number("scaleToMax", "1"),
)
BOUNDARY = choice("boundary", f"{SIDES}|domain", any_case=True)
BOUNDARY_TYPE = choice("type", "value|constant|noflux|flux", "value")
_NO_REDUCTION = {"Reduction": "a field that covers only one edge of the lattice is not supported"}

FIELD = element(
    "Field",
    "A changing value per lattice site. `value` is evaluated at each site, so it may depend on position or be random.",
    defines(Kind.FIELD),
    scalar("value", "0"),
    scalar("time-step", OPTIONAL),
    optional(DIFFUSION),
    many(
        element(
            "BoundaryValue",
            "The value, or the influx, at an edge that is not periodic. A `type` other than `value` overrides the "
            "lattice's.",
            BOUNDARY,
            scalar("value"),
            BOUNDARY_TYPE,
        )
    ),
    optional(TIFF_VALUES),
    optional(DATA),
    refuses=_NO_REDUCTION,
)
VECTOR_FIELD = element(
    "VectorField",
    "A changing vector per lattice site.",
    defines(Kind.FIELD, is_vector=True),
    vector("value", "0, 0, 0"),
    many(element("BoundaryValue", "The vector at an edge that is not periodic.", BOUNDARY, vector("value"))),
    optional(DATA),
    refuses=_NO_REDUCTION,
)
MEMBRANE_PROPERTY = element(
    "MembraneProperty",
    "A value that varies around the surface of each cell. It needs a MembraneLattice in Space.",
    defines(Kind.MEMBRANE),
    scalar("value", "0"),
    optional(DIFFUSION),
    optional(TIFF_VALUES),
    optional(DATA),
)
