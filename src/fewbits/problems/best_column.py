from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fewbits.core.across import draw_across
from fewbits.core.errors import InputError
from fewbits.core.kernel import kernel, out_of_line
from fewbits.core.primitives import add_words, bits_above, borrowed, prefetch
from fewbits.core.randomness import Coins
from fewbits.core.signs import ROWS_AT_ONCE, SignProblem, Signs
from fewbits.core.variates import unit
from fewbits.problems.columns import Floats, column_means, table_range
from fewbits.problems.rows import drawn_rows
from fewbits.problems.shortcuts import drop_shortcuts
from fewbits.problems.table import TableProblem

# A chance is first compared as a whole number up to this, and in full only where that ties.
_LEVELS = 2**15 - 1
# In levels: a table that stays in the nearer caches, and a cache line.
_CACHED, _LINE = 1 << 17, 32
# How many instances ahead a row is asked for.
_AHEAD = 6
# Up to so many columns are quicker one by one than 64 at once.
_FEW = 4

Levels = NDArray[np.int16]
Wholes = NDArray[np.int64]


class BestColumn(TableProblem, SignProblem):
    """Find the column with the largest mean, from rows of your own table drawn i.i.d.

    A row becomes signs by one threshold, uniform over the range of the whole table: a cell above
    it is +1. So the chance of +1 is the same increasing linear function of every column's mean.
    """

    compiled = True

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        drop_shortcuts(cls, {"sign_word"}, SignProblem, "_add_counts")

    def setup(self) -> None:
        self.chances = self.read_table()
        low, high = table_range(self.chances)
        if low == high:
            raise InputError(f"{self.path}: every cell is {low:g}, so no column is the largest")
        # The last row is read past its end.
        self.dim, self.levels = self.chances.shape[1], np.zeros(self.chances.size + 64, np.int16)
        _to_chances(self.chances, self.levels[:-64], low, high)
        means = column_means(self.chances, sign=1)
        # Means that differ only by rounding are tied, and each of them is a right answer.
        self.is_best = means >= means.max() - 1e-14

    def truth(self, coins: Coins) -> int:
        return 0  # The table is the truth, the same in every trial.

    def sign_word(self, truth: int, coins: Coins, start: int, count: int) -> int:
        if len(self.levels) > _CACHED:
            # Steps that read one instance mostly take the columns in turn.
            later = Coins(coins._key, coins._instance + _AHEAD).below(len(self.chances))
            prefetch(self.levels, later * self.dim + start + _AHEAD * count)
        row, threshold = coins.below(len(self.chances), 0), coins.uniform(1)
        if count == 1:
            level, bar = self.levels[row * self.dim + start], int(threshold * _LEVELS)
            if level != bar:
                return int(level > bar)
        return _signs(self.chances, self.levels, row, threshold, start, count)

    def _add_counts(self, truth: int, batch: Signs, into: Wholes, start: int) -> bool:
        if batch.size < 8:
            return False
        key, first = batch._data_key, batch._first
        counts = _counts(self.chances, self.levels, key, first, batch.size, start, len(into))
        for column in range(len(into)):
            into[column] += counts[column]
        return True

    def score(self, truth: int, answer: int) -> bool:
        return bool(self.is_best[int(answer)])

    def choice_names(self) -> Sequence[str]:
        return self.names

    def notes(self) -> list[str]:
        best = " and ".join(name for name, best in zip(self.names, self.is_best) if best)
        return [*super().notes(), f"The largest mean is in {best}."]


@kernel
def _to_chances(values: Floats, levels: Levels, low: float, high: float) -> None:
    """In place. Cells are halved first, so that the range of any finite numbers is finite."""
    cells, span = values.reshape(-1), high / 2 - low / 2
    for i in range(len(cells)):
        cells[i] = chance = np.divide(cells[i] / 2 - low / 2, span)
        levels[i] = np.int32(chance * _LEVELS)


def _signs(
    chances: Floats, levels: Levels, row: int, threshold: float, start: int, count: int
) -> int:
    first, bar = row * chances.shape[1] + start, int(threshold * _LEVELS)
    above, reached = bits_above(levels, first, bar), bits_above(levels, first, bar - 1)
    return above if above == reached else _compared_in_full(chances, row, threshold, start, count)


@out_of_line
def _compared_in_full(chances: Floats, row: int, threshold: float, start: int, count: int) -> int:
    word = np.int64(0)
    for lane in range(count):
        word |= np.int64(chances[row, start + lane] > threshold) << lane
    return int(word)


@kernel
def _counts(
    chances: Floats, levels: Levels, key: int, first: int, size: int, start: int, width: int
) -> Wholes:
    """Of `size` instances from the `first` on, at `width` columns from `start`."""
    chances, levels, counts = borrowed(chances), borrowed(levels), np.zeros(width, np.int64)
    words, thresholds = np.empty(ROWS_AT_ONCE, np.int64), np.empty(ROWS_AT_ONCE)
    dim = chances.shape[1]
    for top in range(0, size, ROWS_AT_ONCE):
        height = min(ROWS_AT_ONCE, size - top)
        rows = drawn_rows(len(chances), key, first + top, height)
        draw_across(words[:height], key, first + top, 1)
        for k in range(height):
            thresholds[k] = unit(words[k])
        if width <= _FEW:
            for column in range(width):
                counts[column] += _count(chances, rows, thresholds, start + column)
            continue
        for left in range(0, width, 64):
            lanes, column = min(64, width - left), start + left
            for k in range(height):
                if left + 64 < width:  # The row's next 64 levels start on their way from memory.
                    prefetch(levels, rows[k] * dim + column + 127 - _LINE)
                    prefetch(levels, rows[k] * dim + column + 127)
                words[k] = _signs(chances, levels, rows[k], thresholds[k], column, lanes)
            add_words(counts[left:], lanes, words, height)
    return counts


def _count(chances: Floats, rows: Wholes, thresholds: Floats, column: int) -> int:
    count = 0
    for k in range(len(rows)):
        count += chances[np.uint64(rows[k]), np.uint64(column)] > thresholds[k]
    return count
