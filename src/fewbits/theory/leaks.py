"""Whether a result is too good for a limit that covers it."""

import math

from fewbits.theory.bound import Bound, Case, Role
from fewbits.theory.information import bernoulli_kl

FALSE_ALARMS = 1e-4
"""The chance that a study of honest protocols is flagged anywhere."""


def chance_if_honest(bound: Bound, case: Case, mean: float, margin: float, trials: int) -> float:
    """The most chance of so good a mean from a protocol that keeps within the limit.

    `margin` is half the width of the mean's 95% interval.
    """
    from scipy.special import betainc, stdtr, stdtrit

    limit = bound.value(case) if bound.role is Role.LIMIT else None
    if limit is None or not bound.better(mean, limit):
        return 1.0
    if bound.metric == "success":
        hits = round(mean * trials)
        return float(betainc(hits, trials - hits + 1, limit))
    if bound.worst is not None:
        worst = bound.worst(case)
        return math.exp(-trials * bernoulli_kl(max(mean, 0.0) / worst, limit / worst))
    if trials == 1 or math.isclose(mean, limit):
        return 1.0
    error = margin / stdtrit(trials - 1, 0.975)
    student = float(stdtr(trials - 1, (mean - limit) / error)) if error else 0.0
    # Trials that happen to agree show no spread, but all of them may just have been lucky.
    return max(student, 0.5**trials)
