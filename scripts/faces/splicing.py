"""Splices clips of single people into scenes whose identities are known: crossings, and poor cameras."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from mien.stages.aam import FaceTracker, Model

Clip = list[np.ndarray]
HEAD_WIDTH, HEAD_HEIGHT, FACE_WIDTH = 190, 240, 90  # of a cut-out, in pixels
STAGE_WIDTH, MARGIN = 640, 100


def dim(video: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """As a small sensor gives it in a dark room."""
    rng = np.random.default_rng(0)
    for frame in video:
        small = cv2.resize(frame, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        noise = rng.standard_normal(small.shape, np.float32)
        yield cv2.addWeighted(small, 0.2, noise, 5, 0, dtype=cv2.CV_8U)


def cut_out(model: Model, clip: Clip) -> Clip:
    """The head, at one size and place for every person, so that nothing but their looks tells them apart."""
    face = FaceTracker(model).update(clip[0])
    assert face
    zoom, (x, y) = FACE_WIDTH / face.box[2], face.points.mean(axis=0)
    matrix = np.array([[zoom, 0, HEAD_WIDTH / 2 - zoom * x], [0, zoom, HEAD_HEIGHT / 2 - zoom * y]])
    size = HEAD_WIDTH, HEAD_HEIGHT
    return [cv2.warpAffine(frame, matrix, size, borderMode=cv2.BORDER_REPLICATE) for frame in clip]


def _outline() -> np.ndarray:
    """(HEAD_HEIGHT, HEAD_WIDTH, 1) bool: a head on its shoulders."""
    y, x = (np.indices((HEAD_HEIGHT, HEAD_WIDTH)) - [[[HEAD_HEIGHT / 2]], [[HEAD_WIDTH / 2]]]) / FACE_WIDTH
    return ((np.hypot(x / 0.68, (y + 0.25) / 0.92) < 1) | (y > 0.55 + 0.3 * abs(x)))[:, :, None]


def room(width: int) -> np.ndarray:
    blotches = np.random.default_rng(0).uniform(60, 180, (HEAD_HEIGHT // 20, width // 20, 3))
    return cv2.resize(blotches.astype(np.uint8), (width, HEAD_HEIGHT), interpolation=cv2.INTER_CUBIC)


def in_room(heads: Clip) -> Clip:
    """A cut-out before the wall that all share."""
    outline, wall = _outline(), room(HEAD_WIDTH)
    return [np.where(outline, head, wall) for head in heads]


def crossing(behind: Clip, front: Clip, speed: int) -> Iterator[tuple[np.ndarray, tuple[int, int]]]:
    """Two cut-outs change sides, at so many pixels a frame each. Gives each frame, and where they are."""
    outline, wall, half = _outline(), room(STAGE_WIDTH), HEAD_WIDTH // 2
    for number, x in enumerate(range(MARGIN, STAGE_WIDTH - MARGIN, speed)):
        frame, places = wall.copy(), (x, STAGE_WIDTH - x)
        for clip, place in zip((behind, front), places, strict=True):
            turn = number % (2 * len(clip) - 2)  # to and fro, so that the clip has no cut
            head = clip[min(turn, 2 * len(clip) - 2 - turn)]
            np.copyto(frame[:, place - half : place + half], head, where=outline)
        yield frame, places
