"""Compiles and caches kernels, and tells whether one is cached and for which processor.

Only this file and `intrinsics` use the internals of Numba and llvmlite. Check both against a new series.
"""

import hashlib
import pickle
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from llvmlite.binding import Linkage, add_symbol, parse_assembly
from numba import types
from numba.core import caching, codegen, compiler, event, pythonapi, serialize
from numba.core.registry import CPUDispatcher, cpu_target
from numba.core.runtime import _nrt_python  # type: ignore[attr-defined]

from mien.stages.kernels.interrupts import interrupts_deferred

Function = TypeVar("Function", bound=Callable[..., Any])

# Lets sums vectorise, but leaves out the flags that assume away NaN and infinity.
FAST_MATH = {"reassoc", "contract", "nsz", "arcp", "afn"}


class _CacheFiles(caching.IndexDataCacheFile):
    """A file for each signature, labelled with its source's hash. Processes would race for Numba's index."""

    def save(self, key: Any, data: Any) -> None:
        with suppress(OSError), self._open_for_write(self._path(key)) as file:
            file.write(self._label(key) + serialize.dumps(data))

    def load(self, key: Any) -> Any:
        label = self._label(key)
        with suppress(OSError, EOFError, pickle.UnpicklingError), self._path(key).open("rb") as file:
            return pickle.load(file) if file.read(len(label)) == label else None
        return None

    def _label(self, key: Any) -> bytes:
        return hashlib.sha256(repr((numba.__version__, self._source_stamp, key)).encode()).digest()

    def _path(self, key: Any) -> Path:
        signature, processor, _ = key
        checks_bounds = cpu_target.target_context.enable_boundscheck
        variant = hashlib.sha256(repr((signature, processor, checks_bounds)).encode()).hexdigest()
        return Path(self._data_path(self._data_name_pattern.replace("{number:d}", variant[:12])))


class _Cache(caching.FunctionCache):
    def load_overload(self, signature: Any, target: Any) -> Any:
        """Numba would first import all that it can compile, and SciPy, which takes 0.2 s and 20 MB."""
        _link_runtime()
        return self._load_overload(signature, target)


@cache
def _link_runtime() -> None:
    """Registers the C symbols of Numba's runtime. `rtsys.initialize` also compiles what kernels contain."""
    for name, address in _nrt_python.c_helpers.items():
        add_symbol(name if name.startswith("_") else f"NRT_{name}", address)


class _PartLibrary(codegen.JITCodeLibrary):
    """Code that is only ever linked into another library, and is optimised and assembled there."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _KernelLibrary(codegen.JITCodeLibrary):
    """A kernel that Python calls, with a private copy of each part."""

    def _optimize_final_module(self) -> None:
        # Else a call goes to whichever copy of a part was loaded first, and copies round differently.
        # "4mien" is the package's name as it is mangled.
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr and "4mien" in function.name:
                function.linkage = Linkage.internal
        super()._optimize_final_module()

    def _get_module_for_linking(self) -> Any:
        """Nothing links a kernel, so the cache needs only its names. The rest would slow each start."""
        names, module, kind = ir.Module(), self._final_module, ir.IntType(32)
        for each in (*module.functions, *module.global_variables):
            if not each.is_declaration and each.linkage not in (Linkage.internal, Linkage.private):
                ir.GlobalVariable(names, kind, each.name).initializer = kind(0)
        return parse_assembly(str(names))


class _Boxing(pythonapi.PythonAPI):
    """Makes Python objects of a kernel's result without running any Python code.

    Numba runs some to unpickle the class of an array or named tuple, and to construct the tuple. A Ctrl-C
    that came during the kernel is raised there, and Numba goes on with the null pointer that it gets.
    """

    def __init__(self, target: Any, builder: Any, constants: Any) -> None:
        super().__init__(target, builder)
        self._constants = constants

    def serialize_object(self, constant: Any) -> Any:
        return self._constants.add_const(constant)

    def unserialize(self, index: Any) -> Any:
        self.incref(constant := self._constants.read_const(index))
        return constant

    def from_native_value(self, kind: Any, value: Any, env_manager: Any = None) -> Any:
        if not isinstance(kind, types.NamedTuple | types.NamedUniTuple):
            return super().from_native_value(kind, value, env_manager)
        items = super().from_native_value(types.Tuple(kind.types), value, env_manager)
        named = self._constants.read_const(self._constants.add_const(kind.instance_class))
        plain = self.get_c_object("PyTuple_Type")
        result = self.call_method(plain, "__new__", (named, items))
        self.decref(items)
        return result


class _KernelApi(pythonapi.PythonAPI):
    def from_native_return(self, kind: Any, value: Any, constants: Any) -> Any:
        return _Boxing(self.context, self.builder, constants).from_native_value(kind, value, constants)


class _KernelCompiler(compiler.Compiler):
    def __init__(self, typing: Any, target: Any, _library: None, *rest: Any) -> None:
        library = _KernelLibrary(target.codegen(), "kernel")
        library.enable_object_caching()
        super().__init__(typing, target, library, *rest)
        own_target = self.state.targetctx  # a copy, so other users of Numba are not affected
        own_target.get_python_api = partial(_KernelApi, own_target)


class _PartCompiler(compiler.Compiler):
    def __init__(self, typing: Any, target: Any, _library: None, *rest: Any) -> None:
        super().__init__(typing, target, _PartLibrary(target.codegen(), "part"), *rest)
        self.state.flags.no_compile = self.state.flags.no_cpython_wrapper = True


class _Part(CPUDispatcher):
    """A kernel as other kernels call it. It has no entry point, so its description stands in for one."""

    def add_overload(self, result: Any) -> None:
        self.targetctx.insert_user_function(result.fndesc, result.fndesc, [result.library])
        self.overloads[tuple(result.signature.args)] = result._replace(entry_point=result.fndesc)


class _Kernel(CPUDispatcher):
    """Python calls it as usual, but other kernels see a `_Part`.

    Numba would optimise and assemble a called kernel alone, and then again in each caller up the chain.
    """

    def compile(self, signature: Any) -> Any:
        """LLVM gets cached code from a ctypes callback. If Ctrl-C aborted that, a call would crash."""
        with interrupts_deferred():
            return super().compile(signature)

    @cached_property
    def _numba_type_(self) -> Any:
        self._part = _Part(self.py_func, {}, self.targetoptions, _PartCompiler)  # its type holds it weakly
        return types.Dispatcher(self._part)


def compiled(function: Function, options: dict[str, Any], source_digest: str) -> Function:
    """As `numba.njit`, and cached until the digest changes. Numba's own cache watches only one file."""
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return function
    dispatcher: Any = _Kernel(
        function, {}, options | {"nopython": True, "boundscheck": None}, _KernelCompiler
    )
    with suppress(RuntimeError):  # no cache folder is writable, so each process compiles
        store = _Cache(function)
        stamp = source_digest, store._impl.locator.get_source_stamp()
        store._cache_file = _CacheFiles(store.cache_path, store._impl.filename_base, stamp)
        dispatcher._cache = store
    return cast(Function, dispatcher)


class NotCached(Exception):
    def __init__(self, folder: str | None) -> None:
        self.folder = folder  # where the kernel would be cached, if anywhere


class _RefuseCompiling(event.Listener):
    """Only this thread's compiling: the listener hears that of the user's other threads too."""

    def __init__(self) -> None:
        self._thread = threading.get_ident()

    def on_start(self, compiling: Any) -> None:
        if threading.get_ident() == self._thread:
            raise NotCached(compiling.data["dispatcher"].stats.cache_path)

    def on_end(self, _: Any) -> None:
        pass


def cached_only() -> AbstractContextManager[object]:
    """Inside it, calling a kernel that is not in the cache raises NotCached."""
    return event.install_listener("numba:compile", _RefuseCompiling())


def processor() -> tuple[str, str]:
    """The name and the features of the processor that kernels are compiled for."""
    _, name, features = cpu_target.target_context.codegen().magic_tuple()
    return name, features
