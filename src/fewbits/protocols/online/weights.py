"""Exponential weights, at a cost that follows the arms that change and not `dim`."""

import math
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from fewbits.core.errors import InputError
from fewbits.core.exponentials import exponentials
from fewbits.core.fields import Fields, Float
from fewbits.core.kernel import kernel, out_of_line
from fewbits.core.parameters import Real
from fewbits.core.primitives import add_scaled
from fewbits.core.rounding import EXACT_BELOW, as_float
from fewbits.core.step import Step
from fewbits.core.views import View
from fewbits.protocols.online.feedback import FeedbackGame

# The weights are laid out again once they fill less than this much of their line.
_FILL = 0.85
# So this many darts do not all miss.
_THROWS = 100
# Their total stays within this factor of 1, so a weight that underflows is one that is negligible.
_RANGE = 1e100
# A table of exponentials is faster than working them out, while it stays in cache.
_MOST_SHRINKS = 2048
# From so many arms on, passes over whole arrays are faster than one loop.
_MANY_ARMS = 48

Floats = NDArray[np.float64]


class ExponentialWeights(FeedbackGame):
    """Play each arm with chance proportional to exp(−rate × its estimated total loss).

    Call `use_weights` in `setup`, and define `feedback` and `learn`.

    The weights lie end to end on a line, and an arm is drawn by throwing a dart at it. A weight
    shrinks in place, and a dart that lands in the gap is thrown again, so the draw is exact.
    """

    rate: Annotated[
        Real | None, Field(gt=0, le=1e6, description="the learning rate; by default tuned to steps")
    ] = None

    def use_weights(self, variance: float, **more: Any) -> None:
        """Declare the board, and tune the rate to a bound on Σ chance × estimate² in a step."""
        # Always a number, so that giving a rate compiles nothing new.
        self.first_rate = self.rate = self.rate or self.tuned_rate(variance)
        self.places = 1 << (self.dim - 1).bit_length()
        self.board = Fields(
            rate=Float(),
            cost=Float(size=self.dim),
            base=Float(),
            weight=Float(size=self.dim),
            total=Float(),
            starts=Float(size=self.places),
            line=Float(),
            **more,
        )

    def tuned_rate(self, variance: float) -> float:
        """What minimizes the bound on regret, ln(dim) / rate + rate × steps × variance / 2."""
        return math.sqrt(2 * math.log(self.dim) / (self.steps * variance))

    def start(self, board: View, step: Step) -> None:
        for place in range(self.dim, self.places):
            board.starts[place] = math.inf
        self.reweigh(board, self.first_rate)

    def act(self, board: View, step: Step) -> int:
        for throw in range(_THROWS):
            dart = step.private.uniform(throw) * board.line
            arm, stride = 0, self.places >> 1
            while stride > 0:
                arm += stride * (board.starts[arm + stride] <= dart)
                stride >>= 1
            if dart - board.starts[arm] < board.weight[arm]:
                return arm
        raise ValueError("the weights were changed outside learn()")

    def learn(self, board: View, message: View, step: Step) -> None:
        """Read every `chance` that you need, and only then `penalize` arms."""
        raise NotImplementedError

    def absorb(self, board: View, message: View, step: Step) -> None:
        self.learn(board, message, step)
        if board.total < _FILL * board.line:
            self._lay_out(board)

    def chance(self, board: View, arm: int) -> float:
        """The chance that `act` plays this arm."""
        return float(board.weight[arm] / board.total)

    def penalize(self, board: View, arm: int, estimate: float) -> None:
        """Add an estimate of its loss, of either sign, to an arm's total."""
        board.cost[arm] += estimate
        weight = math.exp(min(board.rate * (board.base - board.cost[arm]), 500.0))
        board.total += weight - board.weight[arm]
        board.weight[arm] = weight
        if estimate < 0:
            board.line = math.inf  # The weight has outgrown its place.

    def use_notches(self, notch: float, most: int) -> None:
        """For `setup`, after `use_weights`, if estimates are from 0 to `most` times `notch`."""
        if most >= EXACT_BELOW:
            raise InputError(f"estimates can have fewer than 2⁵¹ notches, not {most:,}")
        self.notch = notch
        tabled = range(most + 1 if most < _MOST_SHRINKS else 0)
        self.shrinks = np.array([math.exp(-self.first_rate * notch * level) for level in tabled])

    def penalize_all(self, board: View, levels: NDArray[np.int64]) -> None:
        """Add `levels[arm]` notches to each arm's total."""
        if not len(self.shrinks) or len(levels) >= _MANY_ARMS:
            self._penalize_in_bulk(board, levels)
            return
        end = 0.0
        for arm in range(len(levels)):
            level = np.uint64(levels[arm])
            board.cost[arm] += levels[arm] * self.notch
            board.weight[arm] = weight = board.weight[arm] * self.shrinks[level]
            board.starts[arm], end = end, end + weight
        board.line = board.total = end
        if end < 1 / _RANGE:
            self.reweigh(board, board.rate)

    @out_of_line
    def _penalize_in_bulk(self, board: View, levels: NDArray[np.int64]) -> None:
        """By whole arrays, whose checks are vector code."""
        add_scaled(board.cost, _as_floats(levels), self.notch)
        if len(self.shrinks):
            board.weight *= _looked_up(self.shrinks, levels)
        else:
            board.weight = exponentials(board.cost, board.base, -board.rate)
        starts = _starts(board.weight)
        board.starts[: self.dim] = starts[:-1]
        board.line = board.total = starts[-1]
        if not 1 / _RANGE < starts[-1] < _RANGE:
            self.reweigh(board, board.rate)

    @out_of_line
    def _lay_out(self, board: View) -> None:
        """Close the gaps between the weights, and rescale them if they are out of range."""
        if not 1 / _RANGE < self._end_to_end(board) < _RANGE:
            self.reweigh(board, board.rate)

    @out_of_line
    def reweigh(self, board: View, rate: float) -> None:
        """Work out every weight afresh from `board.cost`, at this rate."""
        least = board.cost[0]
        for arm in range(self.dim):
            least = min(least, board.cost[arm])
        board.rate, board.base = rate, least
        for arm in range(self.dim):
            board.weight[arm] = math.exp(rate * (least - board.cost[arm]))
        self._end_to_end(board)

    def _end_to_end(self, board: View) -> float:
        end = 0.0
        for arm in range(self.dim):
            board.starts[arm] = end
            end += board.weight[arm]
        board.line = board.total = end
        return end


@kernel
def _as_floats(levels: NDArray[np.int64]) -> Floats:
    values = np.empty(len(levels))
    for arm in range(len(levels)):
        values[arm] = as_float(levels[arm])
    return values


@kernel
def _looked_up(table: Floats, levels: NDArray[np.int64]) -> Floats:
    values = np.empty(len(levels))
    for arm in range(len(levels)):
        if not 0 <= levels[arm] < len(table):
            raise IndexError("a level outside 0, ..., most was given to penalize_all()")
        values[arm] = table[np.uint64(levels[arm])]
    return values


@kernel
def _starts(weights: Floats) -> Floats:
    """Where each weight starts, and then where the last ends. Pairs don't wait for each other."""
    starts, end = np.empty(len(weights) + 1), 0.0
    for pair in range(len(weights) >> 1):
        left, right = weights[2 * pair], weights[2 * pair + 1]
        starts[2 * pair], starts[2 * pair + 1], end = end, end + left, end + (left + right)
    starts[len(weights) & -2] = end
    starts[-1] = end + weights[-1] * (len(weights) & 1)
    return starts
