"""The bounds and rates on learning a Mallows model."""

import json
import math
from functools import lru_cache
from typing import Any

import numpy as np

from fewbits.rankings import Mallows
from fewbits.rankings.blocks import Partition
from fewbits.theory import mallows
from fewbits.theory.bound import Bound, Case, Role
from fewbits.theory.conditions import holds_only


def _partition(case: Case) -> Partition:
    return Partition.of(case.parameters["blocks"], case.parameters["items"])


def _counts(case: Case) -> dict[str, int]:
    return {"blocks": len(_partition(case)), "rankings": case.instances}


def _model(case: Case) -> Mallows:
    return _made(json.dumps([case.parameters[name] for name in ("items", "phi", "blocks")]))


@lru_cache(maxsize=16)
def _made(description: str) -> Mallows:
    items, phi, blocks = json.loads(description)
    return Mallows(np.arange(items), np.full(len(Partition.of(blocks, items)), phi), blocks)


def _hidden_center(case: Case) -> dict[str, Any]:
    holds_only(not case.parameters["known_center"], "the center is known")
    phi = np.ravel(case.parameters["phi"])
    holds_only(len(set(phi)) == 1, "it needs one spread")
    return {"items": case.parameters["items"], "phi": float(phi[0]), "rankings": case.instances}


def _center_guarantee(case: Case) -> float:
    method, search = case.protocol_parameters.get("method"), _hidden_center(case)
    # With blocks, the likeliest center need not follow the majorities.
    follows = method == "majority" or (method == "likelihood" and len(_partition(case)) == 1)
    holds_only(
        case.protocol == "pair-counts" and follows,
        "it speaks of pair-counts, by majority or by the likelihood of one block",
    )
    return mallows.center_guarantee(**search)


def _exact_fit(case: Case) -> Case:
    """The case, if the protocol's answer is the likeliest spreads around the true center."""
    holds_only(case.parameters["known_center"], "it needs a known center")
    width = (case.instances * math.comb(case.parameters["items"], 2)).bit_length()
    roomy = case.protocol == "block-sums" and case.budget >= len(_partition(case)) * width
    holds_only(
        case.protocol == "pair-counts" or roomy,
        "it speaks of pair-counts, and of block-sums with bits to spare",
    )
    return case


MALLOWS = (
    Bound(
        "adjacent pairs",
        "success",
        Role.LIMIT,
        "success ≤ (the chance that a majority orders two neighbours rightly)^⌊items/2⌋",
        lambda case: mallows.center_ceiling(**_hidden_center(case)),
    ),
    Bound(
        "majority",
        "success",
        Role.GUARANTEE,
        "success ≥ 1 − Σ (4p(1 − p))^(samples/2) over pairs, with p the chance of a swap",
        _center_guarantee,
    ),
    Bound(
        "Chernoff",
        "phi_error",
        Role.GUARANTEE,
        "phi_error ≤ the root mean square that tails of exp(−samples·KL) allow (Theorem 4)",
        lambda case: mallows.spread_guarantee(_model(_exact_fit(case)), rankings=case.instances),
    ),
    Bound(
        "Theorem 13",
        "phi_error",
        Role.RATE,
        "phi_error ∝ √(blocks/(samples × the smallest block's size))",
        lambda case: mallows.spread_rate(
            **_counts(case), smallest=int(_partition(case).sizes.min())
        ),
    ),
    Bound(
        "Chernoff",
        "kl",
        Role.GUARANTEE,
        "kl ≤ (1 + ln 2)·blocks/samples (Theorem 4)",
        lambda case: mallows.kl_guarantee(**_counts(_exact_fit(case))),
    ),
    Bound(
        "Theorem 15",
        "kl",
        Role.RATE,
        "kl ∝ blocks/samples, once the center is found",
        lambda case: mallows.kl_rate(**_counts(case)),
    ),
    Bound(
        "Theorem 15",
        "total_variation",
        Role.RATE,
        "total_variation ∝ √(blocks/samples), once the center is found",
        lambda case: math.sqrt(mallows.kl_rate(**_counts(case))),
    ),
)
