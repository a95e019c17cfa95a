"""A dry run: what a study would simulate, and about how long that would take."""

import time
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from fewbits.core.fingerprint import unchanging_code
from fewbits.experiments.recipe import Point, Row
from fewbits.experiments.result import Ledger
from fewbits.experiments.search import Search
from fewbits.experiments.store import Store
from fewbits.experiments.study import Study
from fewbits.workers.job import Job
from fewbits.workers.loop import HEAR, SPEAK
from fewbits.workers.pace import Pace
from fewbits.workers.runner import Runner
from fewbits.workers.trials import Trials

_PROBE_SECONDS = 0.02
_PROBES_A_PROTOCOL = 24
# A search over steps is timed at this many, since what it needs is not known yet.
SUPPOSED_STEPS = 100_000
# A search for a success of 0.9 on hide-and-seek costs about this ÷ precision² trials.
_SEARCH_TRIALS = 20


class Planned(NamedTuple):
    """A point or a search. `seconds` are those of one worker."""

    parameters: Row
    trials: int
    seconds: float


def forecast(study: Study, store: Store | None) -> list[Planned]:
    """With `interval_width`, the trials are the most that may run."""
    with unchanging_code():
        planned = [_search(search) for search in study.searches]
        for point, seconds in zip(study.points, _seconds_a_trial(study.points)):
            ledger = Ledger(point.job, store.outcomes(point.job) if store else [], study.trials)
            trials = sum(map(len, ledger.gaps(study.trials)))
            planned.append(Planned(point.parameters, trials, trials * seconds))
    return planned


def _search(search: Search) -> Planned:
    if search.obstacle:
        return Planned(search.parameters, 0, 0.0)
    trials = round(_SEARCH_TRIALS / search.table.precision**2)
    if search.table.vary not in ("steps", "samples"):
        return Planned(search.parameters, trials, trials * _probe(search.point(search.least).job))
    point = search.near(SUPPOSED_STEPS)
    scale = SUPPOSED_STEPS / point.parameters[search.column]
    return Planned(search.parameters, trials, trials * scale * _probe(point.job))


def _seconds_a_trial(points: list[Point]) -> list[float]:
    """Some points of each protocol are timed, and the others scaled from the nearest of those."""
    places = defaultdict(list)
    for place, point in enumerate(points):
        places[point.label].append(place)
    seconds = [0.0] * len(points)
    for own in places.values():
        for group in np.array_split(own, min(len(own), _PROBES_A_PROTOCOL)):
            by_size = sorted(group, key=lambda place: _size(points[place].job))
            job = points[by_size[len(group) // 2]].job
            rate = _probe(job) / _size(job)
            for place in group:
                seconds[place] = rate * _size(points[place].job)
    return seconds


def _size(job: Job) -> int:
    return job.settings.steps * job.settings.batch


def _probe(job: Job) -> float:
    """The seconds of one trial: from its first steps if it is long, or else from whole ones."""
    runner, steps = Runner(job), job.settings.steps
    trial = Trials.fresh(job, range(1))
    runner.advance(trial, range(1), SPEAK | HEAR)  # Untimed, since a first step is vetted.
    pace, began = Pace(job.words, _PROBE_SECONDS / 2, steps=1), time.perf_counter()
    for block in pace.blocks(steps, 1):
        started = time.perf_counter()
        runner.advance(trial, block, SPEAK | HEAR)
        # From a block of about full length, since a short one is mostly the copying of fields.
        now = time.perf_counter()
        if now - began > 2 * pace.seconds and now - started > pace.seconds / 2:
            return (now - started) * steps / len(block)
    began = time.perf_counter()
    outcome = runner.finish(range(1000), _PROBE_SECONDS)
    return (time.perf_counter() - began) / len(outcome.numbers)
