from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from fewbits.core.matrices import Vector
from fewbits.core.parameters import Real, Whole
from fewbits.core.problem import Problem, Reduction
from fewbits.core.randomness import Coins
from fewbits.core.signs import SignProblem
from fewbits.problems.hide_and_seek import HideAndSeek
from fewbits.problems.shortcuts import drop_shortcuts


class Cells(Reduction, SignProblem):
    """Hide-and-seek over the cells of −Z. To name cell (i, j) is to answer (eᵢ, eⱼ)."""

    public = ("dim", "bias")

    def setup(self) -> None:
        self.dim, self.bias = self.whole.negated.dim, self.whole.bias

    def sign_word(self, truth: int, coins: Coins, start: int, count: int) -> int:
        return int(self.whole.minus_word(truth, coins, start, count))

    def _fill_words(
        self, truth: int, words: NDArray[np.int64], key: int, first: int, start: int, count: int
    ) -> bool:
        return bool(self.whole._fill_words(truth, words, key, first, start, count))

    def score(self, truth: int, answer: int) -> tuple[float, bool]:
        return 2 * self.bias * (answer != truth), bool(answer == truth)


class Bilinear(Problem):
    """Minimize E[wᵀ Z v] over w and v in the simplex (Shamir 2014, section 4.2).

    Z is a matrix of fair signs but for one hidden cell, whose mean is −2·bias. An answer is
    (w, v). `success` is whether their largest weights meet at the hidden cell.
    """

    dim: Annotated[Whole, Field(ge=1, le=10**6, description="rows of Z, and columns")]
    bias: Annotated[
        Real, Field(ge=0, le=0.5, description="the hidden cell is −1 with probability ½ + bias")
    ]

    compiled = True
    public = ("dim", "bias")
    metrics = ("excess_risk", "success")
    reductions = (Cells,)

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        drop_shortcuts(cls, {"minus_word"}, SignProblem, "_fill_words")

    def setup(self) -> None:
        self.negated = HideAndSeek(dim=self.dim**2, bias=self.bias)._prepared()

    def truth(self, coins: Coins) -> int:
        return self.negated.truth(coins)

    def minus_word(self, truth: int, coins: Coins, start: int, count: int) -> int:
        return self.negated.sign_word(truth, coins, start, count)

    def _fill_words(
        self, truth: int, words: NDArray[np.int64], key: int, first: int, start: int, count: int
    ) -> bool:
        """`minus_word` of many instances."""
        return self.negated._fill_words(truth, words, key, first, start, count)

    def score(self, truth: int, answer: tuple[Vector, Vector]) -> tuple[float, bool]:
        (w, v), (i, j) = answer, divmod(truth, self.dim)
        found = self._heaviest(w) * self.dim + self._heaviest(v) == truth
        return 2 * self.bias * max(0.0, 1 - w[i] * v[j]), found

    def _heaviest(self, point: Vector) -> int:
        heaviest, total, least = 0, 0.0, 0.0
        for i in range(len(point)):
            total, least = total + point[i], min(least, point[i])
            if point[i] > point[heaviest]:
                heaviest = i
        if len(point) != self.dim or least < 0 or not abs(total - 1) < 1e-6:
            raise ValueError("decide() must return (w, v), each dim weights that add up to 1")
        return heaviest
