"""Runs every check on one model."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from os import PathLike, fspath
from pathlib import Path

import numpy as np

from morpheus_ray.morpheusml import ModelError, Problem
from morpheus_ray.morpheusml.document import source_lines
from morpheus_ray.morpheusml.loading import draft_model, read_model_file
from morpheus_ray.toolkit.checking.rehearsal import missing_files, rehearse
from morpheus_ray.toolkit.checking.report import Category, Finding, Report

LONGEST_SOURCE = 200

_Found = dict[Problem, Category]


def check_file(path: str | PathLike[str], *, thorough: bool = False) -> Report:
    """Never raises for a bad or missing model. `thorough` lifts the limits that keep a check quick."""
    try:
        content = read_model_file(path)
    except ModelError as error:
        return _report(fspath(path), "", dict.fromkeys(error.problems, "language"), [])
    return check_text(content, fspath(path), Path(path).absolute().parent, thorough=thorough)


def check_text(text: str | bytes, name: str = "model.xml", folder: Path = Path(), *, thorough: bool = False) -> Report:
    """Like `check_file`. Messages call the text `name`, and its side files are looked for in `folder`."""
    try:
        model, errors = draft_model(text, name, folder)
    except ModelError as error:
        return _report(name, text, dict.fromkeys(error.problems, "language"), [])
    found: _Found = {}

    def add(category: Category, problems: Iterable[Problem]) -> None:
        found.update(dict.fromkeys(problems, category))

    add("language", [*errors, *model.warnings])
    add("set-up", missing := missing_files(model))
    with np.errstate(all="ignore"):
        rehearsal = rehearse(model, errors + missing, thorough)
        add("set-up", rehearsal.problems)
    return _report(name, text, found, rehearsal.unchecked)


def _report(name: str, text: str | bytes, found: Mapping[Problem, Category], unchecked: list[str]) -> Report:
    lines = source_lines(text) if found else []
    ordered = sorted(found, key=lambda problem: (problem.severity, problem.place.line))
    findings = (
        Finding(
            name,
            each.place.line,
            each.severity,
            found[each],
            _printable(each.cause),
            _printable(each.fix),
            _source(lines, each.place.line),
        )
        for each in ordered
    )
    return Report(name, tuple(findings), tuple(unchecked))


def _source(lines: list[str], number: int) -> str:
    line = lines[number - 1].strip() if 0 < number <= len(lines) else ""
    return _printable(line if len(line) <= LONGEST_SOURCE else line[: LONGEST_SOURCE - 3] + "...")


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
