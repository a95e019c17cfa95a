"""Find the columns of a table that hold items' ranks, among others that hold anything."""

import numpy as np
from numpy.typing import NDArray

from fewbits.rankings.files.sample import Sample, choose_columns, has_repeat
from fewbits.rankings.orders import Floats


def find_rank_columns(sample: Sample, free: list[int]) -> list[int]:
    """The columns, or none. Where one might be an item or something else, it refuses."""
    table, ranks = sample.table, sample.places
    numeric, empty = sample.mostly(~np.isnan(ranks)), ~sample.filled.any(axis=0)
    most = sum(numeric[column] or empty[column] for column in free)
    in_range = sample.mostly((ranks >= 0) & (ranks <= most) & (2 * ranks == np.floor(2 * ranks)))
    candidates = [c for c in free if in_range[c] and not sample.counts_rows(c)]
    suspects = [c for c in candidates if c in table.row_names or sample.is_named_as_count(c)]
    columns = [column for column in candidates if column not in suspects]
    if len(columns) < 2 or not _is_standard(ranks[:, columns]).all():
        named = [c for c in candidates if c in columns or not sample.is_unnamed(c)]
        if len(named) < 2:
            return []
        if not columns or _is_standard(ranks[:, named]).all():
            columns, suspects = named, []
    columns += [column for column in suspects if _is_an_item(sample, columns, column)]
    if not sample.filled[:, columns].all():
        # Where ballots leave items out, an empty column is an item that nobody ranked.
        columns += [c for c in free if empty[c] and not sample.is_unnamed(c)]
    _refuse_false_ties(sample, columns := sorted(columns))
    return columns if len(columns) > 1 else []


def _is_an_item(sample: Sample, others: list[int], column: int) -> bool:
    """For a column with a name such as 'id' or 'weight', which an item may have too."""
    if sample.is_unnamed(column):
        return False
    fits_with = _is_standard(sample.places[:, [*others, column]]).all()
    fits_without = _is_standard(sample.places[:, others]).all()
    if fits_with == fits_without:
        if (sample.places[:, column] > len(sample.table.names)).any():
            return False
        name = sample.table.names[column]
        raise choose_columns(sample.table, f"column {name!r} may or may not be an item")
    return bool(fits_with)


def _is_standard(ranks: Floats) -> NDArray[np.bool_]:
    """For each row, whether it numbers the places without a break, from 0 or from 1.

    Tied items may share the best of their places, the worst, or the mean.
    """
    ordered = np.sort(ranks, axis=1) + (ranks == 0).any()
    places = np.broadcast_to(np.arange(1.0, ranks.shape[1] + 1), ranks.shape)
    if (ordered == places).all():
        return np.ones(len(ranks), bool)
    starts = np.diff(ordered, axis=1, prepend=np.nan) != 0
    ends = np.diff(ordered, axis=1, append=np.nan) != 0
    best = np.maximum.accumulate(np.where(starts, places, 0), axis=1)
    worst = np.minimum.accumulate(np.where(ends, places, np.inf)[:, ::-1], axis=1)[:, ::-1]
    rules = np.stack([best, worst, (best + worst) / 2])
    return np.asarray(((rules == ordered) | np.isnan(ordered)).all(axis=2).any(axis=0))


def _refuse_false_ties(sample: Sample, columns: list[int]) -> None:
    """A column of small numbers about something else shows as ties."""
    ranks = sample.places[:, columns]
    if not (tied := has_repeat(ranks)).any():
        return
    row = ranks[tied.argmax()]
    values, uses = np.unique(row, return_counts=True, equal_nan=False)
    for at in np.flatnonzero(row == values[uses.argmax()])[::-1][:20]:
        others = np.delete(ranks, at, axis=1)
        if _is_standard(others).all() and not has_repeat(others).any():
            name = sample.table.names[columns[at]]
            raise choose_columns(sample.table, f"the rows have no ties without column {name!r}")
    if (odd := tied & ~_is_standard(ranks)).mean() > 0.5:
        line = sample.cells.lines[odd.argmax()]
        raise choose_columns(
            sample.table,
            f"most rows, from line {line} on, repeat a rank and skip none after it. They may be"
            " ratings, or hold columns that are no items, or be rankings with many ties",
        )
