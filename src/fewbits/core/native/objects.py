"""Python objects as Numba types, with their methods compiled on demand.

An object made in Python (a protocol, a problem, a view of fields) becomes a pointer to a table
of 64-bit words. Sizes and limits are words in the table, not part of the type, so a new budget
compiles nothing. A `Record` made in compiled code is a struct, passed by value.
"""

import dataclasses
import inspect
import struct
from collections.abc import Callable
from functools import cache, partial
from types import FunctionType
from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, imputils, types
from numba.core.errors import TypingError
from numba.core.registry import cpu_target
from numba.core.typing import templates
from numba.extending import (
    intrinsic,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
)

from fewbits.core.component import Component
from fewbits.core.fingerprint import class_fingerprint, fingerprint, remembered
from fewbits.core.native.arrays import INLINE, Borrowed, is_field, recast, replace, unchecked
from fewbits.core.native.functions import entry_point, inner
from fewbits.core.native.pipeline import LoopCompiler
from fewbits.core.problem import Problem
from fewbits.core.record import Record, Switch
from fewbits.core.views import Slot, View

_WORD = ir.IntType(64)


class Member(NamedTuple):
    type: Any
    offset: int
    # A field of one value is stored as an array of length 1.
    is_single: bool = False
    # Any field but an `Int` starts at 0, which makes its check one comparison.
    is_signed: bool = False


class Object(types.Type):
    def __init__(self, cls: type, members: dict[str, Member], words: int = 0) -> None:
        self.cls, self.members, self.words = cls, members, words
        shape = [
            (name, str(m.type), getattr(m.type, "width", 0), *m[1:]) for name, m in members.items()
        ]
        version = fingerprint(f"{class_fingerprint(cls)} {type(self).__name__} {shape}")
        super().__init__(f"{cls.__name__}_{version}")

    def attribute(self, name: str) -> Any:
        return inspect.getattr_static(self.cls, name, None)


class Table(Object):
    pass


class Struct(Object):
    pass


@register_model(Table)
class _TableModel(models.PrimitiveModel):
    def __init__(self, manager: Any, table: Table) -> None:
        super().__init__(manager, table, _WORD.as_pointer())


@register_model(Struct)
class _StructModel(models.StructModel):
    def __init__(self, manager: Any, record: Struct) -> None:
        members = [(f"m{member.offset}", member.type) for member in record.members.values()]
        super().__init__(manager, record, members)


_tables: dict[tuple[Any, ...], Table] = {}


class Lowered:
    """A Python object's table, and whatever must stay alive while compiled code reads it."""

    def __init__(self, value: Any) -> None:
        self._alive: list[Any] = [value]
        members, self.words = list[tuple[Any, ...]](), list[int]()
        # Sorted, since pickling reorders a class, and an actor should find the cached code.
        for name, attribute in sorted(_attributes(value).items()):
            if described := self._describe(attribute, value):
                field = attribute.field if type(attribute) is Slot else None
                traits = (not field.shape, field.low < 0) if field else ()
                members.append((name, described[0], len(self.words), *traits))
                self.words += described[1]
        cls = type(value)
        key = remembered((cls,), partial(class_fingerprint, cls)), *members
        if (table := _tables.get(key)) is None:
            named = {name: Member(*member) for name, *member in members}
            table = _tables[key] = Table(cls, named, len(self.words))
        self.type: Table = table

    def _describe(self, value: Any, owner: Any) -> tuple[Any, list[int]] | None:
        """A value's type and words, or None for what only interpreted code can use."""
        if isinstance(value, Switch):
            return _literal(int(value)), []
        if isinstance(value, bool):
            return types.boolean, [value]
        if isinstance(value, int):
            return (types.int64, [value]) if -(2**63) <= value < 2**63 else None
        if isinstance(value, float):
            return types.float64, list(struct.unpack("q", struct.pack("d", value)))
        if value is None:
            return types.none, []
        if isinstance(value, str):
            return _literal(value), []
        if isinstance(value, (Component, Record, View)):
            # A study's points share their problem, and any view of no fields.
            shared = isinstance(value, Problem) or (isinstance(value, View) and value._is_empty)
            nested = remembered((value,), partial(Lowered, value)) if shared else Lowered(value)
            self._alive.append(nested)
            return nested.type, nested.words
        if isinstance(value, Slot):
            field, access = value.field, "field" if value.writable else "read"
            width = field.width if value.is_float else 64
            kind = _borrowed(value.store.dtype, len(field.shape) or 1, access, width)
            return kind, [value.store.ctypes.data, field.low, field.high, *(field.shape or (1,))]
        if isinstance(value, tuple) and all(isinstance(item, int | float) for item in value):
            value = np.array(value)
        if isinstance(value, np.ndarray) and value.dtype.kind in "biuf" and value.ndim:
            self._alive.append(value)
            access = "read" if isinstance(owner, Component) else "raw"
            kind = _borrowed(value.dtype, value.ndim, access, 64)
            return kind, [value.ctypes.data, 0, 0, *value.shape]
        return None


_literal = cache(types.literal)


@cache
def _borrowed(dtype: Any, ndim: int, access: str, width: int) -> Borrowed:
    return Borrowed(numba.from_dtype(dtype), ndim, "C", access, width)


def _attributes(value: Any) -> dict[str, Any]:
    if isinstance(value, View):
        storage = {"_words": value._words, "_position": value._position}
        return {**value._slots, **value._codes, **storage}
    constants = remembered((_constants, type(value)), partial(_constants, type(value)))
    found = (constants | vars(value)).items()
    return {name: item for name, item in found if not name.startswith("__") and name != "name"}


def _constants(cls: type) -> dict[str, Any]:
    found = {key: item for base in cls.__mro__[::-1] for key, item in vars(base).items()}
    return {
        key: item
        for key, item in found.items()
        if key[:2] != "__" and not isinstance(item, FunctionType)
    }


_entry_points: dict[tuple[Table, str], Any] = {}


def compiled_method(value: Any, name: str) -> Callable[..., Any]:
    """A method of `value`, compiled, to be called from Python with numbers and arrays."""
    lowered = Lowered(value)
    if (key := (lowered.type, name)) not in _entry_points:
        _entry_points[key] = _entry_point(*key)
    enter, table = _entry_points[key], np.array([0, *lowered.words], np.int64)
    # A load can tell LLVM how much a pointer covers, so the table starts with one to the rest.
    table[0] = (address := table.ctypes.data) + 8

    def call(*args: Any, _alive: Any = (lowered, table)) -> Any:
        return enter(address, *args)

    return call


def _entry_point(table: Table, name: str) -> Any:
    method = inner(table.attribute(name))

    @intrinsic
    def borrow(typer: Any, address: Any, given: Any) -> Any:
        """The method's arguments: the table, then the rest with no reference counting."""
        kinds = [unchecked(kind) if isinstance(kind, types.Array) else kind for kind in given]
        result = types.Tuple([table, *kinds])

        def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
            pointer = builder.load(builder.inttoptr(args[0], _WORD.as_pointer().as_pointer()))
            for fact, size in ("align", 8), ("dereferenceable", 8 * table.words):
                pointer.set_metadata(fact, builder.module.add_metadata([_WORD(size)]))
            values = [pointer]
            for old, new, value in zip(given, kinds, cgutils.unpack_tuple(builder, args[1])):
                values.append(value if old == new else recast(context, builder, old, new, value))
            return context.make_tuple(builder, result, values)

        return result(address, given), generate

    def enter(address: int, *args: Any) -> Any:
        return method(*borrow(address, args))

    return entry_point(enter, f"{table}.{name}", LoopCompiler)


_constructors: dict[str, Any] = {}


def constructor(cls: type[Record]) -> Any:
    """What stands for a `Record` class in compiled code. It takes every member, in order."""
    version = fingerprint(cls)
    names = [field.name for field in dataclasses.fields(cls)]  # type: ignore[arg-type]

    def build(typer: Any, *given: Any) -> Any:
        kinds = [types.unliteral(kind) for kind in given]
        record = Struct(
            cls, {n: Member(k, i) for i, (n, k) in enumerate(zip(names, kinds, strict=True))}
        )

        def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
            values = cgutils.unpack_tuple(builder, args[0], len(kinds))
            value = cgutils.make_anonymous_struct(builder, values, context.get_value_type(record))
            return imputils.impl_ret_borrowed(context, builder, record, value)

        return record(types.StarArgTuple.from_types(kinds)), generate

    if version not in _constructors:
        _constructors[version] = intrinsic(build)
    return _constructors[version]


def _call_type(context: Any, function: Any, args: Any, keywords: Any) -> Any:
    # Without this a function would compile again for each constant that it is given.
    args = tuple(a if isinstance(a, types.StringLiteral) else types.unliteral(a) for a in args)
    return types.Dispatcher(inner(function)).get_call_type(context, args, keywords)


def _call(context: Any, builder: Any, function: Any, signature: Any, args: Any) -> Any:
    call = context.get_function(types.Dispatcher(inner(function)), signature)
    context.add_linking_libs(getattr(call, "libs", ()))
    return call(builder, args)


_method_names: set[str] = set()


def _bound_method(owner: Object, name: str) -> Any:
    class Method(templates.AbstractTemplate):
        key = (Object, name)

        def generic(self, args: Any, keywords: Any) -> Any:
            function = owner.attribute(name)
            return _call_type(self.context, function, (owner, *args), keywords).as_method()

    if name not in _method_names:
        _method_names.add(name)

        @lower_builtin((Object, name), Object, types.VarArg(types.Any))
        def _(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return _call(context, builder, signature.args[0].attribute(name), signature, args)

        cpu_target.target_context.refresh()
    return types.BoundFunction(Method, owner)


@templates.infer_getattr
class _Attributes(templates.AttributeTemplate):
    key = Object

    def generic_resolve(self, owner: Object, name: str) -> Any:
        if member := owner.members.get(name):
            return member.type.dtype if member.is_single else member.type
        attribute = owner.attribute(name)
        if isinstance(attribute, FunctionType):
            return _bound_method(owner, name)
        if isinstance(attribute, property):
            return _call_type(self.context, attribute.fget, (owner,), {}).return_type
        if isinstance(attribute, type) and issubclass(attribute, Record):
            build = constructor(attribute)
            self.context.refresh()  # It may be newer than this compilation.
            return self.context.resolve_value_type(build)
        return None


def _load(context: Any, builder: Any, table: Any, member: Member) -> Any:
    def word(index: int = 0, kind: Any = _WORD) -> Any:
        place = builder.gep(table, [_WORD(member.offset + index)], inbounds=True)
        value = builder.load(builder.bitcast(place, kind.as_pointer()))
        # A table never changes, so its words can stay in registers across writes to fields.
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value

    def natural(index: int) -> Any:
        value = word(index)
        value.set_metadata("range", builder.module.add_metadata([_WORD(0), _WORD(-(2**63))]))
        return value

    kind = member.type
    if isinstance(kind, Borrowed):
        array = context.make_array(kind)(context, builder)
        array.data = word(0, array.data.type)
        array.low, array.high = word(1) if member.is_signed else _WORD(0), natural(2)
        shape = [_WORD(1) if member.is_single else natural(3 + i) for i in range(kind.ndim)]
        array.itemsize = _WORD(context.get_abi_sizeof(context.get_data_type(kind.dtype)))
        strides, count = [], _WORD(1)
        for length in reversed(shape):
            strides.append(builder.mul(count, array.itemsize))
            count = builder.mul(count, length)
        array.nitems = count
        array.shape = cgutils.pack_array(builder, shape)
        array.strides = cgutils.pack_array(builder, strides[::-1])
        return array._getvalue()
    if isinstance(kind, Table):
        return builder.gep(table, [_WORD(member.offset)], inbounds=True)
    if isinstance(kind, types.IntegerLiteral):
        return _WORD(kind.literal_value)
    if kind == types.boolean:
        return builder.trunc(word(), ir.IntType(1))
    if isinstance(kind, types.Number):
        return word(0, context.get_value_type(kind))
    return context.get_constant_generic(builder, kind, getattr(kind, "literal_value", None))


@lower_getattr_generic(Object)
def _get(context: Any, builder: Any, owner: Object, value: Any, name: str) -> Any:
    member, attribute = owner.members.get(name), owner.attribute(name)
    if member is None and isinstance(attribute, property):
        signature = _call_type(context.typing_context, attribute.fget, (owner,), {})
        return _call(context, builder, attribute.fget, signature, [value])
    if member is None:
        return context.get_dummy_value()
    if isinstance(owner, Struct):
        part = builder.extract_value(value, member.offset)
        return imputils.impl_ret_borrowed(context, builder, member.type, part)
    loaded = _load(context, builder, value, member)
    if member.is_single:
        return builder.load(context.make_array(member.type)(context, builder, loaded).data)
    return loaded


@numba.njit(**INLINE)
def _set_single(field: Any, value: Any) -> None:
    field[0] = value


@numba.njit(**INLINE)
def _set_array(field: Any, value: Any) -> None:
    replace(field, value)


@lower_setattr_generic(Object)
def _set(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    member = signature.args[0].members[name]
    setter = types.Dispatcher(_set_single if member.is_single else _set_array)
    typed = setter.get_call_type(context.typing_context, (member.type, signature.args[1]), {})
    call = context.get_function(setter, typed)
    context.add_linking_libs(call.libs)
    call(builder, (_load(context, builder, args[0], member), args[1]))


_resolve_setattr = cpu_target.typing_context.resolve_setattr


def _resolve_field_setattr(owner: Any, name: str, value: Any) -> Any:
    """Numba casts a value to the attribute's type, which would turn 3.7 into 3 unseen."""
    if not isinstance(owner, Object):
        return _resolve_setattr(owner, name, value)
    if name not in owner.members or not is_field(owner.members[name].type):
        raise TypingError(f"{name!r} is not a field that can be written here")
    return templates.signature(types.void, owner, types.unliteral(value))


cpu_target.typing_context.resolve_setattr = _resolve_field_setattr
