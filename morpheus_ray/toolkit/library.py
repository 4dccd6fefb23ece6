"""The references that one job may read: example models, and the manual of the language."""

from __future__ import annotations

import io
from collections.abc import Collection
from dataclasses import dataclass

from morpheus_ray import papers
from morpheus_ray.bundled import bundled
from morpheus_ray.morpheusml.reference import reference_page
from morpheus_ray.toolkit.folder import RunFolder
from morpheus_ray.toolkit.reading import MAX_CHARS, page_of
from morpheus_ray.toolkit.results import ToolError, ToolResult
from morpheus_ray.toolkit.validation import CompactValidation, validate_model

PREFIX = "references/"
MANUAL_CATEGORY, MANUAL_NAME = "Miscellaneous", "morpheusml-language.md"


class ReferenceList(ToolResult):
    categories: dict[str, list[str]]
    titles: dict[str, str]
    """By category/name."""


class ReferenceText(ToolResult):
    category: str
    name: str
    path: str
    content: str
    truncated: bool = False
    next_offset: int | None = None
    validation: CompactValidation | None = None


@dataclass(frozen=True)
class Library:
    hidden: Collection[str]

    def list(self, category: str | None) -> ReferenceList:
        categories = [_known(category)] if category else papers.CATEGORIES
        titles = {(found.category, found.name): found.title for found in papers.list_references(self.hidden)}
        titles[MANUAL_CATEGORY, MANUAL_NAME] = "The manual: every element, attribute and function that you can use"
        return ReferenceList(
            categories={wanted: [name for place, name in titles if place == wanted] for wanted in categories},
            titles={f"{place}/{name}": title for (place, name), title in titles.items() if place in categories},
        )

    def read_path(self, path: str, max_chars: int = MAX_CHARS, offset: int = 0) -> ReferenceText:
        """By the path that results give; the manual also by its place in the repository."""
        category, _, name = path.removeprefix(PREFIX).partition("/")
        if category == "manual.md":
            category, name = MANUAL_CATEGORY, MANUAL_NAME
        return self.read(category, name, max_chars, offset)

    def read(self, category: str, name: str, max_chars: int = MAX_CHARS, offset: int = 0) -> ReferenceText:
        category, validation = _known(category), None
        if name.casefold().removesuffix(".md") == MANUAL_NAME.removesuffix(".md"):
            category, name, content = MANUAL_CATEGORY, MANUAL_NAME, reference_page()
        elif name.casefold() == f"{category}-examples.md".casefold():  # Morpheus.AI has one such file per category.
            examples = papers.list_references(self.hidden, category)
            content = "\n".join(f"## {example.name}\n\n```xml\n{example.xml}```\n" for example in examples)
        else:
            try:
                example = papers.read_reference(category, name, self.hidden)
            except papers.UnknownReferenceError as error:
                raise ToolError(str(error)) from None
            name, content = example.name, example.xml
            validation = validate_model(content.encode(), name, RunFolder(bundled("references") / category)).compact()
        page = page_of(io.StringIO(content), f"{PREFIX}{category}/{name}", max_chars, offset)
        return ReferenceText(
            category=category,
            name=name,
            path=page.path,
            content=page.text,
            truncated=page.truncated,
            next_offset=page.next_offset,
            validation=validation,
        )


def _known(category: str) -> str:
    for known in papers.CATEGORIES:
        if known.casefold() == category.casefold():
            return known
    raise ToolError(f"There is no category {category!r}. The categories are {', '.join(papers.CATEGORIES)}.")
