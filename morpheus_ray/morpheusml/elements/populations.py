"""The cells that exist at the start."""

from morpheus_ray.morpheusml.elements.symbols import BOUNDARY, BOUNDARY_TYPE, NOTATION, SAVED_VALUES
from morpheus_ray.morpheusml.schema import (
    OPTIONAL,
    Access,
    Lookup,
    at_least_one,
    cell_type,
    choice,
    element,
    flag,
    integer,
    many,
    number,
    one,
    optional,
    scalar,
    symbol,
    text,
    triple,
    vector,
    vector_symbol,
)

_COUNT = scalar("number-of-cells")
_CENTER = vector("center")
_RADIUS = scalar("radius")
_ROTATION = vector("rotation", OPTIONAL)
_TARGET = symbol("symbol-ref", Access.WRITE)
_VECTOR_TARGET = vector_symbol("symbol-ref", Access.WRITE)

_SHAPES = (
    element("Sphere", "A disc or a ball.", _CENTER, _RADIUS),
    element("Box", "A rectangle or cuboid from its lowest corner.", vector("origin"), vector("size"), _ROTATION),
    element("Ellipsoid", "An ellipse or ellipsoid with the half-axes `axes`.", _CENTER, vector("axes"), _ROTATION),
    element(
        "Cylinder",
        "A bar from `origin` along the vector `length`. With `radius2` it tapers.",
        vector("origin"),
        vector("length"),
        _RADIUS,
        scalar("radius2", OPTIONAL),
    ),
    element("Hexagon", "A hexagon, or in 3D a prism.", _CENTER, _RADIUS, scalar("height", OPTIONAL), _ROTATION),
    element("Point", "A single site.", _CENTER),
)

_INITIALIZERS = (
    element(
        "InitCircle",
        "Seeds one-site cells in a disc or ball.",
        _COUNT,
        choice("mode", "regular|random"),
        one(element("Dimensions", "The disc or ball.", _CENTER, _RADIUS)),
    ),
    element(
        "InitRectangle",
        "Seeds one-site cells in a rectangle or cuboid. `random-offset` jitters a regular pattern.",
        _COUNT,
        choice("mode", "regular|random|grid"),
        scalar("random-offset", "0"),
        one(element("Dimensions", "The lowest corner and the extent.", vector("origin"), vector("size"))),
    ),
    element(
        "InitCellObjects",
        "Places cells of given shapes. Where they overlap, the nearer (`distance`) or the earlier (`order`) wins.",
        choice("mode", "distance|order", "distance"),
        at_least_one(
            element(
                "Arrangement",
                "Repeats a shape `repetitions` times along x, y and z, `displacements` apart.",
                vector("repetitions", "1, 1, 1"),
                vector("displacements", "1, 1, 1"),
                scalar("random_displacement", "0"),
                *map(many, _SHAPES),
                is_closed=True,
            )
        ),
    ),
    element("InitCellLattice", "Puts one cell on every site, as for a cellular automaton."),
    element(
        "InitHexLattice",
        "Tiles a hexagonal lattice with small hexagonal cells.",
        choice("mode", "left|right", "left"),
        number("randomness", "0"),
    ),
    element(
        "InitDistribute",
        "Seeds one-site cells with a density proportional to `probability`.",
        _COUNT,
        scalar("probability", lookup=Lookup.ANY_SITE),
        choice("mode", "regular|random", "regular"),
    ),
    element("InitPoissonDisc", "Seeds up to `number-of-cells` one-site cells at random, evenly spaced.", _COUNT),
    element("InitVoronoi", "Gives each free site to the nearest of the cells placed so far."),
    element(
        "TIFFReader",
        "Makes one cell of each non-zero value in a TIFF, which is centred unless `offset` is given.",
        text("filename"),
        triple("offset", OPTIONAL),
        flag("keepIDs"),
    ),
    element(
        "CSVReader",
        "Seeds a one-site cell for each row `name,x,y[,z]` of a file.",
        text("filename"),
        vector("scaling", "1, 1, 1"),
    ),
)

_CELL = element(
    "Cell",
    "One cell, with its sites as `x,y,z;x,y,z;...`. Checkpoints hold these.",
    integer("id", OPTIONAL, least=0),
    text("<Nodes>", OPTIONAL),
    text("<Center>", OPTIONAL),
    many(element("PropertyData", "The saved value of a Property.", _TARGET, number("value"), is_record=True)),
    many(element("PropertyVectorData", "A saved PropertyVector.", _VECTOR_TARGET, triple("value"), is_record=True)),
    many(element("VDoublePropertyData", "What PersistentMotion remembers.", text("symbol-ref"), triple("value"))),
    many(element("DelayPropertyData", "Saved `(time,value)` pairs.", _TARGET, text("value"), is_record=True)),
    many(element("MembranePropertyData", "A saved MembraneProperty.", _TARGET, *SAVED_VALUES, is_record=True)),
)

POPULATION = element(
    "Population",
    "Cells of one type, placed by its children in order. Without a CPM, cells that have no position are added "
    'to reach `size`; with one, write `size="0"`.',
    cell_type("type"),
    scalar("size", "1"),
    *map(many, _INITIALIZERS),
    many(_CELL),
    many(element("InitProperty", "The initial value of a property in these cells.", _TARGET, scalar("<Expression>"))),
    many(
        element(
            "InitVectorProperty",
            "The initial value of a PropertyVector in these cells.",
            _VECTOR_TARGET,
            vector("<Expression>"),
            NOTATION,
        )
    ),
    scope_of="type",
    is_closed=True,
)

CELL_POPULATIONS = element(
    "CellPopulations",
    "The cells that exist at the start.",
    many(POPULATION),
    many(element("BoundaryValue", "The medium type beyond an edge.", BOUNDARY, cell_type("value"), BOUNDARY_TYPE)),
    optional(element("InitialValue", "The medium type that fills the lattice at first.", cell_type("value"))),
)
