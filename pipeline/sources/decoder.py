"""From compressed packets to pictures as a player shows them. It knows of no file, stream or clock."""

from collections import deque
from collections.abc import Sequence
from fractions import Fraction

import av
import cv2
import numpy as np
from av.video.codeccontext import VideoCodecContext
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream

from mien.stages.image import MAX_SIDE, Image, ImageReader, check_size

# The first two columns of a display matrix's first two rows: (x, y) is shown at (a x + c y, b x + d y).
Matrix = Sequence[int]
UPRIGHT = (1, 0, 0, 1)
LARGE_BLOCK_BYTES = 31 << 20  # glibc takes no notice of one over 32 MiB
MAX_HELD = 32  # packets inside a decoder: one for each thread, and those that it reorders


class Decoder:
    """Give it packets from any key frame on. Only the pictures that are wanted need go through `show`.

    `aspect` is the shape of a pixel, where the container overrules the codec. `prompt` gives each picture as
    soon as it can be, for a live stream; otherwise several frames are decoded at once.
    """

    def __init__(self, context: VideoCodecContext, aspect: Fraction | None, prompt: bool) -> None:
        self.context, self.aspect = context, aspect
        self.matrix: Matrix = UPRIGHT  # a stream may state it only once
        self.errors = 0
        context.thread_type = "SLICE" if prompt else "AUTO"
        # Refuses a huge picture by its header, before memory is taken for it.
        context.options = {"max_pixels": str(MAX_SIDE * MAX_SIDE)}
        # glibc gives freed pictures back to the system, and faulting their pages in again takes longer than
        # converting them. It keeps twice the largest block yet freed (see mallopt), so free one.
        np.empty(LARGE_BLOCK_BYTES, np.uint8)
        self._reformatter, self._reader = VideoReformatter(), ImageReader()
        self._keys: deque[av.Packet] = deque(maxlen=MAX_HELD)  # until one of them has given a picture
        self._good_key: av.Packet | None = None

    @classmethod
    def of(cls, video: VideoStream, prompt: bool) -> "Decoder":
        context, aspect = video.codec_context, video.sample_aspect_ratio
        return cls(context, None if aspect == context.sample_aspect_ratio else aspect, prompt)

    def decode(self, packet: av.Packet | None) -> list[av.VideoFrame]:
        """The pictures that are now ready, in the order of showing. A bad packet counts in `errors`."""
        if packet is not None and packet.is_keyframe and self._good_key is None:
            self._keys.append(packet)
        try:
            pictures = self.context.decode(packet)
        except av.FFmpegError:
            self.errors += 1
            return []
        for picture in pictures:
            if self._good_key is None and not picture.is_corrupt:
                self._good_key = next((each for each in self._keys if each.pts == picture.pts), None)
            if stated := picture.side_data.get("DISPLAYMATRIX"):
                self.matrix = np.frombuffer(stated, np.int32)[[0, 1, 3, 4]].tolist()
        return pictures

    def drain(self, is_cut: bool = False) -> list[av.VideoFrame]:
        """The pictures that are still held at the end. The packets must have had a `pts`."""
        pictures = []
        if self._good_key is not None and (is_cut or self.errors):
            # PyAV gives up draining at the first error, and loses the pictures behind it. Copies of a good
            # key frame push any errors out first. They have no `pts`, which tells their pictures apart.
            padding = av.Packet(bytes(self._good_key))
            for _ in range(self.context.thread_count):
                pictures += self.decode(padding)
        return [each for each in pictures + self.decode(None) if each.pts is not None]

    def restart(self) -> None:
        """Forget all packets so far, to go on at another key frame."""
        self.context.flush_buffers()

    def show(self, picture: av.VideoFrame) -> Image:
        """BGR by the stream's own colour matrix and range, with square pixels, turned and mirrored."""
        aspect = self.aspect or self.context.sample_aspect_ratio or 1
        size = picture.width if aspect == 1 else round(picture.width * aspect), picture.height
        check_size(*size)
        # Sensors put 10 or 12 bits in 16, which only the reader's scale brings out.
        layout = "gray16le" if picture.format.name.startswith("gray16") else "bgr24"
        converted = self._reformatter.reformat(picture, format=layout, threads=1)
        pixels: np.ndarray = converted.to_ndarray()
        if size[0] != picture.width:  # FFmpeg's conversion is fast only while it does not scale
            pixels = cv2.resize(pixels, size)
        elif converted is picture:  # the decoder still refers to it
            pixels = pixels.copy()
        return self._reader.convert(_oriented(pixels, self.matrix))


def _oriented(pixels: np.ndarray, matrix: Matrix) -> np.ndarray:
    """By the nearest of the eight turns and mirrorings."""
    a, b, c, d = matrix
    if abs(b) + abs(c) > abs(a) + abs(d):
        pixels = cv2.rotate(pixels, cv2.ROTATE_90_CLOCKWISE if b > 0 else cv2.ROTATE_90_COUNTERCLOCKWISE)
        return cv2.flip(pixels, 1) if b * c > 0 else pixels
    if a < 0 or d < 0:
        return cv2.flip(pixels, -1 if a < 0 and d < 0 else int(a < 0))
    return pixels
