"""Tables of numbers as text that reads back exactly."""

from __future__ import annotations

import numpy as np
import orjson
from numpy.typing import ArrayLike

_NOT_FINITE = np.array([b"nan", b"inf", b"-inf"], object)


def format_rows(table: ArrayLike, separator: bytes = b"\t") -> bytes:
    """One line per row, each number in the fewest digits that keep its value."""
    rows = np.ascontiguousarray(table, np.float64)
    if not rows.size:
        return b""
    text = orjson.dumps(rows.ravel(), option=orjson.OPT_SERIALIZE_NUMPY)[1:-1] + b","
    if b"n" in text:  # JSON spells NaN and both infinities as null
        odd = rows[~np.isfinite(rows)]
        text = text.replace(b"null", b"%b") % tuple(_NOT_FINITE[(odd > 0) + 2 * (odd < 0)])
    letters = np.frombuffer(text, np.uint8).copy()
    ends = np.flatnonzero(letters == ord(","))
    letters[ends] = ord(separator)
    letters[ends[rows.shape[1] - 1 :: rows.shape[1]]] = ord("\n")
    whole = ends[(letters[ends - 1] == ord("0")) & (letters[ends - 2] == ord("."))]
    letters[whole - 1] = letters[whole - 2] = 0  # marks each trailing ".0" for deletion
    return letters.tobytes().translate(None, b"\0")
