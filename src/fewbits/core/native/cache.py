"""Numba's disk cache, made safe against edits and against processes that share it."""

import contextlib
import pickle
from importlib import import_module
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys

from fewbits.core.fingerprint import fingerprint


class _Cache(FunctionCache):
    """One file for each version of the code and each signature.

    Numba's own key misses edits to callees. It also numbers the signatures in a shared index,
    so two processes can give one number to different code.
    """

    def __init__(self, function: Any, version: str) -> None:
        super().__init__(function)
        self._version = version

    def _index_key(self, signature: Any, codegen: Any) -> str:
        key = fingerprint(self._version, repr(signature), codegen.magic_tuple())
        # Numba asks for the key just before each load or save, under its compiler lock.
        name = f"{self._impl.filename_base}-{key}"
        self._cache_file = IndexDataCacheFile(self._cache_path, name, source_stamp=key)
        return key

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import all that compiling needs. Loading needs only these symbols.
        rtsys.initialize(context)
        import_module("numba.cpython.hashing")
        with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
            return self._load_overload(signature, context)

    def save_overload(self, signature: Any, result: Any) -> None:
        with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
            if not result.library.has_dynamic_globals:
                super().save_overload(signature, result)


def keep_on_disk(dispatcher: Any, version: str) -> None:
    # Numba raises RuntimeError when no folder is writable; then each process compiles.
    with contextlib.suppress(RuntimeError):
        dispatcher._cache = _Cache(dispatcher.py_func, version)
