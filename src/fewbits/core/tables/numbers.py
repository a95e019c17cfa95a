"""Load the numeric columns of a table, leaving nothing out without saying so."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from fewbits.core.errors import InputError, unknown
from fewbits.core.spelling import folded
from fewbits.core.tables.formats import open_table
from fewbits.core.tables.notation import NumberParser, is_amount
from fewbits.core.tables.summaries import ends_with_sums, refusing_summaries
from fewbits.core.tables.table import Cells, Table, listed

MOST_CELLS = 200_000_000
_ROWS_THAT_SHOW_COUNTING = 10
# A spreadsheet may save these as serial numbers.
_DATES = ("date", "datetime", "date time", "date_time", "timestamp", "datum", "fecha")
_CHOOSE = "name the columns to read with `columns`"


@dataclass(frozen=True)
class Numbers:
    names: tuple[str, ...]
    values: NDArray[np.float64]
    """Rows × columns, C-contiguous, all finite."""
    notes: tuple[str, ...]
    """Sentences for the user on what was left out."""


def read_numbers(
    path: Path,
    *,
    columns: Sequence[str] | None = None,
    header: bool | None = None,
    missing: Literal["refuse", "drop-rows"] = "refuse",
) -> Numbers:
    """Read the named `columns`, or else every column of numbers that does not label the rows."""
    if missing not in ("refuse", "drop-rows"):
        raise InputError(unknown("`missing` rule", missing, ("refuse", "drop-rows")))
    table = open_table(Path(path), header=header)
    # A text file's rows are a guess, so only one that is far too large is refused unread.
    _check_size(table, table.rows // (2 if table.delimiter else 1))
    dates = [column for column, name in enumerate(table.names) if folded(name) in _DATES]
    if columns is None:
        chosen = sorted(set(range(len(table.names))) - {*table.row_names, *dates})
    else:
        chosen = table.find(columns)
    if not chosen:
        raise InputError(f"{path}: there are no columns to read")

    scan = _Scan(table, chosen)
    kept = scan.has_number.copy()
    notes = [*table.notes, *scan.notes]
    if columns is None:
        labels = sorted(table.row_names)
        if chosen[0] == len(labels) and scan.first_column_counts_rows():
            kept[0] = False
            labels.append(chosen[0])
        notes += _left_out(table, "row names or numbers", labels)
        notes += _left_out(table, "dates", dates)
        notes += _left_out(table, "text", compress(chosen, scan.has_text))
        notes += _left_out(table, "empty", compress(chosen, ~scan.has_number & ~scan.has_text))
    elif not kept.all():
        name = table.names[chosen[kept.argmin()]]
        found = scan.first_text.get(int(kept.argmin()), f"{path}, column {name!r}: an empty cell")
        raise InputError(f"{found} is not a number, nor is any below it. Take it out of `columns`")
    if not kept.any():
        example = f" ({next(iter(scan.first_text.values()))} is text)" if scan.first_text else ""
        raise InputError(
            f"{path}: no column of numbers{example}. Separate cells with commas, semicolons or"
            f" tabs, or {_CHOOSE}"
        )
    used = list(compress(chosen, kept))
    table.require_distinct(used)

    values, dropped = scan.complete_rows(kept, missing == "drop-rows")
    if table.delimiter and ends_with_sums(values):
        raise InputError(f"{path}: the last row of numbers is the sum of those above it. Remove it")
    if dropped:
        notes.append(f"Dropped {dropped:,} of {scan.rows:,} rows for their missing values.")
    return Numbers(tuple(table.names[column] for column in used), values, tuple(notes))


def _check_size(table: Table, rows: int) -> None:
    if rows * len(table.names) > MOST_CELLS:
        raise InputError(
            f"{table.path}: over the limit of {MOST_CELLS:,} cells, with {len(table.names):,}"
            f" columns and {rows:,} rows or more. Save a sample of the rows, or fewer columns"
        )


def _left_out(table: Table, why: str, columns: Iterable[int]) -> list[str]:
    names = [table.names[column] for column in columns]
    return [f"Left out as {why}: {listed(names)}."] if names else []


class _Scan:
    """One pass over the chosen columns: their values, and what kinds of cell each holds."""

    def __init__(self, table: Table, chosen: list[int]) -> None:
        self._table, self._chosen = table, chosen
        self._blocks: list[tuple[NDArray[np.float64], NDArray[np.int64]]] = []
        self._has_gaps = False
        self.rows = 0
        self.has_number = np.zeros(len(chosen), dtype=bool)
        self.has_text = np.zeros(len(chosen), dtype=bool)
        self.first_text: dict[int, str] = {}
        self.notes: list[str] = []
        if not self._take_matrix():
            self._parse_cells()

    def _take_matrix(self) -> bool:
        """An array of finite numbers needs no look at its cells."""
        if (matrix := self._table.matrix) is None or not matrix.size:
            return False
        is_whole = self._chosen == list(range(matrix.shape[1]))
        values = np.array(matrix if is_whole else matrix[:, self._chosen], np.float64, order="C")
        if not np.isfinite(values).all():
            return False
        self.rows, self.has_number[:] = len(values), True
        self._blocks.append((values, np.arange(1, len(values) + 1)))
        return True

    def _parse_cells(self) -> None:
        table = self._table
        parser = NumberParser(table, self._chosen)
        for cells in refusing_summaries(table, table.blocks(parser.plain)):
            self.rows += len(cells.lines)
            _check_size(table, self.rows)
            values, is_text = parser.parse(cells)
            self._classify(cells, values, is_text)
            self._blocks.append((values, cells.lines))
        if not self.rows:
            raise InputError(f"{table.path}: the table has no rows of data")
        self.notes = parser.notes

    def _describe(self, cells: Cells, row: int, at: int) -> str:
        return self._table.describe(cells, row, self._chosen[at])

    def _classify(
        self, cells: Cells, values: NDArray[np.float64], is_text: NDArray[np.bool_]
    ) -> None:
        if np.isfinite(values).all() and not self.has_text.any():
            self.has_number[:] = True
            return
        self._has_gaps = True
        if (infinite := np.isinf(values)).any():
            cell = self._describe(cells, *np.argwhere(infinite)[0])
            raise InputError(f"{cell} is not a finite number. Correct it, or {_CHOOSE}")
        for at in np.flatnonzero(is_text.any(axis=0) & ~self.has_text).tolist():
            row = int(is_text[:, at].argmax())
            self.has_text[at], self.first_text[at] = True, self._describe(cells, row, at)
            if is_amount(cells.text(row, self._chosen[at])):
                raise InputError(
                    f"{self.first_text[at]} has a unit or other marks. Save the column as plain"
                    f" numbers, or {_CHOOSE}"
                )
        self.has_number |= ~np.isnan(values).all(axis=0)
        if (mixed := self.has_number & self.has_text).any():
            raise InputError(
                f"{self.first_text[int(mixed.argmax())]} is not a number, but other cells of the"
                f" column are. Correct or empty the cell, or {_CHOOSE}"
            )

    def first_column_counts_rows(self) -> bool:
        """Whether it runs 0, 1, 2, … or 1, 2, 3, …, as row numbers do under any header."""
        if self.rows < _ROWS_THAT_SHOW_COUNTING or self._blocks[0][0][0, 0] not in (0, 1):
            return False
        column = np.concatenate([values[:, 0] for values, _ in self._blocks])
        return bool((np.diff(column) == 1).all())

    def complete_rows(self, kept: NDArray[np.bool_], drop: bool) -> tuple[NDArray[np.float64], int]:
        """The kept columns as one array, and how many rows were dropped from it."""
        if len(self._blocks) == 1 and kept.all() and not self._has_gaps:
            return np.require(self._blocks.pop()[0], requirements=("C", "W")), 0
        result, filled = np.empty((self.rows, int(kept.sum()))), 0
        self._blocks.reverse()
        while self._blocks:  # Each block is freed as it is copied.
            values, lines = self._blocks.pop()
            values = values if kept.all() else values[:, kept]
            if self._has_gaps and (gaps := np.isnan(values)).any():
                if not drop:
                    row, at = np.argwhere(gaps)[0]
                    place = self._table.place(lines[row], np.compress(kept, self._chosen)[at])
                    raise InputError(
                        f"{place}: the value is missing (empty, NA or NaN). Fill it in, set"
                        f' missing = "drop-rows", or {_CHOOSE}'
                    )
                values = values[~gaps.any(axis=1)]
            result[filled : filled + len(values)] = values
            filled += len(values)
        if not filled:
            raise InputError(f"{self._table.path}: every row has a missing value; {_CHOOSE}")
        return result[:filled], self.rows - filled
