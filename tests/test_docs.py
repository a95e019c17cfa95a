"""The code in the README and the docs, the examples in protocols/, and the studies."""

import re
import shlex
import shutil
import sys
import types
from itertools import product
from pathlib import Path

import pytest
from built_ins import EVERY_PAIR
from checks import python

import fewbits as fb
from fewbits.cli.catalogue_tables import partners
from fewbits.experiments.catalogue import PROBLEMS
from fewbits.experiments.study import load_study

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+)")?\n((?s:.*?))^```', re.MULTILINE)
# Tables that a page asks its reader to bring.
READERS_FILES = "digits.csv", "scores.csv"


def by_name(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: str(path.relative_to(ROOT)))


@pytest.mark.slow
@by_name([page for page in PAGES if BLOCK.search(page.read_text(encoding="utf-8"))])
def test_a_pages_code_runs_in_order(path, tmp_path, monkeypatch):
    """Python runs, a block with a title is saved, studies load, and `fewbits` commands run."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "page", page := types.ModuleType("page"))
    for folder in "experiments", "protocols":
        shutil.copytree(ROOT / folder, folder)
    for name in READERS_FILES:
        Path(name).write_text("a,b,c\n1,2,4\n3,5,6\n2,2,1\n")
    for language, title, code in BLOCK.findall(path.read_text(encoding="utf-8")):
        if title:
            Path(title).write_text(code, encoding="utf-8")
        elif language == "toml" and "[problem]" in code:
            Path("study.toml").write_text(code, encoding="utf-8")
            assert load_study(Path("study.toml")).examples()
        elif language == "python":
            exec(compile(code, str(path), "exec"), vars(page))
        elif language == "sh":
            for line in code.replace("\\\n", " ").splitlines():
                command = shlex.split(line, comments=True) or [""]
                if Path(command[0]).name == "fewbits":
                    done = python("-m", "fewbits", *command[1:])
                    assert done.returncode == 0, f"{line}\n{done.stderr}"


def test_the_catalogue_lists_exactly_what_fits():
    listed = set()
    for row in re.findall(r"^\| `.*", (ROOT / "docs/catalogue.md").read_text("utf-8"), re.M):
        _, problems, rest = row.split("|", 2)
        listed.update(product(*(re.findall(r"`(.+?)`", text) for text in (problems, rest))))
    fits = {(name, text.split()[0]) for name, cls in PROBLEMS.items() for text in partners(cls)}
    assert listed == fits
    assert {pair for pair in listed ^ EVERY_PAIR if pair[1] != "batched"} == set()


def test_links_lead_somewhere():
    broken = []
    for page in PAGES:
        for target, anchor in re.findall(
            r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text("utf-8")
        ):
            file = page.parent / target if target else page
            headings = (
                re.findall(r"^#+ (.+)", file.read_text("utf-8"), re.M)
                if anchor and file.is_file()
                else []
            )
            anchors = [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]
            if not file.exists() or (anchor and anchor not in anchors):
                broken.append((page.name, target, anchor))
    assert not broken


@pytest.mark.slow
@by_name(sorted(ROOT.glob("experiments/**/*.toml")))
def test_a_study_loads(path):
    assert load_study(path).examples()


@pytest.mark.slow
@by_name(sorted(ROOT.glob("protocols/*.toml")))
def test_an_example_runs_and_passes_the_check(path):
    summary = fb.run_study(path).summary.to_pylist()
    assert python("-m", "fewbits", "check", path).returncode == 0
    for row in summary:
        if row["metric"] == "regret":
            # A random player loses the bias on all but one of the arms.
            assert row["high"] < row["steps"] * row["bias"] * (1 - 1 / row["dim"])
    for label in {row["protocol"] for row in summary if row["metric"] == "success"}:
        assert max(row["mean"] for row in summary if row["protocol"] == label) > 0.7
