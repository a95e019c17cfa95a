"""Each player against its definition, written plainly."""

import math
from functools import cache
from itertools import product

import numpy as np
import pytest
from checks import FALSE_ALARM, in_both_modes
from online import CASES, assert_mean, watch
from scipy import integrate, optimize, special, stats

import fewbits as fb
from fewbits.core.kernel import kernel
from fewbits.core.primitives import draw
from fewbits.problems import Experts
from fewbits.protocols import (
    UCB1,
    ChosenBits,
    Exp3,
    FewArms,
    Hedge,
    LimitedAdvice,
    Projection,
    Thompson,
    TsallisINF,
)
from fewbits.protocols.online import betas


def spaced(dim, low=0.3, high=0.7):
    return np.random.default_rng(dim).permutation(np.linspace(low, high, dim)).tolist()


def regrets(problem, protocol, **run):
    return fb.simulate(problem, protocol, workers=1, **run).table["regret"].to_numpy()


def slow_unless(names):
    """Only the players that other quick tests compile anyway are quick here."""
    return [name if name in names else pytest.param(name, marks=pytest.mark.slow) for name in CASES]


@pytest.mark.parametrize("name", slow_unless({"ucb1", "exp3", "thompson", "limited-advice"}))
def test_both_modes_agree(name):
    problem, protocol, run = CASES[name]
    in_both_modes(problem, protocol, trials=2, workers=1, **run)


@pytest.mark.parametrize(
    ("protocol", "peer", "error"), [(UCB1, 590.4, 3.1), (Thompson, 165.9, 3.4)]
)
def test_regret_matches_smpybandits(protocol, peer, error):
    values = regrets(Experts(dim=10, bias=0.1), protocol(), steps=10_000, trials=400)
    assert_mean(values, peer, error)


@pytest.mark.parametrize(("dim", "batch"), [(2, 1), (3, 5), (10, 1), (37, 1)])
def test_ucb1_always_plays_a_largest_index(dim, batch):
    pulls, wins = np.zeros((2, dim))
    played = watch(spaced(dim), UCB1(compiled=False), steps=800, batch=batch)
    for time, (arm, (loss,), _) in enumerate(played):
        if time < dim:
            assert pulls[arm] == 0
        else:
            index = wins / pulls + np.sqrt(2 * np.log(time) / pulls)
            assert index[arm] > index.max() - 1e-13
        pulls[arm] += 1
        wins[arm] += 1 - loss / batch


@pytest.mark.parametrize("rate", [0.05, 40.0], ids=["gentle", "weights underflow"])
@pytest.mark.parametrize("protocol", [Exp3, Hedge])
def test_weights_are_the_softmax_of_the_estimates(protocol, rate):
    cost = np.zeros(5)
    for arm, sent, board in watch(
        spaced(5), protocol(rate=rate, compiled=False), steps=300, batch=2
    ):
        if protocol is Hedge:
            cost += sent / 2
        else:
            cost[arm] += sent[0] / 2 / special.softmax(-rate * cost)[arm]
        assert board.weight / board.total == pytest.approx(special.softmax(-rate * cost), abs=1e-9)
        cost = board.cost.copy()  # Or rounding errors would feed back, and grow.


@pytest.mark.parametrize(("dim", "batch"), [(49, 2), (50, 2), (5, 3000)])
def test_hedge_lays_many_or_fine_weights_end_to_end(dim, batch):
    cost, hedge = np.zeros(dim), Hedge(rate=2.0, compiled=False)
    for _, sent, board in watch(spaced(dim), hedge, steps=20, batch=batch):
        cost += sent / batch
        assert board.weight / board.total == pytest.approx(special.softmax(-2 * cost))
        assert board.starts[:dim] == pytest.approx(board.weight.cumsum() - board.weight)


def test_tsallis_inf_solves_for_its_weights():
    def weights(cost, time):
        def at(x):
            return 4 / (4 / math.sqrt(time) * (cost - x)) ** 2

        return at(optimize.brentq(lambda x: at(x).sum() - 1, cost.min() - 1e4, cost.min() - 1e-3))

    cost, baselines = np.zeros(4), 0
    for time, (arm, (loss,), board) in enumerate(
        watch(spaced(4), TsallisINF(compiled=False), steps=300), 1
    ):
        chances = weights(cost, time)
        baseline = 0.5 * (chances >= 16 / time)
        cost += baseline
        cost[arm] += (loss - baseline[arm]) / chances[arm]
        baselines += 0 < baseline.sum() < 2
        assert board.weight / board.total == pytest.approx(weights(cost, time + 1), rel=1e-5)
    assert baselines > 50


def chance_of_largest(shapes):
    def density(x, i):
        others = [special.betainc(a, b, x) for j, (a, b) in enumerate(shapes) if j != i]
        a, b = shapes[i]
        own = special.xlogy(a - 1, x) + special.xlog1py(b - 1, -x) - special.betaln(a, b)
        return math.exp(own) * math.prod(others)

    return np.array([integrate.quad(density, 0, 1, (i,))[0] for i in range(len(shapes))])


def exact_regret(chances, means, steps):
    """By enumeration. `chances` maps a history of (arm, loss) to the law of the next arm."""

    def onward(history):
        law = chances(history)
        regret = law @ (means - means.min())
        for arm, loss in product(range(len(means)), (0, 1)) if len(history) < steps - 1 else ():
            likelihood = law[arm] * (means[arm] if loss else 1 - means[arm])
            regret += likelihood * onward((*history, (arm, loss))) if likelihood else 0
        return regret

    return onward(())


def exp3_law(history):
    cost = np.zeros(3)
    for arm, loss in history:
        cost[arm] += loss / special.softmax(-0.15 * cost)[arm]
    return special.softmax(-0.15 * cost)


def thompson_law(history, largest=cache(chance_of_largest)):  # noqa: B008
    return largest(tuple(tuple(1 + history.count((i, loss)) for loss in (0, 1)) for i in range(3)))


@pytest.mark.parametrize(
    ("protocol", "law"), [(Exp3(rate=0.15), exp3_law), (Thompson(), thompson_law)]
)
def test_regret_over_a_few_steps_is_exact(protocol, law):
    values = regrets(Experts(dim=3, bias=0.45), protocol, steps=4, trials=300_000)
    assert_mean(values, exact_regret(law, np.array([0.05, 0.5, 0.5]), 4))


@kernel
def tally(proposals, draws):
    wins = np.zeros(len(proposals) // 4, np.int64)
    for i in range(draws):
        wins[betas.largest_beta(proposals, draw(7, i, 0))] += 1
    return wins


@pytest.mark.slow
@pytest.mark.parametrize(
    "shapes",
    [
        [(1, 1), (1, 2), (2, 1), (1, 5), (9, 3), (1, 1)],
        [(1, 30), (2, 90), (1, 200), (5, 160)],
        [(400, 1), (900, 2), (60, 1)],
        [(500, 510), (80, 77), (3, 4), (2000, 1990)],
    ],
)
def test_the_largest_beta_has_its_exact_law(shapes):
    wins = tally(np.array([betas.proposal(shape) for shape in np.ravel(shapes)]).ravel(), 10**7)
    law = chance_of_largest(shapes)
    assert stats.chisquare(wins, law / law.sum() * wins.sum()).pvalue > FALSE_ALARM


def test_the_bound_on_a_gammas_hazard_holds():
    for x in np.linspace(betas._LOW, 4, 400):
        exact = 3 * integrate.quad(lambda t: t**3 / (1 + t), 0, x)[0]
        assert betas._hazard(1.0, x) == pytest.approx(exact, abs=1e-12)
        assert betas._bound(1.0, x) >= exact


RARE = [0.6, 0.4, *np.linspace(0, 0.06, 62)]


@pytest.mark.parametrize(
    ("protocol", "means", "bits"),
    [
        (LimitedAdvice, spaced(5, 0.1, 0.9), 3),
        (Projection, spaced(4, 0.1, 0.9), 6),
        (Projection, spaced(5, 0.1, 0.9), 6),
        (Projection, spaced(70, 0, 1), 24),
        (ChosenBits, RARE, 20),
        (ChosenBits, [1 - mean for mean in RARE], 20),
    ],
    ids=["advice", "even", "odd", "two words", "rare losses", "rare wins"],
)
def test_estimates_of_the_gap_between_arms_are_unbiased(protocol, means, bits):
    # The contrast weighs every arm by how far its mean is from the average.
    contrast = np.subtract(means, np.mean(means))
    steps = 1500 if len(means) < 10 else 200 if protocol is Projection else 700
    played = watch(means, protocol(rate=0.003, compiled=False), bits=bits, steps=steps)
    totals = [board.cost @ contrast for _, _, board in played]
    assert_mean(np.diff(totals, prepend=0), contrast @ means)


def test_limited_advice_at_one_bit_is_exp3():
    problem, run = Experts(dim=9, bias=0.1), {"steps": 2000, "trials": 20}
    assert (
        regrets(problem, LimitedAdvice(), bits=1, **run) == regrets(problem, Exp3(), **run)
    ).all()


def test_limited_advice_with_a_bit_for_every_arm_is_hedge():
    advised, informed = (
        watch(spaced(5), protocol(rate=0.2, compiled=False), bits=9, steps=60)
        for protocol in (LimitedAdvice, Hedge)
    )
    for (_, _, one), (_, _, other) in zip(advised, informed, strict=True):
        assert one.weight / one.total == pytest.approx(other.weight / other.total)


@pytest.mark.slow
def test_looking_first_gains_nothing_on_fair_coins():
    def run(protocol, bits):
        return regrets(Experts(dim=64, bias=0.1), protocol, bits=bits, steps=4000, trials=60)

    assert_mean(run(ChosenBits(), 20) - run(LimitedAdvice(), 19), 0)


@pytest.mark.slow
def test_looking_first_pays_on_rare_losses():
    problem = Experts(means=[0.0] + [0.02] * 255)
    chosen, blind = (
        fb.simulate(problem, protocol, bits=64, steps=20_000, trials=20, workers=1)["regret"]
        for protocol in (ChosenBits(), LimitedAdvice())
    )
    assert chosen.high < 0.7 * blind.low


def test_few_arms_counts_the_right_arms():
    # Three rows: one arm keeps its own, and five take turns, in heats of 9, 36 and 144 steps.
    run, heats = {"bits": 63, "steps": 945}, np.repeat([9, 36, 144], 5)
    played = watch([0.0, 0.998, 0.996, 1.0, 0.997, 0.999], FewArms(compiled=False), **run)
    arms, rivals = [], []
    for length in heats:
        heat = [next(played) for _ in range(length)]
        arms += [arm for arm, _, _ in heat]
        rivals.append({arm for arm, _, _ in heat})
        assert (heat[-1][2].counts[1] == 0).all()
    counts = heat[-1][2].counts
    assert counts.shape == (3, 2)
    assert max(map(len, rivals)) == 3
    assert set(arms) == set(range(6))
    assert counts[:, 0].max() == arms.count(0) > 800


@pytest.mark.slow
def test_few_arms_comes_near_thompson_and_with_every_counter_is_it():
    def run(protocol, **bits):
        return regrets(Experts(dim=16, bias=0.2), protocol, steps=20_000, trials=60, **bits)

    thompson = run(Thompson())
    assert run(FewArms(), bits=4 + 2 * 2 * 15).mean() < 2 * thompson.mean()
    assert_mean(run(FewArms(), bits=4 + 16 * 2 * 15) - thompson, 0)


class RandomPlayer(fb.Bandit):
    compiled = True

    def act(self, board, step):
        return step.private.below(self.dim)

    def absorb(self, board, message, step):
        pass


@pytest.mark.parametrize(
    ("protocol", "trials", "expected", "tolerance"),
    [
        (LimitedAdvice, 20, -0.5, 0.11),
        (RandomPlayer, 20, 0, 0.11),
        # The root of its variance, 0.39·dim/bits + ¼, falls more slowly as bits nears dim.
        pytest.param(Projection, 60, -0.42, 0.066, marks=pytest.mark.slow),
    ],
)
def test_the_worst_regret_falls_like_one_over_root_bits(protocol, trials, expected, tolerance):
    def worst(bits):
        problems = [Experts(dim=16, bias=bias) for bias in (0.03, 0.06, 0.12, 0.24, 0.48)]
        run = {"bits": bits, "steps": 8000, "trials": trials}
        return max(regrets(problem, protocol(), **run).mean() for problem in problems)

    budgets = [1, 2, 4, 8, 16]
    slope = np.polyfit(np.log(budgets), np.log([worst(bits) for bits in budgets]), 1)[0]
    # Over seeds, limited-advice has a slope of −0.545 with a standard deviation of 0.016, and
    # projection −0.40 with 0.022.
    assert abs(slope - expected) < tolerance


@pytest.mark.slow
@pytest.mark.parametrize(
    ("protocol", "bits", "bound"),
    [
        (Exp3(), None, math.sqrt(2 * 10**8 * 3 * math.log(3))),
        (Hedge(), None, math.sqrt(10**8 * math.log(3) / 2)),
        (LimitedAdvice(), 2, math.sqrt(10**8 * 3 * math.log(3))),
        (TsallisINF(), None, 2 * math.sqrt(3 * 10**8)),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_weights_survive_a_hundred_million_steps(protocol, bits, bound):
    result = fb.simulate(Experts(dim=3, bias=0.1), protocol, bits=bits, steps=10**8, trials=1)
    assert 0 < result["regret"].mean < bound


@pytest.mark.parametrize("player", [Hedge(rate=50, compiled=False), UCB1(compiled=False)])
def test_a_loss_that_flips_raised_above_the_top_is_still_a_loss(player):
    # Sums of 0 and 2 arrive as 3 and 1, so the arm that always loses looks the better.
    run = {"steps": 100, "batch": 2, "bits": 4, "flip_rate": 1, "trials": 2}
    assert fb.simulate(Experts(means=[0, 1]), player, **run)["regret"].mean > 2 * 75
