"""The frames with overlays, as H.264 in which each keeps its own timestamp."""

import os
from fractions import Fraction
from pathlib import Path

import av
from av.video.reformatter import Colorspace

from mien.pipeline.messages.packet import Packet
from mien.pipeline.outputs.overlay import caption_height, draw_states

CLOCK_HZ = 90_000
LEAST_WIDTH = 320  # a smaller frame is enlarged, to make room for its caption
LONGEST_ENLARGED = 4096  # but not past a height that players take
# Written in fragments, so that it plays after a kill or a full disk, and made an ordinary MP4 at the end.
MUXING = {"movflags": "hybrid_fragmented", "frag_duration": "400000", "flush_packets": "1"}


class VideoFile:
    """Holds one picture back, since a frame lasts until the next one's time."""

    def __init__(self, path: Path) -> None:
        self._path, self._whole_bytes, self._has_failed = path, 0, False
        self._container = av.open(str(path.resolve()), "w", format="mp4", options=MUXING)
        options = {"preset": "superfast", "tune": "zerolatency", "crf": "21"}
        self._stream = self._container.add_stream("libx264", options=options)
        self._stream.time_base = self._stream.codec_context.time_base = Fraction(1, CLOCK_HZ)
        self._stream.codec_context.colorspace = Colorspace.ITU601  # what the conversion from BGR uses
        self._origin: float | None = None
        self._tick, self._duration = -1, CLOCK_HZ // 30
        self._held: list[av.Packet] = []

    def write(self, packet: Packet) -> None:
        frame, stream = packet.frame, self._stream
        if frame is None or not frame.has_picture:
            return
        if self._origin is None:
            self._origin = frame.t
            height, width = frame.pixels.shape[:2]
            zoom = max(1, min(-(-LEAST_WIDTH // width), LONGEST_ENLARGED // height))
            self._size = width * zoom + width * zoom % 2, height * zoom + height * zoom % 2
            self._caption = caption_height(self._size, packet.states)
            stream.width, stream.height = self._size[0], self._size[1] + self._caption
        canvas = draw_states(frame.pixels, packet.states, self._size, self._caption)
        picture = av.VideoFrame.from_ndarray(canvas, "bgr24")
        tick = max(round((frame.t - self._origin) * CLOCK_HZ), self._tick + 1)
        if self._held:
            self._duration = tick - self._tick
            self._release()
        picture.pts = self._tick = tick
        self._held = stream.encode(picture)

    def close(self) -> None:
        try:
            with self._container:
                self._held += self._stream.encode(None)
                self._release()
        except OSError:
            self._has_failed = True
            raise
        finally:
            if self._has_failed:  # half a fragment would be an error in every player
                os.truncate(self._path, self._whole_bytes)

    def _release(self) -> None:
        held, self._held = self._held, []
        for coded in () if self._has_failed else held:
            coded.duration = self._duration
            self._has_failed = True
            self._container.mux(coded)
            self._has_failed, self._whole_bytes = False, self._path.stat().st_size
