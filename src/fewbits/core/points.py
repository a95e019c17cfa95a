"""Instances that are real vectors, where the answer is their mean."""

from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from fewbits.core.batch import Batch
from fewbits.core.kernel import out_of_line
from fewbits.core.primitives import add_scaled, borrowed
from fewbits.core.problem import Problem
from fewbits.core.randomness import Coins
from fewbits.core.sums import dot, scale

Vector = NDArray[np.float64]


class MeanProblem(Problem):
    """The truth is the mean of `dim` coordinates. Define `point_coordinate`."""

    public: ClassVar[tuple[str, ...]] = ("dim",)
    metrics = ("squared_error",)

    if TYPE_CHECKING:
        dim: int

    def point_coordinate(self, truth: Vector, coins: Coins, coordinate: int) -> float:
        """One coordinate of the instance that `coins` stand for."""
        raise NotImplementedError

    def whole_point(self, truth: Vector, coins: Coins) -> Vector:
        """Every coordinate, as a new array. Override it only for speed."""
        point = np.empty(self.dim)
        for j in range(len(point)):
            point[j] = self.point_coordinate(truth, coins, j)
        return point

    def add_point(self, truth: Vector, coins: Coins, into: Vector) -> None:
        """Add every coordinate to `into`. Override it only for speed."""
        add_scaled(into, self.whole_point(truth, coins), 1.0)

    def _add_at(self, truth: Vector, coins: Coins, places: NDArray[np.int64], into: Vector) -> None:
        """Add these coordinates, which are in range, to `into`. Override it only for speed."""
        for i in range(len(into)):
            into[i] += self.point_coordinate(truth, coins, places[i])

    def score(self, truth: Vector, answer: Any) -> float:
        error = difference(answer, truth)
        return dot(error, error)


class Points(Batch):
    """A batch of vectors. Each method returns a new array."""

    needs = "whole_point"

    def point(self, row: int = 0) -> Vector:
        point: Vector = self._problem.whole_point(self._truth, self._coins(row))
        return point

    @out_of_line
    def mean(self) -> Vector:
        total = self.point(0)
        for row in range(1, self.size):
            self._problem.add_point(self._truth, self._coins(row), total)
        return self._averaged(total)

    @out_of_line
    def mean_at(self, coordinates: NDArray[np.int64]) -> Vector:
        """These coordinates of the mean. No others are drawn."""
        problem, truth, total = self._problem, borrowed(self._truth), np.zeros(len(coordinates))
        for coordinate in coordinates:
            if not 0 <= coordinate < problem.dim:
                raise IndexError("a coordinate outside 0, ..., dim - 1 was read")
        for row in range(self.size):
            problem._add_at(truth, self._coins(row), coordinates, total)
        return self._averaged(total)

    def _averaged(self, total: Vector) -> Vector:
        if self.size > 1:
            scale(total, 1 / self.size)
        return total


def difference(answer: Any, truth: Vector) -> Vector:
    if len(answer) != len(truth):
        raise ValueError("decide() must return a vector of dim numbers")
    error = np.empty(len(truth))
    for j in range(len(truth)):
        error[j] = answer[j] - truth[j]
    return error
