"""Every element of MorpheusML, declared once. `ROOT` reaches them all."""

from functools import cache

from morpheus_ray.morpheusml.elements import analysis, dynamics, life_cycle, populations, potts, space_time, symbols
from morpheus_ray.morpheusml.schema import (
    OPTIONAL,
    Declaration,
    Opens,
    choice,
    element,
    implied,
    integer,
    many,
    one,
    optional,
    text,
)

_IN_GLOBAL_AND_CELL_TYPE = (
    *symbols.CONSTANTS,
    *symbols.VARIABLES,
    *symbols.FUNCTIONS,
    *dynamics.EQUATIONS,
    dynamics.SYSTEM,
    dynamics.EVENT,
    *dynamics.REPORTERS,
)
_REFUSED = {
    "External": "it runs shell commands, which a model is not allowed to do; run them after the simulation instead",
}

_CHECKPOINT = element(
    "Checkpoint",
    "Written by morpheus-ray at each SaveInterval: the run goes on from the state in `filename`. "
    "Official Morpheus cannot read it.",
    integer("version"),
    text("filename"),
    integer("seed"),
)

GLOBAL = element(
    "Global",
    "Symbols and processes that belong to no cell type. A symbol here is also the default for the cell types that "
    "do not declare their own of that name.",
    *map(many, (symbols.FIELD, symbols.VECTOR_FIELD, symbols.DELAY_VARIABLE, *_IN_GLOBAL_AND_CELL_TYPE)),
    optional(_CHECKPOINT),
    is_closed=True,
    refuses=_REFUSED,
)

CELL_TYPE = element(
    "CellType",
    "The properties and behaviour of a kind of cell. The first type of class `medium` fills the space between cells; "
    "one named `Medium` is added if there is none.",
    text("name"),
    choice("class", "biological|medium"),
    *map(many, (*symbols.PROPERTIES, symbols.DELAY_PROPERTY, symbols.MEMBRANE_PROPERTY, symbols.DELAY_VARIABLE)),
    *map(many, (*_IN_GLOBAL_AND_CELL_TYPE, dynamics.MOTILITY_REPORTER)),
    *map(many, (*potts.SHAPE, *potts.MOTION, *life_cycle.LIFE_CYCLE)),
    opens=Opens.FOR_ITSELF,
    is_closed=True,
    refuses=_REFUSED,
)

ANALYSIS = element(
    "Analysis",
    "What is written and drawn. An output without `time-step` follows its inputs; one with 0 or less writes once, "
    "at the end.",
    *map(many, analysis.OUTPUTS),
    is_closed=True,
    is_output=True,
    refuses=_REFUSED,
)

ROOT = element(
    "MorpheusModel",
    'The root of a model. Write `version="4"`.',
    integer("version", OPTIONAL),
    implied(element("Description", "Words for the reader.", text("<Title>", OPTIONAL), text("<Details>", OPTIONAL))),
    one(space_time.SPACE),
    one(space_time.TIME),
    implied(GLOBAL),
    optional(element("CellTypes", "The kinds of cell, numbered from 0 in this order.", many(CELL_TYPE))),
    optional(potts.CPM),
    optional(populations.CELL_POPULATIONS),
    implied(ANALYSIS),
)


@cache
def parents() -> dict[Declaration, list[Declaration]]:
    """Every declaration, in the order of a model file, with those that may hold it."""
    found: dict[Declaration, list[Declaration]] = {ROOT: []}

    def visit(parent: Declaration) -> None:
        for child in parent.children:
            is_new = child.declaration not in found
            found.setdefault(child.declaration, []).append(parent)
            if is_new:
                visit(child.declaration)

    visit(ROOT)
    return found
