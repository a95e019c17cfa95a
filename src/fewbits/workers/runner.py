"""Drive the step loop from Python: hold its storage, pick its mode, and explain its failures."""

import time
from collections.abc import Callable
from functools import cache
from threading import Event
from typing import Any

import numpy as np

from fewbits.core.fields import Fields
from fewbits.core.fingerprint import package_of
from fewbits.core.protocol import Learner, Protocol
from fewbits.core.record import Switch
from fewbits.core.views import View
from fewbits.workers.channel import make_channel
from fewbits.workers.failures import compile_error, step_error
from fewbits.workers.isolation import compare_joined, replay_alone, sample_trial
from fewbits.workers.job import Job
from fewbits.workers.leaks import Watch, WatchedLoop, is_users, read_code
from fewbits.workers.loop import DECIDE, HEAR, SPEAK, STARTING, Loop, StepsOnly, Words
from fewbits.workers.pace import Pace
from fewbits.workers.trials import Outcome, Trials

_NO_TRANSCRIPT = np.empty((0, 0, 0), np.int64)
_STEPS_VETTED = 6


class Runner:
    """One job on one thread."""

    def __init__(self, job: Job, thorough: bool = False) -> None:
        """`thorough` interprets any job, and checks for leaks around every call."""
        self.job = job
        self._loop = loop = _make_loop(job)
        self._unvetted = thorough or is_users(job)
        if self._unvetted:
            read_code(job)
            self._loop = WatchedLoop(
                **vars(loop), watch=Watch(job), thorough=thorough, calls=[0] * 3
            )
        self._pace = Pace(job.words)
        self._run: Callable[..., None] = self._loop.run
        endings = job.protocol.decide, job.posed.score
        self._compiled = job.compiled and not thorough
        self._decides_apart = self._compiled and any(hasattr(f, "uncompiled") for f in endings)
        # A user's subclass does not inherit a built-in's promise, which its `update` may not keep.
        self._promises = package_of(type(job.protocol).joinable) != "fewbits"
        self._joins = np.array([self._promises or not self._unvetted])
        if self._compiled:
            kind = StepsOnly if self._decides_apart else Loop
            members: dict[str, Any] = vars(loop) | {"joins": self._joins}
            self._compile(kind(**members))

    def _compile(self, loop: Loop) -> None:
        from fewbits.core.native.objects import compiled_method

        nothing = Trials.fresh(self.job, range(0), whole=True)
        try:
            self._run = compiled_method(loop, "run")
            self._call(self._run, nothing, range(0), 0, _NO_TRANSCRIPT)
        except Exception as error:
            # A plain mistake, such as a misspelt field, reads better from the interpreter.
            trial = Trials.fresh(self.job, range(1))
            for step in STARTING, 0:
                if cause := self._interpret(trial, step):
                    raise step_error(self.job, 0, step, cause) from None
            raise compile_error(self.job, error) from None

    def finish(self, numbers: range, seconds: float, stop: Event | None = None) -> Outcome:
        """Run whole trials from the front of `numbers`, until about `seconds` have passed.

        Each call into the loop is short, even within a trial, so `stop` and Ctrl-C act soon.
        """
        deadline, steps = time.perf_counter() + seconds, self.job.settings.steps
        done: list[Outcome] = []
        left = numbers
        while left and (not done or time.perf_counter() < deadline):
            count = 1 if self._decides_apart else max(1, self._pace.steps // steps)
            trials = Trials.fresh(self.job, left[:count], whole=True)
            for block in self._pace.blocks(steps, len(trials.numbers)):
                if stop is not None and stop.is_set():
                    raise InterruptedError
                self.advance(trials, block, SPEAK | HEAR | DECIDE * (block.stop == steps))
            done.append(trials.outcome())
            left = left[len(trials.numbers) :]
        return Outcome(
            numbers[: len(numbers) - len(left)],
            np.concatenate([outcome.scores for outcome in done]),
            np.concatenate([outcome.choices for outcome in done]),
        )

    def advance(
        self, trials: Trials, steps: range, parts: int, transcript: Words = _NO_TRANSCRIPT
    ) -> None:
        """Play `parts` of the protocol over `steps`. See `Loop.run`."""
        if self._unvetted and parts & SPEAK:
            self._unvetted = False
            self._vet(trials.numbers.start)
        try:
            if self._decides_apart and parts & DECIDE:
                self._call(self._run, trials, steps, parts - DECIDE, transcript)
                end = range(steps.stop, steps.stop)
                self._call(self._loop.run, trials, end, HEAR | DECIDE, _NO_TRANSCRIPT)
            else:
                self._call(self._run, trials, steps, parts, transcript)
        except Exception as error:
            trial, step = self._loop.cursor.tolist()
            cause = self._interpreted_failure(trial, step) if self._compiled else None
            raise step_error(self.job, trial, step, cause or error) from None

    def _vet(self, trial: int) -> None:
        """Replay a user's first steps on their own, and the decision too if the trial is short."""
        steps = range(min(self.job.settings.steps + 1, _STEPS_VETTED))
        replay_alone(self.job, self.advance, sample_trial(self.job, self.advance, trial, steps))
        if self._compiled and self._promises:
            compare_joined(self.job, self._advance_stepwise, self.advance, trial)

    def _advance_stepwise(self, trials: Trials, steps: range, parts: int) -> None:
        self._joins[0] = False
        self.advance(trials, steps, parts)
        self._joins[0] = True

    @staticmethod
    def _call(
        run: Callable[..., None], trials: Trials, steps: range, parts: int, transcript: Words
    ) -> None:
        arrays = trials.kept, trials.states, transcript, trials.totals, trials.choices
        run(parts, trials.numbers.start, steps.start, steps.stop, *arrays)

    def _interpreted_failure(self, trial: int, step: int) -> Exception | None:
        """Run up to a step that failed, then interpret it, for its traceback and field name."""
        trials = Trials.fresh(self.job, range(trial, trial + 1))
        try:
            self._call(self._run, trials, range(max(step, 0)), SPEAK | HEAR, _NO_TRANSCRIPT)
        except Exception:
            if step != STARTING:
                return None
        return self._interpret(trials, step)

    def _interpret(self, trials: Trials, step: int) -> Exception | None:
        deciding = step == self.job.settings.steps
        steps = range(max(step, 0), step if deciding else step + 1)
        parts = SPEAK | HEAR | DECIDE * deciding
        try:
            self._call(self._loop.run, trials, steps, parts, _NO_TRANSCRIPT)
        except Exception as error:
            return error
        return None


def _views(role: str, fields: Fields) -> tuple[View, View]:
    """The same new storage, to write and to read."""
    words = _own_cache_lines(fields.words)
    return View(role, fields, words, True), View(role, fields, words, False)


# For the fields that a kind of protocol lacks, which every job can share.
_shared_views = cache(_views)


def _make_loop(job: Job) -> Loop:
    def views(role: str, fields: Fields) -> tuple[View, View]:
        return (_shared_views if fields is Protocol.state else _views)(role, fields)

    protocol, settings = job.protocol, job.settings
    problem, message = job.problem, protocol.message
    sent, heard = views("message", message)
    return Loop(
        job.posed,
        protocol,
        settings.seed,
        settings.steps,
        settings.batch,
        protocol.machines,
        Switch(settings.keep_batch),
        Switch(type(protocol).act is not Protocol.act),
        Switch(protocol.state.words > 0),
        Switch(message.code_cap is not None),
        np.array([False]),
        *views("memory" if isinstance(protocol, Learner) else "board", job.kept),
        sent,
        heard,
        views("state", protocol.state)[0],
        make_channel(message, sent._words, settings.drop_rate, settings.flip_rate),
        len(problem.metrics),
        message.bits - (message.code_cap or 0),
        np.array([*job.marks, settings.steps + 1], np.int64),
        np.array([problem.metrics.index(metric) for metric in problem.curves], np.int64),
        _own_cache_lines(2),
    )


def _own_cache_lines(words: int) -> Words:
    """Zeros that are aligned for vector code, and share no cache line with another thread's."""
    room = np.zeros(words + 32, np.int64)
    start = -room.ctypes.data % 128 // 8
    return room[start : start + words]
