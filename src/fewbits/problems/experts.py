import math
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from fewbits.core.across import NEXT_INSTANCE, draw_across
from fewbits.core.errors import InputError
from fewbits.core.kernel import kernel
from fewbits.core.losses import Losses, LossProblem
from fewbits.core.parameters import Count, Real
from fewbits.core.primitives import add_words, draw
from fewbits.core.randomness import Coins
from fewbits.core.signs import ROWS_AT_ONCE


class Experts(LossProblem):
    """Play an arm each step, and lose as little as the best arm (Shamir 2014, section 4.1).

    Losses are 0 or 1, and independent. Give `dim` and `bias` for one better arm, which each
    trial hides anew, or give `means`.
    """

    dim: Annotated[Count | None, Field(ge=2, description="arms")] = None  # type: ignore[assignment]
    bias: Annotated[
        Real | None,
        Field(ge=0, le=0.5, description="one arm's mean loss is ½ − bias, and the others' is ½"),
    ] = None
    means: Annotated[
        list[Annotated[Real, Field(ge=0, le=1)]] | None,
        Field(min_length=2, description="each arm's mean loss, in place of dim and bias"),
    ] = None

    compiled = True
    binary = True

    def setup(self) -> None:
        given = [name for name in ("dim", "bias", "means") if getattr(self, name) is not None]
        if given not in (["dim", "bias"], ["means"]):
            raise InputError("give either dim and bias, or means")
        self.dim = self.arms = self.dim or len(self.means or [])
        self.levels, self.hidden_mean = np.array(self.means or [0.5]), 0.5 - (self.bias or 0)
        self.least = int(np.argmin(self.levels))

    def truth(self, coins: Coins) -> int:
        return coins.below(self.arms) if self.means is None else self.least

    def mean_loss(self, truth: int, arm: int) -> float:
        if self.means is None:
            return self.hidden_mean if arm == truth else 0.5
        return float(self.levels[arm])

    def arm_loss(self, truth: int, coins: Coins, arm: int) -> float:
        if self._is_fair(truth, arm):
            return float(coins.word(self.arms + (arm >> 6)) >> (arm & 63) & 1)
        return float(coins.uniform(arm) < self.mean_loss(truth, arm))

    def _is_fair(self, truth: int, arm: int) -> bool:
        """Fair losses come 64 to a draw."""
        return self.means is None and arm != truth

    def _total_loss(self, truth: int, batch: Any, arm: int) -> float:
        key, first, size = batch._data_key, batch._first, batch.size
        if self._is_fair(truth, arm):
            return float(_count_set(key, first, size, self.arms + (arm >> 6), arm & 63))
        return float(_count_below(key, first, size, arm, self.mean_loss(truth, arm)))

    def _add_losses(self, truth: int, batch: Losses, into: NDArray[np.float64]) -> None:
        if batch.size < 4:
            batch._add_one_by_one(into)
        elif self.means is None:
            _add_all_set(into, batch._data_key, batch._first, batch.size)
            into[truth] = self._total_loss(truth, batch, truth)
        else:
            for arm in range(self.arms):
                into[arm] = self._total_loss(truth, batch, arm)


# These take `size` instances from the `first` on, in whole numbers, which make vector code.
@kernel
def _count_set(key: int, first: int, size: int, position: int, bit: int) -> int:
    seed: Any = np.uint64(key)
    count = 0
    for _ in range(size):
        count += draw(seed, first, position) >> bit & 1
        seed += NEXT_INSTANCE
    return count


@kernel
def _count_below(key: int, first: int, size: int, position: int, chance: float) -> int:
    seed: Any = np.uint64(key)
    count, bar = 0, math.ceil(chance * 2.0**53)
    for _ in range(size):
        count += draw(seed, first, position) >> 11 & (1 << 53) - 1 < bar
        seed += NEXT_INSTANCE
    return count


@kernel
def _add_all_set(into: NDArray[np.float64], key: int, first: int, size: int) -> None:
    counts, words = np.zeros(len(into), np.int64), np.empty(ROWS_AT_ONCE, np.int64)
    for top in range(0, size, ROWS_AT_ONCE):
        height = min(ROWS_AT_ONCE, size - top)
        for block in range(len(into) + 63 >> 6):
            draw_across(words[:height], key, first + top, len(into) + block)
            add_words(counts[64 * block :], min(64, len(into) - 64 * block), words, height)
    for arm in range(len(into)):
        into[arm] += counts[arm]
