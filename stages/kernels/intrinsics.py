"""The LLVM instructions that replace the functions of `simd` inside kernels."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from mien.stages.kernels.compiler import FAST_MATH, Function, processor

# The block of a matrix product that is kept in registers at once.
BLOCK_ROWS, BLOCK_COLUMNS = 4, 16
# Four vectors of so many sums fit in the registers. With AVX2, four of 32 spill, and take twice as long.
SUM_LANES = 32 if "+avx512bw" in processor()[1] else 16
SQUARE = 16  # the side of a block that is transposed at once

_FLAGS = sorted(FAST_MATH)
_FLOAT, _INDEX = ir.FloatType(), ir.IntType(32)


class _Vector(types.Type):
    """LLVM splits or joins its lanes to fit whatever registers the processor has."""

    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(f"Vector({count})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(_FLOAT, vector.count))


class _Sums(types.Type):
    """Whole numbers of 32 bits."""

    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(f"Sums({count})")


@register_model(_Sums)
class _SumsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, sums: _Sums) -> None:
        super().__init__(manager, sums, ir.VectorType(_INDEX, sums.count))


def _replacement(
    typer: Callable[..., Any], lower: Callable[..., Any], *arguments: Any
) -> Callable[[Function], Function]:
    """A decorator: in kernels, the function has the type of `typer` and the code that `lower` emits."""

    def decorate(function: Function) -> Function:
        type_callable(function)(lambda _: typer)
        lower_builtin(function, *arguments)(lower)
        return function

    return decorate


def _is_flat(array: Any, *dtypes: Any) -> bool:
    return isinstance(array, types.Array) and array.layout == "C" and array.dtype in dtypes


def _check_span(context: Any, builder: Any, kind: Any, array: Any, start: Any, count: Any) -> None:
    """With NUMBA_BOUNDSCHECK=1, raises IndexError unless `count` elements from `start` are in the array."""
    if context.enable_boundscheck:
        limit = builder.add(context.make_array(kind)(context, builder, array).nitems, start.type(1))
        for edge in (start, builder.add(start, count)):
            cgutils.do_boundscheck(context, builder, edge, limit)


def _pointer(context: Any, builder: Any, signature: Any, args: Any, count: int) -> tuple[Any, Any]:
    array, start = signature.args[0], context.cast(builder, args[1], signature.args[1], types.intp)
    _check_span(context, builder, array, args[0], start, start.type(count))
    first = builder.gep(context.make_array(array)(context, builder, args[0]).data, [start])
    vector = ir.VectorType(context.get_data_type(array.dtype), count)
    return builder.bitcast(first, vector.as_pointer()), vector


def _type_load(array: Any, start: Any, count: Any) -> Any:
    known = isinstance(count, types.IntegerLiteral) and _is_flat(
        array, types.float32, types.int8, types.uint8
    )
    return _Vector(count.literal_value) if known else None


def _load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    count = signature.return_type.count
    pointer, vector = _pointer(context, builder, signature, args, count)
    values = builder.load(pointer, align=1, typ=vector)
    if vector.element == _FLOAT:
        return values
    convert = builder.sitofp if signature.args[0].dtype.signed else builder.uitofp
    return convert(values, ir.VectorType(_FLOAT, count))


def _store(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    builder.store(args[2], _pointer(context, builder, signature, args, args[2].type.count)[0], align=1)
    return context.get_dummy_value()


def _prefetch(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    place = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
    declaration = ir.FunctionType(ir.VoidType(), [place.type, _INDEX, _INDEX, _INDEX])
    function = cgutils.get_or_insert_function(builder.module, declaration, "llvm.prefetch.p0")
    builder.call(function, [place, _INDEX(0), _INDEX(3), _INDEX(1)])  # to read, into every level, as data
    return context.get_dummy_value()


def _type_transpose(array: Any, start: Any, stride: Any, out: Any, place: Any) -> Any:
    if _is_flat(array, types.float32) and _is_flat(out, types.float32):
        return types.none(array, types.intp, types.intp, out, types.intp)
    return None


def _transpose(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Each round interleaves the upper half of the rows with the lower. Four rounds transpose them."""
    array, start, stride, out, place = args
    half, lanes = SQUARE // 2, ir.VectorType(_INDEX, SQUARE)

    def row(kind: Any, values: Any, first: Any, step: Any, i: int) -> tuple[Any, Any]:
        at = builder.add(first, builder.mul(step, step.type(i)))
        return _pointer(context, builder, types.none(kind, types.intp), (values, at), SQUARE)

    places = [row(signature.args[0], array, start, stride, i) for i in range(SQUARE)]
    rows = [builder.load(pointer, align=1, typ=vector) for pointer, vector in places]
    zips = [lanes([first + i // 2 + i % 2 * SQUARE for i in range(SQUARE)]) for first in (0, half)]
    for _ in range(half.bit_length()):
        rows = [builder.shuffle_vector(rows[i], rows[i + half], each) for i in range(half) for each in zips]
    for i, values in enumerate(rows):
        builder.store(values, row(signature.args[3], out, place, stride.type(SQUARE), i)[0], align=1)
    return context.get_dummy_value()


def _positive(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    zero = ir.Constant(args[0].type, None)
    return builder.select(builder.fcmp_ordered(">", args[0], zero), args[0], zero)


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    declaration = ir.FunctionType(result, [arg.type for arg in args])
    name = f"llvm.{name}.v{args[-1].type.count}f32"
    function = cgutils.get_or_insert_function(builder.module, declaration, name)
    return builder.call(function, args, fastmath=("reassoc",))


def _root(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return _call(builder, "sqrt", args[0].type, args[0])


def _total(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return _call(builder, "vector.reduce.fadd", _FLOAT, _FLOAT(0), args[0])


def _type_pairs(sums: Any, weights: Any, first: Any, values: Any, start: Any) -> Any:
    if _is_flat(weights, types.int8, types.int16) and _is_flat(values, types.int16):
        return sums(sums, weights, types.intp, values, types.intp)
    return None


def _add_pairs(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """LLVM knows this pattern, and makes it one instruction where the processor has one."""
    lanes = args[0].type
    wide = ir.VectorType(_INDEX, 2 * lanes.count)

    def loaded(position: int, count: int, kind: Any = None) -> Any:
        own = types.none(*signature.args[position : position + 2])
        pointer, vector = _pointer(context, builder, own, args[position : position + 2], count)
        return builder.load(
            builder.bitcast(pointer, (kind or vector).as_pointer()), align=1, typ=kind or vector
        )

    pair = builder.insert_element(lanes(None), loaded(3, 2, _INDEX), _INDEX(0))
    pairs = builder.bitcast(
        builder.shuffle_vector(pair, pair, lanes(None)), ir.VectorType(ir.IntType(16), wide.count)
    )
    products = builder.mul(builder.sext(loaded(1, wide.count), wide), builder.sext(pairs, wide))
    even, odd = (
        builder.shuffle_vector(products, products, lanes(list(range(k, wide.count, 2)))) for k in (0, 1)
    )
    return builder.add(args[0], builder.add(even, odd))


def _type_product(a: Any, b: Any, out: Any, rows: Any, inner: Any, columns: Any, count: Any) -> Any:
    if all(_is_flat(array, types.float32) for array in (a, b, out)):
        return types.void(a, b, out, types.intp, types.intp, types.intp, types.intp)
    return None


def _product(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    a, b, out = (context.make_array(signature.args[i])(context, builder, args[i]).data for i in range(3))
    rows, inner, columns, count = args[3:]
    index = rows.type
    a_size, b_size = builder.mul(rows, inner), builder.mul(count, builder.mul(inner, columns))
    for position, size in enumerate((a_size, b_size, builder.mul(count, builder.mul(rows, columns)))):
        _check_span(context, builder, signature.args[position], args[position], index(0), size)
    vector = ir.VectorType(ir.FloatType(), BLOCK_COLUMNS)
    all_first = ir.VectorType(ir.IntType(32), BLOCK_COLUMNS)(None)
    sums = [cgutils.alloca_once(builder, vector) for _ in range(BLOCK_ROWS)]

    def offset(major: Any, stride: Any, minor: Any) -> Any:
        return builder.add(builder.mul(major, stride), minor)

    def vector_at(matrix: Any, row: Any, column: Any) -> Any:
        return builder.bitcast(builder.gep(matrix, [offset(row, columns, column)]), vector.as_pointer())

    with (
        cgutils.for_range(builder, count) as item,
        cgutils.for_range_slice(builder, index(0), rows, index(BLOCK_ROWS)) as (top, _),
        cgutils.for_range_slice(builder, index(0), columns, index(BLOCK_COLUMNS)) as (column, _),
    ):
        block = [(builder.add(top, index(i)), total) for i, total in enumerate(sums)]
        for total in sums:
            builder.store(vector(None), total)
        with cgutils.for_range(builder, inner) as k:
            right = builder.load(vector_at(b, offset(item.index, inner, k.index), column), align=4)
            for row, total in block:
                left = builder.load(builder.gep(a, [offset(row, inner, k.index)]))
                left = builder.insert_element(vector(None), left, ir.IntType(32)(0))
                product = builder.fmul(
                    builder.shuffle_vector(left, left, all_first), right, flags=["contract"]
                )
                builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        for row, total in block:
            builder.store(builder.load(total), vector_at(out, offset(item.index, rows, row), column), align=4)
    return context.get_dummy_value()


def _define_operator(function: Callable[..., Any], instruction: str) -> None:
    """A vector on the left; a vector or a number on the right."""

    def typer(left: Any, right: Any) -> Any:
        fits = isinstance(left, _Vector) and (right == left or isinstance(right, types.Float | types.Integer))
        return left if fits else None

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, right = args
        if not isinstance(signature.args[1], _Vector):
            number = context.cast(builder, right, signature.args[1], types.float32)
            first = builder.insert_element(ir.Constant(left.type, None), number, _INDEX(0))
            everywhere = ir.Constant(ir.VectorType(_INDEX, left.type.count), None)
            right = builder.shuffle_vector(first, first, everywhere)
        return getattr(builder, instruction)(left, right, flags=_FLAGS)

    type_callable(function)(lambda _: typer)
    lower_builtin(function, _Vector, _Vector)(lower)
    lower_builtin(function, _Vector, types.Number)(lower)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")

as_load = _replacement(_type_load, _load, types.Array, types.Integer, types.Integer)
as_store = _replacement(
    lambda array, start, values: types.none if _is_flat(array, types.float32) else None,
    _store,
    types.Array,
    types.Integer,
    _Vector,
)
as_prefetch = _replacement(
    lambda array, start: types.none(array, types.intp), _prefetch, types.Array, types.intp
)
as_transpose = _replacement(
    _type_transpose, _transpose, types.Array, types.intp, types.intp, types.Array, types.intp
)
as_positive = _replacement(lambda values: values, _positive, _Vector)
as_root = _replacement(lambda values: values, _root, _Vector)
as_total = _replacement(lambda values: types.float32, _total, _Vector)
as_no_sums = _replacement(
    lambda count: _Sums(count.literal_value) if isinstance(count, types.IntegerLiteral) else None,
    lambda context, _, signature, __: context.get_constant_null(signature.return_type),
    types.Integer,
)
as_add_pairs = _replacement(_type_pairs, _add_pairs, _Sums, types.Array, types.intp, types.Array, types.intp)
as_floats = _replacement(
    lambda sums: _Vector(sums.count),
    lambda _, builder, __, args: builder.sitofp(args[0], ir.VectorType(_FLOAT, args[0].type.count)),
    _Sums,
)
as_product = _replacement(_type_product, _product, *[types.Array] * 3, *[types.intp] * 4)
