"""Pictures, image stacks, statistics and the model graph."""

from morpheus_ray.morpheusml.elements.dynamics import TIME_STEP
from morpheus_ray.morpheusml.elements.logger import (
    FILE_NUMBERING,
    LIMITS,
    LOG_COMMANDS,
    LOGGER,
    TERMINAL_ALIASES,
    TERMINALS,
)
from morpheus_ray.morpheusml.schema import (
    OPTIONAL,
    Access,
    Attribute,
    Type,
    at_least_one,
    cell_type,
    choice,
    element,
    flag,
    implied,
    integer,
    many,
    number,
    optional,
    scalar,
    symbol,
    text,
    triple,
    vector,
)

_COLOR_RANGE = (
    scalar("min", OPTIONAL),
    scalar("max", OPTIONAL),
    optional(
        element(
            "ColorMap",
            "Colours by value, blended in between.",
            flag("adaptive-range", "true"),
            many(element("Color", "A gnuplot colour name, such as `light-blue`.", number("value"), text("color"))),
        )
    ),
)
_ANCHOR = choice("center", "midpoint|origin", "midpoint")
_COARSENING = integer("coarsening", "1", least=1)

_LAYERS = (
    element(
        "Field",
        "Colours each site by an expression.",
        scalar("symbol-ref"),
        *_COLOR_RANGE,
        _COARSENING,
        integer("isolines", OPTIONAL, least=0),
        flag("surface", "true"),
    ),
    element(
        "VectorField",
        "Draws an arrow at every `coarsening`-th site.",
        vector("value"),
        integer("style", "1", least=0),
        _ANCHOR,
        _COARSENING,
        text("color", "black"),
    ),
    element(
        "Cells",
        "Draws the cells, coloured by `value`. A field is shown site by site and a membrane property on the rim, "
        'whatever `flooding` says; Morpheus needs `flooding="false"` for a field.',
        scalar("value", "cell.type"),
        *_COLOR_RANGE,
        number("opacity", "1", least=0),
        flag("flooding", "true"),
        flag("per-frame-range"),
        senses_cells=True,
    ),
    element(
        "CellLabels",
        "Writes a value on each cell.",
        Attribute("value", Type.EITHER),
        number("fontsize", OPTIONAL, least=0),
        text("fontcolor", "black"),
        integer("precision", OPTIONAL, least=0),
        flag("scientific"),
    ),
    element(
        "CellArrows", "Draws a vector on each cell.", vector("orientation"), integer("style", "3", least=0), _ANCHOR
    ),
    element("CellLinks", "Draws the springs of MechanicalLink.", text("color", "black"), senses_cells=True),
)

GNUPLOTTER = element(
    "Gnuplotter",
    "Draws the lattice every `time-step` as `plot_<time>.png`, with one panel per Plot.",
    TIME_STEP,
    scalar("condition", OPTIONAL),
    flag("decorate", "true"),
    FILE_NUMBERING,
    LOG_COMMANDS,
    implied(
        element(
            "Terminal",
            "The image format, and its size in pixels.",
            choice("name", TERMINALS, "png", TERMINAL_ALIASES),
            triple("size", OPTIONAL),
            flag("persist"),
        )
    ),
    at_least_one(
        element(
            "Plot",
            "One panel. Of a 3D lattice it shows the plane z = `slice`.",
            text("title", OPTIONAL),
            integer("slice", OPTIONAL, least=0),
            *map(optional, _LAYERS),
        )
    ),
)

HISTOGRAM_LOGGER = element(
    "HistogramLogger",
    "Writes how cell properties are distributed.",
    TIME_STEP,
    integer("number-of-bins", "10", least=1),
    *LIMITS,
    flag("normalized"),
    flag("logarithmic-bins"),
    flag("logarithmic-freq"),
    at_least_one(
        element(
            "Column",
            "A symbol to count.",
            symbol("symbol-ref"),
            cell_type("celltype", OPTIONAL),
            text("label", OPTIONAL),
            scope_of="celltype",
        )
    ),
    optional(
        element(
            "Plot",
            "Draws the histogram; the limits are those of the frequency axis.",
            choice("terminal", TERMINALS, "png", TERMINAL_ALIASES),
            *LIMITS,
            LOG_COMMANDS,
        )
    ),
)

_CHANNEL = element(
    "Channel",
    "A symbol to store at each site. `outline` keeps only the surfaces of cells, and `no-outline` blanks them.",
    symbol("symbol-ref"),
    cell_type("celltype", OPTIONAL),
    *LIMITS,
    flag("scale"),
    flag("outline"),
    flag("no-outline"),
    flag("exclude-medium"),
    scope_of="celltype",
)

_STACKS = (
    element(
        "TiffPlotter",
        "Writes the lattice as a TIFF stack; with `timelapse`, all times go into one file.",
        TIME_STEP,
        choice("format", "guess|8bit|16bit|32bit", "guess"),
        flag("compression", "true"),
        flag("timelapse", "true"),
        flag("OME-header", "true"),
        at_least_one(_CHANNEL),
        optional(
            element(
                "CropToCell",
                "Writes a small stack around each of these cells, such as `1,4-8`.",
                text("cell-ids"),
                integer("padding", "0", least=0),
            )
        ),
    ),
    element(
        "VtkPlotter",
        "Writes the lattice as legacy VTK files.",
        TIME_STEP,
        choice("mode", "binary|ascii", "binary"),
        at_least_one(_CHANNEL),
    ),
)

_TRACKERS = (
    element(
        "DisplacementTracker",
        "Writes how far each cell of a type is from its start, and the population's mean squared displacement.",
        TIME_STEP,
        cell_type("celltype"),
        senses_cells=True,
    ),
    element(
        "ContactLogger",
        "Writes the length of each contact between two cells, and if asked how long it has lasted.",
        TIME_STEP,
        cell_type("celltype-from", OPTIONAL),
        cell_type("celltype-to", OPTIONAL),
        flag("ignore-medium", "true"),
        flag("log-duration"),
        senses_cells=True,
    ),
    element(
        "CellTracker",
        "Writes the track of every cell, in the format of a tracking tool.",
        TIME_STEP,
        choice("format", "ISBI 2012 (XML)|MTrackJ (MDF)", "ISBI 2012 (XML)"),
        senses_cells=True,
    ),
    element(
        "ClusteringTracker",
        "Writes the sizes of the clusters of touching cells of the listed types.",
        TIME_STEP,
        Attribute("celltype", Type.CELL_TYPES),
        scalar("exclude", "0"),
        optional(
            element("ClusterID", "Receives the number of the cell's cluster.", symbol("symbol-ref", Access.WRITE))
        ),
        scope_of="celltype",
        senses_cells=True,
    ),
)

MODEL_GRAPH = element(
    "ModelGraph",
    "Draws which parts of the model read and write which symbols, as `model_graph.<format>`.",
    choice("format", "dot|svg|png|pdf", "png"),
    flag("reduced"),
    text("include-tags", OPTIONAL),
    text("exclude-symbols", OPTIONAL),
)

OUTPUTS = (GNUPLOTTER, LOGGER, HISTOGRAM_LOGGER, *_STACKS, *_TRACKERS, MODEL_GRAPH)
