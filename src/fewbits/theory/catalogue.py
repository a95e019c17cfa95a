"""Which results speak of which built-in problems."""

from contextlib import suppress

from fewbits.theory import on_bilinear, on_experts, on_hide_and_seek, on_mallows, on_sparse_pca
from fewbits.theory.bound import Bound, Case, Role
from fewbits.theory.conditions import NotCoveredError

_BOUNDS = {
    "hide-and-seek": on_hide_and_seek.DENSE,
    "sparse-hide-and-seek": on_hide_and_seek.SPARSE,
    "sparse-pca": on_sparse_pca.SPARSE_PCA,
    "experts": on_experts.EXPERTS,
    "bilinear": on_bilinear.BILINEAR,
    "mallows": on_mallows.MALLOWS,
}


def bounds(problem: str, metric: str = "success") -> list[Bound]:
    """Every result on this metric of a built-in problem, whether or not it covers a given run."""
    return [bound for bound in _BOUNDS.get(problem, ()) if bound.metric == metric]


def best_limit(case: Case, metric: str = "success") -> tuple[Bound, float] | None:
    """The tightest limit that covers the case and its value, or None if none says anything."""
    best = None
    for bound in bounds(case.problem, metric):
        value = bound.informative(case) if bound.role is Role.LIMIT else None
        if value is not None and (best is None or bound.better(best[1], value)):
            best = bound, value
    return best


def best_need(
    case: Case, target: float, vary: str = "steps", metric: str = "success"
) -> tuple[Bound, float] | None:
    """The limit that asks for the most `vary`, and how much, or None if none covers the case."""
    needs = []
    for bound in bounds(case.problem, metric):
        if bound.role is Role.LIMIT:
            with suppress(NotCoveredError):
                needs.append((bound, bound.needed(case, target, vary)))
    return max(needs, key=lambda pair: pair[1], default=None)
