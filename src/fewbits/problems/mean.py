"""Estimate the mean of a distribution of vectors."""

import math
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from fewbits.core.errors import InputError
from fewbits.core.kernel import kernel
from fewbits.core.parameters import Count, Real
from fewbits.core.points import MeanProblem, Vector
from fewbits.core.primitives import add_scaled
from fewbits.core.randomness import Coins
from fewbits.core.sums import dot, scale
from fewbits.problems.columns import column_sums, table_range
from fewbits.problems.rows import drawn_row
from fewbits.problems.shortcuts import drop_shortcuts
from fewbits.problems.table import TableProblem

# Compressors send 32-bit floats. Sizes within these stay far from that format's limits.
_SMALLEST, _LARGEST = 1e-20, 1e20
Size = Annotated[Real, Field(ge=0, le=_LARGEST)]


class _QuickMean(MeanProblem):
    """It has shortcuts, which a subclass that draws other points loses."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        drop_shortcuts(cls, {"point_coordinate"}, MeanProblem, "whole_point", "_add_at")
        drop_shortcuts(cls, {"point_coordinate", "whole_point"}, MeanProblem, "add_point")


class GaussianMean(_QuickMean):
    """Estimate the mean of Gaussian vectors. Each trial draws its direction uniformly."""

    dim: Annotated[Count, Field(description="coordinates")]
    norm: Annotated[Size, Field(description="the length of the mean")] = 1.0
    noise: Annotated[Size, Field(description="each coordinate's standard deviation")] = 1.0

    compiled = True

    def truth(self, coins: Coins) -> Vector:
        return random_direction(coins, self.dim, self.norm)

    def point_coordinate(self, truth: Vector, coins: Coins, coordinate: int) -> float:
        return float(truth[coordinate] + self.noise * coins.normal(coordinate))

    def whole_point(self, truth: Vector, coins: Coins) -> Vector:
        point = coins.normals(len(truth))
        _spread_around(truth, self.noise, point)
        return point


class TableMean(TableProblem, _QuickMean):
    """Estimate the column means of your own table, in its units, from rows drawn i.i.d."""

    compiled = True

    def setup(self) -> None:
        self.values = self.read_table()
        largest = max(map(abs, table_range(self.values)))
        if largest and not _SMALLEST <= largest <= _LARGEST:
            raise InputError(
                f"{self.path}: the largest magnitude is {largest:g}, which 32-bit floats would "
                f"not carry well. Change the units, to between {_SMALLEST:g} and {_LARGEST:g}"
            )
        self.dim = self.values.shape[1]
        # About the first row, so that a large offset costs no precision.
        first = self.values[0]
        self.means: Vector = first + column_sums(self.values, first) / len(self.values)

    def truth(self, coins: Coins) -> Vector:
        return self.means

    def point_coordinate(self, truth: Vector, coins: Coins, coordinate: int) -> float:
        return float(self.values[coins.below(len(self.values)), coordinate])

    def whole_point(self, truth: Vector, coins: Coins) -> Vector:
        row: Vector = self.values[drawn_row(self.values, coins)]
        return row.copy()

    def add_point(self, truth: Vector, coins: Coins, into: Vector) -> None:
        add_scaled(into, self.values[drawn_row(self.values, coins)], 1.0)

    def _add_at(self, truth: Vector, coins: Coins, places: NDArray[np.int64], into: Vector) -> None:
        row = self.values[drawn_row(self.values, coins)]
        for i in range(len(into)):
            into[i] += row[np.uint64(places[i])]


def random_direction(coins: Coins, dim: int, norm: float) -> Vector:
    """A uniform point on the sphere of this radius."""
    vector = coins.normals(dim)
    scale(vector, norm / math.sqrt(dot(vector, vector)))
    return vector


@kernel
def _spread_around(center: Vector, noise: float, normals: Vector) -> None:
    for j in range(len(normals)):
        normals[j] = center[j] + noise * normals[j]
