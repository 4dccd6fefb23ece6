"""Collects a model's problems, so that one attempt to load it reports them all."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from difflib import get_close_matches

from morpheus_ray.morpheusml.problems import ModelError, Place, Problem

MAX_PROBLEMS = 100
_MAX_REPEATS = 10  # of one warning, lest it crowd out the others
_QUOTED_LENGTH = 80


class Invalid(Exception):
    """A value is wrong. Whoever catches this knows where it stands."""


class Diagnostics:
    def __init__(self, file: str) -> None:
        self.file = file
        self._errors: dict[Problem, None] = {}
        self._warnings: dict[Problem, None] = {}
        self._repeats: Counter[str] = Counter()

    def place(self, line: int) -> Place:
        return Place(self.file, line)

    def error(self, line: int, cause: str) -> None:
        self._errors[Problem(self.place(line), cause)] = None
        if len(self._errors) >= MAX_PROBLEMS:
            raise ModelError(*_by_line(self._errors), Problem(self.place(line), "too many errors to go on"))

    def fatal(self, line: int, cause: str) -> ModelError:
        return ModelError(Problem(self.place(line), cause))

    @property
    def takes_warnings(self) -> bool:
        return len(self._warnings) <= MAX_PROBLEMS

    def warn(self, line: int, cause: str) -> None:
        if self.takes_warnings and self._repeats[cause] < _MAX_REPEATS:
            self._repeats[cause] += 1
            shown = cause if len(self._warnings) < MAX_PROBLEMS else "further warnings are not shown"
            self._warnings[Problem(self.place(line), shown, "warning")] = None

    def finish(self) -> list[Problem]:
        """The warnings of a sound model. They follow the errors of an unsound one, as they often explain them."""
        if self._errors:
            raise ModelError(*_by_line(self._errors), *_by_line(self._warnings))
        return _by_line(self._warnings)


def _by_line(problems: Iterable[Problem]) -> list[Problem]:
    return sorted(problems, key=lambda problem: problem.place.line)


def quoted(text: str) -> str:
    """The model's own text, on one line, short, and without control characters."""
    line = " ".join(text.split())
    return repr(line if len(line) <= _QUOTED_LENGTH else line[: _QUOTED_LENGTH - 3] + "...")


def suggestion(name: str, known: Iterable[str], count: int = 1) -> str:
    """A clause with the nearest valid names, or nothing if none is near."""
    by_folded = {candidate.casefold(): candidate for candidate in known if len(candidate) <= _QUOTED_LENGTH}
    near = get_close_matches(name.casefold()[:_QUOTED_LENGTH], by_folded, count)
    return f"; did you mean {' or '.join(quoted(by_folded[match]) for match in near)}?" if near else ""
