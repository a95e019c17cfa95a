"""The loops that add rankings to a matrix of pair counts. Their callers check the input."""

import numpy as np
from numpy.typing import NDArray

from fewbits.core.kernel import kernel
from fewbits.rankings.orders import Floats, Ints

# Whole weights up to this size add up within 32 bits over a tile of rows.
_HEAVIEST_WHOLE_WEIGHT = 2**21
_TILE = 512
_LANES = 32
_UNLISTED = 2**15 - 1

Levels = NDArray[np.int16]


@kernel
def first_bad_ballot(orders: Ints, items: int) -> tuple[int, bool]:
    """The first row with an unknown or repeated item, or −1; and whether any has a gap."""
    last_seen, gaps = np.full(items, -1), False
    for row in range(len(orders)):
        for column in range(orders.shape[1]):
            item = orders[row, column]
            if item == -1:
                gaps = True
            elif not 0 <= item < items or last_seen[item] == row:
                return row, gaps
            else:
                last_seen[item] = row
    return -1, gaps


def _new_tile(items: int) -> Levels:
    # The padding keeps the rows of a column out of each other's cache sets.
    return np.zeros((items, _TILE + 32), np.int16)


def _add_ones(levels: Levels, ballots: int, counts: Floats) -> None:
    # Whole vectors leave no remainder to take one at a time, and equal levels add nothing.
    padded = ballots + 63 & ~63
    for a in range(len(counts)):
        for row in range(ballots, padded):
            levels[a, row] = 0
        for b in range(a):
            wins, losses = np.int16(0), np.int16(0)
            for row in range(padded):
                wins = np.int16(wins + (levels[a, row] < levels[b, row]))
                losses = np.int16(losses + (levels[a, row] > levels[b, row]))
            counts[a, b] += wins
            counts[b, a] += losses


def _add_whole(levels: Levels, weights: Floats, strict: bool, counts: Floats) -> None:
    whole, total = np.empty(len(weights), np.int32), 0.0
    for row in range(len(whole)):
        whole[row], total = weights[row], total + weights[row]
    for a in range(len(counts)):
        for b in range(a if strict else len(counts)):
            wins = np.int32(0)
            for row in range(len(whole)):
                wins = np.int32(wins + whole[row] * (levels[a, row] < levels[b, row]))
            counts[a, b] += wins
            if strict:
                counts[b, a] += total - wins


def _add_fractions(levels: Levels, weights: Floats, counts: Floats) -> None:
    """In lanes of partial sums, since a compiler may not reorder one sum of floats."""
    padded, wins, losses = np.zeros(_TILE), np.empty(_LANES), np.empty(_LANES)
    for row in range(len(weights)):
        padded[row] = weights[row]
    for a in range(len(counts)):
        for b in range(a):
            for lane in range(_LANES):
                won, lost = 0.0, 0.0
                for part in range(_TILE // _LANES):
                    at = np.uint64(part * _LANES + lane)
                    weight, own, other = padded[at], levels[a, at], levels[b, at]
                    won += weight if own < other else 0.0
                    lost += weight if own > other else 0.0
                wins[lane], losses[lane] = won, lost
            counts[a, b] += _folded(wins)
            counts[b, a] += _folded(losses)


def _folded(lanes: Floats) -> float:
    total = 0.0
    for lane in range(0, _LANES, 4):
        total += (lanes[lane] + lanes[lane + 1]) + (lanes[lane + 2] + lanes[lane + 3])
    return total


@kernel
def _add_tile(levels: Levels, weights: Floats, strict: bool, counts: Floats) -> None:
    """A column for each ballot, where lower is better. `strict` promises that none are equal."""
    ones, whole = 0, 0
    for row in range(len(weights)):
        ones += weights[row] == 1
        whole += (weights[row] <= _HEAVIEST_WHOLE_WEIGHT) & (weights[row] == np.floor(weights[row]))
    if ones == len(weights):
        _add_ones(levels, len(weights), counts)
    elif whole == len(weights):
        _add_whole(levels, weights, strict, counts)
    else:
        _add_fractions(levels, weights, counts)


@kernel
def count_lists(orders: Ints, weights: Floats, counts: Floats, groups: Floats) -> None:
    """Add orders without ties, comparing many at once. Unlisted items come last."""
    items = len(counts)
    # A gap, which is −1, writes to the first row.
    tile = _new_tile(items + 1)
    for start in range(0, len(orders), _TILE):
        some, strict = orders[start : start + _TILE], True
        for item in range(items):
            for row in range(len(some)):
                tile[item + 1, row] = _UNLISTED
        for row in range(len(some)):
            unlisted = items
            for place in range(some.shape[1]):
                tile[np.uint64(some[row, place] + 1), row] = place
                unlisted -= some[row, place] >= 0
            if unlisted > 1:
                groups[np.uint64(unlisted)] += weights[start + row]
                strict = False
        _add_tile(tile[1:], weights[start : start + _TILE], strict, counts)


@kernel
def are_places(ranks: Floats | Ints) -> bool:
    """Whether each is a whole number from 0 to the number of items."""
    items, flat, good = ranks.shape[1], ranks.reshape(-1), 0
    for index in range(len(flat)):
        good += (flat[index] >= 0) & (flat[index] <= items) & (flat[index] == np.floor(flat[index]))
    return good == len(flat)


@kernel
def count_places(ranks: Floats | Ints, weights: Floats, counts: Floats, groups: Floats) -> None:
    """Add rows of ranks that pass `are_places`, and tally their ties, with no sorting."""
    items = len(counts)
    levels, earlier, seen = _new_tile(items), _new_tile(items), np.zeros(items + 1, np.int64)
    for start in range(0, len(ranks), _TILE):
        some, own_weights = ranks[start : start + _TILE], weights[start : start + _TILE]
        for row in range(len(some)):
            # Each row counts up from a higher base, so that `seen` is never cleared.
            base = (start + row) * items
            for item in range(items):
                level = np.uint64(np.int64(some[row, item]))
                count = max(seen[level], base)
                levels[item, row], earlier[item, row], seen[level] = level, count - base, count + 1
        _add_tile(levels, own_weights, not _tally_ties(earlier, own_weights, groups), counts)


def _tally_ties(earlier: Levels, weights: Floats, groups: Floats) -> bool:
    """From how many earlier items each item is tied with. Returns whether there are any ties."""
    at_least, larger = np.zeros(_TILE, np.int16), np.empty(_TILE, np.int16)
    for size in range(1, len(earlier) + 1):
        # A group of more than `size` items has one that follows exactly `size` others.
        for row in range(len(weights)):
            larger[row] = 0
        for item in range(size, len(earlier)):
            for row in range(len(weights)):
                larger[row] += earlier[item, row] == np.int16(size)
        total, left = 0.0, 0
        for row in range(len(weights) if size > 1 else 0):
            total += weights[row] * (at_least[row] - larger[row])
        for row in range(len(weights)):
            at_least[row], left = larger[row], left | larger[row]
        groups[size] += total
        if not left:
            break
    return size > 1


@kernel
def add_up_to(counts: Floats, rankings: float) -> bool:
    """Whether each pair's two counts do, up to rounding."""
    wrong = 0
    for a in range(len(counts)):
        for b in range(a):
            wrong += not abs(counts[a, b] + counts[b, a] - rankings) <= 1e-8 + 1e-9 * rankings
    return wrong == 0


@kernel
def count_ballots(
    orders: Ints,
    tied: NDArray[np.bool_],
    weights: Floats,
    unlisted_last: bool,
    counts: Floats,
    groups: Floats,
    subsets: Floats,
) -> None:
    """Add ballots with gaps and ties, and tally their shapes. `tied` may have no rows."""
    items = len(counts)
    levels, listed = np.full(items, items), np.empty(items, np.int64)
    sizes = np.empty(items + 1, np.int64)
    for row in range(len(orders)):
        weight, length, level = weights[row], 0, -1
        for column in range(orders.shape[1]):
            item = orders[row, column]
            if item >= 0:
                if level < 0 or not (len(tied) and tied[row, column]):
                    level += 1
                    sizes[level] = 0
                levels[item], listed[length] = level, item
                sizes[level] += 1
                length += 1
        # No slices here: each would count references, which costs as much as a short ballot.
        if unlisted_last or length == items:
            for first in range(length):
                a = np.uint64(listed[first])
                above = levels[a]
                for b in range(items):
                    counts[a, b] += weight if above < levels[b] else 0.0
            sizes[level + 1] = items - length
            for group in range(level + 2):
                if sizes[group] > 1:
                    groups[sizes[group]] += weight
        elif level < 1:
            groups[items] += weight  # It compares nothing, as if every item were tied.
        else:
            for first in range(length):
                for second in range(first + 1, length):
                    early, late = listed[first], listed[second]
                    counts[early, late] += weight * (levels[early] < levels[late])
            subsets[length] += weight
        for first in range(length):
            levels[listed[first]] = items
