"""Compiled code is reused wherever it can be, and never once its source has changed."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from checks import python
from numba.core import event
from sketches import HIDDEN_AT_0

import fewbits as fb

SCRIPT = """
import sys
import fewbits as fb
from numba.core import event
import neighbour

class Constant(fb.Learner):
    compiled = True

    def update(self, memory, batch, step):
        pass

    def decide(self, memory, step):
        return neighbour.answer()

with event.install_recorder("numba:compile") as compiles:
    problem = fb.problems.HideAndSeek(dim=9, bias=0.1, hidden=int(sys.argv[1]))
    result = fb.simulate(problem, Constant(), bits=1, steps=1, trials=1)
print(result["success"].mean, "compiled" if compiles.buffer else "cached")
"""


def test_processes_share_the_cache_and_an_edit_in_another_file_takes_effect(tmp_path):
    def run(hidden):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        done = python("-B", tmp_path / "script.py", hidden, env=environment)
        return done.stdout.strip() or done.stderr

    (tmp_path / "script.py").write_text(SCRIPT)
    (tmp_path / "neighbour.py").write_text("ANSWER = 3\ndef answer():\n    return ANSWER\n")
    with ThreadPoolExecutor() as pool:
        assert [line.split()[0] for line in pool.map(run, [3, 4])] == ["1.0", "0.0"]
    assert run(3) == "1.0 cached"
    (tmp_path / "neighbour.py").write_text("ANSWER = 4\ndef answer():\n    return ANSWER\n")
    assert run(4) == "1.0 compiled"


NEEDS_NUMBAS_RUNTIME = """
import math
import numpy as np

def answer():
    table = {"three": 3}
    root = np.linalg.solve(np.eye(2), np.full(2, math.gamma(2.0)))[0]
    return table["three"] * int(root) * len({1.5, 1.5})
"""


@pytest.mark.slow
def test_cached_code_loads_with_all_that_it_calls(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    (tmp_path / "neighbour.py").write_text(NEEDS_NUMBAS_RUNTIME)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    runs = [python("-B", tmp_path / "script.py", 3, env=environment) for _ in range(2)]
    assert [run.stdout.strip() or run.stderr for run in runs] == ["1.0 compiled", "1.0 cached"]


GUESS = 0


def guess():
    return GUESS


class Guesser(fb.Learner):
    compiled = True

    def update(self, memory, batch, step):
        pass

    def decide(self, memory, step):
        return guess()


def test_a_changed_global_takes_effect_within_a_process(monkeypatch):
    assert fb.simulate(HIDDEN_AT_0, Guesser(), bits=1, steps=1)["success"].mean == 1
    monkeypatch.setitem(globals(), "GUESS", 1)
    assert fb.simulate(HIDDEN_AT_0, Guesser(), bits=1, steps=1)["success"].mean == 0


def test_new_sizes_compile_nothing():
    def scan(dim, **run):
        fb.simulate(fb.problems.HideAndSeek(dim=dim, bias=0.1), fb.protocols.SegmentScan(), **run)

    scan(10, bits=64, steps=10)
    with event.install_recorder("numba:compile") as compiles:
        scan(999, bits=333, steps=77, batch=5, seed=9)
    assert not compiles.buffer
