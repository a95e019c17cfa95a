"""What each bound has to say about a study, and which results are too good to be true."""

from collections import Counter
from dataclasses import dataclass

from fewbits.experiments.report.rows import Row, Rows, thinned
from fewbits.experiments.report.series import grouped, telling
from fewbits.experiments.report.wording import amount, described, interval
from fewbits.theory import Bound, Case, NotCoveredError, Role, best_limit, bounds
from fewbits.theory.leaks import FALSE_ALARMS, chance_if_honest

_MOST_POINTS = 400


@dataclass(frozen=True)
class Verdict:
    bound: Bound
    said: list[str]


def verdicts(study: Rows) -> list[Verdict]:
    found = []
    for metric, rows in study.points.items():
        cases = [study.case(row) for row in thinned(rows, _MOST_POINTS)]
        points = "sampled " * (len(cases) < len(rows)) + "point" + "s" * (len(cases) > 1)
        for bound in bounds(study.facts.problem, metric):
            said = [
                f"{verb} at {count:,} of {len(cases):,} {points}{why}."
                for (verb, why), count in Counter(_status(bound, c) for c in cases).most_common()
            ]
            found.append(Verdict(bound, said))
    return found


def _status(bound: Bound, case: Case) -> tuple[str, str]:
    if bound.informative(case) is not None:
        return "Applies", ""
    try:
        bound(case)
    except NotCoveredError as reason:
        return "Does not apply", f": {reason}"
    return "Vacuous", ""


def leaks(study: Rows) -> list[str]:
    """A sentence for each protocol that significantly beats a limit, on its clearest case."""
    checks = sum(map(len, study.points.values()))
    found = []
    for metric, rows in study.points.items():
        if not any(bound.role is Role.LIMIT for bound in bounds(study.facts.problem, metric)):
            continue
        beaten = [
            (chance, row, bound, limit)
            for row, bound, limit in _past_their_limits(study, metric)
            if (chance := _chance(bound, study.case(row), row)) < FALSE_ALARMS / checks
        ]
        names = telling(study, rows) if beaten else []
        for own in grouped(beaten, lambda entry: entry[1]["protocol"]).values():
            _, row, bound, limit = min(own, key=lambda entry: entry[0])
            who = described({name: row[name] for name in names}, row["protocol"])
            more = f" It beats a limit at {len(own):,} points." if len(own) > 1 else ""
            found.append(
                f"{who} has {metric} {amount(row['mean'])} ({interval(row)}), where the limit is "
                f"{amount(limit)} ({bound.name}).{more}"
            )
    return found


def _chance(bound: Bound, case: Case, row: Row) -> float:
    margin = (row["high"] - row["low"]) / 2
    return chance_if_honest(bound, case, row["mean"], margin, row["trials"])


def _past_their_limits(study: Rows, metric: str) -> list[tuple[Row, Bound, float]]:
    """The points whose whole interval is past the limit. No other comes near being a leak."""
    names, found = ["protocol", *study.settings("steps")], []
    for curve in grouped(study.points[metric], lambda row: tuple(map(row.get, names))).values():
        # More steps allow more success, so a limit just computed clears most later points too.
        allowed = 0.0
        for row in sorted(curve, key=lambda row: row["steps"]):
            if metric == "success" and row["low"] <= allowed:
                continue
            bound, allowed = best_limit(study.case(row), metric) or (None, 1.0)
            if bound and bound.better(row["low" if metric == "success" else "high"], allowed):
                found.append((row, bound, allowed))
    return found
