import math
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from fewbits.core.across import NEXT_INSTANCE
from fewbits.core.errors import InputError
from fewbits.core.kernel import kernel
from fewbits.core.parameters import Count, Real, Whole
from fewbits.core.primitives import draw
from fewbits.core.randomness import Coins
from fewbits.core.signs import CoordinateProblem, SignProblem
from fewbits.problems.shortcuts import drop_shortcuts


class HiddenCoordinate(CoordinateProblem):
    """One coordinate is biased, and the others are fair."""

    dim: Annotated[Count, Field(description="coordinates")]
    bias: Annotated[
        Real, Field(ge=0, le=0.5, description="the hidden one is +1 with probability ½ + bias")
    ]
    hidden: Annotated[
        Whole | None, Field(ge=0, description="pins it; by default each trial draws it")
    ] = None

    compiled = True
    public = ("dim", "bias")

    def setup(self) -> None:
        if self.hidden is not None and self.hidden >= self.dim:
            raise InputError(f"hidden must be from 0 to {self.dim - 1:,}, not {self.hidden:,}")
        self.pinned = -1 if self.hidden is None else self.hidden

    def truth(self, coins: Coins) -> int:
        return self.pinned if self.pinned >= 0 else coins.below(self.dim)


class HideAndSeek(HiddenCoordinate, SignProblem):
    """Find the one coordinate that is biased among fair signs (Shamir 2014, Definition 2)."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        drop_shortcuts(cls, {"sign_word"}, SignProblem, "_fill_words")

    def sign_word(self, truth: int, coins: Coins, start: int, count: int) -> int:
        word = coins.word(start >> 6) >> (start & 63)
        # Forcing a fair sign to +1 with probability 2·bias leaves it +1 with ½ + bias.
        if start <= truth < start + count:
            word |= (coins.uniform(-1) < 2 * self.bias) << truth - start
        return word

    def _fill_words(
        self, truth: int, words: NDArray[np.int64], key: int, first: int, start: int, count: int
    ) -> bool:
        lane = truth - start if start <= truth < start + count else -1
        _draw_words(words, key, first, start, lane, self.bias)
        return True


@kernel
def _draw_words(
    words: NDArray[np.int64], key: int, first: int, start: int, hidden_lane: int, bias: float
) -> None:
    """`HideAndSeek.sign_word` of many instances, as vector code."""
    seed: Any = np.uint64(key)
    for row in range(len(words)):
        words[row] = np.uint64(draw(seed, first, start >> 6)) >> np.uint64(start & 63)
        seed += NEXT_INSTANCE
    if hidden_lane >= 0:
        # A uniform is a whole number of 2⁻⁵³, and vector code compares those sooner.
        seed, bar = np.uint64(key), math.ceil(bias * 2.0**54)
        for row in range(len(words)):
            words[row] |= np.int64(draw(seed, first, -1) >> 11 & 2**53 - 1 < bar) << hidden_lane
            seed += NEXT_INSTANCE
