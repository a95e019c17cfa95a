"""Turn one combination of a study's values into a job, and the columns that describe it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fewbits.core.component import Component, parameter_model
from fewbits.core.errors import InputError
from fewbits.core.parameters import Count, Parameters, validated
from fewbits.core.problem import Problem
from fewbits.core.protocol import Learner, Protocol, Serial
from fewbits.experiments.findings import MEASURED
from fewbits.workers.job import Job, Settings, Source, make_job

# A section ("problem", "protocol" or "run") and a name in it.
Key = tuple[str, str]
Values = dict[Key, Any]
Row = dict[str, Any]

_TAKEN = {"protocol", "samples", "protocol_name", "protocol_kind", "baseline"}.union(
    Settings.model_fields, *MEASURED.values()
)


@contextmanager
def at(place: str) -> Iterator[None]:
    """Put the place before the message of any refusal."""
    try:
        yield
    except InputError as error:
        error.args = (f"{place}: {error}",)
        raise


@dataclass(frozen=True)
class Point:
    """One job of a study. `parameters` are the columns that say what was run."""

    job: Job
    label: str
    parameters: Row


class Sources:
    """A study's problem at each of its values, set up once however many points share it."""

    def __init__(self, problem: type[Problem], folder: Path) -> None:
        self.problem, self.folder = problem, folder
        self._made: dict[str, Source] = {}

    def __getitem__(self, values: Row) -> Source:
        if (key := repr(values)) not in self._made:
            with at("[problem]"):
                self._made[key] = Source(_make(self.problem, values, self.folder))
        return self._made[key]


class Recipe:
    """One `[[protocol]]` table, which is at `place` in the file."""

    def __init__(self, sources: Sources, protocol: type[Protocol], label: str, place: str) -> None:
        self.sources, self.protocol, self.label, self.place = sources, protocol, label, place
        self._made: dict[str, Protocol] = {}
        self._columns = {("problem", name): _free(name) for name in _names(sources.problem)}
        for name in _names(protocol):
            shared = ("problem", name) in self._columns
            self._columns["protocol", name] = _free(f"protocol_{name}" if shared else name)
        kind = "serial" if issubclass(protocol, Serial) else "one-shot"
        self._facts = {
            "protocol_name": protocol.name,
            "protocol_kind": "memory" if issubclass(protocol, Learner) else kind,
            "baseline": protocol.baseline,
        }

    def column(self, key: Key) -> str:
        return self._columns.get(key, key[1])

    def point(self, values: Values) -> Point:
        parts = self._parts(values)
        with at(self.place):
            job = make_job(*parts)
        return Point(job, self.label, self._describe(values, *parts) | {"compiled": job.compiled})

    def describe(self, values: Values) -> Row:
        """The columns of a point, even if its budget is too small for it to run."""
        return self._describe(values, *self._parts(values))

    def _parts(self, values: Values) -> tuple[Source, Protocol, Settings]:
        def section(name: str) -> Row:
            return {key: value for (part, key), value in values.items() if part == name}

        source = self.sources[section("problem")]
        with at(self.place):
            if (key := repr(own := section("protocol"))) not in self._made:
                self._made[key] = _make(self.protocol, own, self.sources.folder)
            return source, self._made[key], _settings(section("run"))

    def _describe(self, values: Values, source: Source, protocol: Protocol, run: Settings) -> Row:
        row: Row = {"protocol": self.label, **vars(run)}
        if ("run", "samples") in values:
            row["samples"] = run.steps * run.batch
        for section, component in ("problem", source.problem), ("protocol", protocol):
            row |= {self._columns[section, key]: v for key, v in component.parameters.items()}
        return row | self._facts


def _names(cls: type[Component]) -> list[str]:
    return list(parameter_model(cls).model_fields)


def _free(name: str) -> str:
    return f"parameter_{name}" if name in _TAKEN else name


def _make(cls: type[Component], values: Row, folder: Path) -> Any:
    """The component, with its files taken relative to the study."""
    given = cls(**values).parameters
    files = {key: folder / v.expanduser() for key, v in given.items() if isinstance(v, Path)}
    return cls(**values | files)


class _Samples(Parameters):
    samples: Count
    batch: Count = 1


def _settings(run: Row) -> Settings:
    if by_samples := "samples" in run:
        if "steps" in run:
            raise InputError("give steps or samples, not both")
        total = validated(_Samples, {"samples": run.pop("samples"), "batch": run.get("batch", 1)})
        if total.samples % total.batch:
            raise InputError(f"batch {total.batch:,} does not divide samples {total.samples:,}")
        run["steps"] = total.samples // total.batch
    settings = validated(Settings, run)
    if by_samples and settings.keep_batch:
        raise InputError("with keep_batch there are machines × batch samples; give steps instead")
    return settings
