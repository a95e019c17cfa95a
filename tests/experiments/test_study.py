import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import fewbits as fb
from fewbits.experiments.study import load_study

PROBLEM = '[problem]\nname = "hide-and-seek"\ndim = 64\nbias = 0.1\n'
SCAN = '[[protocol]]\nname = "segment-scan"\nbits = 64\n'


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "study.toml").write_text(text, encoding="utf-8")
        return load_study(tmp_path / "study.toml")

    return load


def settings(study, *keys):
    rows = [{**vars(p.job.settings), **p.parameters, "label": p.label} for p in study.points]
    return [tuple(row[key] for key in keys) for row in rows]


def test_lists_are_crossed_and_a_baseline_has_no_shared_budget(load):
    protocols = '[[protocol]]\nname = "vote"\n[[protocol]]\nname = "plug-in"\nsteps = 5\n'
    study = load(f"steps = [10, 2e1]\nbits = [8, 9]\n{PROBLEM}{protocols}")
    assert settings(study, "label", "bits", "steps") == [
        *(("vote", bits, steps) for bits in (8, 9) for steps in (10, 20)),
        ("plug-in", None, 5),
    ]


def test_tied_lists_move_together(load):
    text = f'steps = 9\ntie = ["dim", "bits"]\n{PROBLEM}{SCAN}'
    study = load(text.replace("dim = 64", "dim = [16, 32]").replace("bits = 64", "bits = [20, 40]"))
    assert settings(study, "dim", "bits") == [(16, 20), (32, 40)]


def test_samples_fixes_steps_times_batch(load):
    study = load(f"samples = 100\nbatch = [1, 20]\n{PROBLEM}{SCAN}")
    assert settings(study, "batch", "steps") == [(1, 100), (20, 5)]


@pytest.mark.parametrize(
    ("columns", "swept"), [('["a", "b"]', [["a", "b"]]), ('[["a"], ["b"]]', [["a"], ["b"]])]
)
def test_only_a_list_of_lists_sweeps_a_list(load, tmp_path, columns, swept):
    (tmp_path / "near.csv").write_text("a,b\n1,2\n3,5\n")
    problem = f'[problem]\nname = "best-column"\npath = "near.csv"\ncolumns = {columns}\n'
    study = load(f"steps = 9\n{problem}{SCAN}")
    assert [list(point.parameters["columns"]) for point in study.points] == swept


def test_a_protocol_can_come_from_a_file_beside_the_study(load, tmp_path):
    source = "import fewbits as fb\nclass MyScan(fb.protocols.SegmentScan):\n    rate: float = 1\n"
    (tmp_path / "mine.py").write_text(source)
    study = load(
        f"steps = 9\n{PROBLEM}{SCAN}rate = [2, 3]".replace("segment-scan", "mine.py:my-scan")
    )
    assert settings(study, "label", "rate") == [("my-scan", 2), ("my-scan", 3)]


def test_a_file_saved_on_windows_reads_the_same(load):
    text = f"steps = 9\n{PROBLEM}{SCAN}"
    saved = load("\ufeff" + text.replace("\n", "\r\n"))
    assert saved.points[0].job.identity == load(text).points[0].job.identity


# Words and counts in <angles> may be typed in many ways.
TYPED = [
    """<steps> = [<1000000>, 20]
<trials> = <100>
<tie> = ["<steps>", "<dim>"]
<interval_width> = { <success> = 0.5 }
[<problem>]
<name> = "<sparse-pca>"
<dim> = [<10>, 12]
<family> = "<gaussian>"
<bias> = 0.1
[[<protocol>]]
<name> = "<plug-in>"
<label> = "Zoë"
""",
    """<bits> = <1000>
[<search>]
<vary> = "<steps>"
<metric> = "<excess_risk>"
<goal> = "<at most>"
<target> = 1.000
<max> = <1000000>
[<problem>]
<name> = "<least-squares>"
<dim> = <10>
[[<protocol>]]
<name> = "<compressed-sgd>"
<compressor> = { <name> = "<top-k>", <width> = 16 }
""",
]


def meaning(study):
    points = [(point.job.identity, point.parameters) for point in study.examples()]
    return points, study.trials, study.widths, study.ties, [s.table for s in study.searches]


@given(text=st.sampled_from(TYPED), random=st.randoms(use_true_random=False))
def test_a_study_reads_the_same_however_it_is_typed(tmp_path_factory, text, random):
    def retyped(found):
        word = found[1]
        if word.isdecimal():
            power = len(word) - 1
            return random.choice([f"1e{power}", f"{int(word):_}", f"{word}.0", f'" 1E+0{power}"'])
        return random.choice([word.upper(), word.title(), word.replace("-", "_")])

    saved = re.sub("<(.*?)>", retyped, text).replace("ë", "e\u0308")
    saved = saved.replace("\n", random.choice(["\n", " \r\n\r\n\t"]))
    path = tmp_path_factory.getbasetemp() / "typed.toml"
    path.write_bytes(saved.encode(random.choice(["utf-8", "utf-8-sig"])))
    assert meaning(load_study(path)) == meaning(load_study(path, re.sub("[<>]", "", text)))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("steps", "stpes", "unknown key 'stpes'; did you mean 'steps'"),
        ("steps = 9", "steps = ", r"is not valid TOML: .*line 1"),
        ("steps = 9", "steps = 10.000", "steps = 10.000 could be 10 or 10000"),
        ("dim = 64", "dim = [64, 1.000]", "dim = 1.000 could be 1 or 1000"),
        ("steps = 9", "steps = 1,000", "line 1.*'steps = 1,000'. Write numbers as"),
        ("bias = 0.1", "bias = 0,1", "line 5.*Write numbers as 0.05"),
        ("steps = 9", "My study\nsteps = 9", "Start a title or a remark with #"),
        ("steps = 9", "keep_batch = True", "in lower case"),
        ('"segment-scan"', "“segment-scan”", "straight quotes"),
        ('"segment-scan"', "segment-scan", "Put quotes around text"),
        ("segment-scan", r"C:\Users\mine.py:scan", "Write a path with /"),
        ("steps = 9", "steps = 9\nSteps = 8", "'steps' and 'Steps' are one key"),
        pytest.param("9", "[" * 10**4 + "]" * 10**4, "nests lists too deeply", id="deep"),
        ("steps = 9", "", r"\[\[protocol\]\] 1: steps is required"),
        ("steps = 9", "steps = []", "steps is an empty list"),
        ("steps = 9", "samples = 9\nbatch = 2", "batch 2 does not divide samples 9"),
        (
            "steps = 9",
            "samples = 9\nmachines = 3\nkeep_batch = true",
            "there are machines × batch samples",
        ),
        (
            "steps = 9",
            'steps = [1, 2]\nbatch = [1, 2, 3]\ntie = ["steps", "batch"]',
            "equally long",
        ),
        ("steps = 9", 'steps = [1, 2]\ntie = ["step"]', "tie: unknown list 'step'"),
        ("hide-and-seek", "hide-n-seek", r"\[problem\]: unknown problem .* 'hide-and-seek'"),
        ("bias = 0.1", "bias = [0.1, 0.7]", r"\[problem\]: .*bias should be less .* not 0.7"),
        ("bias = 0.1", "bias = 0.1\ntrials = 5", "trials belongs at the top of the file"),
        ("segment-scan", "segment-scam", "1: unknown protocol .* did you mean 'segment-scan'"),
        ("segment-scan", "absent.py:scan", "cannot read .*absent.py"),
        ("bits = 64", "bit = 64", "unknown key 'bit'; did you mean 'bits'"),
        ("bits = 64", "bits = [64, 3]", "the least that works here is 8"),
        (SCAN, "", "protocol is required"),
        ("steps = 9", "steps = 9\ninterval_width = { sucess = 1 }", "did you mean 'success'"),
        ("steps = 9", "steps = 9\ninterval_width = 0", "interval_width should be greater than 0"),
        ("steps = 9", "steps = 9\ntrials = 1e15", "1,000,000,000,000,000 trials, and the limit"),
        pytest.param(
            "steps = 9",
            "".join(f"{key} = {[*range(1, 102)]}\n" for key in ("steps", "seed", "batch")),
            "has 1,030,301 points, and the limit is 1,000,000",
            id="too many points",
        ),
    ],
)
def test_a_mistake_is_named_with_its_file_and_place(load, old, new, cause):
    with pytest.raises(fb.InputError, match=rf"study\.toml: .*{cause}"):
        load(f"steps = 9\n{PROBLEM}{SCAN}".replace(old, new))
