"""The preview socket: the newest frame, its states, and the faces that the model synthesises for them."""

from functools import partial
from typing import TYPE_CHECKING

import cv2
import numpy as np

from mien.pipeline.messages.packet import Frame, Packet, encode_jpeg
from mien.pipeline.messages.wire import Map
from mien.pipeline.net.keys import Key
from mien.pipeline.net.newest import NewestService

if TYPE_CHECKING:
    from mien.stages.aam import Model

QUALITY = 80
MAX_WIDTH = 1280
FACE_SIDE = 160
FACE_WIDTH = 0.56 * FACE_SIDE
FACE_CENTRE = 0.5 * FACE_SIDE, 0.62 * FACE_SIDE  # of the points, which leaves room for the forehead
BACKDROP = 24


class PreviewService(NewestService):
    def __init__(self, endpoint: str, key: Key, model: "Model | None") -> None:
        super().__init__(endpoint, key)
        self._model = model

    def write(self, packet: Packet) -> None:
        if packet.frame and packet.frame.has_picture:
            self.offer(partial(self._picture, packet.frame, packet.states))

    def _picture(self, frame: Frame, states: list[Map]) -> Map:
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
            "faces": [self._synthesise(state["face"]) for state in states],
        }

    def _synthesise(self, face: Map | None) -> bytes | None:
        if not (self._model and face and face["found"]):
            return None
        canvas = np.full((FACE_SIDE, FACE_SIDE, 3), BACKDROP, np.uint8)
        self._model.render(np.array(face["appearance"]), canvas, FACE_CENTRE, FACE_WIDTH, face["roll"] or 0)
        return encode_jpeg(canvas, QUALITY)
