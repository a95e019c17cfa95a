"""Which runs a bound covers, what it says they need, and when a result is too good."""

import math

import pytest
from scipy import stats

import fewbits as fb
from fewbits import theory
from fewbits.problems import HideAndSeek
from fewbits.protocols import PlugIn, RoundRobin
from fewbits.theory import Case, NotCoveredError
from fewbits.theory.leaks import chance_if_honest

PROBLEM = HideAndSeek(dim=1024, bias=0.05)
BOUNDS = {bound.name: bound for bound in theory.bounds("hide-and-seek")}


def case(problem=PROBLEM, protocol=None, **run):
    return Case.of(problem, protocol or RoundRobin(), **{"bits": 64, "steps": 1000} | run)


def covering(case, metric="success"):
    return {b.name for b in theory.bounds(case.problem, metric) if b.value(case) is not None}


def test_each_bound_covers_only_its_own_runs():
    any_budget = {"exact optimum", "Fano"}
    assert covering(case()) == any_budget | {"sharper bound", "Theorem 2", "Theorem 3"}
    assert covering(case(machines=1000)) == covering(case())
    assert covering(case(batch=5)) == any_budget | {"Theorem 2", "Theorem 3"}
    assert covering(case(batch=6)) == any_budget
    assert covering(case(protocol=PlugIn(), bits=None)) == any_budget | {"Theorem 1"}
    assert covering(case(protocol=PlugIn(), bits=10**6)) == covering(case()) | {"Theorem 1"}
    assert not covering(case(machines=999))
    assert not covering(case(HideAndSeek(dim=1024, bias=0.05, hidden=0)))


def test_a_users_problem_borrows_no_bound_by_its_name():
    class HideAndSeek(fb.problems.HideAndSeek):
        pass

    assert theory.best_limit(case(HideAndSeek(dim=1024, bias=0.05))) is None


@pytest.mark.parametrize(
    ("name", "bits", "steps"),
    [("Theorem 2", 64, 12), ("Theorem 2", 256, 3), ("sharper bound", 64, 4937)],
)
def test_steps_needed(name, bits, steps):
    assert BOUNDS[name].needed(case(bits=bits), 0.9) == steps


def test_the_best_limit_changes_with_the_budget():
    assert theory.best_need(case(), 0.9) == (BOUNDS["sharper bound"], 4937)
    assert theory.best_need(case(bits=256), 0.9) == (BOUNDS["exact optimum"], 2118)
    assert theory.best_limit(case(steps=4000))[0].name == "sharper bound"
    assert theory.best_limit(case(steps=10**6)) is None
    enough = BOUNDS["Theorem 1"].needed(case(protocol=PlugIn()), 0.9)
    assert enough == math.ceil(2 * math.log(2 * 1024 / 0.1) / 0.05**2)


def test_other_resources():
    sharper = BOUNDS["sharper bound"]
    assert sharper.needed(case(steps=4937), 0.9, "bits") == 64
    assert sharper.needed(case(steps=4937), 0.9, "bias") == pytest.approx(0.05, rel=1e-3)
    assert sharper.needed(case(steps=100), 0.9, "bits") == math.inf
    # It rules out a batch of 1, and says nothing of larger ones.
    assert sharper.needed(case(steps=100), 0.9, "batch") == 2
    assert BOUNDS["exact optimum"].needed(case(steps=100), 0.9, "batch") == 22
    assert BOUNDS["exact optimum"].needed(case(batch=100), 0.9, "samples") == 2200
    with pytest.raises(NotCoveredError, match="no budget"):
        BOUNDS["Fano"].needed(case(protocol=PlugIn(), bits=None), 0.9, "bits")
    assert theory.best_need(case(), 0.9, "dim") is None


def test_too_good_is_judged_by_the_binomial_tail():
    exact = BOUNDS["exact optimum"]
    limit = exact(case())
    expected = stats.binomtest(70, 100, limit, alternative="greater").pvalue
    assert chance_if_honest(exact, case(), 0.7, 0.1, 100) == pytest.approx(expected)
    assert chance_if_honest(exact, case(), limit - 0.01, 0.1, 100) == 1
    assert chance_if_honest(exact, case(machines=10), 1.0, 0.0, 100) == 1
    assert chance_if_honest(BOUNDS["Theorem 1"], case(protocol=PlugIn()), 1.0, 0.0, 100) == 1
