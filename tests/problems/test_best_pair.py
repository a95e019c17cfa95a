from dataclasses import replace

import numpy as np
import pytest
from checks import job_of
from sparse_cases import TABLE, assert_means, batch_of, stacked

import fewbits as fb
from fewbits.core.covariates import Covariates
from fewbits.core.reals import Reals
from fewbits.core.signs import Signs
from fewbits.problems import BestPair
from fewbits.protocols import Oja, PlugIn, RoundRobin, SegmentScan, SequentialScan

VALUES = np.loadtxt(TABLE.path, delimiter=",", skiprows=1)[:, [0, 1, 3, 4]]
PAIRS = np.tri(4, k=-1, dtype=bool)
CORRELATIONS = np.corrcoef(VALUES.T)[PAIRS]


def table(tmp_path, values):
    np.save(tmp_path / "table.npy", values)
    return BestPair(path=tmp_path / "table.npy")


def test_both_reductions_have_means_that_rise_with_the_correlation():
    _, reals = batch_of(Reals, job_of(TABLE, SegmentScan(), bits=99, steps=1).posed, 1)
    terms = stacked(lambda n: replace(reals, _first=n).sums(0, 6), 3000)
    assert_means(terms, CORRELATIONS)

    _, signs = batch_of(Signs, job_of(TABLE, RoundRobin(), bits=1, steps=1).posed, 8000)
    standard = (VALUES - VALUES.mean(axis=0)) / VALUES.std(axis=0)
    widest = np.ptp(standard, axis=1).max() ** 2 / 2
    plus = stacked(lambda row: signs.rows(row, row + 1).counts(0, 6), signs.size)
    assert_means(plus, 1 - (1 - CORRELATIONS) / widest)


@pytest.mark.parametrize(("start", "stop"), [(0, 6), (2, 5)])
def test_a_batch_is_counted_as_its_instances_are(start, stop):
    _, signs = batch_of(Signs, job_of(TABLE, RoundRobin(), bits=1, steps=1).posed, 150)
    assert list(signs.counts(start, stop)) == [signs.count(pair) for pair in range(start, stop)]


class ThirdRow(BestPair):
    def row(self, coins):
        return 2


class ThirdValues(BestPair):
    def covariates(self, truth, coins, into, first):
        into[:] = self.cells[2, first : first + len(into)]

    def covariate(self, truth, coins, coordinate):
        return self.cells[2, coordinate]


@pytest.mark.parametrize("subclass", [ThirdRow, ThirdValues])
def test_every_reader_gets_the_instances_that_a_subclass_draws(subclass):
    problem, x = subclass(path=TABLE.path), TABLE._prepared().cells[2]
    distances = np.square(x - x[:, None])[PAIRS]
    batch_of(Covariates, problem._prepared(), 20)[1]._read_vectors(block := np.empty((20, 4)), 0)
    assert (block == x).all()

    _, reals = batch_of(Reals, job_of(problem, SegmentScan(), bits=99, steps=1).posed, 20)
    assert reals.sums(0, 6) == pytest.approx(20 * (1 - distances / 2))
    rounded = reals._rounded_sums(0, 6, 256, np.zeros(20))[0]
    assert list(rounded) == list(20 * np.round(256 * (1 - distances / 2)))

    posed = job_of(problem, RoundRobin(), bits=1, steps=1).posed
    _, signs = batch_of(Signs, posed, 20)
    near = sum(distances < posed.reach(signs._coins(row)) for row in range(20))
    assert list(signs.counts(0, 6)) == [signs.count(pair) for pair in range(6)] == list(near)


def test_plug_in_is_the_largest_sample_correlation():
    result = fb.simulate(TABLE, PlugIn(), steps=3, batch=3, trials=60)
    for trial, choice in enumerate(result._choices):
        _, batch = batch_of(Covariates, result._problem, 9, trial)
        sample = np.corrcoef(stacked(batch.vector, 9).T)[PAIRS]
        assert sample[choice] == pytest.approx(sample.max(), abs=1e-9)
    assert len(result.answers) > 1


def test_a_column_that_is_constant_in_the_sample_is_not_named(tmp_path):
    values = np.random.default_rng(0).normal(size=(5000, 4))
    values[1:, :2] = 0.1
    result = fb.simulate(table(tmp_path, values), PlugIn(), steps=10, trials=20)
    assert set(result._choices) == {5}


@pytest.mark.parametrize(("protocol", "bits"), [(SegmentScan, 60), (RoundRobin, 4)])
def test_budgeted_protocols_name_the_pair(protocol, bits):
    result = fb.simulate(TABLE, protocol(compiled=False), bits=bits, steps=900, batch=4, trials=2)
    assert result.answers == {"b & c": 2}
    assert result["success"].mean == 1


def test_scales_and_offsets_change_nothing(tmp_path):
    stretched = VALUES * [1e-300, 1e300, 1, 1] + [0, 0, 2.0**52, 0]
    cells = table(tmp_path, stretched)._prepared().cells
    assert cells == pytest.approx(TABLE._prepared().cells)


def test_notes_and_ties(tmp_path):
    assert TABLE._prepared().notes()[1:] == [
        "Left out as constant: flat.",
        f"The largest correlation, {CORRELATIONS.max():.5f}, is of b & c.",
    ]
    a, d = VALUES[:, 0], VALUES[:, 3]
    assert table(tmp_path, np.c_[a, a / 3, d, a * 0.7 + 1])._prepared().best.sum() == 3
    assert "-1.00000, is stronger" in table(tmp_path, np.c_[a, -a, d])._prepared().notes()[-1]


def test_a_long_table_keeps_its_ties(tmp_path):
    a, b = np.random.default_rng(0).random((2, 1_000_000)) < [[0.3], [0.01]]
    problem = table(tmp_path, np.c_[a, a, b, b].astype(float))._prepared()
    assert list(np.flatnonzero(problem.best)) == [0, 5]


def test_refusals(tmp_path):
    with pytest.raises(fb.InputError, match="needs two columns that vary, not 1"):
        table(tmp_path, np.c_[VALUES[:, 0], np.ones(8)])._prepared()
    for protocol, unknown in (SequentialScan, "bias"), (Oja, "gap"):
        with pytest.raises(fb.InputError, match=f"needs a known {unknown}"):
            job_of(TABLE, protocol(), bits=999, steps=1)


REAL = pytest.mark.parametrize(
    ("file", "pair", "correlation", "scanned"),
    [
        ("digits.csv", "pixel_0_2 & pixel_7_2", "0.93762", 3_000_000),
        ("wdbc.csv", "mean radius & mean perimeter", "0.99786", 30_000),
    ],
)


@REAL
def test_real_tables(data, file, pair, correlation, scanned):
    result = fb.simulate(BestPair(path=data / "tables" / file), PlugIn(), steps=40_000, trials=5)
    assert (result.answers, result["success"].mean) == ({pair: 5}, 1)
    assert f"The largest correlation, {correlation}, is of {pair}." in result._problem.notes()


@pytest.mark.slow
@REAL
def test_real_tables_in_small_memory(data, file, pair, correlation, scanned):
    problem = BestPair(path=data / "tables" / file)
    result = fb.simulate(problem, SegmentScan(), bits=1024, steps=scanned, trials=5)
    assert result.answers == {pair: 5}
