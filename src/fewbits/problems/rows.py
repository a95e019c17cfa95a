"""Rows of a table, drawn i.i.d."""

import numpy as np
from numpy.typing import NDArray

from fewbits.core.across import draw_across
from fewbits.core.kernel import kernel
from fewbits.core.points import Vector
from fewbits.core.primitives import prefetch
from fewbits.core.randomness import Coins
from fewbits.core.variates import unit

# In values: a table that stays in the nearer caches, a cache line, and the most to ask for at once.
_CACHED, _LINE, _HEAD = 1 << 15, 8, 512


def drawn_row(table: Vector, coins: Coins) -> int:
    """The row that `coins` stand for. That of a later instance starts on its way from memory."""
    rows, dim = table.shape
    if table.size > _CACHED:
        later = table[Coins(coins._key, coins._instance + 4).below(rows)]
        for line in range((min(dim, _HEAD) - 1) // _LINE + 2):
            prefetch(later, line * _LINE)
    return coins.below(rows)


@kernel
def drawn_rows(rows: int, key: int, first: int, count: int) -> NDArray[np.int64]:
    """The rows of `count` instances from the `first` on, in a table of so many."""
    drawn = np.empty(count, np.int64)
    draw_across(drawn, key, first, 0)
    for k in range(count):
        drawn[k] = int(unit(drawn[k]) * rows)
    return drawn
