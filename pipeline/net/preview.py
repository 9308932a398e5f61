"""The preview socket: the newest frame, its states, and the faces that the model synthesises for them."""

import time
from functools import partial
from typing import TYPE_CHECKING

import cv2
import numpy as np

from mien.pipeline.messages import wire
from mien.pipeline.messages.packet import Frame, Packet, encode_jpeg
from mien.pipeline.messages.wire import Map
from mien.pipeline.net.keys import Key
from mien.pipeline.net.newest import NewestService
from mien.pipeline.net.service import Answer
from mien.pipeline.net.shown import ShownPicture, ShownPictures

if TYPE_CHECKING:
    from mien.stages.aam import Model

QUALITY = 80
MAX_WIDTH = 1280
FACE_SIDE = 160
FACE_WIDTH = 0.56 * FACE_SIDE
FACE_CENTRE = 0.5 * FACE_SIDE, 0.62 * FACE_SIDE  # of the points, which leaves room for the forehead
BACKDROP = 24
LINGER_S = 0.4  # after the last status, for clients to fetch the last picture and warnings


class PreviewService(NewestService):
    port_setting = "publish.preview_port"

    def __init__(
        self, endpoint: str, key: Key, model: "Model | None", shown: ShownPictures, warnings: list[str]
    ) -> None:
        self._model, self._shown, self._warnings = model, shown, warnings
        self._has_pictures, self._has_clients = True, False
        self._written_at = 0.0
        if model:  # or the first page to open would hold up the run while a kernel compiles
            prepare_synthesis(model)
        super().__init__(endpoint, key)

    def write(self, packet: Packet) -> None:
        self._written_at = time.monotonic()
        if frame := packet.frame:
            self._has_pictures = frame.has_picture
            if frame.has_picture:
                self.offer(partial(self._picture, frame, packet.states))

    def close(self) -> None:
        if self._has_clients:
            time.sleep(max(self._written_at + LINGER_S - time.monotonic(), 0))
        super().close()

    def _picture(self, frame: Frame, states: list[Map]) -> Map:
        picture = picture_of(frame, states, self._model)
        self._shown.add(ShownPicture(frame.number, frame.t, picture["width"], picture["jpeg"]))
        return picture

    def _answer(self, request: Map) -> Answer:
        self._has_clients = True
        if request.get("ping"):
            return lambda: wire.pack({"ok": True, "pictures": self._has_pictures, "warnings": self._warnings})
        return super()._answer(request)


def picture_of(frame: Frame, states: list[Map], model: "Model | None") -> Map:
    height, width = frame.pixels.shape[:2]
    if width > MAX_WIDTH and not frame.is_jpeg:
        zoom = 1 / -(-width // MAX_WIDTH)
        jpeg = encode_jpeg(cv2.resize(frame.pixels, None, fx=zoom, fy=zoom), QUALITY)  # type: ignore[arg-type]
    else:
        jpeg = frame.as_jpeg(QUALITY)
    return {
        "frame": frame.number,
        "t": frame.t,
        "width": width,
        "height": height,
        "jpeg": jpeg,
        "states": states,
        "faces": [_synthesise(state["face"], model) for state in states],
    }


def prepare_synthesis(model: "Model") -> None:
    """Loads its kernel, which may have to be compiled."""
    _synthesise({"found": True, "appearance": model.appearance_at(), "roll": 0}, model)


def _synthesise(face: Map | None, model: "Model | None") -> bytes | None:
    if not (model and face and face["found"]):
        return None
    canvas = np.full((FACE_SIDE, FACE_SIDE, 3), BACKDROP, np.uint8)
    model.render(np.array(face["appearance"]), canvas, FACE_CENTRE, FACE_WIDTH, face["roll"] or 0)
    return encode_jpeg(canvas, QUALITY)
