"""From counts of swapped pairs, listed as in `problems/order_counts.py`, to a fit."""

import numpy as np

from fewbits.core.errors import InputError
from fewbits.core.kernel import kernel
from fewbits.rankings.geometric import swap_chance, theta_of
from fewbits.rankings.orders import Floats, Ints, inverse
from fewbits.rankings.sketch import MOST_ITEMS


def count_pairs(items: int) -> int:
    """How many pairs there are, if a fit can take them all."""
    if items > MOST_ITEMS:
        raise InputError(f"it fits a matrix of all pairs, so it takes at most {MOST_ITEMS:,} items")
    return items * (items - 1) // 2


@kernel
def list_pairs(items: int, pairs: int) -> Ints:
    """Two rows: the earlier and the later member of each of the first `pairs` pairs."""
    members, early, apart = np.empty((2, pairs), np.int64), 0, 1
    for pair in range(pairs):
        members[0, pair], members[1, pair] = early, early + apart
        early += 1
        if early + apart == items:
            early, apart = 0, apart + 1
    return members


def pair_number(items: int, one: int, other: int) -> int:
    apart = abs(one - other)
    return (apart - 1) * items - apart * (apart - 1) // 2 + min(one, other)


@kernel
def as_matrix(items: int, swaps: Ints | Floats, rankings: float) -> Floats:
    """At [a, b], how many put a before b. Pairs past the end of `swaps` are never swapped."""
    counts, pair = np.zeros((items, items)), 0
    for apart in range(1, items):
        for early in range(items - apart):
            swapped, pair = swaps[pair] if pair < len(swaps) else 0, pair + 1
            counts[early + apart, early], counts[early, early + apart] = swapped, rankings - swapped
    return counts


@kernel
def spread_from_pairs(members: Ints, swapped: Floats, center: Ints) -> Floats:
    """The one φ under which these pairs go against the center as often as they did.

    `swapped` is the share of rankings that swap each. Given all pairs, this is the likeliest φ.
    """
    places, pairs_apart, against = inverse(center), np.zeros(len(center), np.int64), 0.0
    for pair in range(len(swapped)):
        early, late = places[members[0, pair]], places[members[1, pair]]
        against += swapped[pair] if early < late else 1 - swapped[pair]
        pairs_apart[abs(late - early)] += 1
    phi = np.empty(1)
    phi[0] = _spread(pairs_apart, against)
    return phi


def _spread(pairs_apart: Ints, against: float) -> float:
    if against <= 0:
        return 0.0
    # False position, in which an end that stays twice has its excess halved (the Illinois rule).
    low, high, below, above = 0.0, 1.0, -against, _expected(pairs_apart, 1.0) - against
    phi, moved = 1.0, 0
    while above > 0 > below and high - low > 1e-14 * high:
        phi = low + (high - low) * (below / (below - above))
        if not low < phi < high:
            break
        excess = _expected(pairs_apart, phi) - against
        if excess < 0:
            low, below, above, moved = phi, excess, above / 2 if moved < 0 else above, -1
        else:
            high, above, below, moved = phi, excess, below / 2 if moved > 0 else below, 1
    return min(phi, 1.0)


def _expected(pairs_apart: Ints, phi: float) -> float:
    theta, total = theta_of(phi), 0.0
    for apart in range(1, len(pairs_apart)):
        if pairs_apart[apart]:
            total += pairs_apart[apart] * swap_chance(theta, apart)[0]
    return total
