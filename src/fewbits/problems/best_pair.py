from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from fewbits.core.batch import Batch
from fewbits.core.covariates import Vector
from fewbits.core.errors import InputError
from fewbits.core.kernel import kernel
from fewbits.core.machine import require_memory
from fewbits.core.pairs import Floats, padded, pair_at, pair_count
from fewbits.core.primitives import copy, prefetch
from fewbits.core.randomness import Coins
from fewbits.core.signs import Signs
from fewbits.problems.columns import column_ranges, standardized
from fewbits.problems.pair_search import PairProblem, PairSigns, PairTerms, transposed
from fewbits.problems.rows import drawn_rows
from fewbits.problems.shortcuts import drop_shortcuts
from fewbits.problems.table import TableProblem

# Correlations that differ only by rounding are tied, and each of them is a right answer.
_TIED = 1e-12
_MOST_NAMED = 5


class TableSigns(PairSigns):
    """One threshold for a row, uniform over the range of all terms.

    So the chance of +1 is the same increasing linear function of every pair's correlation, which
    the sign of a product is not.
    """

    def sign_word(self, truth: int, coins: Coins, start: int, count: int) -> int:
        return _near_pairs(self.whole._vector(truth, coins), start, count, self.reach(coins))

    def count_by_columns(
        self, truth: int, batch: Signs, counts: NDArray[np.int64], start: int, columns: int
    ) -> None:
        # Filled out to whole vectors with rows in which nothing is within reach.
        reaches = np.zeros(padded(batch.size))
        for row in range(batch.size):
            reaches[row] = self.reach(batch._coins(row))
        x = self.whole._by_coordinate(truth, batch, 0, columns - 1, columns - 1)
        _add_near(counts, start, x, reaches)

    def reach(self, coins: Coins) -> float:
        """A term is above the threshold if the pair's squared distance is below this."""
        return float(coins.uniform(1) * self.whole.widest * self.whole.widest)


@kernel
def _near_pairs(x: Vector, start: int, count: int, reach: float) -> int:
    (i, j), word, done = pair_at(start), 0, 0
    while done < count:
        run, second = min(j - i, count - done), x[j]
        for k in range(run):
            gap = x[np.uint64(i + k)] - second
            word |= int(gap * gap < reach) << done + k
        i, j, done = 0, j + 1, done + run
    return word


@kernel
def _add_near(counts: NDArray[np.int64], start: int, x: Floats, reaches: Vector) -> None:
    i, j = pair_at(start)
    for k in range(len(counts)):
        near = 0
        for row in range(len(reaches)):
            gap = x[np.uint64(i), row] - x[np.uint64(j), row]
            near += gap * gap < reaches[row]
        counts[k] += near
        i, j = (i + 1, j) if i + 1 < j else (0, j + 1)


@kernel
def _copy_rows(
    block: Floats, cells: Floats, rows: NDArray[np.int64], first: int, count: int
) -> None:
    for k in range(len(rows)):
        row, later = np.uint64(rows[k]), rows[min(k + 4, len(rows) - 1)] * cells.shape[1] + first
        for line in range(0, min(count, 128), 8):
            prefetch(cells, later + line)
        for j in range(count):
            block[k, j] = cells[row, np.uint64(first + j)]


class BestPair(TableProblem, PairProblem):
    """Find the most correlated pair of columns, from rows of your own table drawn i.i.d.

    Constant columns are left out. The others are served standardized by the mean and deviation
    of the whole table, which costs the protocol neither rows nor bits.
    """

    public = ("dim", "nonzeros", "sparsity", "standardized")
    reductions = (PairTerms, TableSigns)
    standardized: ClassVar[bool] = True
    # Near a correlation of 1, where the contest usually is, a product is far noisier.
    by_distance = True

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        sources = {"row", "covariates", "covariate"}
        drop_shortcuts(cls, sources, PairProblem, "_vector", "_fill", "_by_coordinate")

    def setup(self) -> None:
        values = self.read_table()
        least, most = column_ranges(values)
        varies = least < most
        self.dim = self.nonzeros = int(varies.sum())
        if self.dim < 2:
            raise InputError(f"{self.path}: a pair needs two columns that vary, not {self.dim}")
        require_memory(24 * self.dim**2, f"the correlations of {self.dim:,} columns")
        self.served = [name for name, kept in zip(self.names, varies) if kept]
        self.cells = standardized(values, np.flatnonzero(varies), np.maximum(most, -least))
        self.pairs, self.widest = pair_count(self.dim), float(np.ptp(self.cells, axis=1).max())
        correlations = (self.cells.T @ self.cells / len(values))[np.tri(self.dim, k=-1, dtype=bool)]
        self.best = correlations >= correlations.max() - _TIED
        self._findings = self._describe(correlations, varies)

    def _describe(self, correlations: Vector, varies: NDArray[np.bool_]) -> list[str]:
        names, found = self.choice_names(), []
        if constant := [name for name, kept in zip(self.names, varies) if not kept]:
            found.append(f"Left out as constant: {_listed(constant, ', ')}.")
        best = [names[pair] for pair in np.flatnonzero(self.best)[: _MOST_NAMED + 1]]
        high, low = correlations.max(), correlations.min()
        found.append(f"The largest correlation, {high:.5f}, is of {_listed(best, '; ')}.")
        if -low > abs(high) + _TIED:
            opposed = names[int(correlations.argmin())]
            found.append(f"That of {opposed}, {low:.5f}, is stronger, but it is negative.")
        return found

    def truth(self, coins: Coins) -> int:
        return 0  # The table is the truth, the same in every trial.

    def is_best(self, truth: int, pair: int) -> bool:
        return bool(self.best[pair])

    def row(self, coins: Coins) -> int:
        return coins.below(len(self.cells))

    def covariates(self, truth: int, coins: Coins, into: Vector, first: int) -> None:
        copy(into, self.cells[self.row(coins), first : first + len(into)])

    def covariate(self, truth: int, coins: Coins, coordinate: int) -> float:
        return float(self.cells[self.row(coins), coordinate])

    def _vector(self, truth: int, coins: Coins) -> Vector:
        vector: Vector = self.cells[self.row(coins)]
        return vector

    def _fill(
        self, block: Floats, truth: int, batch: Batch, top: int, first: int, count: int
    ) -> None:
        _copy_rows(block, self.cells, self._rows_of(batch, top, len(block)), first, count)

    def _by_coordinate(self, truth: int, batch: Batch, first: int, count: int, last: int) -> Floats:
        return transposed(self.cells, self._rows_of(batch, 0, batch.size), first, count, last)

    def _rows_of(self, batch: Batch, top: int, count: int) -> NDArray[np.int64]:
        return drawn_rows(
            len(self.cells), batch._data_key, batch._first_of(top, top + count), count
        )

    def choice_names(self) -> Sequence[str]:
        return _PairNames(self.served)

    def notes(self) -> list[str]:
        return [*super().notes(), *self._findings]


class _PairNames(Sequence[str]):
    """Made when asked for, since a wide table has millions."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names

    def __len__(self) -> int:
        return pair_count(len(self._names))

    def __getitem__(self, index: Any) -> Any:
        chosen = range(len(self))[index]
        if isinstance(chosen, range):
            return [self[pair] for pair in chosen]
        return " & ".join(self._names[i] for i in pair_at(chosen))


def _listed(names: Sequence[str], between: str) -> str:
    return between.join([*names[:_MOST_NAMED], *["and more"] * (len(names) > _MOST_NAMED)])
