"""Runs every check on one model."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from os import PathLike, fspath
from pathlib import Path

import numpy as np

from morpheus_ray.morpheusml import ModelError, Place, Problem
from morpheus_ray.morpheusml.diagnostics import MAX_PROBLEMS, Diagnostics
from morpheus_ray.morpheusml.document import read_document, source_lines
from morpheus_ray.morpheusml.loading import draft_model, read_model_file
from morpheus_ray.toolkit.checking import official_behaviour, official_spelling, pitfalls
from morpheus_ray.toolkit.checking.cell_sizes import cell_sizes
from morpheus_ray.toolkit.checking.rehearsal import missing_files, rehearse
from morpheus_ray.toolkit.checking.report import Category, Finding, Report
from morpheus_ray.toolkit.checking.set_up_fixes import with_fix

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
        found.update(dict.fromkeys(islice(problems, 2 * MAX_PROBLEMS + 2), category))

    add("language", [*errors, *model.warnings])
    add("set-up", missing := missing_files(model))
    written = read_document(text, Diagnostics(name))
    add("newer-release", _placed(name, official_spelling.newer_features(written)))
    add("newer-release", official_behaviour.newer_symbols(model))
    is_for_2_2 = not written.attributes.get("version", "").startswith("5")
    if is_for_2_2:
        add("official", _placed(name, official_spelling.refusals(written)))
        add("official", _placed(name, official_spelling.character_codes(source_lines(text))))
    for pitfall in (pitfalls.shadowed_symbols, pitfalls.equation_cycles, pitfalls.overwritten_values):
        add("misleading", pitfall(model))
    if not any(error.cause.startswith("Analysis") for error in errors):
        add("misleading", pitfalls.no_output(model))
    if not errors:
        add("misleading", pitfalls.undying_rings(model))
    if is_for_2_2 and not errors:
        add("official", official_behaviour.divergences(model))

    with np.errstate(all="ignore"):
        rehearsal = rehearse(model, errors + missing, thorough)
        add("set-up", rehearsal.problems)
        if world := rehearsal.world:
            try:
                add("official", official_behaviour.geometry(world) if is_for_2_2 else ())
                add("misleading", pitfalls.uneven_intervals(world))
                add("misleading", pitfalls.endless_diffusion(world))
                add("misleading", cell_sizes(world) if rehearsal.is_whole and not errors else ())
            except ModelError as error:
                add("set-up", map(with_fix, error.problems))
    return _report(name, text, found, rehearsal.unchecked)


def _placed(name: str, remarks: Iterable[official_spelling.Remark]) -> Iterator[Problem]:
    return (Problem(Place(name, line), cause, "warning", fix) for line, cause, fix in remarks)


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
