"""`fewbits check`."""

from pathlib import Path
from typing import Annotated

import typer

from fewbits.core.errors import StepError

# A search starts at its least value, where a protocol has hardly begun.
_SEARCH_STEPS = 1000


def check(
    study: Annotated[Path, typer.Argument(metavar="STUDY.toml", help="The study file.")],
) -> None:
    """Test a study's protocols for leaks and overspending, at their first and last points."""
    from fewbits.experiments.study import load_study
    from fewbits.inspection.check import check_job

    loaded = load_study(study)
    points = loaded.points or [
        search.near(_SEARCH_STEPS)
        if search.column in ("steps", "samples")
        else search.point(search.least)
        for search in loaded.searches
        if not search.obstacle
    ]
    for search in loaded.searches:
        if search.obstacle:
            print(f"skipped {search.label}, which cannot run: {search.obstacle}")
    failed = False
    for label in dict.fromkeys(point.label for point in points):
        jobs = [point.job for point in points if point.label == label]
        try:
            results = [check_job(job) for job in dict.fromkeys([jobs[0], jobs[-1]])]
        except StepError as error:
            failed = True
            print(f"FAILED  {label}\n{error}", *error.details(), sep="\n")
            continue
        print(f"passed  {label}: {sum(r.steps_replayed for r in results)} steps replayed alone")
        if difference := next((r.mode_difference for r in results if r.mode_difference), None):
            print(f"        Compiled and interpreted runs differ, first in {difference}.")
    raise typer.Exit(int(failed))
