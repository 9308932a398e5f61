"""Videos of known motion."""

from fractions import Fraction
from functools import cache

import av
import cv2
import numpy as np

BOX = (120, 80, 64, 64)
BOX_OPTION = "120,80,64,64"


def _texture(seed, height, width, blur):
    noise = np.random.default_rng(seed).normal(size=(height, width, 3)).astype(np.float32)
    smooth = cv2.GaussianBlur(noise, (0, 0), blur)
    return smooth / smooth.std()


@cache
def _layers():
    patch = np.zeros((240, 320, 4), np.float32)
    x, y, w, h = BOX
    patch[y : y + h, x : x + w] = np.dstack([150 + 45 * _texture(1, h, w, 2.5), np.ones((h, w), np.float32)])
    return 80 + 8 * _texture(2, 240, 320, 8), patch


def sway(t):
    return 12 * np.sin(2 * np.pi * 1.5 * t)


def object_frame(t):
    """A textured square that starts at BOX and sways sideways at 1.5 Hz."""
    background, patch = _layers()
    moved = cv2.warpAffine(patch, np.float32([[1, 0, sway(t)], [0, 1, 0]]), (320, 240))
    noise = np.random.default_rng(round(t * 1000)).normal(0, 1.5, (240, 320, 1))
    return np.clip(moved[..., :3] + (1 - moved[..., 3:]) * background + noise, 0, 255).astype(np.uint8)


def object_pairs(count, fps=30):
    return [(number / fps, object_frame(number / fps)) for number in range(count)]


@cache
def _model():
    from mien.stages.aam import DEFAULT_MODEL, Model

    return Model.load(DEFAULT_MODEL)


def face_frame(t, centres=((160, 120),), size=(320, 240)):
    canvas = np.full((size[1], size[0], 3), 90, np.uint8)
    for x, y in centres:
        _model().render(_model().appearance_at(yaw=sway(t) / 2), canvas, (x + sway(t) / 2, y), 110)
    return canvas


def face_pairs(count):
    return [(number / 30, face_frame(number / 30)) for number in range(count)]


def write_video(path, pairs, codec="libx264", rotation=0, crf=14, **container_options):
    with av.open(str(path), "w", options=container_options) as container:
        stream = container.add_stream(
            codec, rate=30, options={"crf": str(crf), "preset": "veryfast"} if codec == "libx264" else {}
        )
        stream.height, stream.width = pairs[0][1].shape[:2]
        if path.suffix != ".avi":
            stream.codec_context.time_base = Fraction(1, 3000)
        if rotation:
            stream.set_display_rotation(rotation)
        for number, (t, image) in enumerate(pairs):
            picture = av.VideoFrame.from_ndarray(image, "bgr24")
            picture.pts = number if path.suffix == ".avi" else round(t * 3000)
            container.mux(stream.encode(picture))
        container.mux(stream.encode(None))
    return path


def jpeg(image, quality=95):
    return cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, quality))[1].tobytes()


def still_scene(image):
    """Pictures for a camera. They differ, since one that repeats a picture counts as stalled."""
    return [jpeg(image, quality) for quality in (95, 96)]
