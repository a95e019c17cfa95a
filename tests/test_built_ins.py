"""Every built-in passes the checker that users' protocols get, and is the same on Ray."""

from pathlib import Path

import numpy as np
import pytest
from built_ins import EVERY_BUILT_IN
from checks import python

import fewbits as fb
from fewbits.experiments.catalogue import PROBLEMS, PROTOCOLS
from fewbits.workers.job import job_for
from fewbits.workers.placement import Placement
from fewbits.workers.runner import Runner


def test_no_built_in_is_left_out():
    assert {protocol.name for _, protocol, _ in EVERY_BUILT_IN} == PROTOCOLS.keys()
    assert {problem.name for problem, _, _ in EVERY_BUILT_IN} == PROBLEMS.keys()


def test_another_process_finds_the_same_stored_trials_and_machine_code():
    script = f"""
import sys
sys.path.insert(0, {str(Path(__file__).parent)!r})
from built_ins import EVERY_BUILT_IN
from fewbits.core.native.objects import Lowered
from fewbits.workers.job import job_for
for problem, protocol, run in EVERY_BUILT_IN:
    job = job_for(problem, protocol, **run)
    print(job.identity, Lowered(job.protocol).type, Lowered(job.posed).type)
"""
    first, second = (python("-c", script).stdout.splitlines() for _ in range(2))
    assert len(first) == len(EVERY_BUILT_IN)
    assert first == second


def test_a_points_identity_does_not_depend_on_what_else_has_run():
    def identities():
        return [job_for(*parts, **run).identity for *parts, run in EVERY_BUILT_IN]

    class Another(fb.protocols.SegmentScan):
        pass

    before = identities()
    fb.protocols.Batched(learner=Another())
    assert identities() == before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("problem", "protocol", "run"), EVERY_BUILT_IN, ids=lambda value: getattr(value, "name", "")
)
def test_it_has_no_leak_and_its_modes_agree(problem, protocol, run):
    assert fb.check(problem, protocol, **run).mode_difference is None


def takes_faults(problem, protocol, run):
    try:
        return bool(job_for(problem, protocol, **run | {"drop_rate": 0.5}))
    except fb.InputError:
        return False


@pytest.mark.slow
@pytest.mark.parametrize("fault", [{"drop_rate": 0.3}, {"drop_rate": 1}, {"flip_rate": 0.01}])
def test_a_protocol_that_accepts_faults_ends_with_numbers(fault):
    cases = [case for case in EVERY_BUILT_IN if takes_faults(*case)]
    assert cases
    for problem, protocol, run in cases:
        interpreted = type(protocol)(**protocol.parameters | {"compiled": False})
        result = fb.simulate(problem, interpreted, trials=12, **run | fault)
        assert not np.isnan(result[result.metrics[0]].mean), (problem, protocol)


@pytest.mark.slow
@pytest.mark.parametrize("placement", ["trials", "machines"])
def test_ray_gives_the_same_trials(placement):
    jobs = [job_for(problem, protocol, **run) for problem, protocol, run in EVERY_BUILT_IN]
    expected = {job: Runner(job).finish(range(7), seconds=np.inf) for job in jobs}
    seen = {job: [] for job in jobs}
    with Placement(workers=2, cluster="local", placement=placement).engine(jobs) as engine:
        for job, outcome in engine.run((job, range(7)) for job in jobs):
            assert (outcome.scores == expected[job].scores[outcome.numbers]).all(), job.protocol
            assert (outcome.choices == expected[job].choices[outcome.numbers]).all(), job.protocol
            seen[job] += outcome.numbers
    assert all(sorted(numbers) == list(range(7)) for numbers in seen.values())
