"""NumPy records that are declared as classes, so that kernels and type checkers both know their fields."""

from functools import cache
from typing import Any, TypeVar, cast

import numpy as np

ALIGNMENT = 64  # a cache line, and the widest vector


class Record:
    """Declares the fields of a NumPy record: numbers, other records, and arrays with their shapes."""


Declared = TypeVar("Declared", bound=Record)


def array(kind: type, *shape: int) -> Any:
    """Declares an array in a `Record`."""
    return np.dtype((_dtype(kind), shape))


def floats(*shape: int) -> Any:
    return array(np.float32, *shape)


def doubles(*shape: int) -> Any:
    return array(np.float64, *shape)


@cache
def _dtype(kind: type) -> np.dtype:
    """Of a number, or of a record whose fields each start on a cache line."""
    if not issubclass(kind, Record):
        return np.dtype(kind)
    fields = kind.__annotations__
    formats = [vars(kind)[name] if name in vars(kind) else _dtype(field) for name, field in fields.items()]
    ends = np.cumsum([-(-field.itemsize // ALIGNMENT) * ALIGNMENT for field in formats]).tolist()
    layout: Any = {
        "names": list(fields),
        "formats": formats,
        "offsets": [0, *ends[:-1]],
        "itemsize": ends[-1],
    }
    return np.dtype(layout, align=True)


@cache
def _record_dtype(kind: type) -> np.dtype:
    """Cached, since Numba compares distinct dtype objects field by field at each call."""
    return np.dtype((np.record, _dtype(kind)))


def new_records(kind: type, count: int) -> np.ndarray:
    """Records of zeros that start on a cache line. The fields of each are attributes, also in kernels."""
    dtype = _record_dtype(kind)
    memory = np.zeros(count * dtype.itemsize + ALIGNMENT, np.uint8)
    return np.ndarray(count, dtype, memory.data, -memory.ctypes.data % ALIGNMENT)


def new_record(kind: type[Declared]) -> Declared:
    return cast(Declared, new_records(kind, 1)[0])
