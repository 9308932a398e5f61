"""Gets the kernels ready before the first frame.

A first run compiles its stages side by side in other processes, which also take the compiler's memory away
with them, and then loads them from the cache like any later run.
"""

import subprocess
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from types import ModuleType

from mien.pipeline.messages.notices import NOTICE, PASSING, log
from mien.stages.kernels.compiler import NotCached, cached_only


def warm_up(stages: Sequence[ModuleType]) -> None:
    try:
        with cached_only():
            for stage in stages:
                stage.warm_up()
        return
    except NotCached as miss:
        cache = miss.folder
    later = "later runs start at once" if cache else "set NUMBA_CACHE_DIR to a writable folder to keep it"
    log.log(NOTICE, "compiling for this processor, which takes under a minute; %s", later, extra=PASSING)
    if cache:
        _fill_cache(stages)
    for stage in stages:
        stage.warm_up()


def _fill_cache(stages: Sequence[ModuleType]) -> None:
    """If a helper fails, the caller compiles that stage itself, and so meets the error."""
    with ExitStack() as stack:
        helpers = []
        for stage in stages:
            # The collector's passes over the compiler's many objects would take a fifth of the time.
            code = f"import gc, os, {stage.__name__} as stage; gc.disable(); stage.warm_up(); os._exit(0)"
            helper = subprocess.Popen([sys.executable, "-P", "-c", code], stderr=subprocess.DEVNULL)
            helpers.append(stack.enter_context(helper))
            stack.callback(helper.kill)
        for helper in helpers:
            helper.wait()
