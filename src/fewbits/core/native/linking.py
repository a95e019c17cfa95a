"""The types by which compiled code calls what is in `core/linking.py`."""

from typing import Any

from numba.core import types
from numba.extending import models, register_model

from fewbits.core.native.functions import inner


class Linked(types.Dispatcher):
    """Takes the engine's arrays as plain ones, so that all callers share one version."""

    def get_call_type(self, context: Any, args: Any, keywords: Any) -> Any:
        plain = tuple(a.copy() if isinstance(a, types.Array) else types.unliteral(a) for a in args)
        return super().get_call_type(context, plain, keywords)


register_model(Linked)(models.OpaqueModel)


def inlined(function: Any) -> Any:
    return types.Dispatcher(inner(function))
