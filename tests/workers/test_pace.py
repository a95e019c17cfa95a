"""Calls are sized by the clock, here a modelled one."""

import pytest

from fewbits.workers.pace import Pace


@pytest.mark.parametrize("words", [100, 10**7, 10**9])
def test_copying_large_fields_stays_a_small_part_of_a_call(words):
    pace, copying, a_step = Pace(words), 6e-9 * words, 1e-3
    for _ in range(20):
        pace.learn(pace.steps, copying + a_step * pace.steps)
    assert a_step * pace.steps > 3 * copying
