"""Any memory learner as a batch protocol (Shamir 2014, Theorem 7)."""

from functools import cache
from importlib import import_module
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field

from fewbits.core.batch import Batch
from fewbits.core.component import parameter_model
from fewbits.core.errors import InputError
from fewbits.core.kernel import uncompiled
from fewbits.core.parameters import Count, validated
from fewbits.core.parts import part
from fewbits.core.primitives import copy
from fewbits.core.protocol import Learner, Protocol, Serial, variants_of
from fewbits.core.step import Step
from fewbits.core.views import View


class _AnyBatch(Batch):
    needs = "truth"  # Every problem has one. What must be served is up to the learner.


class Batched(Serial):
    """Each machine runs a memory learner over its batch, and sends the memory on.

    In every trial the answer is the one that the learner gives alone, on `steps` × `batch`
    instances. It fits the problems that its learner does.
    """

    learner: Annotated[
        str | dict[str, Any] | Learner,
        Field(description="a built-in's name, or a table of its name and parameters"),
    ] = "segment-scan"
    learner_batch: Annotated[Count, Field(description="instances in each of its updates")] = 1

    compiled = True
    reads: ClassVar[type[Batch]] = _AnyBatch
    needs_perfect_channel = True  # A learner counts on its memory being as it left it.
    wraps: ClassVar[type[Learner]]

    def __new__(cls, **parameters: Any) -> Self:
        # Problems are matched to classes, so each class of learner gets a subclass that reads
        # what it reads.
        if hasattr(cls, "wraps"):
            return super().__new__(cls)
        given = dict(validated(parameter_model(cls), parameters, cls.name))
        classes: Any = cls, type(_chosen(given["learner"]))
        adapter: type[Self] = _adapter(*classes)
        return super().__new__(adapter)

    def setup(self) -> None:
        told = {k: v for k, v in vars(self).items() if k[0] != "_" and k not in self.parameters}
        self.updates, extra = divmod(self.batch, self.learner_batch)
        if extra:
            raise InputError(f"learner_batch {self.learner_batch:,} does not divide batch")
        if self.machines != self.steps:
            raise InputError("each of its machines speaks once, so machines does not apply to it")
        total = self.steps * self.updates
        told |= {"batch": self.learner_batch, "steps": total, "machines": total}
        learner = self.wraps(**_chosen(self.learner).parameters)
        if clash := told.keys() & learner.parameters.keys():
            raise InputError(
                f"the run sets {min(clash)}, so it can't be {learner.name}'s parameter"
            )
        self.inner = learner._prepared(**told)
        self.compiled, self.period = self.compiled and learner.compiled, self.inner.period
        # As in the step loop, neither interpreted code nor a user's subclass joins its updates.
        self.joins = self.compiled and self.wraps.__module__.startswith("fewbits.")
        self.message = self.board = self.inner.memory

    def start(self, board: View, step: Step) -> None:
        self.inner.start(board, self._inner_step(step, 0, -1))

    def encode(self, message: View, batch: Any, board: View, step: Step) -> None:
        copy(message._words, board._words)
        phase, offset = divmod(step.number * self.updates, self.period)
        size, key, problem, truth = (
            self.learner_batch,
            batch._data_key,
            batch._problem,
            batch._truth,
        )
        done, joinable = 0, self.inner.joinable() if self.joins else 1
        while done < self.updates:
            count = 1 if joinable == 1 else min(joinable, self.updates - done, self.period - offset)
            rows = self.reads(count * size, batch._first + done * size, key, problem, truth, -1)
            self.inner.update(message, rows, self._inner_step(step, phase, offset))
            done, offset = done + count, offset + count
            phase, offset = (phase + 1, 0) if offset == self.period else (phase, offset)

    def absorb(self, board: View, message: View, step: Step) -> None:
        copy(board._words, message._words)

    def decide(self, board: View, step: Step) -> Any:
        return self._answer(board, step)

    def _answer(self, board: View, step: Step) -> Any:
        phase, offset = divmod(self.inner.steps, self.period)
        return self.inner.decide(board, self._inner_step(step, phase, offset))

    def _inner_step(self, step: Step, phase: int, offset: int) -> Step:
        """The step, and with it the coins, that the learner would have had alone."""
        number, key, stream = phase * self.period + offset, step._trial_key, step._private_stream
        return Step(number, phase, offset, -1, step.state, self.inner.machines, key, stream)


@uncompiled
def _decide_uncompiled(self: Batched, board: View, step: Step) -> Any:
    return self._answer(board, step)


def _chosen(learner: str | dict[str, Any] | Learner) -> Learner:
    classes = vars(import_module("fewbits.protocols")).values()
    return part(
        "learner", learner, (c for c in classes if isinstance(c, type) and issubclass(c, Learner))
    )


@cache
def _adapter(base: Any, learner: Any) -> Any:
    if learner.act is not Protocol.act:
        raise InputError(
            f"{base.name}: {learner.name} acts before each instance, and a batch has one action"
        )
    members = {"wraps": learner, "reads": learner.reads, "needs": learner.needs}
    if hasattr(learner.decide, "uncompiled"):
        members["decide"] = _decide_uncompiled
    members |= {"name": base.name, "__module__": base.__module__, "__doc__": base.__doc__}
    adapter = type(base.__name__, (base,), members)
    variants: Any = variants_of(learner)
    variants_of(adapter).extend(_adapter(base, variant) for variant in variants)
    return adapter
