"""Bounds that compare what a success rate takes, in nats, with what a run can gather."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from fewbits.theory.conditions import check_run, holds_only

_REGRET_LEVELS = 2000


def bernoulli_kl(p: float, q: float) -> float:
    """The divergence, in nats, of a coin with chance p from one with chance q."""
    if p != q and q in (0, 1):
        return math.inf
    heads = p * math.log(p / q) if p > 0 else 0.0
    return heads + ((1 - p) * (math.log1p(-p) - math.log1p(-q)) if p < 1 else 0.0)


def sharper_bound(*, dim: int, bias: float, bits: int, steps: int) -> float:
    """The most success at hide-and-seek with one instance a step: see docs/theory.md."""
    check_run(dim, bias, bits, steps)
    holds_only(bias < 0.5, "it needs bias < ½")
    return _sharper(dim, steps * _nats_a_message(dim, bias, bits))


@lru_cache(maxsize=4096)
def _sharper(dim: int, nats: float) -> float:
    return _most_success(lambda success: bernoulli_kl(1 / dim, success), nats, dim)


def fano_bound(*, dim: int, bias: float, instances: int, sparse: bool = False) -> float:
    """The most success at hide-and-seek at any budget. A `sparse` instance shows one coordinate."""
    check_run(dim, bias, None, instances)
    return fano(dim, instances * _nats_a_sign(bias) / (dim if sparse else 1))


@lru_cache(maxsize=4096)
def fano(choices: int, nats: float) -> float:
    """The most success at naming one of equally likely choices, from so much information."""
    return _most_success(lambda success: bernoulli_kl(success, 1 / choices), nats, choices)


def regret_floor(*, dim: int, bias: float, bits: int | None, steps: int) -> float:
    """The least pseudo-regret when one of `dim` arms leads by `bias`. `bits` may be None.

    Each action is a guess at that arm. So for every p, the first n(p) actions are right with a
    chance below p, where n(p) is what the two bounds above say that p needs.
    """
    check_run(dim, bias, bits, steps)
    if _nats_a_sign(bias) == 0:
        return 0.0
    # The left end of each slice, so that the sum stays below the integral over p.
    p, width = np.linspace(1 / dim, 1, _REGRET_LEVELS, endpoint=False, retstep=True)
    right, wrong = np.log(p * dim), np.log((1 - p) / (1 - 1 / dim))
    needed = (p * right + (1 - p) * wrong) / _nats_a_sign(bias)
    if bits is not None and bias < 0.5:
        taken = -right / dim - (1 - 1 / dim) * wrong
        rate = _nats_a_message(dim, bias, bits)
        needed = np.maximum(needed, taken / rate if rate else steps)
    return bias * float(width * np.clip(needed, 0, steps).sum())


def _nats_a_sign(bias: float) -> float:
    """kl(½ + bias ‖ ½), in a form that does not cancel at a small bias."""
    if bias == 0.5:
        return math.log(2)
    return math.log1p(-4 * bias**2) / 2 + 2 * bias * math.atanh(2 * bias)


def _nats_a_message(dim: int, bias: float, bits: int) -> float:
    return (-math.log1p(-2 * bias) - 2 * bias) * min(1, 2 * bits * math.log(2) / dim)


def _most_success(takes: Callable[[float], float], nats: float, dim: int) -> float:
    """By bisection, from above. SciPy's root finders take longer to import than a small study."""
    low, high = 1 / dim, 1.0
    while high - low > 1e-12 * high:
        middle = (low + high) / 2
        low, high = (middle, high) if takes(middle) < nats else (low, middle)
    return high
