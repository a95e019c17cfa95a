"""Which figures a study gets."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace

from fewbits.experiments.findings import MEASURED
from fewbits.experiments.report.chart import Chart, Line, Look
from fewbits.experiments.report.overlays import every_need, metric_bounds, need_limits
from fewbits.experiments.report.rows import Row, Rows, thinned
from fewbits.experiments.report.series import Panels, Series, arranged, axes, grouped, split
from fewbits.experiments.report.wording import listed
from fewbits.theory import Role

_MOST_POINTS = 300
_MOST_AXES, _MOST_ON_FURTHER_AXES = 3, 60
_REACH, _STRETCH = 12, 1.4
_MEANINGS = {
    Look.LIMIT: "A curve passes its dotted limit only by chance. Where limits differ, each has the "
    "colour of a curve that it covers.",
    Look.GUARANTEE: "A guarantee is the worst that theory allows the protocol of its colour.",
    Look.RATE: "A slope has no constant, and is drawn through the last point.",
    Look.BEYOND: "A triangle is a search that found only that more is needed.",
}


def charts(study: Rows) -> list[Chart]:
    """The one that answers the study's question comes first. Each name is a safe file name."""
    found = [*_needs(study), *_metrics(study), *_over_time(study), *_budget(study)]
    named: dict[str, Chart] = {}
    for chart in found:
        name = re.sub(r"[^0-9a-z_]+", "-", chart.name.lower()).strip("-")[:60] or "figure"
        while name in named:
            name += "_"
        named[name] = replace(chart, name=name)
    return list(named.values())


def _line(label: str, rows: list[Row], places: list[float] | None, y: str) -> Line:
    def column(name: str, unknown: float) -> list[float]:
        return [unknown if row[name] is None else row[name] for row in rows]

    ends = column("low", -math.inf), column("high", math.inf)
    look = Look.BASELINE if rows[0].get("baseline") else Look.MEASURED
    return Line(label, places, column(y, math.nan), *ends, look)


def _lines(curves: list[tuple[str, Series]], x: str | None, y: str) -> Iterator[Line]:
    for number, (label, curve) in enumerate(curves):
        rows = thinned(curve.rows, _MOST_POINTS)
        places = [row[x] if x else number for row in rows]
        if None not in places:
            yield _line(label, rows, places, y)
        elif len(rows) == 1:
            yield _line(label, rows, None, y)
        else:
            known = [row for row in rows if x and row[x] is not None]
            yield _line(label, known, [place for place in places if place is not None], y)


def _caption(curves: list[Series], panels: Panels, drawn: dict[str, list[Line]]) -> str:
    shown = {id(curve) for panel in panels.values() for _, curve in panel}
    looks = {line.look for lines in drawn.values() for line in lines}
    said = ["Bars and bands are 95% intervals."]
    if tied := dict.fromkeys(name for curve in curves for name in curve.tied):
        which = "each curve" if all(curve.tied == [*tied] for curve in curves) else "some curves"
        said.append(f"Along {which}, {listed(tied)} change{'s' * (len(tied) == 1)} too.")
    said += [meaning for look, meaning in _MEANINGS.items() if look in looks]
    rounds = (0 < (row["machines"] or 0) < (row["steps"] or 0) for c in curves for row in c.rows)
    if Look.LIMIT in looks and any(rounds):
        said.append("No limit is applied to machines that speak more than once.")
    if len(shown) < len(curves):
        said.append(f"It shows {len(shown):,} of {len(curves):,} series, evenly chosen.")
    return " ".join(said)


def _views(study: Rows, rows: list[Row]) -> list[tuple[str | None, list[Series]]]:
    """The best axis, then any other along which there is a curve to see."""
    options = axes(study, rows)
    if not options:
        return [(None, split(study, rows, None))]
    further = [(x, curves) for x, curves in options[1:] if _is_new_curve(curves)]
    return [options[0], *further[: _MOST_AXES - 1]]


def _is_new_curve(curves: list[Series]) -> bool:
    few = len(curves) <= _MOST_ON_FURTHER_AXES
    return few and any(len(curve.rows) > 2 and not curve.tied for curve in curves)


def _needs(study: Rows) -> Iterator[Chart]:
    if not (asked := study.question):
        return
    label = f"{asked.vary} for {asked.metric} {asked.target:g}"
    for number, (x, curves) in enumerate(_views(study, study.searches)):
        panels = arranged(curves, dots=x is None)
        drawn = {
            title: [*_with_open_ends(_lines(shown, x, "needed")), *need_limits(study, shown, x)]
            for title, shown in panels.items()
        }
        name, title = f"needed_by_{x}" if number else "needed", f"What is needed{_against(x)}"
        chart = Chart(name, title, x, label, drawn, _caption(curves, panels, drawn), log_y=True)
        yield chart
        if x and not number:
            yield from _every_bound(study, chart, curves, x)


def _with_open_ends(lines: Iterator[Line]) -> Iterator[Line]:
    """Where a search found no crossing, a triangle stands for its interval."""
    for line in lines:
        missing = [math.isnan(y) for y in line.y]
        yield replace(line, low=[math.nan if gap else low for gap, low in zip(missing, line.low)])
        beyond = [low if gap else math.nan for gap, low in zip(missing, line.low)]
        if any(0 < low < math.inf for low in beyond):
            yield Line("more is needed", line.x, beyond, look=Look.BEYOND, like=line.label)


def _every_bound(study: Rows, needs: Chart, curves: list[Series], x: str) -> Iterator[Chart]:
    """The curve that needs the least, with each bound on it."""

    def size(curve: Series) -> tuple[bool, int, float]:
        logs = [math.log(row["needed"]) for row in curve.rows if row["needed"]]
        return curve.baseline, -len(logs), sum(logs)

    best = min((curve for curve in curves if curve.rows[0][x] is not None), key=size)
    theory = [*every_need(study, best, x, Role.LIMIT)]
    shown = [best]
    for curve in [best, *(curve for curve in curves if curve.baseline and curve is not best)]:
        settings = curve.settings.items()
        same = all(best.settings.get(n, v) == v for n, v in settings if n != "bits")
        if same and (promised := [*every_need(study, curve, x, Role.GUARANTEE)]):
            theory += promised
            shown += [curve] * (curve is not best)
    if len(theory) > 1:
        lines = [*_with_open_ends(_lines([(c.label, c) for c in shown], x, "needed")), *theory]
        caption = f"The dotted limits are on {best.label}. A line ends where its conditions do."
        yield replace(
            needs, name="bounds", title="Every bound", panels={"": lines}, caption=caption
        )


def _metrics(study: Rows) -> Iterator[Chart]:
    asked = study.question
    for rank, metric in enumerate(study.metrics):
        rows = study.points[metric]
        if asked:
            rows = _near_crossings(study, rows, asked.vary)
        views = [(asked.vary, split(study, rows, asked.vary))] if asked else _views(study, rows)
        for number, (x, curves) in enumerate(views[: None if rank == 0 else 1]):
            panels, span = arranged(curves, dots=x is None), None
            if x in ("steps", "samples"):
                span = min(row[x] for row in rows), max(row[x] for row in rows)
            drawn = {
                title: [*_lines(shown, x, "mean"), *metric_bounds(study, shown, metric, x, span)]
                for title, shown in panels.items()
            }
            yield Chart(
                f"{metric}_by_{x}" if number else metric,
                f"{metric}{_against(x)}",
                x,
                metric,
                drawn,
                _caption(curves, panels, drawn),
                y_range=(0, 1) if metric in study.facts.proportions and _shares(rows) else None,
                target=asked.target if asked and asked.metric == metric else None,
            )


def _near_crossings(study: Rows, rows: list[Row], vary: str) -> list[Row]:
    """A search glances at far values, and crowds the near ones. Keep the surest of each stretch."""
    kept = []
    for number, visited in grouped(rows, lambda row: row["search"]).items():
        ended = study.searches[number]
        middle = ended["needed"] or ended["low"] or ended["high"] or visited[-1][vary]
        near = [row for row in visited if 1 / _REACH <= row[vary] / middle <= _REACH] or visited
        stretches = grouped(near, lambda row: round(math.log(row[vary], _STRETCH)))
        kept += [max(own, key=lambda row: row["trials"]) for own in stretches.values()]
    return kept


def _shares(rows: list[Row]) -> bool:
    return all(0 <= row["mean"] <= 1 for row in rows)


def _against(x: str | None) -> str:
    return f", against {x}" if x else ""


def _over_time(study: Rows) -> Iterator[Chart]:
    table = study.findings.curves
    for metric in dict.fromkeys(table["metric"].to_pylist()):
        curves = split(study, study.points[metric], "steps")
        longest = [replace(curve, rows=curve.rows[-1:], tied=[]) for curve in curves]
        panels = arranged(longest)
        wanted = {curve.rows[0]["point"] for shown in panels.values() for _, curve in shown}
        chosen = table.filter([point in wanted for point in table["point"].to_pylist()])
        measured = chosen.select(["protocol", *MEASURED["curves"]]).to_pylist()
        rows = [row for row in measured if row["metric"] == metric]
        marks = grouped(rows, lambda row: (row["protocol"], row["point"]))
        drawn: dict[str, list[Line]] = {}
        for title, shown in panels.items():
            drawn[title] = []
            for label, curve in shown:
                own = marks[curve.protocol, curve.rows[0]["point"]]
                drawn[title].append(_line(label, own, [row["step"] for row in own], "mean"))
        caption = f"The longest run of each series. {_caption(longest, panels, drawn)}"
        name, title = f"{metric}_over_time", f"{metric} over time"
        yield Chart(name, title, "step", metric, drawn, caption, log_x=False, log_y=False)


def _budget(study: Rows) -> Iterator[Chart]:
    visited = (row for rows in study.points.values() for row in rows)
    crossings = [row for row in study.searches if row["bits"] and row["bits_used"] is not None]
    rows = crossings or [row for row in visited if row["bits"] is not None]
    lines = []
    by_protocol = grouped(rows, lambda row: row["protocol"])
    for protocol in thinned(list(by_protocol), 16):
        budgets = sorted(grouped(by_protocol[protocol], lambda row: row["bits"]).items())
        budgets = thinned(budgets, _MOST_POINTS)
        shares = [[100 * row["bits_used"] / bits for row in own] for bits, own in budgets]
        low, high = list(map(min, shares)), list(map(max, shares))
        lines.append(Line(protocol, [bits for bits, _ in budgets], high, low, high))
    if lines:
        x_label: str | None = "bits allowed"
        if len({row["bits"] for row in rows}) == 1:
            x_label, lines = None, [replace(line, x=[k]) for k, line in enumerate(lines)]
        caption = "What each protocol's fields take. Where that varies, a bar goes to the least."
        labels = "Bits used against bits allowed", x_label, "% of the budget used"
        yield Chart("bits_used", *labels, {"": lines}, caption, y_range=(0, 100))
