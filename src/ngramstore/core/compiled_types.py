"""How compiled kernels see arrays and structs.

Numba's own arrays allow negative indices and any strides, and count references. These are just an address and a length,
which makes lookups twice as fast and quicker to compile. Every index that can come from a snapshot is checked, so that
a damaged one cannot crash the process.
"""

import operator
from collections.abc import Sequence
from functools import cache
from typing import Any, get_args, get_origin

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.typing import templates

from ngramstore.core.kernels import Struct, Unsigned, prefetch, signed, unsigned

_WORD = ir.IntType(64)
_ADDRESS = _WORD.as_pointer()


class StructType(types.Type):  # type: ignore[misc]
    def __init__(self, python_class: type[Struct]) -> None:
        self.python_class = python_class
        super().__init__(f"{python_class.__module__}.{python_class.__name__}")


class FlatType(types.Type):  # type: ignore[misc]
    def __init__(self, stored: Any, columns: int = 1, is_checked: bool = True) -> None:
        self.stored, self.columns, self.is_checked = stored, columns, is_checked
        self.item = types.int64 if isinstance(stored, types.Integer) else stored
        super().__init__(f"flat({stored}, {columns}, {is_checked})")


@cache
def type_of(annotation: Any) -> Any:
    if get_origin(annotation) is Sequence:
        return FlatType(type_of(get_args(annotation)[0]))
    if annotation == Unsigned:
        return types.uint64
    if parts := get_args(annotation):
        return FlatType(getattr(types, parts[1]), *parts[2:])
    if issubclass(annotation, Struct):
        return StructType(annotation.kernel_class)
    return {int: types.int64, bool: types.int64, float: types.float64}[annotation]


@extending.register_model(StructType)
class _StructModel(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _ADDRESS)


@extending.register_model(FlatType)
class _FlatModel(extending.models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, [("data", types.CPointer(kind.stored)), ("length", types.int64)])


def _flat(context: Any, builder: Any, kind: FlatType, address: Any, length: Any) -> Any:
    data = builder.bitcast(address, context.get_value_type(kind).elements[0])
    return cgutils.pack_struct(builder, [data, length])


@extending.unbox(StructType)
def _unbox_struct(kind: StructType, value: Any, call: Any) -> Any:
    number = call.pyapi.object_getattr_string(value, "address")
    address = call.pyapi.long_as_longlong(number)
    call.pyapi.decref(number)
    return extending.NativeValue(call.builder.inttoptr(address, _ADDRESS))


@extending.unbox(FlatType)
def _unbox_flat(kind: FlatType, value: Any, call: Any) -> Any:
    """The caller holds the object, so its buffer can be given back at once."""
    builder, buffer = call.builder, call.pyapi.alloca_buffer()
    failed = cgutils.is_not_null(builder, call.pyapi.get_buffer(value, buffer))
    fields = builder.bitcast(buffer, _ADDRESS)  # a Py_buffer starts with its address, its object and its size
    address, size = builder.inttoptr(builder.load(fields), _ADDRESS), builder.load(builder.gep(fields, [_WORD(2)]))
    call.pyapi.release_buffer(buffer)
    row_bytes = kind.columns * call.context.get_abi_sizeof(call.context.get_data_type(kind.stored))
    flat = _flat(call.context, builder, kind, address, builder.udiv(size, _WORD(row_bytes)))
    return extending.NativeValue(flat, is_error=failed)


@extending.infer_getattr
class _Fields(templates.AttributeTemplate):  # type: ignore[misc]
    key = StructType

    def generic_resolve(self, kind: StructType, name: str) -> Any:
        return type_of(kind.python_class.fields[name])


@extending.lower_getattr_generic(StructType)
def _load_field(context: Any, builder: Any, kind: StructType, words: Any, name: str) -> Any:
    field, place = type_of(kind.python_class.fields[name]), 2 * list(kind.python_class.fields).index(name)
    first, length = (builder.load(builder.gep(words, [_WORD(place + offset)])) for offset in (0, 1))
    for load in (first, length):  # no field changes while a kernel runs
        load.set_metadata("invariant.load", builder.module.add_metadata([]))
    if isinstance(field, FlatType):
        return _flat(context, builder, field, builder.inttoptr(first, _ADDRESS), length)
    if isinstance(field, StructType):
        return builder.inttoptr(first, _ADDRESS)
    return builder.bitcast(first, context.get_value_type(field))


def _declare(function: Any, signature_for: Any, *argument_types: Any) -> Any:
    """Give Numba a function's type, and return the decorator for its code."""

    class Template(templates.AbstractTemplate):  # type: ignore[misc]
        def generic(self, arguments: Any, _: Any) -> Any:
            return signature_for(*arguments) if isinstance(arguments[0], argument_types[0]) else None

    templates.infer_global(function)(Template)
    return extending.lower_builtin(function, *argument_types)


def _index_type(kind: FlatType) -> Any:
    return types.int64 if kind.columns == 1 else types.UniTuple(types.int64, 2)


def _entry(context: Any, builder: Any, kind: FlatType, flat: Any, index: Any) -> Any:
    row, column = (index, _WORD(0)) if kind.columns == 1 else cgutils.unpack_tuple(builder, index, 2)
    data, length = cgutils.unpack_tuple(builder, flat, 2)
    if kind.is_checked:
        outside = [builder.icmp_unsigned(">=", *pair) for pair in ((row, length), (column, _WORD(kind.columns)))]
        with builder.if_then(builder.or_(*outside), likely=False):
            context.call_conv.return_user_exc(builder, IndexError)
    return builder.gep(data, [builder.add(builder.mul(row, _WORD(kind.columns)), column)])


@_declare(operator.getitem, lambda kind, _: kind.item(kind, _index_type(kind)), FlatType, types.Any)
def _get(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = signature.args[0]
    return context.cast(builder, builder.load(_entry(context, builder, kind, *arguments)), kind.stored, kind.item)


@_declare(operator.setitem, lambda kind, *_: types.void(kind, _index_type(kind), kind.item), FlatType, *[types.Any] * 2)
def _set(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind, (flat, index, value) = signature.args[0], arguments
    builder.store(context.cast(builder, value, kind.item, kind.stored), _entry(context, builder, kind, flat, index))
    return context.get_dummy_value()


@_declare(len, lambda kind: types.int64(kind), FlatType)
def _length(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.extract_value(arguments[0], 1)


@_declare(prefetch, lambda kind, _: types.void(kind, types.int64), FlatType, types.Any)
def _prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    offset = builder.mul(arguments[1], _WORD(signature.args[0].columns))
    address = builder.bitcast(builder.gep(builder.extract_value(arguments[0], 0), [offset]), cgutils.voidptr_t)
    flag = ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, flag, flag, flag])
    reading, keep, data = flag(0), flag(3), flag(1)
    builder.call(
        cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), [address, reading, keep, data]
    )
    return context.get_dummy_value()


@_declare(signed, lambda kind: types.int64(kind), types.Integer)
@_declare(unsigned, lambda kind: types.uint64(kind), types.Integer)
def _same_bits(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return context.cast(builder, arguments[0], signature.args[0], signature.return_type)
