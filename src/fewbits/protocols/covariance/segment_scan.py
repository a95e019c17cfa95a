import math
from typing import Any

import numpy as np

from fewbits.core.across import draw_across
from fewbits.core.fields import Field, Size
from fewbits.core.kernel import kernel
from fewbits.core.pairs import BLOCK_ROWS
from fewbits.core.protocol import variant_of
from fewbits.core.reals import Floats, Reals, Wholes
from fewbits.core.rounding import nearest_whole, quick_unit
from fewbits.core.step import Step
from fewbits.protocols.saturating import counter, noise_reach
from fewbits.protocols.segment_scan import SegmentScan


@variant_of(SegmentScan)
class RealSegmentScan(SegmentScan):
    """Sums in fixed point, rounded at random so that their means are kept.

    With a known bias the other coordinates are noise of variance 1, to which a unit of ½ adds 4%.
    Otherwise the contest may be between near equals with little noise, and the unit is 1/256.
    """

    reads = Reals

    def setup(self) -> None:
        self.centered = hasattr(self, "bias")
        self.per_unit = 2 if self.centered else 256
        super().setup()
        self.most = self._counter(self.period * self.batch, None).high

    def _counter(self, instances: int, size: Size) -> Field:
        drift = 0 if self.centered else instances
        return counter(self.per_unit * (drift + noise_reach(instances)), size)

    def joinable(self) -> int:
        return BLOCK_ROWS if self.batch == 1 else 1

    def _count(self, counts: Any, batch: Reals, start: int, step: Step) -> None:
        coins, totals = step.private, counts.copy()
        dithers = _dithers(coins._key, coins._instance, batch.size // self.batch)
        if self.batch > 1:
            sums = batch.sums(start, start + len(counts)).reshape((1, len(counts)))
            _add_in_turn(totals, sums, self.per_unit, self.most, dithers)
        else:
            at_once = batch._rounded_sums(start, start + len(counts), self.per_unit, dithers)
            first, stop = _add_clear_of_ends(totals, at_once, self.most)
            if first < stop:
                values = batch.values(start + first, start + stop)
                _add_in_turn(totals[first:stop], values, self.per_unit, self.most, dithers)
        for i in range(len(counts)):
            counts[i] = totals[i]


@kernel
def _dithers(key: int, first: int, steps: int) -> Floats:
    """Uniform between −½ and ½, for each step from the `first` on."""
    words, dithers = np.empty(steps, np.int64), np.empty(steps)
    draw_across(words, key, first, 0)
    for later in range(steps):
        dithers[later] = quick_unit(words[later]) - 0.5
    return dithers


@kernel
def _add_clear_of_ends(totals: Wholes, rounded_sums: Wholes, most: int) -> tuple[int, int]:
    """Add the sums, but for a range that holds every counter which may stop at an end on the way.

    Returns that range.
    """
    if not len(rounded_sums):
        return 0, len(totals)
    sums, rises, first, stop = rounded_sums[0], rounded_sums[1], len(totals), 0
    for i in range(len(totals)):
        if totals[i] + rises[i] > most or totals[i] + sums[i] - rises[i] < -most:
            first, stop = min(first, i), i + 1
    for i in range(len(totals)):
        totals[i] += 0 if first <= i < stop else sums[i]
    return first, stop


@kernel
def _add_in_turn(
    totals: Wholes, by_step: Floats, per_unit: int, most: int, dithers: Floats
) -> None:
    """`add_saturating` for each step."""
    for later in range(len(by_step)):
        dither = dithers[later]
        for i in range(len(totals)):
            level = nearest_whole(math.fma(by_step[later, i], per_unit, dither))
            totals[i] = max(min(totals[i] + level, most), -most)
