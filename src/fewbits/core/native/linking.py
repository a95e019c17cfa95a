"""Call a kernel's cached machine code from compiled code."""

from typing import Any

from numba.core import types
from numba.extending import models, register_model


class Linked(types.Dispatcher):
    """Takes the engine's arrays as plain ones, so that all callers share one version."""

    def get_call_type(self, context: Any, args: Any, keywords: Any) -> Any:
        plain = tuple(a.copy() if isinstance(a, types.Array) else types.unliteral(a) for a in args)
        return super().get_call_type(context, plain, keywords)


register_model(Linked)(models.OpaqueModel)
