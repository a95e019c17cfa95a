"""Rows of totals or means at the foot of a table, which must not pass for data."""

import re
from collections import deque
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fewbits.core.errors import InputError
from fewbits.core.tables.table import Cells, Table

_SUMMARY = re.compile(
    r"((grand |sub)?totals?|sum|mean|median|average|avg|std\.?( ?dev\.?)?):?", re.IGNORECASE
)
# Footnotes may follow a summary. A label that recurs this near it is an ordinary value.
_FOOT_ROWS, _NEAR_ROWS = 4, 1000


def refusing_summaries(table: Table, blocks: Iterator[Cells]) -> Iterator[Cells]:
    """The blocks, and then an error if a row at their foot is labelled as a summary."""
    last = deque[Cells](maxlen=2)
    for cells in blocks:
        last.append(cells)
        yield cells
    if sum(len(cells.lines) for cells in last) < 3:
        return
    cells, foot = last[-1], max(len(last[-1].lines) - _FOOT_ROWS, 0)
    for column in _text_columns(cells):
        for row, label in enumerate(cells.columns[column][foot:].to_pylist(), foot):
            if label and _SUMMARY.fullmatch(label) and _uses(label, last) == 1:
                raise InputError(
                    f"{table.describe(cells, row, column)} marks a summary of the rows above it."
                    " Remove the row, or rename it if it is data"
                )


def _text_columns(cells: Cells) -> list[int]:
    return [at for at, column in enumerate(cells.columns) if pa.types.is_string(column.type)]


def _uses(label: str, blocks: deque[Cells]) -> int:
    return sum(
        cells.columns[column][-_NEAR_ROWS:].to_pylist().count(label)
        for cells in blocks
        for column in _text_columns(cells)
    )


def ends_with_sums(values: NDArray[np.float64]) -> bool:
    """Whether the last row adds up those above it, in too many ways for chance."""
    above, last = values[:-1], values[-1]
    # One column clears almost every table, at a fraction of the cost.
    for columns in slice(1), slice(None):
        with np.errstate(over="ignore", invalid="ignore"):
            errors = np.abs(above[:, columns].sum(axis=0) - last[columns])
        if not (errors <= 1e-6 * np.abs(last[columns])).all():
            return False
    return bool((np.count_nonzero(above, axis=0) > 2).sum() > 1 and last.any())
