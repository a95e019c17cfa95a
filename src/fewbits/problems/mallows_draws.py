"""The library's draws, sped up for a simulator that asks for many short rankings.

On the same coins they give the same rankings as `rankings.sampling`. They take a key and an
instance, since interpreted code can hand a kernel no `Coins`.
"""

import numpy as np
from numpy.typing import NDArray

from fewbits.core.kernel import kernel
from fewbits.core.linking import prebuilt
from fewbits.core.primitives import LONGEST_QUEUE, draw, form_queue
from fewbits.core.variates import unit
from fewbits.rankings import sampling
from fewbits.rankings.columns import COLUMNS, Columns, ranks_from_v
from fewbits.rankings.inversions import decode
from fewbits.rankings.orders import Floats, Ints, inverse

Bytes = NDArray[np.int8]

_GUIDE_BITS = 10
_MOST_ITEMS_GUIDED = 512
_CELLS_AT_ONCE = 32
_LARGEST_ENTRY = 127


@kernel
def make_guide(table: Floats) -> Bytes:
    """At [j, c], V[j] if a coin's first bits are c, or −1 where the later bits matter too."""
    guide = np.empty((len(table) * (len(table) <= _MOST_ITEMS_GUIDED), 1 << _GUIDE_BITS), np.int8)
    for position in range(len(guide)):
        for first in range(0, guide.shape[1], _CELLS_AT_ONCE):
            shared = _common_entry(table, position, first, first + _CELLS_AT_ONCE)
            for cell in range(first, first + _CELLS_AT_ONCE):
                own = shared if shared >= 0 else _common_entry(table, position, cell, cell + 1)
                guide[position, cell] = own
    return guide


def _common_entry(table: Floats, position: int, start: int, stop: int) -> int:
    least = sampling._quantile(table, position, start / (1 << _GUIDE_BITS))
    most = sampling._quantile(table, position, stop / (1 << _GUIDE_BITS) - 2.0**-53)
    return least if least == most <= _LARGEST_ENTRY else -1


def _guided(guide: Bytes, position: int, word: int) -> int:
    return int(guide[np.uint64(position), np.uint64(word) >> np.uint64(64 - _GUIDE_BITS)])


@kernel
def _exact_entry(key: int, instance: int, table: Floats, position: int) -> int:
    """It draws again, so that its callers need only the first bits, which come sooner."""
    return sampling._quantile(table, position, unit(draw(key, instance, position)))


@kernel
def entry_sum(
    key: int, first: int, rows: int, table: Floats, guide: Bytes, start: int, stop: int
) -> int:
    """The total of V from `start` up to `stop`, over `rows` instances from `first` on."""
    total = 0
    for instance in range(first, first + rows):
        for j in range(max(start, 1), stop):
            entry = _guided(guide, j, draw(key, instance, j)) if len(guide) else -1
            total += entry if entry >= 0 else _exact_entry(key, instance, table, j)
    return total


@prebuilt
def add_column_sums(
    key: int, first: int, rows: int, table: Floats, members: Ints, starts: Ints, sums: Ints
) -> None:
    """`RankingProblem.add_block_sums`, side by side."""
    totals = np.empty(COLUMNS, np.int32)
    for start in range(0, rows * len(sums), COLUMNS):
        count = min(rows * len(sums) - start, COLUMNS)
        v = sampling.draw_v_columns(key, first + start, count, table)
        for block in range(len(starts) - 1):
            for n in range(COLUMNS):
                totals[n] = 0
            for member in range(starts[block], starts[block + 1]):
                position = np.uint64(members[member])
                for n in range(COLUMNS):
                    totals[n] += v[position, n]
            part, done = divmod(start, rows)
            for n in range(count):
                sums[np.uint64(part), block] += totals[n]
                part, done = (part + 1, 0) if done + 1 == rows else (part, done + 1)


@kernel
def draw_ranks(key: int, instance: int, table: Floats, guide: Bytes, center: Ints) -> Ints:
    items, guided = len(center), len(guide) > 0
    v = np.empty(items, np.int64)
    v[0] = 0
    for j in range(1, items):
        entry = _guided(guide, j, draw(key, instance, j)) if guided else -1
        v[j] = entry if entry >= 0 else _exact_entry(key, instance, table, j)
    if items > LONGEST_QUEUE:
        return _long_ranks(v, center)
    form_queue(v, center)
    return v


@prebuilt
def _long_ranks(v: Ints, center: Ints) -> Ints:
    decode(v, center, v)
    return inverse(v)


@prebuilt
def draw_columns(key: int, first: int, rows: int, table: Floats, center: Ints) -> Columns:
    return ranks_from_v(sampling.draw_v_columns(key, first, rows, table), center)
