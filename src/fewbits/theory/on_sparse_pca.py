"""The bounds on finding the correlated pair (Shamir 2014, section 4.3)."""

import math
from dataclasses import replace

from fewbits.theory import information, shamir
from fewbits.theory.bound import Bound, Case, Role
from fewbits.theory.conditions import holds_only
from fewbits.theory.on_hide_and_seek import sparse_fano, sparse_theorem_6


def _spiky(case: Case) -> tuple[int, float]:
    """The coordinates in use, and the bias."""
    given = case.parameters
    holds_only(given["family"] == "spiky", "it needs the spiky family")
    return given["active"] or given["dim"], given["bias"]


def _over_pairs(case: Case) -> Case:
    dim, bias = _spiky(case)
    return replace(case, parameters={"dim": math.comb(dim, 2), "bias": bias})


def _pair_fano(case: Case) -> float:
    if case.parameters["family"] == "spiky":
        return sparse_fano(_over_pairs(case))
    correlation = 2 * case.parameters["bias"]
    nats = -math.log1p(-(correlation**2)) / 2 if correlation < 1 else math.inf
    return information.fano(math.comb(case.parameters["dim"], 2), case.instances * nats)


def _theorem_5(case: Case) -> float:
    (dim, bias), bits = _spiky(case), case.budget
    return shamir.theorem_5(
        dim=dim, bias=bias, bits=bits, steps=case.steps, batch=case.batch, memory=case.memory
    )


def _theorem_5_plug_in(case: Case) -> float:
    dim, bias = _spiky(case)
    holds_only(case.protocol == "plug-in", "it speaks of plug-in only")
    return shamir.theorem_5_plug_in(dim=dim, bias=bias, instances=case.instances)


SPARSE_PCA = (
    Bound(
        "Fano",
        "success",
        Role.LIMIT,
        "kl(success ‖ 1/pairs) ≤ samples × an instance's divergence from no correlation",
        _pair_fano,
    ),
    Bound(
        "Theorem 5",
        "success",
        Role.LIMIT,
        "success ≤ 3/pairs + 11·√(bits·⌈samples/(2·pairs)⌉/pairs)",
        _theorem_5,
    ),
    Bound(
        "Theorem 6",
        "success",
        Role.LIMIT,
        "success ≤ 3/pairs + 11·√(steps·bits/pairs); for a learner, Theorem 7 first joins steps",
        lambda case: sparse_theorem_6(_over_pairs(case)),
    ),
    Bound(
        "Theorem 5, plug-in",
        "success",
        Role.GUARANTEE,
        "success of plug-in ≥ 1 − dim²·exp(−samples·τ²/6), where τ = 2·bias/(dim − 1)",
        _theorem_5_plug_in,
    ),
)
