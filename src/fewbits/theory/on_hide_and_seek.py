"""The bounds on naming a hidden coordinate."""

from typing import Any

from fewbits.theory import information, shamir
from fewbits.theory.bound import Bound, Case, Role
from fewbits.theory.conditions import holds_only
from fewbits.theory.exact import largest_count_success


def _hidden(case: Case) -> dict[str, Any]:
    """The search that a case comes down to."""
    given = case.parameters
    holds_only(
        given.get("hidden") is None, "hidden is pinned, and it bounds an average over hidden"
    )
    return {"dim": given["dim"], "bias": given["bias"]}


def _run(case: Case) -> dict[str, Any]:
    return {"bits": case.budget, "steps": case.steps, "batch": case.batch}


def _sharper(case: Case) -> float:
    search, bits = _hidden(case), case.budget
    holds_only(case.batch == 1, "it needs batch = 1")
    return information.sharper_bound(**search, bits=bits, steps=case.steps)


def _theorem_1(case: Case) -> float:
    holds_only(case.protocol == "plug-in", "it speaks of plug-in only")
    return shamir.theorem_1(**_hidden(case), instances=case.instances)


def sparse_fano(case: Case) -> float:
    return information.fano_bound(**_hidden(case), instances=case.instances, sparse=True)


def sparse_theorem_6(case: Case) -> float:
    return shamir.theorem_6(**_hidden(case), **_run(case), memory=case.memory)


DENSE = (
    Bound(
        "exact optimum",
        "success",
        Role.LIMIT,
        "success ≤ that of the largest count, at any budget",
        lambda case: largest_count_success(**_hidden(case), instances=case.instances),
    ),
    Bound(
        "sharper bound",
        "success",
        Role.LIMIT,
        "kl(1/dim ‖ success) ≤ steps·(−ln(1 − 2·bias) − 2·bias)·min(1, 2·bits·ln 2/dim)",
        _sharper,
    ),
    Bound(
        "Fano",
        "success",
        Role.LIMIT,
        "kl(success ‖ 1/dim) ≤ samples·kl(½ + bias ‖ ½), at any budget",
        lambda case: information.fano_bound(**_hidden(case), instances=case.instances),
    ),
    Bound(
        "Theorem 2",
        "success",
        Role.LIMIT,
        "success ≤ 3/dim + 21·√(steps·bias²·bits/dim); with a batch, 14.3·√(batch·2^batch) for 21",
        lambda case: shamir.theorem_2(**_hidden(case), **_run(case)),
    ),
    Bound(
        "Theorem 3",
        "success",
        Role.LIMIT,
        "success ≤ 3/dim + 5·√(samples·min(10·bias·bits/dim, bias²))",
        lambda case: shamir.theorem_3(**_hidden(case), **_run(case)),
    ),
    Bound(
        "Theorem 1",
        "success",
        Role.GUARANTEE,
        "success of plug-in ≥ 1 − 2·dim·exp(−samples·bias²/2)",
        _theorem_1,
    ),
)

SPARSE = (
    Bound(
        "Fano",
        "success",
        Role.LIMIT,
        "kl(success ‖ 1/dim) ≤ samples·kl(½ + bias ‖ ½)/dim, at any budget",
        sparse_fano,
    ),
    Bound(
        "Theorem 6",
        "success",
        Role.LIMIT,
        "success ≤ 3/dim + 11·√(steps·bits/dim); for a learner, Theorem 7 first joins steps",
        sparse_theorem_6,
    ),
)
