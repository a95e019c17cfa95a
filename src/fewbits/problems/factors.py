"""The linear algebra for fitting a table, by sums in a fixed order.

LAPACK's sums depend on the processor, and so would the last digits of every score.
"""

import math

import numpy as np
from numpy.typing import NDArray

from fewbits.core.kernel import kernel
from fewbits.core.pairs import Floats, add_pair_terms, add_powers, new_block, pair_count, symmetric
from fewbits.core.primitives import add_scaled, borrowed
from fewbits.core.sums import dot, scale

# What is left of a column, below this share of the longest, is rounding error.
_DEPENDENT = 1e-12


@kernel
def times(matrix: Floats, vector: Floats) -> Floats:
    """`matrix @ vector`."""
    rows, products = borrowed(matrix), np.empty(len(matrix))
    for row in range(len(rows)):
        products[row] = dot(rows[row], vector)
    return products


@kernel
def combined(weights: Floats, matrix: Floats) -> Floats:
    """`weights @ matrix`."""
    rows, total = borrowed(matrix), np.zeros(matrix.shape[1])
    for row in range(len(rows)):
        add_scaled(total, rows[row], weights[row])
    return total


@kernel
def gram(matrix: Floats, scales: Floats) -> Floats:
    """XᵀX, for the rows of `matrix` times their `scales`."""
    rows, dim = matrix.shape
    block, products = new_block(rows, dim), np.zeros(pair_count(dim))
    sums, squares = np.zeros(dim), np.zeros(dim)
    for top in range(0, rows, len(block)):
        part = block[: rows - top]
        for row in range(len(part)):
            place, factor = np.uint64(top + row), scales[top + row]
            for j in range(dim):
                part[row, j] = matrix[place, j] * factor
        add_powers(sums, squares, part)
        add_pair_terms(products, 0, part, False)
    return symmetric(squares, products)


@kernel
def cholesky(square: Floats) -> Floats:
    """The lower triangle L with LLᵀ = `square`. Where rounding leaves no pivot, it is infinite."""
    lower = np.zeros_like(square)
    for k in range(len(square)):
        row = lower[k, :k]
        for j in range(k):
            row[j] = square[k, j]
        _solve_lower(lower, row)
        left = square[k, k] - dot(row, row)
        lower[k, k] = math.sqrt(left) if left > len(square) * 2.0**-52 * square[k, k] else math.inf
    return lower


def _solve_lower(lower: Floats, vector: Floats) -> None:
    """In place, with as much of the triangle as the vector needs."""
    rows, x = borrowed(lower), borrowed(vector)
    for j in range(len(x)):
        x[j] = (x[j] - dot(rows[j, :j], x[:j])) / rows[j, j]


@kernel
def whiten(lower: Floats, rows: Floats) -> None:
    """Replace each row x by L⁻¹x."""
    for row in range(len(rows)):
        _solve_lower(lower, rows[row])


@kernel
def _solve_transposed(lower: Floats, vector: Floats) -> None:
    for j in range(len(vector) - 1, -1, -1):
        vector[j] /= lower[j, j]
        add_scaled(vector[:j], lower[j, :j], -vector[j])


def solved(lower: Floats, vector: Floats) -> Floats:
    """(LLᵀ)⁻¹ `vector`. It is 0 at an infinite pivot."""
    solution = vector.copy()
    whiten(lower, solution[None])
    _solve_transposed(lower, solution)
    return solution


def is_well_conditioned(square: Floats, lower: Floats) -> bool:
    """Whether solving with this `cholesky` factor loses no more than six digits."""
    if not np.isfinite(lower.diagonal()).all():
        return False
    whiten(lower, inverse := np.eye(len(lower)))
    # These are above the largest eigenvalues of the square and of its inverse.
    return bool(np.abs(square).sum(axis=0).max() * dot(inverse.ravel(), inverse.ravel()) < 1e6)


def least_squares(features: Floats, labels: Floats) -> tuple[Floats, Floats]:
    """Weights that fit best, and a factor F with FᵀF = XᵀX."""
    lower = cholesky(square := gram(features, np.ones(len(labels))))
    if is_well_conditioned(square, lower):  # The normal equations are far quicker.
        return solved(lower, combined(labels, features)), lower.T
    factor, independent = pivoted_factor(features, labels)
    weights, along = np.zeros(len(square)), factor[:, -1].copy()
    _solve_transposed(triangle(factor, independent), along)
    weights[independent] = along
    return weights, factor[:, :-1]


def pivoted_factor(features: Floats, labels: Floats) -> tuple[Floats, NDArray[np.int64]]:
    """The R of a QR factorization of [X y], with a row for each independent feature, and those."""
    rows, dim = features.shape
    # Each block of rows is folded into the factor so far, so that the work stays in cache.
    factor, height = np.empty((0, dim + 1)), max(512, 3 * dim)
    for top in range(0, rows, height):
        block = np.c_[features[top : top + height], labels[top : top + height]]
        factor, order = _gram_schmidt(np.r_[factor, block].T.copy())
    pivots = factor[np.arange(len(order)), order]
    rank = np.count_nonzero(pivots > _DEPENDENT * pivots[0])
    return factor[:rank], order[:rank]


def triangle(factor: Floats, independent: NDArray[np.int64]) -> Floats:
    """From a `pivoted_factor`, the `cholesky` factor of the independent features' `gram`."""
    return factor[:, independent].T.copy()


@kernel
def _gram_schmidt(columns: Floats) -> tuple[Floats, NDArray[np.int64]]:
    """The modified method, on the longest of what is left each time, but never on the last."""
    columns, last = borrowed(columns), len(columns) - 1
    factor, order = np.zeros((min(last, columns.shape[1]), last + 1)), np.empty(last, np.int64)
    squares = np.array([dot(columns[j], columns[j]) for j in range(last + 1)])
    for k in range(len(factor)):
        order[k] = pivot = squares[:last].argmax()
        if squares[pivot] < 1e-200:
            return factor[:k], order[:k]
        unit, factor[k, pivot], squares[pivot] = columns[pivot], math.sqrt(squares[pivot]), -1
        scale(unit, 1 / factor[k, pivot])
        for j in range(last + 1):
            if squares[j] >= 0:
                factor[k, j] = dot(unit, columns[j])
                add_scaled(columns[j], unit, -factor[k, j])
                squares[j] = dot(columns[j], columns[j])
    return factor, order[: len(factor)]
