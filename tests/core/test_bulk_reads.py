"""The fast ways to read a batch, against reading it one number at a time."""

import math

import numpy as np
import pytest

import fewbits as fb
from fewbits.core.code import CodeReader, CodeWriter
from fewbits.core.errors import FieldError
from fewbits.core.exponentials import exponentials
from fewbits.core.kernel import kernel
from fewbits.core.losses import Losses
from fewbits.core.primitives import add_words, bits_above, ones, signed_row
from fewbits.core.randomness import Coins
from fewbits.core.reals import Reals
from fewbits.core.signs import Signs
from fewbits.workers.job import job_for


@kernel
def compiled(counters, words, count, levels, values, sums):
    total = signed_row(words.view(np.uint8), count, values, 0.3, sums)
    found = ones(words[0]), bits_above(levels, count, 2), total
    add_words(counters, 1 + count % 64, words, count)
    return found


@pytest.mark.parametrize("count", [0, 1, 31, 32, 47, 63, 240, 255])
@pytest.mark.parametrize("run", [compiled, compiled.__wrapped__])
def test_primitives_on_masks_match_their_definitions(run, count):
    rng = np.random.default_rng(count)
    words = rng.integers(-(2**63), 2**63, 256) | 1  # So that one counter goes all the way.
    bits = np.unpackbits(words.view(np.uint8), bitorder="little").astype(int)
    levels, values = rng.integers(5, size=320, dtype=np.int16), rng.normal(size=24)
    counters, sums = np.full(64, 7), np.ones(24)
    set_bits, above, total = run(counters, words, count, levels, values, sums)

    assert set_bits == bits[:64].sum()
    assert [above >> i & 1 for i in range(64)] == list(levels[count : count + 64] > 2)
    signs = 1 - 2 * bits[count : count + 24]
    assert total == pytest.approx(signs @ values, abs=1e-13)
    assert (sums == 1 + 0.3 * signs).all()
    tallies = bits.reshape(-1, 64)[:count].sum(axis=0)
    assert (counters == 7 + tallies * (np.arange(64) <= count % 64)).all()


def test_exponentials_are_within_an_ulp():
    rng = np.random.default_rng(0)
    values = np.concatenate([rng.uniform(-708, 708, 5000), rng.normal(size=5003)])
    expected = np.array([math.exp(value) for value in values])
    assert (abs(exponentials(values, 0.0, 1.0) - expected) <= np.spacing(expected)).all()
    ends = exponentials(np.array([3, 400, 1e300, np.inf, -1e300]), 3.0, -2.0)
    assert ends == pytest.approx([1, 0, 0, 0, math.exp(708)], rel=1e-15, abs=0)


def test_a_word_of_signs_goes_round_the_end():
    batch = Signs(2, 5, 1, fb.problems.HideAndSeek(dim=70, bias=0.4)._prepared(), 63, -1)
    for start, count in (0, 0), (3, 62), (60, 56), (69, 2):
        signs = [batch.sign((start + i) % 70, 1) for i in range(count)]
        assert batch.word(start, count, 1) == sum(1 << i for i in range(count) if signs[i] > 0)
    with pytest.raises(IndexError, match="62"):
        batch.word(0, 63)


class Inverted(fb.problems.HideAndSeek):
    def sign_word(self, truth, coins, start, count):
        return ~fb.problems.HideAndSeek.sign_word(self, truth, coins, start, count)


class InvertedCells(fb.problems.Bilinear):
    def minus_word(self, truth, coins, start, count):
        return ~self.negated.sign_word(truth, coins, start, count)


@pytest.mark.parametrize("hidden", [3, 63, 64, 80])
@pytest.mark.parametrize(
    "problem",
    [
        *(fb.problems.HideAndSeek(dim=81, bias=bias) for bias in (0, 0.13, 0.5)),
        Inverted(dim=81, bias=0.13),
        fb.problems.Bilinear(dim=9, bias=0.13),
        InvertedCells(dim=9, bias=0.13),
    ],
    ids=repr,
)
def test_a_batchs_counts_are_those_of_its_signs(problem, hidden):
    batch = Signs(250, 5, -7, job_for(problem, fb.protocols.PlugIn(), steps=1).posed, hidden, -1)
    assert batch.counts(3, 81).tolist() == [batch.count(j) for j in range(3, 81)]


def test_a_table_whose_subclass_changes_its_signs_counts_those(tmp_path):
    class AllPlus(fb.problems.BestColumn):
        def sign_word(self, truth, coins, start, count):
            return -1

    np.save(tmp_path / "table.npy", np.random.default_rng(0).random((9, 5)))
    batch = Signs(40, 0, 1, AllPlus(path=tmp_path / "table.npy")._prepared(), 0, -1)
    assert batch.counts(0, 5).tolist() == [40] * 5


@pytest.mark.parametrize("dim", [5, 131])
def test_best_column_settles_a_near_tie_in_full(tmp_path, dim):
    # Column j is a hair from the threshold of instance j, on a side that depends on the row.
    thresholds = np.array([Coins(1, instance).uniform(1) for instance in range(dim)])
    values = thresholds + np.random.default_rng(0).normal(0, 1e-9, (9, dim))
    values[0, :2] = 0, 1
    np.save(tmp_path / "table.npy", values)
    problem = fb.problems.BestColumn(path=tmp_path / "table.npy")._prepared()
    for instance in range(dim):
        coins = Coins(1, instance)
        expected = values[coins.below(9, 0)] > coins.uniform(1)
        assert (Signs(1, instance, 1, problem, 0, -1).counts(0, dim) == expected).all()
        assert Signs(1, instance, 1, problem, 0, -1).count(instance) == expected[instance]
    batch, every = Signs(250, 0, 1, problem, 0, -1), [Coins(1, row) for row in range(250)]
    counts = sum(values[coins.below(9, 0)] > coins.uniform(1) for coins in every)
    for start, stop in (0, dim), (1, 4), (dim // 3, dim):
        assert (batch.counts(start, stop) == counts[start:stop]).all()


@pytest.mark.parametrize("given", [{"dim": 70, "bias": 0.2}, {"means": [0, 0.3, 0.9, 1]}])
def test_a_batchs_losses_are_those_of_its_instances(given):
    problem = fb.problems.Experts(**given)._prepared()
    arms, batch = range(problem.dim), Losses(250, 4, 1, problem, 2, 0)
    totals = [sum(problem.arm_loss(2, Coins(1, 4 + i), arm) for i in range(250)) for arm in arms]
    assert [batch.loss(arm) for arm in arms] == [total / 250 for total in totals]
    assert list(batch.all_rounded(250)) == totals


def test_a_subclass_with_its_own_losses_inherits_no_shortcut():
    class Certain(fb.problems.Experts):
        def arm_loss(self, truth, coins, arm):
            return float(arm)

    batch = Losses(9, 0, 1, Certain(dim=2, bias=0.1)._prepared(), 0, 0)
    assert (batch.loss(1), list(batch.all_rounded(9))) == (1, [0, 9])


@pytest.mark.parametrize(("start", "stop"), [(0, 190), (100, 109), (118, 123)])
def test_rounded_sums_are_those_of_the_values(tmp_path, start, stop):
    np.save(tmp_path / "table.npy", np.random.default_rng(0).normal(size=(30, 20)))
    dithers = np.random.default_rng(1).uniform(-0.5, 0.5, 37)
    for problem in (
        fb.problems.SparsePCA(dim=20, bias=0.3, family="gaussian"),
        fb.problems.BestPair(path=tmp_path / "table.npy"),
    ):
        posed = job_for(problem, fb.protocols.SegmentScan(), bits=99, steps=1).posed
        batch = Reals(37, 5, 1, posed, posed.truth(Coins(0, 0)), -1)
        levels = np.rint(8 * batch.values(start, stop) + dithers[:, None])
        sums, rises = batch._rounded_sums(start, stop, 8, dithers)
        assert (sums == levels.sum(axis=0)).all()
        assert (rises >= levels.clip(0).sum(axis=0)).all()


@pytest.mark.parametrize(("size", "top"), [(1, 1), (1, 6), (3, 2)])
def test_all_losses_are_those_read_one_by_one(tmp_path, size, top):
    np.save(tmp_path / "table.npy", np.random.default_rng(0).random((9, 131)))
    table = fb.problems.TableExperts(path=tmp_path / "table.npy")
    for problem in table, fb.problems.Experts(dim=131, bias=0.2):
        losses = Losses(size, 4, 1, problem._prepared(), 64, 0)
        assert list(losses.all_rounded(top)) == [losses.rounded(arm, top) for arm in range(131)]


@pytest.mark.parametrize("dtype", [np.int64, np.float32])
def test_reals_go_onto_totals_of_any_type(dtype):
    problem = fb.problems.SparsePCA(dim=20, bias=0.3, family="gaussian")
    posed = job_for(problem, fb.protocols.PlugIn(), steps=1).posed
    batch, totals = Reals(9, 0, 1, posed, (0, 0, 1), -1), np.arange(posed.dim, dtype=dtype)
    assert batch.onto(totals) == pytest.approx(totals + batch.values(0, posed.dim).sum(axis=0))


@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
def test_words_of_a_code_are_its_bits_in_order(dtype):
    words, bits = np.array([-(2**62) + 5, -(2**63) + 2**61]), np.zeros(70, np.int64)
    writer, reader = (kind(bits, np.zeros(1, np.int64)) for kind in (CodeWriter, CodeReader))
    writer.write(1, 2)
    writer.write_words(words.view(dtype), 67)
    assert "".join(map(str, bits)) == "01" + "11" + "0" * 59 + "101" + "101" + "0"
    assert reader.read(2) == 1
    assert list(reader.read_words(67)) == [*words, 0]
    with pytest.raises(FieldError, match="fewer bits"):
        writer.write_words(words[:0], 1)
