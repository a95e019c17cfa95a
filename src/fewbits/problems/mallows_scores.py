"""How far an answer is from a Mallows model."""

import math
from functools import partial
from typing import Any

import numpy as np

from fewbits import rankings as rk
from fewbits.core.kernel import uncompiled
from fewbits.core.linking import compiled_as
from fewbits.problems.one_spread_scores import SAMPLES, distance_law, one_spread_scores
from fewbits.problems.orders import Answer, RankingProblem
from fewbits.rankings.inversions import distance
from fewbits.rankings.orders import Floats, Ints, as_center, is_order
from fewbits.rankings.sampled_variation import sampled_terms

# Total variation is estimated from fewer than `SAMPLES` rankings if they have more entries.
_SAMPLED_ENTRIES = 2**16
# With more blocks, the exact sum can take a thousand times as long as the trial.
_MOST_BLOCKS_EXACTLY = 2


class ScoredByModel(RankingProblem):
    """The truth is a Mallows model. One spread on short rankings is scored in compiled code."""

    def set_spreads(self, spreads: Floats, fixed: bool = True) -> None:
        """Call it after `tell`. They are `fixed` if `true_model` gives them for every answer."""
        self.spreads, self.law = spreads, np.zeros(0)
        if fixed and len(spreads) == 1 and self.items * SAMPLES <= _SAMPLED_ENTRIES:
            self.law = distance_law(spreads.item(), self.items)
        else:
            vars(self)["score"] = uncompiled(partial(type(self).score, self))

    def true_center(self, truth: Any, center: Ints) -> Ints:
        """What an answer with this center is set against, under one fixed spread."""
        raise NotImplementedError

    def true_model(self, truth: Any, center: Ints) -> rk.Mallows:
        """The same in general."""
        raise NotImplementedError

    def sampling_seed(self, truth: Any) -> int:
        """For the estimate of total variation."""
        raise NotImplementedError

    def score(self, truth: Any, answer: Answer) -> tuple[float, ...]:
        return _scores(self, truth, answer, self.sampling_seed(truth) & 2**63 - 1)

    def one_spread_scores(
        self, truth: Any, center: Ints, phi: float, seed: int
    ) -> tuple[float, ...]:
        true_center = self.true_center(truth, center)
        return one_spread_scores(center, phi, true_center, self.spreads[0], self.law, seed)


def _compiled_scores(
    problem: ScoredByModel, truth: Any, answer: Any, seed: int
) -> tuple[float, ...]:
    items, spreads = np.asarray(answer[0]), np.asarray(answer[1]).ravel()
    center, is_whole = np.empty(len(items), np.int64), True
    for place in range(len(items)):
        center[place] = items[place]
        is_whole &= center[place] == items[place]
    is_center = is_whole and len(center) == problem.items and is_order(center)
    if not (len(answer) == 2 and is_center and len(spreads) == 1 and 0 <= spreads[0] <= 1):
        raise ValueError("decide() must return an order of the items, and a spread from 0 to 1")
    return problem.one_spread_scores(truth, center, np.float64(spreads[0]), seed)


@compiled_as(_compiled_scores)
def _scores(problem: ScoredByModel, truth: Any, answer: Any, seed: int) -> tuple[float, ...]:
    if not isinstance(answer, tuple) or len(answer) != 2:
        raise ValueError("decide() must return a pair: the center, and a spread for each block")
    fitted = rk.Mallows(as_center(answer[0], problem.items), answer[1], problem.partition)
    if len(problem.law):
        return problem.one_spread_scores(truth, fitted.center, fitted.phi.item(), seed)
    return model_scores(fitted, problem.true_model(truth, fitted.center), seed)


def model_scores(fitted: rk.Mallows, true: rk.Mallows, seed: int) -> tuple[float, ...]:
    """`RankingProblem.metrics`, for two models with the same blocks."""
    far = distance(fitted.center, true.places)
    errors = (fitted.phi - true.phi).tolist()
    # Position 0 has no effect, and so a block that holds nothing else has no spread to miss.
    if true.partition.sizes[first := true.partition.labels[0]] == 1:
        del errors[first]
    samples = max(2, min(SAMPLES, _SAMPLED_ENTRIES // true.items))
    if far == 0 and len(errors) <= _MOST_BLOCKS_EXACTLY:
        variation = rk.total_variation(fitted, true, samples=samples, seed=seed).value
    else:
        # Unbiased, so a mean over trials needs no more than its own interval.
        variation = math.fsum(sampled_terms(fitted, true, samples, seed).tolist()) / samples
    return far == 0, far, math.hypot(*errors), rk.kl_divergence(fitted, true), variation
