"""Short float32 vectors that kernels keep in SIMD registers.

Numba vectorises only long loops, and a pixel's eight channels are not one. LLVM maps these vectors on to
whatever the processor has. Each function's body says what it does, and runs when the JIT is off.
Compiled loads and stores check no bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from mien.stages.jit import FAST_MATH

_FLAGS = sorted(FAST_MATH)
_FLOAT, _INDEX = ir.FloatType(), ir.IntType(32)


def load(array: np.ndarray, start: int, count: int) -> Any:
    """`count` (a constant) values from the flat position `start` of a contiguous float32 or byte array."""
    return array.reshape(-1)[start : start + count].astype(np.float32)


def store(array: np.ndarray, start: int, values: Any) -> None:
    array.reshape(-1)[start : start + len(values)] = values


def positive(values: Any) -> Any:
    return np.maximum(values, 0)


def root(values: Any) -> Any:
    return np.sqrt(values)


def total(values: Any) -> Any:
    return values.sum()


def between(pair: Any, share: Any) -> Any:
    """The value a float32 share of the way from the first of two to the second."""
    return pair[0] + (pair[1] - pair[0]) * share


class Lanes(types.Type):
    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(f"Lanes({count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(_FLOAT, lanes.count))


def _is_flat(array: Any, *dtypes: Any) -> bool:
    return isinstance(array, types.Array) and array.layout == "C" and array.dtype in dtypes


@type_callable(load)
def _type_load(_: Any) -> Callable[..., Any]:
    def typer(array: Any, start: Any, count: Any) -> Any:
        known = isinstance(count, types.IntegerLiteral)
        return Lanes(count.literal_value) if known and _is_flat(array, types.float32, types.int8) else None

    return typer


type_callable(store)(lambda _: lambda a, start, v: types.none if _is_flat(a, types.float32) else None)
type_callable(positive)(lambda _: lambda values: values)
type_callable(root)(lambda _: lambda values: values)
type_callable(total)(lambda _: lambda values: types.float32)
type_callable(between)(lambda _: lambda pair, share: types.float32)


def _pointer(context: Any, builder: Any, signature: Any, args: Any, count: int) -> tuple[Any, Any]:
    array = signature.args[0]
    first = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
    vector = ir.VectorType(context.get_data_type(array.dtype), count)
    return builder.bitcast(first, vector.as_pointer()), vector


@lower_builtin(load, types.Array, types.Integer, types.Integer)
def _load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    count = signature.return_type.count
    pointer, vector = _pointer(context, builder, signature, args, count)
    values = builder.load(pointer, align=1, typ=vector)
    return values if vector.element == _FLOAT else builder.sitofp(values, ir.VectorType(_FLOAT, count))


@lower_builtin(store, types.Array, types.Integer, Lanes)
def _store(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    builder.store(args[2], _pointer(context, builder, signature, args, args[2].type.count)[0], align=1)
    return context.get_dummy_value()


@lower_builtin(positive, Lanes)
def _positive(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    zero = ir.Constant(args[0].type, None)
    return builder.select(builder.fcmp_ordered(">", args[0], zero), args[0], zero)


@lower_builtin(between, Lanes, types.float32)
def _between(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    first, second = (builder.extract_element(args[0], _INDEX(lane)) for lane in (0, 1))
    return builder.fadd(first, builder.fmul(builder.fsub(second, first), args[1], flags=_FLAGS), flags=_FLAGS)


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    declaration = ir.FunctionType(result, [arg.type for arg in args])
    name = f"llvm.{name}.v{args[-1].type.count}f32"
    function = cgutils.get_or_insert_function(builder.module, declaration, name)
    return builder.call(function, args, fastmath=("reassoc",))


@lower_builtin(root, Lanes)
def _root(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return _call(builder, "sqrt", args[0].type, args[0])


@lower_builtin(total, Lanes)
def _total(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return _call(builder, "vector.reduce.fadd", _FLOAT, _FLOAT(0), args[0])


def _define_operator(function: Callable[..., Any], instruction: str) -> None:
    """Lanes on the left; lanes or a number on the right."""

    def typer(left: Any, right: Any) -> Any:
        fits = isinstance(left, Lanes) and (right == left or isinstance(right, types.Float | types.Integer))
        return left if fits else None

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, right = args
        if not isinstance(signature.args[1], Lanes):
            number = context.cast(builder, right, signature.args[1], types.float32)
            first = builder.insert_element(ir.Constant(left.type, None), number, _INDEX(0))
            everywhere = ir.Constant(ir.VectorType(_INDEX, left.type.count), None)
            right = builder.shuffle_vector(first, first, everywhere)
        return getattr(builder, instruction)(left, right, flags=_FLAGS)

    type_callable(function)(lambda _: typer)
    lower_builtin(function, Lanes, Lanes)(lower)
    lower_builtin(function, Lanes, types.Number)(lower)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
