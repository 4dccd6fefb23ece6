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

    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(cause, fix)
        self.cause, self.fix = cause, fix


class Diagnostics:
    def __init__(self, file: str) -> None:
        self.file = file
        self._errors: dict[Problem, None] = {}
        self._warnings: dict[Problem, None] = {}
        self._repeats: Counter[str] = Counter()

    def place(self, line: int) -> Place:
        return Place(self.file, line)

    def error(self, line: int, cause: str, fix: str = "") -> None:
        self._errors[Problem(self.place(line), cause, fix=fix)] = None
        if len(self._errors) >= MAX_PROBLEMS:
            raise self.fatal(line, "too many errors to go on", "mend those above, and try again")

    def invalid(self, line: int, label: str, error: Invalid) -> None:
        self.error(line, f"{label}: {error.cause}", error.fix)

    def fatal(self, line: int, cause: str, fix: str = "") -> ModelError:
        return ModelError(*self.errors, Problem(self.place(line), cause, fix=fix))

    @property
    def errors(self) -> list[Problem]:
        return _by_line(self._errors)

    @property
    def warnings(self) -> list[Problem]:
        return _by_line(self._warnings)

    @property
    def takes_warnings(self) -> bool:
        return len(self._warnings) <= MAX_PROBLEMS

    def warn(self, line: int, cause: str, fix: str = "") -> None:
        if self.takes_warnings and self._repeats[cause] < _MAX_REPEATS:
            self._repeats[cause] += 1
            if len(self._warnings) == MAX_PROBLEMS:
                cause, fix = "further warnings are not shown", "mend those above to see them"
            self._warnings[Problem(self.place(line), cause, "warning", fix)] = None

    def finish(self) -> list[Problem]:
        """The warnings of a sound model. They follow the errors of an unsound one, as they often explain them."""
        if self._errors:
            raise ModelError(*self.errors, *self.warnings)
        return self.warnings


def _by_line(problems: Iterable[Problem]) -> list[Problem]:
    return sorted(problems, key=lambda problem: problem.place.line)


def quoted(text: str) -> str:
    """The model's own text, on one line, short, and without control characters."""
    line = " ".join(text.split())
    return repr(line if len(line) <= _QUOTED_LENGTH else line[: _QUOTED_LENGTH - 3] + "...")


def nearest(name: str, known: Iterable[str], count: int = 1) -> str:
    """A fix with the nearest valid names, or nothing if none is near."""
    by_folded = {candidate.casefold(): candidate for candidate in known if len(candidate) <= _QUOTED_LENGTH}
    near = get_close_matches(name.casefold()[:_QUOTED_LENGTH], by_folded, count)
    return f"did you mean {' or '.join(quoted(by_folded[match]) for match in near)}?" if near else ""


def suggestion(name: str, known: Iterable[str], count: int = 1) -> str:
    """`nearest`, as a clause to append to a message."""
    return f"; {fix}" if (fix := nearest(name, known, count)) else ""


def listed(names: Iterable[str], most: int = 12) -> str:
    distinct = list(dict.fromkeys(names))
    return ", ".join(map(quoted, distinct[:most])) + (", ..." if len(distinct) > most else "")
