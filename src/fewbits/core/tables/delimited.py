"""Stream the cells of a CSV or TSV file, with the line of each row.

Arrow splits a block that has one full row on each line. Any other block goes to the standard
library's reader, which is slower but keeps count of lines.
"""

import csv
import io
from collections import deque
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from fewbits.core.errors import InputError
from fewbits.core.tables.layout import SAMPLE_ROWS, Layout, find_layout
from fewbits.core.tables.source import BLOCK_SIZE, after_lines, count_lines, lines_from, text_blocks
from fewbits.core.tables.table import (
    NO_NUMBERS,
    Cells,
    Plain,
    Table,
    column_names,
    row_name_columns,
    trimmed,
)

_PEEK, _LARGEST_SAMPLE = 1 << 15, 1 << 20
_BYTES_A_COLUMN, _MOST_PADDED_CELLS = 4096, 1 << 20


def open_delimited(path: Path, header: bool | None, ragged: bool) -> Table:
    parts, size, lines = [], 0, 0
    for _, block in text_blocks(path, _PEEK):
        parts.append(block)
        size, lines = size + len(block), lines + count_lines(block)
        if lines > 2 * SAMPLE_ROWS or (lines > 4 and size > _LARGEST_SAMPLE):
            break
    layout = find_layout(path, b"".join(parts), header, ragged)
    return Table(
        path,
        column_names(layout.header or [""] * layout.width),
        partial(_blocks, path, layout, ragged),
        rows=lines * path.stat().st_size // size,
        row_names=row_name_columns(layout.header or ()),
        delimiter=layout.delimiter,
        header_line=layout.first_line - 1,
        notes=layout.notes,
        head=layout.head,
    )


def _blocks(
    path: Path,
    layout: Layout,
    ragged: bool,
    plain: Plain = NO_NUMBERS,
    first_rows: int | None = None,
) -> Iterator[Cells]:
    # Each column of each block has a fixed cost in Arrow, so wide tables take larger blocks.
    size = min(max(BLOCK_SIZE, _BYTES_A_COLUMN * layout.width), 32 * BLOCK_SIZE)
    blocks = lines_from(layout.first_line, text_blocks(path, size))
    if first_rows is not None:
        blocks = _cut_before(layout.first_line + first_rows, blocks)
    for line, block in blocks:
        if block.isspace():
            continue
        whole = _split_regular(block, line, layout, plain)
        if whole is None and plain.columns:
            whole = _split_regular(block, line, layout, NO_NUMBERS)
        for cells in (
            [whole] if whole else _split_irregular(path, block, line, layout, ragged, blocks)
        ):
            if len((cells := _without_blank_rows(cells)).lines):
                yield cells


def _cut_before(cut: int, blocks: Iterator[tuple[int, bytes]]) -> Iterator[tuple[int, bytes]]:
    for line, block in blocks:
        if 0 < (end := after_lines(block, cut - line)) < len(block):
            yield line, block[:end]
            line, block = cut, block[end:]
        yield line, block


def _split_regular(block: bytes, line: int, layout: Layout, plain: Plain) -> Cells | None:
    if b'"' in block and b' "' in block:
        return None  # Arrow takes a quote that follows padding for part of the cell.
    rows = count_lines(block) + (not block.endswith(b"\n"))
    if rows * layout.width > 4 * len(block):
        return None  # Mostly blank lines, each of which Arrow would widen to a row.
    names = [str(column) for column in range(layout.width)]
    kinds = pa.string(), pa.float64()
    try:
        table = pyarrow.csv.read_csv(
            _with_blank_line(block),
            pyarrow.csv.ReadOptions(
                column_names=names, use_threads=False, block_size=len(block) + 2
            ),
            pyarrow.csv.ParseOptions(delimiter=layout.delimiter, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types={name: kinds[at in plain.columns] for at, name in enumerate(names)},
                decimal_point=plain.mark or "\x01",  # No number holds this one.
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return None
    if len(table) != rows + 1:
        return None
    columns = table.combine_chunks().to_batches()[0][:-1].columns
    if not block.isascii() or b" " in block or (layout.delimiter != "\t" and b"\t" in block):
        columns = [c if at in plain.columns else trimmed(c) for at, c in enumerate(columns)]
    return Cells(columns, line + np.arange(rows))


def _with_blank_line(block: bytes) -> pa.BufferReader:
    """A quote that is still open swallows that line, and the count of rows shows it.

    The copy is Arrow's own. Its threads may let go of a buffer late, and freeing one of Python's
    while the interpreter exits aborts the process.
    """
    ending = b"\n" if block.endswith(b"\n") else b"\n\n"
    copy = pa.allocate_buffer(len(block) + len(ending))
    pa.FixedSizeBufferWriter(copy).writelines([block, ending])
    return pa.BufferReader(copy)


def _split_irregular(
    path: Path,
    block: bytes,
    first: int,
    layout: Layout,
    ragged: bool,
    later: Iterator[tuple[int, bytes]],
) -> Iterator[Cells]:
    """Split a block row by row, going on into `later` blocks to finish a quoted cell."""
    waiting = deque(io.StringIO(block.decode()))
    taken: list[str] = []

    def lines() -> Iterator[str]:
        while waiting or taken:
            if not waiting:
                waiting.extend(io.StringIO(next(later, (0, b""))[1].decode()))
            if not waiting:
                raise csv.Error("the file ends inside it")
            taken.append(waiting.popleft())
            yield taken[-1]

    rows, starts, line, width = [], [], first, layout.width
    try:
        for row in csv.reader(lines(), delimiter=layout.delimiter, skipinitialspace=True):
            if len(taken) > 1:  # Two stray quotes must not swallow the rows between them.
                next(
                    csv.reader(
                        taken, delimiter=layout.delimiter, skipinitialspace=True, strict=True
                    )
                )
            if row and len(row) != width:
                # A short row with no line end is what a file that was cut leaves.
                may_stop = ragged and taken[-1].endswith("\n")
                _check_width(f"{path}, line {line}", row, layout, may_stop)
                row = (row + [""] * width)[:width]
            if row:
                rows.append(row)
                starts.append(line)
            if len(rows) * width > _MOST_PADDED_CELLS:
                yield _as_cells(rows, starts)
                rows, starts = [], []
            line += len(taken)
            taken.clear()
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: a quoted cell is not closed properly ({error}). Close or remove"
            " the quote, and check that the file is not cut short"
        ) from None
    yield _as_cells(rows, starts)


def _as_cells(rows: list[list[str]], starts: list[int]) -> Cells:
    columns = [trimmed(pa.array(column, pa.string())) for column in zip(*rows)]
    return Cells(columns, np.array(starts, dtype=np.int64))


def _check_width(place: str, row: list[str], layout: Layout, may_stop: bool) -> None:
    found = f"{place}: {len(row)} cells, starting {row[:3]}, in a table of {layout.width} columns"
    if any(cell.strip() for cell in row[layout.width :]):
        raise InputError(
            f"{found}. Give each column a name, and put quotes around any cell that holds"
            f" {layout.delimiter!r}"
        )
    if len(row) < layout.width and not may_stop and any(cell.strip() for cell in row):
        raise InputError(f"{found}. Complete or remove the line; the file may be cut short")


def _without_blank_rows(cells: Cells) -> Cells:
    if not all(column.null_count for column in cells.columns):
        return cells
    kept = np.zeros(len(cells.lines), dtype=bool)
    for column in cells.columns:
        kept |= column.is_valid().to_numpy(zero_copy_only=False)
    return cells.where(kept)
