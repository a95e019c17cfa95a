"""Work out, from its first lines, how a text file lays out its table."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from fewbits.core.errors import InputError
from fewbits.core.tables.notation import is_missing, is_number
from fewbits.core.tables.table import Row, check_width, unclear_header

_DELIMITERS = "\t;|,"  # In a tie the comma loses, since it may be a decimal mark.
SAMPLE_ROWS = 200
# So many rows on end that fill so many cells alike are no titles, and show the layout.
_ENOUGH_ROWS, _ENOUGH_CELLS = 16, 8
_ENOUGH_WIDE_ROWS, _WIDE = 5, 2000
_IF_DECIMAL_COMMAS = "; if the commas are decimal marks, put semicolons between cells"


@dataclass(frozen=True)
class Layout:
    delimiter: str
    width: int
    header: list[str] | None
    first_line: int
    """Where the data starts."""
    notes: tuple[str, ...]
    head: list[Row]


def find_layout(path: Path, sample: bytes, header: bool | None, ragged: bool) -> Layout:
    delimiter, rows = _split(sample, ragged)
    if not rows:
        raise InputError(f"{path}, line 1: the file is empty, or opens a quote that never closes")
    check_width(path, max(len(row.cells) for row in rows))
    width = _usual_width(rows)
    if header is False:
        start = next((at for at, row in enumerate(rows) if not _is_remark(row, rows[-1])), 0)
        names, first_line = None, rows[start].line
        width = max(len(row.cells) for row in rows[start:]) if ragged else width
    else:
        start = _count_titles(rows, width, ragged)
        top, below = rows[start], rows[start + 1 :]
        if header is None and not _is_evident_header(top, below):
            hint = _IF_DECIMAL_COMMAS * (delimiter == ",")
            above = f" (line {rows[start - 1].line} does not fit as its header{hint})" * (start > 0)
            raise unclear_header(f"{path}, line {top.line}", delimiter.join(top.cells[:4]), above)
        names = [""] * _lacks_row_name_header(top, below) + top.cells
        width, first_line = len(names), top.next_line
    titles = f"Skipped the text above line {rows[start].line}, which starts {rows[0].cells[0]!r}."
    head = [row for row in rows if row.line >= first_line]
    return Layout(delimiter, width, names, first_line, (titles,) if start else (), head)


def _rows(sample: bytes, delimiter: str) -> list[Row]:
    lines = map(bytes.decode, io.BytesIO(sample))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows, line, alike = list[Row](), 1, 0
    # A cell that is too long is reported, with its line, when the table is read.
    with suppress(csv.Error):
        for record in islice(reader, 100 * SAMPLE_ROWS):
            if any(cells := list(map(str.strip, record))):
                filled = next(end for end in range(len(cells), 0, -1) if cells[end - 1])
                alike = alike + 1 if rows and rows[-1].filled == filled >= _ENOUGH_CELLS else 0
                rows.append(Row(line, reader.line_num + 1, cells, filled))
            line = reader.line_num + 1
            enough = _ENOUGH_ROWS if len(record) < _WIDE else _ENOUGH_WIDE_ROWS
            if len(rows) == SAMPLE_ROWS or (alike >= enough and 2 * alike > len(rows)):
                break
    return rows


def _is_remark(row: Row, last: Row) -> bool:
    """Where there is no header: a comment, or one cell of text above rows of numbers."""
    text = row.cells[0]
    lone = row.filled == 1 < last.filled and not is_number(text) and not is_missing(text)
    return text.startswith("#") or (lone and all(map(is_number, filter(None, last.cells))))


def _usual_width(rows: list[Row]) -> int:
    # Counted from the end, so that in a tie the data outvotes the titles.
    return Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]


def _split(sample: bytes, ragged: bool) -> tuple[str, list[Row]]:
    """The delimiter that splits the most rows alike, and those rows."""
    if declared := re.match(rb'"?sep=([\t -~])"?\n', sample):
        return declared[1].decode(), _rows(sample, declared[1].decode())[1:]

    def alike(split: tuple[str, list[Row]]) -> int:
        widths = [len(row.cells) for row in split[1] if len(row.cells) > 1]
        return len(widths) if ragged or not widths else widths.count(_usual_width(split[1]))

    splits = [(mark, _rows(sample, mark)) for mark in _DELIMITERS if mark.encode() in sample]
    best = max(splits, key=alike, default=None)
    return best if best and alike(best) else (",", _rows(sample, ","))


def _count_titles(rows: list[Row], width: int, ragged: bool) -> int:
    """How many rows stand above the header: text that does not span the table."""
    spanned = Counter(row.filled for row in reversed(rows)).most_common(1)[0][0]
    for at, row in enumerate(rows[:-1]):
        below = rows[at + 1 :]
        if _is_comment(row, below):
            continue
        fits = row.filled >= spanned if ragged else spanned <= row.filled <= width
        fits = fits or (len(row.cells) == width and row.filled > max(width // 2, 2))
        lone = row.filled == 1 and max(later.filled for later in below) > 1
        if _starts_data(row, below) or (fits and not lone) or _lacks_row_name_header(row, below):
            return at
        # Numbers come next, so this is their header, whether it fits or not.
        if row.filled > 1 and any(map(is_number, below[0].cells)) and len(row.cells) >= width:
            return at
    return 0


def _is_comment(row: Row, below: list[Row]) -> bool:
    """A header may start with # too, but then no other row of words comes before the numbers."""
    numbers = (
        [any(map(is_number, later.cells)) for later in below[:2]] if row.cells[0][:1] == "#" else []
    )
    return numbers == [False, True] and below[0].filled == below[1].filled


def _starts_data(row: Row, below: list[Row]) -> bool:
    """A number alone above a row of words, such as a year, is a title."""
    words_next = below[0].filled > 1 and not any(map(is_number, below[0].cells))
    return is_number(row.cells[0]) and not (row.filled == 1 and words_next)


def _lacks_row_name_header(top: Row, below: list[Row]) -> bool:
    """R's `write.table` puts no header cell above the row names."""
    if len(top.cells) < 2 or {len(row.cells) for row in below} != {len(top.cells) + 1}:
        return False
    labels = [row.cells[0] for row in below]
    counted = labels == [str(number) for number in range(1, len(labels) + 1)]
    named = len(set(labels)) == len(labels) and not any(map(is_number, labels))
    numbers_next = any(map(is_number, below[0].cells))
    return (counted or named) and numbers_next and any(row.cells[-1] for row in below)


def _is_evident_header(top: Row, below: list[Row]) -> bool:
    if not any(map(is_number, top.cells)):
        return not all(map(is_missing, top.cells))
    if top.cells == ["", *map(str, range(len(top.cells) - 1))]:
        return True  # pandas, for a frame with no names.
    # Text above a column of numbers. Among other numbers, it could be one mistyped cell.
    words = [
        column
        for column, cell in enumerate(top.cells)
        if not is_missing(cell) and not is_number(cell)
    ]
    return 2 * len(words) > len(top.cells) and any(
        is_number(row.cells[column])
        for row in below[:5]
        for column in words
        if column < len(row.cells)
    )
