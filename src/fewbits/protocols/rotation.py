"""One-shot protocols whose machines take the coordinates in turn."""

import math
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from fewbits.core.fields import Fields, Index, UInt, width_for
from fewbits.core.kernel import out_of_line
from fewbits.core.parameters import Whole
from fewbits.core.primitives import add_bits
from fewbits.core.protocol import OneShot
from fewbits.core.record import Switch
from fewbits.core.signs import Signs
from fewbits.core.step import Step
from fewbits.core.views import View
from fewbits.protocols.ties import largest
from fewbits.protocols.turns import turn

# Signs in one value of a message: whole vectors of 8, as many as a field holds.
_PIECE = 56


class Rotation(OneShot):
    """Each machine reports on the next `share` coordinates; the largest mean report wins."""

    compiled = True

    def _rotate(self, share: int, largest_report: int) -> None:
        self.share, self.neutral = share, largest_report / 2
        # `heard` counts messages by their first coordinate, since a channel may lose some.
        self.board = Fields(totals=UInt(size=self.dim), heard=UInt(size=self.dim))
        # Whole shares, so that a share that fills a word of signs stays inside one.
        self.starts = self.dim // math.gcd(self.dim, share)
        self.has_rounds = Switch(self.machines < self.steps)

    def _window(self, step: Step) -> tuple[int, int]:
        """This step's first coordinate, and how much of its share comes before the wrap to 0."""
        place = turn(step, self.steps, self.machines) if self.has_rounds else step.number
        passed = (place + step.fixed.below(self.starts, -1)) * self.share
        start = int(np.int64(np.uint64(passed) % np.uint64(self.dim)))  # Unsigned is quicker.
        return start, min(self.share, self.dim - start)

    def decide(self, board: View, step: Step) -> int:
        means, reports = np.empty(self.dim), 0
        for j in range(self.dim - self.share, self.dim):
            reports += board.heard[j]
        for j in range(self.dim):
            reports += board.heard[j] - board.heard[j - self.share]
            means[j] = board.totals[j] / reports if reports else self.neutral
        return largest(means, step.fixed)


class RoundRobin(Rotation):
    """Each machine sends `bits` raw signs, of coordinates in rotation.

    A budget above `dim` goes to further whole instances of the batch.
    """

    def setup(self) -> None:
        share = min(self.bits, self.dim)
        self.rows = min(self.batch, self.bits // share)
        self.pieces: int = share // _PIECE
        self.message = Fields(
            plus=UInt(_PIECE, size=(self.rows, self.pieces)),
            rest=UInt(share % _PIECE, size=self.rows),
        )
        self.is_one_word = self.message.words == 1
        self._rotate(share, largest_report=self.rows)

    def encode(self, message: View, batch: Signs, step: Step) -> None:
        if self.is_one_word:
            message.rest[0] = batch.word(self._window(step)[0], self.share)
        else:
            self._send_all(message, batch, self._window(step)[0])

    def absorb(self, board: View, message: View, step: Step) -> None:
        start = self._window(step)[0]
        board.heard[start] += 1
        if self.is_one_word:
            self._add_signs(board, start, self.share, message.rest[0])
        else:
            self._add_all(board, message, start)

    @out_of_line
    def _send_all(self, message: View, batch: Signs, first: int) -> None:
        for row in range(self.rows):
            start = first
            for piece in range(self.pieces):
                message.plus[row, piece] = batch.word(start, _PIECE, row)
                start += _PIECE - self.dim * (start + _PIECE >= self.dim)
            message.rest[row] = batch.word(start, self.share - _PIECE * self.pieces, row)

    @out_of_line
    def _add_all(self, board: View, message: View, first: int) -> None:
        for row in range(self.rows):
            start = first
            for piece in range(self.pieces):
                start = self._add_signs(board, start, _PIECE, message.plus[row, piece])
            self._add_signs(board, start, self.share - _PIECE * self.pieces, message.rest[row])

    def _add_signs(self, board: View, start: int, count: int, word: int) -> int:
        """Returns the coordinate after them."""
        if start + count < self.dim:
            add_bits(board.totals, start, count, word, 0)
            return start + count
        before = int(self.dim - start)
        add_bits(board.totals, start, before, word, 0)
        add_bits(board.totals, 0, count - before, word >> before, 0)
        return count - before


class QuantizedSums(Rotation):
    """Each machine sends coarse sums of its batch, for its share of the coordinates.

    Where the problem has a known bias, the other coordinates are fair, and the levels crowd
    around half the batch. Otherwise they span every possible sum, and rounding is unbiased.
    """

    precision: Annotated[
        Whole | None, Field(ge=1, le=32, description="bits a sum; by default the most informative")
    ] = None

    def setup(self) -> None:
        centered = hasattr(self, "bias")
        precision = self.precision or self._best_precision(centered)
        self.levels = min(2**precision, self.batch + 1)
        self.middle = self.batch / 2
        self.spacing = self.dither = self.batch / (self.levels - 1)
        if centered and self.levels <= self.batch:
            # The levels cover the √(2 ln levels) standard deviations that they can resolve.
            span = math.sqrt(2 * math.log(self.levels) * self.batch)
            self.spacing, self.dither = max(1.0, span / self.levels), 1.0
        share = max(1, min(self.dim, self.bits // width_for(self.levels - 1)))
        self.message = Fields(levels=Index(self.levels, size=share))
        self._rotate(share, largest_report=self.levels - 1)

    def _best_precision(self, centered: bool) -> int:
        def variance_per_report(precision: int) -> float:
            levels = 2**precision
            rounding = 1 / (6 * (levels - 1) ** 2) if levels <= self.batch else 0.0
            return (1 / (4 * self.batch) + rounding) / min(int(self.dim), self.bits // precision)

        most = min(width_for(self.batch), self.bits, 32)
        if centered:
            # Near fair, the sign of a sum keeps 2/π of its information: no second bit adds as much.
            return max(1, min(self.bits // int(self.dim), most))
        return min(range(1, most + 1), key=variance_per_report)

    def encode(self, message: View, batch: Signs, step: Step) -> None:
        if self.levels > self.batch:  # Each sum has a level of its own.
            self._count(message.levels, batch, step)
        else:
            message.levels = self.reports(batch, step)

    def reports(self, batch: Signs, step: Step) -> NDArray[np.int64]:
        """The level of each sum in this step's share."""
        counts, coins = np.zeros(self.share, np.int64), step.private
        self._count(counts, batch, step)
        if self.levels > self.batch:
            return counts
        for i in range(len(counts)):
            excess = counts[i] - self.middle + (coins.uniform(i) - 0.5) * self.dither
            level = np.floor(excess * (1 / self.spacing) + self.levels / 2)
            counts[i] = int(min(max(level, 0.0), self.levels - 1.0))
        return counts

    def _count(self, counts: Any, batch: Signs, step: Step) -> None:
        start, before = self._window(step)
        batch.add_counts(counts[:before], start)
        if before < self.share:
            batch.add_counts(counts[before:], 0)

    def absorb(self, board: View, message: View, step: Step) -> None:
        start, before = self._window(step)
        board.heard[start] += 1
        for offset, stop in ((0, before), (before, self.share)):
            first = 0 if offset else start
            totals = board.totals[first : first + stop - offset]
            totals += message.levels[offset:stop]
