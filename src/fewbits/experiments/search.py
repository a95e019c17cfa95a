"""A study's `[search]`: how much of one number a protocol needs to reach a target."""

import math
from collections import Counter
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, model_validator

from fewbits.core.component import parameter_model
from fewbits.core.errors import BudgetError, FewbitsError, InputError, unknown
from fewbits.core.parameters import MAX_COUNT, Count, Parameters, Real, validated
from fewbits.experiments.crossing import TAIL, Crossing, Finder, Reading, Readings
from fewbits.experiments.means import Estimate, Means, proportion
from fewbits.experiments.recipe import Key, Point, Recipe, Row, Values, at
from fewbits.experiments.schedule import Task
from fewbits.experiments.span import Span
from fewbits.workers.job import Settings

# Numbers of the run of which more can only help.
_RESOURCES = ("steps", "samples", "bits", "batch", "state_bits")
_LEAST_REAL, _MOST, _MOST_STEPS = 1e-6, 10**6, 10**7

_Positive = Annotated[Real, Field(gt=0, le=MAX_COUNT)]


class SearchTable(Parameters):
    vary: str
    metric: str = "success"
    target: Real
    goal: Literal["at least", "at most"] | None = None
    precision: Annotated[Real, Field(ge=0.001, le=1)] = 0.1
    min: _Positive | None = None
    max: _Positive | None = None

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min and self.max and self.min >= self.max:
            raise ValueError("min must be below max")
        return self


class _Batch(Parameters):
    batch: Count


def varied(name: str, recipe: Recipe) -> tuple[Key, bool]:
    """The key that `vary` names, and whether it takes only whole values."""
    numbers = {"samples": (("run", "samples"), True)}
    problem, protocol = parameter_model(recipe.sources.problem), parameter_model(recipe.protocol)
    for section, model in ("run", Settings), ("problem", problem), ("protocol", protocol):
        for key, field in model.model_fields.items():
            if key != "seed" and (kinds := _number_kinds(field.annotation)):
                spelling = f"{section}_{key}" if key in numbers else key
                numbers[spelling] = (section, key), float not in kinds
    if name not in numbers:
        raise InputError(f"vary, for {recipe.label}: {unknown('number', name, numbers)}")
    return numbers[name]


def _number_kinds(annotation: Any) -> set[type]:
    if annotation in (int, float):
        return {annotation}
    is_container = getattr(annotation, "__origin__", None) in (list, tuple, dict)
    return set() if is_container else set().union(*map(_number_kinds, get_args(annotation)))


class Search:
    """One protocol at fixed values of everything but the varied number."""

    def __init__(self, table: SearchTable, recipe: Recipe, fixed: Values, most_trials: int) -> None:
        self.table, self.label = table, recipe.label
        self._recipe, self._fixed, self._most_trials = recipe, fixed, most_trials
        self._points: dict[float, Point] = {}
        self._refusals: dict[float, InputError] = {}
        with at("[search]"):
            self._key, self._whole = varied(table.vary, recipe)
            self._require_free()
            self._span = self._make_span()
        self.column = recipe.column(self._key)
        self.obstacle: InputError | None = None
        """Why it cannot run, if its budget is too small at every value."""
        if self._span.find_least():
            self.parameters = dict(self.point(self.least).parameters)
            with at("[search]"):
                self._require_target(self.point(self.least))
        else:
            value, self.obstacle = self._too_small()
            self.parameters = recipe.describe(self._values(value))
        self.parameters[self.column] = None
        if self._key == ("run", "samples"):
            self.parameters["steps"] = None

    @property
    def least(self) -> float:
        return self._span.least

    @property
    def cap(self) -> float:
        return self._span.cap

    def point(self, value: float) -> Point:
        if value not in self._points:
            self._points[value] = self._recipe.point(self._values(value))
        return self._points[value]

    def near(self, value: float) -> Point:
        """A point that runs, at about this value."""
        return self.point(self._span.at_most(value))

    def _values(self, value: float) -> Values:
        return self._fixed | {self._key: int(value) if self._whole else value}

    def _runs(self, value: float) -> bool:
        try:
            self.point(value)
        except InputError as error:
            self._refusals[value] = error
        return value in self._points

    def _require_free(self) -> None:
        vary = self.table.vary
        given = {name for section, name in self._fixed if section == "run"}
        if self._key in self._fixed:
            raise InputError(f"it varies {vary}, so the study can't also give {vary}")
        if vary in ("steps", "samples") and (fixed := given & {"steps", "samples"}):
            raise InputError(f"it varies {vary}, so the study can't also give {min(fixed)}")
        if vary == "batch" and "samples" in given:
            raise InputError("it varies batch, which must divide samples; give steps instead")

    def _make_span(self) -> Span:
        table, unit = self.table, 1 if self._whole else None
        if table.vary == "samples":
            unit = validated(_Batch, {"batch": self._fixed.get(("run", "batch"), 1)}).batch
        unit = unit and unit * self._stride(unit)
        least = table.min or unit or min(_LEAST_REAL, (table.max or 1) / 1000)
        usual = _MOST_STEPS if table.vary in ("steps", "samples") else _MOST
        span = Span(least, table.max or min(max(usual, 1000 * least), MAX_COUNT), unit, self._runs)
        if span.least > span.cap:
            raise InputError(f"{table.vary} has no value from min to max")
        return span

    def _stride(self, unit: int) -> int:
        """In units, how far apart the values that run are, if a setting spaces them evenly."""
        if self._key == ("run", "batch"):
            stride = self._fixed.get(("protocol", "learner_batch"))
        elif self._key in (("run", "steps"), ("run", "samples")):
            stride = self._fixed.get(("run", "machines"))  # For protocols that need whole rounds.
        else:
            return 1
        if not isinstance(stride, int | float) or not 1 <= stride <= MAX_COUNT:
            return 1
        whole = 2 * int(stride) * unit
        return int(stride) if self._runs(whole) and not self._runs(whole + unit) else 1

    def _require_target(self, point: Point) -> None:
        metric, target = self.table.metric, self.table.target
        if metric not in point.job.metrics:
            raise InputError(unknown("metric", metric, point.job.metrics))
        if metric in point.job.problem.proportions and not 0 < target < 1:
            raise InputError(f"{metric} is a proportion, so target must be between 0 and 1")

    def _too_small(self) -> tuple[float, InputError]:
        """The first refusal of the budget. Any other reason why nothing runs is a mistake."""
        for value, error in self._refusals.items():
            if isinstance(error, BudgetError):
                return value, error
        causes = Counter(map(str, self._refusals.values()))
        raise max(self._refusals.values(), key=lambda error: causes[str(error)])

    def run(self) -> Task[tuple[Row, list[tuple[Point, Means]]]]:
        """Ends with its row of `thresholds`, and the results at the points that it visited."""
        if self.obstacle:
            note = str(self.obstacle).removeprefix(f"{self._recipe.place}: ")
            return self.parameters | {"reached": False, "outcome": "cannot run", "note": note}, []
        table, results = self.table, dict[float, Means]()
        goal = table.goal or ("at least" if table.metric == "success" else None)
        rises = goal == "at least" if goal and table.vary in _RESOURCES else None
        finder = Finder(self._span, table.target, table.precision, self._most_trials, rises)
        asking = finder.run()
        wanted = next(asking)
        while True:
            results.update(zip(wanted, (yield [(self.point(v), n) for v, n in wanted.items()])))
            try:
                wanted = asking.send({v: self._reading(v, results) for v in wanted})
            except StopIteration as end:
                found = self._conclusion(end.value, finder.readings, goal)
                break
        if found["outcome"] != "crossed" and table.vary not in (*_RESOURCES, "bias"):
            # More of it may harm, so nothing says on which side a crossing would lie.
            found |= {"needed": None, "low": None, "high": None}
        visited = [(self.point(value), results[value]) for value in sorted(results)]
        found["trials"] = sum(result.trials for _, result in visited)
        found["steps_simulated"] = float(sum(p.job.settings.steps * r.trials for p, r in visited))
        if found.get("high") is not None:
            found["bits_used"] = results[found["high"]].bits_used
        return self.parameters | found | {"least": self.least, "cap": self.cap}, visited

    def _reading(self, value: float, results: dict[float, Means]) -> Reading:
        result, metric = results[value], self.table.metric
        estimate = result.estimate(metric, TAIL)
        if math.isnan(estimate.mean):
            raise FewbitsError(
                f"{self.label}: {self.table.metric} is not a number at "
                f"{self.table.vary} = {_text(value)}, so the search can't go on"
            )
        lossless = estimate.low == estimate.high == 0 < self.table.target
        lossy = [v for v in results if lossless and 0 < results[v][metric].mean < math.inf]
        if lossy and result.trials < self._most_trials:
            # A rare loss may be yet to come, as large as at the nearest value that had any.
            size = results[min(lossy, key=lambda v: abs(v - value))].typical_size(metric)
            estimate = Estimate(0.0, 0.0, size * proportion(0, result.trials, TAIL).high)
        return Reading(result.trials, estimate)

    def _conclusion(self, found: Crossing, readings: Readings, goal: str | None) -> Row:
        table, least, cap = self.table, self.least, self.cap
        short, past, rises = found.short, found.past, found.rises
        low = None if short is None else self._span.after(short)
        row: Row = {"low": low, "high": past, "rises": rises, "reached": False}
        if low is not None and past is not None:
            needed = (
                self._span.at_least(found.guess) if self._whole else float(f"{found.guess:.4g}")
            )
            row |= {"needed": max(low, min(needed, past)), "reached": True, "outcome": "crossed"}
            if past > low * (1 + table.precision) ** 2 * 1.0001:
                row["note"] = f"wider than asked, after {self._most_trials:,} trials at a value"
            return row
        if past != least and short != cap:
            note = f"{table.metric} is too near {table.target:g} for {self._most_trials:,} trials"
            return row | {"outcome": "unsettled", "note": note}

        stays = f"{table.metric} stays {'below' if rises else 'above'} {table.target:g}"
        if short == cap and goal is None:
            # A metric that falls away from the target is taken for a loss that is low enough.
            met = rises and readings[cap].estimate.high < readings[least].estimate.low
        else:
            met = past == least or rises == (goal == "at most")
        if met:
            # Below a `min`, or below any real number, there may be values that would also do.
            floor = least if self._whole and not table.min else None
            row |= {"needed": least, "low": floor, "high": least, "reached": True}
            note = f"already met at {_text(least)}"
            note += f"; {stays} up to {_text(cap)}" * (short == cap)
            return row | {"outcome": "already met", "rises": goal == "at least", "note": note}
        note = f"not reached by {_text(cap)}: {stays}"
        if beyond := [value for value in self._refusals if value > cap]:
            cause = str(self._refusals[min(beyond)]).removeprefix(f"{self._recipe.place}: ")
            note += f", and more does not run ({cause})"
        return row | {"outcome": "not reached", "note": note}


def _text(value: float) -> str:
    return f"{int(value):,}" if value == int(value) else f"{value:g}"
