"""Pairs i < j of coordinates, numbered (0, 1), (0, 2), (1, 2), (0, 3), … whatever the dimension."""

import math

import numpy as np
from numpy.typing import NDArray

from fewbits.core.kernel import kernel
from fewbits.core.primitives import TILE_WIDTH, add_tile, borrowed
from fewbits.core.rounding import nearest_whole

# A pair's number stays well inside a float, so `pair_at` is exact and a drawn pair is uniform.
MAX_PAIRED = 10**6
# A block of so many instances, cut to so many columns, stays in the cache while tiles cross it.
BLOCK_ROWS, _BLOCK_COLUMNS = 128, 256
_TILE_HEIGHT = 4
# Where each row of a tile starts in `edge`, the room for one that overhangs.
_EDGE_ROWS = tuple(range(0, _TILE_HEIGHT * TILE_WIDTH, TILE_WIDTH))

Floats = NDArray[np.float64]


def pair_count(dim: int) -> int:
    return dim * (dim - 1) >> 1


def pair_number(i: int, j: int) -> int:
    return pair_count(max(i, j)) + min(i, j)


def pair_at(number: int) -> tuple[int, int]:
    j = int((1 + math.sqrt(1 + 8 * number)) / 2)
    return number - pair_count(j), j


def plus_term(total: float, a: float, b: float, by_distance: bool) -> float:
    """Add ab or 1 − (a − b)²/2. For standardized variables, each has their correlation as mean."""
    return math.fma(a - b, (a - b) * -0.5, total + 1) if by_distance else math.fma(a, b, total)


def padded(instances: int) -> int:
    """So many that vector code, which takes 16 at a time, leaves none over."""
    return instances + 15 & -16


def new_block(instances: int, columns: int) -> Floats:
    """Room for up to `BLOCK_ROWS` instances, and beside them for a tile to overhang."""
    # An odd number of cache lines, or a column would fall in a few of the cache's sets.
    width = columns + _TILE_HEIGHT + TILE_WIDTH - 2 & -TILE_WIDTH | TILE_WIDTH
    height = min(instances, BLOCK_ROWS)
    # On a line's edge, so that no load of a tile's straddles two.
    room = np.zeros(height * width + TILE_WIDTH)
    first = -(np.int64(room.ctypes.data) >> 3) & TILE_WIDTH - 1
    return room[first : first + height * width].reshape((height, width))


@kernel
def symmetric(diagonal: Floats, below: Floats) -> Floats:
    """The matrix with this diagonal, and on both sides of it a number for each pair."""
    matrix = np.empty((len(diagonal), len(diagonal)))
    # Eight rows at a time, so that their mirror image fills whole cache lines.
    for top in range(0, len(matrix), 8):
        bottom = min(top + 8, len(matrix))
        for i in range(bottom):
            for j in range(max(top, i + 1), bottom):
                matrix[i, j] = matrix[j, i] = below[pair_count(j) + i]
    for i in range(len(matrix)):
        matrix[i, i] = diagonal[i]
    return matrix


@kernel
def add_powers(sums: Floats, squares: Floats, block: Floats) -> None:
    """Add each coordinate, and its square, from some rows of a `new_block`."""
    for top in range(0, len(block) & -4, 4):
        for i in range(len(sums)):
            total, square = sums[i], squares[i]
            for row in range(4):
                x = block[np.uint64(top + row), i]
                total, square = total + x, square + x * x
            sums[i], squares[i] = total, square
    for row in range(len(block) & -4, len(block)):
        for i in range(len(sums)):
            sums[i] += block[row, i]
            squares[i] += block[row, i] * block[row, i]


@kernel
def add_pair_terms(into: Floats, start: int, block: Floats, by_distance: bool) -> None:
    """Add the terms of pair `start + k` to each `into[k]`, from some rows of a `new_block`.

    Every sum takes the rows in order, so it does not depend on how they are split into blocks.
    """
    if len(into) == 0:  # One coordinate has no pairs, and so no last pair.
        return
    (i, j), last = pair_at(start), pair_at(start + len(into) - 1)[1]
    sums, rows = borrowed(into), borrowed(block)
    if len(rows) >= _TILE_HEIGHT and j < last:
        _add_tiles(sums, start, rows, j, last, by_distance)
    else:
        for row in range(len(rows)):
            add_instance(sums, i, j, rows[row], by_distance)


@kernel
def add_rounded_terms(
    sums: NDArray[np.int64],
    rises: NDArray[np.int64],
    start: int,
    x: Floats,
    by_distance: bool,
    per_unit: int,
    dithers: Floats,
) -> None:
    """`Reals._rounded_sums` of the pairs from `start`, where `x` has a row for each coordinate.

    Those rows are `padded` with zeros.
    """
    (i, j), scale, shifts = pair_at(start), float(per_unit), np.zeros(padded(len(dithers)))
    for row in range(len(shifts)):  # A padding's shift cancels its term.
        shifts[row] = dithers[row] if row < len(dithers) else -scale * by_distance
    for k in range(len(sums)):
        left, right, total, rise = np.uint64(i), np.uint64(j), 0, 0
        # Whole numbers can be added in any order, so these loops are vector code.
        if by_distance:
            for row in range(len(shifts)):
                term = plus_term(0.0, x[left, row], x[right, row], True)
                total += nearest_whole(math.fma(term, scale, shifts[row]))
            rise = len(dithers) * (per_unit + 1)  # No term is above 1.
        else:
            for row in range(len(shifts)):
                level = nearest_whole(math.fma(x[left, row] * x[right, row], scale, shifts[row]))
                total, rise = total + level, rise + max(level, 0)
        sums[k], rises[k] = sums[k] + total, rises[k] + rise
        i, j = (i + 1, j) if i + 1 < j else (0, j + 1)


def add_instance(into: Floats, i: int, j: int, x: Floats, by_distance: bool) -> None:
    """Add one instance's terms, of the pairs from (i, j) on."""
    done = 0
    while done < len(into):
        count, second = min(j - i, len(into) - done), x[j]
        # Unsigned, an index is not tested for counting from the end.
        for k in range(count):
            place = np.uint64(done + k)
            into[place] = plus_term(into[place], x[np.uint64(i + k)], second, by_distance)
        i, j, done = 0, j + 1, done + count


def _add_tiles(
    into: Floats, start: int, block: Floats, first: int, last: int, by_distance: bool
) -> None:
    edge = np.zeros(_TILE_HEIGHT * TILE_WIDTH)
    for left in range(0, last, _BLOCK_COLUMNS):
        for j in range(first, last + 1, _TILE_HEIGHT):
            for i in range(
                left, min(left + _BLOCK_COLUMNS, j + _TILE_HEIGHT - 1, last), TILE_WIDTH
            ):
                corner = pair_count(j) + i - start
                starts = corner, corner + j, corner + 2 * j + 1, corner + 3 * j + 3
                if i + TILE_WIDTH <= j and corner >= 0 and starts[-1] + TILE_WIDTH <= len(into):
                    add_tile(into, starts, block, i, j, by_distance)
                    continue
                # It overhangs, so it is worked out aside, and only its wanted sums are put back.
                for a in range(_TILE_HEIGHT):
                    for b in _wanted(starts[a], j + a - i, len(into)):
                        edge[np.uint64(a * TILE_WIDTH + b)] = into[np.uint64(starts[a] + b)]
                add_tile(edge, _EDGE_ROWS, block, i, j, by_distance)
                for a in range(_TILE_HEIGHT):
                    for b in _wanted(starts[a], j + a - i, len(into)):
                        into[np.uint64(starts[a] + b)] = edge[np.uint64(a * TILE_WIDTH + b)]


def _wanted(first: int, pairs: int, sums: int) -> range:
    """The places in a tile's row, which starts at sum `first`, that are both pairs and sums."""
    return range(max(0, -first), min(TILE_WIDTH, pairs, sums - first))
