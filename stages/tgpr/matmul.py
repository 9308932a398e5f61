"""Small float32 matrix products inside kernels.

Numba's `np.dot` loads SciPy's BLAS, and plain loops over rows this short do not vectorise. So the
product is written in LLVM's portable vectors, which each processor splits to fit its own registers.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

BLOCK_ROWS = 4
BLOCK_COLUMNS = 16


def multiply(
    a: np.ndarray, b: np.ndarray, out: np.ndarray, rows: int, inner: int, columns: int, count: int
) -> None:
    """out[i] = a @ b[i] for each i < count, whatever shapes the contiguous float32 arrays claim.

    Their leading elements are read as (rows, inner), (count, inner, columns) and (count, rows, columns).
    `rows` and `columns` must be multiples of BLOCK_ROWS and BLOCK_COLUMNS.
    """
    left = a.ravel()[: rows * inner].reshape(rows, inner)
    right = b.ravel()[: count * inner * columns].reshape(count, inner, columns)
    out.ravel()[: count * rows * columns] = (left @ right).ravel()


@type_callable(multiply)
def _type_multiply(_context: Any) -> Any:
    def typer(a: Any, b: Any, out: Any, rows: Any, inner: Any, columns: Any, count: Any) -> Any:
        if all(array.dtype == types.float32 and array.layout == "C" for array in (a, b, out)):
            return types.void(a, b, out, types.intp, types.intp, types.intp, types.intp)
        return None

    return typer


@lower_builtin(multiply, *[types.Array] * 3, *[types.intp] * 4)
def _lower_multiply(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    a, b, out = (context.make_array(signature.args[i])(context, builder, args[i]).data for i in range(3))
    rows, inner, columns, count = args[3:]
    index = rows.type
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
