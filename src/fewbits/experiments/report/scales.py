"""The range, the scale and the ticks of an axis."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from matplotlib.ticker import MaxNLocator

from fewbits.experiments.report.chart import Chart, Line
from fewbits.experiments.report.wording import setting

# Values whose largest is this many times their smallest go on a log scale.
_LOG_FROM = 4
_FURTHEST_THEORY = 30


@dataclass(frozen=True)
class Scale:
    log: bool
    limits: tuple[float, float]
    ticks: dict[float, str]


def x_scale(chart: Chart, lines: list[Line], most_ticks: int) -> Scale:
    places = sorted({x for line in lines if not line.is_theory for x in line.x or ()}) or [1]
    if chart.x_label is None:
        return Scale(False, (places[0] - 1, places[-1] + 1), {})
    scale = _scale(places, _is_log(places, chart.log_x), most_ticks)
    # The values that were run make the best ticks, where they are far enough apart.
    spots = [math.log(x) if scale.log else x for x in places]
    if all(b - a > (spots[-1] - spots[0]) / (most_ticks + 1) for a, b in pairwise(spots)):
        return Scale(scale.log, scale.limits, {x: _tick(x) for x in places})
    return scale


def y_scale(chart: Chart, lines: list[Line]) -> Scale:
    if chart.y_range:
        return _scale(list(chart.y_range), False, 7)
    measured = [line for line in lines if not line.is_theory]
    means = _finite(y for line in measured for y in line.y) or [1.0]
    log = _is_log(means, chart.log_y)
    ends = _finite(y for line in measured for y in (*line.low, *line.high))
    others = _finite([chart.target or math.nan, *(y for line in lines for y in line.y)])
    # Neither a wide interval nor a weak bound may squash the means.
    if log:
        ends = _near(ends, min(means) / 2, max(means) * 2)
        reach = math.inf if chart.log_y else _FURTHEST_THEORY
        others = [y for y in _near(others, min(means) / reach, max(means) * reach) if y > 0]
    else:
        reach = 2 * max(map(abs, means)) or math.inf
        ends, others = (_near(ys, min(means) - reach, max(means) + reach) for ys in (ends, others))
    return _scale(means + ends + others, log, 8)


def _finite(values: Iterable[float]) -> list[float]:
    return [value for value in values if abs(value) < 1e300]


def _near(values: list[float], low: float, high: float) -> list[float]:
    return [value for value in values if low <= value <= high]


def _is_log(values: list[float], wanted: bool | None) -> bool:
    spread = max(values) >= _LOG_FROM * min(values)
    return min(values) > 0 and (spread if wanted is None else wanted)


def _scale(values: list[float], log: bool, most_ticks: int) -> Scale:
    low, high = min(values), max(values)
    if log:
        margin = min(max(high / low, 2) ** 0.05, 3)
        low, high = low / margin, high * margin
    else:
        margin = 0.04 * (high - low if high - low > 1e-9 * abs(high) else abs(high) or 1)
        low, high = low - margin, high + margin
    ticks: Iterable[float]
    if log and high > 5 * low:
        powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)))
        for steps in (1, 2, 3, 5), (1, 2, 5), (1, 3), (1,):
            ticks = _near([step * 10.0**power for power in powers for step in steps], low, high)
            if len(ticks) <= most_ticks:
                break
        ticks = list(ticks)[:: math.ceil(len(list(ticks)) / most_ticks)]
    else:
        locator = MaxNLocator(most_ticks - 1, steps=[1, 2, 5, 10])
        ticks = _near(list(locator.tick_values(low, high)), low, high)
    return Scale(log, (low, high), {tick: _tick(tick) for tick in ticks})


def _tick(value: float) -> str:
    value = float(f"{value:.12g}")
    for size, suffix in (1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k"):
        if size <= abs(value) < 10_000 * size and value % (size / 10) == 0:
            return f"{value / size:,g}{suffix}".replace("-", "−")
    return (setting(value) if 1e-4 <= abs(value) < 1e7 else f"{value:.6g}").replace("-", "−")
