"""Move one item of a center, and price the move from pair counts.

A center's cost is a sum over its positions j of a function of S[j], the total of V[j] over the
data. `prices` gives that function. With one column it is linear, with that slope: θ, or 1 for the
Kendall distance. With more, row j tabulates it at even steps of √S.
"""

import math

import numpy as np

from fewbits.core.kernel import kernel
from fewbits.core.randomness import Coins
from fewbits.rankings.orders import Floats, Ints


@kernel
def position_sums(counts: Floats, center: Ints) -> Floats:
    """S: the total of the V vectors around `center`."""
    sums = np.zeros(len(center))
    for position in range(len(center)):
        total = 0.0
        for earlier in range(position):
            total += counts[center[position], center[earlier]]
        sums[position] = total
    return sums


def price(prices: Floats, position: int, total: float) -> float:
    row = np.uint64(position)
    if prices.shape[1] == 1:
        return float(prices[row, 0] * total)
    root = math.sqrt(max(total, 0.0))
    step = min(int(root), prices.shape[1] - 2)
    left, right = prices[row, np.uint64(step)], prices[row, np.uint64(step + 1)]
    return float(left + (right - left) * (root - step))


def total_price(prices: Floats, sums: Floats) -> float:
    total = 0.0
    for position in range(len(sums)):
        total += price(prices, position, sums[position])
    return total


def price_moves(
    wins: Floats, losses: Floats, center: Ints, sums: Floats, prices: Floats, at: int, into: Floats
) -> None:
    """The change in cost if the item at `at`, with these counts, goes to each other position."""
    before = -price(prices, at, sums[at])
    into[at] = 0.0
    for direction in (-1, 1):
        others, own, to = before, sums[at], at + direction
        while 0 <= to < len(center):
            place = np.uint64(to)
            passed = np.uint64(center[place])
            others += price(prices, to - direction, sums[place] - direction * losses[passed])
            others -= price(prices, to, sums[place])
            own += direction * wins[passed]
            into[place] = others + price(prices, to, own)
            to += direction


def move(wins: Floats, losses: Floats, center: Ints, sums: Floats, at: int, to: int) -> None:
    item, own, direction = center[at], sums[at], 1 if to > at else -1
    while at != to:
        passed = center[at + direction]
        center[at], sums[at] = passed, sums[at + direction] - direction * losses[passed]
        own += direction * wins[passed]
        at += direction
    center[to], sums[to] = item, own


def same(center: Ints, other: Ints) -> bool:
    differences = len(center) - len(other)
    for position in range(len(other)):
        differences |= center[position] ^ other[position]
    return differences == 0


@kernel
def descend(counts: Floats, transposed: Floats, prices: Floats, center: Ints) -> float:
    """Move single items of `center` for as long as that lowers the cost, and return the cost."""
    return _descend_until(counts, transposed, prices, center, center[:0])


@kernel
def _descend_until(
    counts: Floats, transposed: Floats, prices: Floats, center: Ints, known: Ints
) -> float:
    """It stops at once if it reaches `known`, which no move improves."""
    items, sums, changes = len(center), position_sums(counts, center), np.empty(len(center))
    noise = 1e-13 * items * abs(total_price(prices, sums)) + 1e-300
    at, settled = 0, 0
    # The bound on the steps only guards against rounding that goes in circles.
    for _ in range(200 * items):
        wins, losses = counts[center[at]], transposed[center[at]]
        price_moves(wins, losses, center, sums, prices, at, changes)
        best, least = at, -noise
        for to in range(items):
            if changes[to] < least:
                best, least = to, changes[to]
        move(wins, losses, center, sums, at, best)
        settled = settled + 1 if best == at else 0
        if settled == items or (best != at and same(center, known)):
            break
        at = at + 1 if at + 1 < items else 0
    return total_price(prices, sums)


@kernel
def kick(center: Ints, attempt: int) -> Ints:
    """A copy in which two neighbouring runs change places, or one run is shuffled."""
    coins, items, kicked = Coins(0, attempt), len(center), center.copy()
    length = 2 + coins.below(min(items, 30) - 1, 0)
    start = coins.below(items - length + 1, 1)
    shift = 1 + coins.below(length - 1, 2)
    for offset in range(length):
        kicked[start + offset] = center[start + (offset + shift) % length]
    if attempt % 4 == 0:
        for offset in range(1, length):
            a, b = start + offset, start + coins.below(offset + 1, 2 + offset)
            kicked[a], kicked[b] = kicked[b], kicked[a]
    return kicked


@kernel
def improve(
    counts: Floats, transposed: Floats, prices: Floats, center: Ints, first: int, kicks: int
) -> float:
    """Iterated local search: descend from each kick of `center`, and keep what is better."""
    least = descend(counts, transposed, prices, center)
    for attempt in range(first, first + kicks):
        trial = kick(center, attempt)
        cost = _descend_until(counts, transposed, prices, trial, center)
        if cost < least * (1 - 1e-12):
            least = cost
            for position in range(len(center)):
                center[position] = trial[position]
    return least
