"""Instances that are complete rankings, where the answer is a Mallows model."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from fewbits.core.batch import Batch
from fewbits.core.kernel import out_of_line
from fewbits.core.linking import prebuilt
from fewbits.core.parameters import Whole
from fewbits.core.problem import Problem
from fewbits.core.randomness import Coins
from fewbits.problems.order_counts import add_column_swaps, keep_columns, row_totals, swaps
from fewbits.problems.shortcuts import drop_shortcuts
from fewbits.rankings import inversions
from fewbits.rankings.blocks import Partition
from fewbits.rankings.columns import (
    COLUMNS,
    MOST_ITEMS,
    Columns,
    column_totals,
    side_by_side,
    v_from_ranks,
)
from fewbits.rankings.orders import Floats, Ints, inverse, is_order

# A center, best first, and a spread for each block.
Answer = tuple[Ints, Floats]

encode, distance = prebuilt(inversions.encode), prebuilt(inversions.distance)


class RankingProblem(Problem):
    """A problem with `items` items. Call `tell` in `setup`, and define `ranks`."""

    blocks: Annotated[
        Sequence[Whole] | Sequence[Sequence[Whole]] | Literal["each"] | None,
        Field(description='center positions that share a spread: sizes, lists from 0, or "each"'),
    ] = None
    known_center: Annotated[bool, Field(description="whether protocols are told the center")] = (
        False
    )

    compiled = True
    public: ClassVar[tuple[str, ...]] = ("items", "blocks", "block_of", "known_center", "center")
    metrics = ("success", "kendall_error", "phi_error", "kl", "total_variation")

    if TYPE_CHECKING:
        items: int

    def __init_subclass__(cls) -> None:
        """A subclass that changes `ranks` loses the shortcuts that were written for the old one."""
        super().__init_subclass__()
        drop_shortcuts(cls, {"ranks"}, RankingProblem, "columns_of", "add_block_sums", "block_sum")

    def tell(self, partition: Partition, center: Ints) -> None:
        """Set what protocols are told. A hidden center reaches them as an empty array."""
        self.blocks, self.block_of = partition.plain(), partition.labels
        self.center = center if self.known_center else np.zeros(0, np.int64)
        self.places = inverse(center) if self.known_center else self.center
        self.partition, self.members, self.starts = partition, partition.members, partition.starts

    def ranks(self, truth: Any, coins: Coins) -> Ints:
        """The place of each item in the ranking that `coins` stand for, as a new array."""
        raise NotImplementedError

    def columns_of(self, truth: Any, key: int, first: int, rows: int) -> Columns:
        """The `ranks` of `rows` instances from `first` on. The other columns may hold anything."""
        return self.columns_one_by_one(truth, key, first, rows)

    def columns_one_by_one(self, truth: Any, key: int, first: int, rows: int) -> Columns:
        columns = np.empty((self.items, COLUMNS), np.int16)
        for row in range(rows):
            ranks = self.ranks(truth, Coins(key, first + row))
            for item in range(len(ranks)):
                columns[item, row] = ranks[item]
        return columns

    def add_block_sums(self, truth: Any, key: int, first: int, rows: int, sums: Ints) -> None:
        """Fill in `Orders.block_sums`, for parts of `rows` instances each from `first` on."""
        self.add_sums_one_by_one(truth, key, first, rows, sums)

    def block_sum(self, truth: Any, key: int, first: int, rows: int, block: int) -> int:
        """`Orders.block_sum`, for `rows` instances from `first` on."""
        return self.one_of_the_sums(truth, key, first, rows, block)

    @out_of_line
    def one_of_the_sums(self, truth: Any, key: int, first: int, rows: int, block: int) -> int:
        sums = np.zeros((1, len(self.starts) - 1), np.int64)
        self.add_block_sums(truth, key, first, rows, sums)
        total: int = sums[0, block]
        return total

    @out_of_line
    def add_sums_one_by_one(self, truth: Any, key: int, first: int, rows: int, sums: Ints) -> None:
        for row in range(rows * len(sums)):
            v = inverse(self.ranks(truth, Coins(key, first + row)))
            encode(v.copy(), self.places, v)
            for position in range(len(v)):
                sums[row // rows, self.block_of[position]] += v[position]


class Orders(Batch):
    """A batch of complete rankings. The methods that add up are the fast way to read many."""

    needs = "ranks"

    def ranks(self, row: int = 0) -> Ints:
        """The place of each item in one ranking, from 0."""
        ranks: Ints = self._problem.ranks(self._truth, self._coins(row))
        return ranks

    def order(self, row: int = 0) -> Ints:
        """The items of one ranking, best first."""
        return inverse(self.ranks(row))

    def block_sums(self, parts: int = 1) -> Ints:
        """At [p, b], block b's total in the V vectors around the known center, over the p-th of
        `parts` equal runs of rows.
        """
        blocks = self._known_blocks()
        rows = self.size if parts == 1 else self.size // parts
        if rows * parts != self.size:
            raise ValueError("the parts must divide the batch")
        sums = np.zeros((parts, blocks), np.int64)
        self._problem.add_block_sums(self._truth, self._data_key, self._first, rows, sums)
        return sums

    def block_sum(self, block: int) -> int:
        """`block_sums()[0, block]`, and quicker if that is all that is wanted of a small batch."""
        if not 0 <= block < self._known_blocks():
            raise IndexError("there is no such block")
        key, first = self._data_key, self._first
        total: int = self._problem.block_sum(self._truth, key, first, self.size, block)
        return total

    def _known_blocks(self) -> int:
        if not self._problem.known_center:
            raise ValueError("the V vector needs a known center")
        return len(self._problem.starts) - 1

    def rank_sums(self, start: int, stop: int) -> Ints:
        """Each item's ranks, added up over the rows from `start` up to `stop`."""
        return self.ranks(start) if stop == start + 1 else self._rank_sums(start, stop)

    def add_swaps(self, into: Ints, order: Ints, start: int, stop: int) -> None:
        """Count, over those rows, the swaps of the first `len(into)` pairs of `order`'s positions.

        See `order_counts.py` for the list of pairs. `into` may be a field.
        """
        items = self._items_in(order)
        if 2 * len(into) > items * (items - 1):
            raise IndexError("add_swaps takes at most a counter for each pair")
        if items > MOST_ITEMS:
            into += self._long_swaps(order, len(into), start, stop)
        elif side_by_side(items, stop - start, len(into)):
            into += self._column_swaps(order, len(into), start, stop)
        else:
            for row in range(start, stop):
                into += swaps(self.ranks(row), order, len(into))

    @out_of_line
    def distances(self, order: Ints, start: int, stop: int) -> Ints:
        """The Kendall distance of each of those rows to `order`."""
        far = np.empty(stop - start, np.int64)
        if side_by_side(self._items_in(order), len(far), 0):
            for row in range(start, stop, COLUMNS):
                totals = column_totals(v_from_ranks(self.columns(row, stop), order))
                for n in range(min(stop - row, COLUMNS)):
                    far[row - start + n] = totals[n]
        else:
            for row in range(start, stop):
                far[row - start] = distance(order, self.ranks(row))
        return far

    def _items_in(self, order: Ints) -> int:
        items: int = self._problem.items
        if len(order) != items or not is_order(order):
            raise IndexError("an order must have each of 0, ..., items - 1 once")
        return items

    @out_of_line
    def _rank_sums(self, start: int, stop: int) -> Ints:
        sums = np.zeros(self._problem.items, np.int64)
        in_columns = side_by_side(len(sums), stop - start, 0)
        for row in range(start, stop, COLUMNS if in_columns else 1):
            more = row_totals(self.columns(row, stop)) if in_columns else self.ranks(row)
            for item in range(len(sums)):
                sums[item] += more[item]
        return sums

    @out_of_line
    def _long_swaps(self, order: Ints, pairs: int, start: int, stop: int) -> Ints:
        """For ranks that outgrow the 16 bits of the quicker ways."""
        counts = np.zeros(pairs, np.int64)
        for row in range(start, stop):
            ranks, position, apart = self.ranks(row), 0, 1
            for pair in range(pairs):
                counts[pair] += ranks[order[position + apart]] < ranks[order[position]]
                position += 1
                if position + apart == len(order):
                    position, apart = 0, apart + 1
        return counts

    @out_of_line
    def _column_swaps(self, order: Ints, pairs: int, start: int, stop: int) -> Ints:
        counts = np.zeros(pairs, np.int64)
        for row in range(start, stop, COLUMNS):
            add_column_swaps(self.columns(row, stop), order, counts)
        return counts

    @out_of_line
    def columns(self, start: int, stop: int) -> Columns:
        """The ranks of the first `COLUMNS` of those rows, a column each, and then zeros."""
        if self._problem.items > MOST_ITEMS:
            raise ValueError("columns hold 16-bit ranks, and there are too many items for that")
        first, rows = self._first_of(start, stop), min(stop - start, COLUMNS)
        columns: Columns = self._problem.columns_of(self._truth, self._data_key, first, rows)
        keep_columns(columns, rows)
        return columns
