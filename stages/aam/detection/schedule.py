"""Decides where a frame is searched for new faces: soon where the scene has changed, and seldom elsewhere."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from mien.stages.aam.detection.proposal import CELL, FACE, WINDOW
from mien.stages.aam.detection.tiling import (
    FINEST_PITCH,
    OVERLAP,
    SHARE_AREA,
    SLACK,
    USUAL_SHARES,
    Tile,
    shares,
)
from mien.stages.aam.pose import Pose
from mien.stages.image import Image
from mien.stages.kernels.jit import kernel

BLOCK = 16  # pixels; the smallest face covers several
ROW_STEP = 4  # between the rows that give a block's mean
# A block has changed once its mean has moved by so many grey levels, plus this share of itself.
LEAST_CHANGE, CHANGE_SHARE = 1.5, 0.04
STIRRED = 0.15  # of a face's area, which must have changed in a tile; a lamp or a clock is less
LOOKS = 4  # searches after each change, one for each shift of the detector's grid
IDLE = 20  # periods between the searches of a whole tile, changed or not
USUAL_AREA = 640 * 480
NEVER = -(1 << 30)


class Errand(NamedTuple):
    """A tile to search now, for faces on what has changed after the frame `since`."""

    tile: Tile
    since: int
    visits: int  # before this one


class _Beat:
    """One tile, the least frames between its searches, and when it was searched."""

    def __init__(self, tile: Tile, period: float) -> None:
        self.tile, self.period = tile, period
        self.searches = deque([NEVER] * LOOKS, maxlen=LOOKS)
        self.searched_whole = NEVER
        self.visits = 0


class Lookout:
    """For frames of one size. It counts frames, not time, so a recording is searched alike."""

    def __init__(self, height: int, width: int) -> None:
        self.size = height, width
        # The work grows with a frame's side, and so more slowly than that of decoding it.
        self.zoom = max(math.sqrt(height * width / USUAL_AREA), 1)
        tiles = [tile for group in shares(height, width) for tile in group]
        # Faces that are small for their frame take most of the work, and wait longer in proportion.
        self._beats = [
            _Beat(tile, USUAL_SHARES * max(self.zoom * FINEST_PITCH / tile.pitch, 1)) for tile in tiles
        ]
        self._means = np.full((height // BLOCK, width // BLOCK), -255, np.float32)
        self._changed_at = np.zeros(self._means.shape, np.int64)
        self._now = self._last_change = 0

    def errands(self, image: Image) -> list[Errand]:
        """This frame's share of the search, the most overdue first."""
        now = self._now = self._now + 1
        if note_changes(image, self._means, self._changed_at, now):
            self._last_change = now
        due = []
        for beat in self._beats:
            if (waited := (now - beat.searches[-1]) / beat.period) < 1:
                continue
            if now - beat.searched_whole >= IDLE * beat.period:
                due.append((waited, beat, beat.tile, NEVER))
            elif self._last_change > (since := beat.searches[0]) and (part := self._part(beat.tile, since)):
                due.append((waited, beat, part, since))
        errands: list[Errand] = []
        budget = SLACK * SHARE_AREA * self.zoom
        for _, beat, tile, since in sorted(due, key=lambda each: -each[0]):
            if tile.cost <= budget or not errands:
                budget -= tile.cost
                errands.append(Errand(tile, since, beat.visits))
                beat.visits += 1
                beat.searches.append(now)
                beat.searched_whole = now if since == NEVER else beat.searched_whole
        return errands

    def has_changed(self, pose: Pose, since: int) -> bool:
        """Whether a face would lie on any change after that frame."""
        return since == NEVER or bool((self._changed_at[_blocks_of(pose)] > since).any())

    def stir(self, pose: Pose) -> None:
        """Keep looking where a face is, however still."""
        self._changed_at[_blocks_of(pose)] = self._last_change = self._now + 1

    def _part(self, tile: Tile, since: int) -> Tile | None:
        """As much of a tile as holds the faces that lie on its changes, if those could be a face."""
        half = tile.pitch * complex(tile.width, tile.height) / 2
        rows, columns = _blocks(tile.centre - half, tile.centre + half)
        count, left, top, right, bottom = bounds_of_changes(
            self._changed_at, rows.start, rows.stop, columns.start, columns.stop, since
        )
        if count * BLOCK**2 < STIRRED * (FACE * tile.pitch) ** 2:
            return None
        x, across = _narrowed(tile.centre.real, tile.width, tile.pitch, left, right)
        y, down = _narrowed(tile.centre.imag, tile.height, tile.pitch, top, bottom)
        return Tile(complex(x, y), tile.pitch, down, across)


def _narrowed(middle: float, side: int, pitch: float, first: int, end: int) -> tuple[float, int]:
    """The middle and side of a tile along one axis, cut down to these blocks and a window round them."""
    low = max(first * BLOCK - OVERLAP * pitch, middle - side * pitch / 2)
    high = min(end * BLOCK + OVERLAP * pitch, middle + side * pitch / 2)
    return (low + high) / 2, min(max(8 * math.ceil((high - low) / pitch / 8), CELL * WINDOW + 16), side)


def _blocks(corner: complex, opposite: complex) -> tuple[slice, slice]:
    left, top, right, bottom = (
        max(int(each // BLOCK), 0) for each in (corner.real, corner.imag, opposite.real, opposite.imag)
    )
    return slice(top, bottom + 1), slice(left, right + 1)


def _blocks_of(pose: Pose) -> tuple[slice, slice]:
    half = abs(pose.scale) * (1 + 1j) / 2
    return _blocks(pose.centre - half, pose.centre + half)


@kernel
def note_changes(image: np.ndarray, means: np.ndarray, changed_at: np.ndarray, now: int) -> bool:
    """Stamp each block that differs from its mean at its last change, so that slow changes add up too."""
    run = BLOCK * image.shape[2]
    flat, has_any = image.reshape(len(image), -1), False
    line = np.empty(means.shape[1] * run, np.uint16)
    for y in range(len(means)):
        for i in range(len(line)):
            line[i] = 0
        for row in range(y * BLOCK + ROW_STEP // 2, (y + 1) * BLOCK, ROW_STEP):
            pixels = flat[row]
            for i in range(len(line)):
                line[i] += pixels[i]
        for x in range(means.shape[1]):
            total, part = np.uint32(0), line[x * run :]
            for i in range(run):
                total = np.uint32(total + part[i])
            mean = total / (run * (BLOCK // ROW_STEP))
            if abs(mean - means[y, x]) > LEAST_CHANGE + CHANGE_SHARE * mean:
                means[y, x], changed_at[y, x], has_any = mean, now, True
    return has_any


@kernel
def bounds_of_changes(
    changed_at: np.ndarray, top: int, bottom: int, left: int, right: int, since: int
) -> tuple[int, int, int, int, int]:
    """How many of these blocks have changed after `since`, and their left, top, right and bottom."""
    count, first_x, first_y, end_x, end_y = 0, right, bottom, 0, 0
    for y in range(top, min(bottom, changed_at.shape[0])):
        for x in range(left, min(right, changed_at.shape[1])):
            if changed_at[y, x] > since:
                count += 1
                first_x, first_y, end_x, end_y = min(first_x, x), min(first_y, y), max(end_x, x + 1), y + 1
    return count, first_x, first_y, end_x, end_y
