"""What a report draws."""

import math

import matplotlib
import pytest
from matplotlib.text import Text
from report.made_up import COMPARISON, MARKUP, PLUG_IN, findings, grid, point

from fewbits import theory
from fewbits.experiments.report.chart import Look
from fewbits.experiments.report.charts import charts
from fewbits.experiments.report.drawing import draw, rendered
from fewbits.experiments.report.font import small_font
from fewbits.experiments.report.rows import Rows


def first_chart(rows, **facts):
    return charts(Rows(findings([point(**row) for row in rows], **facts)))[0]


def lines(chart, *looks):
    looks = looks or (Look.MEASURED, Look.BASELINE)
    return [line for panel in chart.panels.values() for line in panel if line.look in looks]


@pytest.mark.parametrize(
    ("rows", "x", "curves"),
    [
        (grid(bits=[8, 16], steps=[10, 20]), "samples", {"8 bits": [10, 20], "16 bits": [10, 20]}),
        (grid(batch=[5], steps=[10, 20]), "samples", {"": [50, 100]}),
        (grid(bits=[32, 8, 16]), "bits", {"": [8, 16, 32]}),
        (grid(batch=[1, 2, 4]), "batch", {"": [1, 2, 4]}),
        (grid(drop_rate=[0.0, 0.5]), "drop_rate", {"": [0, 0.5]}),
        (grid(bias=[0.1, 0.2]), "bias", {"": [0.1, 0.2]}),
        (grid(depth=[1, 2], seed=[0, 1]), "depth", {"seed 0": [1, 2], "seed 1": [1, 2]}),
        ([{"dim": d, "bits": d // 4} for d in (16, 32, 64)], "dim", {"": [16, 32, 64]}),
        ([{"batch": n, "steps": 8 // n, "samples": 8} for n in (1, 2)], "batch", {"": [1, 2]}),
        (grid(machines=[4], keep_batch=[True], steps=[4, 8]), "steps", {"": [4, 8]}),
        (grid(rule=["a", "b"]), None, {"rule a": [0], "rule b": [1]}),
        (
            [*grid(bits=[8], steps=[10, 20]), *grid(bits=[16], steps=[3, 6])],
            "samples",
            {"8 bits": [10, 20], "16 bits": [3, 6]},
        ),
    ],
)
def test_any_sweep_gets_its_own_axis(rows, x, curves):
    chart = first_chart(rows)
    assert chart.x_label == x
    assert {line.label.removeprefix("scan").strip(", "): line.x for line in lines(chart)} == curves


def test_a_metric_that_never_moves_gives_way():
    errors = [{"metric": "error", "steps": steps, "mean": 1 / steps} for steps in (1, 2)]
    assert first_chart([*grid(steps=[1, 2], mean=[1.0]), *errors]).name == "error"


def test_a_single_spread_is_swept_as_a_number():
    mallows = {"items": 8, "phi": None, "blocks": None, "known_center": False}
    chart = first_chart(
        grid(phi=["[0.5]", "[0.8]"], steps=[9]), parameters=mallows, problem="mallows"
    )
    (limit,) = lines(chart, Look.LIMIT)
    assert (chart.x_label, limit.x) == ("phi", [0.5, 0.8])
    assert limit.y[1] == theory.center_ceiling(items=8, phi=0.8, rankings=9)


def test_need_is_drawn_against_the_budget_with_one_shared_limit():
    needed, every, *_ = charts(Rows(COMPARISON))
    plug_in, scan, probe = lines(needed)
    assert (plug_in.x, plug_in.y, probe.y) == (None, [2118], [31_000, 8700, 3200])
    (beyond,), (limit,) = lines(needed, Look.BEYOND), lines(needed, Look.LIMIT)
    assert math.isnan(scan.y[0])
    assert beyond.y[0] == 10**6
    assert (limit.x, limit.y) == ([16, 64, 256], [19_746, 4937, 2118])
    bounds = {line.label: line.y for line in lines(every, Look.LIMIT, Look.GUARANTEE)}
    assert bounds["Theorem 2: at least"][1:] == [12, 3]
    assert bounds["Theorem 1: enough for plug-in"] == [7942]


def test_a_limit_is_drawn_in_samples_and_only_where_it_holds():
    (limit,) = lines(first_chart(grid(batch=[10], steps=[10, 200])), Look.LIMIT)
    assert (limit.x[0], limit.x[-1]) == (100, 2000)
    assert limit.y[-1] == theory.largest_count_success(1024, 0.05, 2000)
    rounds = grid(protocol=["rounds"], machines=[5], steps=[10, 200])
    assert not lines(first_chart(rounds), Look.LIMIT)
    assert "more than once" in first_chart([*rounds, *grid(steps=[10, 200])]).caption
    assert not lines(first_chart(grid(steps=[10, 200]), problem="a.py:hide-and-seek"), Look.LIMIT)


def test_a_guarantee_is_drawn_only_for_the_built_in_that_has_it():
    rows = [PLUG_IN | {"steps": steps} for steps in (1000, 10_000)]
    assert lines(first_chart(rows), Look.GUARANTEE)
    for name in "mine.py:PlugIn", "my.package:plug-in", "mine.py: Plug_In":
        assert not lines(first_chart(rows, study_text=f'name = "{name}"'), Look.GUARANTEE)
    assert lines(first_chart(rows, study_text='# "Baseline: plug-in"'), Look.GUARANTEE)


def test_a_curve_does_not_come_by_anothers_limit():
    """The two limits agree at the small biases, and at the large one only 8 bits have a limit."""
    biases = grid(bias=[0.0005, 0.001, 0.06], steps=[7200], dim=[64])
    rows = [own | row for own in ({"bits": 8}, PLUG_IN) for row in biases]
    limits = {line.like: line.x for line in lines(first_chart(rows), Look.LIMIT)}
    assert limits == {"scan, 8 bits": [0.0005, 0.001, 0.06], "plug-in": [0.0005, 0.001]}


def test_the_axis_is_the_one_along_which_most_protocols_have_a_curve():
    biases = [0.01, 0.02, 0.04]
    rows = [*grid(bits=[1, 2, 4, 8], bias=biases), *grid(protocol="ab", bits=[1], bias=biases)]
    assert first_chart(rows).x_label == "bias"


def test_saved_figures_look_the_same_in_the_small_font():
    chart = first_chart(grid(protocol=["scan", "café"], steps=[10, 20]))
    pictures = [rendered(draw(chart), "png", dpi=50)]
    with small_font() as set_font:
        set_font(figure := draw(chart))
        pictures.append(rendered(figure, "png", dpi=50))
    files = {text.get_text(): text.get_fontproperties().get_file() for text in figure.findobj(Text)}
    assert files["scan"]
    assert not files["café"]
    assert pictures[0] == pictures[1]


def test_a_running_metric_is_drawn_over_the_longest_run():
    runs = [point(metric="regret", steps=steps, point=str(steps)) for steps in (2, 4)]
    curves = [
        {"metric": "regret", "step": step, "mean": step, "low": 0, "high": 9, "point": str(steps)}
        for steps in (2, 4)
        for step in range(1, steps + 1)
    ]
    found = charts(Rows(findings(runs, curves=curves, problem="mine")))
    assert [chart.name for chart in found] == ["regret", "regret_over_time", "bits_used"]
    assert [line.y for line in lines(found[1])] == [[1, 2, 3, 4]]


CROWDED = grid(protocol="abcd", bits=range(1, 21), dim=[8, 16, 32], steps=range(1, 26))


def test_a_crowded_study_is_thinned_and_says_so():
    chart = first_chart([*CROWDED, *(PLUG_IN | {"steps": steps} for steps in (1, 2))])
    assert {title[0] for title in chart.panels} == set("abcd")
    assert all(len(panel) <= 16 for panel in chart.panels.values())
    assert "57 of 241 series" in chart.caption


@pytest.mark.parametrize(
    "rows",
    [
        grid(protocol=["_first", MARKUP, "W" * 300], steps=[10, 20]),
        grid(protocol="abc", bits=[1, 2, 4, 8], steps=[10, 20, 40, 80]),
        grid(protocol=[f"protocol number {k}" for k in range(30)]),
    ],
)
@pytest.mark.filterwarnings("ignore:Glyph")
def test_the_legend_names_every_line_and_covers_nothing(rows):
    chart = first_chart(rows)
    with matplotlib.rc_context({"text.usetex": True}):
        figure = draw(chart)
        rendered(figure, "png", dpi=figure.dpi)
    (legend,) = figure.legends
    assert len(legend.texts) == len({line.label for line in lines(chart, *Look)})
    box = legend.get_window_extent()
    assert figure.bbox.x0 <= box.x0 < box.x1 <= figure.bbox.x1
    assert all(box.y1 < axes.get_tightbbox().y0 for axes in figure.axes)


@pytest.mark.parametrize(
    "means", [(0.0, 0.0), (math.inf, 1.0), (math.nan, math.nan), (-3.0, 1e9), (1e-300, 1e200)]
)
def test_odd_values_still_draw(means):
    rows = [
        {"metric": "kl", "steps": steps, "mean": mean, "low": -math.inf, "high": math.inf}
        for steps, mean in enumerate(means, 1)
    ]
    figure = draw(first_chart(rows))
    rendered(figure, "png", dpi=30)
    low, high = figure.axes[0].get_ylim()
    assert all(low < mean < high for mean in means if math.isfinite(mean))
    assert len(figure.axes[0].get_yticks()) >= 2


def test_findings_give_figures_by_name():
    figures = COMPARISON.figures()
    assert list(figures) == ["needed", "bounds", "success", "bits_used"]
    axes = figures["needed"].axes[0]
    assert (axes.get_xscale(), axes.get_yscale()) == ("log", "log")
