"""Centered random vectors, where the answer is a sparse direction of large variance."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fewbits.core.batch import Batch
from fewbits.core.kernel import kernel
from fewbits.core.primitives import borrowed
from fewbits.core.problem import Problem
from fewbits.core.randomness import Coins
from fewbits.core.sums import dot

Vector = NDArray[np.float64]


class CovariateProblem(Problem):
    """An instance has `dim` coordinates, at most `nonzeros` of which are not 0.

    An answer is a vector of `dim` numbers, whose largest magnitudes name its support.
    """

    if TYPE_CHECKING:
        dim: int
        nonzeros: int

    def covariates(self, truth: Any, coins: Coins, into: Vector, first: int) -> None:
        """Fill `into` with an instance's values from place `first` on, in order of coordinate."""
        raise NotImplementedError

    def coordinates(self, truth: Any, coins: Coins, into: NDArray[np.int64]) -> None:
        """Fill `into` with the coordinates of the `covariates`. Only a sparse problem is asked."""
        for place in range(len(into)):
            into[place] = place

    def _fill(
        self, block: Vector, truth: Any, batch: Batch, top: int, first: int, count: int
    ) -> None:
        """Start a row with each instance's `count` values from place `first`, from row `top` on.

        Override it only for speed.
        """
        rows = borrowed(block)
        for row in range(len(rows)):
            self.covariates(truth, batch._coins(top + row), rows[row, :count], first)

    def support(self, answer: Vector, count: int) -> NDArray[np.int64]:
        """The `count` coordinates that an answer names."""
        if len(answer) != self.dim or not 0 < dot(answer, answer) < math.inf:
            raise ValueError("decide() must return a direction: dim finite numbers, not all 0")
        return strongest(answer, count)


class Covariates(Batch):
    """`values` and `coordinate` cost what an instance has that is not 0; `vector` costs `dim`."""

    needs = "covariates"

    def values(self, row: int = 0) -> Vector:
        """The `nonzeros` values of an instance, in order of coordinate, as a new array."""
        values = np.empty(self._problem.nonzeros)
        self._read_values(values, row)
        return values

    def coordinate(self, place: int, row: int = 0) -> int:
        """The coordinate of `values(row)[place]`."""
        if not 0 <= place < self._problem.nonzeros:
            raise IndexError("a place outside 0, ..., nonzeros - 1 was read")
        if self._problem.nonzeros == self._problem.dim:
            return place
        coordinates = np.empty(self._problem.nonzeros, np.int64)
        self._read_coordinates(coordinates, row)
        return int(coordinates[place])

    def vector(self, row: int = 0) -> Vector:
        """All `dim` coordinates of an instance, as a new array."""
        vector = np.empty(self._problem.dim)
        self._read_vector(vector, row)
        return vector

    def _read_values(self, into: Vector, row: int) -> None:
        self._problem.covariates(self._truth, self._coins(row), into, 0)

    def _read_coordinates(self, into: NDArray[np.int64], row: int) -> None:
        self._problem.coordinates(self._truth, self._coins(row), into)

    def _read_vectors(self, block: NDArray[np.float64], first_row: int) -> None:
        rows, problem = borrowed(block), self._problem
        if problem.nonzeros == problem.dim:
            problem._fill(block, self._truth, self, first_row, 0, problem.dim)
            return
        for row in range(len(rows)):
            self._read_vector(rows[row, : self._problem.dim], first_row + row)

    def _read_vector(self, into: Vector, row: int) -> None:
        if self._problem.nonzeros == len(into):
            self._read_values(into, row)
            return
        values, coordinates = self.values(row), np.empty(self._problem.nonzeros, np.int64)
        self._read_coordinates(coordinates, row)
        into.fill(0)
        for place in range(len(values)):
            into[coordinates[place]] = values[place]


@kernel
def strongest(vector: Vector, count: int) -> NDArray[np.int64]:
    """The coordinates of the `count` largest magnitudes, largest first; ties go to the earliest."""
    chosen, filled, bar = np.zeros(count, np.int64), 0, -1.0
    for i in range(len(vector) if count else 0):
        size, place = abs(vector[i]), min(filled, count - 1)
        if size <= bar:
            continue
        while place and size > abs(vector[np.uint64(chosen[np.uint64(place - 1)])]):
            chosen[np.uint64(place)], place = chosen[np.uint64(place - 1)], place - 1
        chosen[np.uint64(place)], filled = i, min(filled + 1, count)
        if filled == count:
            bar = abs(vector[chosen[count - 1]])
    return chosen
