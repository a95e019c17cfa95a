"""Runs inside `keep_ray` share its actors, and nothing of one run reaches the next."""

import time

import psutil
import pytest
import sketches

import fewbits as fb

PROBLEM = fb.problems.HideAndSeek(dim=70, bias=0.1)


@pytest.fixture(scope="module")
def ray():
    with fb.keep_ray():
        import ray

        yield ray


def actors(role):
    """Ray names a worker's process after its actor."""
    children = (child.as_dict(["pid", "cmdline"]) for child in psutil.Process().children(True))
    return {c["pid"] for c in children if f"ray::{role}" in " ".join(c["cmdline"] or ())}


def soon(condition):
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def check(steps, protocol=None, **where):
    run = {"bits": 9, "steps": steps, "trials": 200, "workers": 1}
    protocol = protocol or fb.protocols.RoundRobin()
    on_ray = fb.simulate(PROBLEM, protocol, cluster="local", **run, **where)
    assert on_ray.table == fb.simulate(PROBLEM, protocol, **run).table


def test_one_actor_serves_runs_that_differ(ray):
    check(50)
    (first,) = actors("TrialWorker")
    check(900)
    assert actors("TrialWorker") == {first}


def test_an_idle_actor_that_died_is_replaced(ray):
    check(50)
    (first,) = actors("TrialWorker")
    psutil.Process(first).kill()
    check(900)


def test_idle_actors_make_way_for_another_placement(ray):
    check(50)
    check(900, placement="machines")
    assert soon(lambda: not actors("TrialWorker"))


def test_an_actor_that_ran_a_users_code_is_not_kept(ray):
    check(50)
    check(50, sketches.Oversharer())
    assert soon(lambda: not actors("TrialWorker"))


def test_the_block_frees_its_cpus_on_a_ray_that_stays(ray):
    with fb.keep_ray():
        check(50)
    assert soon(lambda: ray.available_resources().get("CPU") == ray.cluster_resources()["CPU"])
