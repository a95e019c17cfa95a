"""Sort rows into curves, choose what to draw them against, and share them among panels."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from statistics import median_high
from typing import Any

from fewbits.experiments.report.rows import Row, Rows, thinned
from fewbits.experiments.report.wording import described

_MOST_CURVES, _MOST_DOTS, _MOST_PANELS = 8, 16, 9


@dataclass(frozen=True)
class Series:
    """The rows of one protocol that differ only in `x`, and in what is `tied` to it."""

    protocol: str
    settings: dict[str, Any]
    rows: list[Row]
    tied: list[str]

    @property
    def label(self) -> str:
        return described(self.settings, self.protocol)

    @property
    def baseline(self) -> bool:
        return bool(self.rows[0]["baseline"])


def grouped[T](items: Iterable[T], key: Callable[[T], Hashable]) -> dict[Any, list[T]]:
    groups: dict[Any, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def _distinct(rows: list[Row], *names: str) -> int:
    return len(set(zip(*([row[name] for row in rows] for name in names)))) if names else 1


def telling(study: Rows, rows: list[Row], x: str | None = None) -> list[str]:
    """The settings that differ within a protocol or, if all protocols have them, between two."""
    protocols = _distinct(rows, "protocol")
    return [
        name
        for name in study.settings(x)
        if _distinct(rows, name) > 1
        and (name in study.shared or _distinct(rows, "protocol", name) > protocols)
    ]


def split(study: Rows, rows: list[Row], x: str | None) -> list[Series]:
    names, found = telling(study, rows, x), []
    for protocol, own in grouped(rows, lambda row: row["protocol"]).items():
        tied = []
        if x and _distinct(own, *names) == len(own) and (places := _distinct(own, x)) > 1:
            tied = [n for n in names if _distinct(own, n) > 1 and _distinct(own, x, n) == places]
        kept = [name for name in names if name not in tied]
        for values, curve in grouped(own, _values_of(kept)).items():
            if x:
                curve.sort(key=lambda row: row[x] or 0)
            found.append(Series(protocol, dict(zip(kept, values)), curve, tied))
    return found


def _values_of(names: list[str]) -> Callable[[Row], Hashable]:
    return lambda row: tuple(row[name] for name in names)


def axes(study: Rows, rows: list[Row]) -> list[tuple[str, list[Series]]]:
    """Each swept number with its curves, first the one whose typical curve is longest."""
    swept = [name for name in telling(study, rows) if name != "seed"]
    if "steps" in swept and not study.findings.curves.num_rows:
        swept = ["samples", *(name for name in swept if name not in ("steps", "samples"))]
        swept += ["steps"] * any(row["keep_batch"] for row in rows)
    options = []
    for rank, x in enumerate(swept):
        if all(type(row[x]) in (int, float) for row in rows if row[x] is not None):
            curves = split(study, rows, x)
            lengths = [_distinct(curve.rows, x) for curve in curves]
            # Of numbers that are tied, the run is likelier to follow the problem than to lead.
            follows = x not in study.facts.problem_parameters and any(
                curve.tied for curve in curves
            )
            if max(lengths) > 1:
                order = -median_high(lengths), follows, x not in ("samples", "steps"), rank
                options.append((order, x, curves))
    return [(x, curves) for _, x, curves in sorted(options, key=lambda option: option[0])]


Panels = dict[str, list[tuple[str, Series]]]


def arranged(curves: list[Series], dots: bool = False) -> Panels:
    """By each panel's title, its curves and their labels. Those that would not fit are left out."""
    if len(curves) <= _MOST_CURVES or dots:
        return {"": [(curve.label, curve) for curve in thinned(curves, _MOST_DOTS)]}
    baselines = [curve for curve in curves if curve.baseline]
    everywhere = [(curve.label, curve) for curve in baselines] if len(baselines) <= 2 else []
    rest = [curve for curve in curves if not (everywhere and curve.baseline)]
    by_protocol = grouped(rest, lambda curve: curve.protocol)
    alone = [own[0] for own in by_protocol.values() if len(own) == 1]
    families = [own for own in by_protocol.values() if len(own) > 1]
    panels: Panels = {}
    for own in families:
        panels |= _panels_of(own, max(1, (_MOST_PANELS - bool(alone)) // len(families)))
    if alone:
        title = "others" if families else ""
        panels[title] = [(curve.label, curve) for curve in thinned(alone, _MOST_DOTS)]
    return {title: panels[title] + everywhere for title in thinned(list(panels), _MOST_PANELS)}


def _panels_of(curves: list[Series], most: int) -> Panels:
    """One protocol's curves, coloured by the first setting in which they differ."""
    first = curves[0].settings
    colour = next(n for n in first if any(curve.settings[n] != first[n] for curve in curves))

    def title(curve: Series) -> str:
        return described({n: v for n, v in curve.settings.items() if n != colour}, curve.protocol)

    def label(curve: Series) -> str:
        return described({colour: curve.settings[colour]}) or f"no {colour}"

    groups = grouped(curves, title)
    return {
        key: [(label(curve), curve) for curve in thinned(groups[key], _MOST_CURVES - 1)]
        for key in thinned(list(groups), most)
    }
