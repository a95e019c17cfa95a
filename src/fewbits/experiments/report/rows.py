"""A study's tables as rows, and each row as theory sees it."""

import json
import re
from collections.abc import Sequence
from functools import cached_property
from itertools import chain, product
from typing import Any

from fewbits.experiments.findings import MEASURED, Findings
from fewbits.theory import Case
from fewbits.theory.bound import RESOURCES
from fewbits.workers.job import Settings

Row = dict[str, Any]

# In the order in which they make a good axis.
_RUN = tuple(dict.fromkeys(["bits", "batch", "steps", *Settings.model_fields]))
_ABOUT = ("protocol", "compiled", "protocol_name", "protocol_kind", "baseline")
# The end of name = "file.py:name" or name = "package.module:name".
_USERS_NAME = re.compile(r"""name["']?\s*=\s*["']+[^"'\n]*:([^"'\n]*)""", re.IGNORECASE)


def thinned[T](items: Sequence[T], most: int) -> list[T]:
    """At most so many, evenly spaced, with both ends."""
    if len(items) <= most:
        return list(items)
    return [items[round(k * (len(items) - 1) / max(1, most - 1))] for k in range(most)]


class Rows:
    def __init__(self, findings: Findings) -> None:
        self.findings, self.facts = findings, findings.facts
        self.question = findings.facts.search
        self._varies_resource = self.question is not None and self.question.vary in RESOURCES
        self.searches: list[Row] = findings.thresholds.to_pylist()
        self.points: dict[str, list[Row]] = {}
        for row in findings.summary.to_pylist():
            self.points.setdefault(row["metric"], []).append(row)
        for row in chain(self.searches, *self.points.values()):
            _complete(row)
        for row in self.searches:
            directed = self.is_cost(row) if row["reached"] else self._varies_resource
            if row["outcome"] != "crossed" and not directed:
                # Nothing says on which side of the values tried a crossing would be.
                row.update(needed=None, low=None, high=None, reached=False)
        # A list of one number, such as a single spread, is swept and drawn as that number.
        self._lone = [name for name in self.facts.problem_parameters if _is_lone(findings, name)]
        for name, row in product(self._lone, chain(self.searches, *self.points.values())):
            row[name] = _decoded(row[name])[0]

        names = findings.summary.column_names
        self.shared = ["samples", *(n for n in _RUN if n in names), *self.facts.problem_parameters]
        """The settings that every protocol has."""
        self._own = [n for n in names if n not in (*self.shared, *_ABOUT, *MEASURED["summary"])]
        # A user's protocol may bear a built-in's name, but has none of its guarantees.
        self._scripted = set(map(_plain, _USERS_NAME.findall(self.facts.study_text)))
        self._counted_in = "samples" if "samples" in names else "steps"

    @cached_property
    def metrics(self) -> list[str]:
        """Those worth a figure, first the one that a search asked about.

        One that never moves, like success around a known center, gives way to those that do.
        """
        asked = self.question.metric if self.question else None
        moving = [
            metric
            for metric, rows in self.points.items()
            if metric == asked or len({row["mean"] for row in rows}) > 1
        ]
        return sorted(moving or self.points, key=lambda metric: metric != asked)

    @property
    def results(self) -> list[Row]:
        """The rows that answer the study's question: its searches, or its first metric's points."""
        return self.searches or self.points[self.metrics[0]]

    @cached_property
    def _rounds(self) -> bool:
        return any(self.findings.summary["keep_batch"].to_pylist())

    def is_cost(self, search: Row) -> bool:
        """Whether what it varies is a resource, and more of that improves the metric."""
        wanted_high = self.question is not None and self.question.metric == "success"
        return self._varies_resource and search["rises"] in (None, wanted_high)

    def settings(self, x: str | None = None) -> list[str]:
        """The columns that tell rows apart beside `x`. Of steps and samples, one is enough."""
        counted_in = x if x in ("steps", "samples") else self._counted_in
        kept = "steps" if self._rounds else counted_in
        left_out = {"steps", "samples"} - {kept} | {x}
        return [name for name in (*self.shared, *self._own) if name not in left_out]

    def case(self, row: Row) -> Case:
        """In the row of a search, what it varies is 1, for `Bound.needed` to replace."""
        parameters = {name: _decoded(row[name]) for name in self.facts.problem_parameters}
        return Case(
            self.facts.problem,
            parameters | {name: [row[name]] for name in self._lone},
            steps=row["steps"] or 1,
            bits=None if row["baseline"] else row["bits"] or 1,
            batch=row["batch"] or 1,
            machines=row["machines"],
            memory=row["protocol_kind"] == "memory",
            protocol="" if _plain(row["protocol_name"]) in self._scripted else row["protocol_name"],
            protocol_parameters={name: row[name] for name in self._own},
        )


def _is_lone(findings: Findings, name: str) -> bool:
    table = findings.thresholds if findings.facts.search else findings.summary
    values = map(_decoded, set(table[name].to_pylist()))
    return all(isinstance(v, list) and list(map(type, v)) in ([int], [float]) for v in values)


def _plain(name: str) -> str:
    return re.sub(r"[-_\s]", "", name).lower()


def _complete(row: Row) -> None:
    # A baseline that was given a budget kept to it, like any other protocol.
    row["baseline"] = row["baseline"] and row["bits"] is None
    if row.get("samples") is None:
        turns = row["machines" if row["keep_batch"] else "steps"]
        row["samples"] = turns and row["batch"] and turns * row["batch"]


def _decoded(value: Any) -> Any:
    """A list is kept as JSON text, and so is all else in a column that holds one."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError:
        return value
