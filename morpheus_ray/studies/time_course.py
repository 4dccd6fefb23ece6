"""Reads measured data from a CSV file, as spreadsheets save it."""

from __future__ import annotations

import csv
import io
import json
import math
import re
from collections.abc import Iterable
from pathlib import Path

from morpheus_ray.morpheusml.diagnostics import quoted
from morpheus_ray.studies.errors import StudyError

MOST_BYTES = 16 * 2**20
MOST_TITLE_ROWS = 50
_DELIMITERS = "\t;,|"
_MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")
_LIKE_A_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,' ]*(e[-+]?\d+)?%?")
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]?$)")  # but not an error of a spreadsheet, such as #DIV/0!
_GROUPED = {mark: rf"[-+]?[1-9]\d{{0,2}}([{mark}' ]\d{{3}})+" for mark in ".,"}
_OTHER_MARK = {".": ",", ",": "."}

Row = tuple[int, list[str]]  # with its line


def read_columns(path: Path, wanted: Iterable[str] | None = None) -> dict[str, list[float]]:
    """The numbers under each heading; NaN where one is missing. With `wanted`, other columns may hold anything."""
    delimiter, (heading_line, headings), body = _table(path)
    names = {*map(simplified, wanted or ())}
    for line, cells in body:
        if stray := [cell for index, cell in enumerate(cells) if cell and index >= len(headings)]:
            hint = "; numbers with a decimal comma need semicolons between them" if delimiter == "," else ""
            raise StudyError(f"{path}:{line}: {quoted(stray[0])} has no heading in line {heading_line}{hint}")
    chosen = {
        index: heading
        for index, heading in enumerate(headings)
        if heading and (wanted is None or is_time(heading) or simplified(heading) in names or not any(headings[:index]))
    }
    if len({*chosen.values()}) < len(chosen):
        raise StudyError(f"{path}:{heading_line}: two columns have the same heading; put replicates in further rows")
    texts = {
        heading: [(line, _tidy(cells[index]) if index < len(cells) else "") for line, cells in body]
        for index, heading in chosen.items()
    }
    if wanted is None:  # remarks are no data
        texts = {name: cells for name, cells in texts.items() if is_time(name) or any(_is_numeric(x) for _, x in cells)}
    mark = _decimal_mark(path, [each for column in texts.values() for each in column], delimiter)
    return {
        heading: [_number(path, line, heading, text, mark) for line, text in column]
        for heading, column in texts.items()
    }


def simplified(heading: str) -> str:
    """Without its unit, as in `Time (h)` or `n [mM]`, and whatever its case."""
    return re.sub(r"\s+\([^()]*\)$|\s*\[[^\[\]]*\]$", "", heading.strip()).casefold()


def is_time(heading: str) -> bool:
    return re.fullmatch(r"t|time(?![^\W_]).*", simplified(heading)) is not None


def _tidy(cell: str) -> str:
    return " ".join(
        cell.lower().replace("\N{MINUS SIGN}", "-").replace("\N{RIGHT SINGLE QUOTATION MARK}", "'").split()
    ).replace(" %", "%")


def _is_numeric(cell: str) -> bool:
    return _LIKE_A_NUMBER.fullmatch(_tidy(cell)) is not None


def _table(path: Path) -> tuple[str, Row, list[Row]]:
    """The headings are the last row of two or more words before the numbers. Anything above is a title."""
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise StudyError(f"{path} cannot be read: {error.strerror}") from None
    if len(content) > MOST_BYTES:
        raise StudyError(f"{path} is larger than {MOST_BYTES >> 20} MB")
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise StudyError(f"{path} is a workbook; save the sheet as CSV")
    text = content.decode(json.detect_encoding(content), errors="replace").rstrip("\x1a")
    for delimiter in _DELIMITERS:
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
        try:
            rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader if "".join(cells).strip()]
        except csv.Error as error:
            raise StudyError(f"{path}:{reader.line_num}: {error}") from None
        heading = None
        for index, (_, cells) in enumerate(rows[:MOST_TITLE_ROWS]):
            numbers, filled = sum(map(_is_numeric, cells)), sum(map(bool, cells))
            if heading is not None and numbers:
                body = [row for row in rows[index:] if row[1] != heading[1] and not _COMMENT.match(row[1][0])]
                return delimiter, heading, body
            if (
                filled > 1
                and not numbers
                and not (heading and any(map(is_time, heading[1])) and not any(map(is_time, cells)))
            ):
                heading = rows[index]
    raise StudyError(f"{path} has no table: it needs a row of headings, such as 'time,n', and rows of numbers below")


def _reads_with(text: str, mark: str) -> bool:
    whole = rf"({_GROUPED[_OTHER_MARK[mark]]}|[-+]?\d*)"
    return re.fullmatch(rf"{whole}([{mark}]\d*)?(e[-+]?\d+)?%?", text) is not None


def _decimal_mark(path: Path, cells: list[tuple[int, str]], delimiter: str) -> str:
    """One number that can be read only one way settles it for the file. Else the delimiter does, if it can."""
    marked = [(line, text) for line, text in cells if re.search("[.,]", text) and _is_numeric(text)]
    for _, text in marked:
        if len(possible := [mark for mark in ".," if _reads_with(text, mark)]) == 1:
            return possible[0]
    usual = "," if delimiter == ";" else "."
    for line, text in marked:
        if usual not in text and _reads_with(text, usual):
            cause = f"{quoted(text)} could have a thousands separator or decimals"
            raise StudyError(f"{path}:{line}: {cause}; save the numbers without separators, or with a fourth decimal")
    return usual


def _number(path: Path, line: int, heading: str, text: str, mark: str) -> float:
    if text in _MISSING:
        return math.nan
    if _is_numeric(text) and _reads_with(text, mark):
        number = float(re.sub(rf"[{_OTHER_MARK[mark]}' %]", "", text).replace(mark, "."))
        if math.isfinite(number):
            return number / 100 if text.endswith("%") else number
    fix = f"this file's decimal mark is '{mark}'" if _is_numeric(text) else "correct it, or empty the cell"
    raise StudyError(f"{path}:{line}: {quoted(text)} under {quoted(heading)} is not a number; {fix}")
