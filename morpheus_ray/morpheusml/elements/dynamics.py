"""Equations, systems, events and reporters: what changes the values of symbols."""

from morpheus_ray.morpheusml.elements.symbols import CONSTANTS, FUNCTIONS, INTERMEDIATES, NOTATION
from morpheus_ray.morpheusml.schema import (
    OPTIONAL,
    Access,
    Lookup,
    Opens,
    at_least_one,
    choice,
    element,
    flag,
    many,
    number,
    one,
    optional,
    scalar,
    symbol,
    vector,
    vector_symbol,
)

TIME_STEP = scalar("time-step", OPTIONAL)
_TARGET = symbol("symbol-ref", Access.WRITE)
_VECTOR_TARGET = vector_symbol("symbol-ref", Access.WRITE)

EQUATIONS = (
    element(
        "Equation",
        "Keeps a symbol equal to an expression of other symbols. To use the symbol's own value, write a Rule.",
        _TARGET,
        scalar("<Expression>"),
    ),
    element("VectorEquation", "An Equation for a vector.", _VECTOR_TARGET, vector("<Expression>"), NOTATION),
)
RULES = (
    element(
        "Rule",
        "Assigns a value at each step or firing. All rules of one parent read the old values, then write together.",
        _TARGET,
        scalar("<Expression>"),
    ),
    element("VectorRule", "A Rule for a vector.", _VECTOR_TARGET, vector("<Expression>"), NOTATION),
)
DIFF_EQN = element(
    "DiffEqn",
    "The rate of change of a symbol; for a Field, its reaction term. `rand_norm` in it is white noise.",
    symbol("symbol-ref", Access.UPDATE),
    scalar("<Expression>"),
    refuses={"Advection": "advection is not supported"},
)
ASSIGNMENTS = tuple(map(many, (*RULES, *CONSTANTS, *INTERMEDIATES, *FUNCTIONS)))

_SOLVER_SPELLINGS = {
    "dormand-prince": (
        "Dormand-Prince [adaptive, O(5)]",
        "adaptive45",
        "adaptive45-dp",
        "runge-kutta-adaptive",
        "runge-kutta-adaptive-DP",
    ),
    "cash-karp": (
        "Cash-Karp [adaptive, O(5)]",
        "Cash-Karp [adative, O(5)]",
        "adaptive45-ck",
        "runge-kutta-adaptive-CK",
    ),
    "bogacki-shampine": ("Bogacki-Shampine [adaptive, O(3)]", "adaptive23", "runge-kutta-adaptive-BS"),
    "runge-kutta": ("Runge-Kutta [fixed, O(4)]", "fixed4", "runge"),
    "heun": ("Heun [fixed, O(2)]", "fixed2"),
    "euler": ("Euler [fixed, O(1)]", "fixed1", "Euler-Maruyama [stochastic, O(1)]", "stochastic"),
}
FIXED_STEP_SOLVERS = ("runge-kutta", "heun", "euler")

SYSTEM = element(
    "System",
    "Differential equations and rules that advance together; their targets must be all global, all per cell or all "
    "per site. `runge-kutta`, `heun` and `euler` need a `time-step`, and only `euler` integrates noise. "
    "`time-scaling` speeds up the system's clock.",
    choice(
        "solver",
        "|".join(_SOLVER_SPELLINGS),
        "dormand-prince",
        {spelling: solver for solver, spellings in _SOLVER_SPELLINGS.items() for spelling in spellings},
    ),
    TIME_STEP,
    scalar("time-scaling", "1"),
    number("solver-eps", "1e-4", least=0),
    many(DIFF_EQN),
    *ASSIGNMENTS,
    opens=Opens.FOR_CHILDREN,
    is_closed=True,
)

LOGGING = element(
    "Logging",
    "Writes a line to a file each time that the parent happens.",
    many(element("Symbol", "A column of the file.", symbol("symbol-ref"))),
)
TRIGGER = choice("trigger", "on-change|when-true", "on-change", {"on change": "on-change", "when true": "when-true"})

EVENT = element(
    "Event",
    "Applies its rules when the condition turns true (`on-change`) or at every check that finds it true "
    "(`when-true`). `history` is the condition's value before the start; a delayed event that is not `persistent` "
    "is dropped if the condition no longer holds.",
    scalar("<Condition>"),
    flag("history", on="Condition"),
    TRIGGER,
    TIME_STEP,
    scalar("delay", "0"),
    choice("compute-time", "on-trigger|on-execution", "on-trigger"),
    flag("persistent", "true"),
    *ASSIGNMENTS,
    optional(LOGGING),
    opens=Opens.FOR_CHILDREN,
    is_closed=True,
)

_OUTPUT = element(
    "Output",
    "The symbol that receives the result. `mapping` reduces many values to one; `discrete` is the commonest value.",
    _TARGET,
    choice("mapping", "average|sum|variance|minimum|maximum|discrete", OPTIONAL),
)
_VECTOR_OUTPUT = element(
    "Output",
    "The vector symbol that receives the result. `mapping` reduces many vectors to one.",
    _VECTOR_TARGET,
    choice("mapping", "average|sum|discrete", OPTIONAL),
)
_SCALING = choice("scaling", "length|cell", "length")

REPORTERS = (
    element(
        "Mapper",
        "Carries a value to another resolution: a field to each cell, or cells or sites to one number. "
        "In a CellType it covers that type's cells only. It runs when its input changes, and ignores `time-step`.",
        TIME_STEP,
        one(element("Input", "What is mapped.", scalar("value"))),
        many(_OUTPUT),
        optional(element("Polarity", "Receives the direction in which the input is greatest.", _VECTOR_TARGET)),
        senses_cells=True,
    ),
    element(
        "VectorMapper",
        "A Mapper for vectors.",
        TIME_STEP,
        one(element("Input", "What is mapped.", vector("value"))),
        many(_VECTOR_OUTPUT),
        senses_cells=True,
    ),
    element(
        "NeighborhoodReporter",
        "Gathers a value from the surroundings of each cell or, in Global, of each site.",
        TIME_STEP,
        one(
            element(
                "Input",
                "Evaluated on the neighbour, so its symbols must exist in every cell type or in Global; `local.x` is "
                "the x of the cell or site itself. It counts once per neighbouring `cell`, or by contact `length`.",
                scalar("value", lookup=Lookup.NEIGHBOR),
                _SCALING,
                flag("noflux-cell-medium"),
            )
        ),
        at_least_one(_OUTPUT),
        senses_cells=True,
    ),
    element(
        "NeighborhoodVectorReporter",
        "A NeighborhoodReporter for vectors.",
        TIME_STEP,
        one(
            element(
                "Input",
                "Evaluated on the neighbour; `local.x` is the x of the cell or site itself.",
                vector("value", lookup=Lookup.NEIGHBOR),
                _SCALING,
                flag("exclude-medium"),
            )
        ),
        at_least_one(_VECTOR_OUTPUT),
        senses_cells=True,
    ),
)

MOTILITY_REPORTER = element(
    "MotilityReporter",
    "Measures how each cell moves.",
    TIME_STEP,
    optional(element("Velocity", "Receives the mean velocity over the last `time-step`.", _VECTOR_TARGET)),
    optional(element("Displacement", "Receives the offset from the cell's first position.", _VECTOR_TARGET)),
    senses_cells=True,
)
