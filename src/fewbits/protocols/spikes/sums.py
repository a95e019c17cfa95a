"""Machines that speak about their batch's sums, which pays once a batch covers the coordinates."""

import math

import numpy as np
from numpy.typing import NDArray

from fewbits.core.fields import Fields, Index, UInt, width_for
from fewbits.core.protocol import variant_of
from fewbits.core.randomness import Coins
from fewbits.core.spikes import ROWS_SIFTED, Spikes
from fewbits.core.step import Step
from fewbits.core.views import View
from fewbits.protocols.heap import replace_least
from fewbits.protocols.rotation import QuantizedSums
from fewbits.protocols.ties import largest
from fewbits.protocols.vote import Vote

Wholes = NDArray[np.int64]


@variant_of(QuantizedSums)
class SpikeQuantizedSums(QuantizedSums):
    """The levels crowd around 0, and beyond one bit there is one at 0, where most sums are."""

    reads = Spikes
    needs = ("bias",)

    def setup(self) -> None:
        visits = self.batch / self.dim
        # Below one visit a coordinate, a level at 0 more than doubles what a sum tells.
        enough = max(1 + (visits < 1), min(self.bits // self.dim, 32))
        precision = self.precision or min(enough, self.bits)
        self.levels = max(2, min(2**precision - 1, 2 * self.batch + 1))
        span = 2 * math.sqrt(2 * math.log(self.levels) * visits)
        self.spacing = max(1.0, span / self.levels)
        share = max(1, min(self.dim, self.bits // width_for(self.levels - 1)))
        self.message = Fields(levels=Index(self.levels, size=share))
        self._rotate(share, largest_report=self.levels - 1)
        self.exact = self.spacing == 1 and self.levels % 2 == 1

    def encode(self, message: View, batch: Spikes, step: Step) -> None:  # type: ignore[override]
        start, coins = self._window(step)[0], step.private
        if batch.size == 1:
            coordinate, sign = batch.spike(0)
            place = coordinate - start + self.dim * (coordinate < start)
            for i in range(self.share):
                message.levels[i] = self._level(sign * (i == place), coins, i)
            return
        sums = np.zeros(self.share, np.int64)
        for row in range(0, batch.size, ROWS_SIFTED):
            reports = batch.reports(start, self.share, row)
            for i in range(len(reports)):
                sums[reports[i] >> 1] += 2 * (reports[i] & 1) - 1
        for i in range(len(sums)):
            sums[i] = self._level(sums[i], coins, i)
        message.levels = sums

    def _level(self, total: int, coins: Coins, place: int) -> int:
        if self.exact:  # No dither can carry a sum across to another level.
            level = total + (self.levels >> 1)
        else:
            dithered = total + (coins.uniform(place) - 0.5)
            level = math.floor(dithered / self.spacing + self.levels / 2)
        return min(max(level, 0), self.levels - 1)

    def absorb(self, board: View, message: View, step: Step) -> None:
        start, before = self._window(step)
        board.heard[start] += 1
        for i in range(self.share):
            board.totals[start + i - self.dim * (i >= before)] += message.levels[i]


@variant_of(Vote)
class SpikeVote(Vote):
    """Only a positive sum is named. A vote for `dim` abstains."""

    reads = Spikes

    def setup(self) -> None:
        votes = max(1, min(self.bits // width_for(self.dim), self.dim // 2, self.batch))
        self.message = Fields(top=Index(self.dim + 1, size=votes))
        self.board = Fields(votes=UInt(size=self.dim + 1))
        self.cells = min(self.dim, 2 << width_for(self.batch))

    def encode(self, message: View, batch: Spikes, step: Step) -> None:  # type: ignore[override]
        if batch.size == 1:
            coordinate, sign = batch.spike(0)
            message.top[0] = max(coordinate, -sign * self.dim)
            return
        names, sums = self._sums(batch)
        keys, coins, bar = np.zeros(len(message.top)), step.private, 1
        for i in range(len(keys)):
            message.top[i] = self.dim
        for cell in range(len(sums)):
            if sums[cell] >= bar:
                name = names[cell] if len(names) else cell
                key = sums[cell] + coins.uniform(name)  # A fraction breaks ties.
                if key > keys[0]:
                    replace_least(keys, message.top, key, name)
                    bar = max(1, int(keys[0]))

    def _sums(self, batch: Spikes) -> tuple[Wholes, Wholes]:
        """Coordinates and their sums, or no coordinates and the sum of every one."""
        sums = np.zeros(self.cells, np.int64)
        if self.cells == self.dim:
            batch.add_counts(sums, 0)
            return sums[:0], sums
        # A hash table, so that a step costs its batch and not `dim`.
        names = np.full(self.cells, -1)
        for row in range(batch.size):
            coordinate, sign = batch.spike(row)
            cell = coordinate & self.cells - 1
            while names[cell] >= 0 and names[cell] != coordinate:
                cell = cell + 1 & self.cells - 1
            names[cell], sums[cell] = coordinate, sums[cell] + sign
        return names, sums

    def absorb(self, board: View, message: View, step: Step) -> None:
        for i in range(len(message.top)):
            board.votes[message.top[i]] += 1

    def decide(self, board: View, step: Step) -> int:
        return largest(board.votes[: self.dim], step.fixed)
