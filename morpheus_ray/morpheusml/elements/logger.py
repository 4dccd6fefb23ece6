"""The Logger and its plots."""

from morpheus_ray.morpheusml.elements.dynamics import TIME_STEP
from morpheus_ray.morpheusml.schema import (
    OPTIONAL,
    Attribute,
    Type,
    at_least_one,
    cell_type,
    choice,
    element,
    flag,
    implied,
    many,
    number,
    one,
    optional,
    scalar,
    symbol,
    text,
    triple,
)

FILE_NUMBERING = choice("file-numbering", "time|sequential", "time")
LOG_COMMANDS = flag("log-commands")
TERMINALS = "png|jpeg|gif|svg|pdf|postscript|screen"
TERMINAL_ALIASES = {"jpg": "jpeg", "eps": "postscript"} | dict.fromkeys(
    ("windows", "wxt", "aqua", "qt", "x11"), "screen"
)
LIMITS = (scalar("minimum", OPTIONAL), scalar("maximum", OPTIONAL))

_SYMBOL = element("Symbol", "A scalar symbol, or one component of a vector.", symbol("symbol-ref"))
_COLUMN = element("Symbol", "A symbol to log; a vector gives three columns.", Attribute("symbol-ref", Type.ANY_SYMBOL))
_AXIS = (*LIMITS, flag("logarithmic"))
_COLOR_BAR = element(
    "Color-bar",
    "The symbol that is shown as colour.",
    *_AXIS,
    choice("palette", "default|hot|afmhot|ocean|grv|rainbow|gray", OPTIONAL),
    flag("reverse-palette"),
    one(_SYMBOL),
)
_FIGURE = (
    scalar("time-step", "-1"),
    text("title", OPTIONAL),
    FILE_NUMBERING,
    LOG_COMMANDS,
    implied(
        element(
            "Terminal",
            "The image format, and its size in pixels.",
            choice("terminal", TERMINALS, "png", TERMINAL_ALIASES),
            triple("plot-size", OPTIONAL),
        )
    ),
)

_RANGE = element(
    "Range",
    "The part of the log that is drawn.",
    optional(
        element(
            "Time",
            "The times that are drawn; mode `history` goes back by `history`.",
            choice("mode", "all|since last plot|history|current", "all"),
            scalar("history", OPTIONAL),
        )
    ),
    optional(
        element(
            "Data",
            "The rows that are drawn.",
            scalar("first-line", OPTIONAL),
            scalar("last-line", OPTIONAL),
            scalar("increment", OPTIONAL),
        )
    ),
)

_PLOT = element(
    "Plot",
    "A graph of logged symbols, drawn every `time-step`, or only at the end if that is not positive.",
    *_FIGURE,
    one(element("X-axis", "The symbol along x.", *_AXIS, one(_SYMBOL))),
    one(element("Y-axis", "The symbols along y.", *_AXIS, at_least_one(_SYMBOL))),
    optional(_COLOR_BAR),
    optional(_RANGE),
    implied(
        element(
            "Style",
            "How the data are drawn.",
            choice("style", "points|lines|linespoints", "points"),
            number("point-size", "1", least=0),
            number("line-width", "1", least=0),
            flag("grid"),
            flag("decorate", "true"),
        )
    ),
)

_TEXT_OUTPUT = element(
    "TextOutput",
    "The log file: `logger.csv` unless it is named, and tab-separated by default.",
    text("file-name", OPTIONAL),
    choice("file-format", "csv|matrix", OPTIONAL),
    choice("separator", "tab|comma|semicolon", "tab"),
    flag("header", "true"),
    flag("header-guarding", "true"),
    choice("file-separation", "none|time|cell|time+cell", "none"),
    FILE_NUMBERING,
)

_RESTRICTION = element(
    "Restriction",
    "Logs only some of the cells or sites.",
    scalar("condition", OPTIONAL),
    flag("exclude-medium", OPTIONAL),
    flag("domain-only"),
    optional(element("Celltype", "Only cells of this type; its symbols come into scope.", cell_type("celltype"))),
    optional(element("Cells", "Only these cells, such as `1,4-8`.", text("cell-ids"))),
    optional(element("Slice", "Only the sites at `value` along `axis`.", choice("axis", "x|y|z"), scalar("value"))),
)

LOGGER = element(
    "Logger",
    "Writes symbols to a table every `time-step`: a row per time, cell or site, as the finest symbol needs.",
    TIME_STEP,
    one(element("Input", "The columns.", flag("force-node-granularity"), flag("include-boundary"), many(_COLUMN))),
    implied(
        element(
            "Output",
            "Where the table goes.",
            implied(_TEXT_OUTPUT),
            refuses={"HDF5Output": "only TextOutput is supported"},
        )
    ),
    optional(_RESTRICTION),
    optional(
        element(
            "Plots",
            "Graphs of the table.",
            many(_PLOT),
            many(element("SurfacePlot", "A heat map of a logged field or membrane.", *_FIGURE, one(_COLOR_BAR))),
        )
    ),
    scope_of="Restriction/Celltype/celltype",
)
