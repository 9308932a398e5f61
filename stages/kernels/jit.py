"""The one place that says how kernels are compiled."""

import hashlib
from functools import cache
from pathlib import Path
from typing import Any

from mien.stages.kernels.compiler import FAST_MATH, Function, compiled

STAGES = Path(__file__).parents[1]
OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": FAST_MATH,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


def kernel(function: Function) -> Function:
    """Compile for speed: the order of floating-point operations is the compiler's choice.

    Kernels pass each other a constant as `np.int64(...)`, or Numba would compile the callee for each value.
    """
    package, _, module = function.__module__.partition("mien.stages.")
    return compiled(function, OPTIONS, source_digest("" if package else module.partition(".")[0]))


@cache
def source_digest(stage: str = "") -> str:
    """A hash of a stage's folder and the shared code, which its kernels call. By default, of all stages."""
    digest = hashlib.sha256()
    for path in sorted({*STAGES.glob("*.py"), *STAGES.glob("kernels/*.py"), *(STAGES / stage).rglob("*.py")}):
        digest.update(path.read_bytes())
    return digest.hexdigest()
