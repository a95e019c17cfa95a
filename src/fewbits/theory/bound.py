"""A result tied to the runs that it covers."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, Self

from fewbits.core.component import Component
from fewbits.core.errors import InputError, unknown
from fewbits.core.parameters import MAX_COUNT
from fewbits.core.problem import Problem
from fewbits.core.protocol import Learner, Protocol
from fewbits.theory.conditions import NotCoveredError, at_least, holds_only

# The numbers of which more can only help, so that a bound says how much is needed.
RESOURCES = ("steps", "samples", "bits", "batch", "bias")
_UNLIMITED = "the run has no budget"


@dataclass(frozen=True)
class Case:
    """What theory needs to know of a run. Only built-in problems and protocols have names."""

    problem: str
    parameters: Mapping[str, Any]
    steps: int
    bits: int | None = None
    batch: int = 1
    machines: int | None = None
    memory: bool = False
    protocol: str = ""
    protocol_parameters: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        problem: Problem,
        protocol: Protocol,
        *,
        steps: int,
        bits: int | None = None,
        batch: int = 1,
        machines: int | None = None,
    ) -> Self:
        """The case of `simulate` with the same arguments."""
        if bits is None and not protocol.baseline:
            raise InputError(f"{protocol.name} needs a budget: give bits")
        at_least(1, steps=steps, batch=batch)
        run = steps, bits, batch, machines, isinstance(protocol, Learner)
        return cls(_name(problem), problem.parameters, *run, _name(protocol), protocol.parameters)

    @property
    def instances(self) -> int:
        return self.steps * self.batch

    @property
    def budget(self) -> int:
        if self.bits is None:
            raise NotCoveredError(_UNLIMITED)
        return self.bits

    def having(self, name: str, value: Any) -> Self:
        """The same case with one number changed."""
        if name in ("steps", "bits", "batch", "machines"):
            return replace(self, **{name: value})
        if name in self.parameters:
            return replace(self, parameters={**self.parameters, name: value})
        return self


def _name(component: Component) -> str:
    return component.name if type(component).__module__.startswith("fewbits.") else ""


class Role(StrEnum):
    LIMIT = "limit"
    """No protocol that it covers does better."""
    GUARANTEE = "guarantee"
    """The protocol that it covers does no worse."""
    RATE = "rate"
    """Right only up to a constant."""


@dataclass(frozen=True)
class Bound:
    """`bound(case)` is its value, or a `NotCoveredError` that gives the reason."""

    name: str
    metric: str
    role: Role
    statement: str
    formula: Callable[[Case], float] = field(repr=False)
    worst: Callable[[Case], float] | None = field(default=None, repr=False)
    """For a loss with a short range, the most that one trial can lose."""

    def __call__(self, case: Case) -> float:
        once = case.machines is None or case.machines >= case.steps
        holds_only(once, "machines speak more than once, which is outside its model")
        return self.formula(case)

    def value(self, case: Case) -> float | None:
        """None where it does not cover the case."""
        try:
            return self(case)
        except NotCoveredError:
            return None

    def informative(self, case: Case) -> float | None:
        """Its value, unless it does not cover the case, or every result would agree with it."""
        value = self.value(case)
        if value is None or self.role is Role.RATE:
            return value
        if self.metric == "success":
            vacuous = value >= 1 - 1e-6 if self.role is Role.LIMIT else value <= 0
        elif self.role is Role.LIMIT:
            vacuous = value <= 0
        else:
            vacuous = self.worst is not None and value >= self.worst(case)
        return None if vacuous else value

    def better(self, value: float, other: float) -> bool:
        """Success is to be high, and every other metric is a loss."""
        return value > other if self.metric == "success" else value < other

    def needed(self, case: Case, target: float, vary: str = "steps") -> float:
        """The least `vary` at which its value reaches the target, or infinity.

        A limit rules out everything below that, and a guarantee says that it is enough.
        """
        if vary not in RESOURCES:
            raise NotCoveredError(unknown("resource", vary, RESOURCES))
        if vary == "bits":
            holds_only(case.bits is not None, _UNLIMITED)
        # With more steps than machines, they would speak again.
        holds_only(case.machines is None or vary not in ("steps", "samples"), "machines is fixed")
        if vary == "samples":
            return self.needed(case, target) * case.batch
        unit = 2.0**-40 if vary == "bias" else 1
        most = 2**39 if vary == "bias" else MAX_COUNT

        def reached(count: int) -> bool:
            value = self.value(case.having(vary, count * unit))
            return self.role is Role.LIMIT if value is None else not self.better(target, value)

        self(case.having(vary, unit))  # Raises if it covers no such run.
        low, high = 0, 1
        while not reached(high):
            if high == most:
                return math.inf
            # 2 is never skipped: a floor on regret drops at a batch of 2, and then rises.
            low, high = high, min(4 * high, most) if high > 1 else 2
        while high - low > max(1, high >> 20):
            middle = (low + high) // 2
            low, high = (low, middle) if reached(middle) else (middle, high)
        # Where the search stops short of a whole unit, it errs on the side that stays true.
        return (low + 1 if self.role is Role.LIMIT else high) * unit
