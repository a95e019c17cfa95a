"""The exact law of a sum of V entries that share one spread, from its characteristic function."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from fewbits.core.kernel import kernel
from fewbits.rankings.geometric import total_moments
from fewbits.rankings.orders import Floats, Ints

_NEGLIGIBLE = 1e-17
_LONGEST_KEPT = 2**14


@kernel
def _window(theta: float, positions: Ints) -> tuple[int, int]:
    last = int(positions[-1])
    mean, variance = total_moments(theta, positions, np.ones(last + 1))
    # One entry's tail falls as exp(−θv) or ends; a sum of many has a normal one.
    reach = 10 * math.sqrt(variance) + min(40 / max(theta, 1e-100), float(last)) + 20
    return max(int(mean - reach), 0), min(int(mean + reach), int(positions.sum())) + 1


def window(theta: float, positions: Ints) -> range:
    """The sums outside of which doubles would not notice the chances. `positions` ascend."""
    return range(*_window(theta, positions))


def law_of_sum(theta: float, positions: Ints, span: range) -> Floats | None:
    """The chance of each sum in `span`, which lies inside the window, times the span's step.

    None if the law is not smooth enough to be read at such steps.
    """
    whole = window(theta, positions)
    if span.step > 1 or max(len(whole), len(positions)) > _LONGEST_KEPT:
        return _by_transform(theta, positions, span)
    law = _whole_law(theta, positions.tobytes())
    return None if law is None else law[span.start - whole.start : span.stop - whole.start]


@lru_cache(16)
def _whole_law(theta: float, packed: bytes) -> Floats | None:
    """Kept, since a simulation sets each trial's answer against the same truth."""
    positions = np.frombuffer(packed, np.int64).copy()
    return _by_transform(theta, positions, window(theta, positions))


def _by_transform(theta: float, positions: Ints, span: range) -> Floats | None:
    points = len(window(theta, positions)) // span.step + 1
    # The transform folds the law modulo `length`, which keeps the window's sums apart.
    length = points * span.step
    values = _characteristic(theta, positions, length, points // 2 + 1)
    if span.step > 1 and values[points // 256 :].any():
        return None
    _shift(values, span.start % length, length)
    return np.maximum(np.fft.irfft(values, points)[: len(span)], 0)


@kernel
def _shift(values: NDArray[np.complex128], start: int, length: int) -> None:
    """Make the law begin at `start`. NumPy's complex product rounds by the processor."""
    for index in range(len(values)):
        angle = 2 * math.pi * (index * start % length) / length
        values[index] *= complex(math.cos(angle), math.sin(angle))


def _one_less_power(theta: float, turns: int, length: int) -> complex:
    """1 − exp(−θ − 2πi·turns/length), without cancellation."""
    turns = (turns + length // 2) % length - length // 2
    half = math.pi * turns / length
    sine, scale = math.sin(half), 2 * math.exp(-theta)
    return complex(scale * sine * sine - math.expm1(-theta), scale * sine * math.cos(half))


@kernel
def _characteristic(
    theta: float, positions: Ints, length: int, count: int
) -> NDArray[np.complex128]:
    """E exp(−2πi·k·sum/length) for k below `count`, or 0 once it stays negligible."""
    values, rate = np.zeros(count, np.complex128), max(theta, 1e-100)
    values[0] = 1
    for k in range(1, count):
        # An entry that is never truncated has this factor, and the others a correction to it.
        plain = -math.expm1(-rate) / _one_less_power(rate, k, length)
        # The ceiling follows the size of the product over its side lobes, so it only falls with k.
        product, ceiling, plain_size = complex(1), 1.0, abs(plain)
        for position in positions:
            size = position + 1
            product *= plain
            ceiling *= plain_size
            if size * rate < 40:
                mass = -math.expm1(-size * rate)
                correction = _one_less_power(size * rate, size * k, length) / mass
                product *= correction
                ceiling *= abs(correction) if 2 * size * k <= length else (2 - mass) / mass
            if ceiling < _NEGLIGIBLE:
                return values
        values[k] = product
    return values
