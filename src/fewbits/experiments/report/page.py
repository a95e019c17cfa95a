"""Put the answer, the tables and the figures together."""

import re
import shlex
from base64 import b64encode
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from fewbits.experiments.findings import Findings
from fewbits.experiments.report import tables
from fewbits.experiments.report.answer import answer
from fewbits.experiments.report.chart import Chart
from fewbits.experiments.report.charts import charts
from fewbits.experiments.report.rows import Rows
from fewbits.experiments.report.series import telling
from fewbits.experiments.report.verdicts import leaks, verdicts
from fewbits.experiments.report.wording import described
from fewbits.experiments.store import write_atomically

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PIXELS_AN_INCH = 110
_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


@dataclass(frozen=True)
class Report:
    page: Path
    answer: str
    leaks: list[str]
    """The results that significantly beat a limit."""


@dataclass(frozen=True)
class _Picture:
    chart: Chart
    files: dict[str, bytes]
    """By kind, such as "png"."""
    pixels: list[int]
    """Its width and height on the page."""

    @property
    def address(self) -> str:
        return f"data:image/png;base64,{b64encode(self.files['png']).decode()}"


def figures(findings: Findings) -> dict[str, Figure]:
    """By name, the one that answers the study's question first."""
    from fewbits.experiments.report.drawing import draw

    return {chart.name: draw(chart) for chart in charts(Rows(findings))}


def notebook_html(findings: Findings) -> str:
    """The answer, its table and its figure."""
    study = Rows(findings)
    (picture,) = _pictures(charts(study)[:1], "png")
    return _TEMPLATES.get_template("notebook.html").render(_lead(study), picture=picture)


def write_report(findings: Findings, folder: str | Path) -> Report:
    """Write `report.html`, and each figure as PNG and PDF in `figures/`."""
    study, page = Rows(findings), Path(folder, "report.html")
    stale, pictures = _figures_named_in(page), _pictures(charts(study), "png", "pdf")
    for picture in pictures:
        for kind, content in picture.files.items():
            name = f"figures/{picture.chart.name}.{kind}"
            _write(page.parent / name, content)
            stale.discard(name)
    lead = _lead(study)
    html = _TEMPLATES.get_template("report.html").render(
        lead,
        pictures=pictures,
        exponents=tables.exponents(study),
        verdicts=verdicts(study),
        points={metric: tables.points(study, metric) for metric in study.points},
        command=shlex.join(["fewbits", "run", study.facts.study_name, "--out", "DIR"]),
    )
    _write(page, html.encode(errors="replace"))
    for name in stale:
        (page.parent / name).unlink(missing_ok=True)
    return Report(page, lead["answer"], lead["leaks"])


def _write(path: Path, content: bytes) -> None:
    write_atomically(path, lambda file: file.write_bytes(content))


def _figures_named_in(page: Path) -> set[str]:
    """An earlier report's figures must not outlive it, and a user's own files must."""
    text = page.read_text(encoding="utf-8", errors="replace") if page.is_file() else ""
    return set(re.findall(r'<a href="(figures/[0-9a-z_-]+\.(?:png|pdf))">', text))


def _pictures(shown: list[Chart], *kinds: str) -> list[_Picture]:
    # Matplotlib is slow to import, and the command line words its tables with this package.
    from fewbits.experiments.report.drawing import draw, rendered
    from fewbits.experiments.report.font import small_font

    pictures = []
    with small_font() as set_font:
        for chart in shown:
            set_font(figure := draw(chart))
            files = {kind: rendered(figure, kind) for kind in kinds}
            pixels = [round(_PIXELS_AN_INCH * inches) for inches in figure.get_size_inches()]
            pictures.append(_Picture(chart, files, pixels))
    return pictures


def _lead(study: Rows) -> dict[str, Any]:
    rows = study.results
    varying = telling(study, rows)
    fixed = {
        name: rows[0][name]
        for name in study.settings()
        if name in study.shared and name not in varying and name != "bits"
        if rows[0][name] not in (None, False) or name in study.facts.problem_parameters
        if (name, rows[0][name]) != ("batch", 1)
    }
    return {
        "facts": study.facts,
        "setting": described(fixed, study.facts.problem),
        "answer": answer(study),
        "leaks": leaks(study),
        "leading": tables.leading(study),
    }
