"""The metrics of an answer with one spread, compiled, since they are most of a short trial."""

import math

import numpy as np

from fewbits.core.kernel import kernel
from fewbits.core.linking import prebuilt
from fewbits.rankings import divergence, sampled_variation
from fewbits.rankings.geometric import theta_of, total_log_normalizer
from fewbits.rankings.inversions import distance
from fewbits.rankings.laws import window
from fewbits.rankings.orders import Floats, Ints
from fewbits.rankings.sampling import sampling_table

# Total variation is estimated from this many rankings of each model.
SAMPLES = 256
# Stands for an infinite θ, so that θ × 0 is 0.
_STEEPEST = 2000.0


def distance_law(phi: float, items: int) -> Floats:
    """The chance of each Kendall distance to the center, for as far as doubles notice."""
    return _convolved(phi, items, window(theta_of(phi), np.arange(items)).stop)


@kernel
def _convolved(phi: float, items: int, length: int) -> Floats:
    """No transform, whose rounding would give a problem another identity on each processor."""
    law, old = np.zeros(length), np.zeros(length)
    law[0], power, normalizer = 1.0, phi, 1.0
    for size in range(2, items + 1):
        law, old, running = old, law, 0.0
        power, normalizer = power * phi, normalizer + power
        scale = 1 / normalizer
        for far in range(min(length, size * (size - 1) // 2 + 1)):
            running = running * phi + (old[far] - (power * old[far - size] if far >= size else 0))
            law[far] = max(running, 0.0) * scale
    return law


@prebuilt
def one_spread_scores(
    center: Ints, phi: float, true_center: Ints, true_phi: float, law: Floats, seed: int
) -> tuple[float, float, float, float, float]:
    """`RankingProblem.metrics`. `law` is the true model's `distance_law`."""
    items, p, q = len(center), theta_of(phi), theta_of(true_phi)
    numbers, reals, far = np.empty((3, items), np.int64), np.empty((3, items)), 0
    positions, places, moved = numbers[0], numbers[1], numbers[2]
    own, other, once = reals[0], reals[1], reals[2]
    for j in range(items):
        positions[j], places[true_center[j]], own[j], other[j], once[j] = j, j, p, q, 1.0
    for j in range(items):
        moved[j] = places[center[j]]
    kl = divergence._same_center(own, other)
    at_center = total_log_normalizer(q, positions, once) - total_log_normalizer(p, positions, once)
    furthest = divergence._furthest_move(moved)
    if furthest:
        far = distance(moved, positions)
        kl += q * divergence._further(p, moved, furthest) if q < math.inf else q
    if far == 0:
        variation = _exact_variation(law, at_center, min(q, _STEEPEST) - min(p, _STEEPEST))
    else:
        variation = _sampled_variation(center, own, true_center.copy(), other, at_center, seed)
    return 1.0 if far == 0 else 0.0, far + 0.0, abs(phi - true_phi), kl, variation


def _exact_variation(law: Floats, at_center: float, slope: float) -> float:
    """Σ q·(1 − p/q) over the distances d at which ln(p/q) = `at_center` + `slope`·d is below 0."""
    if slope == 0:
        return 0.0
    even = min(max(-at_center / slope, 0.0), len(law) - 1.0)
    first, stop, step = (int(even), -1, -1) if slope > 0 else (int(even) + 1, len(law), 1)
    total, ratio, factor = 0.0, math.exp(min(at_center + slope * first, 0)), math.exp(-abs(slope))
    for far in range(first, stop, step):
        total, ratio = total + law[np.uint64(far)] * (1 - ratio), ratio * factor
    return min(total, 1.0)


def _sampled_variation(
    center: Ints, theta: Floats, true_center: Ints, true_theta: Floats, at_center: float, seed: int
) -> float:
    """The mean of the library's `sampled_terms`."""
    logs, total = np.empty((2, SAMPLES)), 0.0
    for row in range(2):
        table = sampling_table(theta)
        sampled_variation._fill_log_ratios(
            logs[row], seed, row * SAMPLES, table, center, true_center, theta, true_theta
        )
        for n in range(SAMPLES):
            logs[row, n] += -at_center if row else at_center
        center, theta, true_center, true_theta = true_center, true_theta, center, theta
    for term in sampled_variation._mean_gaps(logs):
        total += term
    return total / SAMPLES
