"""The two placements on Ray: actors that run whole trials, and actors that are the machines.

Actors hold no state, so work that is lost with one is simply given to another.
"""

import logging
import threading
from collections import deque
from concurrent.futures import Future
from itertools import count
from typing import Any, Self
from weakref import WeakKeyDictionary

from fewbits.core.errors import ClusterError, FewbitsError
from fewbits.core.fingerprint import users_modules
from fewbits.core.protocol import Learner, Serial
from fewbits.workers.actors import Coordinator, MachineHost, Parcel, TrialWorker
from fewbits.workers.embedded import ray_is_running
from fewbits.workers.engine import MOST_SLOTS, Engine
from fewbits.workers.job import Job, Source
from fewbits.workers.leaks import is_users
from fewbits.workers.pace import Pace
from fewbits.workers.pool import Pool
from fewbits.workers.standing import leave_idle, ray_at, take_idle
from fewbits.workers.trials import Outcome, Traffic

_PIECE_SECONDS = 1.0
_BLOCK_SECONDS = 0.1
_TENDING_SECONDS, _SOONEST_TENDING = 0.1, 0.002
# The most words of messages, or of boards, that one call holds unpacked.
_BLOCK_WORDS = 1 << 21
_ATTEMPTS = 6
# Not one count for each engine, since an actor may outlast it.
_parcel_numbers = count()


class _LostError(Exception):
    """An actor or its node went away, through no fault of the protocol's that we know of."""


class RayEngine(Engine):
    def __init__(self, cluster: str, cores: int, workers: int | None) -> None:
        """An instance of our own has `cores` CPUs. `workers` caps the actors on any other."""
        super().__init__(MOST_SLOTS)
        self._session = ray_at(cluster, cores)
        self._foreign = cluster != "local"
        self._workers = workers if self._foreign or ray_is_running() else cores
        self._pools: list[Pool] = []
        self._sources: WeakKeyDictionary[Source, Any] = WeakKeyDictionary()
        self._parcels: WeakKeyDictionary[Job, Parcel] = WeakKeyDictionary()
        self._reusable = True

    def __enter__(self) -> Self:
        with self.cleanup as cleanup:
            self.ray = cleanup.enter_context(self._session)
            self._pools = self.make_pools()
            self._wanted()
            for role, actor in take_idle():
                if not any(pool.adopt(role, actor) for pool in self._pools):
                    self.ray.kill(actor)
            self._tender = threading.Thread(target=self._tend, name="fewbits pools", daemon=True)
            self._tender.start()
            self.cleanup = cleanup.pop_all()
        return self

    def __exit__(self, kind: object, error: BaseException | None, frames: object) -> None:
        self._reusable &= error is None  # Otherwise actors may still be busy.
        super().__exit__(kind, error, frames)

    def make_pools(self) -> list[Pool]:
        raise NotImplementedError

    def attempt(self, job: Job, numbers: range, used: set[Any]) -> Outcome:
        """`finish`, once. It adds the actors that it calls to `used`."""
        raise NotImplementedError

    def _wanted(self) -> int:
        """How many actors to ask for. More than there are CPUs tells an autoscaler to add some."""
        cpus = max(1, min(int(self.ray.cluster_resources().get("CPU", 0)), MOST_SLOTS))
        self.slots = min(cpus, self._workers or cpus)
        return self._workers or cpus

    def _tend(self) -> None:
        reason: Exception = InterruptedError()
        pause = _SOONEST_TENDING
        try:
            while not self.stop.is_set():
                for pool in self._pools:
                    pool.tend()
                # Actors that were kept from an earlier run answer at once.
                self.stop.wait(pause := min(1.3 * pause, _TENDING_SECONDS))
        except Exception as error:
            self._reusable = False
            reason = (
                error if isinstance(error, FewbitsError) else ClusterError(f"Ray failed: {error}")
            )
        for pool in self._pools:
            actors = pool.close(reason)
            if not (self._reusable and leave_idle(pool.role, actors)):
                for actor in actors:
                    self.ray.kill(actor)

    def interrupt(self) -> None:
        self._tender.join()
        if self.traffic:
            logging.getLogger("fewbits").info(self.traffic)

    def submit(self, job: Job, numbers: range) -> Future[Outcome]:
        if job not in self._parcels:
            # A user may edit code between runs, and an actor would have the old in memory.
            self._reusable &= not is_users(job)
            # Workers can't import a user's files, so their code travels with the job.
            for module in users_modules(job.problem, job.protocol):
                self.ray.cloudpickle.register_pickle_by_value(module)
            if job.source not in self._sources:
                self._sources[job.source] = self.ray.put(job.source)
            rest = self.ray.put((job.protocol, job.settings))
            self._parcels[job] = Parcel(next(_parcel_numbers), self._sources[job.source], rest)
        return super().submit(job, numbers)

    def finish(self, job: Job, numbers: range) -> Outcome:
        for _ in range(_ATTEMPTS):
            used: set[Any] = set()
            try:
                return self.attempt(job, numbers, used)
            except _LostError as lost:
                cause = lost
                for pool in self._pools:
                    pool.doubt(used)
                if self._tender.is_alive() and not self.stop.is_set():
                    logging.getLogger("fewbits").warning("A worker was lost; its trials run again.")
        raise ClusterError(
            f"{job.protocol.name} lost its worker {_ATTEMPTS} times at trial {numbers.start}; "
            f"does it run out of memory? Ray says: {cause}"
        )

    def get(self, reference: Any) -> Any:
        """A call's result. A protocol's own error is raised as it would be without Ray."""
        errors = self.ray.exceptions
        try:
            return self.ray.get(reference)
        except errors.RayError as error:
            cause: BaseException = error
            # A call whose input failed fails with that as its cause.
            while isinstance(cause, errors.RayTaskError):
                cause = cause.cause
            if isinstance(cause, FewbitsError):
                raise cause from None
            if isinstance(cause, errors.RayError):
                raise _LostError(str(cause)) from None
            raise


class RayTrials(RayEngine):
    def make_pools(self) -> list[Pool]:
        return [Pool(TrialWorker, 1, self._wanted, self._foreign)]

    def attempt(self, job: Job, numbers: range, used: set[Any]) -> Outcome:
        (workers,) = self._pools
        used.add(worker := workers.take(alone=True))
        try:
            call = worker.finish.remote(self._parcels[job], numbers, _PIECE_SECONDS)
            outcome: Outcome = self.get(call)
            return outcome
        except _LostError:
            workers.doubt(used)  # Before it is given back, or another piece would take it.
            raise
        finally:
            workers.give_back(worker)


class RayMachines(RayEngine):
    """A wave of trials advances together, its blocks of steps going round the hosts."""

    def make_pools(self) -> list[Pool]:
        self._counting = threading.Lock()
        self._paces: WeakKeyDictionary[Job, Pace] = WeakKeyDictionary()
        return [
            Pool(MachineHost, 1, self._wanted, self._foreign),
            Pool(Coordinator, 0, lambda: 1, self._foreign),
        ]

    def attempt(self, job: Job, numbers: range, used: set[Any]) -> Outcome:
        parcel = self._parcels[job]
        pace = self._paces.setdefault(job, Pace(job.words, _BLOCK_SECONDS))
        protocol, steps = job.protocol, job.settings.steps
        learns, serial = isinstance(protocol, Learner), isinstance(protocol, Serial)
        in_turn = learns or serial or protocol.state.words > 0
        hosts, coordinators = self._pools
        used.add(coordinator := coordinators.take(alone=False))

        def call_size() -> int:
            return min(pace.steps, _BLOCK_WORDS // max(1, protocol.message.words))

        trials = min(call_size() * self.slots // steps, _BLOCK_WORDS // max(1, job.words))
        wave, first, boards, handover = numbers[: max(1, trials)], 0, None, None
        in_flight: deque[tuple[range, Any, Any]] = deque()
        while first < steps:
            length = max(1, min(call_size() // len(wave), -(-steps // self.slots)))
            block = range(first, min(first + length, steps))
            used.add(host := hosts.take(alone=False))
            sent, handover, charges, receipt = host.speak.options(num_returns=4).remote(
                parcel, wave, block, handover if in_turn else None, boards if serial else None
            )
            heard = receipt
            if not learns:
                hear = coordinator.hear.options(num_returns=2)
                boards, heard = hear.remote(parcel, wave, block, boards, sent)
            in_flight.append((block, receipt, heard))
            first = block.stop
            # Machines that wait for each other gain nothing from a longer queue.
            while in_flight and (len(in_flight) > (1 if in_turn else self.slots) or first == steps):
                done, receipt, heard = in_flight.popleft()
                seconds, moved = self.get(receipt)
                pace.learn(len(wave) * len(done), seconds)
                with self._counting:
                    self.traffic = moved + (self.traffic or Traffic())
                # Waiting for the coordinator too keeps messages from piling up before it.
                self.get(heard)
        decision = coordinator.decide.remote(parcel, wave, sent if learns else boards, charges)
        outcome: Outcome = self.get(decision)
        return outcome
