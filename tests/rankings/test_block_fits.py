import numpy as np
import pytest
from rankings import naive
from scipy.optimize import minimize_scalar

from fewbits import rankings as rk
from fewbits.rankings import centers
from fewbits.rankings.blocks import Partition
from fewbits.rankings.evidence import is_evident


def sketch_of(model, rankings=20_000, seed=1):
    return rk.PairCounts(model.items).update(model.sample(rankings, seed=seed))


def assert_recovers(sizes, phi, seed=1):
    model = rk.Mallows(naive.shuffled(sum(sizes), seed), phi, sizes)
    found = rk.fit(sketch_of(model, seed=seed), blocks=sizes)
    assert (found.center == model.center).all()
    information = 20_000 * model.partition.add_up(model.variance_v)
    known = information > 0
    assert (abs(found.phi - phi)[known] <= 5 * model.phi[known] / information[known] ** 0.5).all()


def test_majorities_mislead_where_the_likelihood_does_not():
    model = rk.Mallows(range(6), [0.1, 0.9], [3, 3])
    assert model.pair_marginal(3, 2) == pytest.approx(0.6812, abs=5e-5)
    sketch = sketch_of(model)
    for method in ("majority", "borda"):
        assert rk.fit(sketch, [3, 3], method=method).center.tolist() == [0, 1, 3, 4, 5, 2]
    assert rk.fit(sketch).center.tolist() == [0, 1, 3, 4, 5, 2]
    assert rk.fit(sketch, [3, 3]).center.tolist() == [0, 1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("sizes", "phi"),
    [
        ([5] * 4, [0.8, 0.1] * 2),
        ([5] * 6, [0.1, 0.9] * 3),
        ([15, 15], [0.05, 0.9]),
        ([3] * 10, [0.9, 0.05] * 5),
        ([1] * 30, [0.8, 0.1] * 15),
    ],
)
def test_shuffled_centers_are_recovered(sizes, phi):
    assert_recovers(sizes, phi)


@pytest.mark.slow
def test_shuffled_centers_are_recovered_for_random_blocks():
    for seed in range(100):
        random = np.random.default_rng(seed)
        cuts = np.sort(random.choice(np.arange(1, 30), random.integers(1, 30), replace=False))
        phi = random.choice([0.02, 0.1, 0.3, 0.6, 0.8, 0.9], len(cuts) + 1)
        assert_recovers(np.diff([0, *cuts, 30]).tolist(), phi, seed)


def test_blocks_that_are_not_contiguous():
    blocks = [list(range(0, 14, 2)), list(range(1, 14, 2))]
    model = rk.Mallows(naive.shuffled(14), [0.2, 0.9], blocks)
    found = rk.fit(sketch_of(model), blocks)
    assert (found.center == model.center).all()
    assert found.blocks == blocks
    assert rk.kl_divergence(found.model, model) < 1e-3


def best_block(total, positions, rankings):
    def loss(phi):
        normalizers = [(phi ** np.arange(position + 1)).sum() for position in positions]
        return rankings * np.log(normalizers).sum() - total * np.log(phi)

    return -minimize_scalar(loss, bounds=(1e-12, 1), options={"xatol": 1e-12}).fun


def test_the_proven_optimum_is_the_best_of_every_center():
    orders = rk.Mallows(range(5), [0.3, 0.9], [3, 2]).sample(7, seed=2)
    sums = [naive.v_vectors(orders, center).sum(0) for center in naive.every_order(5)]
    best = max(
        best_block(v[:3].sum(), range(3), 7) + best_block(v[3:].sum(), [3, 4], 7) for v in sums
    )
    found = rk.fit(orders, [3, 2])
    assert found.optimal
    assert found.log_likelihood == pytest.approx(best, abs=1e-6)
    assert found.log_likelihood == pytest.approx(found.model.log_probability(orders).sum())
    assert found.bic == pytest.approx(2 * np.log(7) - 2 * best)


def random_blocks(items, seed):
    random = np.random.default_rng(seed)
    cuts = np.sort(random.choice(np.arange(2, items), random.integers(1, 5), replace=False))
    sizes, phi = np.diff([0, *cuts, items]).tolist(), random.random(len(cuts) + 1)
    model = rk.Mallows(random.permutation(items), phi, sizes)
    return sketch_of(model, random.choice([300, 3000, 20_000]), seed), sizes


def test_the_search_finds_what_enumeration_does(monkeypatch):
    cases = [random_blocks(7, seed) for seed in range(60)]
    best = [rk.fit(*case).log_likelihood for case in cases]
    monkeypatch.setattr(centers, "_MOST_ITEMS_BY_ENUMERATION", 0)
    assert [rk.fit(*case).log_likelihood for case in cases] == pytest.approx(best, abs=1e-6)


@pytest.mark.slow
def test_stopping_at_an_evident_center_loses_nothing(monkeypatch):
    cases = [random_blocks(9 + seed % 12, seed) for seed in range(300)]
    cases += [(sketch, "auto") for sketch, _ in cases]
    quick = [rk.fit(*case, time_limit=0).center.tolist() for case in cases]
    monkeypatch.setattr(centers, "is_evident", lambda *_: False)
    assert [rk.fit(*case, time_limit=0).center.tolist() for case in cases] == quick


def test_a_center_is_evident_only_from_enough_data_that_it_explains():
    model, blocks = rk.Mallows(range(6), [0.1, 0.8], [3, 3]), Partition.of([3, 3], 6)
    assert is_evident(sketch_of(model), model.center, blocks)
    assert not is_evident(sketch_of(model, 30), model.center, blocks)
    mixed = sketch_of(model).update(rk.Mallows(range(5, -1, -1), 0.1).sample(1000))
    assert not is_evident(mixed, model.center, blocks)


def test_a_searched_center_is_not_called_optimal():
    found = rk.fit(rk.Mallows(range(12), 0.5).sample(100), [6, 6])
    assert (found.optimal, found.gap) == (False, None)


def test_the_first_position_alone_has_no_spread():
    found = rk.fit(rk.Mallows(range(4), 0.5).sample(100), "each")
    assert np.isnan(found.phi).tolist() == [True, False, False, False]
    assert np.isnan(found.intervals[0]).all()
    assert found.bic == pytest.approx(3 * np.log(100) - 2 * found.log_likelihood)
    assert found.model.sample(1).shape == (1, 4)


@pytest.mark.parametrize(
    ("sizes", "phi"),
    [([15], [0.7]), ([3, 3], [0.1, 0.9]), ([5] * 4, [0.8, 0.1] * 2), ([4, 17, 9], [0.3, 0.9, 0.8])],
)
def test_auto_finds_the_blocks_and_the_center(sizes, phi):
    model = rk.Mallows(naive.shuffled(sum(sizes)), phi, sizes)
    found = rk.fit(sketch_of(model), "auto")
    assert found.blocks == sizes
    assert (found.center == model.center).all()


def test_auto_is_the_best_of_all_contiguous_blocks():
    orders = rk.Mallows(range(7), [0.5, 0.5, 0.5, 0.1, 0.2, 0.9, 0.6]).sample(150, seed=1)

    def score(sizes):
        return rk.fit(orders, sizes, range(7)).bic + 2 * np.log(7) * len(sizes)

    cuts = [[cut for cut in range(2, 7) if mask >> cut & 1] for mask in range(0, 128, 4)]
    best = min((np.diff([0, *some, 7]).tolist() for some in cuts), key=score)
    assert rk.fit(orders, "auto", range(7)).blocks == best


def test_one_long_ranking_gives_blocks_and_their_spreads():
    model = rk.Mallows(naive.shuffled(6000), [0.2, 0.9, 0.5], [1234, 3000, 1766])
    order = model.sample(1, seed=1)
    low, high = rk.fit(order, model.blocks, model.center).intervals_at(0.9999).T
    assert ((low < model.phi) & (model.phi < high) & (high - low < 0.1)).all()
    assert rk.fit(order, "auto", model.center).blocks == pytest.approx(model.blocks, abs=10)
