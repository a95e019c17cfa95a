"""A table's first rows, from which its shape as a ranking file is judged."""

import re
from functools import cached_property
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from fewbits.core.errors import InputError
from fewbits.core.spelling import folded
from fewbits.core.tables import Cells, Table
from fewbits.core.tables.notation import is_amount, is_number
from fewbits.rankings.files.labels import encode, is_gap, place_named, value_of
from fewbits.rankings.orders import Floats, Ints
from fewbits.rankings.sketch import MOST_ITEMS

_CELLS = 100_000
_MOST_COLUMNS, _MOST_CELLS = MOST_ITEMS + 1000, 10**10
_COUNT = re.compile(
    r"counts?|n|freq|frequency|weights?|multiplicity"
    r"|(n|num|number|no)?[\W_]*(of )?(voters|votes|ballots)"
)


class Sample:
    """Arrays are rows × columns.

    Attributes:
        codes: each cell's index in `labels`.
        filled: where a cell is no gap.
    """

    cells: Cells
    codes: Ints
    labels: list[str]

    def __init__(self, table: Table, bare: Sample | None = None) -> None:
        """`bare` is a sample of the same file, opened as if it had no header."""
        self.table = table
        if len(table.names) > _MOST_COLUMNS:
            raise InputError(
                f"{table.path}: {len(table.names):,} columns, over the limit of {_MOST_COLUMNS:,}."
                " A ranking table has a ballot in each row"
            )
        if table.delimiter is None and table.rows * len(table.names) > _MOST_CELLS:
            raise InputError(
                f"{table.path}: over the limit of {_MOST_CELLS:,} cells. Save a sample"
            )
        if bare is not None and bare._is_one_row_more_than(table):
            self.cells = _some_rows(bare.cells, slice(1, None))
            self.codes, self.labels = _used_only(bare.codes[1:], bare.labels)
        else:
            self.cells = _first_rows(table)
            self.codes, self.labels = encode(self.cells, range(len(table.names)))
        self.filled = np.take([not is_gap(label) for label in self.labels], self.codes)

    @cached_property
    def values(self) -> Floats:
        """Each cell as a number, or NaN."""
        return np.take([value_of(label) for label in self.labels], self.codes)

    @cached_property
    def places(self) -> Floats:
        """Each cell as a number or as the place that it names ("2nd"), or NaN."""
        named = np.array([place_named(label) for label in self.labels], float)
        return self.values if np.isnan(named).all() else np.fmax(self.values, named[self.codes])

    def _is_one_row_more_than(self, table: Table) -> bool:
        first = [row.line for row in table.head[:1]]
        same_width = len(table.names) == len(self.table.names)
        return same_width and bool(first) and self.cells.lines[1:2].tolist() == first

    def mostly(self, holds: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """For each column, whether something holds of more than half of its filled cells."""
        agree = holds & self.filled
        if agree.all():
            return np.ones(holds.shape[1], bool)
        return np.asarray(2 * agree.sum(axis=0) > self.filled.sum(axis=0))

    def is_unnamed(self, column: int) -> bool:
        return self.table.names[column] == f"column_{column + 1}"

    def is_named_as_count(self, column: int) -> bool:
        """Its numbers may be in any notation: reading them refuses those that are unclear."""
        if not _COUNT.fullmatch(folded(self.table.names[column])):
            return False
        labels = (self.labels[code] for code in np.unique(self.codes[:, column]))
        return any(is_number(label) or is_amount(label) for label in labels)

    def counts_rows(self, column: int) -> bool:
        """Whether a column goes up by one in each row, as no column of a ranking could."""
        own = self.values[:, column]
        if (
            len(own) < max(len(self.table.names), 3)
            or own[1] - own[0] != 1
            or (np.diff(own) != 1).any()
        ):
            return False
        others = np.delete(self.values, column, axis=1)
        return bool((others == own[:, None]).any() or not np.isin(own, others).all())

    def repeats(self, columns: list[int]) -> NDArray[np.bool_]:
        """For each row, whether two of these cells hold the same label."""
        return has_repeat(np.where(self.filled, self.codes, np.nan)[:, columns])


def _first_rows(table: Table) -> Cells:
    rows = max(_CELLS // max(len(table.names), 1), 50)
    block = next(table.blocks(first_rows=rows), None)
    if block is None or not table.names:
        raise InputError(f"{table.place(1)}: the table has a header and no rankings")
    return _some_rows(block, slice(rows))


def _some_rows(cells: Cells, rows: slice) -> Cells:
    return Cells([column[rows] for column in cells.columns], cells.lines[rows])


def _used_only(codes: Ints, labels: list[str]) -> tuple[Ints, list[str]]:
    used = np.bincount(codes.ravel(), minlength=len(labels)) > 0
    return (np.cumsum(used) - 1).take(codes), list(compress(labels, used))


def has_repeat(rows: Floats | Ints) -> NDArray[np.bool_]:
    """For each row, whether a value other than NaN is in it twice."""
    ordered = np.sort(rows, axis=1)
    return np.asarray((ordered[:, 1:] == ordered[:, :-1]).any(axis=1))


def choose_columns(table: Table, why: str) -> InputError:
    return InputError(
        f"{table.path}: {why}. Name the columns that hold the ranking with --columns, as in"
        " --columns A,B,C or --columns A..C"
    )
