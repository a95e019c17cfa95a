"""Read a table whose columns are places, best first, and whose cells name items."""

from collections import Counter
from collections.abc import Sequence
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from fewbits.core.errors import InputError, unknown
from fewbits.core.spelling import folded
from fewbits.core.tables import Cells
from fewbits.core.tables.table import NO_NUMBERS, listed
from fewbits.rankings.counting import first_bad_ballot
from fewbits.rankings.files.ballots import check_item_count, check_name
from fewbits.rankings.files.labels import encode, is_gap, unprotected, value_of
from fewbits.rankings.files.sample import Sample
from fewbits.rankings.files.strays import HEADING_ROWS, find_strays
from fewbits.rankings.orders import Ints

# If as many labels as there are places fill this share of the cells, others are likely slips.
_USUAL_SHARE = 0.9
_GAP, _UNKNOWN = -1, -2
_IF_UNKNOWN = (
    " Correct the cell, or remove the row if it is a heading. If it is an item, give the number of"
    " items, or all their names, with --items"
)


class OrderCells:
    plain = NO_NUMBERS

    def __init__(
        self,
        sample: Sample,
        columns: list[int],
        items: int | Sequence[str] | None,
        notes: dict[str, None],
    ) -> None:
        self._table, self._columns, self._notes = sample.table, columns, notes
        codes = sample.codes[:, columns]
        # Two spellings on one ballot are two items. Otherwise "tea" is "Tea".
        spellings = np.unique([folded(label) for label in sample.labels], return_inverse=True)[1]
        top = codes[: 200 if len(set(spellings)) < len(spellings) else 0]
        self._case_matters = any(len(set(spellings[row])) < len(set(row)) for row in top)
        self._hint = ""
        if items is None or isinstance(items, int):
            self.names = self._find_items(sample, items)
        else:
            self.names = tuple(normalize("NFC", str(name)) for name in items)
            self._case_matters = len(set(map(folded, self.names))) < len(self.names)
        check_item_count(str(self._table.path), len(self.names))
        check_name(str(self._table.path), max(self.names, key=len))
        self._index = {self._key(name): item for item, name in enumerate(self.names)}
        if len(self._index) < len(self.names):
            raise InputError(f"--items names {Counter(self.names).most_common(1)[0][0]!r} twice")

    def _key(self, name: str) -> str:
        return name if self._case_matters else folded(name)

    def _find_items(self, sample: Sample, stated: int | None) -> tuple[str, ...]:
        places, codes = len(self._columns), np.sort(sample.codes[:, self._columns], axis=1)
        first = [sample.labels[code] for code in codes[0]]
        # Where every ballot lists the same labels, they are the items, even one such as "NA".
        alike = (codes == codes[0]).all() and len(set(first)) == places and "" not in first
        gaps_last = all(is_gap(sample.labels[c]) for c in sample.codes[:, self._columns[-1]])
        if alike and not gaps_last and stated in (None, places):
            uses, strays = Counter(map(unprotected, first)), set[str]()
        else:
            uses = self._count_labels()
            strays = self._strays(sample, uses)
        if stated is not None:
            return self._as_many_as(stated, sorted(uses, key=_natural))
        labels = len(uses)
        uses = Counter({name: times for name, times in uses.items() if name not in strays})
        usual = dict(uses.most_common(places))
        names = sorted(
            usual if sum(usual.values()) >= _USUAL_SHARE * uses.total() else uses, key=_natural
        )
        self._hint = _IF_UNKNOWN + f" (--items {labels})" * (labels > len(names))
        if len(names) != places or not all(uses[name] == uses[names[0]] for name in names):
            self._notes[
                f"The items are the {len(names):,} that some ballot lists; --items can add others."
            ] = None
        return tuple(names)

    def _strays(self, sample: Sample, uses: Counter[str]) -> set[str]:
        top = [
            [sample.labels[c] for c in row] for row in sample.codes[:HEADING_ROWS, self._columns]
        ]
        rows = [[unprotected(label) for label in row if not is_gap(label)] for row in top]
        return find_strays(uses, [self._table.names[column] for column in self._columns], rows)

    def _count_labels(self) -> Counter[str]:
        """A pass over the file for how often each item is listed, by its commonest spelling."""
        spellings: Counter[str] = Counter()
        for cells in self._table.blocks():
            codes, labels = encode(cells, self._columns)
            for label, times in zip(labels, np.bincount(codes.ravel()).tolist()):
                check_name(str(self._table.path), label)
                if not is_gap(label):
                    spellings[unprotected(label)] += times
            check_item_count(self._table.place(cells.lines[-1]), max(len(spellings), 1))
        uses: Counter[str] = Counter()
        commonest: dict[str, str] = {}
        for name, times in spellings.most_common():
            uses[commonest.setdefault(self._key(name), name)] += times
        return uses

    def _as_many_as(self, stated: int, names: list[str]) -> tuple[str, ...]:
        check_item_count("--items", stated)
        if len(names) == stated:
            return tuple(names)
        if all(name.isdecimal() for name in names):
            first = 0 if "0" in names else 1
            return tuple(map(str, range(first, first + stated)))
        raise InputError(
            f"{self._table.path}: the ballots list {len(names)} items, not {stated}:"
            f" {listed(names)}. Give --items all the names"
        )

    def read(self, cells: Cells) -> tuple[Ints, NDArray[np.bool_]]:
        """The orders, and where they are tied, which is nowhere."""
        codes, labels = encode(cells, self._columns)
        orders = np.array([self._item(label) for label in labels])[codes]
        row, has_gaps = first_bad_ballot(orders, len(self.names))
        if row >= 0:
            raise self._fault(cells, row, orders[row].tolist())
        if has_gaps and ((gaps := orders == _GAP)[:, :-1] > gaps[:, 1:]).any():
            self._notes["Where a ballot skips a place, its later choices move up."] = None
            orders = np.take_along_axis(orders, np.argsort(gaps, axis=1, kind="stable"), axis=1)
        orders = orders[:, : len(self.names)]
        return orders, np.zeros(orders.shape, dtype=bool)

    def _item(self, label: str) -> int:
        name = unprotected(label)
        if (item := self._index.get(self._key(name))) is not None:
            if name != self.names[item]:
                self._notes["Names that differ only in case or spacing are one item."] = None
            return item
        if label and is_gap(label):
            self._notes[f"Read {label!r} as an empty cell."] = None
        return _GAP if is_gap(label) else _UNKNOWN

    def _fault(self, cells: Cells, row: int, order: list[int]) -> InputError:
        if _UNKNOWN in order:
            column = self._columns[order.index(_UNKNOWN)]
            name, known = cells.text(row, column), self.names[:30]
            problem = unknown("item", name, known).removesuffix("?")
            return InputError(
                f"{self._table.place(cells.lines[row], column)}: {problem}.{self._hint}"
            )
        at = next(at for at, item in enumerate(order) if item != _GAP and item in order[:at])
        return InputError(
            f"{self._table.describe(cells, row, self._columns[at])} is listed twice. Correct the"
            " ballot, or check --form and --columns"
        )


def _natural(name: str) -> tuple[float, int, str]:
    """Numbers by value, and item_9 before item_10."""
    value = value_of(name)
    return (np.inf if np.isnan(value) else value), len(name) * name[-1].isdigit(), name
