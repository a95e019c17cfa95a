"""The mallows problem: its draws against the library's, and its metrics against enumeration."""

import math
from collections import Counter
from itertools import permutations

import numpy as np
import pytest
from checks import FALSE_ALARM, job_of
from mallows_cases import BALLOTS, HIDDEN, KNOWN, batch_of, drawn
from scipy.stats import chisquare

import fewbits as fb
from fewbits import rankings as rk
from fewbits.core.randomness import Coins
from fewbits.problems import Mallows, Rankings
from fewbits.problems.mallows_scores import model_scores
from fewbits.problems.orders import Orders
from fewbits.workers.job import Source


class Says(fb.Learner):
    """Gives a fixed answer."""

    answer: object
    reads = Orders
    baseline = True

    def update(self, memory, batch, step):
        pass

    def decide(self, memory, step):
        return self.answer


def scored(problem, center, phi, trials=1):
    return fb.simulate(problem, Says(answer=(center, phi)), steps=1, trials=trials, workers=1)


def chances(center, spreads):
    """Of every order, from the definition of the model."""
    weights = [
        math.prod(
            spreads[j] ** sum(order.index(a) > order.index(item) for a in center[:j])
            for j, item in enumerate(center)
        )
        for order in permutations(range(len(center)))
    ]
    return np.array(weights) / sum(weights)


@pytest.mark.parametrize("items", [2, 8, 9, 17, 33, 128, 256, 257, 600])
@pytest.mark.parametrize("phi", [0, 0.6, 0.97, 1])
def test_rankings_are_those_of_the_library(items, phi):
    orders, center = drawn(Mallows(items=items, phi=phi), 60, seed=3)
    assert (orders == rk.Mallows(center, phi).sample(60, seed=3)).all()


def test_the_hidden_center_is_uniform():
    problem = Source(Mallows(items=4, phi=0.5)).problem
    centers = Counter(tuple(problem.truth(Coins(key, 0))[0]) for key in range(2400))
    assert len(centers) == 24
    assert chisquare(list(centers.values())).pvalue > FALSE_ALARM


@pytest.mark.parametrize(
    "problem",
    [HIDDEN, Mallows(items=127, phi=1), Mallows(items=128, phi=0.9), BALLOTS],
    ids=["short", "127", "128", "file"],
)
@pytest.mark.parametrize(("start", "stop"), [(4, 5), (1, 6), (3, 11), (0, 128), (2, 140)])
def test_a_batch_adds_up_like_its_rows(problem, start, stop):
    batch = batch_of(problem, 140)
    ranks = np.array([batch.ranks(row) for row in range(start, stop)])
    assert (batch.rank_sums(start, stop) == ranks.sum(axis=0)).all()
    order = np.random.default_rng(0).permutation(ranks.shape[1])
    assert (batch.distances(order, start, stop) == rk.kendall(rk.to_orders(ranks), order)).all()
    moved = ranks[:, order]
    swaps = np.hstack([moved[:, apart:] < moved[:, :-apart] for apart in range(1, len(order))])
    for pairs in swaps.shape[1], len(order) + 1:
        counts = np.ones(pairs, np.int64)
        batch.add_swaps(counts, order, start, stop)
        assert (counts == 1 + swaps.sum(axis=0)[:pairs]).all()


@pytest.mark.parametrize("items", [2**15 - 1, 2**15, 70_000])
def test_swaps_of_ranks_past_16_bits(items):
    batch, order = batch_of(Mallows(items=items, phi=1), 2), np.arange(items)[::-1].copy()
    moved = np.array([batch.ranks(0), batch.ranks(1)])[:, order]
    swaps = np.hstack([moved[:, apart:] < moved[:, :-apart] for apart in (1, 2)]).sum(axis=0)
    counts = np.zeros(len(swaps), np.int64)
    batch.add_swaps(counts, order, 0, 2)
    assert (counts == swaps).all()


class Backwards:
    def ranks(self, truth, coins):
        return self.items - 1 - np.arange(self.items)


class BackwardsModel(Backwards, Mallows):
    pass


class BackwardsFile(Rankings):
    ranks = Backwards.ranks


def test_a_subclass_is_read_through_its_own_ranks(tmp_path):
    path = tmp_path / "votes.csv"
    path.write_text("1st,2nd,3rd\na,b,c\n")
    for problem in (
        BackwardsModel(items=3, phi=0, known_center=True),
        BackwardsFile(path=path, known_center=True),
    ):
        batch = batch_of(problem, 100)
        assert batch.rank_sums(0, 100).tolist() == [200, 100, 0]
        assert batch.block_sums().tolist() == [[300]]
        assert batch_of(problem, 1).block_sum(0) == 3


def test_a_batch_refuses_reads_outside_it():
    batch, order, counts = batch_of(HIDDEN, 20), np.arange(9), np.zeros(36, np.int64)
    for read in (
        lambda: batch.ranks(20),
        lambda: batch.rank_sums(0, 21),
        lambda: batch.distances(order, 0, 21),
        lambda: batch.distances(order - 1, 0, 20),
        lambda: batch.distances(order // 2, 0, 20),
        lambda: batch.distances(order // 2, 0, 1),
        lambda: batch.add_swaps(counts, order, -1, 15),
        lambda: batch.add_swaps(counts, order + 1, 0, 1),
        lambda: batch.add_swaps(np.zeros(37, np.int64), order, 0, 1),
    ):
        with pytest.raises(IndexError):
            read()
    with pytest.raises(ValueError, match="needs a known center"):
        batch.block_sums()


@pytest.mark.parametrize("source", ["model", "ties", "weights"])
def test_block_sums(source, tmp_path):
    known = {"known_center": True, "blocks": [[0, 3], [1, 2, 4]]}
    path = tmp_path / "votes.csv"
    path.write_text("count,1st,2nd,3rd,4th,5th\n3,a,b,c,d,e\n2,b,a,e,d,c\n1,e,c,a,b,d\n")
    problem = {
        "model": Mallows(items=5, phi=[0.4, 0.9], **known),
        "ties": Rankings(**BALLOTS.parameters | known),
        "weights": Rankings(path=path, **known),
    }[source]
    v = rk.to_v(drawn(problem, 150)[0], Source(problem).problem.center)
    sums = np.stack([v[:, block].sum(axis=1) for block in known["blocks"]], axis=1)
    for size, parts in (1, 1), (30, 3), (150, 1), (150, 50), (150, 150):
        expected = sums[:size].reshape(parts, -1, 2).sum(axis=1)
        assert (batch_of(problem, size).block_sums(parts) == expected).all()
    for size in 1, 30, 150:
        batch = batch_of(problem, size)
        assert [batch.block_sum(0), batch.block_sum(1)] == sums[:size].sum(axis=0).tolist()
    with pytest.raises(IndexError):
        batch.block_sum(2)
    with pytest.raises(ValueError, match="must divide"):
        batch_of(problem, 30).block_sums(7)


@pytest.mark.parametrize(
    ("blocks", "true", "center", "phi", "distance", "exact"),
    [
        ([5], [0.5], (0, 1, 2, 3, 4), [0.7], 0, True),
        ([2, 3], [0.2, 0.9], (0, 1, 2, 3, 4), [0.5, 0.5], 0, True),
        ([2, 1, 2], [0.2, 0.9, 0.4], (0, 1, 2, 3, 4), [0.3, 1.0, 0.0], 0, False),
        ([5], [0.5], (1, 0, 4, 2, 3), [0.7], 3, False),
        ([2, 3], [0.2, 0.9], (2, 0, 1, 3, 4), [0.5, 0.6], 2, False),
    ],
)
def test_metrics_against_enumeration(blocks, true, center, phi, distance, exact):
    problem = Mallows(items=5, phi=true, blocks=blocks, known_center=True)
    result = scored(problem, center, phi, trials=30)
    p, q = chances(center, np.repeat(phi, blocks)), chances(range(5), np.repeat(true, blocks))
    assert result["success"].mean == (distance == 0)
    assert result["kendall_error"].mean == distance
    assert result["phi_error"].mean == pytest.approx(math.dist(phi, true))
    assert result["kl"].mean == pytest.approx(sum(a * math.log(a / b) for a, b in zip(p, q) if a))
    variation = result["total_variation"]
    width = variation.high - variation.low  # Four standard errors.
    assert (width < 1e-12) == exact
    assert variation.mean == pytest.approx(np.abs(p - q).sum() / 2, abs=width + 1e-12)
    assert width < 0.02


@pytest.mark.parametrize("items", [2, 9, 70, 256])
@pytest.mark.parametrize("true", [0, 1e-9, 0.3, 0.9, 0.9999, 1])
def test_compiled_scores_are_the_librarys(items, true):
    problem = Source(Mallows(items=items, phi=true)).problem
    center, seed = truth = problem.truth(Coins(1, 0))
    swapped = np.concatenate([center[1::-1], center[2:]])
    for phi in 0, 1e-6, true * 0.9999, true, 0.5, 0.91, 1:
        for answer in center, swapped, center[::-1]:
            models = rk.Mallows(answer, phi), rk.Mallows(center, true)
            expected = tuple(map(float, model_scores(*models, seed % 2**63)))
            assert problem.score(truth, (answer, [phi])) == pytest.approx(expected, abs=1e-10)


class SaysCompiled(Says):
    answer: list[float]
    compiled = True

    def decide(self, memory, step):
        return self.answer[1:], self.answer[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ([0.5, 0, 1, 1], "1 more than once"),
        ([0.5, 0, 1], "center has 2 items"),
        ([0.5, 0, 1, 2.5], "whole numbers"),
        ([1.5, 0, 1, 2], "from 0 to 1"),
        ([math.nan, 0, 1, 2], "from 0 to 1"),
    ],
)
def test_compiled_code_refuses_a_malformed_answer_too(answer, cause):
    problem, run = Mallows(items=3, phi=0.5, known_center=True), {"steps": 99, "workers": 1}
    result = fb.simulate(problem, SaysCompiled(answer=[0.25, 1, 0, 2]), **run)
    assert (result["kendall_error"].mean, result["phi_error"].mean) == (1, 0.25)
    with pytest.raises(fb.StepError, match=cause):
        fb.simulate(problem, SaysCompiled(answer=answer), **run)


def test_the_first_position_alone_has_no_spread_to_miss():
    assert scored(KNOWN, range(9), [math.nan, 0.2, 0.6])["phi_error"].mean == pytest.approx(0.3)


def test_kl_is_infinite_only_if_the_answer_allows_what_cannot_happen():
    certain = Mallows(items=3, phi=0, known_center=True)
    assert scored(certain, [0, 1, 2], [0])["kl"].mean == 0
    result = scored(certain, [0, 1, 2], [1])
    assert result["kl"].mean == math.inf
    assert result["total_variation"].mean == pytest.approx(5 / 6)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (3, "must return a pair"),
        (([0, 1, 1], [0.5]), "1 more than once"),
        (([0, 1], [0.5]), "center has 2 items"),
        (([0, 1, 2], [0.5, 0.5, 0.5]), "one for each block"),
        (([0, 1, 2], [math.nan]), "from 0 to 1"),
    ],
)
def test_a_malformed_answer_stops_the_trial(answer, cause):
    with pytest.raises(fb.StepError, match=cause):
        fb.simulate(Mallows(items=3, phi=0.5), Says(answer=answer), steps=1, workers=1)


@pytest.mark.parametrize("problem", [HIDDEN, BALLOTS], ids=["mallows", "rankings"])
def test_protocols_are_told_nothing_that_is_to_be_estimated(problem):
    told = vars(job_of(problem, Says(answer=0), steps=1).protocol)
    assert not len(told["center"])
    assert not told.keys() & {"phi", "spreads", "table", "guide", "best_center", "orders", "counts"}


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"items": 1, "phi": 0.5}, "items should be greater than or equal to 2"),
        ({"items": 3, "phi": 1.5}, "phi should be less than or equal to 1"),
        ({"items": 3, "phi": [0.1, 0.2, 0.3]}, r"sweeps phi by a list of lists"),
        ({"items": 3, "phi": 0.5, "blocks": [2, 2]}, "hold 4 positions, not the 3 items"),
        ({"items": 10**15, "phi": 0.5}, "GiB of memory"),
    ],
)
def test_bad_parameters(parameters, cause):
    with pytest.raises(fb.InputError, match=cause):
        Source(Mallows(**parameters))
