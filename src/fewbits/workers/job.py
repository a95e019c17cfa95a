"""A problem and a protocol at one point, checked and ready to run."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from fewbits.core.errors import BudgetError, InputError
from fewbits.core.fields import Fields
from fewbits.core.fingerprint import fingerprint, quick_fingerprint
from fewbits.core.machine import require_memory
from fewbits.core.parameters import MAX_COUNT, Count, Parameters, Real, Seed, Whole, validated
from fewbits.core.problem import Problem, Reduction
from fewbits.core.protocol import Learner, Messages, OneShot, Protocol, Serial, variants_of
from fewbits.workers.definitions import prepared, require_whole_problem, require_whole_protocol

# Part of every identity. Raise it when a change to the core or the loop alters any result.
RESULTS_VERSION = 2
# A worker holds a trial's fields, a saved copy, and about as much again in scratch arrays.
_COPIES = 3
_CURVE_POINTS = 50

_Pair = tuple[type[Problem], type[Protocol]]


class Settings(Parameters):
    """The numbers of a run that belong to neither the problem nor the protocol."""

    bits: Count | None = None
    batch: Count = 1
    steps: Count
    machines: Count | None = None
    keep_batch: bool = False
    state_bits: Annotated[Whole, Field(ge=0, le=MAX_COUNT)] = 0
    drop_rate: Annotated[Real, Field(ge=0, le=1)] = 0.0
    flip_rate: Annotated[Real, Field(ge=0, le=1)] = 0.0
    seed: Seed = 0

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.steps * self.batch > MAX_COUNT:
            raise ValueError(f"steps × batch is above the limit of {MAX_COUNT:,} instances")
        if self.machines is None and (self.keep_batch or self.state_bits):
            raise ValueError("keep_batch and state_bits need a fixed number of machines")
        if self.machines is not None and self.machines > self.steps:
            raise ValueError("machines is above steps, but a step is one machine's turn")
        return self

    @property
    def instances(self) -> int:
        """How many distinct instances a trial draws."""
        return self.batch * (self.machines if self.keep_batch and self.machines else self.steps)


class Source:
    """A problem after its setup, which may read a file. Any number of jobs can share it."""

    def __init__(self, problem: Problem) -> None:
        if not isinstance(problem, Problem):
            raise InputError(f"expected a problem such as HideAndSeek(...), not {problem!r}")
        require_whole_problem(type(problem))
        self.problem = prepared(problem)
        if absent := [name for name in problem.public if not hasattr(self.problem, name)]:
            raise InputError(f"{problem.name} makes {absent[0]} public, but never sets it")

    @cached_property
    def identity(self) -> str:
        """A hash of the problem's code, parameters and data."""
        return fingerprint(self.problem)


@dataclass(frozen=True, eq=False)
class Job:
    source: Source
    protocol: Protocol
    settings: Settings

    @property
    def problem(self) -> Problem:
        return self.source.problem

    @cached_property
    def posed(self) -> Problem:
        """The problem as the protocol meets it: itself, or one of its reductions."""
        return _match(self.problem, type(self.protocol))[0]

    @property
    def compiled(self) -> bool:
        return self.protocol.compiled and self.problem.compiled and self.posed.compiled

    @property
    def kept(self) -> Fields:
        """What lasts through a trial: the learner's memory or the coordinator's board."""
        return self.protocol.memory if isinstance(self.protocol, Learner) else self.protocol.board

    @cached_property
    def metrics(self) -> tuple[str, ...]:
        """The problem's, then the mean length of a message if that can vary."""
        varies = self.protocol.message.code_cap is not None
        return (*self.problem.metrics, *["message_bits"] * varies)

    @cached_property
    def marks(self) -> tuple[int, ...]:
        """After how many steps each point of a curve is taken."""
        points = min(self.settings.steps, _CURVE_POINTS) if self.problem.curves else 0
        return tuple(self.settings.steps * k // points for k in range(1, points + 1))

    @property
    def columns(self) -> int:
        """The numbers that a trial leaves: its metrics, then each of its curves."""
        return len(self.metrics) + len(self.problem.curves) * len(self.marks)

    @property
    def bits_used(self) -> int:
        return _budgeted(self.protocol)[1].bits

    @property
    def bits_per_machine(self) -> int | None:
        """The most that one machine sends over all its turns, or None for a learner."""
        turns = -(-self.settings.steps // self.protocol.machines)
        return None if isinstance(self.protocol, Learner) else turns * self.bits_used

    @property
    def state_shape(self) -> tuple[int, int]:
        return self.settings.machines or 1, self.protocol.state.words

    @property
    def words(self) -> int:
        """The storage of one trial's fields."""
        machines, state = self.state_shape
        return self.kept.words + self.protocol.message.words + machines * state

    @property
    def bytes(self) -> int:
        """About how much memory a worker needs for it."""
        return _COPIES * 8 * self.words

    @cached_property
    def identity(self) -> str:
        """A hash of all that decides a trial's result."""
        settings = self.settings.model_dump(exclude_defaults=True)
        mode = "compiled" if self.compiled else "interpreted"
        parts = self.source.identity, self.protocol, settings, mode
        return quick_fingerprint(RESULTS_VERSION, *parts)


def misfit(problem: type[Problem], protocol: type[Protocol]) -> str | None:
    """Why the protocol cannot serve the problem, whatever its parameters, if it cannot."""
    reasons = [_obstacle(problem, *pair) for pair in _readable(problem, protocol)]
    if not reasons:
        reason = f"it reads {protocol.reads.__name__.lower()}, which {problem.name} does not serve"
        return reason + "; set reads = fb.Instances" * hasattr(problem, "instance")
    return reasons[0] if all(reasons) else None


def proviso(problem: type[Problem], protocol: type[Protocol]) -> str:
    """The parameters that the problem must have to fit the protocol, if only some values do."""
    served = [_when(form) for form, _ in _fitting(problem, protocol)]
    if not all(served) or all(r.when in served for r in problem.reductions if r.when):
        return ""
    texts = (" and ".join(f"{key} {value}" for key, value in when.items()) for when in served)
    return " or ".join(dict.fromkeys(texts))


def _readable(problem: type[Problem], protocol: type[Protocol]) -> list[_Pair]:
    """Each form of the problem, best first, with each variant of the protocol that can read it."""
    forms, variants = (problem, *problem.reductions), (protocol, *variants_of(protocol))
    return [(f, v) for f in forms for v in variants if hasattr(f, v.reads.needs)]


def _obstacle(problem: type[Problem], form: type[Problem], variant: type[Protocol]) -> str | None:
    if problem.charge is not Problem.charge and variant.act is Protocol.act:
        return f"it takes no actions, and {problem.name} charges for one in every step"
    if unknown := [name for name in variant.needs if name not in form.public]:
        return f"it needs a known {unknown[0]}, which {problem.name} does not have"
    return None


def _fitting(problem: type[Problem], protocol: type[Protocol]) -> list[_Pair]:
    return [pair for pair in _readable(problem, protocol) if not _obstacle(problem, *pair)]


def _when(form: type[Problem]) -> dict[str, Any]:
    return dict(form.when) if issubclass(form, Reduction) else {}


def _match(problem: Problem, protocol: type[Protocol]) -> tuple[Problem, type[Protocol]]:
    """The problem as it is posed to the protocol, and the variant of the protocol that reads it."""
    kind = type(problem)
    for form, variant in _fitting(kind, protocol):
        if all(getattr(problem, key) == value for key, value in _when(form).items()):
            return problem if form is kind else form()._prepared(whole=problem), variant
    reason = misfit(kind, protocol) or f"it needs {proviso(kind, protocol)}"
    raise InputError(f"{protocol.name} does not fit {problem.name}: {reason}")


def make_job(source: Source, protocol: Protocol, settings: Settings) -> Job:
    """Set the protocol up, or raise an `InputError` that says why it cannot run."""
    problem = source.problem
    if not isinstance(protocol, Learner | OneShot | Serial):
        raise InputError(f"expected a protocol such as SegmentScan(), not {protocol!r}")
    require_whole_protocol(type(protocol))
    posed, variant = _match(problem, type(protocol))
    if variant is not type(protocol):
        protocol = variant(**protocol.parameters)
    if settings.bits is None and not protocol.baseline:
        raise InputError(f"{protocol.name} needs a budget: give bits")
    if settings.machines is not None and not isinstance(protocol, Messages):
        raise InputError(f"{protocol.name} is one learner, so machines does not apply to it")
    job = Job(source, _set_up(posed, protocol, settings), settings)
    if isinstance(protocol, OneShot) and type(protocol).act is not Protocol.act:
        raise InputError(f"{protocol.name} acts on the board, so it must be a Serial protocol")
    if settings.drop_rate or settings.flip_rate:
        _require_it_takes_faults(job.protocol)
    if settings.bits is not None and job.bits_used > settings.bits:
        raise _overspent(job, protocol, settings.bits)
    if (state := job.protocol.state).bits > settings.state_bits:
        raise BudgetError(
            f"{protocol.name} keeps {state.bits:,} bits on each machine ({state}), "
            f"but state_bits is {settings.state_bits:,}"
        )
    require_memory(job.bytes, f"a trial of {protocol.name} on {problem.name}")
    return job


def _require_it_takes_faults(protocol: Protocol) -> None:
    if not isinstance(protocol, Messages) or protocol.message.code_cap is not None:
        raise InputError(
            f"drop_rate and flip_rate need messages of fixed length, which {protocol.name} lacks"
        )
    if protocol.needs_perfect_channel:
        raise InputError(
            f"{protocol.name} needs every message to arrive unchanged, "
            "so drop_rate and flip_rate do not apply to it"
        )


def _set_up(problem: Problem, protocol: Protocol, settings: Settings) -> Protocol:
    told = {name: getattr(problem, name) for name in problem.public}
    told |= settings.model_dump(include={"bits", "batch", "steps", "state_bits"})
    told["machines"] = settings.machines or settings.steps
    if clash := told.keys() & protocol.parameters.keys():
        raise InputError(f"{protocol.name}: the run sets {min(clash)}, so it can't be a parameter")
    ready = prepared(protocol, **told)
    for role in ("memory", "message", "board", "state"):
        if not isinstance(fields := getattr(ready, role, Fields()), Fields):
            raise InputError(f"{protocol.name}: self.{role} must be a Fields(...)")
        if fields.code_cap is not None and role != "message":
            raise InputError(f"{protocol.name}: only a message can have a Code")
    if not isinstance(ready.period, int) or not 1 <= ready.period <= MAX_COUNT:
        raise InputError(f"{protocol.name}: self.period must be a count, not {ready.period!r}")
    return ready


def _budgeted(protocol: Protocol) -> tuple[str, Fields]:
    if isinstance(protocol, Learner):
        return "memory", protocol.memory
    return "message", protocol.message


def _overspent(job: Job, protocol: Protocol, bits: int) -> BudgetError:
    def fits(budget: int) -> bool:
        settings = job.settings.model_copy(update={"bits": budget})
        return _budgeted(_set_up(job.posed, protocol, settings))[1].bits <= budget

    role, fields = _budgeted(job.protocol)
    cause = f"{protocol.name} declares a {role} of {fields.bits:,} bits ({fields})"
    cause += f", but bits is {bits:,}"
    if fits(fields.bits):
        least = bisect_left(range(fields.bits), True, lo=bits + 1, key=fits)
        cause += f"; the least that works here is {least:,}"
    return BudgetError(cause)


def job_for(problem: Problem, protocol: Protocol, **settings: Any) -> Job:
    """A job from a user's arguments."""
    return make_job(Source(problem), protocol, validated(Settings, settings))
