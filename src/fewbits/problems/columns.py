"""What table problems work out about their columns, in few passes and with no copy of the table.

Every sum takes the rows in order, so it is the same on every processor.
"""

import math

import numpy as np
from numpy.typing import NDArray

from fewbits.core.kernel import kernel

Floats = NDArray[np.float64]


@kernel
def column_ranges(values: Floats) -> tuple[Floats, Floats]:
    """The least and the greatest cell of each."""
    least, most = values[0].copy(), values[0].copy()
    for row in range(len(values)):
        for j in range(len(least)):
            cell = values[row, j]
            least[j] = cell if cell < least[j] else least[j]
            most[j] = cell if cell > most[j] else most[j]
    return least, most


def table_range(values: Floats) -> tuple[float, float]:
    least, most = column_ranges(values)
    return float(least.min()), float(most.max())


@kernel
def column_sums(values: Floats, origin: Floats) -> Floats:
    """Of each row less `origin`."""
    sums, excess = np.zeros(len(origin)), np.zeros(len(origin))
    for row in range(len(values)):
        for j in range(len(sums)):
            sums[j], excess[j] = _plus(sums[j], excess[j], values[row, j] - origin[j])
    return sums


def _plus(total: float, excess: float, term: float) -> tuple[float, float]:
    """Kahan's sum, whose error does not grow with the rows. `excess` is what rounding added."""
    owed = term - excess
    return total + owed, total + owed - total - owed


def column_means(values: Floats, sign: int) -> Floats:
    """Of cells in [0, 1]. Those that could be the largest, times `sign`, are summed exactly."""
    sums = column_sums(values, np.zeros(values.shape[1]))
    doubt = len(values) ** 2 * 2.0**-51 + len(values) * 1e-13
    for column in np.flatnonzero(sign * sums >= (sign * sums).max() - doubt):
        sums[column] = math.fsum(values[:, column].tolist())
    return sums / len(values)


def standardized(values: Floats, chosen: NDArray[np.intp], largest_magnitudes: Floats) -> Floats:
    """The `chosen` columns, which must vary, at mean 0 and variance 1. It overwrites `values`."""
    cells = values.ravel()[: len(values) * len(chosen)].reshape(-1, len(chosen))
    # Scaled exactly, so that no square overflows or vanishes.
    scales = np.ldexp(1.0, np.minimum(-np.frexp(largest_magnitudes[chosen])[1], 1023))
    _gather(cells, values, chosen, scales)
    # Centered twice, since a column's spread can be as small as the rounding of its mean.
    mean = column_sums(cells, np.zeros(len(chosen))) / len(cells)
    _center_and_scale(cells, mean, column_sums(cells, mean) / len(cells))
    return cells


@kernel
def _gather(cells: Floats, values: Floats, chosen: NDArray[np.intp], scales: Floats) -> None:
    aside = np.empty(len(chosen))  # The two tables overlap.
    for row in range(len(cells)):
        for j in range(len(chosen)):
            aside[j] = values[row, np.uint64(chosen[j])]
        for j in range(len(chosen)):
            cells[row, j] = aside[j] * scales[j]


@kernel
def _center_and_scale(cells: Floats, mean: Floats, rest_of_mean: Floats) -> None:
    spreads, excess = np.zeros(len(mean)), np.zeros(len(mean))
    for row in range(len(cells)):
        for j in range(len(mean)):
            cells[row, j] = centered = cells[row, j] - mean[j] - rest_of_mean[j]
            spreads[j], excess[j] = _plus(spreads[j], excess[j], centered * centered)
    for j in range(len(mean)):
        spreads[j] = math.sqrt(spreads[j] / len(cells))
    for row in range(len(cells)):
        for j in range(len(mean)):
            cells[row, j] = np.divide(cells[row, j], spreads[j])
