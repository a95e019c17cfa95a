"""The theory that is drawn beside a panel's curves."""

import math
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from fewbits.experiments.report.chart import Line, Look
from fewbits.experiments.report.rows import Row, Rows, thinned
from fewbits.experiments.report.series import Series
from fewbits.theory import Bound, Case, NotCoveredError, Role, best_limit, best_need, bounds

_LOOKS = {Role.LIMIT: Look.LIMIT, Role.GUARANTEE: Look.GUARANTEE}
_PLACES = 40


def least_needed(study: Rows, row: Row) -> tuple[Bound, float] | None:
    """For the row of a search, the limit that asks for the most, unless it asks for nothing."""
    asked = study.question
    if asked is None or not study.is_cost(row):
        return None
    best = best_need(study.case(row), asked.target, asked.vary, asked.metric)
    return best if best and best[1] > _nothing(row, asked.vary) else None


def _nothing(row: Row, vary: str) -> float:
    """What a vacuous bound asks for."""
    return float({"bias": 1e-9, "samples": row["batch"]}.get(vary, 1))


def need_limits(study: Rows, curves: list[tuple[str, Series]], x: str | None) -> list[Line]:
    """What the best limit asks for, at each search."""
    found = []
    for number, (label, curve) in enumerate(curves):
        rows = thinned(curve.rows, _PLACES)
        if not x or rows[0][x] is not None:
            best = [least_needed(study, row) for row in rows]
            found.append((label, [row[x] if x else number for row in rows], best))
    return _merged(found)


def every_need(study: Rows, curve: Series, x: str, role: Role) -> Iterator[Line]:
    """What each bound with this role asks for along one curve."""
    asked, rows = study.question, thinned(curve.rows, _PLACES)
    if asked is None:
        return
    for bound in bounds(study.facts.problem, asked.metric):
        needs = [math.nan] * len(rows)
        for number, row in enumerate(rows if bound.role is role else ()):
            with suppress(NotCoveredError):
                needs[number] = bound.needed(study.case(row), asked.target, asked.vary)
        if any(_nothing(row, asked.vary) < need < math.inf for row, need in zip(rows, needs)):
            places = None if rows[0][x] is None else [row[x] for row in rows]
            says = f"enough for {curve.protocol}" if role is Role.GUARANTEE else "at least"
            yield Line(f"{bound.name}: {says}", places, needs, look=_LOOKS[role])


def metric_bounds(
    study: Rows,
    curves: list[tuple[str, Series]],
    metric: str,
    x: str | None,
    span: tuple[float, float] | None,
) -> list[Line]:
    """The best limit, and any guarantee or rate. `span` is the range of a steps or samples axis."""
    limits = []
    others: list[Line] = []
    for number, (label, curve) in enumerate(curves):
        rows = thinned(curve.rows, _PLACES)
        cases = [study.case(row) for row in rows]
        covering = [
            bound
            for bound in bounds(study.facts.problem, metric)
            if any(bound.value(case) is not None for case in cases)
        ]
        if not covering or (x and rows[0][x] is None):
            continue
        places = [row[x] if x else number for row in rows]
        for bound in covering:
            if bound.role is Role.RATE and x and len(rows) > 1:
                others += _slope(bound, label, places, cases, [row["mean"] for row in rows])
        if x and span and not curve.tied and rows[0]["machines"] is None:
            unit = rows[0]["batch"] if x == "samples" else 1
            steps = np.unique(np.ceil(np.geomspace(*span, _PLACES) / unit - 1e-9)).astype(int)
            places = (steps * unit).tolist()
            cases = [cases[0].having("steps", count) for count in steps.tolist()]
        limits.append((label, places, [best_limit(case, metric) for case in cases]))
        for bound in covering:
            if bound.role is Role.GUARANTEE:
                values = [_said(bound, case) for case in cases]
                if not all(map(math.isnan, values)):
                    name = f"guarantee: {bound.name}"
                    others.append(Line(name, places, values, look=Look.GUARANTEE, like=label))
    return _merged(limits) + others


def _said(bound: Bound, case: Case) -> float:
    value = bound.informative(case)
    return math.nan if value is None else value


def _slope(
    bound: Bound, label: str, places: list[float], cases: list[Case], means: list[float]
) -> Iterator[Line]:
    """A rate has no constant, so it is drawn through the curve's last point."""
    rates = [_said(bound, case) for case in cases]
    if len(set(rates)) > 1 and 0 < means[-1] / rates[-1] < math.inf:
        values = [rate * means[-1] / rates[-1] for rate in rates]
        yield Line(f"slope: {bound.name}", places, values, look=Look.RATE, like=label)


def _merged(found: list[tuple[str, list[float], list[tuple[Bound, float] | None]]]) -> list[Line]:
    """A limit that several curves share is drawn once. Unless all do, it takes a colour."""
    curves: list[tuple[str, dict[float, float]]] = []
    for label, places, best in found:
        # Where a curve has no limit to draw, it must not come by another's.
        own = {x: pair[1] if pair else math.inf for x, pair in zip(places, best)}
        if twin := next((curve for _, curve in curves if _agree(curve, own)), None):
            twin |= own
        else:
            curves.append((label, own))
    lines = []
    for label, curve in curves:
        if places := sorted(x for x in curve if curve[x] < math.inf):
            values, like = [curve[x] for x in places], label if len(curves) > 1 else None
            lines.append(Line("best limit", places, values, look=Look.LIMIT, like=like))
    return lines


def _agree(first: dict[float, float], second: dict[float, float]) -> bool:
    shared = first.keys() & second.keys()
    return len(shared) >= min(len(first), len(second), 2) and all(
        first[x] == second[x] for x in shared
    )
