"""How a user wants a source read: at what rate, which part of it, and which way up."""

import math
from dataclasses import dataclass, replace

import cv2

from mien.pipeline.messages.coded import turned
from mien.pipeline.messages.packet import Frame
from mien.pipeline.options import Tracking
from mien.stages.image import as_image

TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


@dataclass(frozen=True)
class Reading:
    """The options of the same names. The part holds the frames with start <= t < end."""

    fps: float | None = None
    start: float | None = None
    end: float | None = None
    rotate: int | None = None

    @classmethod
    def of(cls, options: Tracking) -> "Reading":
        return cls(options.fps, options.start, options.end, options.rotate)

    @property
    def is_part(self) -> bool:
        return bool(self.start or self.end)

    def is_early(self, t: float) -> bool:
        return t < (self.start or 0)

    def is_past(self, t: float) -> bool:
        return self.end is not None and t >= self.end

    def count(self, total: int | None, rate: float | None) -> int | None:
        """About how many of `total` frames are in the part."""
        if not (total and rate and self.is_part):
            return None if self.is_part else total
        return max(round(min(total, (self.end or math.inf) * rate) - (self.start or 0) * rate), 1)

    def turned(self, frame: Frame) -> Frame:
        if not self.rotate:
            return frame
        image = as_image(cv2.rotate(frame.pixels, TURNS[self.rotate]))
        return replace(
            frame, image=image, encoded=None, coded=frame.coded and turned(frame.coded, self.rotate)
        )


WHOLE = Reading()
