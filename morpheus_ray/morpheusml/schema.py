"""The vocabulary in which elements are declared. The declarations themselves are in `elements/`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, Final

from morpheus_ray.morpheusml.model import Kind


class Type(Enum):
    """The type of an attribute. The comment names the getter of `Element` that returns it."""

    TEXT = "text"  # string
    CHOICE = "choice"  # string, in its canonical spelling
    FLAG = "boolean"  # flag
    INTEGER = "integer"  # integer
    NUMBER = "number"  # number
    TRIPLE = "three numbers"  # vector
    SCALAR = "expression"  # expression
    VECTOR = "vector expression"  # expression
    EITHER = "scalar or vector expression"  # expression
    SYMBOL = "symbol"  # symbol, expression
    VECTOR_SYMBOL = "vector symbol"  # symbol, expression
    ANY_SYMBOL = "scalar or vector symbol"  # symbol, expression
    NEW_SYMBOL = "new symbol"  # symbol, expression
    CELL_TYPE = "cell type"  # cell_type
    CELL_TYPES = "list of cell types"  # cell_types


class Access(Enum):
    READ = auto()
    WRITE = auto()
    UPDATE = auto()  # read, then written


class Lookup(Enum):
    """Where the names in an attribute are looked up."""

    HERE = auto()  # the element's scope
    ANY_SITE = auto()  # the element's scope, but the site may belong to a cell of another type
    GLOBAL = auto()
    NEIGHBOR = auto()  # the global scope; `local.` reaches the element's own
    PAIR = auto()  # the global scope; `cell1.` and `cell2.` reach the types of the two cells


class Opens(Enum):
    """Whether an element has a scope of its own."""

    NOTHING = auto()
    FOR_CHILDREN = auto()
    FOR_ITSELF = auto()  # and for its children


@dataclass(frozen=True)
class Definition:
    """The symbol that an attribute declares."""

    kind: Kind
    is_vector: bool = False
    role: str = ""
    is_inner: bool = False  # it lives in the scope that the element opens, not in the one around it


REQUIRED: Final = "(required)"
OPTIONAL: Final = "(optional)"


@dataclass(frozen=True)
class Attribute:
    """An XML attribute; or, spelled `<Tag>`, a child that holds only text; or, spelled "", the element's text."""

    spelling: str
    type: Type
    default: str = REQUIRED  # the text that stands in when it is left out, or REQUIRED, or OPTIONAL
    access: Access = Access.READ
    lookup: Lookup = Lookup.HERE
    choices: Mapping[str, str] = field(default_factory=dict)  # the canonical spelling, by accepted spelling
    any_case: bool = False
    least: float | None = None
    on: str = ""  # the text-only child that carries this attribute
    defines: Definition | None = None
    supplies: tuple[tuple[str, Definition], ...] = ()  # symbols that exist in this expression alone

    @property
    def name(self) -> str:
        """The key in `Element.values`."""
        return self.spelling.strip("<>")

    @property
    def is_child(self) -> bool:
        return self.spelling.startswith("<")


@dataclass(frozen=True, eq=False)
class Declaration:
    tag: str
    meaning: str
    attributes: tuple[Attribute, ...]
    children: tuple[Child, ...]
    opens: Opens = Opens.NOTHING
    scope_of: str = ""  # the path of an attribute that names the cell type whose scope this element is read in
    is_closed: bool = False  # Morpheus acts on or refuses every child here, so that none may be skipped
    is_output: bool = False  # it may show symbols that only some cell types have
    is_record: bool = False  # saved state, which is skipped if its symbol is gone
    one_of: tuple[str, ...] = ()  # children, of which exactly one is needed
    refuses: Mapping[str, str] = field(default_factory=dict)  # the reason, by the tag of a child
    senses_cells: bool = False  # it depends on where cells are, without naming a symbol
    moves_cells: bool = False


@dataclass(frozen=True)
class Child:
    declaration: Declaration
    is_required: bool = False
    is_repeated: bool = False
    is_implied: bool = False  # when it is left out, the loaded model has one with default values


def element(tag: str, meaning: str, *parts: Attribute | Child, **options: Any) -> Declaration:
    attributes = tuple(part for part in parts if isinstance(part, Attribute))
    return Declaration(tag, meaning, attributes, tuple(part for part in parts if isinstance(part, Child)), **options)


def one(declaration: Declaration) -> Child:
    return Child(declaration, is_required=True)


def optional(declaration: Declaration) -> Child:
    return Child(declaration)


def implied(declaration: Declaration) -> Child:
    return Child(declaration, is_implied=True)


def many(declaration: Declaration) -> Child:
    return Child(declaration, is_repeated=True)


def at_least_one(declaration: Declaration) -> Child:
    return Child(declaration, is_required=True, is_repeated=True)


def text(name: str, default: str = REQUIRED) -> Attribute:
    return Attribute(name, Type.TEXT, default)


def choice(
    name: str,
    options: str,
    default: str = REQUIRED,
    aliases: Mapping[str, str] | None = None,
    any_case: bool = False,
) -> Attribute:
    """`options` are the canonical spellings, separated by `|`."""
    choices = {option: option for option in options.split("|")} | dict(aliases or {})
    return Attribute(name, Type.CHOICE, default, choices=choices, any_case=any_case)


def flag(name: str, default: str = "false", on: str = "") -> Attribute:
    return Attribute(name, Type.FLAG, default, on=on)


def integer(name: str, default: str = REQUIRED, least: int | None = None) -> Attribute:
    return Attribute(name, Type.INTEGER, default, least=least)


def number(name: str, default: str = REQUIRED, least: float | None = None) -> Attribute:
    return Attribute(name, Type.NUMBER, default, least=least)


def triple(name: str, default: str = REQUIRED) -> Attribute:
    return Attribute(name, Type.TRIPLE, default)


def scalar(name: str, default: str = REQUIRED, **options: Any) -> Attribute:
    return Attribute(name, Type.SCALAR, default, **options)


def vector(name: str, default: str = REQUIRED, **options: Any) -> Attribute:
    return Attribute(name, Type.VECTOR, default, **options)


def symbol(name: str, access: Access = Access.READ, default: str = REQUIRED, **options: Any) -> Attribute:
    return Attribute(name, Type.SYMBOL, default, access, **options)


def vector_symbol(name: str, access: Access = Access.READ, default: str = REQUIRED) -> Attribute:
    return Attribute(name, Type.VECTOR_SYMBOL, default, access)


def defines(kind: Kind, default: str = REQUIRED, name: str = "symbol", **options: Any) -> Attribute:
    return Attribute(name, Type.NEW_SYMBOL, default, defines=Definition(kind, **options))


def cell_type(name: str, default: str = REQUIRED) -> Attribute:
    return Attribute(name, Type.CELL_TYPE, default)
