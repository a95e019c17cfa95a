"""The bounds on regret (Shamir 2014, section 4.1)."""

import math

from fewbits.theory import information, shamir
from fewbits.theory.bound import Bound, Case, Role
from fewbits.theory.conditions import holds_only


def _arms(case: Case) -> tuple[int, float]:
    holds_only(case.parameters["means"] is None, "it needs one hidden arm, not a list of means")
    return case.parameters["dim"], case.parameters["bias"]


def _regret_floor(case: Case) -> float:
    # With a batch only Fano's part holds, and acting on every instance could only help.
    (dim, bias), bits = _arms(case), case.bits if case.batch == 1 else None
    return information.regret_floor(dim=dim, bias=bias, bits=bits, steps=case.instances)


def _theorem_4(case: Case) -> float:
    (dim, bias), bits = _arms(case), case.budget
    holds_only(case.batch == 1, "it needs batch = 1")
    own = shamir.theorem_4_bias(dim=dim, bits=bits, steps=case.steps)
    # The proof has this much to spare, so that a study can round the bias.
    holds_only(math.isclose(bias, own, rel_tol=1e-3), "it holds at the bias of its proof only")
    return shamir.theorem_4(dim=dim, bits=bits, steps=case.steps)


_FLOOR = "regret ≥ bias·Σₜ (1 − the most success after t steps, by the sharper bound and Fano)"
_THEOREM_4 = "regret ≥ 0.00037·min(steps/4, √(dim·steps/bits))"
EXPERTS = (
    Bound("regret floor", "regret", Role.LIMIT, _FLOOR, _regret_floor),
    Bound("Theorem 4", "regret", Role.LIMIT, _THEOREM_4, _theorem_4),
)
