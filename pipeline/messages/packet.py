"""What travels from stage to stage."""

import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import cv2

from mien.pipeline.messages.wire import Map, Message
from mien.stages.image import Image, decode_image

if TYPE_CHECKING:
    from mien.pipeline.recording.writer import Recorder


@dataclass(slots=True)
class Frame:
    """A picture as pixels, as the bytes of an image file, or both; the bytes then decode to those pixels."""

    number: int
    t: float
    image: Image | None = None
    encoded: bytes | None = None
    unix_time: float = field(default_factory=time.time)
    arrived: float = field(default_factory=time.perf_counter)
    dropped: int = 0  # since the run began
    commands: list[Map] = field(default_factory=list)

    @property
    def pixels(self) -> Image:
        if self.image is None:
            self.image = decode_image(self.encoded or b"", f"frame {self.number}")
        return self.image

    @property
    def is_jpeg(self) -> bool:
        return self.encoded is not None and self.encoded.startswith(b"\xff\xd8")

    def as_jpeg(self, quality: int) -> bytes:
        return self.encoded if self.encoded and self.is_jpeg else encode_jpeg(self.pixels, quality)


def encode_jpeg(image: Image, quality: int) -> bytes:
    return cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, quality))[1].tobytes()


@dataclass(slots=True)
class Packet:
    """A frame and all that the stages have made of it. Without a frame it carries news, or keeps time."""

    frame: Frame | None = None
    messages: list[Message] = field(default_factory=list)
    states: list[Map] = field(default_factory=list)  # one for each slot
    follow: Map | None = None  # the command that makes every stage start afresh on this frame
    started: list[int] = field(default_factory=list)  # slots that begin a new track
    stage_ms: dict[str, float] = field(default_factory=dict)
    recorder: "Recorder | None" = None
