"""What a table of any format looks like to its readers."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fewbits.core.errors import InputError, unknown
from fewbits.core.spelling import folded

MOST_COLUMNS = 200_000
# What pandas, R and their re-exports call a column of row names.
_ROW_NAMES = re.compile(r"|unnamed: 0(\.\d+)?|\.\.\.1|index|level_0|id|row|row[._ ]?names?|#")


class AmbiguityError(InputError):
    """A file has two readings, and only the user can say which is meant.

    `readings` maps each value of `option` to the case in which it is right.
    """

    def __init__(self, doubt: str, option: str, readings: Mapping[str | bool, str]) -> None:
        super().__init__(doubt, option, readings)
        self.doubt, self.option, self.readings = doubt, option, readings

    def __str__(self) -> str:
        fixes = (f"{self.option} = {json.dumps(v)} if {case}" for v, case in self.readings.items())
        return f"{self.doubt}. Set {', or '.join(fixes)}"


def unclear_header(place: str, row: str, remark: str = "") -> AmbiguityError:
    return AmbiguityError(
        f"{place}: the row that starts {row!r} could be data or column names{remark}",
        "header",
        {False: "it is data", True: "it holds names"},
    )


@dataclass(frozen=True)
class Cells:
    """Consecutive rows. Text is trimmed, an empty cell is null, and blank lines are gone."""

    columns: Sequence[pa.Array]
    lines: NDArray[np.int64]
    """Where each row starts: its line in a text file, or else its number from 1."""

    def where(self, kept: NDArray[np.bool_]) -> Cells:
        mask = pa.array(kept)
        return Cells([column.filter(mask) for column in self.columns], self.lines[kept])

    def text(self, row: int, column: int) -> str:
        value = self.columns[column][int(row)].as_py()
        if isinstance(value, float):
            return str(value).removesuffix(".0")
        return "" if value is None else str(value)


class Plain(NamedTuple):
    """Columns that are expected to hold bare numbers, with this decimal mark or with none."""

    columns: frozenset[int] = frozenset()
    mark: str | None = None


NO_NUMBERS = Plain()


class Blocks(Protocol):
    def __call__(self, plain: Plain = NO_NUMBERS, first_rows: int | None = None) -> Iterator[Cells]:
        """From a text file, the `plain` columns come as numbers wherever all of a block's are.

        `first_rows` says that no more than so many are wanted from the first block.
        """


class Row(NamedTuple):
    """One of the first rows of a text file that is not blank."""

    line: int
    next_line: int
    cells: list[str]
    filled: int
    """The width without the empty cells at the end."""


@dataclass(frozen=True)
class Table:
    """A table that has been opened but not read. Each call of `blocks` streams it anew."""

    path: Path
    names: tuple[str, ...]
    blocks: Blocks
    rows: int
    """Exact for Parquet and .npy, and a rough guess for text."""
    row_names: frozenset[int] = frozenset()
    """The columns that, by their headers, label the rows."""
    delimiter: str | None = None
    header_line: int = 0
    notes: tuple[str, ...] = ()
    head: Sequence[Row] = ()
    """In a text file, the first rows of data."""
    matrix: NDArray[np.number] | None = None
    """All its cells, if the file is one array of numbers."""

    def place(self, line: int, column: int | None = None) -> str:
        """The start of a message about a row or a cell."""
        row = f"{self.path}, {'line' if self.delimiter else 'row'} {line}"
        return row if column is None else f"{row}, column {self.names[column]!r}"

    def describe(self, cells: Cells, row: int, column: int) -> str:
        """The start of a message about a cell, with its value."""
        return f"{self.place(cells.lines[row], column)}: {cells.text(row, column)!r}"

    def find(self, names: Sequence[str]) -> list[int]:
        """The positions of the named columns. Letter case counts only where it must."""
        exact = {name: column for column, name in enumerate(self.names)}
        loose: dict[str, list[int]] = {}
        for column, name in enumerate(self.names):
            loose.setdefault(folded(name), []).append(column)
        found: dict[int, str] = {}
        for name in names:
            matches = [exact[name]] if name in exact else loose.get(folded(name), [])
            if len(matches) != 1:
                raise InputError(f"{self.path}: {unknown('column', name, self.names[:200])}")
            if matches[0] in found:
                raise InputError(f"{self.path}: column {name!r} is asked for twice")
            found[matches[0]] = name
        self.require_distinct(found)
        return list(found)

    def require_distinct(self, columns: Iterable[int]) -> None:
        """Refuse to use a column whose name another has too."""
        if len(set(self.names)) == len(self.names):
            return
        used = {self.names[column] for column in columns}
        first: dict[str, int] = {}
        for column, name in enumerate(self.names):
            if first.setdefault(name, column) != column and name in used:
                raise InputError(
                    f"{self.path}: columns {first[name] + 1} and {column + 1} are both named"
                    f" {name!r}. Rename one"
                )


def check_width(path: Path, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(
            f"{path}: {columns:,} columns, over the limit of {MOST_COLUMNS:,}. Save fewer of them"
        )


def column_names(header: Sequence[str]) -> tuple[str, ...]:
    """The header's names, with `column_N` for the Nth column if it has none."""
    return tuple(
        normalize("NFC", name.strip()) or f"column_{number}"
        for number, name in enumerate(header, 1)
    )


def row_name_columns(header: Sequence[str]) -> frozenset[int]:
    """The leading columns whose headers say that they label the rows."""
    named = (column for column, name in enumerate(header) if not _ROW_NAMES.fullmatch(folded(name)))
    return frozenset(range(next(named, 0)))


def trimmed(text: pa.Array) -> pa.Array:
    """Text without the space around it, and null where nothing is left."""
    text = pc.utf8_trim_whitespace(text)
    return pc.if_else(pc.equal(text, ""), None, text)


def listed(names: Sequence[str]) -> str:
    """Names for a message, of which a long list shows only the first few."""
    more = f" and {len(names) - 8:,} more" if len(names) > 8 else ""
    return ", ".join(map(repr, names[:8])) + more
