"""Finding a correlated pair, and its reductions to a search over one coordinate for each pair."""

from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from fewbits.core.batch import Batch
from fewbits.core.covariates import CovariateProblem, Vector
from fewbits.core.fields import MAX_WIDTH
from fewbits.core.kernel import kernel
from fewbits.core.pairs import (
    Floats,
    add_instance,
    add_pair_terms,
    add_rounded_terms,
    new_block,
    padded,
    pair_at,
    pair_count,
    pair_number,
)
from fewbits.core.primitives import borrowed
from fewbits.core.problem import Reduction
from fewbits.core.randomness import Coins
from fewbits.core.reals import RealProblem, Reals, Wholes
from fewbits.core.signs import CoordinateProblem, SignProblem, Signs


class PairProblem(CovariateProblem):
    """Unit variances, and a best among the first `pairs` pairs. A choice is a pair's number."""

    compiled = True
    sparsity: ClassVar[int] = 2
    by_distance: ClassVar[bool] = False
    """Which `plus_term` stands for a pair."""

    if TYPE_CHECKING:
        pairs: int

    def covariate(self, truth: Any, coins: Coins, coordinate: int) -> float:
        """One value of a dense instance."""
        raise NotImplementedError

    def _vector(self, truth: Any, coins: Coins) -> Vector:
        """A dense instance, only to be read."""
        vector = np.empty(self.dim)
        self.covariates(truth, coins, vector, 0)
        return vector

    def _fill_ending(
        self, block: Floats, truth: Any, batch: Batch, top: int, first: int, count: int, last: int
    ) -> None:
        """`_fill`, and after those values that of coordinate `last`."""
        adjacent = int(first + count == last)
        self._fill(block, truth, batch, top, first, count + adjacent)
        for row in range(0 if adjacent else len(block)):
            block[row, count] = self.covariate(truth, batch._coins(top + row), last)

    def _by_coordinate(self, truth: Any, batch: Batch, first: int, count: int, last: int) -> Floats:
        """What `_fill_ending` gives, `transposed`."""
        block = np.empty((batch.size, count + 1))
        self._fill_ending(block, truth, batch, 0, first, count, last)
        return transposed(block, np.arange(batch.size), 0, count, count)

    def is_best(self, truth: Any, pair: int) -> bool:
        raise NotImplementedError

    def choice(self, answer: Vector) -> int:
        both = self.support(answer, 2)
        return pair_number(int(both[0]), int(both[1]))

    def score(self, truth: Any, answer: Vector) -> bool:
        return self.is_best(truth, self.choice(answer))


class OverPairs(Reduction, CoordinateProblem):
    """The protocol's `dim` is the number of pairs, and its answer is a pair's number."""

    def setup(self) -> None:
        self.dim = self.whole.pairs
        if "bias" in self.public:
            self.bias = self.whole.bias

    def score(self, truth: Any, answer: int) -> bool:
        return bool(self.whole.is_best(truth, int(answer)))


class PairTerms(OverPairs, RealProblem):
    """A real coordinate for each pair, whose mean is its correlation."""

    def add_reals(self, truth: Any, batch: Reals, into: Floats, start: int) -> None:
        done = 0
        while done < into.shape[1]:
            count, number, first, columns, last = _piece(start + done, into.shape[1] - done)
            block = new_block(batch.size, columns + 1)
            for top in range(0, batch.size, len(block)):
                rows = block[: batch.size - top]
                self.whole._fill_ending(rows, truth, batch, top, first, columns, last)
                _add_block(into, top, done, count, number, rows, self.whole.by_distance)
            done += count

    def _add_rounded(
        self, truth: Any, batch: Reals, into: Wholes, start: int, per_unit: int, dithers: Floats
    ) -> bool:
        if batch.size < 16:
            return False
        done, whole = 0, self.whole
        while done < into.shape[1]:
            count, number, first, columns, last = _piece(start + done, into.shape[1] - done)
            x = whole._by_coordinate(truth, batch, first, columns, last)
            sums, rises = into[0, done : done + count], into[1, done : done + count]
            add_rounded_terms(sums, rises, number, x, whole.by_distance, per_unit, dithers)
            done += count
        return True


def _piece(start: int, count: int) -> tuple[int, int, int, int, int]:
    """How many of these pairs to take together, and the first one's number among their vector.

    Then that vector, as the `first`, `count` and `last` of `PairProblem._fill_ending`.
    """
    i, j = pair_at(start)
    if count > j:
        last = pair_at(start + count - 1)[1]
        return count, start, 0, last, last
    # So few pairs have a few coordinates, which are drawn as a vector of their own.
    count = min(count, j - i)
    return count, pair_count(count), i, count, j


@kernel
def transposed(table: Floats, rows: Wholes, first: int, count: int, last: int) -> Floats:
    """Of these rows, `count` columns from `first` and then `last`, with `padded` zeros after."""
    # An odd number of cache lines, or a column would fall in a few of the cache's sets.
    x, end = np.empty((count + 1, padded(len(rows)) | 8)), len(rows) - 1
    for top in range(0, len(rows), 4):
        four = rows[top], rows[min(top + 1, end)], rows[min(top + 2, end)], rows[min(top + 3, end)]
        for k in range(count):
            _copy_four(x, k, top, table, four, first + k)
        _copy_four(x, count, top, table, four, last)
    for place in range(len(rows), padded(len(rows))):
        for k in range(count + 1):
            x[k, np.uint64(place)] = 0.0
    return x


def _copy_four(
    x: Floats, k: int, top: int, table: Floats, rows: tuple[int, int, int, int], column: int
) -> None:
    for i in range(4):
        x[np.uint64(k), np.uint64(top + i)] = table[np.uint64(rows[i]), np.uint64(column)]


@kernel
def _add_block(
    into: Floats, top: int, done: int, count: int, start: int, block: Floats, by_distance: bool
) -> None:
    if len(into) == 1:
        add_pair_terms(into[0, done : done + count], start, block, by_distance)
        return
    (i, j), terms, rows = pair_at(start), borrowed(into), borrowed(block)
    for row in range(len(rows)):
        add_instance(terms[top + row, done : done + count], i, j, rows[row], by_distance)


class PairSigns(OverPairs, SignProblem):
    """A sign for each pair, whose chance of +1 is an increasing function of its correlation."""

    def count_by_columns(
        self, truth: Any, batch: Signs, counts: NDArray[np.int64], start: int, columns: int
    ) -> None:
        """Add the counts of up to `MAX_WIDTH` instances, from their first `columns` coordinates."""
        raise NotImplementedError

    def _add_counts(self, truth: Any, batch: Signs, into: NDArray[np.int64], start: int) -> bool:
        if batch.size < 6 or len(into) == 0:
            return False
        columns = pair_at(start + len(into) - 1)[1] + 1
        if 4 * len(into) < columns:
            return False
        counts = np.zeros(len(into), np.int64)
        for top in range(0, batch.size, MAX_WIDTH):
            rows = batch.rows(top, min(top + MAX_WIDTH, batch.size))
            self.count_by_columns(truth, rows, counts, start, columns)
        for pair in range(len(into)):
            into[pair] += counts[pair]
        return True
