"""The Kemeny center: the order that goes against the fewest counted pairs.

Only margins matter, so this is a least feedback arc set of the majority graph. The graph's strong
components are solved apart: small ones over subsets, large ones by HiGHS.
"""

import math
import time
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fewbits.core.kernel import kernel
from fewbits.rankings.cycles import Cover, cost_of, local_search
from fewbits.rankings.orders import Floats, Ints

_MOST_ITEMS_BY_SUBSETS = 18
# Up to here, squaring a matrix spares a fit the tenth of a second of importing SciPy's graphs.
_MOST_ITEMS_BY_SQUARING = 40
_SEARCH_WORK = 2 * 10**7


@dataclass(frozen=True)
class Search:
    """A center, how far from the best it can be (None if unknown), and whether time ran out."""

    center: Ints
    gap: float | None = None
    timed_out: bool = False


def borda(counts: Floats) -> Ints:
    """The items by wins less losses, which for complete rankings is by mean rank."""
    wins, losses = counts.sum(axis=1), counts.sum(axis=0)
    # Items compared with nothing go last, where they don't push the others apart.
    return np.lexsort((losses - wins, wins + losses == 0))


def majority(counts: Floats) -> Ints:
    """The order of the pairwise majorities. In a cycle, more majorities won come first."""
    order = borda(counts)
    return order[np.argsort(np.sign(counts.T - counts).sum(axis=1)[order], kind="stable")]


def rough_kemeny(counts: Floats) -> Ints:
    """Borda's order, after moves of single items."""
    return local_search(counts, borda(counts), kicks=0)


def kemeny(counts: Floats, time_limit: float | None) -> Search:
    margins = np.maximum(counts - counts.T, 0)
    order = local_search(margins, borda(counts), kicks=0)
    if cost_of(margins, order) == 0:
        return Search(order, 0.0)
    deadline = time.monotonic() + (math.inf if time_limit is None else time_limit)
    parts = _components(margins, order)
    gap, timed_out = 0.0, False
    for part in sorted((part for part in parts if len(part) > 1), key=len):
        found = _solve(margins[np.ix_(part, part)], None if time_limit == 0 else deadline)
        part[:] = part[found.center]
        gap, timed_out = gap + (found.gap or 0.0), timed_out or found.timed_out
    return Search(np.concatenate(parts), gap, timed_out)


def _components(margins: Floats, order: Ints) -> list[Ints]:
    """Strong components, with no majority against their order, and otherwise as in `order`."""
    arcs = margins[np.ix_(order, order)] > 0
    count, labels = _label_components(arcs)
    beats = np.zeros((count, count), bool)
    beats[tuple(labels[ends] for ends in arcs.nonzero())] = True
    np.fill_diagonal(beats, False)
    waiting, parts = beats.sum(axis=0), []
    for _ in range(count):
        label = labels[np.argmax(waiting[labels] == 0)]
        waiting -= beats[label]
        waiting[label] = -1
        parts.append(order[labels == label])
    return parts


def _label_components(arcs: NDArray[np.bool_]) -> tuple[int, NDArray[np.integer]]:
    if len(arcs) > _MOST_ITEMS_BY_SQUARING:
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import connected_components

        return connected_components(csr_array(arcs.view(np.int8)), connection="strong")
    reaches = arcs | np.eye(len(arcs), dtype=bool)
    for _ in range(len(arcs).bit_length()):
        reaches = reaches @ reaches
    firsts, labels = np.unique((reaches & reaches.T).argmax(axis=1), return_inverse=True)
    return len(firsts), labels


def _solve(margins: Floats, deadline: float | None) -> Search:
    """One component, whose items are numbered in a good order. No deadline means no HiGHS."""
    items = len(margins)
    if items <= _MOST_ITEMS_BY_SUBSETS:
        return Search(_best_by_subsets(margins), 0.0)
    cover = Cover(margins, np.arange(items))
    if cover.gap > 0:
        kicks = min(2 * items, _SEARCH_WORK // items**2)
        cover.order = local_search(margins, cover.order, kicks)
    if deadline is not None:
        cover.tighten(deadline)
    return Search(cover.order, cover.gap, deadline is not None and cover.gap > 0)


@kernel
def _subset_sums(margins: Floats, first: int, count: int) -> Floats:
    """At [s, a], a's margins over the subset s of the items `first`, …, `first + count − 1`."""
    sums = np.zeros((1 << count, len(margins)))
    for bit in range(count):
        for subset in range(1 << bit):
            for item in range(len(margins)):
                sums[subset | 1 << bit, item] = sums[subset, item] + margins[item, first + bit]
    return sums


@kernel
def _best_by_subsets(margins: Floats) -> Ints:
    """The best order of a set is one of its items, after the best order of the rest."""
    items = len(margins)
    half = items // 2
    low, high = _subset_sums(margins, 0, half), _subset_sums(margins, half, items - half)
    costs, last = np.zeros(1 << items), np.zeros(1 << items, np.int8)
    for subset in range(1, 1 << items):
        least, best = math.inf, 0
        lower, upper = np.uint64(subset & (1 << half) - 1), np.uint64(subset >> half)
        for item in range(items):
            cost = costs[np.uint64(subset ^ 1 << item)] + low[lower, item] + high[upper, item]
            cost = cost if subset >> item & 1 else math.inf
            if cost <= least:
                least, best = cost, item
        costs[subset], last[subset] = least, best
    order, subset = np.empty(items, np.int64), (1 << items) - 1
    for place in range(items - 1, -1, -1):
        order[place] = last[subset]
        subset ^= 1 << order[place]
    return order
