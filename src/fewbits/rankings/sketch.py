"""Summaries of rankings that are built in one pass, merge by addition, and fit like the data."""

from collections.abc import Sequence
from os import PathLike
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from fewbits.core.errors import InputError, unknown
from fewbits.rankings import storage
from fewbits.rankings.blocks import Blocks, Partition
from fewbits.rankings.counting import (
    add_up_to,
    are_places,
    count_ballots,
    count_lists,
    count_places,
    first_bad_ballot,
)
from fewbits.rankings.inversions import sum_v
from fewbits.rankings.orders import (
    LARGEST_FLOAT,
    Floats,
    all_between,
    as_center,
    as_count,
    as_integers,
    as_numbers,
    as_rows,
    as_weights,
    refuse_order,
)

UNLISTED = ("last", "unknown")
MOST_ITEMS = 20_000
# Fewer ballots than this are counted sooner one by one.
_FEWEST_AT_ONCE = 64


class PairCounts:
    """How often each item came before each other: all that a fit needs, in items² numbers.

    `unlisted` says what it means when a ballot leaves an item out: that it comes "last", below
    every listed item, or that its place is "unknown". With None, such ballots are refused.

    A weight counts as that many rankings. With whole weights the sketch is exactly the same
    however the data is split or ordered; with others, it is the same up to rounding.

    Attributes:
        counts: at [a, b], the weight of the ballots that put item a strictly before item b.
        rankings: the total weight.
        groups: at [g], the weight of groups of g tied items. Items unlisted and last are a group.
        subsets: at [k], the weight of ballots that list k items and leave the rest unknown.
    """

    def __init__(
        self, items: int, *, names: Sequence[str] | None = None, unlisted: str | None = None
    ) -> None:
        self.items = as_count(items, "items", least=1)
        if items > MOST_ITEMS:
            raise InputError(
                f"pair counts of {items} items would take {8e-9 * items**2:.0f} GB; the most is "
                f"{MOST_ITEMS} items. With a known center, a fit needs no pair counts"
            )
        if unlisted is not None and unlisted not in UNLISTED:
            raise InputError(unknown("reading of unlisted items", str(unlisted), UNLISTED))
        if names is not None and len(names) != items:
            raise InputError(f"{items} items need as many names, not {len(names)}")
        self.names = None if names is None else tuple(map(str, names))
        self.unlisted = unlisted
        self.rankings = 0.0
        self.counts = np.zeros((items, items))
        self.groups = np.zeros(items + 1)
        self.subsets = np.zeros(items + 1)

    @classmethod
    def from_matrix(cls, counts: ArrayLike, rankings: float | None = None) -> Self:
        """Counts over `rankings` complete rankings or, with None, over separate comparisons."""
        matrix = as_numbers(counts, "pair counts")
        if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
            raise InputError(f"pair counts must be a square matrix, not of shape {matrix.shape}")
        in_range = all_between(matrix.ravel(), 0.0, LARGEST_FLOAT)
        if not in_range or np.count_nonzero(matrix.diagonal()):
            raise InputError("pair counts must be finite, not negative, and 0 on the diagonal")
        sketch = cls(len(matrix), unlisted="unknown" if rankings is None else None)
        sketch.counts = matrix
        sketch.rankings = float(matrix.sum() if rankings is None else rankings)
        if rankings is None and sketch.items > 2:
            sketch.subsets[2] = sketch.rankings
        elif not (0 <= sketch.rankings <= LARGEST_FLOAT and add_up_to(matrix, sketch.rankings)):
            raise InputError(f"each pair's two counts must add up to the {rankings} rankings")
        return sketch

    def update(
        self, orders: ArrayLike, weights: ArrayLike | None = None, *, tied: ArrayLike | None = None
    ) -> Self:
        """Add a ballot for each row: items from 0, best first. A refused call adds nothing.

        Rows may be narrower than `items`, and −1 is a gap wherever it stands. `tied` has the shape
        of `orders`, and is true where an item is tied with the one listed before it.
        """
        rows = as_rows(orders)
        weights = as_weights(weights, len(rows))
        ties = np.zeros((0, 0), bool) if tied is None else np.array(tied, bool, order="C", ndmin=2)
        if tied is not None and ties.shape != rows.shape:
            raise InputError(f"tied has shape {ties.shape}, and the orders {rows.shape}")
        row, gaps = first_bad_ballot(rows, self.items)
        if row >= 0:
            refuse_order(rows[row][rows[row] != -1], self.items, f"row {row} of the orders")
        plain = not gaps and rows.shape[1] == self.items
        if self.unlisted is None and not plain:
            self._refuse_unlisted((rows >= 0).sum(axis=1).astype(float))
        last = self.unlisted == "last"
        # Comparing every pair is quicker only where lists are not too short a part of the items.
        in_full = plain or (last and self.items - 16 <= 4 * rows.shape[1] <= 4 * self.items)
        if in_full and len(rows) >= _FEWEST_AT_ONCE and not ties.any():
            count_lists(rows, weights, self.counts, self.groups)
        else:
            count_ballots(rows, ties, weights, last, self.counts, self.groups, self.subsets)
        self.rankings += float(weights.sum())
        return self

    def update_ranks(self, ranks: ArrayLike, weights: ArrayLike | None = None) -> Self:
        """Add a ballot for each row of ranks: lower is better, equal is tied, NaN is unlisted."""
        whole = isinstance(ranks, np.ndarray) and ranks.dtype == np.int64
        table = np.atleast_2d((as_integers if whole else as_numbers)(ranks, "ranks"))
        if table.shape[1:] != (self.items,):
            raise InputError(f"ranks must have shape (rankings, {self.items}), not {table.shape}")
        if len(table) >= _FEWEST_AT_ONCE and are_places(table):
            weights = as_weights(weights, len(table))
            count_places(table, weights, self.counts, self.groups)
            self.rankings += float(weights.sum())
            return self
        table = table.astype(float, copy=False)
        orders = np.argsort(table, axis=1)
        ascending = np.sort(table, axis=1)
        orders[np.isnan(ascending)] = -1
        tied = np.zeros(table.shape, bool)
        tied[:, 1:] = ascending[:, 1:] == ascending[:, :-1]
        return self.update(orders, weights, tied=tied)

    def _refuse_unlisted(self, lengths: Floats) -> None:
        for row in np.flatnonzero(lengths < self.items)[:1]:
            raise InputError(
                f"row {row} lists {lengths[row]:.0f} of the {self.items} items. Say what that "
                'means for the others: unlisted="last" or unlisted="unknown"'
            )

    def merge(self, other: PairCounts) -> Self:
        """Add another sketch of the same items to this one."""
        if other.items != self.items:
            raise InputError(f"sketches of {self.items} and {other.items} items can't be merged")
        if self.names and other.names and self.names != other.names:
            raise InputError("sketches with different item names can't be merged")
        if self.unlisted and other.unlisted and self.unlisted != other.unlisted:
            raise InputError("sketches that read unlisted items differently can't be merged")
        self.names, self.unlisted = self.names or other.names, self.unlisted or other.unlisted
        self.rankings += other.rankings
        self.counts += other.counts
        self.groups += other.groups
        self.subsets += other.subsets
        return self

    def copy(self) -> PairCounts:
        twin = object.__new__(PairCounts)
        vars(twin).update(vars(self))
        twin.counts, twin.groups = self.counts.copy(), self.groups.copy()
        twin.subsets = self.subsets.copy()
        return twin

    @property
    def complete(self) -> bool:
        """Whether every ballot put all the items in a strict order."""
        return not (self.groups[2:].any() or self.subsets.any())

    @property
    def exposure(self) -> Floats:
        """How often each position's normalizer divides the likelihood, without subsets.

        A ballot with tied groups has the chance φ^distance · ∏ Z(group size) / Z(items), with
        Z(k) the normalizer of k items. A top-k list is the case of one group at the end.
        """
        return self.rankings - np.add.accumulate(self.groups[:0:-1])[::-1]

    def save(self, path: str | PathLike[str]) -> None:
        """Write a NumPy .npz file, which appears whole or not at all."""
        header = {"names": self.names, "unlisted": self.unlisted, "rankings": self.rankings}
        storage.write(path, header, counts=self.counts, groups=self.groups, subsets=self.subsets)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        with storage.reading(path) as (header, arrays):
            sketch = cls(len(arrays["counts"]), names=header["names"], unlisted=header["unlisted"])
            sketch.rankings = float(as_weights(header["rankings"], 1)[0])
            for name in ("counts", "groups", "subsets"):
                array = arrays[name]
                if array.shape != getattr(sketch, name).shape:
                    raise InputError(f"its {name} have the wrong shape")
                setattr(sketch, name, as_weights(array.ravel(), array.size).reshape(array.shape))
        return sketch


class BlockSums:
    """For a known center: a counter for each block, which adds up its entries of the V vector."""

    def __init__(self, center: ArrayLike, blocks: Blocks = None) -> None:
        self.center = as_center(center)
        self.partition = Partition.of(blocks, len(self.center))
        self.sums = np.zeros(len(self.partition))
        self.rankings = 0.0

    def update(self, orders: ArrayLike, weights: ArrayLike | None = None) -> Self:
        """Add complete orders."""
        rows = as_rows(orders, items=len(self.center))
        weights = as_weights(weights, len(rows))
        self.sums += self.partition.add_up(sum_v(rows, self.center, weights))
        self.rankings += float(weights.sum())
        return self

    def merge(self, other: BlockSums) -> Self:
        if self.center.tobytes() != other.center.tobytes():
            raise InputError("sums around different centers can't be merged")
        if self.partition.labels.tobytes() != other.partition.labels.tobytes():
            raise InputError("sums over different blocks can't be merged")
        self.sums += other.sums
        self.rankings += other.rankings
        return self
