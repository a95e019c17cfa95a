"""Every kind of ranking file, in Python and from the command line, beside `ranking_peers.py`.

    python benchmarks/ranking_files.py            # speed, as ratios from interleaved runs
    python benchmarks/ranking_files.py --memory   # peak memory as a file grows

A command is charged for starting Python and for its imports, and so is its peer. Both may
keep their bytecode, as an installed package does.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import ranking_peers as peers
from timing import interleaved, one_core, report

from fewbits import rankings as rk
from fewbits.rankings.files import open_rankings, write_rankings

TARGET, PREFLIB_TARGET = 2, 5
KINDS = [(kind, "orders") for kind in ("soc", "soi", "toc", "toi", "csv")] + [("csv", "ranks")]
# Items, rankings and φ: a small file, and ten times a usual one.
SIZES = [(11, 503, 0.83), (19, 50_021, 0.91)]
OTHER_SHAPES = [(100, 3_600, 0.95), (500, 560, 0.9), (20, 20_000, 1.0)]
# Peak memory is read from Linux's /proc.
MEASURE_MEMORY = """
import re, sys
from fewbits.rankings.files import open_rankings
open_rankings(sys.argv[1], form=sys.argv[2]).sketch()
peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(int(peak) / 1024)
"""


def write_file(path, form, items, rankings, phi):
    """A PrefLib ballot that is incomplete stops anywhere, and one with ties has them at its end."""
    random = np.random.default_rng(items)
    orders = rk.Mallows(random.permutation(items), phi).sample(rankings, seed=1)
    kind, votes = path.suffix[1:], Counter()
    if kind == "csv":
        return write_rankings(path, orders, form=form)
    for order, top in zip(
        (orders + 1).astype(str).tolist(), random.integers(1, items - 3, rankings)
    ):
        tied = {"toc": order[top:], "toi": order[top : top + 2]}.get(kind)
        tail = ["{" + ",".join(sorted(tied)) + "}"] if tied else []
        votes[",".join(order if kind == "soc" else order[:top] + tail)] += 1
    lines = [f"# DATA TYPE: {kind}", f"# NUMBER ALTERNATIVES: {items}"]
    lines += [f"# NUMBER VOTERS: {rankings}", f"# NUMBER UNIQUE ORDERS: {len(votes)}"]
    lines += [f"# ALTERNATIVE NAME {item}: item {item}" for item in range(1, items + 1)]
    lines += [f"{count}: {order}" for order, count in votes.most_common()]
    path.write_text("\n".join(lines) + "\n")


def compare(what, ours, theirs, target=TARGET, **options):
    """Report the ratio, and return both answers."""
    answers = []
    ours, theirs = interleaved(ours, theirs, rounds=3, answers=answers, **options)
    report(
        f"{what}: {1e3 * ours:,.1f} ms, {1e3 * theirs:,.1f} ms", theirs / ours, "× peers", target
    )
    return answers


def least_distance(path, form):
    fit = rk.fit(open_rankings(path, form=form).sketch(unlisted="unknown"), time_limit=None)
    assert fit.optimal
    return fit.distance


def fit_in_python(folder, kind, form, *size):
    write_file(path := folder / f"votes.{kind}", form, *size)
    target = PREFLIB_TARGET if kind != "csv" and path.stat().st_size >= 1e6 else TARGET
    what = f"fit .{kind}, {form}, {size[0]} × {size[1]:,}"
    runs = (partial(fit, path, form) for fit in (least_distance, peers.least_distance))
    ours, theirs = compare(what, *runs, target)
    assert ours == theirs


def commands(what, ours, theirs):
    def run(*arguments):
        command = [sys.executable, *map(str, arguments)]
        alone = os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": ""}
        return subprocess.run(command, check=True, capture_output=True, env=alone).stdout

    return compare(
        f"fewbits rankings {what}",
        partial(run, "-m", "fewbits", "rankings", *ours),
        partial(run, peers.__file__, *theirs),
        clock=lambda: os.times().children_user + os.times().children_system,
    )


def fit_command(folder, kind, form, *size):
    write_file(path := folder / f"votes.{kind}", form, *size)
    what = f"fit, .{kind}, {form}, {size[0]} × {size[1]:,}"
    ours, theirs = commands(what, ["fit", path, "--form", form, "--json"], ["fit", path, form])
    assert json.loads(ours)["distance"] == float(theirs)


def sample(folder, items, rankings, phi):
    ours, theirs, size = folder / "ours.csv", folder / "theirs.csv", f"{items} × {rankings:,}"
    compare(
        f"sample to .csv, {size}",
        lambda: write_rankings(ours, rk.Mallows(np.arange(items), phi).sample(rankings)),
        partial(peers.write_sample, items, phi, rankings, theirs),
    )
    options = ["sample", "--items", items, "--phi", phi, "-n", rankings, "--out", ours]
    commands(f"sample, {size}", options, ["sample", items, phi, rankings, theirs])
    for path in ours, theirs:
        low, high = rk.fit(open_rankings(path).sketch(), center=range(items)).intervals[0]
        assert abs((low + high) / 2 - phi) < high - low  # Four standard errors.


def load_sketch(folder, items):
    """Its baseline is the call that fewbits makes too, so the figure is an overhead."""
    orders = rk.Mallows(np.arange(items), 0.9).sample(1000)
    rk.PairCounts(items).update(orders).save(path := folder / "sketch.npz")
    runs, answers = (lambda: rk.PairCounts.load(path).counts, lambda: np.load(path)["counts"]), []
    ours, theirs = interleaved(*runs, answers=answers)
    assert np.array_equal(*answers)
    report(
        f"load a sketch of {items:,} items: {1e3 * ours:.2f} ms", 1e3 * (ours - theirs), "ms more"
    )


def speed(folder):
    for size in SIZES:
        for kind, form in KINDS:
            fit_in_python(folder, kind, form, *size)
    for shape in OTHER_SHAPES:
        fit_in_python(folder, "soc", "orders", *shape)
    for items in 11, 1009:
        load_sketch(folder, items)
    for size in SIZES:
        sample(folder, *size)
        for kind, form in KINDS[0], *KINDS[-2:]:
            fit_command(folder, kind, form, *size)


def memory(folder):
    model = rk.Mallows(np.arange(20), 0.9)
    for kind, form in ("soc", "orders"), ("csv", "orders"), ("csv", "ranks"), ("parquet", "ranks"):
        for rankings in 200_000, 2_000_000:
            batches = (model.sample(50_000, start=at) for at in range(0, rankings, 50_000))
            write_rankings(path := folder / f"large.{kind}", batches, form=form)
            command = [sys.executable, "-c", MEASURE_MEMORY, path, form]
            if rankings == 200_000:
                subprocess.check_output(command)  # Compile outside the measured process.
            peak = float(subprocess.check_output(command))
            shape = f".{kind}, {form}, 20 × {rankings:,}, {path.stat().st_size / 1e6:.0f} MB"
            report(shape, peak, "MiB at peak")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--memory", action="store_true", help="measure memory, not speed")
    with tempfile.TemporaryDirectory() as scratch, one_core():
        (memory if parser.parse_args().memory else speed)(Path(scratch))
