"""A ranking's number below items!, which is Σ V[j]·j! around the order 0, 1, 2, …"""

import math

import numpy as np

from fewbits.core.kernel import kernel
from fewbits.core.linking import prebuilt
from fewbits.core.primitives import ones
from fewbits.rankings.columns import COLUMNS, Columns
from fewbits.rankings.inversions import encode
from fewbits.rankings.orders import Ints, inverse

# The bits of a digit. Doubles can then divide two digits by one exactly, and in vector code.
DIGIT = 25
MOST_ITEMS_IN_A_WORD = 20
_FACTORIALS = np.array([math.factorial(j) for j in range(MOST_ITEMS_IN_A_WORD)])


@kernel
def to_word(ranks: Ints) -> int:
    """The number of a ranking of at most `MOST_ITEMS_IN_A_WORD` items."""
    number, seen = 0, 0
    for j in range(len(ranks)):
        rank = ranks[j] & 63
        number, seen = number + ones(seen >> rank) * _FACTORIALS[j], seen | 1 << rank
    return number


@prebuilt
def to_number(ranks: Ints, positions: Ints, digits: int) -> Ints:
    """The lowest digit first. It uses `ranks` up. `positions` is 0, 1, 2, …"""
    number, v = np.empty(digits, np.int64), ranks
    if len(ranks) < 64:
        seen = 0
        for j in range(len(ranks)):
            rank = ranks[j] & 63
            v[j], seen = ones(seen >> rank), seen | 1 << rank
    else:
        encode(inverse(ranks), positions, v)
    j, used = len(v) - 1, 0
    while j > 0:
        # Horner's rule, for as many entries at once as a digit can be multiplied by in a word.
        factor, carry = 1, 0
        while j > 0 and factor * (j + 1) < 1 << 62 - DIGIT:
            factor, carry, j = factor * (j + 1), carry * (j + 1) + v[np.uint64(j)], j - 1
        digit = 0
        while digit < used or carry:
            carry += number[np.uint64(digit)] * factor if digit < used else 0
            number[np.uint64(digit)], carry = carry & (1 << DIGIT) - 1, carry >> DIGIT
            digit += 1
        used = digit
    for digit in range(used, digits):
        number[digit] = 0
    return number


@prebuilt
def to_numbers(v: Columns, digits: int) -> Ints:
    """`to_number` in a column for each V vector."""
    numbers, carries = np.zeros((digits, COLUMNS), np.int64), np.empty(COLUMNS, np.uint32)
    j, used = len(v) - 1, 0
    while j > 0:
        factor = 1
        for n in range(COLUMNS):
            carries[n] = 0
        while j > 0 and factor * (j + 1) < 1 << DIGIT:
            for n in range(COLUMNS):
                carries[n] = carries[n] * (j + 1) + v[np.uint64(j), n]
            factor, j = factor * (j + 1), j - 1
        used = min(used + 1, digits)
        for digit in range(used):
            for n in range(COLUMNS):
                whole = np.uint64(np.uint32(numbers[digit, n]) * np.uint32(factor) + carries[n])
                numbers[digit, n] = whole & np.uint64((1 << DIGIT) - 1)
                carries[n] = whole >> np.uint64(DIGIT)
    return numbers


def _divided(whole: float, divisor: float, inverse: float) -> tuple[float, float]:
    # The half keeps the product further from a whole number than its rounding can move it.
    quotient = np.floor((whole + 0.5) * inverse)
    return quotient, whole - quotient * divisor


@prebuilt
def from_numbers(numbers: Ints, items: int) -> Columns:
    """The V vectors of the numbers in the columns, taken modulo items!."""
    v, first, used = np.zeros((items, COLUMNS), np.int16), 1, len(numbers)
    digits, rests = np.empty((used, COLUMNS)), np.empty(COLUMNS)
    for digit in range(used):
        for n in range(COLUMNS):
            digits[digit, n] = np.int32(numbers[digit, n])
    while first < items:
        last, divisor = first, 1.0
        while last < items and divisor * (last + 1) < 1 << DIGIT:
            last, divisor = last + 1, divisor * (last + 1)
        inverse = 1 / divisor
        for n in range(COLUMNS):
            rests[n] = 0
        for lower in range(used):
            row = np.uint64(used - 1 - lower)
            for n in range(COLUMNS):
                whole = rests[n] * (1 << DIGIT) + digits[row, n]
                digits[row, n], rests[n] = _divided(whole, divisor, inverse)
        in_use = False
        for n in range(COLUMNS):
            in_use |= digits[used - 1, n] > 0
        used -= used > 1 and not in_use
        for j in range(first, last):
            inverse = 1 / (j + 1)
            for n in range(COLUMNS):
                rests[n], entry = _divided(rests[n], j + 1.0, inverse)
                v[np.uint64(j), n] = np.int32(entry)
        first = last
    return v
