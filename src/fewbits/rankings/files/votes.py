"""The compiled scanner of PrefLib's vote lines, such as `13: 1,{4,3},2`."""

import numpy as np
from numpy.typing import NDArray

from fewbits.core.kernel import kernel
from fewbits.rankings.orders import Floats, Ints

Bytes = NDArray[np.uint8]

FINE, BAD_COUNT, BAD_ORDER, UNKNOWN_ITEM, REPEATED_ITEM = range(5)
_NEWLINE, _SPACE, _TAB, _COMMA, _OPEN, _CLOSE, _ZERO, _POINT, _PLUS, _E = b"\n \t,{}0.+e"
_LOWER_CASE = 32
_HUGE = 10**17


def _at(text: Bytes, position: int) -> int:
    # An unsigned index spares Numba's test for a negative one.
    return int(text[np.uint64(position)])


def _skip_space(text: Bytes, position: int) -> int:
    while _at(text, position) == _SPACE or _at(text, position) == _TAB:
        position += 1
    return position


def _digits(text: Bytes, position: int, value: int) -> tuple[int, int]:
    """Append the digits at `position` to `value`, which stops growing once it is huge."""
    while _ZERO <= _at(text, position) <= _ZERO + 9:
        value = min(value, _HUGE) * 10 + (_at(text, position) - _ZERO)
        position += 1
    return value, position


def _count(text: Bytes, start: int) -> tuple[int, int]:
    """A whole number, in digits or as in 1.5e+06, or else −1."""
    value, position = _digits(text, start, 0)
    if position == start:
        return -1, position
    decimals = 0
    if _at(text, position) == _POINT:
        value, end = _digits(text, position + 1, value)
        decimals, position = end - position - 1, end
    if _at(text, position) | _LOWER_CASE != _E:
        return (-1 if decimals else value), position
    start = position + 1 + (_at(text, position + 1) == _PLUS)
    power, position = _digits(text, start, 0)
    if position == start or value >= _HUGE or not decimals <= power < 18:
        return -1, position
    for _ in range(power - decimals):
        value = min(value, _HUGE) * 10
    return value, position


@kernel
def scan_votes(
    text: Bytes,
    position: int,
    line: int,
    separator: int,
    first_id: int,
    items: int,
    orders: Ints,
    tied: NDArray[np.bool_],
    weights: Floats,
    lines: Ints,
) -> tuple[int, int, int, int]:
    """Fill the arrays with the votes from `position` on, until they are full or a line is bad.

    `text` ends with a line feed. `orders` holds −1s, and has room for the longest line's items.
    Returns the rows filled, the position and the line reached, and `FINE` or the fault there.
    """
    row, listed_in = 0, np.full(items, -1)
    while position < len(text) and row < len(orders):
        position = _skip_space(text, position)
        if _at(text, position) != _NEWLINE:
            count, position = _count(text, position)
            position = _skip_space(text, position)
            if count < 0 or _at(text, position) != separator:
                return row, position, line, BAD_COUNT
            position = _skip_space(text, position + 1)
            length, in_braces, more = 0, False, _at(text, position) != _NEWLINE
            while more:
                ties = in_braces
                if _at(text, position) == _OPEN and not in_braces:
                    position, in_braces = _skip_space(text, position + 1), True
                item, end = _digits(text, position, 0)
                item -= first_id
                if end == position:
                    return row, position, line, BAD_ORDER
                if not 0 <= item < items:
                    return row, position, line, UNKNOWN_ITEM
                if listed_in[np.uint64(item)] == row:
                    return row, position, line, REPEATED_ITEM
                listed_in[np.uint64(item)] = row
                orders[row, np.uint64(length)], tied[row, np.uint64(length)] = item, ties
                length, position = length + 1, _skip_space(text, end)
                if _at(text, position) == _CLOSE and in_braces:
                    position, in_braces = _skip_space(text, position + 1), False
                more = _at(text, position) == _COMMA
                if more:
                    position = _skip_space(text, position + 1)
            if in_braces or _at(text, position) != _NEWLINE:
                return row, position, line, BAD_ORDER
            weights[row], lines[row] = count, line
            row += 1
        position, line = position + 1, line + 1
    return row, position, line, FINE
