"""The total variation distance between two Mallows models."""

import math
from dataclasses import dataclass

import numpy as np

from fewbits.core.exponentials import exponentials
from fewbits.core.kernel import kernel
from fewbits.rankings.divergence import require_same_items
from fewbits.rankings.geometric import total_log_normalizer
from fewbits.rankings.laws import law_of_sum, window
from fewbits.rankings.model import Mallows
from fewbits.rankings.orders import Floats, Ints, as_count, every_order
from fewbits.rankings.sampled_variation import sampled_terms

_MOST_ITEMS_BY_ENUMERATION = 7
_MOST_OUTCOMES = 2**21
_POINTS_OF_A_WIDE_LAW = 2**17
_MOST_GROUPS = 64
# Stands for an infinite θ, so that θ × 0 is 0. To doubles, exp(−θ) is 0 all the same.
_STEEPEST = 2000.0
_CERTAIN = np.array([[1.0], [0.0]])


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval, which is one point if the value is exact."""

    value: float
    low: float
    high: float

    @property
    def exact(self) -> bool:
        return self.low == self.high


def total_variation(
    p: Mallows, q: Mallows, *, samples: int | None = None, seed: int = 0
) -> Estimate:
    """Exact where that is tractable, and otherwise estimated from `samples` of each model.

    The default is 10,000 samples, and fewer past 5,000 items.
    """
    require_same_items(p, q)
    if samples is None:
        samples = min(max(5 * 10**7 // p.items, 20), 10_000)
    samples, seed = as_count(samples, "samples", least=2), as_count(seed, "seed")
    value = _exactly(p, q)
    if value is None:
        return _by_sampling(p, q, samples, seed)
    value = min(max(value, 0.0), 1.0)
    return Estimate(value, value, value)


def _exactly(p: Mallows, q: Mallows) -> float | None:
    for one, other in ((p, q), (q, p)):
        if one.has_one_spread and one.position_theta[0] == math.inf:
            return -math.expm1(other.log_probability(one.center))
    uniform = any(one.has_one_spread and one.position_theta[0] == 0 for one in (p, q))
    if uniform or p.center.tobytes() == q.center.tobytes():
        return _by_statistics(p.position_theta, q.position_theta)
    if p.items > _MOST_ITEMS_BY_ENUMERATION:
        return None
    orders = every_order(p.items)
    chances = exponentials(p.log_probability(orders), 0.0, 1.0) - exponentials(
        q.log_probability(orders), 0.0, 1.0
    )
    return float(np.abs(chances).sum() / 2)


def _by_statistics(theta_p: Floats, theta_q: Floats) -> float | None:
    """Around one center, positions with the same two spreads matter only through their sum."""
    left, groups = np.arange(len(theta_p)), []
    while len(left):
        p, q = theta_p.item(left[0]), theta_q.item(left[0])
        alike, left = _split_off(left, theta_p, theta_q)
        if len(alike):
            groups.append((p, q, alike))
        if len(groups) > _MOST_GROUPS:
            return None
    spans = []
    for p, q, positions in groups:
        windows = window(p, positions), window(q, positions)
        # Sums outside either window add nothing to the overlap of the two laws.
        widest = max(map(len, windows))
        step = 1 if widest <= _MOST_OUTCOMES else widest // _POINTS_OF_A_WIDE_LAW
        spans.append(range(max(w.start for w in windows), min(w.stop for w in windows), step))
    if not all(spans):
        return 1.0
    halves: tuple[list[int], list[int]] = ([], [])
    outcomes = [1, 1]
    for group in sorted(range(len(groups)), key=lambda group: -len(spans[group])):
        half = int(outcomes[1] < outcomes[0])
        halves[half].append(group)
        outcomes[half] *= len(spans[group])
    if max(outcomes) > _MOST_OUTCOMES:
        return None
    first, second = (_joint([(*groups[g], spans[g]) for g in half]) for half in halves)
    if first is None or second is None:
        return None
    return 1 - _overlap(first, second, second[1].argsort(kind="stable"))


@kernel
def _split_off(positions: Ints, theta_p: Floats, theta_q: Floats) -> tuple[Ints, Ints]:
    """Those with the first one's two spreads, and the others. Neither has any that can't matter."""
    alike, others, found, left = np.empty_like(positions), np.empty_like(positions), 0, 0
    for position in positions:
        spreads = theta_p[position], theta_q[position]
        if position == 0 or spreads[0] == spreads[1]:
            continue
        if spreads == (theta_p[positions[0]], theta_q[positions[0]]):
            alike[found], found = position, found + 1
        else:
            others[left], left = position, left + 1
    return alike[:found], others[:left]


def _joint(groups: list[tuple[float, float, Ints, range]]) -> Floats | None:
    """Two rows: for each combination of the groups' sums, its chance under q, and ln(p/q)."""
    joint = _CERTAIN
    for p, q, positions, span in groups:
        under_q = law_of_sum(q, positions, span)
        # Sums read at steps stand for the others only if both laws are smooth.
        if under_q is None or (span.step > 1 and law_of_sum(p, positions, span) is None):
            return None
        joint = _combined(joint, under_q, p, q, positions, span.start, span.step)
    return joint


@kernel
def _combined(
    joint: Floats, under_q: Floats, p: float, q: float, positions: Ints, start: int, step: int
) -> Floats:
    p, q, once = min(p, _STEEPEST), min(q, _STEEPEST), np.ones(positions[-1] + 1)
    at_zero = 0.0
    for first in range(0, len(positions), 256):  # The difference of two long sums would round more.
        some = positions[first : first + 256]
        at_zero += total_log_normalizer(q, some, once) - total_log_normalizer(p, some, once)
    combined = np.empty((2, joint.shape[1] * len(under_q)))
    for old in range(joint.shape[1]):
        for new in range(len(under_q)):
            outcome = old * len(under_q) + new
            combined[0, outcome] = joint[0, old] * under_q[new]
            combined[1, outcome] = joint[1, old] + at_zero + (q - p) * (start + new * step)
    return combined


@kernel
def _overlap(first: Floats, second: Floats, ascending: Ints) -> float:
    """Σ q·min(1, p/q) over all pairs of an outcome of each. `ascending` sorts the second's p/q."""
    count = len(ascending)
    logs, above, below = np.empty(count), np.zeros(count + 1), np.empty(count)
    for k in range(count):
        logs[k], back = second[1, ascending[k]], count - 1 - k
        above[back] = above[back + 1] + second[0, ascending[back]]
        # The chance under p of the outcomes up to k, over the p/q of outcome k.
        earlier = below[k - 1] * math.exp(logs[k - 1] - logs[k]) if k else 0.0
        below[k] = earlier + second[0, ascending[k]]
    total = 0.0
    for outcome in range(first.shape[1]):
        log = first[1, outcome]
        split = np.searchsorted(logs, -log)
        lesser = below[split - 1] * math.exp(log + logs[split - 1]) if split else 0.0
        total += first[0, outcome] * (above[split] + lesser)
    return total


def _by_sampling(p: Mallows, q: Mallows, samples: int, seed: int) -> Estimate:
    """With an empirical Bernstein interval."""
    terms = sampled_terms(p, q, samples, seed)
    value, log_odds = float(terms.mean()), math.log(4 / 0.05)
    reach = math.sqrt(2 * terms.var(ddof=1) * log_odds / samples) + 7 * log_odds / 3 / (samples - 1)
    return Estimate(value, max(value - reach, 0.0), min(value + reach, 1.0))
