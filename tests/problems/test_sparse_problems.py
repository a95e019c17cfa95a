"""The samplers have the paper's moments, and each reduction keeps the right answer the best."""

import math
from itertools import combinations, product

import numpy as np
import pytest
from checks import FALSE_ALARM, job_of
from scipy.stats import chisquare, kstest
from sparse_cases import BILINEAR, GAUSSIAN, SPARSE, SPIKED, SPIKY, assert_means, batch_of, stacked

import fewbits as fb
from fewbits.core.covariates import Covariates, strongest
from fewbits.core.matrices import Matrices
from fewbits.core.pairs import (
    MAX_PAIRED,
    add_pair_terms,
    new_block,
    pair_at,
    pair_count,
    pair_number,
    plus_term,
)
from fewbits.core.reals import Reals
from fewbits.core.signs import Signs
from fewbits.core.spikes import ROWS_SIFTED, Spikes
from fewbits.problems import Bilinear, SparseHideAndSeek, SparsePCA, SpikedCovariance
from fewbits.protocols import PlugIn, RoundRobin


def vectors(problem, count, trial=0):
    truth, batch = batch_of(Covariates, problem._prepared(), count, trial)
    return truth, stacked(batch.vector, count)


def outer(x):
    return x[:, :, None] * x[:, None, :]


def test_pairs_are_numbered_once_each_up_to_the_largest_dimension():
    assert [pair_at(n) for n in range(45)] == sorted(combinations(range(10), 2), key=lambda p: p[1])
    for pair in (0, MAX_PAIRED - 1), (MAX_PAIRED - 3, MAX_PAIRED - 2), (5, 77_777):
        assert pair_at(pair_number(*pair[::-1])) == pair
    assert pair_at(pair_count(MAX_PAIRED) - 1) == (MAX_PAIRED - 2, MAX_PAIRED - 1)


@pytest.mark.parametrize("by_distance", [False, True])
@pytest.mark.parametrize(
    ("dim", "start", "stop", "rows"),
    [(2, 0, 1, 5), (21, 0, 210, 7), (21, 0, 210, 2), (30, 101, 399, 4), (270, 34_000, 36_315, 4)],
)
def test_tiles_add_each_term_once_and_in_order(dim, start, stop, rows, by_distance):
    rng, block = np.random.default_rng(0), new_block(rows, dim)
    block[:, :dim], before = rng.normal(size=(rows, dim)), rng.normal(size=stop - start + 40)
    expected = before.copy()
    for x, k in product(block, range(stop - start)):
        expected[20 + k] = plus_term(expected[20 + k], *x[list(pair_at(start + k))], by_distance)
    for add in add_pair_terms, add_pair_terms.__wrapped__:
        sums = before.copy()
        add(sums[20:-20], start, block, by_distance)
        assert (sums == expected).all()


@pytest.mark.parametrize("count", [1, 7, 40])
def test_strongest_is_a_stable_sort_by_magnitude(count):
    vector = np.random.default_rng(0).integers(-9, 9, 40).astype(float)
    assert (strongest(vector, count) == np.argsort(-abs(vector), kind="stable")[:count]).all()


def test_a_sparse_instance_has_the_law_of_definition_3():
    _, batch = batch_of(Spikes, SparseHideAndSeek(dim=5, bias=0.1, hidden=3)._prepared(), 40_000)
    coordinates, signs = stacked(batch.spike, batch.size).T
    law = np.full((5, 2), 1 / 10)
    law[3] += [-0.1 / 5, 0.1 / 5]
    seen = np.bincount(2 * coordinates + (signs > 0))
    assert chisquare(seen, law.ravel() * batch.size).pvalue > FALSE_ALARM


@pytest.mark.parametrize(("dim", "active"), [(4, None), (7, 4), (2, None)])
def test_spiky_moments(dim, active):
    used = active or dim
    (_, i, j), x = vectors(SparsePCA(dim=dim, bias=0.2, active=active), 15_000)
    covariance = np.diag(np.arange(dim) < used).astype(float)
    covariance[i, j] = covariance[j, i] = 2 * 0.2 / (used - 1)
    assert_means(x, 0)
    assert_means(outer(x), covariance)
    assert (np.sort(abs(x))[:, -2:] == math.sqrt(used / 2)).all()
    assert (np.count_nonzero(x, axis=1) == 2).all()


def test_gaussian_moments():
    (_, i, j), x = vectors(GAUSSIAN, 10_000)
    covariance = np.eye(6)
    covariance[i, j] = covariance[j, i] = 0.2
    assert_means(outer(x), covariance)
    assert kstest(x[:, j], "norm").pvalue > FALSE_ALARM


def test_spiked_moments():
    component, x = vectors(SPIKED, 8000)
    assert np.sort(abs(component)) == pytest.approx([0] * 6 + [3**-0.5] * 3)
    assert_means(outer(x), np.eye(9) + np.outer(component, component))


def test_the_hidden_support_is_uniform():
    for problem, support, supports in [
        (SPIKY, lambda truth: truth[1:], 10),
        (SpikedCovariance(dim=5, sparsity=2, strength=1), lambda v: tuple(np.sign(v)), 40),
    ]:
        ready = problem._prepared()
        drawn = [support(batch_of(Covariates, ready, 0, trial)[0]) for trial in range(2000)]
        counts = np.unique(drawn, axis=0, return_counts=True)[1]
        assert len(counts) == supports
        assert chisquare(counts).pvalue > FALSE_ALARM


def test_the_spiky_reduction_is_the_upper_triangle_of_the_same_instance():
    posed = job_of(SPIKY, PlugIn(), steps=1).posed
    assert posed.dim == 10
    _, batch = batch_of(Spikes, posed, 200)
    for row, x in enumerate(vectors(SPIKY, 200)[1]):
        pair, sign = batch.spike(row)
        assert x[list(pair_at(pair))].prod() == pytest.approx(sign * 5 / 2)


@pytest.mark.parametrize(("start", "stop"), [(0, 15), (4, 13), (2, 7), (14, 15), (3, 3)])
def test_the_gaussian_reductions_are_products_of_the_same_instances(start, stop):
    products = outer(vectors(GAUSSIAN, 9)[1])[:, np.tri(6, k=-1, dtype=bool)][:, start:stop]
    _, reals = batch_of(Reals, job_of(GAUSSIAN, PlugIn(), steps=1).posed, 9)
    assert reals.sums(start, stop) == pytest.approx(products.sum(axis=0))
    _, signs = batch_of(Signs, job_of(GAUSSIAN, RoundRobin(), bits=1, steps=1).posed, 9)
    assert (signs.counts(start, stop) == (products > 0).sum(axis=0)).all()


@pytest.mark.parametrize("trial", range(4))
@pytest.mark.parametrize(("start", "stop"), [(0, 2415), (2070, 2100), (2200, 2413)])
def test_so_they_are_past_a_word_of_coordinates_and_a_block_of_rows(start, stop, trial):
    problem = SparsePCA(dim=70, bias=0.3, family="gaussian")
    x = vectors(problem, 131, trial)[1]
    products = outer(x)[:, np.tri(70, k=-1, dtype=bool)][:, start:stop]
    _, reals = batch_of(Reals, job_of(problem, PlugIn(), steps=1).posed, 131, trial)
    assert (reals.values(start, stop) == products).all()
    assert np.allclose(reals.sums(start, stop), products.sum(axis=0))
    _, signs = batch_of(Signs, job_of(problem, RoundRobin(), bits=1, steps=1).posed, 131, trial)
    for rows in 3, 131:
        assert (signs.rows(0, rows).counts(start, stop) == (products[:rows] > 0).sum(axis=0)).all()


def test_a_batch_of_signs_has_the_hidden_correlation_in_every_window():
    posed = job_of(
        SparsePCA(dim=5, bias=0.5, family="gaussian"), RoundRobin(), bits=1, steps=1
    ).posed
    for number in range(10):
        batch = Signs(9, 0, 1, posed, (number, *pair_at(number)), -1)
        counts = [batch.count(pair) for pair in range(10)]
        for start, stop in combinations(range(11), 2):
            assert list(batch.counts(start, stop)) == counts[start:stop]


@pytest.mark.parametrize(("start", "count"), [(0, 11), (3, 2), (9, 5)])
def test_reports_are_the_instances_in_a_window(start, count):
    _, batch = batch_of(Spikes, SPARSE._prepared(), 1300)
    coordinates, signs = stacked(batch.spike, batch.size).T
    every = 2 * ((coordinates - start) % 11) + (signs > 0)
    parts = [batch.reports(start, count, row) for row in range(0, batch.size, ROWS_SIFTED)]
    assert np.array_equal(np.concatenate(parts), every[every < 2 * count])


def test_gaussian_signs_have_the_bias_that_protocols_are_told():
    job = job_of(SparsePCA(dim=3, bias=0.3, family="gaussian"), RoundRobin(), bits=1, steps=1)
    truth, batch = batch_of(Signs, job.posed, 6000)
    signs = stacked(lambda row: [batch.sign(pair, row) for pair in range(3)], batch.size)
    assert_means(signs, 2 * job.protocol.bias * (np.arange(3) == truth[0]))


def test_bilinear_moments():
    truth, batch = batch_of(Matrices, Bilinear(dim=3, bias=0.1)._prepared(), 5000)
    cells = stacked(lambda row: [batch.entry(*divmod(c, 3), row) for c in range(9)], batch.size)
    assert_means(cells, -0.2 * (np.arange(9) == truth))


@pytest.mark.parametrize("dim", [1, 4, 9, 67])
def test_gradients_are_the_matrix_products(dim):
    _, batch = batch_of(Matrices, Bilinear(dim=dim, bias=0.3)._prepared(), 2)
    z = [sum(batch.entry(i, j, row) for row in range(2)) for i, j in np.ndindex(dim, dim)]
    z, (w, v) = np.reshape(z, (dim, dim)), np.random.default_rng(0).random((2, dim))
    assert np.array(batch.gradients(w, v)) == pytest.approx(np.array([z @ v, w @ z]))


def test_excess_risk_is_the_risk_above_the_least():
    w, v = np.random.default_rng(0).dirichlet(np.ones(9), 2)
    mean, ready = np.zeros((9, 9)), BILINEAR._prepared()
    mean[w.argmax(), v.argmax()] = -0.2
    assert ready.score(mean.argmin(), (w, v)) == (pytest.approx(w @ mean @ v + 0.2), True)
    assert ready.score(mean.argmin(), (w, np.roll(v, 1)))[1] == 0
    for bad in 2 * v, v[:8] / v[:8].sum(), 2 * v - w, v * np.nan:
        with pytest.raises(ValueError, match="add up to 1"):
            ready.score(0, (w, bad))


def test_support_and_angle():
    ready, truth = SPIKED._prepared(), np.array([1, 0, -1, 0, 1, 0, 0, 0, 0]) / 3**0.5
    assert ready.score(truth, -5 * truth) == (True, 1, pytest.approx(0, abs=1e-7))
    # The zeros that fill out this answer's three largest name nothing.
    assert ready.score(truth, np.eye(9)[4]) == (False, 1 / 3, pytest.approx(math.acos(3**-0.5)))
    for bad in np.zeros(9), np.ones(8), truth * np.nan:
        with pytest.raises(ValueError, match="must return a direction"):
            ready.score(truth, bad)


@pytest.mark.parametrize(
    ("problem", "cause"),
    [
        (SparsePCA(dim=5, bias=0.1, active=6), "active must be at most dim, 5, not 6"),
        (SparsePCA(dim=5, bias=0.1, active=3, family="gaussian"), "only to the spiky family"),
        (SpikedCovariance(dim=5, sparsity=6, strength=1), "sparsity must be at most dim"),
        (SparsePCA(dim=10**6, bias=0.1), "GiB of memory"),
    ],
)
def test_refusals(problem, cause):
    with pytest.raises(fb.InputError, match=cause):
        fb.simulate(problem, PlugIn(), steps=1)
