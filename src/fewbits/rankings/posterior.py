"""Gibbs sampling of the center and the spreads from pair counts, under uniform priors.

A fitted center sits closer to the data than the true one, which biases the spreads. Averaging
over the centers that the data allows removes that, as restricted likelihood does for a variance.
"""

import math
from dataclasses import dataclass

import numpy as np

from fewbits.core.kernel import kernel
from fewbits.core.randomness import Coins
from fewbits.rankings.blocks import Partition, add_up_blocks
from fewbits.rankings.centers import set_prices
from fewbits.rankings.geometric import theta_of
from fewbits.rankings.moves import move, position_sums, price_moves
from fewbits.rankings.orders import Floats, Ints
from fewbits.rankings.sketch import PairCounts
from fewbits.rankings.spreads import block_log_likelihood, fit_blocks
from fewbits.rankings.trades import trade

_WORK = 5 * 10**7
_FEWEST_SWEEPS, _MOST_SWEEPS = 150, 4000
_NEGLIGIBLE = 30.0


@dataclass(frozen=True)
class Posterior:
    sums: Floats  # At [sweep, block], the block's sum of V around that sweep's center.
    certainty: Floats


def explore(sketch: PairCounts, blocks: Partition, start: Ints, reported: Ints) -> Posterior:
    """Run the chain from `start`, and see how often it keeps the adjacent pairs of `reported`."""
    sweeps = min(max(_WORK // sketch.items**2, _FEWEST_SWEEPS), _MOST_SWEEPS)
    sums, centers = np.empty((sweeps, len(blocks))), np.empty((sweeps, sketch.items), np.int64)
    data = sketch.counts, np.ascontiguousarray(sketch.counts.T), sketch.exposure
    _run_chain(*data, blocks.members, blocks.starts, start.copy(), sums, centers)
    warm_up = sweeps // 5
    kept = np.diff(centers[warm_up:, reported], axis=1) > 0
    return Posterior(sums[warm_up:], kept.mean(axis=0))


@kernel
def _run_chain(
    counts: Floats,
    transposed: Floats,
    exposure: Floats,
    members: Ints,
    starts: Ints,
    center: Ints,
    block_sums: Floats,
    places: Ints,
) -> None:
    """Each sweep draws every item's place and every spread, fills a row, and tries trades."""
    items, sums = len(center), position_sums(counts, center)
    theta, prices, changes = np.empty(len(starts) - 1), np.empty((items, 1)), np.empty(items)
    fit_blocks(add_up_blocks(sums, members, starts), members, starts, exposure, theta)
    for sweep in range(len(places)):
        set_prices(theta, members, starts, prices)
        for item in range(items):
            at = 0
            while center[at] != item:
                at += 1
            price_moves(counts[item], transposed[item], center, sums, prices, at, changes)
            to = _choose(changes, Coins(0, sweep).uniform(item))
            move(counts[item], transposed[item], center, sums, at, to)
        for position in range(items):
            places[sweep, center[position]] = position
        totals = add_up_blocks(sums, members, starts)
        for block in range(len(theta)):
            positions, total = members[starts[block] : starts[block + 1]], max(totals[block], 0.0)
            block_sums[sweep, block] = total
            if not math.isnan(theta[block]):
                coins = Coins(1 + block, sweep)
                theta[block] = _slice_step(theta[block], total, positions, exposure, coins)
        for block in range(sweep % 2, len(theta) - 1, 2):
            left = members[starts[block] : starts[block + 1]]
            right = members[starts[block + 1] : starts[block + 2]]
            coins = Coins(-1 - block, sweep)
            trade(counts, transposed, exposure, center, sums, left, right, theta[block:], coins)


def _choose(costs: Floats, chance: float) -> int:
    """An index drawn in proportion to exp(−cost). `costs` is overwritten."""
    least, total = 0.0, 0.0
    for index in range(len(costs)):
        least = min(least, costs[index])
    for index in range(len(costs)):
        if costs[index] - least < _NEGLIGIBLE:
            total += math.exp(least - costs[index])
        costs[index] = total
    index = 0
    while index < len(costs) - 1 and costs[index] <= chance * total:
        index += 1
    return index


def _slice_step(
    theta: float, total: float, positions: Ints, exposure: Floats, coins: Coins
) -> float:
    """Slice sampling of φ: shrink [0, 1] towards it until a draw is likely enough."""
    floor = block_log_likelihood(theta, total, positions, exposure) + math.log1p(-coins.uniform(0))
    low, high, phi = 0.0, 1.0, math.exp(-theta)
    for attempt in range(1, 100):
        drawn = low + (high - low) * coins.uniform(attempt)
        if block_log_likelihood(theta_of(drawn), total, positions, exposure) >= floor:
            return theta_of(drawn)
        low, high = (drawn, high) if drawn < phi else (low, drawn)
    return theta
