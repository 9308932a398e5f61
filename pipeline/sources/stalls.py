"""Evidence that a frame repeats the one before it: the picture stands still in the middle of a motion.

Lossy coding makes a repeat differ a little, and a still scene makes a new frame differ as little. So only
motion tells them apart, and a frame with none around it gets no verdict.
"""

import math
from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from mien.pipeline.messages.packet import Frame
from mien.stages.image import Image

LONGEST_STALL = 5  # frames, as from 10 pictures a second in 60
LEAST_MOVE = 12  # grey levels in some cell of the thumbnail. Codecs change a still scene by less
STILL_SHARE = 0.3  # of the moves on both sides: a smaller change is no move
ONWARD = 0.9  # of the larger move: the least that both together change the picture, if it does not turn back
LEAST_STRIDE, MOST_SAMPLES = 4, 320  # pixels between a thumbnail's samples, and samples along its longer side
NEAR = 24  # pixels around a move's strongest cell that are looked at in full
NEIGHBOURS = np.ones((3, 3), np.uint8)


class Stall(NamedTuple):
    repeats: range  # their frame numbers. The frames on both sides show new pictures
    is_abrupt: bool  # both moves exceed a pixel, so it is not slow motion that was rounded to whole pixels
    change: float  # the most by which a repeat differs, which is the codec's noise


class _Seen(NamedTuple):
    image: Image
    thumbnail: np.ndarray
    change: float  # since the frame before
    move: float  # the same, but 0 if it may be the codec's own doing


class StallFinder:
    def __init__(self) -> None:
        self._seen: deque[_Seen] = deque()  # from two frames before the undecided ones
        self._changes: deque[float] = deque(maxlen=LONGEST_STALL + 3)
        self._number, self._was_key = -1, False
        self.change = 0.0  # from the frame before to the newest, in grey levels
        self.has_moved = False  # whether the newest frame surely shows a new picture
        self.undecided = 0  # how many of the newest frames may yet prove to be a stall
        self._skipped: deque[Frame] = deque(maxlen=2)  # a stall is judged by the two frames before it
        self._rows: Image = np.empty(0, np.uint8)  # of the last frame given to `skips`
        self._rows_change = math.inf

    def skips(self, frame: Frame) -> bool:
        """A cheap first test on a few rows: a stall begins only where their change drops.

        A frame that is not skipped must go to `add`.
        """
        last, last_change = self._rows, self._rows_change
        self._rows = rows = frame.pixels[:: 2 * _stride(frame.pixels)]
        self._rows_change = change = _difference(last, rows) if last.shape == rows.shape else math.inf
        if self.undecided or last_change >= max(LEAST_MOVE, change / (2 * STILL_SHARE)):
            return False
        self._skipped.append(frame)
        return True

    def add(self, frame: Frame) -> Stall | None:
        """The stall that this frame ends, if any."""
        while self._skipped:
            self._examine(self._skipped.popleft())
        return self._examine(frame)

    def _examine(self, frame: Frame) -> Stall | None:
        seen, image = self._seen, frame.pixels
        if seen and (
            frame.number != self._number + 1 or frame.is_damaged or image.shape != seen[-1].image.shape
        ):
            seen.clear()
        thumbnail = _thumbnail(image)
        self.change = change = _difference(thumbnail, seen[-1].thumbnail) if seen else 0
        # A key frame draws even a still scene anew, unless every frame is one.
        is_key = frame.coded is not None and frame.coded["serial"] == frame.coded["entry"]
        move = change if change >= LEAST_MOVE and (self._was_key or not is_key) else 0
        self._number, self._was_key = frame.number, is_key
        seen.append(_Seen(image, thumbnail, change, move))
        self._changes.append(change)
        self.has_moved = move > 0 and move >= 2 * STILL_SHARE * max(self._changes)
        length = self.undecided if len(seen) > 1 else 0
        stall = self._stall() if length and move else None
        if not stall and 0 < length < LONGEST_STALL and change < STILL_SHARE * seen[-2 - length].move:
            self.undecided += 1
        else:
            self.undecided = int(len(seen) > 1 and change < STILL_SHARE * seen[-2].move)
        while len(seen) > self.undecided + 2:
            seen.popleft()
        return stall

    def _stall(self) -> Stall | None:
        earlier, before, *still, after = self._seen
        change = max(each.change for each in still)
        if change >= STILL_SHARE * min(before.move, after.move):
            return None
        # A swing also stands still where it turns, but then it comes back to where it was.
        pairs = (earlier, after), (earlier, before), (still[-1], after)
        whole, *parts = (cv2.norm(old.thumbnail, new.thumbnail, cv2.NORM_L2) for old, new in pairs)
        if whole < ONWARD * max(parts):
            return None
        # Something small may have moved between the thumbnail's samples.
        crops = _where_moved(earlier, before), _where_moved(still[-1], after)
        if _difference(before.image, still[-1].image) >= 2 * STILL_SHARE * min(
            _difference(*c) for c in crops
        ):
            return None
        repeats = range(self._number - len(still), self._number)
        return Stall(repeats, all(_exceeds_a_pixel(*each) for each in crops), change)


def _stride(image: Image) -> int:
    return max(LEAST_STRIDE, max(image.shape) // MOST_SAMPLES)


def _thumbnail(image: Image) -> np.ndarray:
    """Each cell is the mean of four samples. Reading every pixel would cost as much as tracking."""
    height, width, _ = image.shape
    cell = 2 * _stride(image)
    size = max(width // cell, 1), max(height // cell, 1)
    samples = cv2.resize(image, (2 * size[0], 2 * size[1]), interpolation=cv2.INTER_NEAREST)
    return cv2.resize(samples, size, interpolation=cv2.INTER_AREA)


def _difference(one: np.ndarray, other: np.ndarray) -> float:
    return cv2.norm(one, other, cv2.NORM_INF)


def _where_moved(old: _Seen, new: _Seen) -> tuple[Image, Image]:
    """Both pictures around the place where they differ most."""
    change = cv2.absdiff(old.thumbnail, new.thumbnail)
    cell = np.unravel_index(change.argmax(), change.shape)
    y, x = (int((cell[axis] + 0.5) * new.image.shape[axis] / change.shape[axis]) for axis in (0, 1))
    near = np.s_[max(y - NEAR, 0) : y + NEAR, max(x - NEAR, 0) : x + NEAR]
    return old.image[near], new.image[near]


def _exceeds_a_pixel(old: Image, new: Image) -> bool:
    """After a shift of one pixel or less, each value lies between those of its old neighbours."""
    over = cv2.subtract(new, cv2.dilate(old, NEIGHBOURS))
    under = cv2.subtract(cv2.erode(old, NEIGHBOURS), new)
    return bool(cv2.max(over, under)[1:-1, 1:-1].max() >= LEAST_MOVE)
