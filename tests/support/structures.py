"""Video of a structure whose motion is known to a small fraction of a pixel."""

import cv2
import numpy as np
from scipy.signal import lfilter

WIDTH, HEIGHT = 160, 320
STOREY_BOXES = [(56, y, 48, 32) for y in (240, 168, 96, 24)]  # from the lowest storey up
MARGIN = 4  # of a slab above and below its box


def _still_frame(rng):
    picture = np.full((HEIGHT, WIDTH), 70, np.float32)
    picture[24:, 30:38] = picture[24:, 122:130] = 170
    texture = cv2.GaussianBlur(rng.normal(size=picture.shape).astype(np.float32), (0, 0), 1.8)
    for _, y, _, h in STOREY_BOXES:
        slab = np.s_[y - MARGIN : y + h + MARGIN, 30:130]
        picture[slab] = 140 + 35 * texture[slab] / texture.std()
    return cv2.GaussianBlur(picture, (0, 0), 0.8)  # the lens


def four_storeys(displacements, fps=30, noise=2.0, seed=0):
    """The (t, image) pairs of a frame of four storeys, and a box on each storey, from the lowest up.

    `displacements` is frames x 4, in pixels to the right. `noise` is the sensor's, in grey levels.
    """
    rng = np.random.default_rng(seed)
    spectrum, cycles = np.fft.rfft(_still_frame(rng)), np.fft.rfftfreq(WIDTH)
    edges = [edge for _, y, _, h in STOREY_BOXES[::-1] for edge in (y - MARGIN, y + h + MARGIN)]
    pairs = []
    for number, storeys in enumerate(np.asarray(displacements, float)):
        shifts = np.interp(np.arange(HEIGHT), [*edges, HEIGHT], [*np.repeat(storeys[::-1], 2), 0])
        # A shift of phase is exact, where OpenCV's warps round to 1/32 pixel.
        picture = np.fft.irfft(spectrum * np.exp(-2j * np.pi * np.outer(shifts, cycles)))
        grey = np.clip(np.rint(picture + rng.normal(0, noise, picture.shape)), 0, 255).astype(np.uint8)
        pairs.append((number / fps, cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)))
    return pairs, list(STOREY_BOXES)


def storey_shapes():
    """Of the first three modes of a shear frame, a row each."""
    return np.array([np.sin((k + 0.5) * np.pi * np.arange(1, 5) / 4) for k in range(3)])


def resonance(rng, hz, damping_ratio, count, rate=30):
    """The displacement of a mass on a spring under white random force, with an RMS of 1."""
    omega = 2 * np.pi * hz / rate
    pole = np.exp(omega * complex(-damping_ratio, np.sqrt(1 - damping_ratio**2)))
    settling = int(5 / (damping_ratio * omega))
    path = lfilter([1], np.poly([pole, pole.conjugate()]).real, rng.normal(size=count + settling))[settling:]
    return path / path.std()


def mac(found, true):
    """The modal assurance criterion: 1 for shapes that are the same."""
    return abs(np.vdot(found, true)) ** 2 / (np.vdot(found, found) * np.vdot(true, true)).real
