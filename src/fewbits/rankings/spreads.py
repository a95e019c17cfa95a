"""The likeliest spreads for a given center, and the ways to write a spread.

`exposure[j]` is how often position j's normalizer divides the likelihood. For complete rankings
that is their number, at every position.
"""

import math
from typing import NoReturn

import numpy as np
from numpy.typing import ArrayLike

from fewbits.core.errors import InputError
from fewbits.core.kernel import kernel
from fewbits.rankings.geometric import penalty, theta_of, total_log_normalizer, total_moments
from fewbits.rankings.orders import Floats, Ints, all_between, as_count, as_numbers


@kernel
def block_theta(total: float, positions: Ints, exposure: Floats) -> float:
    """The θ at which the block's V entries are expected to sum to `total`; NaN if none can tell."""
    entries, uniform = 0.0, 0.0
    for position in positions:
        entries += exposure[position] * (position > 0)
        uniform += exposure[position] * position / 2
    if uniform <= 0:
        return math.nan
    if total <= 0:
        return math.inf
    if total >= uniform:
        return 0.0
    # Newton's method on the log of the mean, in a bracket, from the answer without truncation.
    low, high, theta = 0.0, math.inf, min(math.log1p(entries / total), 700.0)
    for _ in range(100):
        mean, variance = total_moments(theta, positions, exposure)
        low, high = (theta, high) if mean > total else (low, theta)
        step = math.log(mean / total) * mean / variance
        # The error after a step is about its square.
        if abs(step) <= 1e-8 * min(theta, 1.0) or abs(mean - total) <= 1e-14 * total:
            return max(theta + step, 0.0)
        theta = theta + step if low < theta + step < high else (low + high) / 2
    return theta


@kernel
def block_log_likelihood(theta: float, total: float, positions: Ints, exposure: Floats) -> float:
    if math.isnan(theta):
        return 0.0
    return -penalty(theta, total) - total_log_normalizer(theta, positions, exposure)


@kernel
def fit_blocks(sums: Floats, members: Ints, starts: Ints, exposure: Floats, theta: Floats) -> float:
    """Fill `theta` from each block's sum of V entries, and return the log-likelihood."""
    log_likelihood = 0.0
    for block in range(len(sums)):
        positions = members[starts[block] : starts[block + 1]]
        theta[block] = block_theta(sums[block], positions, exposure)
        log_likelihood += block_log_likelihood(theta[block], sums[block], positions, exposure)
    return log_likelihood


@kernel
def spreads_from_sums(sums: Floats, rankings: float, members: Ints, starts: Ints) -> Floats:
    """The likeliest φ of each block of a `Partition`, from its sum of V over complete rankings."""
    theta = np.empty(len(sums))
    fit_blocks(sums, members, starts, np.full(len(members), float(rankings)), theta)
    return spreads_of(theta)


@kernel
def spreads_of(theta: Floats) -> Floats:
    """Compiled, since NumPy's own `exp` rounds differently on different processors."""
    return np.exp(-theta)


def refuse_spreads(spreads: Floats, what: str = "phi") -> NoReturn:
    stray = spreads[~((spreads >= 0) & (spreads <= 1))]
    raise InputError(f"{what} must be from 0 to 1, not {stray[0]}")


def as_spreads(phi: ArrayLike, what: str = "phi") -> Floats:
    spreads = as_numbers(phi, what)
    if not all_between(spreads.ravel(), 0.0, 1.0):
        refuse_spreads(spreads, what)
    return spreads


def phi_to_theta(phi: ArrayLike) -> Floats:
    """θ = −ln φ."""
    spreads = as_spreads(phi)
    _replace_by_theta(spreads.ravel())
    return spreads[()]


@kernel
def _replace_by_theta(spreads: Floats) -> None:
    for index in range(len(spreads)):
        spreads[index] = theta_of(spreads[index])


def theta_to_phi(theta: ArrayLike) -> Floats:
    """φ = exp(−θ)."""
    rates = as_numbers(theta, "theta")
    if not all_between(rates.ravel(), 0.0, math.inf):
        raise InputError("theta must be 0 or more: it is −ln φ")
    return spreads_of(rates.ravel()).reshape(rates.shape)[()]


def phi_to_normalized(phi: ArrayLike, items: int) -> Floats:
    """The mean Kendall distance under one φ, as a share of the mean under the uniform law."""
    uniform = as_count(items, "items", least=2) * (items - 1) / 4
    spreads = as_spreads(phi)
    return _mean_distances(spreads.ravel(), int(items)).reshape(spreads.shape) / uniform


@kernel
def _mean_distances(phi: Floats, items: int) -> Floats:
    means, positions, once = np.empty(len(phi)), np.arange(items), np.ones(items)
    for index in range(len(phi)):
        means[index] = total_moments(theta_of(phi[index]), positions, once)[0]
    return means


def normalized_to_phi(normalized: ArrayLike, items: int) -> Floats:
    """The inverse of `phi_to_normalized`."""
    uniform = as_count(items, "items", least=2) * (items - 1) / 4
    shares = as_spreads(normalized, "normalized phi")
    positions, once = np.arange(items), np.ones(items)
    theta = [block_theta(share * uniform, positions, once) for share in shares.flat]
    return theta_to_phi(np.reshape(theta, shares.shape))
