"""A few coordinates as floats, and zero for the rest."""

from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from fewbits.compressors.base import Compressor
from fewbits.core.fields import Float, Index
from fewbits.core.kernel import kernel
from fewbits.core.points import Vector
from fewbits.core.primitives import as_doubles
from fewbits.core.step import Step
from fewbits.core.views import View

_MAGNITUDE = (1 << 63) - 1

Width = Annotated[Literal[16, 32, 64], Field(description="the bits of each value")]


class RandomK(Compressor):
    """Coordinates that public coins pick, so no index is sent. It is unbiased."""

    width: Width = 32

    contracts = True

    def setup(self) -> None:
        self.kept = max(1, min(self.dim, self.bits // self.width))
        self.fields = {"values": Float(self.width, size=self.kept)}

    def pack(self, message: View, values: Vector, step: Step) -> None:
        message.values = values

    def unpack(self, message: View, step: Step) -> Vector:
        return as_doubles(message.values)


class TopK(Compressor):
    """The largest magnitudes with their indices, the first among equals. It is biased."""

    width: Width = 32

    contracts = True

    def setup(self) -> None:
        self.count = max(1, min(self.dim, self.bits // (Index(self.dim).bits + self.width)))
        self.fields = {
            "indices": Index(self.dim, size=self.count),
            "values": Float(self.width, size=self.count),
        }

    def pack(self, message: View, values: Vector, step: Step) -> None:
        indices = _largest(values, self.count)
        for i in range(self.count):
            message.indices[i], message.values[i] = indices[i], values[indices[i]]

    def unpack(self, message: View, step: Step) -> Vector:
        values = np.zeros(self.dim)
        for i in range(self.count):
            values[message.indices[i]] = message.values[i]
        return values


@kernel
def _largest(values: Vector, count: int) -> NDArray[np.int64]:
    """The indices of the largest magnitudes, which sort as their bit patterns do."""
    patterns, indices, filled = values.view(np.int64), np.empty(count + 1, np.int64), 0
    bar = _bar_by_sorting(patterns, count) if count <= 4 else _bar_by_bisection(patterns, count)
    for i in range(len(patterns)):
        indices[np.uint64(filled)] = i
        filled += patterns[i] & _MAGNITUDE > bar
    for i in range(len(patterns)):
        if filled == count:
            break
        indices[filled] = i
        filled += patterns[i] & _MAGNITUDE == bar
    return indices[:count]


def _bar_by_sorting(patterns: NDArray[np.int64], count: int) -> int:
    """The magnitude that follows the largest `count`, with the top five kept in registers."""
    a = b = c = d = e = -1
    for i in range(len(patterns)):
        key = patterns[i] & _MAGNITUDE
        a, key = max(a, key), min(a, key)
        b, key = max(b, key), min(b, key)
        c, key = max(c, key), min(c, key)
        d, e = max(d, key), max(e, min(d, key))
    return (a, b, c, d, e)[count]


def _bar_by_bisection(patterns: NDArray[np.int64], count: int) -> int:
    """At most `count` magnitudes are above it, and at least that many reach it.

    A pass that only counts is vector code, so a dozen cost less than one that sorts.
    """
    # Padded, so that no pass ends on single values. No bar is below the padding.
    keys, high = np.empty(len(patterns) + 15 & -16, np.int64), 0
    for i in range(len(keys) - 16, len(keys)):
        keys[np.uint64(i)] = -1
    for i in range(len(patterns)):
        keys[i] = patterns[i] & _MAGNITUDE
    for i in range(len(keys)):
        high = max(high, keys[i])
    # At most `count` keys are above `high`, and more are above `low`. The first stride halves.
    low, above, stride = -1, 0, 1 << 52
    while above < count and low + 1 < high:
        stride = min(stride, high - low >> 1)
        bar, passed = high - stride, 0
        for i in range(len(keys)):
            passed += keys[i] > bar
        if passed <= count:
            high, above, stride = bar, passed, 2 * stride
        else:
            low = bar
    return high
