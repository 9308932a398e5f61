"""Colour evidence of occlusion: how far each point's tint is from what the rest of the face predicts."""

import numpy as np

from mien.stages.aam.pose import is_inside
from mien.stages.kernels.jit import kernel

REACH = 0.02  # face widths to each side of a point at which it is sampled too
DARK = 12  # added to each channel, so that the colour of black is not its noise
COLOURLESS = 0.03  # a weaker tint means a grey camera
# The log odds of a cover are WEIGHT * (the tint's deviation, capped at MOST, less USUAL). The cap is low, so
# that neither lipstick nor a coloured light can hide a point that the networks see.
WEIGHT, USUAL, MOST = 9.0, 0.17, 0.3


@kernel
def tints_at(image: np.ndarray, points: np.ndarray, width: float) -> np.ndarray:
    """Each point's tint, log(red / green) + i log(blue / green). It is 0 in grey, and outside the frame."""
    tints, (rows, columns, channels) = np.zeros(len(points), np.complex128), image.shape
    for i in range(len(points) if channels == 3 else 0):
        blue = green = red = 5.0 * DARK
        for way in (0j, 1 + 0j, -1 + 0j, 1j, -1j):
            place = points[i] + way * REACH * width
            if is_inside(place, rows - 1, columns - 1):
                pixel = image[int(place.imag + 0.5), int(place.real + 0.5)]
                blue, green, red = blue + pixel[0], green + pixel[1], red + pixel[2]
        tints[i] = complex(np.log(red / green), np.log(blue / green))
    return tints


@kernel
def odds_of_cover(tints: np.ndarray, usual: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Log odds for each point. `usual` is its tint less the face's mean, which is weighted by `seen`."""
    skin, own, count, odds = 0j, 0j, 1e-9, np.zeros(len(tints))
    for i in range(len(tints)):
        skin, count = skin + seen[i] ** 2 * (tints[i] - usual[i]), count + seen[i] ** 2
        own += seen[i] ** 2 * tints[i]
    skin *= 1 / count
    for i in range(len(tints) if abs(own) / count > COLOURLESS else 0):
        odds[i] = WEIGHT * (min(abs(tints[i] - usual[i] - skin), MOST) - USUAL)
    return odds
