"""Simulated faults, against exact answers."""

from itertools import product

import numpy as np
import pytest
from checks import FALSE_ALARM, assert_rate, in_both_modes
from scipy.stats import binom, chisquare
from sketches import HIDDEN_AT_0, Unary

import fewbits as fb
from fewbits.core.packing import pack
from fewbits.theory import largest_count_success as exact
from fewbits.workers.channel import make_channel

PROBLEM, SIGNS = fb.problems.HideAndSeek(dim=20, bias=0.2), fb.protocols.RoundRobin()
RUN = {"bits": 20, "steps": 30}


def test_flipping_signs_shrinks_the_bias():
    result = fb.simulate(PROBLEM, SIGNS, flip_rate=0.15, trials=10_000, **RUN)
    assert_rate(result, exact(20, 0.2 * (1 - 2 * 0.15), 30))


def test_dropping_messages_leaves_a_binomial_number():
    expected = sum(binom.pmf(n, 30, 0.6) * exact(20, 0.2, n) for n in range(31))
    assert_rate(fb.simulate(PROBLEM, SIGNS, drop_rate=0.4, trials=10_000, **RUN), expected)
    in_both_modes(PROBLEM, SIGNS, drop_rate=0.4, flip_rate=0.1, trials=5, **RUN)


@pytest.mark.parametrize("protocol", [SIGNS, fb.protocols.QuantizedSums()], ids=repr)
def test_a_lost_report_counts_for_nothing(protocol):
    """Each of two coordinates is due four reports of one sign, and the larger mean wins."""

    def means(plus):
        for heard, ones in product(range(5), repeat=2):
            chance = binom.pmf(heard, 4, 0.5) * binom.pmf(ones, heard, plus)
            yield ones / heard if heard else 0.5, chance

    pairs = product(means(0.9), means(0.5))
    expected = sum(p * q * ((a > b) + (a == b) / 2) for (a, p), (b, q) in pairs)
    problem, run = fb.problems.HideAndSeek(dim=2, bias=0.4), {"bits": 1, "steps": 8}
    assert_rate(fb.simulate(problem, protocol, drop_rate=0.5, trials=100_000, **run), expected)


def test_a_learners_memory_is_not_sent_through_faults():
    with pytest.raises(fb.InputError, match="batched needs every message to arrive unchanged"):
        fb.simulate(PROBLEM, fb.protocols.Batched(), drop_rate=0.1, **RUN)


@pytest.mark.parametrize(
    ("field", "value"),
    [(fb.Int(5), -3), (fb.Float(16), 0.75), (fb.Float(32), -(2.0**-140)), (fb.Float(64), 1e-3)],
)
def test_every_packed_bit_flips_at_the_rate(field, value):
    fields = fb.Fields(before=fb.UInt(3, size=2), field=field)
    clean = np.array([5, 2, 0])
    clean.view(float if isinstance(field, fb.Float) else int)[2] = value
    words = clean.copy()
    channel, received = make_channel(fields, words, 0, 0.05), []
    for step in range(3000):
        words[:] = clean
        if channel.deliver(1, step):
            received.append(pack(fields, words[None]) ^ pack(fields, clean[None]))
    flips = np.unpackbits(received, axis=1, bitorder="little")[:, : fields.bits].sum(axis=0)
    # The few that become infinite or NaN are dropped; no test of this size can see that.
    counts = np.array([flips, len(received) - flips])
    expected = np.outer([0.05, 0.95], np.full(fields.bits, len(received)))
    assert chisquare(counts, expected, fields.bits - 1, axis=None).pvalue > FALSE_ALARM


@pytest.mark.parametrize(
    ("field", "value", "arrives"),
    [(fb.Index(5), 2, False), (fb.Index(5), 3, True), (fb.Float(16), 0, False)],
)
def test_a_message_that_no_longer_parses_is_dropped(field, value, arrives):
    assert make_channel(fb.Fields(field=field), np.array([value]), 0, 1).deliver(1, 0) == arrives


@pytest.mark.parametrize("protocol", [fb.protocols.SegmentScan(), Unary()])
def test_faults_need_messages_of_fixed_length(protocol):
    with pytest.raises(fb.InputError, match="need messages of fixed length"):
        fb.simulate(HIDDEN_AT_0, protocol, drop_rate=0.1, **RUN)
