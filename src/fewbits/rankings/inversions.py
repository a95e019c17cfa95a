"""The V vector, its inverse, and the Kendall distance.

V[j] counts the items ahead of position j in the center that a ranking puts after that position's
item. The entries add up to the Kendall distance.

`encode`, `decode` and `distance` work on one ranking, and compiled code can call them. They check
no sizes.
"""

import numpy as np
from numpy.typing import ArrayLike

from fewbits.core.errors import InputError
from fewbits.core.kernel import kernel
from fewbits.core.primitives import ones
from fewbits.rankings.columns import COLUMNS, ranks_from_v, side_by_side, write_orders
from fewbits.rankings.orders import Floats, Ints, as_center, as_rows, refuse_order, to_ranks

# Past this mean of V, a tree finds an item's place sooner than shifting its neighbours does.
_LONGEST_SHIFT = 48
_LANE = 2**21 - 1
_ONE_IN_EACH_LANE = 2**42 + 2**21 + 1


def _leaves(count: int, branches: int) -> int:
    leaves = 1
    while leaves < count:
        leaves *= branches
    return leaves


def _workspace(items: int) -> Ints:
    """A tree of counts, then a word of 64 flags for each of its leaves."""
    return np.empty(2 * _leaves(max((items + 63) // 64, 16), 4), np.int64)


def _encode_short(order: Ints, places: Ints, v: Ints) -> int:
    items, seen, total = len(order), 0, 0
    for place in range(items - 1, -1, -1):
        item = np.uint64(order[place])
        if item >= np.uint64(items):
            return -1
        position = places[item]
        count = ones(seen & (1 << position) - 1)
        seen |= 1 << position
        v[np.uint64(position)] = count
        total += count
    return total if ones(seen) == items else -1


def _encode_long(order: Ints, places: Ints, v: Ints, tree: Ints, levels: int, roots: int) -> int:
    """From the last place up, count the earlier positions seen so far.

    Node n has the children 4n to 4n + 3. Its word holds three counts of 21 bits: those seen under
    its first one, two and three children. Counts of over 2²⁰ items are kept apart, at the roots.
    """
    # Unsigned indices spare Numba's test for negative ones.
    items, leaves, total, repeated = len(order), np.uint64(roots << 2 * levels), 0, 0
    for index in range(len(tree)):
        tree[index] = 0
    for place in range(items - 1, -1, -1):
        item = np.uint64(order[place])
        if item >= np.uint64(items):
            return -1
        position = places[item]
        node, bit = leaves + np.uint64(position >> 6), 1 << (position & 63)
        seen = tree[node]
        repeated |= seen & bit
        tree[node] = seen | bit
        count = ones(seen & bit - 1)
        for _ in range(levels):
            shift = 21 * np.int64(node & np.uint64(3))
            node >>= np.uint64(2)
            count += tree[node] >> 63 - shift & _LANE
            tree[node] += _ONE_IN_EACH_LANE >> shift
        if roots > 1:
            for root in range(np.int64(node) - roots):
                count += tree[root]
            tree[np.int64(node) - roots] += 1
        v[np.uint64(position)] = count
        total += count
    return -1 if repeated else total


def _encode_by_tree(order: Ints, places: Ints, v: Ints, tree: Ints) -> int:
    if len(order) <= 1024:
        # With constants here, the walk up the tree is unrolled.
        return _encode_long(order, places, v, tree, 2, 1)
    levels = min(ones(len(tree) // 2 - 1) // 2, 7)
    return _encode_long(order, places, v, tree, levels, len(tree) // 2 >> 2 * levels)


@kernel
def encode(order: Ints, places: Ints, v: Ints) -> int:
    """Fill `v` and return its sum, or −1 for a bad order. `places` are the center's ranks."""
    if len(order) < 64:
        return _encode_short(order, places, v)
    return _encode_by_tree(order, places, v, _workspace(len(order)))


@kernel
def distance(order: Ints, places: Ints) -> int:
    """The Kendall distance of one order to the center whose ranks are `places`."""
    return encode(order, places, np.empty(len(order), np.int64))


@kernel
def _decode_by_tree(v: Ints, center: Ints, order: Ints) -> None:
    """From the center's last item up, each takes the free place with V free ones after it."""
    items, leaves = len(v), _leaves(len(v), 2)
    free, skips = np.empty(leaves, np.int32), v.copy()
    free[1] = leaves // 2  # A node counts the free places in its left half.
    for node in range(2, leaves):
        free[node] = free[node // 2] // 2
    for position in range(items - 1, -1, -1):
        node, skip = 1, skips[position]
        while node < leaves:
            left = free[np.uint64(node)]
            right = int(skip >= left)
            free[np.uint64(node)] = left - 1 + right
            skip -= left * right
            node = 2 * node + right
        order[items - 1 - (node - leaves)] = center[position]


def rebuild(v: Ints, center: Ints, order: Ints, total: int) -> None:
    """`decode`, given the sum of `v`."""
    if total > _LONGEST_SHIFT * len(v):
        _decode_by_tree(v, center, order)
        return
    # Insert each item in turn, without branches that depend on V: the first 16 as the hex digits
    # of one word, and the others by 8 steps that copy a neighbour or change nothing.
    digits, few = 0, min(len(v), 16)
    for position in range(few):
        after = digits & (1 << 4 * v[position]) - 1
        digits = (digits ^ after) << 4 | position << 4 * v[position] | after
    for place in range(few):
        order[place] = center[digits >> 4 * (few - 1 - place) & 15]
    for position in range(few, len(v)):
        depth = v[position]
        for step in range(8):
            order[np.uint64(position - step)] = order[np.uint64(position - step - (step < depth))]
        for step in range(8, depth):
            order[np.uint64(position - step)] = order[np.uint64(position - step - 1)]
        order[np.uint64(position - depth)] = center[position]


@kernel
def decode(v: Ints, center: Ints, order: Ints) -> None:
    """Fill `order` with the ranking whose V vector is `v`. The two may be one array."""
    rebuild(v, center, order, int(v.sum()))


@kernel
def _encode_rows(orders: Ints, places: Ints, vectors: Ints, distances: Ints) -> int:
    """Returns the first bad row, or −1. `vectors` has a row for each order, or one to reuse."""
    tree, stride = _workspace(len(places)), int(len(vectors) > 1)
    for row in range(len(orders)):
        if len(places) < 64:
            distances[row] = _encode_short(orders[row], places, vectors[row * stride])
        else:
            distances[row] = _encode_by_tree(orders[row], places, vectors[row * stride], tree)
        if distances[row] < 0:
            return row
    return -1


@kernel
def _decode_rows(vectors: Ints, center: Ints, orders: Ints) -> None:
    for row in range(len(vectors)):
        decode(vectors[row], center, orders[row])


@kernel
def _decode_side_by_side(vectors: Ints, center: Ints, orders: Ints) -> None:
    v = np.zeros((len(center), COLUMNS), np.int16)
    for start in range(0, len(vectors), COLUMNS):
        some = vectors[start : start + COLUMNS]
        for n in range(len(some)):
            for j in range(len(center)):
                v[j, n] = some[n, j]
        write_orders(ranks_from_v(v, center), orders[start : start + COLUMNS])


@kernel
def _first_stray(vectors: Ints) -> tuple[int, int]:
    """The row and position of the first entry that no V vector has, or −1s."""
    for row in range(len(vectors)):
        for j in range(vectors.shape[1]):
            if np.uint64(vectors[row, j]) > np.uint64(j):
                return row, j
    return -1, -1


def _encoded(rows: Ints, places: Ints, kept: int) -> tuple[Ints, Ints]:
    vectors, distances = np.empty((kept, len(places)), np.int64), np.empty(len(rows), np.int64)
    if (row := _encode_rows(rows, places, vectors, distances)) >= 0:
        refuse_order(rows[row], len(places), f"row {row} of the orders")
    return vectors, distances


def kendall(orders: ArrayLike, center: ArrayLike) -> Ints:
    """The number of pairs on which each order differs from `center`; a scalar for one order."""
    rows = as_rows(orders)
    distances = _encoded(rows, to_ranks(as_center(center, rows.shape[1])), kept=1)[1]
    return distances if np.ndim(orders) == 2 else distances[0]


def to_v(orders: ArrayLike, center: ArrayLike) -> Ints:
    """The V vector of one order or of each row."""
    rows = as_rows(orders)
    places = to_ranks(as_center(center, rows.shape[1]))
    return _encoded(rows, places, kept=len(rows))[0].reshape(np.shape(orders))


def from_v(vectors: ArrayLike, center: ArrayLike) -> Ints:
    """The order with this V vector, or with each row's."""
    rows = as_rows(vectors, "V vectors")
    row, j = _first_stray(rows)
    if row >= 0:
        raise InputError(f"row {row} has V[{j}] = {rows[row, j]}, but V[{j}] runs from 0 to {j}")
    orders = np.empty_like(rows)
    fill = _decode_side_by_side if side_by_side(rows.shape[1], len(rows), 0) else _decode_rows
    fill(rows, as_center(center, rows.shape[1]), orders)
    return orders.reshape(np.shape(vectors))


@kernel
def _add_rows(orders: Ints, places: Ints, weights: Floats, sums: Floats) -> int:
    """Row by row, so that the sums round alike on every processor. Returns as `_encode_rows`."""
    step = min(1 + 2**11 // len(places), len(orders))
    vectors, distances = np.empty((step, len(places)), np.int64), np.empty(step, np.int64)
    for start in range(0, len(orders), max(step, 1)):
        some = orders[start : start + step]
        bad = _encode_rows(some, places, vectors, distances)
        if bad >= 0:
            return start + bad
        for row in range(len(some)):
            weight = weights[start + row]
            for position in range(len(places)):
                sums[position] += weight * np.int32(vectors[row, position])
    return -1


def sum_v(rows: Ints, center: Ints, weights: Floats) -> Floats:
    """The weighted sum of the rows' V vectors, in bounded memory."""
    sums = np.zeros(len(center))
    if (row := _add_rows(rows, to_ranks(center), weights, sums)) >= 0:
        refuse_order(rows[row], len(center), f"row {row} of the orders")
    return sums
