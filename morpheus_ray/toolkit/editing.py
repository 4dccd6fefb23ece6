"""Small patches to a model's text. One that could mean two things is refused."""

from __future__ import annotations

import difflib
import re
from collections.abc import Sequence

from pydantic import BaseModel, ConfigDict, Field

from morpheus_ray.toolkit.results import ToolError

LINES_SHOWN = 10
LINE_CHARS = 200


class Edit(BaseModel):
    model_config = ConfigDict(extra="forbid")

    old: str = Field(description="Text that is in the model exactly once. Any run of white space matches any other.")
    new: str = Field(description="What takes its place. To insert, repeat the old text in it.")
    replace_all: bool = Field(False, description="Replace every occurrence instead.")


def apply_edits(text: str, edits: Sequence[Edit]) -> str:
    """Each edit sees the result of those before it."""
    for number, edit in enumerate(edits, 1):
        try:
            text = _apply(text, edit)
        except ToolError as error:
            raise ToolError(f"Edit {number} of {len(edits)}: {error} Nothing was changed.") from None
    return text


def _apply(text: str, edit: Edit) -> str:
    words = edit.old.split()
    if not words:
        raise ToolError("old is empty. To insert, give the text beside the place, and repeat it in new.")
    # White space at either end still counts, so that " k " does not match inside "k2".
    before, after = r"(?<!\S)" * edit.old[0].isspace(), r"(?!\S)" * edit.old[-1].isspace()
    body = before + r"\s++".join(map(re.escape, words)) + after
    starts = [match.start() for match in re.finditer(f"(?={body})", text)]  # Overlapping matches are ambiguous too.
    if not starts:
        raise ToolError(f"old is not in the model.{_nearest(text, edit.old)}")
    if len(starts) > 1 and not edit.replace_all:
        lines = ", ".join(str(text.count("\n", 0, start) + 1) for start in starts[:LINES_SHOWN])
        raise ToolError(
            f"old is in the model {len(starts)} times, on lines {lines}{', ...' * (len(starts) > LINES_SHOWN)}. "
            "Give more of the text around it, or set replace_all."
        )
    # The model keeps its own white space around the match, so the copy of it in `new` goes.
    leading, trailing = edit.old[: -len(edit.old.lstrip())], edit.old[len(edit.old.rstrip()) :]
    new = edit.new.removeprefix(leading).removesuffix(trailing).replace("\r\n", "\n")
    return re.sub(body, lambda _: new, text)


def _nearest(text: str, old: str) -> str:
    """The model's line that is most like the first line of `old` that it lacks."""
    numbers = {" ".join(line.split())[:LINE_CHARS]: number for number, line in enumerate(text.split("\n"), 1)}
    flat = " ".join(text.split())
    wanted = (" ".join(line.split()) for line in old.splitlines())
    missing = next((line for line in wanted if line not in flat), None)
    if missing is None:
        return " Each of its lines is, but not in this order or not side by side: a comment may lie between."
    near = difflib.get_close_matches(missing[:LINE_CHARS], numbers, n=1, cutoff=0.4)
    return f" The nearest is line {numbers[near[0]]}: {near[0]}" if near else " Read it with read_file_text."
