"""Between floats and whole numbers by addition. Unlike a conversion, that is vector code."""

import numpy as np

EXACT_BELOW = 2**51
# Floats of this size are one apart, and their lowest bits count in ones.
_SHIFTER, _SHIFTER_BITS = 1.5 * 2.0**52, 0x4338 << 48


def nearest_whole(value: float) -> int:
    """Of a number whose size is below `EXACT_BELOW`. A tie goes to the even one."""
    return int(np.float64(value + _SHIFTER).view(np.int64) - _SHIFTER_BITS)


def as_float(whole: int) -> float:
    """Of a number whose size is below `EXACT_BELOW`."""
    return float(np.int64(whole + _SHIFTER_BITS).view(np.float64) - _SHIFTER)


def quick_unit(word: int) -> float:
    """`variates.unit`, from 50 bits of a random word."""
    return as_float(word >> 14 & (1 << 50) - 1) * 2.0**-50
