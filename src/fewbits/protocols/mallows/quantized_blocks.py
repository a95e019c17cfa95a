import math

import numpy as np

from fewbits.core.fields import Fields, Float, UInt
from fewbits.core.protocol import OneShot
from fewbits.core.record import Switch
from fewbits.core.step import Step
from fewbits.core.views import View
from fewbits.problems.orders import Answer, Orders
from fewbits.protocols.mallows.sums import BlockProtocol, sum_width
from fewbits.protocols.turns import turn


class QuantizedBlocks(BlockProtocol, OneShot):
    """For a known center: each machine sends its batch's block sums, in as little as one bit.

    A sum that does not fit is sent as the number of thresholds below it. They lie at the squares
    of evenly spaced points, shifted by a public coin, so small sums are told more finely. With
    fewer bits than blocks, the blocks take turns.
    """

    def setup(self) -> None:
        self.set_up_blocks()
        blocks = len(self.counted)
        self.sent = max(min(self.bits, blocks), -(-blocks // self.steps))
        width = max(1, min(self.bits // self.sent, sum_width(self.largest.max(), self.batch)))
        self.thresholds, self.tops = (1 << width) - 1, self.largest * self.batch
        self.inverse_tops, self.scales = 1 / self.tops, self.tops / float(self.thresholds**2)
        self.one_block = Switch(blocks == 1)
        self.message = Fields(levels=UInt(width, size=self.sent))
        self.board = Fields(sums=Float(size=blocks), heard=UInt(size=blocks))

    def block(self, slot: int, step: Step) -> int:
        blocks = len(self.counted)
        if self.sent == blocks:
            return slot
        return int((turn(step, self.steps, self.machines) * self.sent + slot) % blocks)

    def encode(self, message: View, batch: Orders, step: Step) -> None:
        if self.one_block:
            message.levels[0] = self.level(
                batch.block_sum(self.counted[0]), 0, step.public.uniform(0)
            )
            return
        sums = batch.block_sums(1)
        for slot in range(self.sent):
            block, shift = self.block(slot, step), step.public.uniform(slot)
            message.levels[slot] = self.level(sums[0, self.counted[block]], block, shift)

    def level(self, total: int, block: int, shift: float) -> int:
        if self.tops[block] <= self.thresholds:
            return total
        if self.thresholds == 1:  # The same test, with no wait for a root.
            return int(total > self.tops[block] * shift * shift)
        # A number times its rounded inverse is never above 1.
        return math.ceil(self.thresholds * math.sqrt(total * self.inverse_tops[block]) - shift)

    def absorb(self, board: View, message: View, step: Step) -> None:
        for slot in range(1 if self.one_block else self.sent):
            block = 0 if self.one_block else self.block(slot, step)
            total, shift = float(message.levels[slot]), step.public.uniform(slot)
            if self.tops[block] > self.thresholds:
                # Each threshold passed counts for the spacing there, which makes this unbiased.
                spacing = 2 * shift if self.thresholds == 1 else total - 1 + 2 * shift
                total *= spacing * self.scales[block]
            board.sums[block] += total
            board.heard[block] += self.batch

    def decide(self, board: View, step: Step) -> Answer:
        means = np.empty(len(self.counted))
        for b in range(len(means)):
            # A block whose messages were all lost is taken for uniform.
            means[b] = board.sums[b] / board.heard[b] if board.heard[b] else self.largest[b] / 2
        return self.center, self.spreads(means)
