"""Open a table that has a ballot in each row."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from fewbits.core.errors import InputError
from fewbits.core.tables import AmbiguityError, Cells, Table, open_table
from fewbits.core.tables.notation import NumberParser
from fewbits.core.tables.summaries import refusing_summaries
from fewbits.core.tables.table import listed, unclear_header
from fewbits.rankings.files.ballots import Ballots, RankingFile, check_item_count
from fewbits.rankings.files.labels import is_gap, place_named
from fewbits.rankings.files.order_cells import OrderCells
from fewbits.rankings.files.order_columns import find_order_columns
from fewbits.rankings.files.rank_cells import RankCells
from fewbits.rankings.files.rank_columns import find_rank_columns
from fewbits.rankings.files.sample import Sample, choose_columns
from fewbits.rankings.orders import Floats


def open_tabular(
    path: Path,
    form: str | None,
    columns: Sequence[str] | None,
    count: str | None,
    items: int | Sequence[str] | None,
    header: bool | None,
) -> RankingFile:
    notes: dict[str, None] = {}
    sample = _sample(path, header, notes)
    table = sample.table
    notes.update(dict.fromkeys(table.notes))
    counter = table.find([count])[0] if count else None
    free = [column for column in range(len(table.names)) if column != counter]
    given = None if columns is None else table.find(_with_ranges(table, columns))
    if given is not None and counter in given:
        raise InputError(f"{path}: column {count!r} can't be both the count and in the ranking")
    form = form or _evident_form(sample, free, given)
    if form == "ranks" and items is not None:
        raise InputError(
            f"{path}: in a table of ranks the columns are the items; leave out --items"
        )
    chosen = _find_columns(sample, free, form) if given is None else given
    if len(chosen) < (2 if given is None else 1):
        raise choose_columns(table, f"found no columns that hold {form}, with a ballot in each row")
    check_item_count(str(path), len(chosen))

    rest = [column for column in free if column not in chosen]
    if count is None:
        counter = _find_count(sample, rest, notes)
    rest = [column for column in rest if column != counter]
    if rest and given is None:
        numeric = np.isfinite(sample.values[:, [c for c in rest if c not in table.row_names]]).any()
        hint = " If one counts voters, name it with --count." if numeric and counter is None else ""
        notes[f"Left out the columns {listed([table.names[c] for c in rest])}.{hint}"] = None
    unseen = [column for column in rest if given is None and not sample.filled[:, column].any()]
    reader = (
        RankCells(sample, chosen, given is None, notes)
        if form == "ranks"
        else OrderCells(sample, chosen, items, notes)
    )

    def ballots() -> Iterator[Ballots]:
        parser = NumberParser(table, [] if counter is None else [counter], counts=True)
        for cells in refusing_summaries(table, table.blocks(reader.plain)):
            _require_empty(table, cells, unseen)
            orders, tied = reader.read(cells)
            if not (ranked := orders[:, 0] >= 0).all():
                notes["Skipped the rows that rank no item."] = None
                cells, orders, tied = cells.where(ranked), orders[ranked], tied[ranked]
            if len(orders):
                yield Ballots(orders, tied, _weights(table, parser, cells, counter), cells.lines)

    return RankingFile(path, reader.names, ballots, table.place, notes)


def _sample(path: Path, header: bool | None, notes: dict[str, None]) -> Sample:
    """Open the table, taking a first row that is like the rows below it for a ballot."""
    if header is not None:
        return Sample(open_table(path, header=header, ragged=True))
    bare = Sample(open_table(path, header=False, ragged=True))
    if bare.table.delimiter is None:
        return bare
    top = [bare.labels[code] for code in bare.codes[0, bare.filled[0]]]
    again = (np.bincount(bare.codes[1:].ravel(), minlength=len(bare.labels)) > 0)[bare.codes[0]]
    again &= bare.filled[0]
    if 2 * again.sum() > len(top) and not any(place_named(label) for label in top):
        shared = [bare.labels[code] for code in bare.codes[0, again]]
        numbers = bare.values[0, again]
        ascending = (
            shared == sorted(shared) if np.isnan(numbers).any() else (np.diff(numbers) > 0).all()
        )
        # 1,2,3 and A,B,C are as likely to be headers as ballots. 3,1,2 is not.
        if not ascending or not bare.filled[0, -1] or len(shared) < 2:
            notes["The first row is a ballot, not a header; --header says otherwise."] = None
            return bare
    headed = Sample(open_table(path, ragged=True), bare)
    names = headed.table.names
    recurring = [name for name in names if name in headed.labels and not name.isdecimal()]
    if recurring and not any(place_named(name) for name in names):
        raise unclear_header(headed.table.place(headed.table.header_line), ",".join(names[:4]))
    return headed


def _with_ranges(table: Table, columns: Sequence[str]) -> list[str]:
    names: list[str] = []
    for name in columns:
        if name in table.names or len(ends := name.split("..")) != 2:
            names.append(name)
        else:
            first, last = table.find(ends)
            names += table.names[first : last + 1] or table.names[last : first + 1][::-1]
    return names


def _evident_form(sample: Sample, free: list[int], given: list[int] | None) -> str:
    """Only names show what a table holds: they are orders."""
    table, numeric = sample.table, sample.mostly(~np.isnan(sample.places))
    numbers = [c for c in given or free if numeric[c] and c not in table.row_names]
    if given is not None:
        named = len(numbers) < int(sample.filled[:, given].any(axis=0).sum()) / 2
    else:
        found = find_order_columns(sample, [column for column in free if not numeric[column]])
        named = bool(found and sample.filled[:, found].any() and sample.repeats(found).mean() < 0.5)
        if named and any(place_named(table.names[column]) for column in numbers):
            return "orders"  # Some items have numbers for names.
        if named and len(numbers) > 1 and not place_named(table.names[found[0]]):
            named = not sample.repeats(numbers).mean() < 0.5 or not find_order_columns(
                sample, numbers
            )
    if named or len(numbers) < (2 if given is None else 1):
        return "orders"
    row = ",".join(sample.cells.text(0, column) for column in numbers[:5])
    raise AmbiguityError(
        f"{table.place(sample.cells.lines[0])}: a row of numbers such as {row!r} could be ranks or"
        " an order. The file does not say which, and it changes the answer",
        "form",
        {
            "ranks": "each column is an item, and a cell is its place",
            "orders": "each column is a place, best first, and a cell is an item",
        },
    )


def _find_columns(sample: Sample, free: list[int], form: str) -> list[int]:
    if form == "ranks":
        return find_rank_columns(sample, free)
    return find_order_columns(sample, [c for c in free if not sample.is_named_as_count(c)])


def _find_count(sample: Sample, rest: list[int], notes: dict[str, None]) -> int | None:
    found = [column for column in rest if sample.is_named_as_count(column)]
    names = [sample.table.names[column] for column in found]
    if len(found) > 1:
        raise InputError(
            f"{sample.table.path}: each of {listed(names)} could count voters. Choose with --count"
        )
    if found:
        notes[f"Each row counts as often as column {names[0]!r} says; --count '' ignores it."] = (
            None
        )
    return found[0] if found else None


def _require_empty(table: Table, cells: Cells, columns: list[int]) -> None:
    """Columns left out for being empty at the top may be part of the ranking after all."""
    for column in columns:
        if not all(is_gap(str(cell)) for cell in cells.columns[column].unique().to_pylist()):
            why = f"column {table.names[column]!r} is empty at the top, but not further down"
            raise choose_columns(table, why)


def _weights(table: Table, parser: NumberParser, cells: Cells, column: int | None) -> Floats:
    if column is None:
        return np.ones(len(cells.lines))
    weights = parser.parse(cells)[0][:, 0]
    if (bad := ~(np.isfinite(weights) & (weights >= 0))).any():
        cell = table.describe(cells, int(bad.argmax()), column)
        raise InputError(f"{cell} is no count of voters. Give a number, 0 or more")
    return weights
