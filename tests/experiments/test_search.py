"""Searches from study files, against exact thresholds."""

from bisect import bisect_left
from functools import partial

import numpy as np
import pytest
from checks import FALSE_ALARM
from scipy.optimize import brentq
from scipy.stats import binomtest

import fewbits as fb
from fewbits.experiments.exponents import fit_power_law
from fewbits.theory import largest_count_success as success


def study(search, top="", problem="dim = 64, bias = 0.1", protocol='name = "plug-in"'):
    return f"""{top}
        problem = {{ name = "hide-and-seek", {problem} }}
        protocol = {{ {protocol} }}
        search = {{ {search} }}"""


def means(search, top="", dim="dim = 4"):
    """The squared error of a sample mean is dim ÷ steps."""
    text = study(f'metric = "squared_error", {search}', top, dim, 'name = "sample-mean"')
    return text.replace("hide-and-seek", "gaussian-mean")


def only(findings):
    (row,) = findings.thresholds.to_pylist()
    return row


def exact_steps(dim, bias):
    return bisect_left(range(10_000), 0.9, key=partial(success, dim, bias))


STEPS = 'vary = "steps", target = 0.9'
SCAN = 'name = "segment-scan"'


@pytest.mark.parametrize(
    ("text", "exact", "rises"),
    [
        (study(STEPS), exact_steps(64, 0.1), True),
        (
            study('vary = "samples", target = 0.9', "batch = 50"),
            -(-exact_steps(64, 0.1) // 50) * 50,
            True,
        ),
        (study('vary = "batch", target = 0.9', "steps = 10"), -(-exact_steps(64, 0.1) // 10), True),
        (
            study('vary = "bias", target = 0.9', "steps = 300", "dim = 64"),
            brentq(lambda bias: success(64, bias, 300) - 0.9, 0.01, 0.4),
            True,
        ),
        (
            study('vary = "dim", target = 0.5, precision = 0.3', "steps = 100", "bias = 0.1"),
            bisect_left(range(999), True, 1, key=lambda dim: success(dim, 0.1, 100) <= 0.5),
            False,
        ),
        (means('vary = "steps", target = 0.05'), 80, False),
    ],
    ids=["steps", "samples", "batch", "bias", "dim", "error"],
)
def test_the_interval_holds_the_exact_threshold(run, text, exact, rises):
    findings = run(text)
    row, question = only(findings), findings.facts.search
    assert (row["outcome"], row["reached"], row["rises"]) == ("crossed", True, rises)
    assert row["low"] <= exact <= row["high"] <= row["low"] * (1 + question.precision) ** 2 * 1.0001
    assert row["low"] <= row["needed"] <= row["high"]
    assert row[question.vary] is None
    points = findings.summary.to_pylist()
    assert row["steps_simulated"] == sum(point["steps"] * point["trials"] for point in points)
    assert row["high"] in [point[question.vary] for point in points]


@pytest.mark.slow
def test_plug_in_needs_2118_steps_in_90_of_100_seeds_for_a_quarter_of_a_grid(run):
    assert exact_steps(1024, 0.05) == 2118
    text = study(STEPS, f"seed = {[*range(100)]}", "dim = 1024, bias = 0.05")
    rows = run(text, workers=None).thresholds.to_pylist()
    assert sum(row["low"] <= 2118 <= row["high"] for row in rows) >= 90
    assert max(row["high"] / row["low"] for row in rows) <= 1.1**2 + 1e-9
    # Even a grid point right at the threshold needs this many trials to place it within ±10%.
    slope = (success(1024, 0.05, 2330) - success(1024, 0.05, 1925)) / 2
    grid = 1.96**2 * 0.9 * 0.1 / slope**2 * np.geomspace(67, 67_000, 12).sum()
    assert np.mean([row["steps_simulated"] for row in rows]) <= grid / 4


def test_a_search_over_bits_starts_at_the_least_budget_that_runs(run):
    row = only(run(study('vary = "bits", target = 0.9', "steps = 3000", protocol=SCAN)))
    problem, scan = fb.problems.HideAndSeek(dim=64, bias=0.1), fb.protocols.SegmentScan()
    simulate = partial(fb.simulate, problem, scan, steps=3000, trials=3000, seed=7, workers=1)
    with pytest.raises(fb.BudgetError, match=f"the least that works here is {row['least']:.0f}$"):
        simulate(bits=1)
    assert simulate(bits=row["low"] - 1)["success"].low < 0.9
    assert simulate(bits=row["high"])["success"].high > 0.9


@pytest.mark.parametrize(
    ("text", "expected", "note"),
    [
        (
            study(f"{STEPS}, max = 100"),
            {"outcome": "not reached", "needed": None, "low": 100, "high": None, "cap": 100},
            "not reached by 100: success stays below 0.9",
        ),
        (
            study(STEPS, "bits = 12", protocol=SCAN),
            {"outcome": "not reached", "reached": False},
            "and more does not run (segment-scan declares a memory of",
        ),
        (
            study(f"{STEPS}, min = 2000"),
            {"outcome": "already met", "needed": 2000, "low": None, "reached": True},
            "already met at 2,000",
        ),
        (
            means('vary = "steps", target = 99, max = 64'),
            {"outcome": "already met", "needed": 1, "low": 1, "high": 1},
            "stays below 99 up to 64",
        ),
        (
            means('vary = "steps", target = 99, max = 64, goal = "at least"'),
            {"outcome": "not reached"},
            "stays below 99",
        ),
        (
            study('vary = "dim", target = 0.9, max = 8', "steps = 999", "bias = 0.1"),
            {"outcome": "already met", "needed": None, "low": None, "high": None},
            "stays above 0.9 up to 8",
        ),
        (
            study('vary = "dim", target = 0.9, min = 50, max = 99', "steps = 4", "bias = 0.1"),
            {"outcome": "not reached", "low": None, "high": None},
            "success stays below 0.9",
        ),
        (means('vary = "steps", target = 1e-4, max = 64'), {"reached": False}, "stays above"),
        (
            study(f"{STEPS}, max = {exact_steps(64, 0.1)}", "trials = 50"),
            {"outcome": "unsettled", "needed": None, "high": None},
            "too near 0.9 for 50 trials",
        ),
        (study(f"{STEPS}, precision = 0.01", "trials = 99"), {"reached": True}, "wider than asked"),
    ],
)
def test_a_search_without_a_narrow_crossing_says_why(run, text, expected, note):
    row = only(run(text))
    assert row.items() >= expected.items()
    assert note in row["note"]


def test_a_budget_that_is_too_small_gets_a_row_and_the_others_run(run):
    small, enough = run(study(STEPS, "bits = [3, 300]", protocol=SCAN)).thresholds.to_pylist()
    assert (small["bits"], small["dim"], small["outcome"]) == (3, 64, "cannot run")
    assert "the least that works here is 8" in small["note"]
    assert enough["outcome"] == "crossed"


def test_a_protocols_own_whole_number_can_be_varied(run, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import fewbits as fb\n"
        "class Guess(fb.Learner):\n"
        "    dim_guessed: int\n"
        "    def update(self, memory, batch, step): pass\n"
        "    def decide(self, memory, step): return min(self.dim_guessed, 5)\n"
    )
    search, problem = 'vary = "dim_guessed", target = 0.5', "dim = 9, bias = 0.1, hidden = 5"
    row = only(run(study(search, "steps = 1\nbits = 1", problem, 'name = "mine.py:guess"')))
    assert (row["low"], row["needed"], row["high"]) == (5, 5, 5)


def test_stored_trials_workers_and_other_searches_change_nothing(run):
    alone = run(study(STEPS))
    steps = sorted(alone.summary["steps"].to_pylist())
    grid = study("", f"trials = 500\nsteps = {steps}").rpartition("\n")[0]
    run(grid, "out")
    ran = []
    stored = run(study(STEPS), "out", workers=2, progress=lambda done, _: ran.append(done))
    assert stored.summary.equals(alone.summary)
    assert stored.thresholds.equals(alone.thresholds)
    assert max(ran, default=0) == sum(max(0, n - 500) for n in alone.summary["trials"].to_pylist())
    beside = run(study(STEPS, "seed = [0, 1, 2]"), workers=2)
    assert beside.thresholds.slice(0, 1).equals(alone.thresholds)


@pytest.mark.slow
@pytest.mark.parametrize("placement", ["trials", "machines"])
def test_a_search_on_ray_is_the_same(run, placement):
    on_ray = run(study(STEPS), cluster="local", placement=placement, workers=2)
    assert on_ray.summary.equals(run(study(STEPS)).summary)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (study('vary = "step", target = 0.9'), "unknown number 'step'; did you mean 'steps'"),
        (study('vary = "compiled", target = 0.9'), "unknown number 'compiled'"),
        (study('vary = "steps"'), r"\[search\]: target is required"),
        (study('vary = "steps", target = 90'), "target must be between 0 and 1"),
        (study(f'{STEPS}, metric = "sucess"'), "did you mean 'success'"),
        (study(f"{STEPS}, min = 9, max = 3"), "min must be below max"),
        (study(f"{STEPS}, min = 1.2, max = 1.8"), "no value from min to max"),
        (study(f"{STEPS}, trials = 9"), "trials belongs at the top"),
        (study(STEPS, "steps = 9"), "can't also give steps"),
        (study(STEPS, "samples = 9"), "can't also give samples"),
        (study(STEPS, "trials = 9"), "must be 32 or more"),
        (study(STEPS, "interval_width = 0.1"), "a search has precision"),
        (study(STEPS, protocol=SCAN), "needs a budget"),
        (study(STEPS, "bits = 3", protocol=SCAN), "the least that works here is 8"),
        (study('vary = "bits", target = 0.9'), "steps is required"),
    ],
)
def test_a_mistake_is_refused_before_any_work(run, tmp_path, text, cause):
    with pytest.raises(fb.InputError, match=rf"study\.toml: .*{cause}"):
        run(text, "out")
    assert not (tmp_path / "out").exists()


def test_the_exponent_of_need_against_a_swept_number(run):
    findings = run(means('vary = "steps", target = 0.2', dim="dim = [4, 16, 64], noise = [1, 2]"))
    rows = findings.exponents.to_pylist()
    assert [(row["against"], row["dim"], row["noise"], row["points"]) for row in rows] == [
        *(("dim", None, noise, 3) for noise in (1, 2)),
        *(("noise", dim, None, 2) for dim in (4, 16, 64)),
    ]
    for row in rows:
        assert row["low"] < {"dim": 1, "noise": 2}[row["against"]] < row["high"] < row["low"] + 0.6
        assert (row["quantity"], row["power_law"]) == ("needed", True)


@pytest.mark.parametrize(
    ("top", "exponents"),
    [
        ("steps = [10, 1000]", {("steps", -1), ("dim", 1)}),
        ('steps = [10, 1000]\ntie = ["steps", "dim"]', {("steps", -0.5), ("dim", -1)}),
        ("samples = 1000\nbatch = [1, 100]\nseed = [1, 2]", {("batch", 0), ("dim", 1)}),
    ],
)
def test_the_exponents_of_a_grids_error(run, top, exponents):
    rows = run(means("", top, "dim = [4, 40]").rpartition("\n")[0]).exponents.to_pylist()
    assert {(row["against"], round(2 * row["exponent"]) / 2) for row in rows} == exponents


@pytest.mark.parametrize("pattern", [[1, 1, 1, 1], [1, 1, -1, -1], None])
def test_an_exponents_interval_covers_whatever_the_correlation(pattern):
    rng, x, fits = np.random.default_rng(1), np.array([1, 2, 4, 16]), 1000
    held = 0
    for _ in range(fits):
        noise = rng.standard_normal(4) if pattern is None else rng.normal() * np.array(pattern)
        y = 3 * x**-0.5 * np.exp(0.1 * noise)
        fit = fit_power_law(x, y, y / np.exp(0.196), y * np.exp(0.196))
        held += fit.low <= -0.5 <= fit.high
    assert binomtest(held, fits, 0.95, alternative="less").pvalue > FALSE_ALARM


def test_a_bend_is_not_called_a_power_law():
    y = np.array([100.0, 10, 10])
    fit = fit_power_law([1, 10, 100], y, y / 1.1, y * 1.1)
    slope, intercept = np.polyfit(np.log([1, 10, 100]), np.log(y), 1)
    assert (fit.exponent, fit.coefficient) == pytest.approx((slope, np.exp(intercept)))
    assert not fit.power_law


@pytest.mark.parametrize("seeds", [100, pytest.param(1000, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    ("text", "exact", "width"),
    [
        (study("", "steps = 40", "dim = 4, bias = 0.2"), success(4, 0.2, 40), 0.05),
        (means("", "steps = 4"), 1.0, 0.15),
    ],
    ids=["success", "error"],
)
def test_a_width_replaces_a_trial_count_and_still_covers(run, text, exact, width, seeds):
    top = f"interval_width = {width}\nseed = {[*range(seeds)]}\n"
    rows = run(top + text.rpartition("\n")[0]).summary.to_pylist()
    widths = [row["high"] - row["low"] for row in rows]
    assert 0.85 * width < np.median(widths) <= max(widths) <= width
    held = sum(row["low"] <= exact <= row["high"] for row in rows)
    assert binomtest(held, seeds, 0.95, alternative="less").pvalue > FALSE_ALARM


def rare_loss(search, top):
    """The excess risk is ½ in a trial that misses the hidden cell, and otherwise 0."""
    return study(search, top, "dim = 4, bias = 0.25").replace("hide-and-seek", "bilinear")


def excess_risk(steps):
    return (1 - success(16, 0.25, steps)) / 2


def test_a_width_waits_for_a_rare_loss(run):
    top = f"steps = 80\ninterval_width = 0.004\nseed = {[*range(60)]}"
    rows = run(rare_loss("", top).rpartition("\n")[0]).summary.to_pylist()
    held = [r["low"] <= excess_risk(80) <= r["high"] for r in rows if r["metric"] == "excess_risk"]
    assert binomtest(sum(held), 60, 0.95, alternative="less").pvalue > FALSE_ALARM


def test_a_search_allows_for_a_rare_loss(run):
    asked = 'vary = "steps", metric = "excess_risk", target = 0.002, goal = "at most"'
    rows = run(rare_loss(asked, f"seed = {[*range(60)]}")).thresholds.to_pylist()
    exact = next(steps for steps in range(1, 999) if excess_risk(steps) <= 0.002)
    held = sum(row["low"] <= exact <= row["high"] for row in rows)
    assert binomtest(held, 60, 0.95, alternative="less").pvalue > FALSE_ALARM


def test_a_search_over_steps_tries_whole_rounds(run):
    """Two rounds, the fewest that run, give exact sums of every coordinate."""
    top = "machines = 50\nkeep_batch = true\nbits = 4"
    rounds = 'name = "shortlist-then-refine", shortlist = 4'
    row = only(run(study(STEPS, top, "dim = 4, bias = 0.4", rounds)))
    assert (row["outcome"], row["needed"]) == ("already met", 100)


def test_a_search_over_batch_tries_whole_updates(run):
    batched = 'name = "batched", learner = "plug-in", learner_batch = 50'
    text = study('vary = "batch", target = 0.9', "steps = 1\nbits = 1000", protocol=batched)
    row = only(run(text))
    assert row["low"] <= -(-exact_steps(64, 0.1) // 50) * 50 <= row["high"] <= 400
