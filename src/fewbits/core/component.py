"""What problems and protocols share: parameters, a setup, and no state after it."""

import copy
import inspect
import re
from collections.abc import Hashable
from functools import cache
from types import MappingProxyType
from typing import Any, ClassVar, Self, cast, get_origin, get_type_hints

import numpy as np
from pydantic import create_model

from fewbits.core.errors import BudgetError, FieldError, InputError
from fewbits.core.parameters import Parameters, validated


class Component:
    """Annotated class attributes are parameters; `setup` derives constants from them."""

    name: ClassVar[str]
    """As a study file spells it: `SegmentScan` is `segment-scan`."""

    def __init_subclass__(cls) -> None:
        if "__init__" in vars(cls):
            raise InputError(
                f"{cls.__name__} needs no __init__: declare a parameter as in `rate: float = 0.1`, "
                "and derive constants in setup()"
            )
        if "name" not in vars(cls):
            words = r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])"
            cls.name = re.sub(words, "-", cls.__name__).lower()

    def __init__(self, **parameters: Any) -> None:
        model = parameter_model(type(self))
        for key in parameters.keys() - model.model_fields.keys():
            if key in vars(type(self)):
                raise InputError(f"{self.name}: {key} needs an annotation to be a parameter")
        checked = validated(model, parameters, self.name)
        vars(self).update(checked, _parameters=dict(checked), _frozen=True)

    @property
    def parameters(self) -> dict[str, Any]:
        """The parameters as given, with their defaults."""
        return dict(vars(self)["_parameters"])

    def setup(self) -> None:
        """Set the attributes that the other functions read. This is plain Python, run once."""

    def _prepared(self, **told: Any) -> Self:
        """A copy that has been told these values and set up, and can no longer change."""
        ready = copy.copy(self)
        vars(ready).update(copy.deepcopy(self.parameters), **told, _frozen=False)
        try:
            ready.setup()
        except InputError as error:
            kind = BudgetError if isinstance(error, BudgetError) else InputError
            raise kind(f"{self.name}: {error}") from None
        ready.__setstate__(vars(ready))
        return ready

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update({key: _constant(value) for key, value in attributes.items()})
        vars(self)["_frozen"] = True

    def __setattr__(self, name: str, value: Any) -> None:
        if vars(self)["_frozen"]:
            raise FieldError(
                f"self.{name} can be set only in setup(); "
                "whatever outlasts a step must be a declared field"
            )
        vars(self)[name] = value

    def __repr__(self) -> str:
        given = ", ".join(f"{key}={value!r}" for key, value in self.parameters.items())
        return f"{type(self).__name__}({given})"


def _constant(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray):
        array = np.asarray(value, order="C").view()
        array.flags.writeable = False
        return array
    if type(value) in (list, tuple):
        return tuple(map(_constant, value))
    if type(value) is dict:
        return MappingProxyType({key: _constant(item) for key, item in value.items()})
    return frozenset(value) if type(value) is set else value


def parameter_model(component: type[Component]) -> type[Parameters]:
    """The pydantic model of a class's parameters."""
    return _model(cast(Hashable, component))


@cache
def _model(component: Any) -> type[Parameters]:
    declared: dict[str, Any] = {
        name: (hint, inspect.getattr_static(component, name, ...))
        for name, hint in get_type_hints(component, include_extras=True).items()
        if ClassVar not in (hint, get_origin(hint)) and not name.startswith("_")
    }
    return create_model(component.__name__, __base__=Parameters, **declared)
