"""Turns a JSON array of numbers into the lines of a table."""

import math

from morpheus_ray.engine.native.signature import F64, U8, entry

COMMA, POINT, ZERO, NEWLINE, CLOSING = b",.0\n]"
MINUS, LETTER_A, LETTER_F, LETTER_I, LETTER_N = b"-afin"


def spell_odd(text: U8, end: int, value: float) -> int:
    """Replaces the "null" before `end`, by which JSON spells NaN and both infinities. Gives the new end."""
    text[end - 4] = MINUS
    at = end - 4 + (value < 0)
    if math.isnan(value):
        text[at], text[at + 1], text[at + 2] = LETTER_N, LETTER_A, LETTER_N
    else:
        text[at], text[at + 1], text[at + 2] = LETTER_I, LETTER_N, LETTER_F
    return at + 3


@entry
def tabulate(json: U8, values: F64, breaks: U8, text: U8, count: int, separator: int) -> int:
    """Each value is followed by its number of line breaks, or else by the separator. Gives the length of the text."""
    read, end = 1, 0
    for n in range(count):
        while json[read] != COMMA and json[read] != CLOSING:
            text[end] = json[read]
            read, end = read + 1, end + 1
        read += 1
        if not math.isfinite(values[n]):
            end = spell_odd(text, end, values[n])
        elif json[read - 2] == ZERO and json[read - 3] == POINT:
            end -= 2
        text[end] = separator
        for k in range(breaks[n]):
            text[end + k] = NEWLINE
        end += max(breaks[n], 1)
    return end
