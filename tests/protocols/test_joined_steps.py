"""A learner that takes several steps at once is left with the memory of one that does not."""

from itertools import pairwise

import numpy as np
import pytest

from fewbits.problems import HideAndSeek, SparseHideAndSeek, SparsePCA, SpikedCovariance
from fewbits.protocols import Batched, CountSketch, Oja, PlugIn, SegmentScan
from fewbits.workers.job import job_for
from fewbits.workers.loop import HEAR, SPEAK
from fewbits.workers.runner import Runner
from fewbits.workers.trials import Trials

STEPS = 260
GAUSSIAN = SparsePCA(dim=13, bias=0.4, family="gaussian")
SPIKES = SparseHideAndSeek(dim=3, bias=0.5)
CASES = {
    "signs": (HideAndSeek(dim=67, bias=0.1), PlugIn, None),
    "sign scan": (HideAndSeek(dim=131, bias=0.1), SegmentScan, 600),
    "spikes": (SPIKES, PlugIn, None),
    "spike scan": (SparseHideAndSeek(dim=5, bias=0.5), SegmentScan, 24),
    # Each of these two is cut back at one of the batch sizes.
    "spike sketch": (SPIKES, CountSketch, 64),
    "narrow spike sketch": (SPIKES, CountSketch, 36),
    "reals": (GAUSSIAN, PlugIn, None),
    "real scan": (GAUSSIAN, SegmentScan, 250),
    "real sketch": (GAUSSIAN, CountSketch, 700),
    "moments": (SpikedCovariance(dim=13, sparsity=2, strength=2), PlugIn, None),
    "one moment": (SpikedCovariance(dim=1, sparsity=1, strength=2), PlugIn, None),
    "dense oja": (SpikedCovariance(dim=13, sparsity=2, strength=2), Oja, 416),
    "sparse oja": (SparsePCA(dim=5, bias=0.4), Oja, 160),
}
QUICK = {"sign scan", "spike sketch", "narrow spike sketch"}


def kept_after(cuts, problem, protocol, **run):
    job = job_for(problem, protocol, steps=cuts[-1], **run)
    runner, trials = Runner(job), Trials.fresh(job, range(1))
    for first, last in pairwise(cuts):
        runner.advance(trials, range(first, last), SPEAK | HEAR)
    return trials.kept


@pytest.mark.parametrize("batch", [1, 3])
@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name not in QUICK)) for name in CASES]
)
def test_the_memory_is_the_same_wherever_the_steps_are_cut(name, batch):
    problem, learner, bits = CASES[name]
    expected = kept_after([0, STEPS], problem, learner(compiled=False), bits=bits, batch=batch)
    assert expected.any()
    for cuts in [0, STEPS], [0, 1, 4, 8, 13, 19, 50, 82, 211, STEPS]:
        kept = kept_after(cuts, problem, learner(), bits=bits, batch=batch)
        np.testing.assert_array_equal(kept, expected)


@pytest.mark.slow
def test_counters_stop_at_their_ends_wherever_the_steps_are_cut():
    problem = SparsePCA(dim=4, bias=0.5, family="gaussian")
    job = job_for(problem, SegmentScan(), bits=200, steps=900)
    kept = []
    for stride in 1, 50:
        runner, trials = Runner(job), Trials.fresh(job, range(1))
        for first in range(0, 850, stride):
            runner.advance(trials, range(first, first + stride), SPEAK | HEAR)
        kept.append(trials.kept)
    assert job.protocol.most - 9 < kept[0].max() <= job.protocol.most
    np.testing.assert_array_equal(*kept)


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case[2]])
def test_batching_leaves_the_learners_memory(name):
    problem, learner, bits = CASES[name]
    expected = kept_after([0, STEPS], problem, learner(compiled=False), bits=bits)
    kept = kept_after([0, 3, STEPS // 13], problem, Batched(learner=learner()), bits=bits, batch=13)
    np.testing.assert_array_equal(kept, expected)
