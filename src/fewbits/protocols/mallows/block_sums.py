import numpy as np

from fewbits.core import variates
from fewbits.core.across import draw_across
from fewbits.core.fields import Fields, UInt
from fewbits.core.kernel import kernel
from fewbits.core.protocol import Learner
from fewbits.core.step import Step
from fewbits.core.views import View
from fewbits.problems.orders import Answer, Orders
from fewbits.protocols.mallows.sums import BlockProtocol, counter_unit, counter_width, in_units
from fewbits.rankings.orders import Ints

_SUMS_AT_ONCE = 2**16


class BlockSums(BlockProtocol, Learner):
    """For a known center: a counter for each block (Busa-Fekete et al. 2019, Theorem 13).

    With enough bits it is the exact fit. With fewer, down to one a block, the counters count in
    larger units.
    """

    def setup(self) -> None:
        self.set_up_blocks()
        self.rankings, counters = self.steps * self.batch, len(self.counted)
        exact = counter_width(self.largest.max(), self.rankings)
        self.width = max(1, min(self.bits // counters, exact))
        self.units = np.array(
            [counter_unit(top, self.rankings, self.width) for top in self.largest]
        )
        self.rounds = bool(self.units.max() > 1)
        self.memory = Fields(sums=UInt(self.width, size=counters))

    def joinable(self) -> int:
        return min(self.steps_at_once(), max(_SUMS_AT_ONCE // len(self.starts), 1))

    def update(self, memory: View, batch: Orders, step: Step) -> None:
        # Steps may have been joined, and each rounds its own total with its own coins.
        parts = batch.size // self.batch if self.rounds else 1
        sums, key = batch.block_sums(parts), step.private._key
        for b in range(len(self.counted)):
            more = _total_units(sums, self.counted[b], self.units[b], key, step.number, b)
            memory.sums[b] = min(memory.sums[b] + more, (1 << self.width) - 1)

    def decide(self, memory: View, step: Step) -> Answer:
        means = np.empty(len(self.counted))
        for b in range(len(means)):
            means[b] = memory.sums[b] * self.units[b] / self.rankings
        return self.center, self.spreads(means)


@kernel
def _total_units(sums: Ints, block: int, unit: int, key: int, first: int, position: int) -> int:
    """Each part's sum in units, rounded with the coins of its own step."""
    total, words = 0, np.empty(len(sums), np.int64)
    draw_across(words, key, first, position)
    for part in range(len(sums)):
        total += in_units(sums[part, np.uint64(block)], unit, variates.unit(words[part]))
    return total
