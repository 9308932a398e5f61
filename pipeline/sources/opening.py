"""From what a user typed to a source."""

import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from mien.configs.schema import CaptureConfig
from mien.pipeline.messages.notices import log
from mien.pipeline.net.keys import Key
from mien.pipeline.net.sockets import host_to_reach, is_loopback
from mien.pipeline.sources.address import SCHEME, is_address, safe_name
from mien.pipeline.sources.base import Source
from mien.pipeline.sources.camera import await_permission, backend_of, camera_shots
from mien.pipeline.sources.folder import ImageSource, open_folder
from mien.pipeline.sources.live import LiveSource
from mien.pipeline.sources.pairs import Pairs, open_pairs
from mien.pipeline.sources.reading import WHOLE, Reading
from mien.pipeline.sources.stack import STACK_SUFFIXES
from mien.stages.errors import InputError

SourceSpec = int | str | Path | Pairs | Source

STREAM_SCHEMES = ("rtsp", "rtsps", "http", "https")
MISTYPED = (
    "the source is neither a file nor a URL like rtsp://user:password@host/path; "
    "it is not shown, since it may hold a password"
)


def open_source(
    spec: SourceSpec, settings: CaptureConfig, key: Key | None, reading: Reading = WHOLE
) -> Source:
    source = _open(spec, settings, key, reading)
    if source.is_live and reading.is_part:
        source.close()
        raise InputError(f"{source.name} is live, so it has no --start or --end; --frames ends a run")
    return source


def _open(spec: SourceSpec, settings: CaptureConfig, key: Key | None, reading: Reading) -> Source:
    if isinstance(spec, Source):
        return spec
    if isinstance(spec, int) or (isinstance(spec, str) and spec.isdecimal() and not Path(spec).is_dir()):
        return _open_camera(int(spec), settings, reading)
    if isinstance(spec, str) and "://" in spec:
        return _open_url(spec, settings, key, reading)
    if isinstance(spec, str | os.PathLike):
        return _open_path(Path(spec), settings, reading)
    if isinstance(spec, Iterable):
        return open_pairs(spec, reading=reading)
    raise InputError(
        f"a source is a camera index, a path, a URL or (t, frame) pairs, not {type(spec).__name__}"
    )


def _open_path(path: Path, settings: CaptureConfig, reading: Reading) -> Source:
    if not os.path.exists(path):  # noqa: PTH110 (which, unlike `Path.exists`, never raises with the name)
        if is_address(str(path)):
            raise InputError(MISTYPED)
        raise InputError(f"{path} does not exist; give a video, a folder of images, a URL or a camera index")
    if path.is_dir():
        return open_folder(path, settings.fps, reading)
    if path.is_char_device():
        return _open_camera(str(path), settings, reading)
    if path.suffix.lower() in STACK_SUFFIXES:
        return ImageSource(str(path), [path], settings.fps, reading)
    if path.suffix.lower() == ".mcap":
        from mien.pipeline.sources.recorded import RecordedSource

        return RecordedSource(path, reading)
    from mien.pipeline.sources.video import open_video

    return open_video(path, reading)


def _open_camera(device: int | str, settings: CaptureConfig, reading: Reading) -> Source:
    if isinstance(device, int) and not 0 <= device < 100:  # OpenCV reads the hundreds as a backend
        raise InputError(f"there is no camera {device}; `mien cameras` lists those present")
    if backend_of(settings) == "avfoundation":
        await_permission()
    source = LiveSource(
        f"camera {device}", partial(camera_shots, device, settings), settings.stall_s, reading
    )
    source.wait_for_first_frame(settings.open_timeout_s)
    return source


def _open_url(url: str, settings: CaptureConfig, key: Key | None, reading: Reading) -> Source:
    scheme, _, rest = url.partition("://")
    if not SCHEME.match(url):
        raise InputError(MISTYPED)
    if scheme == "tcp":
        from mien.pipeline.sources.remote import RemoteCamera

        if safe_name(url) != url:
            raise InputError("the endpoint of `mien capture` is tcp://HOST:PORT, with no password or path")
        if not is_loopback(host_to_reach(url)) and key is None:
            raise InputError(f"frames from {url} need the key that `mien capture` was given: add --key FILE")
        source = LiveSource(url, RemoteCamera(url, key, settings.stall_s).shots, settings.stall_s, reading)
        log.info("waiting for frames from `mien capture` on %s, which must have the same --key, if any", url)
        return source
    if scheme.lower() not in STREAM_SCHEMES:
        raise InputError(f"cannot read {scheme}:// addresses; use {', '.join(STREAM_SCHEMES)} or tcp")
    from mien.pipeline.sources.stream import open_stream

    return open_stream(f"{scheme.lower()}://{rest}", settings, reading)
