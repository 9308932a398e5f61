"""From what a user typed to a source."""

import logging
import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from mien.configs.schema import CaptureConfig
from mien.pipeline.net.keys import Key
from mien.pipeline.net.sockets import host_to_reach, is_loopback
from mien.pipeline.sources.base import Source
from mien.pipeline.sources.camera import ask_permission, camera_shots
from mien.pipeline.sources.folder import open_folder
from mien.pipeline.sources.live import LiveSource
from mien.pipeline.sources.pairs import Pairs, open_pairs
from mien.pipeline.sources.video import open_video
from mien.stages.errors import InputError

SourceSpec = int | str | Path | Pairs | Source

STREAM_SCHEMES = ("rtsp", "rtsps", "http", "https")

log = logging.getLogger("mien")


def open_source(spec: SourceSpec, settings: CaptureConfig, key: Key | None) -> Source:
    if isinstance(spec, Source):
        return spec
    if isinstance(spec, int) or (isinstance(spec, str) and spec.isdecimal() and not Path(spec).is_dir()):
        return _open_camera(int(spec), settings)
    if isinstance(spec, str) and "://" in spec:
        return _open_url(spec, settings, key)
    if isinstance(spec, str | os.PathLike):
        return _open_path(Path(spec), settings)
    if isinstance(spec, Iterable):
        return open_pairs(spec)
    raise InputError(
        f"a source is a camera index, a path, a URL or (t, frame) pairs, not {type(spec).__name__}"
    )


def _open_path(path: Path, settings: CaptureConfig) -> Source:
    if path.is_dir():
        return open_folder(path, settings.fps)
    if path.is_char_device():
        return _open_camera(str(path), settings)
    if not path.exists():
        raise InputError(f"{path} does not exist; give a video, a folder of images, a URL or a camera index")
    if path.suffix.lower() == ".mcap":
        from mien.pipeline.sources.recorded import RecordedSource

        return RecordedSource(path)
    return open_video(path, settings.fps)


def _open_camera(device: int | str, settings: CaptureConfig) -> Source:
    if isinstance(device, int) and not 0 <= device < 100:  # OpenCV reads the hundreds as a backend
        raise InputError(f"there is no camera {device}; `mien cameras` lists those present")
    ask_permission(device, settings)
    source = LiveSource(f"camera {device}", partial(camera_shots, device, settings), settings.stall_s)
    source.wait_for_first_frame(settings.open_timeout_s)
    return source


def _open_url(url: str, settings: CaptureConfig, key: Key | None) -> Source:
    scheme, _, rest = url.partition("://")
    if scheme == "tcp":
        from mien.pipeline.sources.remote import RemoteCamera

        if not is_loopback(host_to_reach(url)) and key is None:
            raise InputError(f"frames from {url} need the key that `mien capture` was given: add --key FILE")
        log.info("waiting for frames from `mien capture` on %s, which must have the same --key, if any", url)
        return LiveSource(url, RemoteCamera(url, key, settings.stall_s).shots, settings.stall_s)
    if scheme.lower() not in STREAM_SCHEMES:
        raise InputError(f"cannot read {scheme}:// addresses; use {', '.join(STREAM_SCHEMES)} or tcp")
    from mien.pipeline.sources import stream

    url, name = f"{scheme.lower()}://{rest}", stream.safe_name(url)
    source = LiveSource(name, partial(stream.stream_shots, url, settings), settings.stall_s)
    try:
        source.wait_for_first_frame(settings.open_timeout_s)
    except stream.IsFile:
        return open_pairs(stream.file_pairs(url, settings), name)
    return source
