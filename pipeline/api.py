"""`track` and `replay`: the `run` and `replay` commands as Python iterators."""

import gc
import inspect
from collections.abc import Generator
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any

import msgpack

from mien.pipeline.messages.wire import Map, Message
from mien.pipeline.options import Options, Sharing
from mien.pipeline.run import Run
from mien.pipeline.sources.opening import SourceSpec


@cache
def _collect_once() -> None:
    """Loading Numba makes a garbage collection of 60 ms due. Run it now, or it would delay a frame."""
    gc.collect()


def _own_copy(message: Message) -> Map:
    """The caller may change it, while the dashboard or a replay still has to read the original."""
    return msgpack.unpackb(message.payload)


def _unshared(state: Map) -> Map:
    """Copies only the parts that other states or the steps also hold. A whole copy costs a run 5%."""
    maps = {part: state[part] and dict(state[part]) for part in ("target", "reference", "timing")}
    return state | maps | {"other_references": list(map(dict, state["other_references"]))}


def track(source: SourceSpec = 0, **options: Any) -> Generator[Map, None, None]:
    """Yield a `state` map for each frame and slot. The keywords are the options of `mien run`.

    `source` is whatever `mien run` takes, or an iterable of (t, frame), which is read a few frames ahead on
    another thread. `config` may also be a mapping. No socket is bound unless a keyword asks for one. From a
    live source each state is fresh: frames that arrive while the caller is busy are dropped and counted.
    Leaving the loop stops the run and closes its files. Bad input raises InputError, a ValueError.
    """
    with closing(Run(source, Options(**options))) as run, closing(iter(run)) as packets:
        _collect_once()
        for packet in packets:
            if run.outputs.shows_pictures:
                yield from (_own_copy(each) for each in packet.messages if each.kind == "state")
            else:
                yield from map(_unshared, packet.states)


# So that `help` and editors list the keywords.
track.__signature__ = inspect.signature(track).replace(  # type: ignore[attr-defined]
    parameters=[
        inspect.signature(track).parameters["source"],
        *inspect.signature(Options).parameters.values(),
    ]
)


def replay(path: str | Path, *, speed: float = 0) -> Generator[tuple[str, Map], None, None]:
    """Yield a recording's (topic, message) pairs as `subscribe` would, with no socket.

    `speed` 1 is the recorded pace, and 0 as fast as the caller takes them.
    """
    from mien.pipeline.playback import Playback

    with closing(Playback(Path(path), Sharing(), speed, loop=False, publishes=False)) as playback:
        for packet in playback:
            for each in packet.messages:
                yield each.topic, _own_copy(each) if each.kind == "status" else each.body
