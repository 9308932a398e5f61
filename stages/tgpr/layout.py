"""The sizes that the tracker's parts share, and how their state is held.

Each part keeps its arrays in one NumPy record. A kernel then takes few arguments, knows every shape
when it compiles, and allocates nothing.
"""

from functools import cache
from typing import Any, TypeVar, cast

import numpy as np

CELL = 4  # patch pixels along the side of a cell
GRID = 32  # cells along the side of the search window
SIDE = CELL * GRID
CHANNELS = 16  # of a cell, which is one vector
CANDIDATES = 8  # places in a window that the Gaussian process scores
KEPT = 24  # old views of the target that the filter and the Gaussian process remember

ALIGNMENT = 64  # a cache line, and the widest vector


class Record:
    """Declares the fields of a NumPy record: numbers, other records, and arrays with their shapes."""


Declared = TypeVar("Declared", bound=Record)


def array(kind: type, *shape: int) -> Any:
    """Declares an array in a `Record`."""
    return np.dtype((kind, shape))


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


def new_record(kind: type[Declared]) -> Declared:
    """A record of zeros that starts on a cache line. Its fields are attributes, in Python and in kernels."""
    dtype = _dtype(cast(type, kind))
    memory = np.zeros(dtype.itemsize + ALIGNMENT, np.uint8)
    return cast(Declared, np.recarray(1, dtype, buf=memory.data, offset=-memory.ctypes.data % ALIGNMENT)[0])
