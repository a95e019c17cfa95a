"""What `fewbits rankings fit` prints."""

import json
import math
from typing import Any

import numpy as np

from fewbits.rankings.result import Fit

_MOST_ROWS = 50


def print_json(fit: Fit, notes: list[str]) -> None:
    assert fit.sketch is not None
    facts = {
        "center": fit.center_names,
        "phi": fit.phi,
        "intervals": fit.intervals,
        "blocks": fit.blocks,
        "rankings": fit.rankings,
        "items": len(fit.center),
        "distance": fit.distance,
        "certainty": fit.certainty,
        "method": fit.method,
        "optimal": fit.optimal,
        "gap": fit.gap,
        "timed_out": fit.timed_out,
        "unlisted": fit.sketch.unlisted,
        "likelihood": fit.likelihood,
        "log_likelihood": fit.log_likelihood,
        "bic": fit.bic,
        "notes": notes,
    }
    print(json.dumps({key: _plain(value) for key, value in facts.items()}, allow_nan=False))


def _plain(value: Any) -> Any:
    """JSON has no NaN, so a spread that can't be estimated is null."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list):
        return [_plain(part) for part in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_fit(fit: Fit) -> None:
    items = len(fit.center)
    print(f"{fit.rankings:,.15g} rankings of {items:,} items\n")
    chances = [f"{chance:.3f}" for chance in fit.certainty] + [""]
    places = [
        {"place": str(place), "item": _printable(name), "chance ahead of next": chance}
        for place, (name, chance) in enumerate(zip(fit.center_names, chances), 1)
    ]
    _print_rows(places, "item")
    spreads = []
    for block, (phi, (low, high)) in enumerate(zip(fit.phi, fit.intervals)):
        first, last = fit.partition[block][[0, -1]] + 1
        spreads.append(
            {
                "places": f"{first}–{last}" if last > first else str(first),
                "phi": "–" if math.isnan(phi) else f"{phi:.4f}",
                "95% interval": "–" if math.isnan(phi) else f"[{low:.4f}, {high:.4f}]",
            }
        )
    _print_rows(spreads, "places")
    print(f"Total distance {fit.distance:,.15g}. {_standing(fit)}")
    kind = "Log-likelihood" if fit.likelihood == "exact" else "Pairwise log-likelihood"
    print(f"{kind} {fit.log_likelihood:,.1f}, BIC {fit.bic:,.1f}.")


def _printable(name: str) -> str:
    return name if name.isprintable() else repr(name)


def _print_rows(rows: list[dict[str, str]], text: str) -> None:
    from fewbits.cli.output import print_table  # JSON needs no Rich.

    print_table(rows[:_MOST_ROWS], text=(text,))
    print(
        f"… and {len(rows) - _MOST_ROWS:,} more; --json has them all.\n"
        if rows[_MOST_ROWS:]
        else ""
    )


def _standing(fit: Fit) -> str:
    if fit.method == "known":
        return "The center was given."
    if fit.method != "likelihood":
        return f"The center is by the {fit.method} rule."
    if fit.optimal:
        return "The center is proven optimal."
    gap = "" if fit.gap is None else f": another could be up to {fit.gap:,.15g} nearer"
    more = " The time ran out; --time-limit gives it more." if fit.timed_out else ""
    return f"The center is the best found, not proven optimal{gap}.{more}"
