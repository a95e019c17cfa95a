"""Which cells are numbers, and what their points and commas mean."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fewbits.core.errors import InputError
from fewbits.core.tables.table import Cells, Plain, Table

_MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "none")
_SPACERS = " '’\u00a0\u2009\u202f"
_OTHER_MARK = {".": ",", ",": "."}
_IN_TABLES = "Save the table with commas between cells, decimal points and no thousands separators"
_IN_COUNTS = "Write counts with no thousands separators, and weights with other than three decimals"


def _grouped(mark: str) -> str:
    """Digits in threes, where `mark` is the decimal mark."""
    return rf"[1-9]\d{{0,2}}(?:[{_OTHER_MARK[mark]}{_SPACERS}]\d{{3}})+(?:[{mark}]\d*)?"


def _number(mark: str) -> str:
    plain = rf"(?:\d+[{mark}]?\d*|[{mark}]\d+)(?:[eE][-+]?\d+)?"
    return rf"[-+−]?(?:{plain}|{_grouped(mark)}|(?i:inf|infinity))"


_NUMBER = {mark: re.compile(_number(mark), re.ASCII) for mark in ".,"}
# The look ahead turns most words away at their first letter.
_ANY_NUMBER = re.compile(rf"(?=[-+−.,\diI])(?:{_number('.')}|{_number(',')})", re.ASCII)
_SIMPLE_ROW = re.compile(r"(?:-?[0-9]++[.,]?+[0-9]*+\0)*+")
_SIGN = r"\s?[$€£¥%]\s?"
_WRAPPING = "[=()'\"‘’“”–—\u200b\u200e\u200f\ufeff]*"
_AMOUNT = re.compile(
    rf"[-−(]?(?:{_SIGN}|[A-Z]{{3}}\s(?=.*[.,]))(?:{_ANY_NUMBER.pattern})\)?"
    rf"|(?:{_ANY_NUMBER.pattern})(?:{_SIGN}|\s[A-Za-zµ°/]{{1,4}})"
    rf"|{_WRAPPING}(?:{_ANY_NUMBER.pattern}){_WRAPPING}"
)


def is_number(cell: str) -> bool:
    return _ANY_NUMBER.fullmatch(cell) is not None


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def is_amount(cell: str) -> bool:
    """Whether a cell is a number with a unit or other marks: $5, 5%, 5 kg, (5) or ="5"."""
    return _AMOUNT.fullmatch(cell) is not None


def _matches(text: pa.Array, pattern: str) -> NDArray[np.bool_]:
    return np.array(pc.match_substring_regex(text, f"^(?:{pattern})$"), dtype=bool)


class NumberParser:
    """Reads some columns of a table, block by block, holding them to one decimal mark.

    In columns of `counts`, 1.200 is as likely to be 1,200 as not, however cells are separated.
    """

    def __init__(self, table: Table, columns: Sequence[int], counts: bool = False) -> None:
        self._table, self._columns, self._counts = table, columns, counts
        self._mark: str | None = None
        self._mark_shown_by = ""
        self._groups_thousands = False
        self.notes: list[str] = []
        self._settle_from_head()
        first = table.head[0].cells if table.head else []
        # One match spares a wide table a match for each cell.
        doubtful = [] if _SIMPLE_ROW.fullmatch("\0".join([*first, ""])) else first
        words = (at for at, cell in enumerate(doubtful) if cell and not is_number(cell))
        self.plain = Plain(frozenset(columns).difference(words), self._mark)
        """What to ask of `table.blocks`, so that Arrow converts most blocks as it splits them."""

    def _settle_from_head(self) -> None:
        for row in self._table.head:
            for column in self._columns:
                cell = row.cells[column] if column < len(row.cells) else ""
                if "." in cell or "," in cell:
                    marks = [mark for mark, number in _NUMBER.items() if number.fullmatch(cell)]
                    if len(marks) == 1:
                        self._settle(marks[0], f"{self._table.place(row.line, column)}: {cell!r}")
                        return

    def parse(self, cells: Cells) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """The values, and which cells are text, as rows × columns. Missing and text are NaN."""
        columns = [self._parse_plain(cells.columns[column]) for column in self._columns]
        unusual = [at for at, column in enumerate(columns) if column is None]
        for at in unusual:
            columns[at] = pa.nulls(len(cells.lines), pa.float64())
        batch = pa.RecordBatch.from_arrays(columns, [""] * len(columns))
        values = np.asarray(batch.to_tensor(null_to_nan=True))
        is_text = np.zeros(values.shape, dtype=bool)

        def describe(cell: int) -> str:
            at, row = divmod(cell, len(cells.lines))
            return self._table.describe(cells, row, self._columns[unusual[at]])

        if unusual:
            text = pa.concat_arrays([cells.columns[self._columns[at]] for at in unusual])
            parsed, words = self._parse_any(text.fill_null(""), describe)
            values[:, unusual] = parsed.reshape(len(unusual), -1).T
            is_text[:, unusual] = words.reshape(len(unusual), -1).T
        return values, is_text

    def _parse_plain(self, column: pa.Array) -> pa.Array | None:
        """A column of numbers that raises no question about marks, by Arrow's cast alone."""
        if not pa.types.is_string(column.type):
            return column if pa.types.is_float64(column.type) else column.cast("f8", safe=False)
        if self._mark != "." and b"." in bytes(column.buffers()[2] or b""):
            return None
        if self._mark == ",":
            column = pc.replace_substring(column, ",", ".")
        with suppress(pa.ArrowInvalid):
            column[:8].cast(pa.float64())  # A cast that fails is slow, so try a little first.
            return column.cast(pa.float64())
        return None

    def _parse_any(
        self, text: pa.Array, describe: Callable[[int], str]
    ) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        fits = {mark: _matches(text, _number(mark)) for mark in ".,"}
        for mark, other in _OTHER_MARK.items():
            if (telling := fits[mark] & ~fits[other]).any():
                self._settle(mark, describe(int(telling.argmax())))
                if not self._groups_thousands:
                    marked = np.array(pc.match_substring(text, other), dtype=bool)
                    self._groups_thousands = bool((telling & marked).any())
        for mark in ".,":
            doubtful = _matches(text, rf"[-+−]?[1-9]\d{{0,2}}[{mark}]\d{{3}}")
            if doubtful.any():
                self._resolve(mark, describe(int(doubtful.argmax())), text)

        mark = self._mark or "."
        digits = text.filter(pa.array(fits[mark]))
        digits = pc.replace_substring_regex(digits, f"[{_OTHER_MARK[mark]}{_SPACERS}]", "")
        digits = pc.replace_substring(pc.replace_substring(digits, ",", "."), "−", "-")
        values = np.full(len(text), np.nan)
        values[fits[mark]] = digits.cast(pa.float64())
        missing = np.array(pc.is_in(pc.ascii_lower(text), pa.array(_MISSING)), dtype=bool)
        return values, ~(fits[mark] | missing)

    def _settle(self, mark: str, cell: str) -> None:
        if self._mark is None:
            self._mark, self._mark_shown_by = mark, cell
        elif self._mark != mark:
            raise InputError(
                f"{cell} takes {mark!r} as the decimal mark, but {self._mark_shown_by} takes"
                f" {self._mark!r}. Use one decimal mark, and no thousands separators"
            )

    def _resolve(self, mark: str, cell: str, text: pa.Array) -> None:
        """Accept a cell such as 1,234 only if the rest of the file shows what it means."""
        if self._mark is None and mark == "." and self._point_is_likely(text):
            self._settle(mark, cell)
            if self._table.delimiter != ",":
                self.notes.append("Read each point as a decimal mark, not a thousands separator.")
        if self._mark != mark and not self._groups_thousands:
            fix = _IN_COUNTS if self._counts else _IN_TABLES
            raise InputError(
                f"{cell} is ambiguous: {mark!r} may be a decimal mark or a thousands separator."
                f" {fix}"
            )

    def _point_is_likely(self, text: pa.Array) -> bool:
        """Where commas don't separate cells, 950 beside 1.200 is how thousands would look."""
        delimiter = self._table.delimiter
        if self._counts or delimiter == ";":
            return False
        return delimiter == "," or not _matches(text, r"[-+−]?\d{1,3}").any()
