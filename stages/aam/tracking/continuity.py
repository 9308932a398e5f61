"""Whether the picture of a person runs on from one frame to another, as in the detection of cuts in film.

It uses no model of faces, so no expression is strange to it.
"""

import numpy as np

from mien.stages.aam.pose import Pose
from mien.stages.image import Image
from mien.stages.kernels.jit import kernel

PITCH = 1 / 15  # face widths to a view's pixel
BLOCK, REACH = 4, 4  # a block's side, and how far it may move, in those pixels
ACROSS, DOWN = 5, 8  # blocks: from the hair to the collar, with little of the room
WIDTH, HEIGHT = ACROSS * BLOCK + 2 * REACH, DOWN * BLOCK + 2 * REACH
FLAT = 0.02  # share of the view's variance that is added to each block's, since a flat block has no other
HALF_CHANGED = 0.3  # the share of a block's variance that is unexplained when it counts as half changed
NORMAL_MEDIAN = 0.6745  # of a standard normal's size


def head_view(image: Image, pose: Pose) -> np.ndarray:
    """(HEIGHT, WIDTH) grey levels. Every frame needs one, and `cut_view` would read every pixel."""
    return _sampled(image, pose.centre, pose.scale * PITCH)


@kernel
def _sampled(image: np.ndarray, centre: complex, step: complex) -> np.ndarray:
    """Each pixel is the sum of four of the image's, in its middle channel. The image's edge repeats."""
    rows, columns, channels = image.shape
    flat, view = image.reshape(-1), np.zeros((HEIGHT, WIDTH), np.float32)
    places = np.empty(2 * WIDTH, np.int32)
    right, down = np.float32(step.real / 2), np.float32(step.imag / 2)
    for line in range(2 * HEIGHT):
        start = centre + 0.5 + 0.5j + step / 2 * complex(0.5 - WIDTH, line + 0.5 - HEIGHT)
        for i in range(2 * WIDTH):
            steps = np.float32(np.int32(i))
            x = min(max(np.float32(start.real) + steps * right, np.float32(0)), np.float32(columns - 1))
            y = min(max(np.float32(start.imag) + steps * down, np.float32(0)), np.float32(rows - 1))
            places[i] = (np.int32(y) * np.int32(columns) + np.int32(x)) * np.int32(channels) + channels // 2
        for i in range(WIDTH):
            pair = np.int32(flat[np.uint32(places[2 * i])]) + np.int32(flat[np.uint32(places[2 * i + 1])])
            view[line // 2, i] += np.float32(pair)
    return view


@kernel
def change(before: np.ndarray, after: np.ndarray) -> float:
    """The share of a view that neither motion nor noise explains, from 0 to 1, by block matching.

    No block counts for more than itself, so a blink, a grimace or a hand changes only a part.
    """
    least, errors = np.full((DOWN, ACROSS), np.inf), np.empty(ACROSS * BLOCK, np.float32)
    for row in range(DOWN):
        for y in range(row * BLOCK, row * BLOCK + 2 * REACH + 1):
            for x in range(2 * REACH + 1):
                errors[:] = 0
                for i in range(BLOCK):
                    old, new = before[row * BLOCK + REACH + i, REACH:], after[y + i, x:]
                    for j in range(ACROSS * BLOCK):
                        errors[j] += (old[j] - new[j]) ** 2
                for column in range(ACROSS):
                    error = np.float32(0)
                    for j in range(BLOCK):
                        error += errors[column * BLOCK + j]
                    least[row, column] = min(least[row, column], error / BLOCK**2)
    inner = before[REACH:-REACH, REACH:-REACH]
    floor, noise, changed = FLAT * inner.var() + 1e-6, _noise_variance(inner), 0.0
    for row in range(DOWN):
        for column in range(ACROSS):
            variance = inner[row * BLOCK : (row + 1) * BLOCK, column * BLOCK : (column + 1) * BLOCK].var()
            # The best of so many shifts leaves about half of the two views' noise.
            unexplained = max(least[row, column] - noise, 0.0)
            changed += unexplained / (unexplained + HALF_CHANGED * (variance + floor))
    return changed / least.size


@kernel
def _noise_variance(view: np.ndarray) -> float:
    """By Immerkaer's mask, which is blind to ramps and upright edges, and the median of its response."""
    down = view[:-2] + view[2:] - np.float32(2) * view[1:-1]
    both = down[:, :-2] + down[:, 2:] - np.float32(2) * down[:, 1:-1]
    return float(np.median(np.abs(both)) / (6 * NORMAL_MEDIAN)) ** 2
