"""The Mallows bounds, against enumeration of rankings."""

import math
from itertools import combinations, permutations, product

import numpy as np
import pytest
from scipy import optimize

from fewbits import InputError, theory
from fewbits.rankings import Mallows


def distance(order, center):
    return sum(order.index(a) > order.index(b) for a, b in combinations(center, 2))


def chances(items, phi):
    """At [center, ranking], the chance of the ranking."""
    orders = list(permutations(range(items)))
    weights = phi ** np.array([[distance(order, center) for order in orders] for center in orders])
    return weights / weights.sum(axis=1, keepdims=True)


def total_law(positions, phi, rankings):
    """The law of the sum of V over these positions and all the rankings."""
    law = np.ones(1)
    for position, _ in product(positions, range(rankings)):
        weights = phi ** np.arange(position + 1)
        law = np.convolve(law, weights / weights.sum())
    return law


def mean_total(positions, phi, rankings=1):
    law = total_law(positions, phi, 1)
    return rankings * law @ np.arange(len(law))


def likeliest(positions, total, rankings):
    if total >= mean_total(positions, 1.0, rankings):
        return 1.0
    return optimize.brentq(lambda phi: mean_total(positions, phi, rankings) - total, 0, 1)


def divergence(positions, p, q):
    first, second = total_law(positions, p, 1), total_law(positions, q, 1)
    return sum(a * math.log(a / b) for a, b in zip(first, second) if a)


@pytest.mark.parametrize("other", [0.05, 0.3, 0.8, 1.0])
def test_chernoff_bound_is_the_best_exponential_bound_on_the_true_tail(other):
    model, positions = Mallows(range(6), [0.9, 0.5], [3, 3]), range(3, 6)
    law, edge = total_law(positions, 0.5, 5), mean_total(positions, other, 5)
    beyond = (np.arange(len(law)) - edge) * np.sign(other - 0.5)
    best = optimize.minimize_scalar(lambda s: law @ np.exp(s * beyond), bounds=(0, 5)).fun
    bound = theory.chernoff_bound(model, phi=other, rankings=5, block=1)
    assert law[beyond >= 0].sum() < bound == pytest.approx(best, rel=1e-6)


@pytest.mark.parametrize(("phi", "rankings"), [(0.5, 1), (0.5, 30), (0.02, 5), (0.97, 10), (1, 4)])
def test_guarantees_hold_for_the_likeliest_spread_and_are_close(phi, rankings):
    model, law = Mallows(range(5), phi), total_law(range(5), phi, rankings)
    fitted = np.array([likeliest(range(5), total, rankings) for total in range(len(law))])
    error = math.sqrt(law @ (fitted - phi) ** 2)
    assert error < theory.spread_guarantee(model, rankings=rankings) < 2.5 * error
    kl = law @ [divergence(range(5), estimate, phi) for estimate in fitted]
    assert kl < theory.kl_guarantee(blocks=len(model.partition), rankings=rankings) < 8 * kl


def test_blocks_that_cannot_err_add_nothing():
    alone = theory.spread_guarantee(Mallows(range(5), 0.5), rankings=20)
    split = Mallows(range(6), [math.nan, 0.5, 0.0], [1, 4, 1])
    assert theory.spread_guarantee(split, rankings=20) == pytest.approx(alone)


@pytest.mark.parametrize(("items", "rankings"), [(2, 1), (2, 4), (2, 5), (3, 4), (4, 1), (4, 3)])
@pytest.mark.parametrize("phi", [0.02, 0.6])
def test_the_best_success_at_the_center_lies_between_the_bounds(items, phi, rankings):
    table = chances(items, phi)
    joint = np.ones((len(table), 1))
    for _ in range(rankings):
        joint = (joint[:, :, None] * table[:, None, :]).reshape(len(table), -1)
    best = joint.max(axis=0).sum() / len(table)
    run = {"items": items, "phi": phi, "rankings": rankings}
    assert theory.center_guarantee(**run) < best <= theory.center_ceiling(**run) + 1e-12
    if items == 2:
        assert best == pytest.approx(theory.center_ceiling(**run))


def test_the_center_needs_the_corrected_rate():
    def needed(bound, items, phi):
        return next(n for n in range(1, 10**5, 2) if bound(items=items, phi=phi, rankings=n) >= 0.9)

    for bound in theory.center_ceiling, theory.center_guarantee:
        ratios = {}
        for items, phi in product((100, 10_000), (0.8, 0.95)):
            rate = theory.center_rate(items=items, phi=phi, failure=0.1)
            ratios[items, phi] = needed(bound, items, phi) / rate
        # With the paper's 1/γ they would differ fourfold.
        assert max(ratios.values()) < 1.6 * min(ratios.values())


def test_rates_follow_the_smallest_block_and_the_number_of_blocks():
    model = Mallows(range(30), [0.2, 0.5, 0.8], [12, 6, 12])
    assert theory.spread_rate(blocks=3, smallest=6, rankings=50) == pytest.approx(0.1)
    assert theory.kl_rate(blocks=3, rankings=50) == pytest.approx(0.06)
    with pytest.raises(InputError, match="block must be from 0 to 2"):
        theory.chernoff_bound(model, phi=0.5, rankings=1, block=3)
