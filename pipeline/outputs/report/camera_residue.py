"""What a moving camera may have left in a slot's positions, after its references took that motion out."""

import cmath
import math
from array import array
from itertools import chain

import numpy as np

from mien.pipeline.messages.targets import centre_of, references_in
from mien.pipeline.messages.wire import Map
from mien.stages.lds import IntervalMode

PIXEL_BIAS = 0.05  # pixels by which interpolation may draw a box towards or away from whole pixels
ROLL_ERROR = 0.1  # share by which interpolation and compression may bias a box's small turn


def roll_doubt(state: Map) -> float:
    """Pixels of the camera's roll that one reference may have left in the place of a state's target.

    It is a bias and follows the roll, sign and all. So a mode is in doubt unless it is larger than this
    series is at its frequency. 0 where there is no such doubt.
    """
    references, target = references_in(state), state["target"]
    if len(references) != 1 or not (references[0].get("angle") and target["found"]):
        return 0.0
    return (
        ROLL_ERROR * math.radians(references[0]["angle"]) * abs(centre_of(target) - centre_of(references[0]))
    )


class CameraResidue:
    def __init__(self) -> None:
        self._t = array("d")
        self._rows = array("d")  # the roll in doubt, then x and y of the target and of two reference corners
        self._lever = 1.0  # by which the references' errors grow on the way to the target

    def add(self, state: Map) -> None:
        references, target = references_in(state), state["target"]
        if not (references and all(each["found"] for each in (target, *references))):
            return
        centres = list(map(centre_of, references))
        self._t.append(state["t"])
        self._rows.append(roll_doubt(state))
        for point in centre_of(target), _corner(references[0], -1), _corner(references[-1], 1):
            self._rows.extend((point.real, point.imag))
        pivot = sum(centres) / len(centres)
        if spread := math.hypot(*(abs(each - pivot) for each in centres)):
            self._lever = math.hypot(1, abs(centre_of(target) - pivot) / spread)

    def bounds(self, modes: list[IntervalMode]) -> np.ndarray:
        """For modes of one interval, the amplitude in pixels of the steady swing that may be left at each."""
        t = np.asarray(self._t)
        inside = slice(t.searchsorted(modes[0].start_s), t.searchsorted(modes[0].end_s, "right"))
        t, rows = t[inside], np.asarray(self._rows).reshape(-1, 7)[inside]
        if len(t) < 2:
            return np.zeros(len(modes))
        times, dt = np.linspace(t[0], t[-1], len(t), retstep=True)
        roll, *places = (np.interp(times, t, column) for column in rows.T)
        # A bias that repeats from pixel to pixel has the spectrum of this wave, with all its harmonics.
        waves = np.array([roll, *np.exp(1j * math.tau * np.array(places))])
        squares = 2 * np.abs(np.fft.fft(waves - waves.mean(axis=1, keepdims=True)) / len(t)) ** 2
        hz, bounds = np.abs(np.fft.fftfreq(len(t), dt)), np.zeros(len(modes))
        from_references = self._lever * PIXEL_BIAS + math.sqrt(2) * roll.std()  # it biases an angle too
        for index, mode in enumerate(modes):
            near = np.abs(hz - mode.frequency_hz) < hz[1] + abs(mode.decay_per_s) / math.pi
            sizes = np.sqrt(squares[:, near].sum(axis=1))
            own, first, last = np.hypot(sizes[1::2], sizes[2::2])
            bounds[index] = sizes[0] + PIXEL_BIAS * own + from_references * math.hypot(first, last)
        return bounds


def _corner(box: Map, side: int) -> complex:
    """Under roll, opposite corners cross pixels at different times, and both bias the box."""
    turn = cmath.rect(side / 2, math.radians(box.get("angle") or 0))
    return centre_of(box) + turn * complex(box["w"], box["h"])


def beyond_residues(
    modes: list[IntervalMode], residues: list[list[CameraResidue]], pixel: float
) -> list[IntervalMode]:
    """Those modes of one interval that are too large, in some channel, for the camera to account for.

    `residues` has those of each channel's slots, and `pixel` is a pixel in the modes' unit.
    """
    if not (modes and residues):
        return modes
    of_slots = {each: each.bounds(modes) for each in set(chain(*residues))}
    none = np.zeros(len(modes))
    bounds = pixel * np.array([sum((of_slots[each] for each in channel), none) for channel in residues]).T
    return [
        mode for mode, bound in zip(modes, bounds, strict=True) if (_steady_amplitudes(mode) >= bound).any()
    ]


def _steady_amplitudes(mode: IntervalMode) -> np.ndarray:
    """In each channel, of a steady swing with the same power over the mode's interval."""
    fading = 0 if mode.driven else 2 * abs(mode.decay_per_s) * (mode.end_s - mode.start_s)
    shares: np.ndarray = np.abs(mode.shape) / np.linalg.norm(mode.shape)
    return shares * mode.amplitude * math.sqrt(-math.expm1(-fading) / fading if fading else 1)
