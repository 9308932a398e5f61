"""Video whose every frame shows its own number, and reading it with no tracking."""

from contextlib import closing, suppress
from fractions import Fraction

import av
import cv2
import numpy as np

from mien.configs.loading import load_config
from mien.pipeline.messages.packet import CutShort
from mien.pipeline.sources.opening import open_source
from mien.pipeline.sources.reading import Reading

BITS, CELL = 10, 16
RATE = 60
GROUP = 20  # frames from one key frame to the next
X264 = {"preset": "veryfast", "crf": "18", "x264-params": "scenecut=0:b-adapt=0"}
TEXTURE = cv2.resize(np.random.default_rng(0).integers(0, 255, (12, 20, 3), np.uint8), (BITS * CELL, 96))
OPTIONS = {
    "libx264": X264,
    "libx265": {"preset": "ultrafast", "x265-params": "log-level=none:pools=1"},
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8"},
}


def picture(number):
    """The number as bars, over a texture that slides."""
    image = np.roll(TEXTURE, number, axis=1)
    image[:CELL] = np.repeat(255 * (number >> np.arange(BITS) & 1), CELL)[:, None]
    return image


def number_on(image):
    return int((image[CELL // 2, CELL // 2 :: CELL, 0] > 127) @ (1 << np.arange(BITS)))


def write(path, count=120, codec="libx264", b_frames=3, first=0, encoder=(), prepare=None, **options):
    """`prepare` may change the stream before its first frame."""
    with av.open(str(path), "w", options.pop("format", None), options) as container:
        stream = container.add_stream(codec, RATE, OPTIONS.get(codec, {}) | dict(encoder))
        stream.width, stream.height, stream.gop_size = BITS * CELL, 96, GROUP
        stream.thread_count = 1  # the same bytes on every machine
        stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        stream.max_b_frames = b_frames if codec in ("libx264", "libx265", "mpeg4", "mpeg2video") else 0
        if prepare:
            prepare(stream)
        reformatter = av.video.reformatter.VideoReformatter()
        for number in range(count):
            frame = av.VideoFrame.from_ndarray(picture(first + number), "bgr24")
            frame = reformatter.reformat(frame, format=stream.pix_fmt, threads=1)
            frame.pts, frame.time_base = number, Fraction(1, RATE)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def remux(path, to, change, **options):
    """`change(serial, packet)` edits a packet, or returns False to leave it out."""
    with av.open(str(path)) as old, av.open(str(to), "w", options=options) as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for serial, packet in enumerate(old.demux(video=0)):
            if packet.size and change(serial, packet) is not False:
                packet.stream = stream
                new.mux(packet)
    return to


def positions(path):
    with av.open(str(path)) as container:
        return [packet.pos for packet in container.demux(video=0) if packet.size]


def opened(spec, capture=(), **reading):
    settings = load_config({"capture": dict(capture)}).capture
    return closing(open_source(spec, settings, None, Reading(**reading)))


def read(spec, capture=(), **reading):
    """A finite source's frames, and the source after them."""
    frames = []
    with opened(spec, capture, **reading) as source, suppress(CutShort):
        assert not source.is_live
        frames.extend(source)
    return frames, source


def assert_true_to(frames, numbers, rate=RATE, within_s=0.001):
    """They are those frames, each under its own number and time."""
    assert [number_on(each.pixels) for each in frames] == list(numbers)
    assert [each.number for each in frames] == list(numbers)
    np.testing.assert_allclose([each.t for each in frames], np.array(numbers) / rate, atol=within_s)
