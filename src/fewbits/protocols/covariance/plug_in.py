"""`plug-in` with the full covariance."""

import math

import numpy as np
from numpy.typing import NDArray

from fewbits.core.covariates import Covariates, Vector, strongest
from fewbits.core.fields import Fields, Float
from fewbits.core.kernel import kernel
from fewbits.core.pairs import add_pair_terms, add_powers, new_block, pair_at, pair_count, symmetric
from fewbits.core.parameters import MAX_COUNT
from fewbits.core.primitives import add_scaled
from fewbits.core.protocol import Learner, variant_of
from fewbits.core.reals import Reals
from fewbits.core.step import Step
from fewbits.core.sums import dot
from fewbits.core.views import View
from fewbits.protocols.plug_in import PlugIn
from fewbits.protocols.ties import largest


@variant_of(PlugIn)
class RealPlugIn(Learner):
    """The largest sum. Over products, that is the estimator of Shamir (2014), Theorem 5."""

    compiled = True
    baseline = True
    reads = Reals

    def setup(self) -> None:
        self.memory = Fields(sums=Float(size=self.dim))

    def joinable(self) -> int:
        return MAX_COUNT

    def update(self, memory: View, batch: Reals, step: Step) -> None:
        memory.sums = batch.onto(memory.sums)

    def decide(self, memory: View, step: Step) -> int:
        return largest(memory.sums, step.fixed)


class Moments(Learner):
    """The sums of every coordinate, square and product."""

    compiled = True
    baseline = True
    reads = Covariates

    def setup(self) -> None:
        each = Float(size=self.dim)
        self.memory = Fields(sums=each, squares=each, products=Float(size=pair_count(self.dim)))

    def joinable(self) -> int:
        return MAX_COUNT

    def update(self, memory: View, batch: Covariates, step: Step) -> None:
        sums, squares, products = memory.sums.copy(), memory.squares.copy(), memory.products.copy()
        block = new_block(batch.size, self.dim)
        for top in range(0, batch.size, len(block)):
            rows = block[: batch.size - top]
            batch._read_vectors(rows, top)
            add_powers(sums, squares, rows)
            add_pair_terms(products, 0, rows, False)
        memory.sums, memory.squares, memory.products = sums, squares, products


@variant_of(PlugIn)
class CorrelationPlugIn(Moments):
    """The pair with the largest sample correlation."""

    needs = ("standardized",)

    def decide(self, memory: View, step: Step) -> Vector:
        sums, instances = memory.sums, self.steps * self.batch
        spreads = np.zeros(self.dim)
        for i in range(self.dim):
            spread = memory.squares[i] - sums[i] * sums[i] / instances
            # A column that has not varied in the sample is left with only rounding error.
            spreads[i] = math.sqrt(spread) if spread > 1e-9 * memory.squares[i] else 0.0
        correlations = np.full(len(memory.products), -2.0)
        for pair in range(len(correlations)):
            i, j = pair_at(pair)
            if spreads[i] and spreads[j]:
                covariance = memory.products[pair] - sums[i] * sums[j] / instances
                correlations[pair] = covariance / (spreads[i] * spreads[j])
        answer = np.zeros(self.dim)
        for i in pair_at(largest(correlations, step.fixed)):
            answer[i] = 1
        return answer


@variant_of(PlugIn)
class ComponentPlugIn(Moments):
    """The sparse top component of the sample covariance.

    The exact one is NP-hard to find. This is the best that the truncated power method (Yuan and
    Zhang 2013) reaches from the dim/sparsity axes of largest variance.
    """

    needs = ("sparsity", "strength")

    def decide(self, memory: View, step: Step) -> Vector:
        matrix = symmetric(memory.squares, memory.products)
        best, most = np.zeros(self.dim), -1.0
        for axis in strongest(memory.squares.copy(), -(-self.dim // self.sparsity)):
            component, variance = _truncated_power(matrix, axis, self.sparsity)
            if variance > most:
                best, most = component, variance
        return best


@kernel
def _truncated_power(matrix: NDArray[np.float64], axis: int, sparsity: int) -> tuple[Vector, float]:
    """A sparse unit vector and its variance, which each round raises until it settles."""
    image, variance = matrix[axis].copy(), 0.0
    component = np.zeros(len(image))
    for _ in range(10_000):
        support, component = strongest(image, sparsity), np.zeros(len(image))
        for i in support:
            component[i] = image[i]
        length, image = math.sqrt(dot(component, component)), np.zeros(len(image))
        for i in support:
            component[i] /= length
            add_scaled(image, matrix[i], component[i])
        before, variance = variance, dot(component, image)
        if variance <= before * (1 + 1e-12):
            break
    return component, variance
