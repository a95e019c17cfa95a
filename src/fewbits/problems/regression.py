"""Linear prediction on Gaussian features, scored by its exact excess risk."""

import math
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from fewbits.core.exponentials import exponentials
from fewbits.core.machine import require_memory
from fewbits.core.parameters import Count, Real
from fewbits.core.points import Vector, difference
from fewbits.core.problem import Problem
from fewbits.core.randomness import Coins
from fewbits.core.sums import dot
from fewbits.problems.mean import Size, random_direction


class Regression(Problem):
    """The answer is `dim` weights, and the score is their risk less the least possible."""

    compiled = True
    public: ClassVar[tuple[str, ...]] = ("dim",)
    metrics = ("excess_risk",)


class SquaredLoss(Regression):
    """½ (prediction − label)²."""

    def loss_slope(self, prediction: float, label: float) -> float:
        return prediction - label


class LogisticLoss(Regression):
    """ln(1 + exp(prediction)) − label · prediction, for labels of 0 and 1."""

    def loss_slope(self, prediction: float, label: float) -> float:
        return sigmoid(prediction) - label


class GaussianFeatures(Regression):
    """Independent features whose variances fall geometrically and average 1.

    The truth is kept in units of each feature's standard deviation.
    """

    dim: Annotated[Count, Field(description="features")]
    norm: Annotated[Size, Field(description="the standard deviation of the best prediction")] = 1.0
    condition: Annotated[
        Real, Field(ge=1, le=1e12, description="the largest variance of a feature over the least")
    ] = 1.0

    def setup(self) -> None:
        require_memory(32 * self.dim, f"a dim of {self.dim:,}")
        variances = exponentials(np.linspace(1, 0, self.dim), 0.0, math.log(self.condition))
        self.spreads = np.sqrt(variances / variances.mean())

    def truth(self, coins: Coins) -> Vector:
        return random_direction(coins, self.dim, self.norm)

    def _draw(self, truth: Vector, coins: Coins) -> tuple[Vector, float]:
        """Features, and the best prediction from them."""
        features, spreads = coins.normals(self.dim), self.spreads
        best = dot(truth, features)
        if self.condition > 1:
            for j in range(len(features)):
                features[j] *= spreads[j]
        return features, best

    def _in_units(self, answer: Any) -> Vector:
        weights = difference(answer, np.zeros(self.dim))
        for j in range(self.dim):
            weights[j] *= self.spreads[j]
        return weights


class LeastSquares(GaussianFeatures, SquaredLoss):
    """Least squares on Gaussian features. Each trial draws the true weights."""

    noise: Annotated[Size, Field(description="the standard deviation of a label's error")] = 1.0

    def labelled_example(self, truth: Vector, coins: Coins) -> tuple[Vector, float]:
        features, best = self._draw(truth, coins)
        return features, best + self.noise * coins.normal(-1)

    def score(self, truth: Vector, answer: Any) -> float:
        error = difference(self._in_units(answer), truth)
        return dot(error, error) / 2


class Logistic(GaussianFeatures, LogisticLoss):
    """Logistic regression on Gaussian features. Each trial draws the true weights."""

    def setup(self) -> None:
        super().setup()
        mean_softplus, self.mean_slope = _gaussian_means(self.norm)
        self.least_risk = mean_softplus - self.norm**2 * self.mean_slope

    def labelled_example(self, truth: Vector, coins: Coins) -> tuple[Vector, float]:
        features, best = self._draw(truth, coins)
        return features, float(coins.uniform(-1) < sigmoid(best))

    def score(self, truth: Vector, answer: Any) -> float:
        # By Stein's lemma, E[label · prediction] = ⟨weights, truth⟩ E[σ′(best prediction)].
        weights = self._in_units(answer)
        mean_softplus = _gaussian_means(math.sqrt(dot(weights, weights)))[0]
        return mean_softplus - dot(weights, truth) * self.mean_slope - self.least_risk


def sigmoid(value: float) -> float:
    small = math.exp(-abs(value))
    return (1.0 if value >= 0 else small) / (1 + small)


def _gaussian_means(spread: float) -> tuple[float, float]:
    """E softplus(X) and E σ′(X), for a centered normal X, by the trapezoid rule.

    With a logistic L, they are E max(X + L, 0) and the density of X + L at 0, which take fewer
    terms when X is wide. Either way the steps are fine enough for the rule to be exact to rounding.
    Each term stands for a point and its mirror image.
    """
    mean_softplus = mean_slope = 0.0
    if spread <= 4:
        gap = 0.45 / max(1.0, spread)
        for i in range(int(8.5 / gap) + 1):
            weight, x = (gap if i else gap / 2) * _density(i * gap), spread * i * gap
            small = math.exp(-x)
            mean_softplus += weight * (x + 2 * math.log(1 + small))
            mean_slope += weight * 2 * small / ((1 + small) * (1 + small))
        return mean_softplus, mean_slope
    for i in range(90):
        point = 0.45 * i
        weight, z = (0.45 if i else 0.225) * sigmoid(point) * sigmoid(-point), point / spread
        mean_softplus += weight * (2 * spread * _density(z) + point * math.erf(z / math.sqrt(2)))
        mean_slope += weight * 2 * _density(z) / spread
    return mean_softplus, mean_slope


def _density(z: float) -> float:
    return math.exp(-z * z / 2) / math.sqrt(2 * math.pi)
