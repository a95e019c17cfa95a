"""The bounds on the bilinear problem (Shamir 2014, section 4.2): hide-and-seek over cells."""

from dataclasses import replace

from fewbits.theory.bound import Bound, Case, Role
from fewbits.theory.on_hide_and_seek import DENSE


def _on_cells(bound: Bound) -> tuple[Bound, Bound]:
    """A bound on hide-and-seek, as bounds on the bilinear problem's two metrics.

    Drawing a row from w and a column from v names the hidden cell with probability wᵢ·vⱼ, and
    the excess risk is 2·bias times the rest.
    """

    def success(case: Case) -> float:
        cells = {"dim": case.parameters["dim"] ** 2, "bias": case.parameters["bias"]}
        return bound.formula(replace(case, parameters=cells))

    def worst(case: Case) -> float:
        return 2 * float(case.parameters["bias"])

    def risk(case: Case) -> float:
        return worst(case) * (1 - success(case))

    side = "≥" if bound.role is Role.LIMIT else "≤"
    said = f"excess_risk {side} 2·bias·(1 − this bound on success)"
    return (
        replace(bound, statement=f"{bound.statement}, with dim² for dim", formula=success),
        Bound(bound.name, "excess_risk", bound.role, said, risk, worst),
    )


BILINEAR = tuple(made for bound in DENSE for made in _on_cells(bound))
