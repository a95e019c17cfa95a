"""Run whatever a study needs that its folder does not hold yet."""

import math
import os
import platform
import warnings
from contextlib import nullcontext
from functools import partial
from importlib.metadata import version
from pathlib import Path

from fewbits.core.fingerprint import fingerprint, unchanging_code
from fewbits.core.parameters import validated
from fewbits.experiments.exponents import fit_exponents
from fewbits.experiments.findings import Facts, Findings, Question, write_findings
from fewbits.experiments.means import Means
from fewbits.experiments.recipe import Point, Row
from fewbits.experiments.schedule import Progress, Schedule, Task
from fewbits.experiments.store import Store
from fewbits.experiments.study import Study, load_study
from fewbits.experiments.summary import Visit, columns_of, curves_table, summary_rows, to_table
from fewbits.workers.placement import Placement

# Fewer would too often look narrow by luck, and stop there.
_FIRST_TRIALS = 100
_LEAST_GROWTH, _MOST_GROWTH = 1.1, 4.0


def run_study(
    path: str | Path,
    out: str | Path | None = None,
    *,
    workers: int | None = None,
    cluster: str | None = None,
    placement: str = "trials",
    progress: Progress | None = None,
) -> Findings:
    """Run a study file. With `out`, trials and tables are kept in that folder, and reused.

    `workers`, `cluster` and `placement` say where the trials run, and never change them.
    `progress` is told how many trials have run, and how many have been asked for so far.
    """
    where = validated(Placement, {"workers": workers, "cluster": cluster, "placement": placement})
    study = load_study(Path(path))
    warn = partial(warnings.warn, stacklevel=2)
    with nullcontext() if out is None else Store(Path(out), warn) as store:
        return carry_out(study, store, where, progress)


def carry_out(
    study: Study, store: Store | None, where: Placement, progress: Progress | None
) -> Findings:
    schedule = Schedule(store, where, progress, study.fixed_trials)
    with unchanging_code():
        visits = schedule.run([_measure(point, study) for point in study.points])
        searched = schedule.run([search.run() for search in study.searches])
    thresholds: list[Row] = []
    for number, (row, visited) in enumerate(searched):
        thresholds.append(row | {"search": number})
        visits += [Visit(point, result, number) for point, result in visited]

    summary = summary_rows(visits)
    rows = {"summary": summary, "thresholds": thresholds}
    rows["exponents"] = fit_exponents(study, summary, thresholds)
    columns = columns_of([item.parameters for item in study.points or study.searches])
    findings = Findings(
        **{name: to_table(name, columns, rows[name]) for name in rows},
        curves=curves_table(columns, visits),
        facts=_facts(study, visits, store),
        folder=store.folder if store else None,
    )
    if store:
        write_findings(findings, store.folder)
    return findings


def _measure(point: Point, study: Study) -> Task[Visit]:
    """A point of a grid: `trials` trials, or as many as make its intervals narrow enough."""
    trials = min(_FIRST_TRIALS, study.trials) if study.widths else study.trials
    while True:
        (result,) = yield [(point, trials)]
        if trials == study.trials or (excess := _excess_width(result, study)) <= 1:
            return Visit(point, result, None)
        growth = min(max(excess**2, _LEAST_GROWTH), _MOST_GROWTH)
        trials = min(math.ceil(trials * growth), study.trials)


def _excess_width(result: Means, study: Study) -> float:
    """The widest interval over its goal. No number of trials helps a mean that is not finite."""
    excess = 0.0
    for metric, width in study.widths.items():
        if math.isfinite((estimate := result[metric]).mean):
            trusted = result.shows_its_spread(metric)
            excess = max(excess, (estimate.high - estimate.low) / width if trusted else math.inf)
    return excess


def _facts(study: Study, visits: list[Visit], store: Store | None) -> Facts:
    question = None
    if study.searches:
        asked = study.searches[0].table.model_dump(include={"metric", "target", "precision"})
        question = Question(vary=study.searches[0].column, **asked)
    ran = " ".join(f"{visit.point.job.identity}:{visit.result.trials}" for visit in visits)
    return Facts(
        study_name=study.path.name,
        study_path=os.path.relpath(study.path.resolve(), store.folder.resolve()) if store else None,
        study_text=study.text,
        problem=study.problem_name,
        problem_parameters=tuple(study.problem_columns),
        metrics=tuple(dict.fromkeys(m for visit in visits for m in visit.result.metrics)),
        proportions=study.problem.proportions,
        notes=study.notes(),
        search=question,
        versions={"Python": platform.python_version()}
        | {name: version(name) for name in ("fewbits", "NumPy", "Numba")},
        stamp=fingerprint(study.text, ran),
    )
