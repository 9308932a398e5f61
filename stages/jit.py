"""The one place that says how kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Lets sums vectorise, but leaves out the flags that assume away NaN and infinity.
FAST_MATH = {"reassoc", "contract", "nsz", "arcp", "afn"}


def kernel(function: Function) -> Function:
    """Compile for speed: the order of floating-point operations is the compiler's choice."""
    options: dict[str, Any] = {
        "nogil": True,
        "fastmath": FAST_MATH,
        "error_model": "numpy",
        "no_cfunc_wrapper": True,
        # Else a call goes to whichever copy of its kernel was loaded first, and copies round differently.
        "forceinline": True,
    }
    try:
        return cast(Function, numba.njit(function, cache=True, **options))
    except RuntimeError:  # no cache folder is writable, so compile in each process
        return cast(Function, numba.njit(function, **options))
