"""A loaded model: elements with typed attributes, and expressions whose names are bound to scoped symbols."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from morpheus_ray.morpheusml.problems import ModelError, Place, Problem

if TYPE_CHECKING:
    from morpheus_ray.morpheusml.schema import Declaration

T = TypeVar("T")
Vector = tuple[float, float, float]
Component = Literal["x", "y", "z", "abs", "phi", "theta"]


class Granularity(IntEnum):
    """What a value varies over. An expression is as fine as its finest symbol."""

    GLOBAL = 0
    CELL = 1
    MEMBRANE = 2
    SITE = 3


class Kind(Enum):
    CONSTANT = auto()  # Constant, ConstantVector
    VARIABLE = auto()  # Variable, VariableVector, DelayVariable
    PROPERTY = auto()  # Property, PropertyVector, DelayProperty
    FIELD = auto()  # Field, VectorField
    MEMBRANE = auto()  # MembraneProperty
    FUNCTION = auto()  # Function, VectorFunction: `element.expression("Expression")` is the body
    LOCAL = auto()  # given a value by the element that opens its scope: Parameter, Intermediate, daughterID
    BUILTIN = auto()  # supplied by the simulator; `role` says which
    COMPOSITE = auto()  # declared in cell types and seen from outside: the cell at hand picks the variant


@dataclass(eq=False)
class Symbol:
    name: str
    kind: Kind
    scope: Scope = field(repr=False)
    granularity: Granularity
    is_vector: bool = False
    element: Element | None = field(default=None, repr=False)  # its declaration
    description: str = ""
    role: str = ""  # of a builtin: "time", "space", "cell.volume", "celltype.size", ...
    parameters: tuple[Symbol, ...] = ()  # of a function
    variants: dict[Element, Symbol] = field(default_factory=dict, repr=False)  # of a composite, by CellType
    default: Symbol | None = field(default=None, repr=False)  # of a composite: serves the other cell types


@dataclass(eq=False)
class Scope:
    parent: Scope | None = field(repr=False)
    cell_type: Element | None = None  # the CellType that this scope is, or lies in
    symbols: dict[str, Symbol] = field(default_factory=dict)

    def find(self, name: str) -> Symbol | None:
        return self.symbols.get(name) or (self.parent.find(name) if self.parent else None)


@dataclass(frozen=True)
class Number:
    value: float


@dataclass(frozen=True)
class Read:
    """A scalar symbol, or one component of a vector symbol. A function symbol takes arguments."""

    symbol: Symbol
    component: Component | None = None
    arguments: tuple[Term, ...] = ()
    side: Literal["", "local", "cell1", "cell2"] = ""  # whose value, where two places or cells are in play


@dataclass(frozen=True)
class Call:
    """An operator or built-in function: + - * / ^ neg not and or xor < <= > >= == != if, sin, rand_uni, ..."""

    function: str
    arguments: tuple[Term, ...]


Term = Number | Read | Call


@dataclass(frozen=True, eq=False)
class Expression:
    """One term for a scalar, three for a vector: `2 * v` is already expanded to `2 * v.x, 2 * v.y, 2 * v.z`."""

    text: str
    terms: tuple[Term, ...]
    place: Place
    reads: frozenset[Symbol]  # the stored and built-in symbols that it depends on, through functions and composites
    granularity: Granularity
    is_random: bool


@dataclass(eq=False)
class Element:
    """An XML element, checked against its declaration, with defaults filled in.

    The getters take an attribute's name, or the tag of a child that holds only text (`Expression`, `Order`),
    or "" for the element's own text. An attribute that names a symbol serves both `symbol` and `expression`.
    """

    tag: str
    place: Place
    scope: Scope = field(repr=False)  # where its expressions are read
    parent: Element | None = field(default=None, repr=False)
    children: list[Element] = field(default_factory=list, repr=False)
    values: dict[str, Any] = field(default_factory=dict, repr=False)
    declaration: Declaration | None = field(default=None, repr=False)

    def has(self, name: str) -> bool:
        return name in self.values

    def string(self, name: str) -> str:
        return self._value(name, str)

    def flag(self, name: str) -> bool:
        return self._value(name, bool)

    def integer(self, name: str) -> int:
        return self._value(name, int)

    def number(self, name: str) -> float:
        return self._value(name, float)

    def vector(self, name: str) -> Vector:
        x, y, z = self._value(name, tuple)
        return x, y, z

    def expression(self, name: str) -> Expression:
        return self._value(name, Expression)

    def symbol(self, name: str) -> Symbol:
        term = self.expression(name).terms[0]
        assert isinstance(term, Read)
        return term.symbol

    def cell_type(self, name: str) -> Element:
        return self._value(name, Element)

    def cell_types(self, name: str) -> list[Element]:
        return self._value(name, list)

    def find(self, path: str) -> Element | None:
        return next(iter(self.find_all(path)), None)

    def find_all(self, path: str) -> list[Element]:
        """The descendants at a path of tags, such as `Space/Lattice`."""
        found = [self]
        for tag in path.split("/"):
            found = [child for parent in found for child in parent.children if child.tag == tag]
        return found

    def child(self, path: str) -> Element:
        """A descendant that the declarations require."""
        return self.find_all(path)[0]

    def walk(self) -> Iterator[Element]:
        yield self
        for child in self.children:
            yield from child.walk()

    def error(self, cause: str, fix: str = "") -> ModelError:
        return ModelError(Problem(self.place, f"{self.tag}: {cause}", fix=fix))

    def warning(self, cause: str, fix: str = "") -> Problem:
        return Problem(self.place, f"{self.tag}: {cause}", "warning", fix)

    def _value(self, name: str, expected: type[T]) -> T:
        value = self.values[name]
        assert isinstance(value, expected), f"{self.tag}/@{name} is not declared as {expected.__name__}"
        return value


@dataclass(eq=False)
class Model:
    root: Element
    folder: Path  # where side files are looked for
    cell_types: list[Element]  # in order of their ids
    symbols: list[Symbol]  # of every scope; one comes after those that its initial value reads
    warnings: list[Problem]
    is_after_2_2: bool = False  # the file shows that it was written for a later release of Morpheus than 2.2
