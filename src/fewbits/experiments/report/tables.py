"""The page's tables, as text."""

from collections.abc import Callable
from dataclasses import dataclass

from fewbits.experiments.report.overlays import least_needed
from fewbits.experiments.report.rows import Row, Rows, thinned
from fewbits.experiments.report.series import axes, split, telling
from fewbits.experiments.report.wording import NOTHING, amount, interval, setting
from fewbits.theory import best_limit, best_need

RELIABLE = 0.9
"""The success that counts as solved, where no search has set a target."""
_MOST_LEADING, _MOST_FITTED, _MOST_ROWS = 20, 60, 300
_TEXT = ("protocol", "limit from", "note", "most named", "quantity", "against", "metric")


@dataclass(frozen=True)
class Table:
    columns: dict[str, bool]
    """Whether each holds numbers."""
    rows: list[list[str]]
    caption: str


def _table(
    names: list[str],
    rows: list[Row],
    cells: Callable[[Row], dict[str, str]],
    most: int,
    caption: str,
    file: str,
) -> Table:
    """Columns that would be empty are left out."""
    lines = []
    for row in thinned(rows, most):
        line = {"protocol": row["protocol"], **{name: setting(row.get(name)) for name in names}}
        lines.append(line | {f"{k} " if k in line else k: text for k, text in cells(row).items()})
    kept = [name for name in lines[0] if any(line[name] != NOTHING for line in lines)]
    if len(lines) < len(rows):
        caption += f" These are {len(lines):,} of {len(rows):,} rows; {file} has them all."
    columns = {name: name not in _TEXT for name in kept}
    return Table(columns, [[line[name] for name in kept] for line in lines], caption.strip())


def _with_bits(names: list[str], *more: str) -> list[str]:
    return list(dict.fromkeys(["bits", *names, *more]))


def _times(ratio: float | None) -> str:
    return f"{amount(ratio)}×" if ratio else NOTHING


def leading(study: Rows) -> Table:
    return _searches(study, study.question.vary) if study.question else _ends(study)


def _searches(study: Rows, vary: str) -> Table:
    def cells(row: Row) -> dict[str, str]:
        bound, least = least_needed(study, row) or (None, None)
        crossed = row["outcome"] == "crossed"
        return {
            f"{vary} needed": amount(row["needed"]),
            "95% interval": interval(row),
            "limit": amount(least),
            "limit from": bound.name if bound else NOTHING,
            "gap": _times(row["needed"] / least if crossed and least else None),
            "bits used": NOTHING if vary == "bits" else setting(row["bits_used"]),
            "note": row["note"] or NOTHING,
        }

    names = _with_bits(telling(study, study.searches))
    table = _table(names, study.searches, cells, _MOST_FITTED, "", "thresholds.parquet")
    meaning = "The limit is the least that theory allows, and the gap is the need over the limit."
    return _explained(table, "limit", meaning)


def _explained(table: Table, column: str, meaning: str) -> Table:
    caption = f"{meaning} {table.caption}" if column in table.columns else table.caption
    return Table(table.columns, table.rows, caption.strip())


def _point_cells(study: Rows, row: Row) -> dict[str, str]:
    bound, limit = best_limit(study.case(row), row["metric"]) or (None, None)
    named = row["answer"] and f"{row['answer']} ({row['answer_share']:.0%})"
    return {
        row["metric"]: amount(row["mean"]),
        "95% interval": interval(row),
        "trials": setting(row["trials"]),
        "most named": named or NOTHING,
        "bits used": setting(row["bits_used"]),
        "limit": amount(limit),
        "limit from": bound.name if bound else NOTHING,
    }


def _ends(study: Rows) -> Table:
    """All of a small grid. Of a larger one, the point of each curve that matters most."""
    metric, rows, caption = study.metrics[0], study.results, ""
    names = _with_bits(telling(study, rows))
    if len(rows) > _MOST_LEADING:
        x, curves = next(iter(axes(study, rows)), (None, split(study, rows, None)))
        if metric == "success" and x in ("samples", "steps", "bits"):
            solved = ([row for row in c.rows if row["mean"] >= RELIABLE] for c in curves)
            rows = [own[0] if own else curve.rows[-1] for own, curve in zip(solved, curves)]
            caption = f"Each curve's first point with success {RELIABLE}, or else its last."
        elif x:
            rows, caption = [curve.rows[-1] for curve in curves], f"Each curve at its largest {x}."

    def cells(row: Row) -> dict[str, str]:
        return _point_cells(study, row) | {"gap": _times(_gap(study, row))}

    table = _table(names, rows, cells, _MOST_LEADING, caption, "summary.parquet")
    gap = "the steps taken over the least that theory allows for that success"
    gap = gap if metric == "success" else "the mean over the limit"
    return _explained(table, "gap", f"The limit is the best that theory allows; the gap is {gap}.")


def _gap(study: Rows, row: Row) -> float | None:
    case = study.case(row)
    if row["metric"] != "success":
        best = best_limit(case, row["metric"])
        return best and row["mean"] / best[1]
    # Near chance, or with no failure seen, a success rate says little of the steps that it takes.
    need = best_need(case, row["mean"]) if 0.1 <= row["mean"] < 1 else None
    return case.steps / need[1] if need and need[1] > 1 else None


def exponents(study: Rows) -> Table | None:
    rows = study.findings.exponents.to_pylist()

    def cells(row: Row) -> dict[str, str]:
        return {
            "quantity": f"{study.question.vary} needed" if study.question else row["quantity"],
            "against": row["against"],
            "exponent": amount(round(row["exponent"], 2)),
            "95% interval": " to ".join(amount(round(row[end], 2)) for end in ("low", "high")),
            "points": setting(row["points"]),
            "note": NOTHING if row["power_law"] else "an average: the line bends",
        }

    if not rows:
        return None
    names = telling(study, study.results)
    caption = "Slopes on log axes: an exponent of −1 means that twice as much halves the quantity."
    return _table(names, rows, cells, _MOST_FITTED, caption, "exponents.parquet")


def points(study: Rows, metric: str) -> Table:
    rows = study.points[metric]
    names = _with_bits(telling(study, rows), "steps")
    return _table(
        names, rows, lambda row: _point_cells(study, row), _MOST_ROWS, "", "summary.parquet"
    )
