"""Tables of numbers as text that reads back exactly."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import orjson
from numpy.typing import ArrayLike, NDArray

from morpheus_ray.engine.kernels.text import tabulate
from morpheus_ray.engine.native.cache import Bound


class Lines(NamedTuple):
    values: NDArray[np.float64]
    breaks: NDArray[np.uint8]  # how many line breaks follow each value

    @classmethod
    def of_table(cls, table: ArrayLike, gaps: ArrayLike = 0) -> Lines:
        """A line for each row along the last axis, followed by as many blank ones as `gaps` has for it."""
        rows = np.asarray(table, np.float64)
        breaks = np.zeros(rows.shape, np.uint8)
        if rows.size:
            breaks[..., -1] = np.add(gaps, 1)
        return cls(rows.ravel(), breaks.ravel())

    def text(self, separator: bytes = b"\t") -> bytes:
        """Each number in the fewest digits that keep its value."""
        if not len(self.values):
            return b""
        json = np.frombuffer(orjson.dumps(self.values, option=orjson.OPT_SERIALIZE_NUMPY), np.uint8)
        text = np.empty(len(json) + int(self.breaks.sum()), np.uint8)
        return text[: Bound(tabulate, json, *self, text)(len(self.values), ord(separator))].tobytes()


def format_rows(table: ArrayLike, separator: bytes = b"\t") -> bytes:
    return Lines.of_table(table).text(separator)
