"""Draw from a table of ballots, many at a time."""

import numpy as np
from numpy.typing import NDArray

from fewbits.core.across import draw_across
from fewbits.core.fields import width_for
from fewbits.core.kernel import kernel
from fewbits.core.linking import prebuilt
from fewbits.core.variates import unit
from fewbits.rankings.columns import COLUMNS, Columns
from fewbits.rankings.inversions import encode
from fewbits.rankings.orders import Floats, Ints, inverse

# Of the coin that picks a ballot. Those from 0 on break its ties.
POSITION = -1
MOST_BALLOTS = 2**30
_FEWEST_SHARES = 1000
_BALLOTS_AT_ONCE = 1024
# A ballot's ranks are stored four to a word, so that one load fetches four.
_LANES, _LANE_BITS = 4, 16


def make_guide(voters_so_far: Floats) -> Ints:
    """Where to start looking for a voter, for each of some equal shares of them.

    It is empty if each row is one voter.
    """
    rows = len(voters_so_far)
    is_plain = (voters_so_far == np.arange(1, rows + 1)).all()
    shares = 0 if is_plain else 1 << width_for(max(rows, _FEWEST_SHARES))
    starts = np.arange(shares) / max(shares, 1) * voters_so_far[-1]
    return np.asarray(np.searchsorted(voters_so_far, starts, side="right"), np.int64)


def one_of(rows: int, word: int) -> int:
    """⌊`unit(word)` × rows⌋ for fewer than 2³¹ rows, in products that vector code has."""
    high, low, count = word >> 32 & 2**32 - 1, word >> 11 & 2**21 - 1, rows & 2**31 - 1
    return high * count + (low * count >> 21) >> 32


def ballot(word: int, voters_so_far: Floats, guide: Ints) -> int:
    """The row of the voter that a random word picks."""
    if not len(guide):
        return one_of(len(voters_so_far), word)
    row, voter = guide[one_of(len(guide), word)], unit(word) * voters_so_far[-1]
    while voters_so_far[row] <= voter:
        row += 1
    return int(row)


@kernel
def _draw_ballots(key: int, first: int, count: int, voters_so_far: Floats, guide: Ints) -> Ints:
    ballots = np.empty(count, np.int64)
    draw_across(ballots, key, first, POSITION)
    if len(guide):
        for n in range(count):
            ballots[n] = ballot(ballots[n], voters_so_far, guide)
    else:
        for n in range(count):
            ballots[n] = one_of(len(voters_so_far), ballots[n])
    return ballots


def packed_ranks(orders: NDArray[np.int16]) -> Ints:
    """A row for each ballot. Item i's rank is lane i % 4 of word i // 4."""
    ranks = np.zeros((len(orders), -(-orders.shape[1] // _LANES) * _LANES), "<i2")
    _invert(orders, ranks)
    return ranks.view("<i8")


@kernel
def _invert(orders: NDArray[np.int16], ranks: NDArray[np.int16]) -> None:
    for row in range(len(orders)):
        for place in range(orders.shape[1]):
            ranks[row, np.uint64(orders[row, place])] = place


@kernel
def ranks_of(packed: Ints, row: int, items: int) -> Ints:
    ranks = np.empty(_LANES * packed.shape[1], np.int64)
    for word in range(packed.shape[1]):
        four = packed[np.uint64(row), word]
        for lane in range(_LANES):
            ranks[_LANES * word + lane] = four >> _LANE_BITS * lane & (1 << _LANE_BITS) - 1
    return ranks[:items]


@kernel
def block_sums(packed: Ints, places: Ints, block_of: Ints, blocks: int) -> NDArray[np.int32]:
    """At [b, r], block b's total in ballot r's V vector. `places` are the center's ranks."""
    sums, v = np.empty((blocks, len(packed)), np.int32), np.empty(len(places), np.int64)
    for row in range(len(packed)):
        far = encode(inverse(ranks_of(packed, row, len(places))), places, v)
        for block in range(blocks):
            sums[block, row] = far if blocks == 1 else 0
        for position in range(len(v) if blocks > 1 else 0):
            sums[block_of[position], row] += v[position]
    return sums


@prebuilt
def draw_columns(
    key: int, first: int, rows: int, voters_so_far: Floats, guide: Ints, packed: Ints, items: int
) -> Columns:
    return columns_of(packed, _draw_ballots(key, first, rows, voters_so_far, guide), items)


@kernel
def columns_of(packed: Ints, ballots: Ints, items: int) -> Columns:
    """The ranks of up to `COLUMNS` ballots, a column each."""
    words, starts = packed.shape[1], np.empty(COLUMNS, np.uint64)
    columns, fours = np.empty((_LANES * words, COLUMNS), np.int16), np.empty(COLUMNS, np.int64)
    flat, lanes = packed.reshape(-1), fours.view(np.int16)
    for n in range(COLUMNS):
        starts[n] = ballots[n] * words if n < len(ballots) else 0
    for word in range(words):
        for n in range(COLUMNS):
            fours[n] = flat[starts[n] + np.uint64(word)]
        for n in range(COLUMNS):
            for lane in range(_LANES):
                columns[_LANES * word + lane, n] = lanes[_LANES * n + lane]
    return columns[:items]


@prebuilt
def add_ballot_sums(
    key: int,
    first: int,
    rows: int,
    voters_so_far: Floats,
    guide: Ints,
    ballot_sums: NDArray[np.int32],
    sums: Ints,
) -> None:
    """`RankingProblem.add_block_sums`, given a row of `ballot_sums` for each block."""
    for start in range(0, rows * len(sums), _BALLOTS_AT_ONCE):
        count = min(rows * len(sums) - start, _BALLOTS_AT_ONCE)
        ballots = _draw_ballots(key, first + start, count, voters_so_far, guide)
        for block in range(sums.shape[1]):
            if rows == 1:
                for n in range(count):
                    sums[np.uint64(start + n), block] += ballot_sums[block, np.uint64(ballots[n])]
                continue
            for part in range(start // rows, (start + count - 1) // rows + 1):
                total, begins = 0, part * rows - start
                for n in range(max(begins, 0), min(begins + rows, count)):
                    total += ballot_sums[block, np.uint64(ballots[np.uint64(n)])]
                sums[part, block] += total
