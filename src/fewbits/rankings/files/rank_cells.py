"""Read a table whose columns are items, and whose cells are their ranks."""

import numpy as np
from numpy.typing import NDArray

from fewbits.core.errors import InputError
from fewbits.core.kernel import kernel
from fewbits.core.tables import Cells
from fewbits.core.tables.notation import NumberParser
from fewbits.rankings.files.labels import encode, is_gap, place_named, unprotected
from fewbits.rankings.files.sample import Sample
from fewbits.rankings.orders import Floats, Ints


class RankCells:
    """`bounded` holds ranks to the number of columns, which a user's choice of them need not be."""

    def __init__(
        self, sample: Sample, columns: list[int], bounded: bool, notes: dict[str, None]
    ) -> None:
        self._table, self._columns = sample.table, columns
        self._table.require_distinct(columns)
        self.names = tuple(
            str(column + 1) if sample.is_unnamed(column) else unprotected(self._table.names[column])
            for column in columns
        )
        self._parser = NumberParser(self._table, columns)
        self.plain = self._parser.plain
        self._best = 0 if (sample.places[:, columns] == 0).any() else 1
        self._worst = self._best + len(columns) - 1 if bounded else np.finfo(float).max
        if self._best == 0:
            notes["Read rank 0 as the best."] = None

    def read(self, cells: Cells) -> tuple[Ints, NDArray[np.bool_]]:
        """The orders, and where they are tied."""
        ranks = self._parse(cells)
        # Complete rankings without ties are the usual kind, and need no sorting.
        if _order_strictly(ranks, self._best, orders := np.empty(ranks.shape, np.int64)):
            return orders, np.zeros(ranks.shape, dtype=bool)
        if self._best == 0:
            self._require_one_zero(cells, ranks)
        span = f"from {self._best}" + (f" to {self._worst}" if self._worst < 2**53 else " up")
        self._refuse(
            cells,
            (ranks < self._best) | (ranks > self._worst) | (2 * ranks > np.floor(2 * ranks)),
            f"is no rank {span}. Correct it, empty it if the item was not ranked, or name"
            " the columns that hold the ranking with --columns",
        )
        orders = np.argsort(ranks, axis=1)
        ascending = np.take_along_axis(ranks, orders, axis=1)
        tied = np.zeros(ranks.shape, dtype=bool)
        tied[:, 1:] = ascending[:, 1:] == ascending[:, :-1]
        return np.where(np.isnan(ascending), -1, orders), tied

    def _parse(self, cells: Cells) -> Floats:
        ranks, is_text = self._parser.parse(cells)
        if is_text.any():
            codes, labels = encode(cells, self._columns)
            places = np.array([place_named(label) for label in labels], float)[codes]
            gaps = np.array([is_gap(label) for label in labels])[codes]
            self._refuse(
                cells,
                is_text & np.isnan(places) & ~gaps,
                "is no rank. Correct or empty it; if cells name items, the form is orders",
            )
            ranks = np.where(is_text, places, ranks)
        return np.require(ranks, requirements=("C", "W"))

    def _require_one_zero(self, cells: Cells, ranks: Floats) -> None:
        zeros = (ranks == 0).sum(axis=1)
        if (odd := (zeros != 1) & ~np.isnan(ranks).all(axis=1)).any():
            raise InputError(
                f"{self._table.place(cells.lines[odd.argmax()])}: {zeros[odd.argmax()]} items have"
                " rank 0, so in this file 0 could mean best or not ranked. Count ranks from 1, and"
                " leave the cells of unranked items empty"
            )

    def _refuse(self, cells: Cells, bad: NDArray[np.bool_], why: str) -> None:
        if bad.any():
            row, at = np.argwhere(bad)[0]
            raise InputError(f"{self._table.describe(cells, row, self._columns[at])} {why}")


@kernel
def _order_strictly(ranks: Floats, best: int, orders: Ints) -> bool:
    """Fill `orders`, unless some row does not give each place from `best` on to one item."""
    items = ranks.shape[1]
    taken_in = np.full(items, -1)
    for row in range(len(ranks)):
        for item in range(items):
            rank = ranks[row, item]
            if not best <= rank < best + items or rank != int(rank):
                return False
            place = np.uint64(int(rank) - best)
            if taken_in[place] == row:
                return False
            orders[row, place], taken_in[place] = item, row
    return True
