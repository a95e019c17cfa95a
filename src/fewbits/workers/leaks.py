"""Catch a user's code that keeps or learns more than it declares, in every run.

Compiled code cannot keep state outside its fields: Numba freezes globals and closures.
Interpreted code can, so whatever it can reach is compared before and after sampled steps.
"""

import dis
import random
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from fewbits.core.component import Component
from fewbits.core.errors import LeakError
from fewbits.core.fingerprint import fingerprint, package_of
from fewbits.core.problem import Problem
from fewbits.workers.job import Job
from fewbits.workers.loop import Loop
from fewbits.workers.reach import Reach

_GENERATORS = ("numpy.random.", "random.", "secrets.")
_SECRETS = {"_truth", "_problem", "_data_key", "_trial_key"}
_LARGE_BYTES = 1 << 20
_USE_COINS = "draw from the coins that it is given, such as step.private, which differ by trial"


def is_users(job: Job) -> bool:
    """Whether any of a job's code is from outside fewbits, whose own is checked by its tests."""
    return any(map(_holds_users_code, (job.protocol, job.problem)))


def _holds_users_code(value: Any) -> bool:
    if isinstance(value, Component):
        return package_of(value) != "fewbits" or any(map(_holds_users_code, vars(value).values()))
    return callable(value) and package_of(value) != "fewbits"


def read_code(job: Job) -> None:
    """Refuse code that names a generator of its own, or a way to the truth."""
    for component in job.protocol, job.problem:
        reach = Reach(component)
        for name, value in reach.values.items():
            if _is_generator(value):
                raise LeakError(f"{component.name} has its own generator in {name}; {_USE_COINS}")
        for function in reach.functions:
            for line, name in _names_used(function, function.__code__):
                place = f"{function.__name__}() ({function.__code__.co_filename}, line {line})"
                if f"{name}.".startswith(_GENERATORS):
                    raise LeakError(f"{component.name} uses {name} in {place}; {_USE_COINS}")
                if name in _SECRETS and _is_protocols_own(function, job):
                    raise LeakError(f"{component.name} reads {name}, which is secret, in {place}")


def _is_generator(value: Any) -> bool:
    owner = getattr(value, "__self__", value)
    return isinstance(owner, np.random.Generator | np.random.RandomState | random.Random)


def _is_protocols_own(function: FunctionType, job: Job) -> bool:
    """A kind of batch has to read the truth, to draw from it; so does a problem."""
    trusted = (*job.protocol.reads.__mro__, *type(job.problem).__mro__)
    return not any(function in vars(cls).values() for cls in trusted)


@lru_cache(maxsize=4096)
def _instructions(code: CodeType) -> list[dis.Instruction]:
    return [i for i in dis.get_instructions(code) if i.opname != "EXTENDED_ARG"]


def _names_used(function: FunctionType, code: CodeType) -> Iterator[tuple[int | None, str]]:
    """Attributes by name, and imports and library objects by their module's, with their lines."""
    for instruction, following in pairwise(_instructions(code)):
        line = instruction.positions.lineno if instruction.positions else None
        if instruction.opname in ("IMPORT_NAME", "LOAD_ATTR"):
            if instruction.opname == "IMPORT_NAME" or instruction.argval in _SECRETS:
                yield line, instruction.argval
        elif instruction.opname == "LOAD_GLOBAL":
            value = function.__globals__.get(instruction.argval)
            if value is np and following.argval == "random":
                value = np.random
            module = value.__name__ if isinstance(value, ModuleType) else None
            yield line, module or getattr(value, "__module__", None) or ""
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names_used(function, inner)


class Watch:
    """What a job's code can reach, as it stood before any step."""

    def __init__(self, job: Job) -> None:
        self._components = [job.protocol, *[job.problem] * _holds_users_code(job.problem)]
        self._cached: dict[str, tuple[Any, str]] = {}
        self._before = self._now()

    def check(self) -> None:
        now = self._now()
        for key in sorted(self._before.keys() | now.keys()):
            if self._before.get(key) != now.get(key):
                raise _kept(*key)

    def _now(self) -> dict[tuple[str, str], Any]:
        state: dict[tuple[str, str], Any] = {}
        for component in self._components:
            reach = Reach(component)
            for key, value in reach.values.items():
                # A problem's table can be large, and no protocol can reach it.
                is_table = (
                    isinstance(component, Problem) and getattr(value, "nbytes", 0) > _LARGE_BYTES
                )
                state[component.name, key] = None if is_table else fingerprint(value)
            self._check_cached(component, reach)
        return state

    def _check_cached(self, component: Component, reach: Reach) -> None:
        for key, value in reach.cached.items():
            now = fingerprint(value)
            if self._cached.setdefault(key, (value, now))[1] != now:
                raise _kept(component.name, key.rpartition(" (")[0])


def _kept(owner: str, holder: str) -> LeakError:
    return LeakError(
        f"{owner} keeps state in {holder}; whatever outlasts a step must be a declared field, "
        "and constants belong in setup()"
    )


class WatchedLoop(Loop):
    """The interpreted loop, checked after calls 1, 2, 4, 8, … of each function, or after all."""

    watch: Watch
    thorough: bool
    calls: list[int]

    def speak(self, *args: Any) -> None:
        self._watched(0, Loop.speak, args)

    def hear(self, *args: Any) -> None:
        self._watched(1, Loop.hear, args)

    def decide(self, *args: Any) -> Any:
        return self._watched(2, Loop.decide, args)

    def _watched(self, kind: int, function: Any, args: tuple[Any, ...]) -> Any:
        count = self.calls[kind] = self.calls[kind] + 1
        if count & count - 1 and not self.thorough:
            return function(self, *args)
        # Also before, since `decide` may clear away what it has used.
        self.watch.check()
        generators, kept = _shared_generators(), self.kept._words.copy()
        result = function(self, *args)
        self.watch.check()
        for view in self.kept, self.message, self.state:
            view._verify()
        if function is Loop.speak and self.protocol._sends() and (kept != self.kept._words).any():
            raise LeakError("a machine has written to the board")
        if _shared_generators() != generators:
            raise LeakError(f"it draws from Python's or NumPy's shared generator; {_USE_COINS}")
        return result


def _shared_generators() -> object:
    """Library code, such as SciPy's `rvs`, draws from these two."""
    return random.getstate(), fingerprint(np.random.get_state())
