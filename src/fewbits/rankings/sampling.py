"""Draw rankings: each entry of the V vector by inverting its distribution function."""

import math

import numpy as np

from fewbits.core.across import NEXT_INSTANCE
from fewbits.core.kernel import kernel
from fewbits.core.primitives import draw
from fewbits.core.randomness import DATA, Coins, stream_key, trial_key
from fewbits.rankings.columns import COLUMNS, Columns, ranks_from_v, side_by_side, write_orders
from fewbits.rankings.inversions import rebuild
from fewbits.rankings.orders import Floats, Ints

# A table's row holds φ^size − 1 and θ, then the first steps of the distribution function.
_STEPS = 31
_MOST_ITEMS_WITH_STEPS = 2048


@kernel
def sampling_table(theta: Floats) -> Floats:
    """What `draw_v` and `draw_order` need, given θ = −ln φ at each position of the center."""
    steps = _STEPS if len(theta) <= _MOST_ITEMS_WITH_STEPS else 0
    table = np.ones((len(theta), 2 + steps))
    for position in range(len(theta)):
        # Doubles can't tell so small a θ from 0, and the formulas then need no special case.
        rate = max(theta[position], 1e-100)
        table[position, 0], table[position, 1] = math.expm1(-rate * (position + 1)), rate
        for v in range(min(position, steps)):
            table[position, 2 + v] = math.expm1(-rate * (v + 1)) / table[position, 0]
    return table


def _quantile(table: Floats, position: int, chance: float) -> int:
    if table.shape[1] > 2:
        v = 0
        for half in (16, 8, 4, 2, 1):
            v += half * (chance >= table[position, np.uint64(1 + v + half)])
        if v < _STEPS:
            return v
    # Unlike `/`, `np.divide` cannot raise, which would have each call count its references.
    return min(
        int(np.divide(-math.log1p(chance * table[position, 0]), table[position, 1])), position
    )


def _fill_v(coins: Coins, table: Floats, v: Ints) -> int:
    total = 0
    for position in range(len(table)):
        v[position] = _quantile(table, position, coins.uniform(position))
        total += v[position]
    return total


@kernel
def draw_v(coins: Coins, table: Floats, v: Ints) -> int:
    """Fill `v` with a V vector, from a coin for each position, and return its sum."""
    return _fill_v(coins, table, v)


@kernel
def draw_order(coins: Coins, table: Floats, center: Ints, order: Ints) -> None:
    """Fill `order` with the ranking whose V vector `draw_v` gives on the same coins."""
    rebuild(order, center, order, _fill_v(coins, table, order))


def _rough_log1p(y: np.float32) -> np.float32:
    """ln(1 + y) to within 10⁻⁶ of itself, but for the rounding of 1 + y. It becomes vector code."""
    one = np.float32(1)
    bits = np.float32(one + y).view(np.int32)
    # 1 + y is 2^exponent × (1 + rest), with 1 + rest between √½ and √2.
    exponent = np.int32(bits - 0x3F3504F3) >> 23
    rest = y if exponent == 0 else np.int32(bits - (exponent << 23)).view(np.float32) - one
    s = np.divide(rest, np.float32(2) + rest)
    square = s * s
    series = np.float32(2 / 3) + square * (np.float32(2 / 5) + square * np.float32(2 / 7))
    whole = np.float32(np.int32(exponent)) * np.float32(math.log(2))
    return np.float32(whole + s * (np.float32(2) + square * series))


@kernel
def draw_v_columns(key: int, first: int, rows: int, table: Floats) -> Columns:
    """`draw_v` for `rows` instances from `first` on. The other columns are of no use.

    An entry is bracketed in single precision, and drawn exactly only if the two ends differ.
    """
    v, coins = np.zeros((len(table), COLUMNS), np.int16), np.zeros(COLUMNS, np.int32)
    keys = np.empty(rows, np.int64)
    for n in range(rows):
        keys[n] = np.uint64(key) + np.uint64(first + n) * NEXT_INSTANCE
    for j in range(1, len(table)):
        for n in range(rows):
            coins[n] = np.uint64(draw(keys[n], 0, j)) >> np.uint64(40)
        # Single precision can't hold the smallest θ. Scaled up, it is still as good as 0.
        scale = max(1e-15 / table[j, 1], 1.0)
        slope = np.float32(table[j, 0] * scale * 2.0**-24)
        unit = np.float32(1 / table[j, 1] / scale)
        # What eight steps of a coin's last bit do, which covers the rounding too.
        blur, signs = np.float32(-8) * slope * unit, np.int16(0)
        for n in range(COLUMNS):
            y = np.float32(coins[n]) * slope
            rough, rest = -_rough_log1p(y) * unit, np.float32(1) + y
            error = rough * np.float32(4e-6) + np.divide(blur, rest)
            low, high = np.int32(rough - error), np.int32(rough + error)
            v[j, n] = low if (low == high) & (rest > np.float32(2.0**-16)) else -1
            signs = np.int16(signs | v[j, n])
        for n in range(rows if signs < 0 else 0):
            if v[j, n] < 0:
                v[j, n] = _quantile(table, j, Coins(key, first + n).uniform(j))
    return v


def key_of(seed: int) -> int:
    return stream_key(trial_key(seed, 0), DATA)


@kernel
def _draw_rows(seed: int, start: int, table: Floats, center: Ints, orders: Ints) -> None:
    key = key_of(seed)
    for row in range(len(orders)):
        order = orders[row]
        rebuild(order, center, order, _fill_v(Coins(key, start + row), table, order))


@kernel
def _draw_side_by_side(seed: int, start: int, table: Floats, center: Ints, orders: Ints) -> None:
    for row in range(0, len(orders), COLUMNS):
        some = orders[row : row + COLUMNS]
        v = draw_v_columns(key_of(seed), start + row, len(some), table)
        write_orders(ranks_from_v(v, center), some)


def draw_orders(seed: int, start: int, table: Floats, center: Ints, orders: Ints) -> None:
    """Fill the rows with rankings number `start`, `start + 1`, … of this seed."""
    fill = _draw_side_by_side if side_by_side(len(center), len(orders), 0) else _draw_rows
    fill(seed, start, table, center, orders)
