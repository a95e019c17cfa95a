from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field

from fewbits import rankings as rk
from fewbits.core.errors import InputError
from fewbits.core.machine import require_memory
from fewbits.core.parameters import Count, Real
from fewbits.core.randomness import Coins
from fewbits.problems.mallows_draws import (
    add_column_sums,
    draw_columns,
    draw_ranks,
    entry_sum,
    make_guide,
)
from fewbits.problems.mallows_scores import ScoredByModel
from fewbits.rankings.blocks import Partition
from fewbits.rankings.columns import MOST_ITEMS, Columns
from fewbits.rankings.orders import Ints

# The center, and a seed for the estimate of total variation.
Truth = tuple[Ints, int]

# Fewer V vectors than this are drawn sooner one by one.
_FEWEST_COLUMNS = 64


def _listed(value: Any) -> Any:
    return [value] if np.isscalar(value) else value


class Mallows(ScoredByModel):
    """Learn the center and the spreads of a Mallows block model (Busa-Fekete et al. 2019).

    Each trial draws a hidden center uniformly. A known one is 0, 1, 2, …
    """

    items: Annotated[Count, Field(ge=2, description="items in a ranking")]
    phi: Annotated[
        list[Annotated[Real, Field(ge=0, le=1)]],
        BeforeValidator(_listed),
        Field(description="the spread, from 0 to 1, or a list with one for each block"),
    ]

    def setup(self) -> None:
        require_memory(256 * self.items, f"a model of {self.items:,} items")
        partition = Partition.of(self.blocks, self.items)
        if len(self.phi) not in (1, len(partition)):
            raise InputError(
                f"phi has {len(self.phi)} values, but there must be one, or one for each of the "
                f"blocks, of which there are {len(partition)}. A study sweeps phi by a list of "
                "lists, as in phi = [[0.5], [0.8]]"
            )
        self.tell(partition, np.arange(self.items))
        self.set_spreads(np.full(len(partition), self.phi))
        self.table = rk.Mallows(np.arange(self.items), self.spreads, self.partition).table
        self.guide = make_guide(self.table)
        self.in_order = bool((self.members == np.arange(self.items)).all())

    def truth(self, coins: Coins) -> Truth:
        center = np.arange(self.items) if self.known_center else coins.permutation(self.items)
        return center, coins.word(-1)

    def ranks(self, truth: Truth, coins: Coins) -> Ints:
        return draw_ranks(coins._key, coins._instance, self.table, self.guide, truth[0])

    def columns_of(self, truth: Truth, key: int, first: int, rows: int) -> Columns:
        return draw_columns(key, first, rows, self.table, truth[0])

    def add_block_sums(self, truth: Truth, key: int, first: int, rows: int, sums: Ints) -> None:
        if self.in_columns(rows * len(sums)):
            add_column_sums(key, first, rows, self.table, self.members, self.starts, sums)
            return
        for part in range(len(sums)):
            for block in range(sums.shape[1]):
                sums[part, block] += self.sum_in_rows(key, first + part * rows, rows, block)

    def block_sum(self, truth: Truth, key: int, first: int, rows: int, block: int) -> int:
        if self.in_columns(rows):
            return self.one_of_the_sums(truth, key, first, rows, block)
        return self.sum_in_rows(key, first, rows, block)

    def in_columns(self, rows: int) -> bool:
        return rows >= _FEWEST_COLUMNS and self.items <= MOST_ITEMS

    def sum_in_rows(self, key: int, first: int, rows: int, block: int) -> int:
        start, stop = self.starts[block], self.starts[block + 1]
        if self.in_order:
            return entry_sum(key, first, rows, self.table, self.guide, start, stop)
        total = 0
        for j in self.members[start:stop]:
            total += entry_sum(key, first, rows, self.table, self.guide, j, j + 1)
        return total

    def true_center(self, truth: Truth, center: Ints) -> Ints:
        return truth[0]

    def true_model(self, truth: Truth, center: Ints) -> rk.Mallows:
        return rk.Mallows(truth[0], self.spreads, self.partition)

    def sampling_seed(self, truth: Truth) -> int:
        return truth[1]
