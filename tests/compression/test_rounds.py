"""Shortlist-then-refine, and Theorem 7's adapter."""

import numpy as np
import pytest
import sketches
from checks import FALSE_ALARM, assert_rate
from scipy.stats import fisher_exact

import fewbits as fb
from fewbits.experiments.catalogue import PROBLEMS
from fewbits.problems import HideAndSeek
from fewbits.protocols import (
    Batched,
    PlugIn,
    QuantizedSums,
    RoundRobin,
    SegmentScan,
    SequentialScan,
    ShortlistThenRefine,
    Vote,
)
from fewbits.workers.job import misfit


def in_rounds(problem, protocol, machines, rounds=2, **run):
    run |= {"machines": machines, "steps": rounds * machines, "keep_batch": True}
    return fb.simulate(problem, protocol, workers=1, **run)


@pytest.mark.parametrize("rounds", [2, 3, 5])
def test_exact_sums_of_every_coordinate_are_the_plug_in(rounds):
    """The largest count of 800 instances is right with a known chance."""
    protocol, bits = ShortlistThenRefine(shortlist=64, precision=7), 7 * 64 // (rounds - 1)
    run = {"bits": bits, "batch": 100, "trials": 3000}
    assert_rate(in_rounds(HideAndSeek(dim=64, bias=0.05), protocol, 8, rounds, **run), 0.675931)


@pytest.mark.parametrize("machines", [62, 64])
@pytest.mark.parametrize("protocol", [RoundRobin(), QuantizedSums()], ids=lambda p: p.name)
def test_a_machine_that_keeps_its_batch_sends_a_new_share_each_round(protocol, machines):
    """Four shares are all of its instance, even if the machines make whole rotations."""
    result = in_rounds(HideAndSeek(dim=16, bias=0.15), protocol, machines, 4, bits=4, trials=2000)
    assert_rate(result, fb.theory.largest_count_success(16, 0.15, machines))


def test_coarse_sums_reach_the_board_when_interpreted():
    """A certain coordinate wins all 30 majorities, as a fair one does once in 2³⁰."""
    protocol = ShortlistThenRefine(shortlist=8, precision=1, compiled=False)
    result = in_rounds(HideAndSeek(dim=8, bias=0.5), protocol, 30, bits=8, batch=3, trials=20)
    assert result["success"].mean == 1


def test_a_short_list_is_its_numpy_twin():
    rng, trials = np.random.default_rng(0), 4000
    counts = rng.binomial(15, 0.5 + 0.1 * (np.arange(32) == 0), (trials, 10, 32))
    ranks = np.argsort(np.argsort(-counts + rng.random(counts.shape)))
    votes = (ranks < 2).sum(axis=1)
    listed = np.argsort(np.argsort(-votes + rng.random(votes.shape))) < 3
    wins = np.sum(np.argmax(listed * (counts.sum(axis=1) + rng.random(votes.shape)), axis=1) == 0)

    protocol = ShortlistThenRefine(shortlist=3, precision=4)
    result = in_rounds(
        HideAndSeek(dim=32, bias=0.1), protocol, 10, bits=12, batch=15, trials=trials
    )
    ours = round(result["success"].mean * trials)
    assert fisher_exact([[wins, trials - wins], [ours, trials - ours]]).pvalue > FALSE_ALARM
    assert result["message_bits"].mean == (10 + 12) / 2
    assert (result.bits_used, result.bits_per_machine) == (12, 24)


@pytest.mark.slow
def test_two_rounds_beat_one_with_the_same_bits_a_machine():
    problem, run = HideAndSeek(dim=1024, bias=0.05), {"batch": 100, "trials": 400}
    once = fb.simulate(problem, Vote(), bits=128, steps=60, workers=1, **run)
    twice = in_rounds(problem, ShortlistThenRefine(), 60, bits=64, **run)
    assert twice["success"].low > once["success"].high


@pytest.mark.parametrize(
    ("protocol", "run", "cause"),
    [
        (ShortlistThenRefine(), {}, "two or more whole rounds"),
        (ShortlistThenRefine(), {"machines": 5}, "here 5 machines take 12 steps"),
        (ShortlistThenRefine(shortlist=99), {"machines": 6}, "there are 64 coordinates"),
        (ShortlistThenRefine(shortlist=8), {"machines": 3}, "steps can be at most 6"),
        (ShortlistThenRefine(), {"machines": 6, "bits": 2}, "the least that works here is 6"),
        (Batched(), {"machines": 6}, "each of its machines speaks once"),
        (Batched(learner_batch=2), {"batch": 3}, "learner_batch 2 does not divide batch"),
        (Batched(learner="plug-in"), {}, "declares a message of 256 bits"),
        (Batched(learner="oja"), {}, "batched does not fit hide-and-seek"),
    ],
)
def test_senseless_settings_are_refused(protocol, run, cause):
    with pytest.raises(fb.InputError, match=cause):
        fb.simulate(HideAndSeek(dim=64, bias=0.1), protocol, **{"bits": 30, "steps": 12} | run)


@pytest.mark.parametrize(
    ("learner", "cause"),
    [("vote", "unknown learner 'vote'"), ("few-arms", "acts before each"), (Vote(), "learner")],
)
def test_only_a_learner_without_actions_can_be_batched(learner, cause):
    with pytest.raises(fb.InputError, match=cause):
        Batched(learner=learner)


class Stirrer(fb.Learner):
    """Its answer depends on every instance, every coin and every field of every step."""

    def setup(self):
        self.period = 7
        self.memory = fb.Fields(mix=fb.Index(self.dim))

    def _stirred(self, mix, step):
        coins = step.private.below(999) + step.public.below(999) + step.fixed.below(999)
        place = step.number + 3 * step.phase + 5 * step.offset + step.machine + step.round
        return (31 * mix + coins + place + self.steps + self.batch) % self.dim

    def start(self, memory, step):
        memory.mix = self._stirred(1, step)

    def update(self, memory, batch, step):
        memory.mix = self._stirred(memory.mix + batch.count(memory.mix), step)

    def decide(self, memory, step):
        return self._stirred(memory.mix, step)


SIGNS = HideAndSeek(dim=101, bias=0.2)
SLOW = pytest.mark.slow


@pytest.mark.parametrize(
    ("problem", "learner", "bits"),
    [
        (SIGNS, Stirrer(), 7),
        (SIGNS, SegmentScan(compiled=False), 90),
        (fb.problems.SparseHideAndSeek(dim=9, bias=0.3), SequentialScan(compiled=False), 30),
        pytest.param(SIGNS, Stirrer(compiled=True), 7, marks=SLOW),
        pytest.param(fb.problems.SparsePCA(dim=5, bias=0.3), PlugIn(), 999, marks=SLOW),
        pytest.param(sketches.OneSwap(items=6), sketches.SortedPairCounts(), 999, marks=SLOW),
    ],
)
@pytest.mark.parametrize(("batch", "inner"), [(1, 1), (12, 1), (60, 1), (12, 3)])
def test_the_adapter_gives_the_learners_answer_in_every_trial(problem, learner, bits, batch, inner):
    run = {"bits": bits, "trials": 8, "workers": 1}
    alone = fb.simulate(problem, learner, steps=60 // inner, batch=inner, **run)
    adapter = Batched(learner=learner, learner_batch=inner)
    batched = fb.simulate(problem, adapter, steps=60 // batch, batch=batch, **run)
    assert batched.table.equals(alone.table)
    assert (batched._choices == alone._choices).all()
    assert (batched.bits_used, batched.compiled) == (alone.bits_used, alone.compiled)


def test_the_adapter_fits_what_its_learner_fits():
    for problem in PROBLEMS.values():
        for learner in SegmentScan(), SequentialScan(), PlugIn():
            assert misfit(problem, type(Batched(learner=learner))) == misfit(problem, type(learner))


def test_a_study_can_batch_a_built_in_or_a_users_learner(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import fewbits as fb\n"
        "class Mine(fb.protocols.SequentialScan): pass\n"
        "class MineInBatches(fb.protocols.Batched):\n"
        "    learner: fb.Learner = Mine(compiled=False)\n"
    )
    (tmp_path / "study.toml").write_text(
        "trials = 20\nbits = 30\nsamples = 60\n"
        'problem = {name = "hide-and-seek", dim = 9, bias = 0.1}\n'
        "protocol = [\n"
        '  {name = "sequential-scan", compiled = false},\n'
        '  {name = "batched", learner = {name = "sequential-scan", compiled = false}, batch = 6},\n'
        '  {name = "mine.py:mine-in-batches", batch = 20},\n'
        "]\n"
    )
    summary = fb.run_study(tmp_path / "study.toml", workers=1).summary.to_pydict()
    assert summary["bits_per_machine"] == [None, *summary["bits_used"][1:]]
    assert len(set(summary["mean"])) == 1
    assert 0 < summary["mean"][0] < 1
