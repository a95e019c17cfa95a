"""Learners that sort the items by Borda's count, and then reuse the counters around that order."""

from typing import Annotated

import numpy as np
from pydantic import Field

from fewbits.core.errors import InputError
from fewbits.core.fields import Fields, UInt, width_for
from fewbits.core.kernel import out_of_line, uncompiled
from fewbits.core.linking import prebuilt
from fewbits.core.parameters import Real
from fewbits.core.protocol import Learner
from fewbits.core.randomness import Coins
from fewbits.core.step import Step
from fewbits.core.views import View
from fewbits.problems.orders import Answer, Orders
from fewbits.protocols.mallows.common import RankingProtocol
from fewbits.protocols.mallows.pairs import (
    as_matrix,
    count_pairs,
    list_pairs,
    spread_from_pairs,
)
from fewbits.protocols.mallows.sums import counter_unit, counter_width, in_units, likeliest_spreads
from fewbits.rankings.columns import COLUMNS
from fewbits.rankings.orders import Ints

Share = Annotated[Real, Field(gt=0, lt=1, description="of the rankings, for Borda's count")]


@prebuilt
def _sorted_by_sums(items: Ints, high: Ints, low: Ints, low_width: int) -> Ints:
    """Items with equal sums keep their order."""
    sums = np.empty(len(items), np.int64)
    for place, item in enumerate(items):
        sums[place] = (high[item] << low_width) + low[item]
    order = np.argsort(sums, kind="mergesort")
    for place in range(len(order)):
        order[place] = items[order[place]]
    return order


class RoughOrder(RankingProtocol, Learner):
    """For the first `self.rough` rankings, an item's sum of ranks has its low digits in
    `memory.order` and its high ones in `memory.counts`. Then they hold the order, and zeros.
    """

    def set_up_rough_order(self) -> None:
        self.require_hidden_center_and_one_spread()
        self.rankings, self.low_width = self.steps * self.batch, width_for(self.items - 1)
        if self.rankings < 2:
            raise InputError("it works in two phases, so steps × batch must be at least 2")
        self.rough = min(max(round(self.share * self.rankings), 1), self.rankings - 1)

    def shorten_to(self, high_width: int) -> None:
        """End Borda's count before a sum could outgrow its digits."""
        self.rough = min(self.rough, ((1 << self.low_width + high_width) - 1) // (self.items - 1))

    def joinable(self) -> int:
        return self.steps_at_once()

    def update(self, memory: View, batch: Orders, step: Step) -> None:
        before = step.number * self.batch
        split = min(max(self.rough - before, 0), batch.size)
        stop = min(self.rankings - before, batch.size)
        if split:
            self.add_ranks(memory, batch.rank_sums(0, split))
            if before + split == self.rough:
                self.sort(memory, step)
        if split < stop:
            self.refine(memory, batch, split, stop, step)

    def add_ranks(self, memory: View, ranks: Ints) -> None:
        for item in range(self.items):
            low = memory.order[item] + ranks[item]
            memory.counts[item] += low >> self.low_width
            memory.order[item] = low & (1 << self.low_width) - 1

    @out_of_line
    def sort(self, memory: View, step: Step) -> None:
        lots = step.fixed.permutation(self.items)
        memory.order = _sorted_by_sums(lots, memory.counts, memory.order, self.low_width)
        memory.counts = 0

    def refine(self, memory: View, batch: Orders, start: int, stop: int, step: Step) -> None:
        """The second phase, on the batch's rows from `start` up to `stop`."""
        raise NotImplementedError


class Borda(RoughOrder):
    """One spread: sort the items by their sums of ranks, then add up distances to that order.

    With narrower counters it ends the first phase sooner, down to a single ranking.
    """

    share: Share = 0.8

    def setup(self) -> None:
        self.set_up_rough_order()
        items, farthest = self.items, self.items * (self.items - 1) // 2
        width = min(self.bits // (items + 1), width_for(self.rough * (items - 1)))
        high_width = max(width - self.low_width, 0)
        self.shorten_to(high_width)
        self.rest, spare = (
            self.rankings - self.rough,
            self.bits - items * max(width, self.low_width),
        )
        self.width = max(1, min(spare, counter_width(farthest, self.rest)))
        self.unit = counter_unit(farthest, self.rest, self.width)
        self.positions, self.starts = np.arange(items), np.array([0, items])
        self.memory = Fields(
            order=UInt(self.low_width, size=items),
            counts=UInt(high_width, size=items),
            distance=UInt(self.width),
        )

    def refine(self, memory: View, batch: Orders, start: int, stop: int, step: Step) -> None:
        # Steps may have been joined, and each rounds its own total with its own coins.
        number, far = step.number + start // self.batch, 0
        key, left = step.private._key, self.batch - start % self.batch
        for first in range(start, stop, COLUMNS):
            for more in batch.distances(memory.order, first, min(first + COLUMNS, stop)):
                far, left = far + more, left - 1
                if left == 0:
                    total = memory.distance + in_units(
                        far, self.unit, Coins(key, number).uniform(0)
                    )
                    memory.distance = min(total, (1 << self.width) - 1)
                    number, far, left = number + 1, 0, self.batch

    def decide(self, memory: View, step: Step) -> Answer:
        mean = np.empty(1)
        mean[0] = memory.distance * self.unit / self.rest
        return memory.order, likeliest_spreads(mean, self.positions, self.starts)


class PairBand(RoughOrder):
    """One spread: find a rough order, then count the pairs that are near each other in it.

    The band is as wide as fits, from one counter an item. Once all pairs fit it needs no rough
    order, and is `pair-counts`.
    """

    share: Share = 0.3

    def setup(self) -> None:
        self.set_up_rough_order()
        items, every = self.items, count_pairs(self.items)
        spare = self.bits - items * self.low_width
        width = min(spare // items, width_for(self.rankings - self.rough))
        width_for_all = min(self.bits // every, width_for(self.rankings))
        # If neither plan fits, the smaller is the one whose bits the refusal should name.
        if width_for_all >= max(width, 1) or (width < 1 and every <= items * (self.low_width + 1)):
            width, pairs, self.rough = max(width_for_all, 1), every, 0
        else:
            width = max(width, 1)
            pairs = max(min(spare // width, every), items)
            self.shorten_to(width)
        self.rankings = min(self.rankings, self.rough + (1 << width) - 1)
        self.memory = Fields(
            order=UInt(self.low_width, size=items if self.rough else 0),
            counts=UInt(width, size=pairs),
        )

    def refine(self, memory: View, batch: Orders, start: int, stop: int, step: Step) -> None:
        # A copy, since a field and a plain array would each compile their own `add_swaps`.
        order = np.empty(self.items, np.int64)
        for position in range(self.items):
            order[position] = memory.order[position] if self.rough else position
        batch.add_swaps(memory.counts, order, start, stop)

    @uncompiled
    def decide(self, memory: View, step: Step) -> Answer:
        counted = self.rankings - self.rough
        positions = self.fit(as_matrix(self.items, memory.counts, counted), counted, step)[0]
        band = list_pairs(self.items, len(memory.counts))
        phi = spread_from_pairs(band, memory.counts / counted, positions)
        return memory.order[positions] if self.rough else positions, phi
