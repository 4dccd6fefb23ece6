"""What is wrong with a model, and where."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Place:
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True)
class Problem:
    place: Place
    cause: str
    severity: Literal["error", "warning"] = "error"
    fix: str = ""

    def __str__(self) -> str:
        return f"{self.place}: {self.severity}: {self.cause}{'; ' if self.fix else ''}{self.fix}"


class ModelError(Exception):
    """A model cannot be loaded or run. The message has one `file:line: error: cause; fix` line per problem."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))
