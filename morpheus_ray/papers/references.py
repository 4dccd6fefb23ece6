"""The example models in references/, and which of them is most like a paper."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from lxml import etree

from morpheus_ray.bundled import bundled
from morpheus_ray.papers.similarity import similarities

CATEGORIES = ("CPM", "PDE", "ODE", "Multiscale", "Miscellaneous")


class UnknownReferenceError(ValueError):
    """The message lists what there is instead. A hidden reference is reported like one that does not exist."""


@dataclass(frozen=True)
class Reference:
    category: str
    name: str
    """The file's name, such as `cell_sorting.xml`."""
    title: str
    description: str = field(repr=False)
    xml: str = field(repr=False)

    @property
    def path(self) -> str:
        """Its place under references/, which is also how a paper names it to hide it."""
        return f"{self.category}/{self.name}"


def list_references(hidden: Collection[str] = (), category: str | None = None) -> list[Reference]:
    """Every reference whose path is not in `hidden`, by category and name."""
    if category is not None and category.casefold() not in map(str.casefold, CATEGORIES):
        raise UnknownReferenceError(f"There is no category {category!r}. The categories are {', '.join(CATEGORIES)}.")
    return [
        reference
        for reference in _library()
        if reference.path not in hidden and (category is None or reference.category.casefold() == category.casefold())
    ]


def read_reference(category: str, name: str, hidden: Collection[str] = ()) -> Reference:
    """Case and the `.xml` ending are optional."""
    references = list_references(hidden, category)
    for reference in references:
        if reference.name.casefold() in (name.casefold(), f"{name.casefold()}.xml"):
            return reference
    names = ", ".join(reference.name for reference in references)
    raise UnknownReferenceError(f"There is no reference {name!r} in {category}. It has: {names or 'none'}.")


def rank_references(
    paper_text: str, focus: str | None = None, hidden: Collection[str] = ()
) -> list[tuple[Reference, float]]:
    """Each reference with its similarity from 0 to 1, best first. The focus counts as much as the whole paper."""
    references = list_references(hidden)
    summaries = [f"{reference.title}. {reference.description}" for reference in references]
    by_query = [similarities(query, summaries) for query in ([paper_text, focus] if focus else [paper_text])]
    scores = [sum(values) / len(values) for values in zip(*by_query, strict=True)]
    return sorted(zip(references, scores, strict=True), key=lambda pair: -pair[1])


def closest_reference(paper_text: str, focus: str | None = None, hidden: Collection[str] = ()) -> Reference:
    """With nothing to go by, as for a scanned paper without a focus, this is the first reference."""
    ranked = rank_references(paper_text, focus, hidden)
    if not ranked:
        raise UnknownReferenceError("Every reference is hidden from this paper.")
    return ranked[0][0]


@cache
def _library() -> tuple[Reference, ...]:
    root = bundled("references")
    return tuple(_load(path) for category in CATEGORIES for path in sorted((root / category).glob("*.xml")))


def _load(path: Path) -> Reference:
    model = etree.fromstring(path.read_bytes(), etree.XMLParser(resolve_entities=False, no_network=True))
    title, details = (" ".join(model.findtext(f"Description/{tag}", "").split()) for tag in ("Title", "Details"))
    return Reference(path.parent.name, path.name, title, details, path.read_text(encoding="utf-8"))
