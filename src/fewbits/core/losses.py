"""Instances that are a loss in [0, 1] for each of `dim` arms, one of which is played each step."""

from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from fewbits.core.batch import Batch
from fewbits.core.kernel import kernel, out_of_line
from fewbits.core.primitives import draw, draw_into
from fewbits.core.problem import Problem
from fewbits.core.randomness import Coins
from fewbits.core.rounding import EXACT_BELOW, nearest_whole

Wholes = NDArray[np.int64]


class LossProblem(Problem):
    """Define `arm_loss` and `mean_loss`, and have `truth` return an arm with the least mean.

    Both regrets are against that arm: `regret` adds up mean losses, and `realized_regret` the
    losses that were drawn.
    """

    public: ClassVar[tuple[str, ...]] = ("dim", "binary")
    metrics: ClassVar[tuple[str, ...]] = ("regret", "realized_regret")
    curves: ClassVar[tuple[str, ...]] = metrics

    binary = False
    """Whether every loss is 0 or 1."""
    unit = 1.0
    """The regret that a loss of 1 stands for."""

    if TYPE_CHECKING:
        dim: int

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        # A shortcut holds only for the `arm_loss` that it was written beside.
        author = next(vars(base) for base in cls.__mro__ if "arm_loss" in vars(base))
        for shortcut in "_total_loss", "_add_losses":
            setattr(cls, shortcut, author.get(shortcut, vars(LossProblem)[shortcut]))

    def arm_loss(self, truth: int, coins: Coins, arm: int) -> float:
        """This arm's loss in the instance that `coins` stand for. Use no negative position."""
        raise NotImplementedError

    def mean_loss(self, truth: int, arm: int) -> float:
        raise NotImplementedError

    def _total_loss(self, truth: int, batch: Any, arm: int) -> float:
        """An arm's losses in a batch, added in order. Override it only for speed."""
        total = 0.0
        for row in range(batch.size):
            total += batch._drawn(arm, row)
        return total

    def _add_losses(self, truth: int, batch: Losses, into: NDArray[np.float64]) -> None:
        """Turn zeros into every arm's `_total_loss`. Override it only for speed."""
        batch._add_one_by_one(into)

    def charge(self, totals: NDArray[np.float64], truth: int, action: int, batch: Any) -> None:
        self.charge_against(totals, truth, action, truth, batch)

    def charge_against(
        self, totals: NDArray[np.float64], truth: int, arm: int, rival: int, batch: Any
    ) -> None:
        """Charge for playing `arm`, and not `rival`, on every instance of the batch."""
        if arm != int(arm) or not 0 <= arm < self.dim:
            raise IndexError("act() must return an arm, from 0 to dim - 1")
        if arm != rival:
            scale = self.unit * batch.size
            totals[0] += scale * (self.mean_loss(truth, arm) - self.mean_loss(truth, rival))
            totals[1] += scale * (batch._loss(arm) - batch._loss(rival))

    def score(self, truth: int, answer: Any) -> tuple[float, float]:
        return 0.0, 0.0  # Play is charged as it goes, and there is no final answer.


class _LossBatch(Batch):
    needs = "arm_loss"

    def _loss(self, arm: int) -> float:
        if self.size != 1:
            return self._average(arm)
        return self._drawn(arm, 0)

    @out_of_line
    def _average(self, arm: int) -> float:
        return float(self._problem._total_loss(self._truth, self, arm) / self.size)

    def _drawn(self, arm: int, row: int) -> float:
        coins = Coins(self._data_key, self._first + row)
        return float(self._problem.arm_loss(self._truth, coins, arm))

    def _rounded(self, loss: float, arm: int, top: int) -> int:
        if self._problem.binary and self.size == 1:
            return top * (loss > 0)
        word = draw(self._data_key, self._first, -1 - (arm >> 1))
        half = (word & 2**32 - 1 ^ 2**31) - 2**31 if arm & 1 else word >> 32
        return int(_at_random(loss * top, half))


class Pulls(_LossBatch):
    """Bandit feedback: the loss of the arm that was played. It has no way to name another."""

    def loss(self) -> float:
        """The loss, averaged over the batch."""
        return self._loss(self._action)

    def rounded(self, top: int = 1) -> int:
        """One of 0, …, `top`, rounded at random so that its mean is `top * loss()`."""
        return self._rounded(self.loss(), self._action, top)


class Losses(_LossBatch):
    """The whole loss vector, drawn only where it is read."""

    def loss(self, arm: int) -> float:
        """An arm's loss, averaged over the batch."""
        return self._loss(self._checked(arm))

    def rounded(self, arm: int, top: int = 1) -> int:
        """One of 0, …, `top`, rounded at random so that its mean is `top * loss(arm)`."""
        return self._rounded(self.loss(arm), int(arm), top)

    def all_rounded(self, top: int = 1) -> Wholes:
        """`rounded` of every arm, as a new array. It is the fast way to read them all."""
        losses = np.zeros(self._problem.dim)
        self._problem._add_losses(self._truth, self, losses)
        if self._problem.binary and self.size == 1:
            return _scaled(losses, top)
        return _all_rounded(losses, self.size, top, self._data_key, self._first)

    def _add_one_by_one(self, losses: NDArray[np.float64]) -> None:
        for row in range(self.size):
            for block in range(len(losses) + 63 >> 6):
                part = losses[block << 6 : block + 1 << 6]
                for lane in range(len(part)):
                    # Spelled so that a draw which 64 arms share is lifted out of the loop.
                    part[lane] += self._drawn(block << 6 | lane & 63, row)

    def _checked(self, arm: int) -> int:
        if arm != int(arm) or not 0 <= arm < self._problem.dim:
            raise IndexError("an arm outside 0, ..., dim - 1 was read")
        return int(arm)


def _at_random(scaled: float, half: int) -> float:
    """Rounded down or up without bias, by half of a random word, with its sign."""
    whole = np.floor(scaled)
    return float(whole + ((half + 0.5) * 2.0**-32 + 0.5 < scaled - whole))


@kernel
def _scaled(losses: NDArray[np.float64], top: int) -> Wholes:
    levels = np.empty(len(losses), np.int64)
    for arm in range(len(losses)):
        levels[arm] = top * (losses[arm] > 0)
    return levels


@kernel
def _all_rounded(sums: NDArray[np.float64], size: int, top: int, key: int, instance: int) -> Wholes:
    levels, words = np.empty(len(sums), np.int64), np.empty(len(sums) + 1 >> 1, np.int64)
    draw_into(words, key, instance, -len(words))
    halves = words.view(np.int32)
    for arm in range(len(sums)):
        loss = sums[arm] if size == 1 else np.divide(sums[arm], size)
        level = _at_random(loss * top, halves[np.uint64(len(halves) - 1 - arm)])
        levels[arm] = nearest_whole(level) if top < EXACT_BELOW else int(level)
    return levels
