"""What Busa-Fekete, Fotakis, Szörényi and Zampetakis (2019) say of learning a Mallows model.

Their rates have no usable constants, so beside each stands a bound that has.
"""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from fewbits.core.errors import InputError
from fewbits.rankings import Mallows, kl_divergence, phi_to_theta
from fewbits.rankings.geometric import describe_positions, swap_chance, theta_of
from fewbits.theory.conditions import at_least, holds_only, within

# The errors at which a spread's tail is taken, each 10% above the last.
_ERRORS = np.append(0.0, np.geomspace(1e-5, 1, 120))


def center_rate(*, items: int, phi: float, failure: float) -> float:
    """Rankings for the center, up to a constant. The paper has 1/γ where 1/γ² is right."""
    at_least(1, items=items)
    within(1, phi=phi, failure=failure)
    holds_only(phi < 1 and failure > 0, "it needs phi below 1 and failure above 0")
    return math.log(items / failure) / (1 - phi) ** 2


def spread_rate(*, blocks: int, smallest: int, rankings: int) -> float:
    """The spreads' Euclidean error, up to a constant and logarithms (Theorem 13).

    `smallest` is the size of the smallest block.
    """
    at_least(1, blocks=blocks, smallest=smallest, rankings=rankings)
    return math.sqrt(blocks / (rankings * smallest))


def kl_rate(*, blocks: int, rankings: int) -> float:
    """KL(fitted ‖ true), up to a constant and logarithms (Theorem 15)."""
    at_least(1, blocks=blocks, rankings=rankings)
    return blocks / rankings


def chernoff_bound(model: Mallows, *, phi: float, rankings: int, block: int = 0) -> float:
    """The most chance that a block's estimated spread is `phi` or further off on that side.

    It is Theorem 4, for the likeliest spread around a known center.
    """
    at_least(0, rankings=rankings, block=block)
    within(1, phi=phi)
    if block >= len(model.partition):
        raise InputError(f"block must be from 0 to {len(model.partition) - 1}, not {block}")
    spreads = model.phi
    spreads[block] = phi
    divergence = kl_divergence(Mallows(model.center, spreads, model.blocks), model)
    return math.exp(-rankings * divergence) if rankings else 1.0


def kl_guarantee(*, blocks: int, rankings: int) -> float:
    """The most that KL(fitted ‖ true) averages around a known center.

    By Theorem 4, a block's divergence passes t with a chance of at most 2·exp(−rankings·t).
    """
    return (1 + math.log(2)) * kl_rate(blocks=blocks, rankings=rankings)


def spread_guarantee(model: Mallows, *, rankings: int) -> float:
    """The most that the spreads' Euclidean error averages around a known center.

    It is the root of the mean square that the tails of Theorem 4 allow.
    """
    at_least(1, rankings=rankings)
    tails = np.minimum(np.exp(-rankings * _divergences(model)).sum(axis=0), 1.0)
    return math.sqrt(float((np.diff(_ERRORS**2) @ tails[:-1]).sum()))


@lru_cache(maxsize=16)
def _divergences(model: Mallows) -> NDArray[np.float64]:
    """At [side, error, block], the divergence from the model of a spread that far off."""
    labels, add_up = model.partition.labels, model.partition.add_up
    # A block that is only the first position has no spread to estimate.
    estimable = add_up(np.arange(model.items, dtype=float)) > 0
    phi = np.where(estimable, model.phi, 0.5)
    theta = phi_to_theta(phi)
    normalizers = add_up(describe_positions(theta[labels])[2])
    table = np.full((2, len(_ERRORS), len(phi)), np.inf)
    for side, row in np.ndindex(table.shape[:2]):
        other = phi + (-1, 1)[side] * _ERRORS[row]
        reachable = estimable & (other >= 0) & (other <= 1) & (phi > 0)
        other_theta = phi_to_theta(np.clip(other, 1e-300, 1))
        means, _, other_normalizers = map(add_up, describe_positions(other_theta[labels]))
        apart = (theta - other_theta)[reachable] * means[reachable]
        table[side, row, reachable] = apart + (normalizers - other_normalizers)[reachable]
    return np.asarray(np.maximum(table, 0.0))


def center_ceiling(*, items: int, phi: float, rankings: int) -> float:
    """The most success at naming a uniformly drawn center, under one spread.

    Suppose that all is revealed but the order inside ⌊items/2⌋ adjacent pairs. Those orders are
    independent, and the best guess at each is its majority.
    """
    from scipy.special import betainc

    at_least(1, items=items, rankings=rankings)
    within(1, phi=phi)
    # With ties broken at random, an even number of votes does as well as one fewer.
    half = (rankings + 1) // 2
    return math.exp(items // 2 * math.log1p(-betainc(half, half, phi / (1 + phi))))


def center_guarantee(*, items: int, phi: float, rankings: int) -> float:
    """The least success of the pairwise majority, or the Kemeny order, under one spread.

    It adds up Chernoff's bound on each pair's majority being wrong or tied.
    """
    at_least(1, items=items, rankings=rankings)
    within(1, phi=phi)
    failure = 0.0
    for apart in range(1, items):
        swap = swap_chance(theta_of(phi), apart)[0]
        term = (items - apart) * (4 * swap * (1 - swap)) ** (rankings / 2)
        failure += term
        if failure >= 1 or term * items < 1e-17:
            break
    return max(0.0, 1 - failure)
