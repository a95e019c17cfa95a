"""Draw a chart with Matplotlib. Sizes are worked out in inches: a layout engine draws twice."""

import math
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from io import BytesIO
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from matplotlib.ticker import NullLocator
from matplotlib.transforms import ScaledTranslation

from fewbits.experiments.report.chart import Chart, Line, Look
from fewbits.experiments.report.scales import Scale, x_scale, y_scale

# Okabe and Ito's colours, which survive colour blindness. The markers and dashes survive print.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#7F7F7F")
_MARKERS = "osDvP<X>"
_DASHES = ("-", (0, (5, 1.5)), (0, (5, 1.5, 1, 1.5)), (0, (2.5, 1)))
_INK = "#222222"
_THEORY: dict[Look, Any] = {Look.LIMIT: ":", Look.GUARANTEE: "-.", Look.RATE: (0, (7, 4))}
_POINTS = 9
# Names from users' files are text, never mathematics or LaTeX.
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "text.usetex": False,
    "font.size": _POINTS,
    "pdf.fonttype": 42,
    "savefig.bbox": None,
}
_MOST_MARKERS = 40
_LEFT, _RIGHT, _TOP, _BOTTOM, _LEGEND_ROW = 0.8, 0.25, 0.3, 0.55, 0.195


@contextmanager
def _styled() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # A name in a script that the font lacks is still right in the page's tables.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def rendered(figure: Figure, kind: str, dpi: int = 150) -> bytes:
    """As "png" or "pdf". The same figure always gives the same bytes."""
    file = BytesIO()
    options: Any = {"metadata": {"CreationDate": None}} if kind == "pdf" else {}
    with _styled():
        figure.savefig(file, format=kind, dpi=dpi, **options)
    return file.getvalue()


def draw(chart: Chart) -> Figure:
    """The panels share their axes, and one legend below them."""
    count = len(chart.panels)
    across = min(count, 2 if count == 4 else 3)
    down = math.ceil(count / across)
    width, panel_height = (6.4, 3.9) if count == 1 else (_LEFT + 3 * across, 2.6)
    lines = [line for panel in chart.panels.values() for line in panel]
    styles = _styles(lines if count == 1 else sorted(lines, key=_by_number))
    x, y = x_scale(chart, lines, 8 if count == 1 else 5), y_scale(chart, lines)
    with _styled():
        labels = [_shortened(label, width - 1) for label in styles]
        columns = max(1, min(len(labels), int(width / (max(map(_inches, labels)) + 0.6))))
        below = _BOTTOM + 0.1 + _LEGEND_ROW * math.ceil(len(labels) / columns)
        height = panel_height * down + below
        figure = Figure(figsize=(width, height))
        margins = _LEFT / width, below / height, 1 - _RIGHT / width, 1 - _TOP / height
        figure.subplots_adjust(*margins, wspace=0.1, hspace=0.4 if count % across else 0.3)
        for number, (title, panel) in enumerate(chart.panels.items()):
            axes = figure.add_subplot(down, across, number + 1)
            _dress(axes, x, y, chart.target)
            axes.set_title(_shortened(title, width / across - 0.4), fontsize=_POINTS, y=1.0)
            axes.tick_params(labelleft=number % across == 0)
            if number % across == 0:
                axes.set_ylabel(_shortened(chart.y_label, panel_height - 0.4))
            if number >= count - across:
                axes.set_xlabel(_shortened(chart.x_label or "", width / across - 0.4))
            for line in panel:
                borrowed = {"color": styles[line.like]["color"]} if line.like else {}
                _plot(axes, line, styles[line.label] | borrowed, x, y)
        handles = [Line2D([], [], **style) for style in styles.values()]
        place: Any = {"loc": "lower center", "ncols": columns, "columnspacing": 1.2}
        figure.legend(handles, labels, frameon=False, handlelength=2.4, **place)
    return figure


def _by_number(line: Line) -> float:
    """Panels meet their budgets in any order, and the legend should count upwards."""
    number = re.search(r"\d[\d,]*\.?\d*", line.label)
    return float(number[0].replace(",", "")) if number else math.inf


def _styles(lines: list[Line]) -> dict[str, dict[str, Any]]:
    """By label, with the measured lines first."""
    first = {line.label: line for line in sorted(lines, key=lambda line: line.is_theory)}
    looks = [line.look for line in first.values()]
    lone_baseline = looks.count(Look.BASELINE) == 1 and Look.MEASURED in looks
    styles: dict[str, dict[str, Any]] = {}
    used = 0
    for label, line in first.items():
        style: dict[str, Any] = {"color": _INK, "linewidth": 1.4, "markersize": 4}
        if line.is_theory:
            style["linestyle"] = _THEORY[line.look]
            if looks.count(line.look) > 1 and line.like is None:
                style |= {"color": _COLOURS[used % len(_COLOURS)], "marker": "1234+x"[used % 6]}
                style["markersize"], used = 6, used + 1
        elif line.look is Look.BEYOND:
            style |= {"linestyle": "", "marker": "^", "markersize": 7, "fillstyle": "none"}
        elif line.look is Look.BASELINE and lone_baseline:
            style |= {"linestyle": "--", "marker": "" if line.x is None else "o"}
        else:
            marked = line.x is not None and len(line.x) <= _MOST_MARKERS
            dashes = "-" if marked else _DASHES[used % len(_DASHES)]
            style |= {
                "color": _COLOURS[used % len(_COLOURS)],
                "marker": _MARKERS[used % len(_MARKERS)] if marked else "",
                "linestyle": "--" if line.look is Look.BASELINE and marked else dashes,
            }
            used += 1
        styles[label] = style
    return styles


def _plot(axes: Axes, line: Line, style: dict[str, Any], x: Scale, y: Scale) -> None:
    places = x.limits if line.x is None else line.x
    repeats = 2 if line.x is None else 1
    values = np.repeat(np.asarray(line.y, float), repeats)
    theory = line.is_theory
    if theory and len(values) == 1 and not x.ticks:
        places, values = (places[0] - 0.35, places[0] + 0.35), np.repeat(values, 2)
    elif theory and len(values) == 1:
        style = style | {"marker": "_", "markersize": 14}
    if line.x is None:
        style = style | {"marker": ""}
    axes.add_line(Line2D(places, values, label=line.label, zorder=2 if theory else 3, **style))
    if len(line.low):
        low, high = (np.clip(np.repeat(ends, repeats), *y.limits) for ends in (line.low, line.high))
        if line.x is None or len(values) > _MOST_MARKERS:
            axes.fill_between(places, low, high, color=style["color"], alpha=0.15, linewidth=0)
        else:
            # One line with gaps draws several times as fast as `vlines`.
            bars = np.repeat(places, 3), np.column_stack([low, high, low * np.nan]).ravel()
            thin: Any = {"linewidth": 0.9, "alpha": 0.7, "solid_capstyle": "butt"}
            axes.add_line(Line2D(*bars, color=style["color"], **thin))


def _dress(axes: Axes, x: Scale, y: Scale, target: float | None) -> None:
    axes.set_xlim(x.limits)
    axes.set_ylim(y.limits)
    axes.grid(alpha=0.2)
    if x.log:
        axes.set_xscale("log")
    if y.log:
        axes.set_yscale("log")
    for axis, scale in (axes.xaxis, x), (axes.yaxis, y):
        axis.set_minor_locator(NullLocator())
        axis.set_ticks(list(scale.ticks), list(scale.ticks.values()))
    axes.spines[["top", "right"]].set_visible(False)
    # Left to place the label, Matplotlib measures every tick again.
    below = ScaledTranslation(0, -0.3, axes.figure.dpi_scale_trans)
    axes.xaxis.set_label_coords(0.5, 0, axes.transAxes + below)
    if target is not None:
        axes.axhline(target, color=_INK, linewidth=0.6, zorder=1)


@cache
def _inches(text: str) -> float:
    font = FontProperties(size=_POINTS)
    return float(text_to_path.get_text_width_height_descent(text, font, ismath=False)[0] / 72)


def _shortened(text: str, inches: float) -> str:
    """On one line, without its middle if it is too long."""
    shown = text = " ".join(text.split())
    keep = min(len(text) // 2, 60)
    while _inches(shown) > inches:
        keep -= 1 + keep // 10
        shown = f"{text[:keep]}…{text[-keep:]}"
    return shown
