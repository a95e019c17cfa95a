"""The likeliest center when the spreads differ.

Majorities can point the wrong way here, and so can moves of one item at fixed spreads. So the
search first lets every position take its own best spread, where each move is priced with the
spreads already refitted, and only then holds the blocks to one spread each. Two short searches
come first, either of which is enough if it ends at a center that the data make evident.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np

from fewbits.core.kernel import kernel
from fewbits.rankings.blocks import Partition, add_up_blocks
from fewbits.rankings.evidence import is_evident
from fewbits.rankings.kemeny import Search, borda, kemeny, majority, rough_kemeny
from fewbits.rankings.moves import descend, improve, kick, position_sums, same
from fewbits.rankings.orders import Floats, Ints, every_order
from fewbits.rankings.segments import block_charge, choose_blocks
from fewbits.rankings.sketch import PairCounts
from fewbits.rankings.spreads import block_log_likelihood, block_theta, fit_blocks

RULES: dict[str, Callable[[Floats], Ints]] = {"majority": majority, "borda": borda}
# A move's price must be finite, so a spread of 0 is priced as this θ.
STEEPEST = 40.0
_MOST_ITEMS_BY_ENUMERATION = 8
_PRICE_STEPS = 64  # To each unit of √(mean of V).
_RESTARTS = 8
_WORK = 4 * 10**6


def likeliest_center(sketch: PairCounts, partition: Partition, time_limit: float | None) -> Search:
    if len(partition) == 1 or (len(partition) == 2 and partition.sizes[partition.labels[0]] == 1):
        return kemeny(sketch.counts, time_limit)
    search = _BlockSearch(sketch)
    if sketch.items <= _MOST_ITEMS_BY_ENUMERATION:
        every = search.start[every_order(sketch.items)]
        return Search(search.best_of(every, partition), 0.0)
    for free, kicks in search.stages():
        center = search.refine([search.start, *free], partition, kicks)
        if kicks and is_evident(sketch, center, partition):
            break
    return Search(center)


def choose_center_and_blocks(
    sketch: PairCounts, time_limit: float | None
) -> tuple[Search, Partition]:
    """Alternate between the blocks for a center and the center for those blocks."""
    whole, each = Partition.of(None, sketch.items), Partition.of("each", sketch.items)
    if sketch.items < 3:
        return kemeny(sketch.counts, time_limit), whole
    search = _BlockSearch(sketch)

    def with_blocks(center: Ints) -> tuple[Ints, Partition, float]:
        return center, *choose_blocks(position_sums(sketch.counts, center), sketch.rankings)

    plain = kemeny(sketch.counts, time_limit)
    # Other blocks can suit a rival center, so only a search with free spreads may be the last.
    for free, kicks in (stage for stage in search.stages() if stage[0]):
        found = map(with_blocks, [plain.center, *free])
        center, partition, score = max(found, key=lambda scored: scored[2])
        while (refined := with_blocks(search.refine([center], partition, kicks)))[2] > score:
            center, partition, score = refined
        if kicks and all(is_evident(sketch, center, blocks) for blocks in (partition, each)):
            break
    charge = block_charge(sketch.items, sketch.rankings)
    if len(partition) == 1 and score <= search.log_likelihood(plain.center, whole) - charge + 1e-9:
        return plain, whole
    if sketch.items <= _MOST_ITEMS_BY_ENUMERATION:
        return likeliest_center(sketch, partition, time_limit), partition
    return Search(center, None, plain.timed_out), partition


class _BlockSearch:
    def __init__(self, sketch: PairCounts) -> None:
        self.counts, self.exposure = sketch.counts, sketch.exposure
        self.transposed = np.ascontiguousarray(self.counts.T)
        self.start = rough_kemeny(self.counts)

    def stages(self) -> Iterator[tuple[list[Ints], int]]:
        """For longer and longer searches: centers to start from too, and the kicks for each.

        Those centers are good ones when each position has its own spread.
        """
        items = len(self.counts)
        kicks = min(10 * items, _WORK // items**2 // _RESTARTS)
        if few := min(items, kicks):
            yield [], few
        scale = _PRICE_STEPS**2 / self.exposure[0]
        data = self.counts * scale, self.transposed * scale, _free_prices(items)
        descend(*data, nearest := self.start.copy())
        yield [nearest], few
        if kicks:
            centers = [nearest.copy() for _ in range(_RESTARTS)]
            for restart, center in enumerate(centers):
                improve(*data, center, restart * kicks, kicks)
            yield list({center.tobytes(): center for center in centers}.values()), kicks

    def log_likelihood(self, center: Ints, blocks: Partition) -> float:
        theta = np.empty(len(blocks))
        return _profile(self.counts, center, blocks.members, blocks.starts, self.exposure, theta)

    def best_of(self, centers: Ints, blocks: Partition) -> Ints:
        scores = _profiles(self.counts, centers, blocks.members, blocks.starts, self.exposure)
        return np.array(centers[np.argmax(scores)])

    def refine(self, starts: list[Ints], blocks: Partition, kicks: int) -> Ints:
        centers = np.array(starts)
        data = self.counts, self.transposed, blocks.members, blocks.starts, self.exposure
        for number, center in enumerate(centers):
            _climb(*data, center, number * kicks, kicks)
        return self.best_of(centers, blocks)


@kernel
def _free_prices(items: int) -> Floats:
    """Minus the log-likelihood of a ranking at each position, at the best spread there."""
    prices = np.empty((items, int(_PRICE_STEPS * math.sqrt(items / 2)) + 3))
    positions, once = np.arange(items), np.ones(items)
    for position in range(items):
        block = positions[position : position + 1]
        for step in range(prices.shape[1]):
            mean = (step / _PRICE_STEPS) ** 2
            theta = block_theta(mean, block, once)
            prices[position, step] = -block_log_likelihood(theta, mean, block, once)
    return prices


def set_prices(theta: Floats, members: Ints, starts: Ints, prices: Floats) -> None:
    for block in range(len(theta)):
        for member in range(starts[block], starts[block + 1]):
            prices[members[member], 0] = theta[block] if theta[block] < STEEPEST else STEEPEST


@kernel
def _profile(
    counts: Floats, center: Ints, members: Ints, starts: Ints, exposure: Floats, theta: Floats
) -> float:
    """The log-likelihood of a center at its best spreads, which go into `theta`."""
    sums = add_up_blocks(position_sums(counts, center), members, starts)
    return fit_blocks(sums, members, starts, exposure, theta)


@kernel
def _profiles(
    counts: Floats, centers: Ints, members: Ints, starts: Ints, exposure: Floats
) -> Floats:
    scores, theta = np.empty(len(centers)), np.empty(len(starts) - 1)
    for row in range(len(centers)):
        scores[row] = _profile(counts, centers[row], members, starts, exposure, theta)
    return scores


@kernel
def _climb(
    counts: Floats,
    transposed: Floats,
    members: Ints,
    starts: Ints,
    exposure: Floats,
    center: Ints,
    first: int,
    kicks: int,
) -> None:
    """From `center` and from kicks of it, refit the spreads and move items in turn."""
    theta, prices, best = np.empty(len(starts) - 1), np.empty((len(center), 1)), -math.inf
    for attempt in range(first, first + kicks + 1):
        trial = kick(center, attempt) if attempt > first else center.copy()
        before = -math.inf
        while True:
            score = _profile(counts, trial, members, starts, exposure, theta)
            if score <= before:
                break
            if score > best:
                best = score
                for position in range(len(center)):
                    center[position] = trial[position]
            before = score
            set_prices(theta, members, starts, prices)
            descend(counts, transposed, prices, trial)
            # Most kicks come back to the best center, which has been scored and descended from.
            if same(trial, center):
                break
