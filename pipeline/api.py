"""`track` and `replay`: the `run` and `replay` commands as Python iterators."""

from collections.abc import Generator, Sequence
from contextlib import closing
from pathlib import Path

from mien.configs.loading import ConfigSource
from mien.pipeline.messages.wire import Map
from mien.pipeline.options import Options, Sharing
from mien.pipeline.run import Run
from mien.pipeline.sources.opening import SourceSpec

Paths = str | Path | Sequence[str | Path]


def track(
    source: SourceSpec = 0,
    *,
    boxes: Sequence[Sequence[float]] | None = None,
    faces: int | None = None,
    config: ConfigSource = None,
    model: str | Path | None = None,
    camera: str | None = None,
    fps: float | None = None,
    frames: int | None = None,
    realtime: bool = False,
    out: Paths = (),
    record: str | Path | None = None,
    force: bool = False,
    publish: str | None = None,
    wait_for: int = 0,
    key: str | Path | None = None,
    dashboard: bool = False,
) -> Generator[Map, None, None]:
    """Yield a `state` map for each frame and slot. The keywords are the options of `mien run`.

    `source` is whatever `mien run` takes, or an iterable of (t, frame), which is read a few frames ahead on
    another thread. `config` may also be a mapping. No socket is bound unless a keyword asks for one. From a
    live source each state is fresh: frames that arrive while the caller is busy are dropped and counted.
    Leaving the loop stops the run and closes its files. Bad input raises InputError, a ValueError.
    """
    options = Options(
        boxes=boxes,
        faces=faces,
        config=config,
        model=model,
        camera=camera,
        fps=fps,
        frames=frames,
        realtime=realtime,
        out=out,
        record=record,
        force=force,
        publish=publish,
        wait_for=wait_for,
        key=key,
        dashboard=dashboard,
    )
    with closing(Run(source, options)) as run, closing(iter(run)) as packets:
        for packet in packets:
            yield from packet.states


def replay(path: str | Path, *, speed: float = 0) -> Generator[tuple[str, Map], None, None]:
    """Yield a recording's (topic, message) pairs as `subscribe` would, with no socket.

    `speed` 1 is the recorded pace, and 0 as fast as the caller takes them.
    """
    from mien.pipeline.recording.playback import Playback

    with closing(Playback(Path(path), Sharing(), speed, loop=False, publishes=False)) as playback:
        for packet in playback:
            yield from ((message.topic, message.body) for message in packet.messages)
