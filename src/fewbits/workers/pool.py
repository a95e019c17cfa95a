"""Ray actors that are replaced when they are lost, and added as the cluster grows."""

import hashlib
import logging
import sys
import threading
import time
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fewbits.core.errors import ClusterError

_PATIENCE_SECONDS, _REMINDER_SECONDS, _GIVE_UP_SECONDS = 8, 60, 1800
_MOST_FAILED_STARTS = 10


@cache
def installation() -> dict[str, str]:
    """What must be the same on every node for results to be."""
    source = hashlib.sha256()
    for file in sorted(Path(__file__).parents[1].rglob("*.py")):
        source.update(file.read_bytes())
    fewbits = f"{version('fewbits')} (source {source.hexdigest()[:8]})"
    return {"fewbits": fewbits, "NumPy": version("numpy"), "Numba": version("numba")}


class Pool:
    """Actors of one role. An actor is ready once it has answered `hello`."""

    def __init__(self, role: type, cpus: int, size: Callable[[], int], foreign: bool) -> None:
        """`foreign` nodes were started by someone else, and may have other versions installed."""
        self._ray, self.role = sys.modules["ray"], role
        # Out of order, or a call that waits for its input would hold up every later one.
        self._remote = self._ray.remote(num_cpus=cpus, allow_out_of_order_execution=True)(role)
        self._size, self._expected = size, installation() if foreign else {}
        self._greeted: dict[Any, Any] = {}
        self._ready: list[Any] = []
        self._busy: set[Any] = set()
        self._changed = threading.Condition()
        self._failure: Exception | None = None
        self._failed_starts = 0
        self._empty_since = self._reminded = time.monotonic()

    def take(self, alone: bool) -> Any:
        """The ready actor that was taken longest ago; with `alone`, one that nobody else has."""
        with self._changed:
            while not (free := [actor for actor in self._ready if actor not in self._busy]):
                if self._failure:
                    raise self._failure
                self._changed.wait()
            self._ready.remove(free[0])
            self._ready.append(free[0])
            if alone:
                self._busy.add(free[0])
            return free[0]

    def give_back(self, actor: Any) -> None:
        with self._changed:
            self._busy.discard(actor)
            self._changed.notify()

    def doubt(self, actors: set[Any]) -> None:
        """These took part in work that was lost. Each is greeted again before it gets more."""
        with self._changed:
            for actor in actors.intersection(self._ready):
                self._ready.remove(actor)
                self._greet(actor)

    def adopt(self, role: type, actor: Any) -> bool:
        """Take an actor from an earlier run, if there is a place for it."""
        if wanted := role is self.role and len(self._greeted) < self._size():
            self._greet(actor)
        return wanted

    def _greet(self, actor: Any) -> None:
        self._greeted[actor.hello.remote()] = actor

    def tend(self) -> None:
        """Start actors up to the pool's size, and hear from those that were greeted."""
        size = self._size()
        with self._changed:
            if self._failure:
                return
            for _ in range(size - len(self._ready) - len(self._greeted)):
                self._greet(self._remote.remote())
            greetings = list(self._greeted)
        for greeting in self._ray.wait(greetings, num_returns=len(greetings), timeout=0)[0]:
            self._hear(greeting)
        if self._ready:
            self._empty_since = time.monotonic()
        else:
            self._explain_the_wait()

    def _hear(self, greeting: Any) -> None:
        try:
            node, theirs = self._ray.get(greeting)
        except self._ray.exceptions.RayError as error:
            with self._changed:
                self._ray.kill(self._greeted.pop(greeting))
            self._failed_starts += 1
            lines = str(error).strip().splitlines()
            lacking = [line for line in lines if line.startswith(("ModuleNotFound", "ImportError"))]
            if lacking or self._failed_starts > _MOST_FAILED_STARTS + self._size():
                cause = lacking[-1] if lacking else error
                raise ClusterError(f"a worker cannot start on one of the nodes: {cause}") from None
            return
        for name, ours in self._expected.items():
            if theirs.get(name) != ours:
                raise ClusterError(f"node {node} has {name} {theirs.get(name)}, and we have {ours}")
        with self._changed:
            self._ready.append(self._greeted.pop(greeting))
            self._failed_starts = 0
            self._changed.notify_all()

    def _explain_the_wait(self) -> None:
        now = time.monotonic()
        due = self._reminded <= self._empty_since or now > self._reminded + _REMINDER_SECONDS
        if not due or now < self._empty_since + _PATIENCE_SECONDS:
            return
        self._reminded = now
        total = int(self._ray.cluster_resources().get("CPU", 0))
        free = int(self._ray.available_resources().get("CPU", 0))
        wait = f"Waiting for a worker to start: {free} of the cluster's {total} CPUs are free."
        if not total:
            wait = "Waiting for a node with a CPU to join the cluster."
        if now > self._empty_since + _GIVE_UP_SECONDS:
            raise ClusterError(f"gave up after {_GIVE_UP_SECONDS // 60} minutes. {wait}")
        logging.getLogger("fewbits").warning(wait)

    def close(self, reason: Exception) -> list[Any]:
        """Give up the actors, and raise `reason` in whoever waits for one."""
        with self._changed:
            self._failure = self._failure or reason
            actors = [*self._ready, *self._greeted.values()]
            self._ready.clear()
            self._changed.notify_all()
        return actors
