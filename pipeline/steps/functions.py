"""A user's own function: finding it, calling it, and checking what it returns."""

import inspect
import math
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from mien.configs.signals import EXTRA_NAME
from mien.pipeline.messages import wire
from mien.pipeline.messages.notices import log
from mien.pipeline.messages.packet import Packet
from mien.pipeline.messages.shared_memory import OutOfReach
from mien.pipeline.messages.wire import MAX_EXTRAS, Map
from mien.pipeline.options import StepSpec
from mien.pipeline.steps.ports import LinkClosed, Port
from mien.stages.errors import InputError

Function = Callable[[np.ndarray, Map], Any]

SEND_PIXELS = {"shelf": False}  # a step's answer when it cannot open the shared memory


class NamedStep(NamedTuple):
    name: str
    function: Function | None  # None for an endpoint


class _Nonsense(Exception):
    pass


@contextmanager
def loaded(specs: Sequence[StepSpec]) -> Iterator[list[NamedStep]]:
    """Modules are looked for in the working folder first, as `python -m` does, for as long as steps run."""
    folders = [str(Path.cwd())] if any(isinstance(spec, str) and "://" not in spec for spec in specs) else []
    sys.path[:0] = folders
    try:
        yield [_load(spec) for spec in specs]
    finally:
        for folder in folders:
            with suppress(ValueError):
                sys.path.remove(folder)


def files_of(step: NamedStep) -> list[str]:
    """The file that names a step, and the one that defines it, which differ for a `partial` or an import."""
    modules = [sys.modules.get(_split(step.name)[0]), inspect.getmodule(step.function)]
    return [path for module in modules if (path := getattr(module, "__file__", None))]


def _split(spec: str) -> tuple[str, str]:
    module, _, name = spec.rpartition(":")
    return module.removesuffix(".py").replace("\\", "/").removeprefix("./").replace("/", "."), name


def _load(spec: StepSpec) -> NamedStep:
    if callable(spec):
        return NamedStep(getattr(spec, "__name__", type(spec).__name__), spec)
    if isinstance(spec, str) and "://" in spec:
        return NamedStep(spec, None)
    module, name = _split(spec) if isinstance(spec, str) else ("", "")
    if not all(part.isidentifier() for part in name.split(".")) or not all(module.split(".")):
        raise InputError(
            f"{spec!r:.80} is not a step; give MODULE:FUNCTION, as in detector:find for a detector.py in "
            "this folder, or the tcp:// endpoint of `mien step`"
        )
    try:
        function = attrgetter(name)(import_module(module))
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot load the step {spec}: {_describe(error)}") from error
    if not callable(function):
        raise InputError(f"the step {spec} is a {type(function).__name__}, not a function")
    return NamedStep(spec, function)


def answer_all(
    function: Function,
    questions: Port,
    answers: Port,
    stopped: Callable[[], bool],
    logs_failures: bool = False,
) -> None:
    """Each question is a packet with a frame and its states, and each answer has `extras` or an `error`."""
    with suppress(LinkClosed):
        while not stopped():
            try:
                answer = _answer(function, questions.get(briefly=True))
            except TimeoutError:
                continue
            except OutOfReach:
                answer = SEND_PIXELS
            except ValueError as error:
                answer = {"error": f"could not read a frame: {error}"}
            if logs_failures and "error" in answer:
                log.warning("the step %s", "\n".join(answer.values()).rstrip())
            answers.put(answer)


def _answer(function: Function, question: object) -> Map:
    if not (isinstance(question, Packet) and question.frame):
        raise ValueError("it is not a packet")
    image: np.ndarray = question.frame.pixels
    image = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.shape[2] == 1 else image.view()
    image.flags.writeable = False  # recordings and overlays still need these pixels
    try:
        # Each state is a copy, so that the function cannot change what is published.
        return {
            "extras": [_numbers(function(image, wire.unpack(wire.pack(each)))) for each in question.states]
        }
    except _Nonsense as nonsense:
        return {"error": f"returned {nonsense}"}
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # such as SystemExit, asyncio's CancelledError, or a Rust library's panic
        return {"error": f"raised {_describe(error)}", "traceback": traceback.format_exc()}


def _numbers(result: object) -> dict[str, float | None]:
    if result is None:
        return {}
    if not isinstance(result, Mapping):
        raise _Nonsense(f"{_show(result)}, not a map of names to numbers, or None")
    if len(result) > MAX_EXTRAS:
        raise _Nonsense(f"{len(result)} numbers, over the limit of {MAX_EXTRAS}")
    numbers = {}
    for name, value in result.items():
        if not (isinstance(name, str) and EXTRA_NAME.fullmatch(name)):
            raise _Nonsense(f"the name {_show(name)}; use up to 64 letters, digits, spaces, '_', '-' and '.'")
        try:
            if isinstance(value, str | bytes | np.complexfloating) or getattr(value, "ndim", None):
                raise TypeError
            number = math.nan if value is None else float(value)
        except (TypeError, ValueError, OverflowError):
            raise _Nonsense(f"{_show(value)} for {name!r}, which is not a number") from None
        numbers[str(name)] = number if math.isfinite(number) else None
    return numbers


def _show(value: object) -> str:
    return " ".join(f"{value!r:.60}".split())


def _describe(error: BaseException) -> str:
    """On one line, with the innermost place outside Python's import machinery and this file."""
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [each for each in frames if each.filename != __file__ and "importlib" not in each.filename]
    place = f" ({Path(theirs[-1].filename).name}, line {theirs[-1].lineno})" if theirs else ""
    return " ".join(f"{type(error).__name__}: {error!s:.300}".split()).removesuffix(":") + place
