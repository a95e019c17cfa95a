"""The compiled scanner of text that holds only bare numbers, such as `-1.5e-3,2`."""

import math

import numpy as np
from numpy.typing import NDArray

from fewbits.core.kernel import kernel

Bytes = NDArray[np.uint8]

_NEWLINE, _ZERO, _PLUS, _MINUS, _E = b"\n0+-e"
_LOWER_CASE = 32
_TEN, _TOO_LONG, _MOST_POWER = np.uint64(10), np.uint64(10**19), 99


def _as_two_doubles(power: int) -> tuple[float, float]:
    """The double nearest to 10^power, and the double nearest to the rest."""
    above, below = 10 ** max(power, 0), 10 ** max(-power, 0)
    top, bottom = (above / below).as_integer_ratio()
    return above / below, (above * bottom - top * below) / (below * bottom)


_POWERS = np.array([_as_two_doubles(power) for power in range(-_MOST_POWER, _MOST_POWER + 1)])


def byte_at(text: Bytes, position: int) -> int:
    # An unsigned index spares Numba's test for a negative one.
    return int(text[np.uint64(position)])


def _digit(text: Bytes, position: int) -> np.uint64:
    """Ten or more if it is no digit."""
    return np.uint64(byte_at(text, position) - _ZERO)


def _append_digits(text: Bytes, position: int, value: np.uint64) -> tuple[np.uint64, int]:
    """`value` stops growing once it is too long."""
    while _digit(text, position) < _TEN:
        value = min(value, _TOO_LONG // _TEN) * _TEN + _digit(text, position)
        position += 1
    return value, position


def _whole_part(text: Bytes, position: int) -> tuple[np.uint64, int]:
    """It has no branch on whether a second digit follows, which no processor can guess."""
    first = _digit(text, position)
    if first >= _TEN:
        return np.uint64(0), position
    second = _digit(text, position + 1)
    two = np.uint64(second < _TEN)
    value = first + two * (first * np.uint64(9) + second)
    return _append_digits(text, position + 1 + int(second < _TEN), value)


def _nearest(digits: np.uint64, power: int) -> float:
    """The double nearest to digits × 10^power, or −1 if that is too close to call.

    A long product is taken to about 100 bits, and must round alike when moved by 2⁻⁹⁰ of itself.
    """
    if digits <= np.uint64(2**53) and -22 <= power <= 0:
        # Doubles hold both numbers exactly.
        return float(np.divide(float(np.int64(digits)), _POWERS[np.uint64(_MOST_POWER - power), 0]))
    high, row = float(digits), np.uint64(power + _MOST_POWER)
    low, scale = float(np.int64(digits - np.uint64(high))), _POWERS[row, 0]
    product = high * scale
    rest = math.fma(high, scale, -product) + (high * _POWERS[row, 1] + low * scale)
    above, below = product + (rest + product * 2.0**-90), product + (rest - product * 2.0**-90)
    return above if above == below else -1.0


@kernel
def scan_numbers(
    text: Bytes, delimiter: int, mark: int, signed: bool, values: NDArray[np.float64]
) -> bool:
    """Fill a row of `values` from each line, with NaN for an empty cell. `text` ends a line.

    It gives up at any other cell, at a sign unless `signed`, and at a row with no number.
    """
    position, width = 0, values.shape[1]
    for row in range(len(values)):
        line_start = position
        for column in range(width):
            # Where the next cell starts is known sooner if no sign need be looked for.
            negative = signed and byte_at(text, position) == _MINUS
            start, power = position + negative, 0
            digits, position = _whole_part(text, start)
            if position == start:
                if negative:
                    return False
                value = math.nan
            else:
                if byte_at(text, position) == mark:
                    start = position + 1
                    digits, position = _append_digits(text, start, digits)
                    power = start - position
                if byte_at(text, position) | _LOWER_CASE == _E:
                    sign = byte_at(text, position + 1)
                    start = position + 1 + ((sign == _MINUS) | (sign == _PLUS))
                    exponent, position = _whole_part(text, start)
                    if position - start > 3:
                        return False
                    power += -int(np.int64(exponent)) if sign == _MINUS else int(np.int64(exponent))
                if position == start or digits >= _TOO_LONG or abs(power) > _MOST_POWER:
                    return False
                value = _nearest(digits, power) if power else float(digits)
                if value < 0:
                    return False
                value *= 1 - 2 * negative
            if byte_at(text, position) != (delimiter if column < width - 1 else _NEWLINE):
                return False
            values[row, column] = value
            position += 1
        if position - line_start == width:
            return False
    return True
