"""Real instances whose means lie in [−1, 1], where the answer is the coordinate of the largest."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fewbits.core.batch import Batch
from fewbits.core.signs import CoordinateProblem

Floats = NDArray[np.float64]
Wholes = NDArray[np.int64]


class RealProblem(CoordinateProblem):
    """Define `add_reals`.

    If there is a public `bias`, one coordinate has mean 2·bias, and the others mean 0 and
    variance 1.
    """

    def add_reals(self, truth: Any, batch: Reals, into: Floats, start: int) -> None:
        """`into` has a row for each instance, or one row that takes them all in order."""
        raise NotImplementedError

    def _add_rounded(
        self, truth: Any, batch: Reals, into: Wholes, start: int, per_unit: int, dithers: Floats
    ) -> bool:
        """Add what `batch._rounded_sums` returns, faster than from the values, or return False."""
        return False


class Reals(Batch):
    """A batch of real vectors, which a `RealProblem` serves."""

    needs = "add_reals"

    def sums(self, start: int, stop: int) -> Floats:
        """The batch's sum at each coordinate from `start` up to `stop`, as a new array."""
        return self._added(np.zeros((1, stop - start)), start).reshape(stop - start)

    def values(self, start: int, stop: int) -> Floats:
        """The coordinates from `start` up to `stop`, as a new array with a row an instance."""
        return self._added(np.zeros((self.size, stop - start)), start)

    def onto(self, totals: Floats) -> Floats:
        """As a new array, what `totals` become as one whole instance after another is added."""
        sums = totals.astype(np.float64).reshape((1, len(totals)))
        return self._added(sums, 0).reshape(len(totals))

    def _rounded_sums(self, start: int, stop: int, per_unit: int, dithers: Floats) -> Wholes:
        """Of each value times `per_unit`, plus its instance's dither, to the nearest whole number.

        Row 0 has each coordinate's sum, and row 1 at least the sum of its positive terms. There
        are no rows if the problem has no quick way to them.
        """
        self._check(start, stop - start)
        into = np.zeros((2, stop - start), np.int64)
        is_done = self._problem._add_rounded(self._truth, self, into, start, per_unit, dithers)
        return into if is_done else into[:0]

    def _added(self, into: Floats, start: int) -> Floats:
        self._check(start, into.shape[1])
        if into.size:
            self._problem.add_reals(self._truth, self, into, start)
        return into
