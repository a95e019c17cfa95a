"""The bounds on the other problems: their reductions, and simulations beside them."""

import math

import pytest

import fewbits as fb
from fewbits import problems, protocols, theory
from fewbits.theory import Case, Role
from fewbits.theory.leaks import chance_if_honest


def values(problem, protocol, metric="success", **run):
    case = Case.of(problem, protocol, **run)
    found = {bound.name: bound.value(case) for bound in theory.bounds(case.problem, metric)}
    return {name: value for name, value in found.items() if value is not None}


def test_spiky_pairs_are_sparse_hide_and_seek():
    run = {"bits": 2, "steps": 30_000}
    spiky = values(
        problems.SparsePCA(dim=500, active=200, bias=0.01), protocols.SegmentScan(), **run
    )
    sparse = problems.SparseHideAndSeek(dim=19_900, bias=0.01)
    assert spiky.pop("Theorem 5") == pytest.approx(3 / 19_900 + 11 * math.sqrt(2 / 19_900))
    assert spiky == values(sparse, protocols.SegmentScan(), **run)
    # Messages about single instances gain nothing from Theorem 7.
    assert values(sparse, protocols.RoundRobin(), **run)["Theorem 6"] == 1 > spiky["Theorem 6"]
    pinned = problems.SparseHideAndSeek(dim=19_900, bias=0.01, hidden=3)
    assert not values(pinned, protocols.SegmentScan(), **run)


def test_only_fano_covers_the_gaussian_family():
    problem = problems.SparsePCA(dim=20, bias=0.01, family="gaussian")
    (name, limit), *others = values(problem, protocols.SegmentScan(), bits=64, steps=5000).items()
    assert (name, others) == ("Fano", [])
    taken = limit * math.log(190 * limit) + (1 - limit) * math.log((1 - limit) * 190 / 189)
    assert taken == pytest.approx(-2500 * math.log(1 - 0.02**2))


def test_bilinear_risk_is_the_failure_at_hide_and_seek_over_cells():
    run = {"protocol": protocols.SegmentScan(), "bits": 16, "steps": 500}
    cells = values(problems.HideAndSeek(dim=64, bias=0.05), **run)
    bilinear = problems.Bilinear(dim=8, bias=0.05)
    assert values(bilinear, **run) == cells
    risks = {name: pytest.approx(0.1 * (1 - success)) for name, success in cells.items()}
    assert values(bilinear, metric="excess_risk", **run) == risks


def test_a_small_risk_that_no_trial_happened_to_pay_is_no_leak():
    exact = theory.bounds("bilinear", "excess_risk")[0]
    problem = problems.Bilinear(dim=8, bias=0.05)
    easy, hard = (Case.of(problem, protocols.PlugIn(), steps=steps) for steps in (3000, 300))
    none_in_100 = theory.largest_count_success(64, 0.05, 3000) ** 100
    assert chance_if_honest(exact, easy, 0.0, 0.0, 100) == pytest.approx(none_in_100)
    assert chance_if_honest(exact, hard, 0.0, 0.0, 100) < 1e-30


def test_regret_bounds_need_a_hidden_arm_and_theorem_4_its_own_bias():
    run = {"protocol": protocols.LimitedAdvice(), "metric": "regret", "bits": 1, "steps": 10_000}
    assert set(values(problems.Experts(dim=16, bias=0.1), **run)) == {"regret floor"}
    assert "Theorem 4" in values(problems.Experts(dim=16, bias=0.000236), **run)
    assert not values(problems.Experts(means=[0.4, 0.5]), **run)
    floor = theory.bounds("experts", "regret")[0]
    case = Case.of(
        problems.Experts(dim=16, bias=0.1), protocols.LimitedAdvice(), bits=1, steps=10_000
    )
    assert chance_if_honest(floor, case, floor(case) / 2, 1.0, 100) < 1e-10
    assert chance_if_honest(floor, case, floor(case) - 0.1, 1.0, 100) > 0.4
    assert chance_if_honest(floor, case, 0.0, math.inf, 1) == 1


def test_a_few_lucky_guesses_are_no_leak():
    """One blind choice between two arms is right in all of 10 trials once in 1,024 studies."""
    floor = theory.bounds("experts", "regret")[0]
    case = Case.of(problems.Experts(dim=2, bias=0.2), protocols.Hedge(), steps=1)
    assert floor(case) > 0
    assert chance_if_honest(floor, case, 0.0, 0.0, 10) >= 2**-10
    assert chance_if_honest(floor, case, 0.0, 0.0, 100) < 1e-20


def test_a_floor_on_regret_rules_out_no_batch_that_it_allows():
    floor = theory.bounds("experts", "regret")[0]
    problem = problems.Experts(dim=64, bias=0.03)
    case = Case.of(problem, protocols.LimitedAdvice(), bits=1, steps=1100)
    one, two, four = (floor(case.having("batch", batch)) for batch in (1, 2, 4))
    assert two < min(one, four)
    assert floor.needed(case, (two + min(one, four)) / 2, "batch") == 2


def test_a_guarantee_of_the_worst_possible_risk_is_vacuous():
    (promise,) = (b for b in theory.bounds("bilinear", "excess_risk") if b.role is Role.GUARANTEE)
    problem = problems.Bilinear(dim=8, bias=0.05)
    few, many = (Case.of(problem, protocols.PlugIn(), steps=steps) for steps in (10, 10_000))
    assert (promise(few), promise.informative(few)) == (0.1, None)
    assert promise.informative(many) == pytest.approx(0.1 * 128 * math.exp(-12.5))


def test_mallows_rates_take_the_problems_blocks():
    problem = problems.Mallows(items=30, phi=[0.2, 0.5, 0.8], blocks=[12, 6, 12])
    metrics = "phi_error", "kl", "total_variation"
    rates = [
        v for m in metrics for v in values(problem, protocols.PairCounts(), m, steps=50).values()
    ]
    assert rates == pytest.approx([0.1, 0.06, 0.06**0.5])


def test_mallows_guarantees_cover_only_exact_fits():
    known = problems.Mallows(items=10, phi=[0.2, 0.8], blocks=[5, 5], known_center=True)
    assert set(values(known, protocols.BlockSums(), "kl", bits=64, steps=50)) == {
        "Chernoff",
        "Theorem 15",
    }
    assert set(values(known, protocols.BlockSums(), "kl", bits=8, steps=50)) == {"Theorem 15"}
    assert not values(known, protocols.PairCounts(), steps=50)
    hidden = problems.Mallows(items=10, phi=0.5)
    assert set(values(hidden, protocols.PairCounts(), steps=50)) == {"adjacent pairs", "majority"}
    assert set(values(hidden, protocols.PairCounts(method="borda"), steps=50)) == {"adjacent pairs"}
    unequal = problems.Mallows(items=10, phi=[0.2, 0.8], blocks=[5, 5])
    assert not values(unequal, protocols.PairCounts(method="majority"), steps=50)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("problem", "protocol", "run"),
    [
        (problems.HideAndSeek(dim=64, bias=0.1), protocols.AdaptiveProbe(), {"bits": 2}),
        (problems.Bilinear(dim=8, bias=0.03), protocols.PlugIn(), {}),
        (problems.SparsePCA(dim=9, bias=0.25), protocols.PlugIn(), {}),
        (problems.SparsePCA(dim=16, bias=0.04, family="gaussian"), protocols.PlugIn(), {}),
        (problems.Experts(dim=16, bias=0.1), protocols.Hedge(), {}),
        (problems.Experts(dim=16, bias=0.1), protocols.LimitedAdvice(), {"bits": 1}),
        (problems.Mallows(items=8, phi=0.8), protocols.PairCounts(), {}),
        (problems.Mallows(items=8, phi=0.8, known_center=True), protocols.PairCounts(), {}),
    ],
)
def test_simulations_keep_to_every_bound_and_come_near_one(problem, protocol, run):
    result = fb.simulate(problem, protocol, steps=600, trials=400, workers=1, **run)
    case, gaps = Case.of(problem, protocol, steps=600, **run), []
    for metric in result.metrics:
        estimate = result[metric]
        # Twice the 95% margin is about four standard errors.
        slack = (estimate.high - estimate.low) * (1 if metric == "success" else -1)
        for bound in theory.bounds(case.problem, metric):
            if bound.role is not Role.RATE and (value := bound.value(case)) is not None:
                if bound.role is Role.LIMIT:
                    assert not bound.better(estimate.mean - slack, value), bound
                else:
                    assert not bound.better(value, estimate.mean + slack), bound
                if bound.informative(case) is not None:
                    gaps.append(max(value / estimate.mean, estimate.mean / value))
    assert min(gaps) < 6
