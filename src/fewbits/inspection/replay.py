"""One trial again, step by step."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from fewbits.core.errors import InputError
from fewbits.core.fields import Code, Field, Float
from fewbits.core.problem import Problem
from fewbits.core.protocol import Learner, Protocol
from fewbits.workers.job import Job, job_for
from fewbits.workers.loop import DECIDE, HEAR, SPEAK, Words
from fewbits.workers.runner import Runner
from fewbits.workers.trials import Outcome, Trials

_WORDS_A_TABLE = 1 << 22


def replay(problem: Problem, protocol: Protocol, *, trial: int = 0, **settings: Any) -> pa.Table:
    """A row for each step of one trial: the message's fields, or the memory's after the step.

    `settings` are those of `simulate`, such as `bits`, `steps` and `seed`.
    """
    job = job_for(problem, protocol, **settings)
    return pa.concat_tables(Replay(job, trial).tables(range(job.settings.steps)))


class Replay:
    def __init__(self, job: Job, trial: int) -> None:
        if not 0 <= trial < 2**62:
            raise InputError(f"trial must be from 0 to 2⁶² − 1, not {trial}")
        self._job, self._runner = job, Runner(job)
        self._trial, self._done = Trials.fresh(job, range(trial, trial + 1)), 0
        self._learns = isinstance(job.protocol, Learner)
        self._fields = job.kept if self._learns else job.protocol.message

    def tables(self, steps: range) -> Iterator[pa.Table]:
        """The transcript of `steps`, in pieces of bounded size."""
        self._skip_to(steps.start)
        rows = max(1, _WORDS_A_TABLE // (self._fields.words + self._job.columns))
        for first in steps[::rows]:
            yield self._table(range(first, min(first + rows, steps.stop)))

    def finish(self) -> Outcome:
        steps = self._job.settings.steps
        self._skip_to(steps)
        self._runner.advance(self._trial, range(steps, steps), HEAR | DECIDE)
        return self._trial.outcome()

    def _skip_to(self, step: int) -> None:
        if step > self._done:
            self._runner.advance(self._trial, range(self._done, step), SPEAK | HEAR)
            self._done = step

    def _table(self, steps: range) -> pa.Table:
        job, trial = self._job, self._trial
        words = np.zeros((len(steps), self._fields.words), np.int64)
        totals = np.tile(trial.totals, (len(steps) + 1, 1))
        message = np.zeros((1, 1, job.protocol.message.words), np.int64)
        for row, step in enumerate(steps):
            self._runner.advance(trial, range(step, step + 1), SPEAK | HEAR, message)
            words[row], totals[row + 1] = trial.kept if self._learns else message, trial.totals
        self._done = steps.stop

        numbers = np.arange(steps.start, steps.stop)
        columns: dict[str, Any] = {"step": numbers}
        if job.settings.machines:
            columns["machine"] = numbers % job.settings.machines
        columns |= {name: totals[1:, job.metrics.index(name)] for name in job.problem.curves}
        for name, field, place in self._fields.placed():
            label = f"field_{name}" if name in columns else name
            if isinstance(field, Code):
                sent = np.diff(totals[:, len(job.metrics) - 1]) - (self._fields.bits - field.bits)
                bits = zip(words[:, place], sent.astype(int))
                columns[label] = ["".join(map(str, row[:length])) for row, length in bits]
            else:
                columns[label] = _column(field, words[:, place])
        return pa.table(columns)


def _column(field: Field, words: Words) -> pa.Array:
    values = np.ascontiguousarray(words).view(np.float64 if isinstance(field, Float) else np.int64)
    column = pa.array(values.ravel())
    for axis in reversed(range(len(field.shape))):
        lists = len(words) * int(np.prod(field.shape[:axis]))
        column = pa.LargeListArray.from_arrays(np.arange(lists + 1) * field.shape[axis], column)
    return column
