"""A Ray, and its actors, that stay up from one run to the next."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from types import ModuleType
from typing import Any

from fewbits.core import machine
from fewbits.workers.attached import attached_ray
from fewbits.workers.embedded import embedded_ray, ray_is_running

# For each open `keep_ray`, the actors that no run is using, each with its role.
_idle: list[list[tuple[type, Any]]] = []


def ray_at(cluster: str, cores: int) -> AbstractContextManager[ModuleType]:
    return embedded_ray(cores) if cluster == "local" else attached_ray(cluster)


@contextmanager
def keep_ray(cluster: str = "local") -> Iterator[None]:
    """Start or join Ray once, for every run inside the block that is given a `cluster`.

    Their actors stay too, and hold their CPUs until the block ends.
    """
    with ray_at(cluster, machine.cores()) as ray:
        _idle.append([])
        try:
            yield
        finally:
            for _, actor in _idle.pop():
                if ray_is_running():  # Or the call would start one, with Ray's own settings.
                    ray.kill(actor)


def take_idle() -> list[tuple[type, Any]]:
    """All of them, since those that a run does not want would hold the CPUs that it does."""
    taken = []
    for actors in _idle:
        taken += actors
        actors.clear()
    return taken


def leave_idle(role: type, actors: list[Any]) -> bool:
    """Whether they will be kept."""
    if _idle:
        _idle[-1] += [(role, actor) for actor in actors]
    return bool(_idle)
