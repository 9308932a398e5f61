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
LEAST_CHANGED_AREA = 0.15  # of a face's area, which must change in a tile; a lamp or a clock is less
SEARCHES_PER_CHANGE = 4  # searches after each change, one for each shift of the detector's grid
IDLE = 20  # after this many periods a whole tile is searched, changed or not
USUAL_AREA = 640 * 480
NEVER = -(1 << 30)


class SearchJob(NamedTuple):
    """A tile to search now. Only faces that overlap a change after the frame `since` count."""

    tile: Tile
    since: int
    visits: int  # earlier searches of this tile


class _TileState:
    """One tile, the least frames between its searches, and when it was searched."""

    def __init__(self, tile: Tile, period: float) -> None:
        self.tile, self.period = tile, period
        self.searches = deque([NEVER] * SEARCHES_PER_CHANGE, maxlen=SEARCHES_PER_CHANGE)
        self.searched_whole = NEVER
        self.visits = 0


class SearchSchedule:
    """For frames of one size. It counts frames, not time, so a replay makes the same searches."""

    def __init__(self, height: int, width: int) -> None:
        self.size = height, width
        # The work grows with a frame's side, and so more slowly than that of decoding it.
        self.zoom = max(math.sqrt(height * width / USUAL_AREA), 1)
        tiles = [tile for group in shares(height, width) for tile in group]
        # Faces that are small for their frame take most of the work, and wait longer in proportion.
        self._states = [
            _TileState(tile, USUAL_SHARES * max(self.zoom * FINEST_PITCH / tile.pitch, 1)) for tile in tiles
        ]
        self._means = np.full((height // BLOCK, width // BLOCK), -255, np.float32)
        self._changed_at = np.zeros(self._means.shape, np.int64)
        self._now = self._last_change = 0

    def jobs(self, image: Image) -> list[SearchJob]:
        """This frame's share of the search, the most overdue first."""
        now = self._now = self._now + 1
        if note_changes(image, self._means, self._changed_at, now):
            self._last_change = now
        due = []
        for state in self._states:
            if (waited := (now - state.searches[-1]) / state.period) < 1:
                continue
            if now - state.searched_whole >= IDLE * state.period:
                due.append((waited, state, state.tile, NEVER))
            elif self._last_change > (since := state.searches[0]) and (part := self._part(state.tile, since)):
                due.append((waited, state, part, since))
        jobs: list[SearchJob] = []
        budget = SLACK * SHARE_AREA * self.zoom
        for _, state, tile, since in sorted(due, key=lambda each: -each[0]):
            if tile.cost <= budget or not jobs:
                budget -= tile.cost
                jobs.append(SearchJob(tile, since, state.visits))
                state.visits += 1
                state.searches.append(now)
                state.searched_whole = now if since == NEVER else state.searched_whole
        return jobs

    def has_changed(self, pose: Pose, since: int) -> bool:
        """Whether any block under a face at `pose` has changed after the frame `since`."""
        return since == NEVER or bool((self._changed_at[_blocks_of(pose)] > since).any())

    def mark_changed(self, pose: Pose) -> None:
        """Count a face's place as changed, so that it is searched again however still it is."""
        self._changed_at[_blocks_of(pose)] = self._last_change = self._now + 1

    def _part(self, tile: Tile, since: int) -> Tile | None:
        """The tile cropped to its changes, or None if those are too small to be a face."""
        half = tile.pitch * complex(tile.width, tile.height) / 2
        rows, columns = _blocks(tile.centre - half, tile.centre + half)
        count, left, top, right, bottom = bounds_of_changes(
            self._changed_at, rows.start, rows.stop, columns.start, columns.stop, since
        )
        if count * BLOCK**2 < LEAST_CHANGED_AREA * (FACE * tile.pitch) ** 2:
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
    """Stamp each block whose mean has moved since its last stamp, so that slow drift counts too."""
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
