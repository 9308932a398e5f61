"""A camera on another host: both ends of `mien capture`."""

import threading
import time
from contextlib import closing
from functools import partial

from pydantic import BaseModel, ConfigDict, Field

from mien.pipeline.messages.notices import log
from mien.pipeline.messages.packet import CutShort, Frame
from mien.pipeline.messages.wire import Map
from mien.pipeline.net.client import Requester
from mien.pipeline.net.keys import Key
from mien.pipeline.net.newest import NewestService
from mien.pipeline.net.sockets import POLL_S
from mien.pipeline.sources.base import Source
from mien.pipeline.sources.live import Connection, Shot
from mien.pipeline.sources.pacing import Pacer

MALFORMED_PAUSE_S = 0.01  # a broken server may answer at once, for ever


class _Picture(BaseModel):
    model_config = ConfigDict(strict=True, allow_inf_nan=False)

    id: int
    frame: int = Field(ge=0, lt=1 << 48)
    t: float
    unix_time: float
    jpeg: bytes


def serve_frames(source: Source, service: NewestService, jpeg_quality: int, stop: threading.Event) -> None:
    """Serve until the source ends or `stop` is set. A file plays at its own pace, like a camera."""

    def picture(frame: Frame) -> Map:
        jpeg = frame.as_jpeg(jpeg_quality)
        return {"frame": frame.number, "t": frame.t, "unix_time": frame.unix_time, "jpeg": jpeg}

    was_lost = False
    try:
        for frame in source if source.is_live else Pacer().paced(source):
            if stop.is_set():
                return
            if frame:
                service.offer(partial(picture, frame))
            if was_lost != (source.state == "lost"):
                was_lost = not was_lost
                log.warning("%s is %s", source.name, "lost; trying again" if was_lost else "back")
    except CutShort as cut:
        log.warning("%s", cut)
    stop.wait(POLL_S)  # lets the last frame leave


class RemoteCamera:
    """Remembers its last picture across connections, so that a stall does not give it twice."""

    def __init__(self, endpoint: str, key: Key | None, timeout_s: float) -> None:
        self._endpoint, self._key, self._timeout_s = endpoint, key, timeout_s
        self._last: _Picture | None = None

    def shots(self) -> Connection:
        with closing(Requester(self._endpoint, self._key)) as requester:
            while True:
                last = self._last
                try:
                    new = _Picture.model_validate(requester.ask({"after": last and last.id}, self._timeout_s))
                except ValueError:
                    yield None
                    time.sleep(MALFORMED_PAUSE_S)
                    continue
                # The id counts the frames that the server took, and a restart picks a new one at random.
                same_server = last and 0 < new.id - last.id <= new.frame - last.frame
                skipped = new.frame - last.frame - 1 if last and same_server else 0
                self._last = new
                yield Shot("mien capture", None, new.jpeg, new.t, new.unix_time, skipped)
