"""Tell a table's format, and open the binary ones."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError

import numpy as np
import pyarrow as pa

from fewbits.core.errors import InputError
from fewbits.core.tables.delimited import open_delimited
from fewbits.core.tables.source import signature
from fewbits.core.tables.table import (
    NO_NUMBERS,
    Cells,
    Plain,
    Table,
    check_width,
    column_names,
    row_name_columns,
    trimmed,
)

_BLOCK_CELLS = 1 << 19


def open_table(path: Path, *, header: bool | None = None, ragged: bool = False) -> Table:
    """Open a table for streaming.

    For text files, `header` says whether the first row holds names (by default, it must be
    evident that it does), and `ragged` lets rows stop early, as if the rest were empty.
    """
    start, suffix = signature(path), path.suffix.lower()
    if start.startswith(b"PAR1\x15") or suffix in (".parquet", ".pq"):
        return _open_parquet(path)
    if start.startswith(b"\x93NUMPY") or suffix == ".npy":
        return _open_npy(path)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(
            f"{path}: this is a workbook or a zip archive. Save the table as CSV, Parquet or .npy"
        )
    return open_delimited(path, header, ragged)


@contextmanager
def _intact(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, ValueError, EOFError, SyntaxError, TokenError) as error:
        raise InputError(
            f"{path}: cut short, damaged or not {kind} ({error}). Write it again"
        ) from None


def _block_rows(width: int) -> int:
    return max(_BLOCK_CELLS // max(width, 1), 256)


def _open_parquet(path: Path) -> Table:
    import pyarrow.parquet as pq

    with _intact(path, "Parquet"), pq.ParquetFile(path) as file:
        schema, rows = file.schema_arrow, file.metadata.num_rows
        index = (schema.pandas_metadata or {}).get("index_columns", [])
    check_width(path, len(schema))

    def blocks(plain: Plain = NO_NUMBERS, first_rows: int | None = None) -> Iterator[Cells]:
        options = {"buffer_size": 1 << 16, "pre_buffer": False, "page_checksum_verification": True}
        with _intact(path, "Parquet"), pq.ParquetFile(path, **options) as file:
            first = 1
            for batch in file.iter_batches(_block_rows(len(schema)), use_threads=False):
                yield Cells([_simple(c) for c in batch.columns], first + np.arange(len(batch)))
                first += len(batch)

    labels = {column for column, name in enumerate(schema.names) if name in index}
    return Table(
        path, column_names(schema.names), blocks, rows, row_name_columns(schema.names) | labels
    )


def _simple(column: pa.Array) -> pa.Array:
    """A column as numbers or as text. Dates, lists and the like only show their type."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    kind = column.type
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return column
    try:
        if not pa.types.is_duration(kind):
            return trimmed(column.cast(pa.string()))
    except pa.ArrowInvalid, pa.ArrowNotImplementedError:
        pass
    return pa.repeat(f"<{kind}>", len(column))


def _open_npy(path: Path) -> Table:
    with _intact(path, "a .npy array of numbers"):
        array = np.lib.format.open_memmap(path, mode="r")
    fields = array.dtype.names
    kinds = {array.dtype[name].kind for name in fields} if fields else {array.dtype.kind}
    if array.ndim != (1 if fields else 2) or not kinds <= set("biufU"):
        raise InputError(
            f"{path}: holds {array.dtype} in the shape {array.shape}, but a table is real numbers"
            " in rows and columns. Save a two-dimensional array"
        )
    check_width(path, len(fields) if fields else array.shape[1])
    names = column_names(fields or [""] * array.shape[1])

    def blocks(plain: Plain = NO_NUMBERS, first_rows: int | None = None) -> Iterator[Cells]:
        step = _block_rows(len(names))
        for first in range(0, len(array), step):
            part = array[first : first + step]
            columns = [part[name] for name in fields] if fields else part.T
            # Arrow takes only the machine's own byte order, and no extended floats.
            native = (c.tolist() if c.dtype.kind == "U" else c.astype(np.float64) for c in columns)
            yield Cells([_simple(pa.array(c)) for c in native], first + 1 + np.arange(len(part)))

    matrix = None if fields or kinds == {"U"} else array
    return Table(path, names, blocks, len(array), row_name_columns(fields or ()), matrix=matrix)
