"""Instances in {−1, +1}^dim, where the answer is a coordinate."""

from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from fewbits.core.batch import Batch
from fewbits.core.fields import MAX_WIDTH
from fewbits.core.kernel import out_of_line
from fewbits.core.primitives import add_bits, add_words
from fewbits.core.problem import Problem
from fewbits.core.randomness import Coins

# The most rows that `add_words` can count at once, in whole groups of 16.
ROWS_AT_ONCE = 240


class CoordinateProblem(Problem):
    """A problem whose answer is one of `dim` coordinates."""

    public: ClassVar[tuple[str, ...]] = ("dim",)

    if TYPE_CHECKING:
        dim: int

    def score(self, truth: Any, answer: int) -> float | tuple[float, ...]:
        return bool(answer == truth)

    def choice(self, answer: int) -> int:
        if answer != int(answer) or not 0 <= answer < self.dim:
            raise IndexError("decide() must return a coordinate, from 0 to dim - 1")
        return int(answer)


class SignProblem(CoordinateProblem):
    """A problem with `dim` coordinates. Define `is_plus`, or `sign_word` for speed."""

    def is_plus(self, truth: Any, coins: Coins, coordinate: int) -> bool:
        """Whether this coordinate of the instance that `coins` stand for is +1."""
        raise NotImplementedError

    def sign_word(self, truth: Any, coins: Coins, start: int, count: int) -> int:
        """`count` coordinates from `start` as a word's low bits, 1 for +1.

        The range crosses no multiple of 64. Higher bits are ignored.
        """
        word = np.int64(0)
        for lane in range(count):
            word |= np.int64(self.is_plus(truth, coins, start + lane)) << lane
        return int(word)

    def _fill_words(
        self, truth: Any, words: NDArray[np.int64], key: int, first: int, start: int, count: int
    ) -> bool:
        """Write `sign_word` of each instance from `first` on, all at once, or return False."""
        return False

    def _add_counts(self, truth: Any, batch: Signs, into: NDArray[np.int64], start: int) -> bool:
        """Do `batch.add_counts` by some way faster than words, or return False."""
        return False


class Signs(Batch):
    """A batch of sign vectors. `add_counts` is the fast way to read many coordinates."""

    needs = "sign_word"

    def sign(self, coordinate: int, row: int = 0) -> int:
        """One coordinate of one instance: −1 or +1."""
        self._check(coordinate, 1)
        word: int = self._problem.sign_word(self._truth, self._coins(row), coordinate, 1)
        return 2 * (word & 1) - 1

    def count(self, coordinate: int) -> int:
        """How many of the batch's instances have +1 at this coordinate."""
        self._check(coordinate, 1)
        total = 0
        for row in range(self.size):
            total += self._word(row, coordinate, 1) & 1
        return total

    def word(self, start: int, count: int, row: int = 0) -> int:
        """Up to 62 coordinates of one instance as bits, 1 for +1. After the last one comes 0."""
        self._check(start, 1)
        if not 0 <= count <= MAX_WIDTH:
            raise IndexError("a word holds from 0 to 62 coordinates")
        coins, dim, word, done = self._coins(row), self._problem.dim, 0, 0
        while done < count:
            run = min(count - done, 64 - (start & 63), dim - start)
            bits = self._problem.sign_word(self._truth, coins, start, run)
            word |= (bits & (1 << run) - 1) << done
            start, done = start + run if start + run < dim else 0, done + run
        return word

    def counts(self, start: int, stop: int) -> NDArray[np.int64]:
        """`count` of each coordinate from `start` up to `stop`, as a new array."""
        counts = np.zeros(stop - start, np.int64)
        self.add_counts(counts, start)
        return counts

    def add_counts(self, into: NDArray[np.int64], start: int) -> None:
        """Add `count(start + i)` to each `into[i]`. It may be a field, or a slice of one."""
        self._check(start, len(into))
        if self.size == 1 and 0 < len(into) <= 64:
            near = min(len(into), 64 - (start & 63))
            word = self._word(0, start, near)
            if near < len(into):
                beyond = self._word(0, start + near, len(into) - near) << near
                word = word & ~(-1 << near) | beyond
            add_bits(into, 0, len(into), word, 0)
        else:
            self._add_words(into, start)

    def rows(self, start: int, stop: int) -> Signs:
        """The instances from `start` up to `stop`, as a batch."""
        first = self._first_of(start, stop)
        return Signs(stop - start, first, self._data_key, self._problem, self._truth, self._action)

    def _word(self, row: int, start: int, lanes: int) -> int:
        coins = Coins(self._data_key, self._first + row)
        word: int = self._problem.sign_word(self._truth, coins, start, lanes)
        return word

    @out_of_line
    def _add_words(self, into: NDArray[np.int64], start: int) -> None:
        if self.size != 1:
            if not self._problem._add_counts(self._truth, self, into, start):
                self._add_columns(into, start)
            return
        done = 0
        while done < len(into):
            lanes = min(len(into) - done, 64 - (start + done & 63))
            add_bits(into, done, lanes, self._word(0, start + done, lanes), 0)
            done += lanes

    @out_of_line
    def _add_columns(self, into: NDArray[np.int64], start: int) -> None:
        """Draw a word from each of many rows, and count them together."""
        words, done = np.empty(ROWS_AT_ONCE, np.int64), 0
        while done < len(into):
            lanes = min(len(into) - done, 64 - (start + done & 63))
            for first in range(0, self.size, ROWS_AT_ONCE):
                part = words[: self.size - first]
                self._fill(part, first, start + done, lanes)
                add_words(into[done:], lanes, words, len(part))
            done += lanes

    def _fill(self, words: NDArray[np.int64], row: int, start: int, lanes: int) -> None:
        first = self._first + row
        if not self._problem._fill_words(self._truth, words, self._data_key, first, start, lanes):
            for i in range(len(words)):
                word = self._word(row + i, start, lanes)
                # Python's integers do not wrap by themselves. Compiled, this is `word`.
                words[i] = word & 0x7FFF_FFFF_FFFF_FFFF | -(word >> 63 & 1) << 63
