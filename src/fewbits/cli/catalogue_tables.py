"""What `fewbits list` prints."""

import inspect

from fewbits import compressors
from fewbits.cli.output import print_table
from fewbits.core.component import Component, parameter_model
from fewbits.core.errors import InputError, unknown
from fewbits.core.problem import Problem
from fewbits.core.protocol import Learner, OneShot, Protocol, Serial
from fewbits.core.spelling import as_known
from fewbits.experiments.catalogue import PROBLEMS, PROTOCOLS
from fewbits.experiments.report.wording import setting
from fewbits.protocols import Batched
from fewbits.workers.job import misfit, proviso

_COMPRESSORS = {cls.name: cls for cls in compressors.BUILT_IN}
_KINDS = {
    Problem: "problem",
    Learner: "memory learner",
    OneShot: "one-shot messages",
    Serial: "serial messages",
    compressors.Compressor: "compressor",
}


def print_catalogue() -> None:
    problems = [
        {"problem": name, "parameters": _names(cls), "fits": ", ".join(partners(cls))}
        for name, cls in sorted(PROBLEMS.items())
    ]
    protocols = [
        {"protocol": name, "kind": _kind(cls), "parameters": _names(cls)}
        for name, cls in sorted(PROTOCOLS.items())
    ]
    _print(problems)
    _print(protocols)
    _print([{"compressor": name, "parameters": _names(cls)} for name, cls in _COMPRESSORS.items()])
    print("A baseline also runs without a budget. fewbits list NAME describes one entry.")


def print_entry(name: str) -> None:
    known = PROBLEMS | PROTOCOLS | _COMPRESSORS
    if (name := as_known(name, known)) not in known:
        raise InputError(unknown("problem, protocol or compressor", name, known))
    cls = known[name]
    print(f"{name} ({_kind(cls)})\n\n{inspect.getdoc(cls)}\n")
    if rows := _parameters(cls):
        _print(rows)
    if issubclass(cls, Problem):
        print(f"Metrics: {', '.join(cls.metrics)}")
    if issubclass(cls, Problem | Protocol):
        print(f"Fits: {', '.join(partners(cls))}")


def partners(cls: type[Problem] | type[Protocol]) -> list[str]:
    """The built-ins that it runs with, each with any condition on the problem's parameters."""
    if issubclass(cls, Problem):
        pairs = {name: (cls, protocol) for name, protocol in PROTOCOLS.items()}
    else:
        pairs = {name: (problem, cls) for name, problem in PROBLEMS.items()}
    fits = {name: proviso(*pair) for name, pair in pairs.items() if _fits(*pair)}
    return [f"{name} ({only})" if only else name for name, only in sorted(fits.items())]


def _fits(problem: type[Problem], protocol: type[Protocol]) -> bool:
    if misfit(problem, protocol):
        return False
    # By itself batched fits nearly anything, since what it reads is up to its learner.
    learners = (cls for cls in PROTOCOLS.values() if issubclass(cls, Learner))
    return protocol is not Batched or not all(misfit(problem, cls) for cls in learners)


def _kind(cls: type[Component]) -> str:
    kind = next(text for base, text in _KINDS.items() if issubclass(cls, base))
    return f"{kind}, baseline" if issubclass(cls, Protocol) and cls.baseline else kind


def _names(cls: type[Component]) -> str:
    return ", ".join(row["parameter"] for row in _parameters(cls))


def _parameters(cls: type[Component]) -> list[dict[str, str]]:
    return [
        {
            "parameter": key,
            "default": "required" if field.is_required() else setting(field.default),
            "meaning": field.description or "",
        }
        for key, field in parameter_model(cls).model_fields.items()
        if key != "compiled"  # Every protocol has it.
    ]


def _print(rows: list[dict[str, str]]) -> None:
    print_table(rows, text=list(rows[0]), wrap=True)
    print()
