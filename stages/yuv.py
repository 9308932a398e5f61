"""Turns parts of a video's Y, U and V planes into BGR, with the 16-bit arithmetic of FFmpeg on x86."""

import numpy as np
from numpy import int16, int32, uint8

from mien.stages.jit import kernel
from mien.stages.simd import prefetch

TILE_WIDTH, TILE_HEIGHT = 64, 16
AHEAD = 8  # rows that are fetched early, since the decoder wrote them on another core
BLACK, NEUTRAL, GAIN, BY_U, BY_V = 0, 1, 2, 3, 6  # in `factors`; the last two for blue, green and red
UNIT, FINE = 1 << 13, 8  # of the factors and of the levels; the upper 16 bits of a product are then a level


def factors_of(red: float, blue: float, is_full_range: bool) -> np.ndarray:
    """For the matrix whose luma has these shares of red and blue."""
    gain, black, chroma = (1, 0, 2) if is_full_range else (255 / 219, 16, 2 * 255 / 224)
    by_v, by_u, green = chroma * (1 - red), chroma * (1 - blue), 1 - red - blue
    factors = gain, by_u, -by_u * blue / green, 0, 0, -by_v * red / green, by_v
    return np.array([FINE * black, FINE * 128, *(round(UNIT * each) for each in factors)], int16)


def no_tiles(height: int, width: int) -> np.ndarray:
    return np.zeros((-(-height // TILE_HEIGHT), -(-width // TILE_WIDTH)), bool)


@kernel
def fill(
    luma: np.ndarray,
    u: np.ndarray,
    v: np.ndarray,
    factors: np.ndarray,
    image: np.ndarray,
    done: np.ndarray,
    left: int,
    top: int,
    right: int,
    bottom: int,
) -> None:
    """Convert the tiles of a window, its last row and column included, that are not yet `done`.

    The image's sides are even. U and V have half its width, and half or all of its height.
    """
    height, width, _ = image.shape
    tints = np.empty((3, width), int16)
    flat, shared = image.reshape(height, 3 * width), height // len(u)
    for row in range(top // TILE_HEIGHT, bottom // TILE_HEIGHT + 1):
        begin = end = left // TILE_WIDTH
        while begin <= right // TILE_WIDTH:
            while end <= right // TILE_WIDTH and not done[row, end]:
                done[row, end] = True
                end += 1
            x, count = begin * TILE_WIDTH, min(end * TILE_WIDTH, width) - begin * TILE_WIDTH
            for y in range(row * TILE_HEIGHT, min((row + 1) * TILE_HEIGHT, height) if count else 0):
                for ahead in range(x, x + count, TILE_WIDTH):
                    prefetch(luma, (y + AHEAD) * luma.shape[1] + ahead)
                    prefetch(u, (y + AHEAD) // shared * u.shape[1] + ahead // 2)
                    prefetch(v, (y + AHEAD) // shared * v.shape[1] + ahead // 2)
                if y % shared == 0:
                    _tint(u[y // shared, x // 2 :], v[y // shared, x // 2 :], factors, count // 2, tints)
                _colour(luma[y, x:], factors, count, tints, flat[y, 3 * x :])
            begin = end = end + 1


@kernel
def _times(level: uint8, zero: int16, factor: int16) -> int16:
    return int16(int32(int32(int16(level * FINE - zero)) * int32(factor)) >> int32(16))


@kernel
def _byte(level: int16, tint: int16) -> uint8:
    return uint8(min(max(int16(level + tint), int16(0)), int16(255)))


@kernel
def _tint(u: np.ndarray, v: np.ndarray, factors: np.ndarray, pairs: int, tints: np.ndarray) -> None:
    """One loop for each colour, since the compiler gives up on vectors where many arrays may overlap."""
    for colour in range(3):
        by_u, by_v, row = factors[BY_U + colour], factors[BY_V + colour], tints[colour]
        neutral = factors[NEUTRAL]
        for i in range(pairs):
            row[2 * i] = row[2 * i + 1] = _times(u[i], neutral, by_u) + _times(v[i], neutral, by_v)


@kernel
def _colour(luma: np.ndarray, factors: np.ndarray, count: int, tints: np.ndarray, out: np.ndarray) -> None:
    blue, green, red = tints[0], tints[1], tints[2]
    gain, black = factors[GAIN], factors[BLACK]
    for i in range(count):
        level = _times(luma[i], black, gain)
        out[3 * i] = _byte(level, blue[i])
        out[3 * i + 1] = _byte(level, green[i])
        out[3 * i + 2] = _byte(level, red[i])


def warm_up() -> None:
    plane, image = np.zeros((2, 2), uint8), np.empty((2, 2, 3), uint8)
    fill(plane, plane, plane, factors_of(0.3, 0.1, True), image, no_tiles(2, 2), 0, 0, 1, 1)
