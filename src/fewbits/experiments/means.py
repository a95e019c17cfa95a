"""Means over trials, with intervals, from sums that take the same room for any number of trials."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.special import betaincinv, stdtrit

from fewbits.core.errors import unknown
from fewbits.workers.job import Job

Floats = NDArray[np.float64]

# Trials are summed in blocks of this many, in order, so that rounding never depends on how they
# arrived.
BLOCK = 1 << 15
_TAIL = 0.025
# Student's interval for a loss that is mostly 0 needs about this many trials in which it is not.
_FEWEST_LOSSES = 30


@dataclass(frozen=True)
class Estimate:
    """A mean over trials, with a 95% interval."""

    mean: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.mean:.4g} [{self.low:.4g}, {self.high:.4g}]"


def proportion(hits: int, trials: int, tail: float = _TAIL) -> Estimate:
    """With the Clopper–Pearson interval, which covers at least 95% of the time at any rate."""
    low = betaincinv(hits, trials - hits + 1, tail) if hits else 0.0
    high = betaincinv(hits + 1, trials - hits, 1 - tail) if hits < trials else 1.0
    return Estimate(hits / trials, float(low), float(high))


@dataclass(frozen=True)
class Sums:
    """Of each column of some trials' scores."""

    trials: int
    totals: Floats
    squares: Floats
    """About the mean."""
    binary: NDArray[np.bool_]
    nonzero: NDArray[np.int64]
    """How many trials scored other than 0."""
    choices: Counter[int]

    def student(self, columns: int | slice, tail: float) -> tuple[Floats, Floats, Floats]:
        """Means with Student's interval, which is unbounded for one trial or an infinite value."""
        trials, mean = self.trials, self.totals[columns] / self.trials
        with np.errstate(invalid="ignore", over="ignore", divide="ignore"):
            error = np.sqrt(self.squares[columns] / (trials * (trials - 1)))
            margin = stdtrit(trials - 1, 1 - tail) * error
            low, high, bounded = mean - margin, mean + margin, np.isfinite(margin)
        return mean, np.where(bounded, low, -math.inf), np.where(bounded, high, math.inf)


def add_up(scores: Floats, choices: NDArray[np.int64] | None, sums: Sums | None = None) -> Sums:
    """`sums`, and then trials that start a block. `scores` has a row for each column."""
    for first in range(0, scores.shape[1], BLOCK):
        block = scores[:, first : first + BLOCK]
        trials, nonzero = block.shape[1], (block != 0).sum(axis=1)
        binary = (block == 1).sum(axis=1) == nonzero
        counted = Counter(() if choices is None else choices[first : first + BLOCK].tolist())
        with np.errstate(invalid="ignore", over="ignore"):
            totals = block.sum(axis=1)
            squares = np.square(block - totals[:, None] / trials).sum(axis=1)
            if sums is not None:
                gap = totals / trials - sums.totals / sums.trials
                squares += sums.squares + gap**2 * (trials * sums.trials / (trials + sums.trials))
                trials, totals = trials + sums.trials, totals + sums.totals
                binary, counted = binary & sums.binary, counted + sums.choices
                nonzero += sums.nonzero
        sums = Sums(trials, totals, squares, binary, nonzero, counted)
    assert sums is not None
    return sums


class Means:
    """`means["success"]` is an `Estimate`."""

    def __init__(self, job: Job, sums: Sums) -> None:
        self.metrics, self.trials, self.compiled = job.metrics, sums.trials, job.compiled
        self.bits_used, self.bits_per_machine = job.bits_used, job.bits_per_machine
        self._problem, self._marks, self._sums = job.problem, job.marks, sums

    def __getitem__(self, metric: str) -> Estimate:
        return self.estimate(metric)

    def estimate(self, metric: str, tail: float = _TAIL) -> Estimate:
        """The mean, with an interval that each of its ends misses with chance `tail`."""
        if metric not in self.metrics:
            raise KeyError(unknown("metric", metric, self.metrics))
        column = self.metrics.index(metric)
        if self._is_proportion(column):
            return proportion(int(self._sums.totals[column]), self.trials, tail)
        return Estimate(*map(float, self._sums.student(column, tail)))

    def _is_proportion(self, column: int) -> bool:
        return self.metrics[column] in self._problem.proportions and bool(self._sums.binary[column])

    def shows_its_spread(self, metric: str) -> bool:
        """False if the interval may be narrow only because rare scores have yet to come."""
        column, estimate = self.metrics.index(metric), self[metric]
        varied = estimate.low < estimate.high and self._sums.nonzero[column] >= _FEWEST_LOSSES
        return self._is_proportion(column) or bool(varied)

    def typical_size(self, metric: str) -> float:
        """Σx²/Σx: of a loss that is often 0, about how large it is otherwise."""
        column = self.metrics.index(metric)
        total = self._sums.totals[column]
        return float(self._sums.squares[column] / total + total / self.trials)

    def curve(self, metric: str) -> pa.Table:
        """A running metric over time, such as regret: `step`, `mean`, `low`, `high`."""
        if metric not in self._problem.curves:
            raise KeyError(unknown("curve", metric, self._problem.curves))
        first = len(self.metrics) + self._problem.curves.index(metric) * len(self._marks)
        mean, low, high = self._sums.student(slice(first, first + len(self._marks)), _TAIL)
        return pa.table({"step": self._marks, "mean": mean, "low": low, "high": high})

    @property
    def answers(self) -> dict[str, int]:
        """How many trials gave each answer, commonest first, where answers have names."""
        ranked = sorted(self._sums.choices.items(), key=lambda item: (-item[1], item[0]))
        names = self._problem.choice_names() if ranked else ()
        return {names[choice]: count for choice, count in ranked}

    def __repr__(self) -> str:
        means = ", ".join(f"{metric} {self[metric]}" for metric in self.metrics)
        size = f"{self.trials:,} trials, {self.bits_used:,} bits used"
        size += "" if self.compiled else ", interpreted"
        return f"{type(self).__name__}({means}, {size})"
