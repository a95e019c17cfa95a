"""Whether the data leave so little doubt about a center that a search for a better one can stop.

A wrong center that nearby moves can't mend leaves some pair's count unexplained, given enough
data. That there is enough shows in what it costs to swap any two neighbours.
"""

import math

import numpy as np

from fewbits.core.kernel import kernel
from fewbits.rankings.blocks import Partition, add_up_blocks
from fewbits.rankings.model import Mallows
from fewbits.rankings.moves import position_sums
from fewbits.rankings.orders import Floats, Ints
from fewbits.rankings.sketch import PairCounts
from fewbits.rankings.spreads import fit_blocks, spreads_of

# In log-likelihood: the least that each swap must cost, and how far the worst pair may be from the
# model beyond what the worst of so many pairs is by chance.
_LEAST_SWAP_COST, _MOST_MISFIT = 20.0, 3.0


def is_evident(sketch: PairCounts, center: Ints, blocks: Partition) -> bool:
    """For complete rankings. It is no proof."""
    theta, counts = np.empty(len(blocks)), sketch.counts
    if not _swaps_are_costly(counts, center, blocks.members, blocks.starts, sketch.exposure, theta):
        return False
    chances = Mallows(center, spreads_of(theta), blocks).pair_marginals()
    by_chance = math.log(math.comb(sketch.items, 2))
    return _explains(chances, counts, sketch.rankings, by_chance + _MOST_MISFIT)


@kernel
def _swaps_are_costly(
    counts: Floats, center: Ints, members: Ints, starts: Ints, exposure: Floats, theta: Floats
) -> bool:
    """The spreads are refitted for each swap. Those of `center` itself go into `theta`."""
    sums, refitted = position_sums(counts, center), np.empty(len(theta))
    own = fit_blocks(add_up_blocks(sums, members, starts), members, starts, exposure, theta)
    for at in range(len(center) - 1):
        early, late, swapped = center[at], center[at + 1], sums.copy()
        swapped[at] = sums[at + 1] - counts[late, early]
        swapped[at + 1] = sums[at] + counts[early, late]
        totals = add_up_blocks(swapped, members, starts)
        if fit_blocks(totals, members, starts, exposure, refitted) > own - _LEAST_SWAP_COST:
            return False
    return True


@kernel
def _explains(chances: Floats, counts: Floats, rankings: float, most: float) -> bool:
    """Whether no pair's counts are likelier by more than `most` under their own frequency."""
    for a in range(len(counts)):
        for b in range(a):
            gain = _gain(counts[a, b], rankings * chances[a, b])
            if gain + _gain(counts[b, a], rankings * chances[b, a]) > most:
                return False
    return True


def _gain(count: float, expected: float) -> float:
    return count * (math.log(count) - math.log(max(expected, 1e-300))) if count > 0 else 0.0
