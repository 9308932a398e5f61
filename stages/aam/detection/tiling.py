"""Splits a frame's image pyramid into tiles, and groups those into shares of one frame's work each.

A tile's pitch is the number of frame pixels to one of its own.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mien.stages.aam.detection.proposal import CELL, FACE, WINDOW

OVERLAP = CELL * (WINDOW - 1)
BORDER = 8  # view pixels searched beyond each edge of the frame
SHARE_AREA = 54_000  # view pixels searched in one frame
READ_COST = 0.003  # the cost of reading a frame's pixel, relative to scanning a tile's
FINEST_PITCH = 1.9  # frame pixels to a view pixel, which finds faces from 38 pixels wide
SMALL_FRAME = 320 * 240  # pixels; a smaller frame is searched at a finer pitch
LARGEST_FACE = 0.8  # of the frame's shorter side
SLACK = 1.15  # by which a share may run over, rather than leave a small tile for another frame
SIZE_REACH = 2**0.25  # a pitch finds faces up to this factor from its nominal size
NEARBY = 2.5  # face widths to each side, so that two pitches make about one share
USUAL_SHARES = 5  # the number of shares at 640 x 480


class Tile(NamedTuple):
    centre: complex
    pitch: float
    height: int
    width: int

    @property
    def cost(self) -> float:
        return self.height * self.width * (1 + READ_COST * self.pitch**2)


def _layer(height: int, width: int, pitch: float) -> list[Tile]:
    """Tiles that cover the frame at one pitch."""
    extent = np.array([width, height]) / pitch + 2 * BORDER
    counts = np.ones(2, int)
    while np.prod(size := (extent - OVERLAP) / counts + OVERLAP) > SHARE_AREA:
        counts[np.argmax(size)] += 1
    xs, ys = ((np.arange(n) - (n - 1) / 2) * (side - OVERLAP) for n, side in zip(counts, size, strict=True))
    across, down = (8 * max(math.ceil(side / 8), 6) for side in size)
    middle = complex(width - 1, height - 1) / 2
    return [Tile(middle + pitch * complex(x, y), pitch, down, across) for y in ys for x in xs]


@lru_cache(maxsize=8)
def shares(height: int, width: int) -> list[list[Tile]]:
    """Every tile of a frame size, those for the largest faces first."""
    pitch = FINEST_PITCH * min(1, math.sqrt(height * width / SMALL_FRAME))
    layers = max(math.ceil(2 * math.log2(LARGEST_FACE * min(height, width) / FACE / pitch)), 0) + 1
    groups: list[list[Tile]] = [[]]
    for layer in reversed(range(layers)):
        for tile in _layer(height, width, pitch * 2 ** (layer / 2)):
            if groups[-1] and sum(each.cost for each in groups[-1]) + tile.cost > SLACK * SHARE_AREA:
                groups.append([])
            groups[-1].append(tile)
    return groups


def wider_than(height: int, width: int, least: float) -> list[list[Tile]]:
    """The shares, with only the tiles that find faces from `least` pixels wide."""
    groups = (
        [tile for tile in group if tile.pitch * FACE * SIZE_REACH >= least] for group in shares(height, width)
    )
    return [group for group in groups if group]


def around(height: int, width: int, place: complex) -> list[Tile]:
    """A small tile about one place at each pitch."""
    pitches = sorted({tile.pitch for group in shares(height, width) for tile in group})
    return [Tile(place, pitch, 3 * CELL * WINDOW, 3 * CELL * WINDOW) for pitch in pitches]


def nearby(place: complex, width: float) -> list[Tile]:
    """Tiles that find a face of about this width near a place."""
    side = CELL * WINDOW + round(2 * NEARBY * FACE)
    return [Tile(place, width / FACE * factor, side, side) for factor in (1 / SIZE_REACH, SIZE_REACH)]
