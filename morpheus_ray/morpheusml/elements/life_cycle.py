"""What creates, removes, retypes and swaps cells while a simulation runs."""

from dataclasses import replace

from morpheus_ray.morpheusml.elements.dynamics import ASSIGNMENTS, LOGGING, TIME_STEP, TRIGGER
from morpheus_ray.morpheusml.model import Kind
from morpheus_ray.morpheusml.schema import (
    OPTIONAL,
    Access,
    Lookup,
    Opens,
    cell_type,
    choice,
    defines,
    element,
    flag,
    number,
    optional,
    scalar,
    symbol,
    vector,
)

_CONDITION = scalar("<Condition>")

TRIGGERS = element(
    "Triggers",
    "Rules that are applied once to each cell that the parent has just made or changed.",
    *ASSIGNMENTS,
    opens=Opens.FOR_CHILDREN,
    is_closed=True,
)

LIFE_CYCLE = (
    element(
        "CellDivision",
        "Splits a cell into two that inherit its properties. `minor` cuts along the short axis, `major` along the "
        "long one, and `oriented` across `orientation`. In Triggers, the `daughterID` symbol is 1 or 2. "
        "From file version 5 on, `trigger` defaults to `on-change`.",
        _CONDITION,
        choice("division-plane", "major|minor|random|oriented"),
        vector("orientation", OPTIONAL),
        replace(TRIGGER, default="when-true"),
        defines(Kind.LOCAL, OPTIONAL, name="daughterID", is_inner=True),
        choice("write-log", "none|csv|celltype-csv|dot|celltype-dot|newick", "none"),
        optional(TRIGGERS),
        optional(LOGGING),
        opens=Opens.FOR_CHILDREN,
        moves_cells=True,
    ),
    element(
        "CellDeath",
        "Removes a cell when the condition holds; it is checked every Monte Carlo step.",
        _CONDITION,
        optional(
            element(
                "Shrinkage",
                "Sets the `target-volume` symbol to 0 instead, and removes the cell once it is down to "
                "`remove-volume`.",
                symbol("target-volume", Access.UPDATE),
                scalar("remove-volume", "3"),
                choice(
                    "replace-with",
                    "medium|longest interface|random neighbor|random neighbor weighted by interface",
                    "medium",
                ),
            )
        ),
        optional(LOGGING),
        moves_cells=True,
    ),
    element(
        "ChangeCellType",
        "Gives a cell another type when the condition holds. Properties of the same name carry over, "
        "and Triggers sees the new type's symbols.",
        _CONDITION,
        cell_type("newCellType"),
        TIME_STEP,
        optional(replace(TRIGGERS, scope_of="../newCellType")),
        optional(LOGGING),
        moves_cells=True,
    ),
    element(
        "AddCell",
        "Adds `Count` one-site cells per Monte Carlo step, at sites drawn with the weights `Distribution`. "
        "A fraction is a probability.",
        scalar("<Count>"),
        scalar("<Distribution>", lookup=Lookup.ANY_SITE),
        flag("overwrite"),
        optional(TRIGGERS),
        optional(LOGGING),
        moves_cells=True,
    ),
    element(
        "InsertMedium",
        "Each Monte Carlo step, turns one site beside a random enclosed cell into medium, so that a sheet can tear.",
        scalar("<Condition>", "1"),
        moves_cells=True,
    ),
    element(
        "FlipCellMotion",
        "Swaps a one-site cell with another within the distance `neighborhood` when the condition holds.",
        _CONDITION,
        scalar("time-step"),
        number("neighborhood", "2", least=1),
        moves_cells=True,
    ),
)
