"""The kernels' cache, and bounds checking."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

STAGES = Path(__file__).parents[2] / "stages"
HEAD = "from mien.stages.kernels.jit import kernel\n"
CALL = "from mien.stages.toy.outer import outer; print(outer(), len(outer.stats.cache_hits))"


@pytest.fixture
def toy(tmp_path):
    """A stage in which one kernel calls another in a second file."""
    folder = tmp_path / "mien" / "stages" / "toy"
    folder.mkdir(parents=True)
    for file in STAGES.glob("*.py"):
        shutil.copy(file, folder.parent)
    shutil.copytree(
        STAGES / "kernels", folder.parent / "kernels", ignore=shutil.ignore_patterns("__pycache__")
    )
    (folder / "inner.py").write_text(f"{HEAD}@kernel\ndef inner(): return 1")
    (folder / "outer.py").write_text(
        f"{HEAD}from mien.stages.toy.inner import inner\n@kernel\ndef outer(): return 10 * inner()"
    )
    return folder


def run(code, toy, **environment):
    environment = (
        os.environ | {"PYTHONPATH": str(toy.parents[2]), "NUMBA_CACHE_DIR": str(toy / "cache")} | environment
    )
    return subprocess.run([sys.executable, "-B", "-c", code], env=environment, capture_output=True, text=True)


def test_an_edit_in_another_file_or_a_damaged_cache_compiles_again(toy):
    assert [run(CALL, toy).stdout for _ in range(2)] == ["10 0\n", "10 1\n"]
    (toy / "inner.py").write_text(f"{HEAD}@kernel\ndef inner(): return 2")
    assert run(CALL, toy).stdout == "20 0\n"
    for kept in (0, 100):
        for file in (toy / "cache").rglob("*.nb*"):
            file.write_bytes(file.read_bytes()[:kept])
        assert run(CALL, toy).stdout == "20 0\n"


def test_a_called_kernel_is_compiled_only_inside_its_caller_until_python_calls_it(toy):
    code = "from mien.stages.toy.outer import inner, outer\n"
    code += "print(outer(), len(inner.signatures), inner(), len(inner.signatures), outer())"
    assert [run(code, toy).stdout for _ in range(2)] == ["10 0 1 1 10\n"] * 2


def test_a_cached_kernel_needs_no_compiler_and_leaves_it_working(toy):
    (toy / "arrays.py").write_text(f"{HEAD}import numpy\n@kernel\ndef more(a): return numpy.ones(3) + a")
    code = "import numba, numpy; from numba.core.runtime import rtsys\n"
    code += "from mien.stages.toy.arrays import more; first = more(numpy.ones(3)); print(rtsys._init)\n"
    code += "print(numba.njit(lambda a: more(a) * 2)(first), more(first))"
    assert [run(code, toy).stdout for _ in range(2)] == [
        f"{was}\n[6. 6. 6.] [3. 3. 3.]\n" for was in (True, False)
    ]


def test_a_transposition_is_numpys(toy):
    (toy / "tip.py").write_text(
        f"{HEAD}from mien.stages.kernels.simd import transpose\n"
        "@kernel\ndef tip(a, out): transpose(a, 3, 20, out, 2)"
    )
    code = "import numpy as np; from mien.stages.toy.tip import tip\n"
    code += "a, out = np.arange(320, dtype='f4'), np.zeros(260, 'f4'); tip(a, out)\n"
    code += "print(np.array_equal(out, np.pad(a.reshape(16, 20)[:, 3:19].T.ravel(), 2)))"
    assert [run(code, toy, NUMBA_DISABLE_JIT=each).stdout for each in "01"] == ["True\n"] * 2


def test_bounds_checking_covers_vectors(toy):
    (toy / "vectors.py").write_text(
        f"{HEAD}from mien.stages.kernels.simd import load, total\n"
        "@kernel\ndef eight(a, i): return total(load(a, i, 8))"
    )
    code = "import numpy; from mien.stages.toy.vectors import eight; a = numpy.ones(20, 'f4')[:10]\n"
    code += "print(eight(a, 2)); print(eight(a, 3))"
    assert run(code, toy, NUMBA_BOUNDSCHECK="0").stdout == "8.0\n8.0\n"
    checked = run(code, toy, NUMBA_BOUNDSCHECK="1")
    assert checked.stdout == "8.0\n" and "IndexError" in checked.stderr


RESULTS = f"""{HEAD}import collections, numpy
Pair, Nest = collections.namedtuple("Pair", "a b"), collections.namedtuple("Nest", "pair array")
@kernel
def nest(a): return Nest(Pair(1.0, 2.0), a + 1), a
"""


def test_no_python_runs_while_a_kernel_returns_so_no_signal_can_be_raised_there(toy):
    (toy / "results.py").write_text(RESULTS)
    code = "import sys, numpy; from mien.stages.toy.results import Pair, nest\n"
    code += "a, calls = numpy.ones(1), set(); nest(a); held = sys.getrefcount(Pair)\n"
    code += "sys.setprofile(lambda frame, what, _: what == 'call' and calls.add(frame.f_code.co_name))\n"
    code += "for _ in range(100): nest(a)\n"
    code += "sys.setprofile(None); print(calls, sys.getrefcount(Pair) - held, nest(a))"
    expected = "{'nest'} 0 (Nest(pair=Pair(a=1.0, b=2.0), array=array([2.])), array([1.]))\n"
    assert [run(code, toy).stdout for _ in range(2)] == [expected] * 2


def test_ctrl_c_while_llvm_fetches_a_cached_kernel_is_raised_and_spoils_nothing(toy):
    code = """import signal, sys
from mien.stages.toy.outer import outer
signal.signal(signal.SIGINT, signal.default_int_handler)
def press(frame, what, _):
    if what == "call" and frame.f_code.co_name == "_raw_object_cache_getbuffer":
        signal.raise_signal(signal.SIGINT)
sys.setprofile(press)
try:
    outer()
except KeyboardInterrupt:
    sys.setprofile(None)
    print(outer(), signal.getsignal(signal.SIGINT) is signal.default_int_handler)"""
    run(CALL, toy)
    assert run(code, toy).stdout == "10 True\n"
