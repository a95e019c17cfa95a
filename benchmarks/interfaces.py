"""The studies in `cases/` through the command line and on Ray, by the clock, on every core.

python benchmarks/interfaces.py [FAMILY ...]

Each line is a study with all of a problem's protocols, beside their NumPy twins run one after
another. The twins are not charged for starting Python, and they write no results and no report.
"""

import json
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from cases import FAMILIES, SIZES, Bench, every_bench
from timing import report

import fewbits as fb


def study_text(bench: Bench) -> str:
    def value(item: object) -> str:
        if isinstance(item, dict):
            return "{" + ", ".join(f"{key} = {value(v)}" for key, v in item.items()) + "}"
        return json.dumps(item, default=str)

    def table(component: fb.Problem | fb.Protocol, **more: object) -> str:
        keys = {"name": component.name} | component.parameters | more
        return value({key: item for key, item in keys.items() if item is not None})

    protocols = (
        table(pair.protocol, label=f"{number}: {pair.label}", **pair.run)
        for number, pair in enumerate(bench.pairs)
    )
    head = f"trials = {bench.trials}\nproblem = {table(bench.problem)}\n"
    return f"{head}protocol = [{', '.join(protocols)}]\n"


def seconds(run) -> float:
    began = time.perf_counter()
    run()
    return time.perf_counter() - began


def command_line(study: Path, *options: str) -> None:
    with tempfile.TemporaryDirectory() as out:
        command = sys.executable, "-m", "fewbits", "run", study, "--out", out, *options
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def compare(benches: list[Bench], folder: Path) -> None:
    studies = []
    for number, bench in enumerate(benches):
        (study := folder / f"{number}.toml").write_text(study_text(bench))
        fb.run_study(study)  # Compiles.
        studies.append((bench, study, sum(seconds(pair.twin) for pair in bench.pairs)))

    def line(how: str, run, warm: bool = False) -> None:
        for bench, study, theirs in studies:
            if warm:  # Actors load the compiled code, as this process has.
                run(study)
            ours = seconds(partial(run, study))
            report(f"{how}: {bench.label} ({ours:.2f} s)", theirs / ours, "× NumPy", 2)

    line("Python, threads", fb.run_study)
    with fb.keep_ray():
        for placement in "trials", "machines":
            run = partial(fb.run_study, cluster="local", placement=placement)
            line(f"Python, {placement} on a kept Ray", run, warm=True)
    line("command line, threads", command_line)
    line("command line, its own Ray", lambda study: command_line(study, "--cluster", "local"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        every = every_bench(Path(scratch), tuple(sys.argv[1:]) or FAMILIES)
        compare([bench for bench in every if bench.size in SIZES], Path(scratch))
