"""Functions that compiled code reaches by another way than compiling them into itself.

Numba asks an unknown global for its `_numba_type_`, and only then is Numba imported.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from fewbits.core.kernel import Kernel


class Prebuilt[**P, R]:
    """A kernel that compiled callers link from the disk cache, and so don't compile again.

    That suits large kernels that many protocols call. The call costs a few nanoseconds more.
    """

    def __init__(self, kernel: Kernel[P, R]) -> None:
        self._kernel, self.__wrapped__ = kernel, kernel.__wrapped__

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self._kernel(*args, **kwargs)

    @property
    def _numba_type_(self) -> Any:
        from fewbits.core.native.linking import Linked

        return Linked(self._kernel._compiled)


def prebuilt[**P, R](function: Callable[P, R]) -> Prebuilt[P, R]:
    """Decorate a module-level function, or wrap a `Kernel`."""
    return Prebuilt(function if isinstance(function, Kernel) else Kernel(function))


class TwoSpellings[**P, R]:
    """A function that needs plain Python, with a narrower one that compiled callers get."""

    def __init__(self, compiled: Callable[P, R], interpreted: Callable[P, R]) -> None:
        self.compiled, self.interpreted = compiled, interpreted

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.interpreted(*args, **kwargs)

    @property
    def _numba_type_(self) -> Any:
        from fewbits.core.native.linking import inlined

        return inlined(self.compiled)


def compiled_as[**P, R](compiled: Callable[P, R]) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Decorate the interpreted one of `TwoSpellings`."""
    return partial(TwoSpellings, compiled)
