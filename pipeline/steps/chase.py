"""Brings boxes that were drawn on an earlier picture up to the present frame."""

import time
from collections.abc import Sequence

import cv2

from mien.pipeline.messages.packet import Frame
from mien.pipeline.net.shown import ShownPictures
from mien.pipeline.steps.target import tracker_on
from mien.stages.errors import InputError
from mien.stages.image import Box, as_image, clip_box, decode_image

BUDGET_S = 0.02  # of each frame's time, so that the run goes on meanwhile
PATIENCE_S = 0.5  # for an object that is blurred or covered just now


class Chase:
    """Tracks through the pictures that were shown since. Only its result is recorded, as a plain `follow`."""

    def __init__(self, boxes: Sequence[Box], number: int, shown: ShownPictures) -> None:
        pictures = shown.since(number)
        if not pictures or pictures[0].frame != number:
            raise InputError(f"the picture of frame {number} is no longer kept; draw the box again")
        image = decode_image(pictures[0].jpeg, f"frame {number}")
        zoom, self._size = image.shape[1] / pictures[0].width, image.shape[1::-1]
        self._trackers = [
            tracker_on(image, clip_box([zoom * side for side in box], image.shape)) for box in boxes
        ]
        self._shown, self._reached = shown, number
        self._lost_at: float | None = None

    def boxes_on(self, frame: Frame) -> list[Box] | None:
        """None until it has caught up."""
        deadline = time.perf_counter() + BUDGET_S
        for picture in self._shown.since(self._reached + 1):
            if time.perf_counter() > deadline:
                return None
            image, self._reached = decode_image(picture.jpeg, f"frame {picture.frame}"), picture.frame
            for tracker in self._trackers:
                tracker.update(image)
        image, self._reached = as_image(cv2.resize(frame.pixels, self._size)), frame.number
        found = [tracker.update(image)[0] for tracker in self._trackers]
        if all(found):
            zoom = frame.pixels.shape[1] / self._size[0]
            return [
                (zoom * x, zoom * y, zoom * w, zoom * h) for x, y, w, h in (t.box for t in self._trackers)
            ]
        self._lost_at = frame.t if self._lost_at is None else self._lost_at
        if frame.t > self._lost_at + PATIENCE_S:
            raise InputError("what it held has since been lost; draw the box again")
        return None
