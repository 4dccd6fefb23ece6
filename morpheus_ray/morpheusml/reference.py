"""The reference for writers of models, as Markdown, made from the declarations."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from morpheus_ray.morpheusml.diagnostics import quoted, suggestion
from morpheus_ray.morpheusml.elements import ANALYSIS, CELL_TYPE, GLOBAL, ROOT, parents
from morpheus_ray.morpheusml.elements.populations import POPULATION
from morpheus_ray.morpheusml.functions import CONSTANTS, FUNCTIONS, SHORTHANDS
from morpheus_ray.morpheusml.schema import OPTIONAL, REQUIRED, Access, Attribute, Child, Declaration, Type
from morpheus_ray.morpheusml.scopes import CELL_SYMBOLS

_SECTIONS = (ROOT, GLOBAL, CELL_TYPE, POPULATION, ANALYSIS)  # their children have entries of their own

_LEGEND = """\
# MorpheusML reference

`@name` is an attribute and `<Tag>` a child. `!` marks what is required, `*` what may repeat, and `=` a default.
An attribute without a type is a scalar expression. Any element may have a `name`, `tags` and an `<Annotation>`."""

_EXPRESSIONS = """\
## Expressions

- Operators, tightest first: `^`; the signs `-` and `!`; `* /`; `+ -`; `< <= > >= == !=`; `and`; `or xor`; `c ? a : b`.
  In XML, write `<` as `&lt;`. Always write `*`: `2x` is an error. A truth value is 1 or 0.
- Functions: {plain}; `log` is `ln`. {explained}.
- Also: {shorthands}.
- Constants: {constants}.
- A vector is `x, y, z`, or an expression of vector symbols that is applied to each component, such as `2 * v / v.abs`.
  A vector symbol has the scalar parts `.x .y .z .abs .phi .theta`. With `notation="r,φ,θ"` the three values are polar.
- A name has Latin or Greek letters, digits, `_` and `.`.

## Symbols and scopes

- Time, position and lattice size have the names that TimeSymbol, SpaceSymbol and Size give them.
- Every cell has {cell_symbols}. `cell.center` and `cell.orientation` are vectors.
- Every cell type NAME has `celltype.NAME.id`, to compare with `cell.type`, and `celltype.NAME.size`, its cell count.
- Global, CellType, System, Event, Triggers and Function are scopes; each sees the symbols of those around it.
- A cell type's symbol can be read elsewhere, with the value of the cell at hand, if every cell type has it, the medium
  included, or if Global declares the same name as a default. Analysis needs neither.
- Only a Variable, Property, Field or MembraneProperty, or its vector or delayed form, can be assigned."""


def describe(tag: str) -> str:
    """Each meaning of a tag, with the children that belong to it; for an unknown tag, the nearest ones."""
    wanted = tag.strip("<>/ ").casefold()
    found = [each for each in parents() if each.tag.casefold() == wanted]
    found = found or [each for each in parents() if wanted in _text_children(each)]
    if found:
        return "\n\n".join(map(_entry, found))
    for declaration in parents():
        for refused, reason in declaration.refuses.items():
            if refused.casefold() == wanted:
                return f"{refused} is refused: {reason}."
    return f"There is no element {quoted(tag)}{suggestion(wanted, (each.tag for each in parents()), count=3) or '.'}"


def reference_page(tags: Iterable[str] | None = None) -> str:
    """The syntax of expressions, the built-in symbols, and the given elements or else all."""
    entries = map(_entry, filter(_has_entry, parents())) if tags is None else map(describe, dict.fromkeys(tags))
    return "\n\n".join([_LEGEND, _expressions(), "## Elements", *entries]) + "\n"


def _expressions() -> str:
    named = {name: each for name, each in FUNCTIONS.items() if name.isidentifier()}
    functions = {name: each for name, each in named.items() if name not in ("neg", "not", "and", "or", "xor")}
    return _EXPRESSIONS.format(
        plain=" ".join(
            name if each.arity else f"{name}(a, ...)" for name, each in functions.items() if not each.meaning
        ),
        explained="; ".join(each.meaning for each in functions.values() if each.meaning),
        shorthands=" ".join(SHORTHANDS),
        constants=" ".join(CONSTANTS),
        cell_symbols=", ".join(f"`{name}`" for name in CELL_SYMBOLS),
    )


def _text_children(declaration: Declaration) -> list[str]:
    return [attribute.name.casefold() for attribute in declaration.attributes if attribute.is_child]


def _has_entry(declaration: Declaration) -> bool:
    holders = parents()[declaration]
    return declaration in _SECTIONS or any(holder in _SECTIONS for holder in holders)


def _entry(declaration: Declaration) -> str:
    holders = ", ".join(dict.fromkeys(holder.tag for holder in parents()[declaration]))
    heading = f"### {declaration.tag}" + (f" (in {holders})" if holders else "")
    return "\n".join([heading, _summary(declaration), *_nested(declaration, "", set())])


def _nested(declaration: Declaration, indent: str, seen: set[Declaration]) -> Iterator[str]:
    for child in (child.declaration for child in declaration.children):
        is_common = any(holder in _SECTIONS for holder in parents()[child]) or child in _SECTIONS
        if child not in seen and not is_common:
            seen.add(child)
            yield f"{indent}- **{child.tag}**: {_summary(child)}"
            yield from _nested(child, indent + "  ", seen)


def _summary(declaration: Declaration) -> str:
    parts = [*map(_attribute, declaration.attributes), *map(_child, declaration.children)]
    return declaration.meaning + (f" `{'; '.join(parts)}`" if parts else "")


def _attribute(attribute: Attribute) -> str:
    name = attribute.spelling if attribute.is_child else f"@{attribute.name}" if attribute.name else "content"
    if attribute.on:
        name = f"{attribute.on}/{name}"
    kind = "" if attribute.type is Type.SCALAR else attribute.type.value
    if attribute.choices:
        kind = "|".join(dict.fromkeys(attribute.choices.values()))
    if attribute.access is not Access.READ:
        kind = f"assigned {kind}"
    mark = {REQUIRED: "!", OPTIONAL: ""}.get(attribute.default, f'="{attribute.default}"')
    return f"{name}{mark} {kind}".rstrip()


def _child(child: Child) -> str:
    return f"<{child.declaration.tag}>{'!' * child.is_required}{'*' * child.is_repeated}"
