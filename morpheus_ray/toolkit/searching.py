"""Finding the few lines of the manual and the examples that answer a question."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Collection, Sequence

from pydantic import BaseModel

from morpheus_ray import papers
from morpheus_ray.morpheusml.reference import describe, reference_page
from morpheus_ray.papers.similarity import similarities
from morpheus_ray.toolkit.results import ToolError, ToolResult

SNIPPET_LINES = 16
MAX_NAMES = 20
SAME_MEANING = {
    r"divid\w*|mitos\w*|prolifer\w*": "division",
    r"die[sd]?|dying|apopto\w*": "death",
    r"mov[ei]\w*|migrat\w*|motil\w*": "motion",
    r"adhe\w*|stick\w*": "adhesion",
    r"cells?|models?": "",
}
MEASURING = """\
## Measurements

They can be joined by arithmetic, and a global symbol stands for its value. `cells`, `others` and `where` are conditions
in which a cell type's name is true for its cells: `A`, `A or B`, `B and p > 1`; without one, all cells count. `of` is
an expression. A value is taken at the end, or `at=` a time, `50%` or `start`. From `speed` on they take `since=` and
`until=` instead, and `of` is itself a measurement. Lengths are in sites."""


class Entry(BaseModel):
    name: str
    manual: str
    example: str | None = None
    example_path: str | None = None


class Entries(ToolResult):
    legend: str
    entries: list[Entry]


class ExampleHit(BaseModel):
    path: str
    title: str
    lines: list[str]
    """Those that are most like the query, with their numbers."""


class Hits(ToolResult):
    examples: list[ExampleHit]
    elements: list[str]
    message: str


def look_up(names: str, hidden: Collection[str]) -> Entries:
    wanted = list(dict.fromkeys(re.findall(r"[\w.-]+", names)))
    if not 0 < len(wanted) <= MAX_NAMES:
        raise ToolError(f"Give 1 to {MAX_NAMES} names, such as 'CellDivision, Chemotaxis'.")
    legend, *sections = re.split(r"\n\n(?=## )", reference_page([]))
    entries = []
    for name in wanted:
        manual = _measurements() if name.casefold() == "measurements" else describe(name)
        if not manual.startswith("#"):  # No element, but it may be a function, a built-in symbol or a section's title.
            mention = re.compile(rf"(?<![\w.]){re.escape(name)}(?![\w.]*\w)", re.IGNORECASE)
            manual = "\n\n".join(section for section in sections[:-1] if mention.search(section)) or manual
        entries.append(_with_example(Entry(name=name, manual=manual), hidden))
    return Entries(legend=legend.partition("\n\n")[2], entries=entries)


def _measurements() -> str:
    from morpheus_ray.measurements import MEASUREMENTS

    return "\n".join([MEASURING, *(f"- {each.usage}: {each.meaning}" for each in MEASUREMENTS.values())])


def _with_example(entry: Entry, hidden: Collection[str]) -> Entry:
    """The shortest use in an example, with the comment above it."""
    tag = re.escape(entry.name)
    use = re.compile(
        rf"^(?: *<!--(?:(?!-->).)*-->\n)?(?: *<{tag}(?: [^>]*)?/>|( *)<{tag}(?: [^>]*)?>(?:[^\n]*?|.*?\n\1)</{tag}>)",
        re.MULTILINE | re.DOTALL | re.IGNORECASE,
    )
    uses = [(found[0], each.path) for each in papers.list_references(hidden) if (found := use.search(each.xml))]
    if uses:
        text, path = min(uses, key=lambda found: ("<!--" not in found[0], len(found[0])))
        lines = textwrap.dedent(text).split("\n")
        entry.example = "\n".join(lines[:SNIPPET_LINES] + ["..."] * (len(lines) > SNIPPET_LINES))
        entry.example_path = f"references/{path}"
    return entry


def search(query: str, limit: int, hidden: Collection[str]) -> Hits:
    examples = papers.list_references(hidden)
    texts = [f"{each.title} {each.description} {each.xml}" for each in examples]
    hits = [_hit(examples[index], query) for index in _best(query, texts, limit)]
    entries = reference_page().split("\n### ")[1:]
    elements = [
        textwrap.shorten(entries[index].replace("\n", ": ", 1).partition(" `@")[0].partition(" `<")[0], 240)
        for index in _best(query, entries, limit)
    ]
    found = "Read an example with read_file_text(path), and an element with lookup_element."
    nothing = "Nothing matches. Try other words for the mechanism, or list_references."
    return Hits(examples=hits, elements=elements, message=found if hits or elements else nothing)


def _hit(example: papers.Reference, query: str) -> ExampleHit:
    lines = example.xml.split("\n")
    shown = [f"{index + 1}: {lines[index].strip()}" for index in sorted(_best(query, lines, 3))]
    return ExampleHit(path=f"references/{example.path}", title=example.title, lines=shown)


def _best(query: str, texts: Sequence[str], count: int) -> list[int]:
    scores = similarities(_in_words(query), [_in_words(text) for text in texts])
    return sorted((index for index, score in enumerate(scores) if score > 0), key=lambda index: -scores[index])[:count]


def _in_words(text: str) -> str:
    """So that "divide" finds CellDivision."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub(r"</\w+>", " ", text)).casefold()
    for pattern, word in SAME_MEANING.items():
        text = re.sub(rf"\b(?:{pattern})\b", word, text)
    return text
