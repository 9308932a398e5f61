"""What travels from step to step."""

import time
from dataclasses import dataclass, field

import cv2

from mien.pipeline.messages.coded import Coded
from mien.pipeline.messages.jpeg_metadata import without_metadata
from mien.pipeline.messages.wire import Map, Message
from mien.stages.image import Image, decode_image


class CutShort(Exception):
    """A file ends before it should, or lacks a part. The frames that were read are good."""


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
    extras: list[Map] | None = None  # from a recording: what users' steps returned for each slot
    coded: Coded | None = None  # from a video: its own packets, which decode to these pixels
    has_rate: bool = True  # if not, `t` only counts frames at an assumed rate
    is_repeat: bool = False  # it shows the picture before it again, so it is no new sample
    is_damaged: bool = False  # it is decoded from lost data, so nothing is measured on it

    @property
    def pixels(self) -> Image:
        if self.image is None:
            self.image = decode_image(self.encoded or b"", f"frame {self.number}")
        return self.image

    @property
    def has_picture(self) -> bool:
        """Only a frame from a recording may have none."""
        return self.image is not None or self.encoded is not None

    @property
    def is_jpeg(self) -> bool:
        return self.encoded is not None and self.encoded.startswith(b"\xff\xd8")

    def own_jpeg(self) -> bytes | None:
        """The source's, if it gave one, in the form that may leave the run."""
        return without_metadata(self.encoded) if self.encoded and self.is_jpeg else None

    def as_jpeg(self, quality: int) -> bytes:
        return self.own_jpeg() or encode_jpeg(self.pixels, quality)


def encode_jpeg(image: Image, quality: int) -> bytes:
    return cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, quality))[1].tobytes()


@dataclass(slots=True)
class Packet:
    """A frame and all that the steps have made of it. Without a frame it carries events or a status.

    It is plain data. A step sets the fields under its name, or adds to `states` and `messages`, and never
    changes what is there.
    """

    # capture
    frame: Frame | None = None
    follow: Map | None = None  # the command that makes every step start afresh on this frame
    recording: str | None = None  # the file that it goes into
    stops_recording: bool = False  # by a command, which is answered once the file is closed
    wants_systems: bool = False  # whether anyone takes the `lds` topic
    source: Map = field(default_factory=dict)  # how the source is, for `status`
    is_last: bool = False  # of the run, and without a frame
    # target; like most lists here it has an item for each slot
    targets: list[Map] = field(default_factory=list)
    references: list[Map] = field(default_factory=list)  # the boxes of `--reference`, for all slots
    # face
    faces: list[Map] | None = None
    stand_ins: list[Map | None] | None = None  # faces' own boxes, where the box tracker has not started yet
    started: list[int] = field(default_factory=list)  # the slots that begin a new track
    reboxed: list[int] = field(default_factory=list)  # those whose box jumps, as its tracker starts afresh
    # slots
    states: list[Map] = field(default_factory=list)
    earlier_tracks: list[int] | None = None  # each slot's track number before `follow`, for recordings
    is_resized: bool = False
    # dynamics
    systems: list[Map] | None = None
    # events
    events: list[Map] = field(default_factory=list)
    # publish
    messages: list[Message] = field(default_factory=list)
    stage_ms: dict[str, float] = field(default_factory=dict)
