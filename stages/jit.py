"""The one place that says how kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Lets sums vectorise, but leaves out the flags that assume away NaN and infinity.
FAST_MATH = {"reassoc", "contract", "nsz", "arcp", "afn"}


def _compile(function: Function, **options: Any) -> Function:
    compiled = numba.njit(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)
    # Numba raises where no cache folder is writable; the kernel then compiles in each process.
    if not numba.config.DISABLE_JIT:
        with suppress(RuntimeError):
            compiled.enable_caching()
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """Compile for speed: the order of floating-point operations is the compiler's choice."""
    return _compile(function, fastmath=FAST_MATH)


def exact_kernel(function: Function) -> Function:
    """Compile with floating-point operations kept as written."""
    return _compile(function)
