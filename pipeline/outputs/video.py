"""The frames with overlays, as H.264 in which each keeps its own timestamp."""

from fractions import Fraction
from pathlib import Path

import av
from av.video.reformatter import Colorspace

from mien.pipeline.messages.packet import Packet
from mien.pipeline.outputs.overlay import draw_states

CLOCK_HZ = 90_000
LEAST_WIDTH = 320  # a smaller frame is enlarged, or the text would cover it


class VideoFile:
    """Holds one picture back, since a frame lasts until the next one's time."""

    def __init__(self, path: Path) -> None:
        self._container = av.open(str(path.resolve()), "w", format="mp4")
        options = {"preset": "superfast", "tune": "zerolatency", "crf": "21"}
        self._stream = self._container.add_stream("libx264", options=options)
        self._stream.time_base = self._stream.codec_context.time_base = Fraction(1, CLOCK_HZ)
        self._stream.codec_context.colorspace = Colorspace.ITU601  # what the conversion from BGR uses
        self._origin: float | None = None
        self._tick, self._duration = -1, CLOCK_HZ // 30
        self._held: list[av.Packet] = []

    def write(self, packet: Packet) -> None:
        frame, stream = packet.frame, self._stream
        if frame is None:
            return
        if self._origin is None:
            self._origin = frame.t
            height, width = frame.pixels.shape[:2]
            zoom = -(-LEAST_WIDTH // width)
            stream.width, stream.height = (side * zoom + side * zoom % 2 for side in (width, height))
        canvas = draw_states(frame.pixels, packet.states, (stream.width, stream.height))
        picture = av.VideoFrame.from_ndarray(canvas, "bgr24")
        tick = max(round((frame.t - self._origin) * CLOCK_HZ), self._tick + 1)
        if self._held:
            self._duration = tick - self._tick
            self._release()
        picture.pts = self._tick = tick
        self._held = stream.encode(picture)

    def close(self) -> None:
        with self._container:
            self._held += self._stream.encode(None)
            self._release()

    def _release(self) -> None:
        for coded in self._held:
            coded.duration = self._duration
            self._container.mux(coded)
