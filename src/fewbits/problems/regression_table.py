"""Linear prediction of one column of a user's table from the others."""

import math
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import Field

from fewbits.core.errors import InputError, unknown
from fewbits.core.exponentials import exponentials
from fewbits.core.kernel import kernel
from fewbits.core.points import Vector, difference
from fewbits.core.randomness import Coins
from fewbits.core.spelling import folded
from fewbits.core.sums import dot
from fewbits.problems import factors
from fewbits.problems.columns import column_ranges, standardized
from fewbits.problems.regression import LogisticLoss, Regression, SquaredLoss
from fewbits.problems.rows import drawn_row
from fewbits.problems.table import TableProblem

# The product of so many numbers from 1 to 2 does not overflow.
_SHARING = 512
# Standardized cells this close differ only by rounding, or by too little for Newton's method.
_ROUNDING, _CROWDED = 1e-14, 1e-7
_SAMPLED_ROWS = 64


class TableRegression(TableProblem, Regression):
    """Rows drawn i.i.d. The features are the other columns, standardized, and then a constant 1."""

    target: Annotated[str, Field(description="the column to predict")]

    if TYPE_CHECKING:
        labels: Vector
        least_risk: float

    def _read_examples(self) -> Vector:
        """Set `features` and `dim`, and return the target column."""
        from fewbits.core.tables.table import listed

        if self.columns is not None and folded(self.target) not in map(folded, self.columns):
            self.columns = [*self.columns, self.target]
        values, names = self.read_table(), list(self.names)
        alike = [name for name in names if folded(name) == folded(self.target)]
        if self.target not in alike and len(alike) != 1:
            raise InputError(
                f"{self.path}: target: {unknown('numeric column', self.target, names)}"
            )
        target = names.index(self.target if self.target in alike else alike[0])
        least, most = column_ranges(values)
        varies, sizes = least < most, np.maximum(most, -least)
        if not varies[target]:
            raise InputError(f"{self.path}: the target {names[target]!r} is the same in every row")
        if constant := [name for name, kept in zip(names, varies) if not kept]:
            self._notes = (*self._notes, f"Left out as constant: {listed(constant)}.")
        varies[target] = False
        # The target's column holds the place of the constant.
        columns, labels = np.append(np.flatnonzero(varies), target), values[:, target].copy()
        self.features = standardized(values, columns, sizes)
        self.features[:, -1], self._served = 1, [names[column] for column in columns]
        self.dim = self.features.shape[1]
        return labels

    def truth(self, coins: Coins) -> int:
        return 0  # The table is the truth, the same in every trial.

    def labelled_example(self, truth: int, coins: Coins) -> tuple[Vector, float]:
        row = drawn_row(self.features, coins)
        return self.features[row], self.labels[row]

    def notes(self) -> list[str]:
        return [*super().notes(), f"The least risk is {self.least_risk:.4g}."]


class TableLeastSquares(TableRegression, SquaredLoss):
    """Least squares on your own table. The target is standardized too."""

    def setup(self) -> None:
        target = self._read_examples()[:, None]
        self.labels = standardized(target, np.array([0]), np.abs(target).max(axis=0)).ravel()
        # With a factor of the covariance, a score costs dim² however many rows there are.
        self.best, factor = factors.least_squares(self.features, self.labels)
        self.factor = np.ascontiguousarray(factor / math.sqrt(len(target)))
        errors = factors.times(self.features, self.best) - self.labels
        self.least_risk = dot(errors, errors) / (2 * len(errors))

    def score(self, truth: int, answer: Any) -> float:
        along = factors.times(self.factor, difference(answer, self.best))
        return dot(along, along) / 2


class TableLogistic(TableRegression, LogisticLoss):
    """Logistic regression on your own table. The target has two values; the larger is class 1."""

    def setup(self) -> None:
        target = self._read_examples()
        if (count := len(np.unique(target))) != 2:
            raise InputError(f"{self.path}: the target must have two values, not {count:,}")
        self.labels = (target == target.max()).astype(np.float64)
        self._refuse_outliers()
        self.least_risk = _least_logistic_risk(self.features, self.labels)

    def _refuse_outliers(self) -> None:
        """Beside them a column looks constant, and the descent stops far above the least risk."""
        sample = np.sort(self.features[:: 1 + len(self.features) // _SAMPLED_ROWS], axis=0)
        middle_half = sample[-1 - len(sample) // 4] - sample[len(sample) // 4]
        if (crowded := (middle_half > _ROUNDING) & (middle_half < _CROWDED)).any():
            raise InputError(
                f"{self.path}: column {self._served[crowded.argmax()]!r} has outliers over 10⁷ "
                "times its usual spread, so the least risk can't be found. Correct them, take "
                "logarithms, or leave the column out"
            )

    def score(self, truth: int, answer: Any) -> float:
        weights = difference(answer, np.zeros(self.dim))
        return _logistic_risk(factors.times(self.features, weights), self.labels) - self.least_risk

    def notes(self) -> list[str]:
        separable = "The classes are separable, so no finite weights reach that, and SGD is slow."
        return [*super().notes(), *[separable] * (self.least_risk < 1e-9)]


@kernel
def _logistic_risk(predictions: Vector, labels: Vector) -> float:
    """A loss is max(x, 0) + ln(1 + exp(−|x|)), and many rows share one logarithm."""
    total = 0.0
    for top in range(0, len(labels), _SHARING):
        part, product = predictions[top : top + _SHARING], 1.0
        smalls = exponentials(np.abs(part), 0.0, -1.0)
        for row in range(len(part)):
            total += max((1 - 2 * labels[np.uint64(top + row)]) * part[row], 0.0)
            product *= 1 + smalls[row]
        total += math.log(product)
    return total / len(labels)


def _least_logistic_risk(features: Vector, labels: Vector) -> float:
    """The infimum, by Newton's method, which also nears it where no weights attain it."""
    halves = np.full(len(labels), 0.5)
    curvature = factors.cholesky(square := factors.gram(features, halves))
    if not factors.is_well_conditioned(square, curvature):
        # An orthonormal basis, so that nearly collinear columns don't stop the descent early.
        factor, independent = factors.pivoted_factor(features, labels)
        features = features.take(independent, axis=1)
        factors.whiten(factors.triangle(factor, independent), features)
        curvature = np.eye(len(independent)) / 2
    signs, predictions = 2 * labels - 1, np.zeros(len(labels))
    least, gain, measured_at = _logistic_risk(predictions, labels), np.inf, predictions
    while gain > 1e-14:
        wrong = 1 / (1 + exponentials(signs * predictions, 0.0, 1.0))
        # Until then it is right to about a tenth.
        if np.abs(predictions - measured_at).max() > 0.1:
            curvature = factors.cholesky(factors.gram(features, np.sqrt(wrong * (1 - wrong))))
            measured_at = predictions
        descent = factors.solved(curvature, factors.combined(signs * wrong, features))
        move = factors.times(features, descent)
        while (reached := _logistic_risk(predictions + move, labels)) > least:
            move /= 2
        predictions, least, gain = predictions + move, reached, least - reached
    return least
