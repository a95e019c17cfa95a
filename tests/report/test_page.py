"""What a report says."""

import math
import re
from html import escape, unescape

import pytest
from report.made_up import COMPARISON, MARKUP, PLUG_IN, budgets, findings, grid, point, search
from typer.testing import CliRunner

from fewbits import theory
from fewbits.cli import app
from fewbits.experiments.findings import Question, write_findings
from fewbits.experiments.report import tables, write_report
from fewbits.experiments.report.answer import answer
from fewbits.experiments.report.rows import Rows
from fewbits.experiments.report.verdicts import leaks, verdicts
from fewbits.experiments.report.wording import amount


def leading(found):
    table = tables.leading(Rows(found))
    return [dict(zip(table.columns, row)) for row in table.rows]


def test_a_comparison_leads_with_the_least_need_at_each_end():
    assert answer(Rows(COMPARISON)) == (
        "For success 0.9, the best protocol needs 31,000 steps with 16 bits (probe), 3,200 steps "
        "with 256 bits (probe) and 2,118 steps with no budget (plug-in). 1 of 7 searches did not "
        "find it."
    )


def test_no_winner_is_named_alone_where_intervals_overlap():
    close = budgets([(9000, {"protocol": "a"}), (9500, {"protocol": "b"})])
    assert "9,000 steps with 64 bits (a, with b too close to call)" in answer(Rows(close))


def test_protocols_are_compared_on_one_problem():
    needs = [(900, {"dim": 8}), (9000, {"dim": 64}), (50, PLUG_IN | {"dim": 8})]
    assert answer(Rows(budgets([*needs, (70, PLUG_IN | {"dim": 64})]))) == (
        "For success 0.9 at dim 64, the best protocol needs 9,000 steps with 64 bits (scan) and "
        "70 steps with no budget (plug-in)."
    )


def test_protocols_are_compared_at_the_same_steps():
    asked = Question(vary="bits", metric="success", target=0.9, precision=0.1)
    rows = [search(bits, bits=None, steps=steps) for bits, steps in [(80, 5000), (8, 50_000)]]
    assert answer(Rows(findings([point()], thresholds=rows, search=asked))) == (
        "For success 0.9 at 5,000 steps, the best protocol needs 80 bits (scan)."
    )


def test_a_search_of_a_hardness_does_not_call_less_better():
    asked = Question(vary="dim", metric="success", target=0.9, precision=0.1)
    rows = [search(dim, bits=bits, steps=1000, dim=None) for dim, bits in [(20, 16), (80, 64)]]
    found = findings([point()], thresholds=rows, search=asked)
    assert "runs from dim 20 for scan (16 bits) to dim 80 for scan (64 bits)" in answer(Rows(found))
    assert "limit" not in leading(found)[0]


def test_a_target_that_is_met_from_the_start_is_no_crossing():
    met = {"outcome": "already met", "low": None, "high": 50_000, "note": "already met at 50,000"}
    found = findings([point()], thresholds=[search(50_000, **met)])
    assert answer(Rows(found)).endswith("at 50,000 steps, the least that was tried.")
    assert "gap" not in leading(found)[0]

    asked = Question(vary="dim", metric="success", target=0.9, precision=0.1)
    rows = [search(50_000, **met, steps=9, dim=None), search(20, bits=16, steps=9, dim=None)]
    found = findings([point()], thresholds=rows, search=asked)
    assert [row["dim needed"] for row in leading(found)] == ["–", "20"]
    assert answer(Rows(found)) == (
        "scan (16 bits) reaches success 0.9 at dim 20 (95% interval: 18 to 22). 1 of 2 searches "
        "did not find a crossing."
    )


def test_a_baseline_that_is_given_a_budget_meets_its_limits():
    rows = [point(0.95, steps=9000, **PLUG_IN | {"bits": 64}), point(0.95, steps=20_000)]
    assert "are 9,000" in answer(Rows(findings(rows)))
    assert leading(findings([point(**PLUG_IN | {"bits": 1})]))[0]["limit from"] == "sharper bound"


def test_one_protocols_machines_are_not_called_the_whole_studys():
    found = findings([point(protocol="rounds", machines=8), point()])
    assert [row["machines"] for row in leading(found)] == ["8", "–"]


def test_points_without_a_value_are_not_spoken_for():
    rows = [point(mean, metric="kl", steps=k) for k, mean in enumerate([2.0, 2.0, math.nan], 1)]
    assert answer(Rows(findings(rows))) == "At all 2 points that have a value, kl is 2."


def test_rounding_neither_makes_a_result_sure_nor_signs_a_zero():
    assert [*map(amount, (0.9996, 0.9999999, 1.0, -0.0))] == ["0.9996", "0.9999999", "1", "0"]


def test_the_table_sets_each_need_beside_the_best_limit():
    rows = {(row["protocol"], row["bits"]): row for row in leading(COMPARISON)}
    shown = ["steps needed", "95% interval", "limit", "limit from", "gap"]
    probe = ["8,700", "7,830 to 9,570", "4,937", "sharper bound", "1.76×"]
    assert [rows["probe", "64"][name] for name in shown] == probe
    assert [rows["plug-in", "–"][name] for name in shown[2:]] == ["2,118", "exact optimum", "1×"]
    assert [rows["scan", "16"][name] for name in shown[:2]] == ["–", "above 1,000,000"]


def test_a_study_in_which_nothing_could_run_says_why(tmp_path):
    stuck = search(None, outcome="cannot run", low=None, note="the least that works is 70")
    html = write_report(findings([], thresholds=[stuck]), tmp_path).page.read_text("utf-8")
    assert "knows no bound" not in html
    assert "No search found success 0.9. For scan (64 bits): the least that works is 70." in html


def test_a_grid_leads_with_where_success_arrives():
    rows = [point(mean, steps=steps) for mean, steps in [(0.5, 20_000), (0.93, 40_000)]]
    assert "are 40,000: it is 0.93 (0.929 to 0.931) for scan" in answer(Rows(findings(rows)))
    first = leading(findings([point(0.9, steps=49_370)]))[0]
    assert first["gap"] == "10×"


def test_each_bound_says_where_it_is_vacuous_or_does_not_apply():
    rows = [point(steps=1), point(steps=500), point(batch=100), point(machines=10)]
    said = {verdict.bound.name: verdict.said for verdict in verdicts(Rows(findings(rows)))}
    assert said["Theorem 2"] == [
        "Applies at 1 of 4 points.",
        "Vacuous at 1 of 4 points.",
        "Does not apply at 1 of 4 points: it needs bias ≤ 1/(4·batch).",
        "Does not apply at 1 of 4 points: machines speak more than once, which is outside its "
        "model.",
    ]


@pytest.mark.parametrize(
    ("columns", "flagged"),
    [({}, True), ({"machines": 2}, False), ({"hidden": 5}, False), (PLUG_IN, False)],
)
def test_beating_a_limit_is_a_leak_only_where_the_limit_holds(columns, flagged):
    rows = [point(0.001, steps=10**k) for k in (1, 2, 6)] + [point(0.5, 0.07, bits=1, steps=3000)]
    assert bool(leaks(Rows(findings([row | columns for row in rows])))) is flagged


def test_an_optimal_protocol_is_not_flagged_for_its_luck():
    limit = theory.largest_count_success(1024, 0.05, 1000)
    # Three standard errors high, as one or two points in a thousand will be.
    lucky = round(limit + 3 * (limit * (1 - limit) / 200) ** 0.5, 2)
    assert not leaks(Rows(findings([point(lucky, 0.07, **PLUG_IN)])))


def test_the_command_draws_again_and_reports_a_leak(tmp_path):
    write_findings(findings([point(1.0, 0.0, protocol=MARKUP)], notes=(MARKUP,)), tmp_path)
    ran = CliRunner().invoke(app, ["report", str(tmp_path)])
    assert "success is 1 (1 to 1)" in ran.stdout
    assert "Probable leak" in ran.stderr
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Probable leak" in page
    assert MARKUP in unescape(page)
    assert "<img src=x" not in page
    for link in re.findall(r'href="([^"]+)"', page):
        assert (tmp_path / link).read_bytes().startswith((b"\x89PNG", b"%PDF"))


def test_a_new_report_removes_its_own_old_figures_and_no_others(tmp_path):
    baseline = {"bits": None, "baseline": True}
    write_report(findings([point(metric="../Old name", **baseline)], problem="mine"), tmp_path)
    assert (tmp_path / "figures" / "old-name.pdf").exists()
    (tmp_path / "figures" / "mine.png").touch()
    write_report(findings([point(metric="new", **baseline)], problem="mine"), tmp_path)
    names = {path.name for path in (tmp_path / "figures").iterdir()}
    assert names == {"mine.png", "new.png", "new.pdf"}


def test_a_large_study_has_short_tables_that_say_so():
    rows = [point(**columns) for columns in grid(bits=range(1, 101), steps=range(1, 51))]
    table = tables.points(Rows(findings(rows)), "success")
    assert len(table.rows) == 300
    assert "300 of 5,000 rows" in table.caption


def test_findings_show_themselves_in_a_notebook():
    html = findings([point(protocol="a<b")])._repr_html_()
    assert escape("a<b") in html
    assert "data:image/png" in html
    assert "<html" not in html
