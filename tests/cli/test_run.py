import pyarrow.parquet as pq
import pytest
from built_ins import small
from checks import python

import fewbits as fb
from fewbits.cli.catalogue_tables import partners
from fewbits.experiments.catalogue import PROBLEMS, PROTOCOLS
from fewbits.protocols import Batched
from fewbits.workers.job import job_for

STUDY = """
seed = 3
trials = 40
steps = [100, 900]

[problem]
name = "hide-and-seek"
dim = 30
bias = 0.1

[[protocol]]
name = "segment-scan"
label = "[b]$scan^$"
bits = [40, 90]

[[protocol]]
name = "plug-in"
"""


def fewbits(*arguments, **options):
    return python("-m", "fewbits", *arguments, **options)


def test_a_study_writes_what_simulate_gives_and_resumes(tmp_path):
    (tmp_path / "study.toml").write_text(STUDY)
    done = fewbits("run", "study.toml", "--out", "out", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    out = tmp_path / "out"
    row = pq.read_table(out / "summary.parquet").to_pylist()[3]
    problem, scan = fb.problems.HideAndSeek(dim=30, bias=0.1), fb.protocols.SegmentScan()
    result = fb.simulate(problem, scan, bits=90, steps=900, trials=40, seed=3)
    expected = {"protocol": "[b]$scan^$", "bits": 90, "batch": 1, "steps": 900, "dim": 30}
    expected |= {"metric": "success", "trials": 40, "bits_used": result.bits_used}
    assert row.items() >= (expected | vars(result["success"])).items()
    assert f"[{row['low']:.3f}, {row['high']:.3f}]" in done.stdout
    assert "[b]$scan^$" in done.stdout
    assert (out / "figures" / "success.png").read_bytes().startswith(b"\x89PNG")
    assert (out / "figures" / "success.pdf").read_bytes().startswith(b"%PDF")

    (tmp_path / "study.toml").write_text(STUDY.replace("trials = 40", "trials = 50"))
    assert fewbits("run", "study.toml", "--out", "out", cwd=tmp_path).returncode == 0
    trials = pq.read_table(out / "trials")
    assert sorted(trials["trial"].to_pylist()) == sorted([*range(50)] * 6)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", "absent.toml", "--out", "out"], "absent.toml: cannot be read"),
        (["run", "study.toml", "--out", "."], "holds other files"),
        (["list", "votes"], "did you mean 'vote'"),
    ],
)
def test_bad_input_exits_2_without_a_traceback(tmp_path, arguments, cause):
    (tmp_path / "study.toml").write_text(STUDY)
    done = fewbits(*arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
    assert "Traceback" not in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["study.toml"]


def test_list_says_which_fit_together():
    described = fewbits("list", "best-column").stdout
    assert "segment-scan" in described
    assert "sequential-scan" not in described
    assert "assumed_bias" in fewbits("list").stdout


def test_batched_is_listed_where_some_built_in_learner_runs_in_it():
    def runs(problem, learner):
        try:
            return job_for(problem, Batched(learner=learner), bits=10**5, steps=4, batch=2)
        except fb.InputError:
            return None

    learners = [name for name, cls in PROTOCOLS.items() if issubclass(cls, fb.Learner)]
    problems = (small(cls) for cls in PROBLEMS.values())
    expected = [p.name for p in problems if any(runs(p, learner) for learner in learners)]
    assert partners(Batched) == sorted(expected)


def test_check_says_what_it_could_not_run(tmp_path):
    text = STUDY.replace("trials = 40\nsteps = [100, 900]", 'search = {vary="steps", target=0.9}')
    (tmp_path / "study.toml").write_text(text.replace("[40, 90]", "2"))
    done = fewbits("check", "study.toml", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "skipped [b]$scan^$, which cannot run" in done.stdout
    assert "passed  plug-in" in done.stdout


def test_help_imports_nothing_heavy():
    imported = python("-X", "importtime", "-m", "fewbits", "--help").stderr
    assert "typer" in imported
    assert not [name for name in ("numpy", "numba", "pyarrow", "matplotlib") if name in imported]


def test_a_search_prints_what_is_needed_and_its_exponent(tmp_path):
    search = 'search = { vary = "steps", target = 0.9, precision = 0.3 }'
    text = STUDY.replace("trials = 40\nsteps = [100, 900]", search).replace("[40,", "[2, 40,")
    (tmp_path / "study.toml").write_text(text)
    done = fewbits("run", "study.toml", "--out", "out", "--workers", "1", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    findings = fb.open_findings(tmp_path / "out")
    too_small, *others = findings.thresholds.to_pylist()
    assert too_small["note"] in done.stdout
    for row in others:
        assert f"[{row['low']:,.0f}, {row['high']:,.0f}]" in done.stdout
    assert f"{findings.exponents['exponent'][0].as_py():.2f}" in done.stdout
    assert (tmp_path / "out" / "report.html").exists()


def test_a_dry_run_lists_what_is_left_and_writes_nothing(tmp_path):
    (tmp_path / "study.toml").write_text(STUDY)
    fb.run_study(tmp_path / "study.toml", tmp_path / "out", workers=1)
    before = sorted(tmp_path.rglob("*"))
    (tmp_path / "study.toml").write_text(STUDY.replace("900]", "500_000]"))
    done = fewbits("run", "study.toml", "--out", "out", "--dry-run", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    *rows, total = (line.split() for line in done.stdout.splitlines()[2:])
    assert [row[-3:-1] for row in rows] == [["100", "0"], ["500,000", "40"]] * 3
    assert [float(row[-1].replace(",", "")) > 0 for row in rows] == [False, True] * 3
    assert total[:4] == ["Points:", "6.", "Time:", "about"]
    assert sorted(tmp_path.rglob("*")) == before
