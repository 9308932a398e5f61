"""The sizes that the tracker's parts share, and how their state is held.

Each part keeps its arrays in one NumPy record. A kernel then takes few arguments, knows every shape
when it compiles, and allocates nothing.
"""

from typing import Any

import numpy as np

Record = Any  # an np.record, whose fields are attributes both in Python and in kernels

CELL = 4  # patch pixels along the side of a cell
GRID = 32  # cells along the side of the search window
SIDE = CELL * GRID
CANDIDATES = 8  # places in a window that the Gaussian process scores
KEPT = 24  # old views of the target that the filter and the Gaussian process remember

ALIGNMENT = 64  # a cache line, and the widest vector


def record_type(**fields: Any) -> np.dtype:
    """A record type whose fields, given as NumPy types, each start on a cache line."""
    formats = [np.dtype(field) for field in fields.values()]
    ends = np.cumsum([-(-field.itemsize // ALIGNMENT) * ALIGNMENT for field in formats]).tolist()
    layout: Any = {
        "names": list(fields),
        "formats": formats,
        "offsets": [0, *ends[:-1]],
        "itemsize": ends[-1],
    }
    return np.dtype(layout, align=True)


def floats(*shape: int) -> np.dtype:
    return np.dtype((np.float32, shape))


def doubles(*shape: int) -> np.dtype:
    return np.dtype((np.float64, shape))


def new_record(dtype: np.dtype) -> Record:
    """A record of zeros that starts on a cache line."""
    memory = np.zeros(dtype.itemsize + ALIGNMENT, np.uint8)
    return np.recarray(1, dtype, buf=memory.data, offset=-memory.ctypes.data % ALIGNMENT)[0]
