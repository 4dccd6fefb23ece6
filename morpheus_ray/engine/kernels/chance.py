"""Random numbers as hashes of a key and a counter (SplitMix64), so that no generator has state to share or save."""

from typing import Any

import numpy as np

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
FIRST_FACTOR = np.uint64(0xBF58476D1CE4E5B9)
SECOND_FACTOR = np.uint64(0x94D049BB133111EB)
LOW_HALF = np.uint64(0xFFFFFFFF)


def mix(key: Any, counter: Any) -> Any:
    """Takes and gives unsigned 64-bit integers: in kernels, in NumPy and in emitted code."""
    z = key + (counter + np.uint64(1)) * GOLDEN
    z = (z ^ (z >> np.uint64(30))) * FIRST_FACTOR
    z = (z ^ (z >> np.uint64(27))) * SECOND_FACTOR
    return z ^ (z >> np.uint64(31))


def to_unit(bits: Any) -> Any:
    """Uniform between 0 and 1, and never either."""
    return ((bits >> np.uint64(12)) + 0.5) * 2.0**-52


def draw(key: int, counter: int) -> Any:
    return mix(np.uint64(key), np.uint64(counter))


def pick(bits: Any, count: int) -> int:
    """One of `count` choices, from the low 32 bits."""
    return np.int64(((bits & LOW_HALF) * np.uint64(count)) >> np.uint64(32))  # type: ignore[return-value]
