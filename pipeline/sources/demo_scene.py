"""The demo's video: a face that the appearance model draws, acting out each flag and event in turn."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from mien.stages.aam.model import Model

RATE_HZ = 30
WIDTH, HEIGHT = 640, 480
FACE_CENTRE, FACE_WIDTH = (320.0, 232.0), 190.0
SMILE = 0.06
# A head turns about the neck, so the face also travels, by this many pixels a degree.
TRAVEL = 1.5
BLINK_S = 0.3
SYLLABLES_HZ, OPENING = 3.5, 0.14
EYES = slice(36, 42), slice(42, 48)  # of the points, each from its left corner along the upper lid
NOISE_SIGMA, NOISE_MARGIN = 2.0, 64


class Phase(NamedTuple):
    """One angle swings at `frequency_hz`, its size in degrees going geometrically from first to last."""

    caption: str
    seconds: int
    axis: str = "pitch"
    frequency_hz: float = 0.0
    first: float = 1.0
    last: float = 1.0
    blinks: tuple[float, ...] = ()  # when each begins
    syllables: int = 0

    def angle(self, t: float) -> float:
        size = self.first * (self.last / self.first) ** (t / self.seconds)
        return size * math.sin(2 * math.pi * self.frequency_hz * t)

    def mouth(self, t: float) -> float:
        return SMILE + OPENING * _pulses((t - 0.5) * SYLLABLES_HZ, self.syllables)

    def closure(self, t: float) -> float:
        return sum(_pulses((t - begin) / BLINK_S, 1) for begin in self.blinks)


def _pulses(phase: float, count: int) -> float:
    return math.sin(math.pi * phase) ** 2 if 0 < phase < count else 0.0


# Each phase holds whole cycles, so that it ends where the next starts, and the last where the first does.
SCRIPT = (
    Phase("resting", 5, blinks=(1.0, 3.5)),
    Phase("nodding", 7, "pitch", 1.0, 9.0, 9.0),
    Phase("settling", 6, "pitch", 1.0, 9.0, 0.2),
    Phase("shaking ever harder", 8, "yaw", 1.25, 2.5, 20.0),
    Phase("settling", 4, "yaw", 1.25, 20.0, 0.2),
    Phase("speaking", 4, blinks=(1.5,), syllables=8),
)


def demo_frames(model: Model) -> Iterator[tuple[float, np.ndarray]]:
    """One pass of the script, as times and new BGR frames."""
    rng = np.random.default_rng(0)
    levels = rng.normal(128, NOISE_SIGMA, (HEIGHT + NOISE_MARGIN, WIDTH + NOISE_MARGIN, 1))
    grain = levels.round().astype(np.uint8).repeat(3, axis=2)
    studio, number = _studio(), 0
    for phase in SCRIPT:
        scene = studio.copy()
        cv2.putText(
            scene,
            phase.caption,
            (20, HEIGHT - 20),
            cv2.FONT_HERSHEY_SIMPLEX,
            0.7,
            (240, 236, 232),
            1,
            cv2.LINE_AA,
        )
        for tick in range(phase.seconds * RATE_HZ):
            angle = phase.angle(tick / RATE_HZ)
            yaw, pitch = (angle, 0.0) if phase.axis == "yaw" else (0.0, angle)
            centre = (FACE_CENTRE[0] + TRAVEL * yaw, FACE_CENTRE[1] - TRAVEL * pitch)
            frame = scene.copy()
            d = model.appearance_at(yaw=yaw, pitch=pitch, mouth=phase.mouth(tick / RATE_HZ))
            points = model.render(d, frame, centre, FACE_WIDTH)
            if closure := phase.closure(tick / RATE_HZ):
                for eye in EYES:
                    _lower_lid(frame, points[eye], closure)
            top, left = rng.integers(NOISE_MARGIN, size=2)
            noise = grain[top : top + HEIGHT, left : left + WIDTH]
            yield number / RATE_HZ, cv2.addWeighted(frame, 1, noise, 1, -128)
            number += 1


def _lower_lid(frame: np.ndarray, eye: np.ndarray, closure: float) -> None:
    """Stretches the skin above the eye down over it, lashes and all."""
    (left, _), (right, _), width = eye[0], eye[3], eye[3, 0] - eye[0, 0]
    columns = np.arange(round(left), round(right) + 1)
    across = 1 - np.clip((2 * columns - left - right) / width, -1, 1) ** 2
    corners = np.interp(columns, eye[[0, 3], 0], eye[[0, 3], 1])
    upper, lower = (
        corners + 1.1 * across * (eye[lid, 1].mean() - eye[[0, 3], 1].mean()) for lid in ([1, 2], [4, 5])
    )
    rows = np.arange(round(upper.min() - width / 3), round(lower.max()) + 2)
    for column, top, bottom in zip(columns, upper, lower, strict=True):
        crease, edge = top - width / 6, top + closure * (bottom - top)
        shown = np.interp(
            rows,
            [rows[0], crease, edge - 2, edge, edge + 1, rows[-1] + 9],
            [rows[0], crease, top - 3, top, edge + 1, rows[-1] + 9],
        )
        frame[rows, column] = frame[np.rint(shown).astype(int), column]


def _studio() -> np.ndarray:
    """A softly lit wall, and the neck and shoulders that the face sits on."""
    y, x = np.ogrid[:HEIGHT, :WIDTH]
    across = np.abs(x - FACE_CENTRE[0])

    def lay(colour: tuple[int, int, int], light: np.ndarray, depth: np.ndarray) -> None:
        """Paint the shape in which `depth`, in pixels, is positive."""
        cover = np.clip(0.5 + depth / 3, 0, 1)[..., None]
        picture[:] += cover * (light[..., None] * colour - picture)

    glow = np.exp(-((across / 290) ** 2) - ((y - 190) / 260) ** 2)
    picture = (52, 38, 28) + glow[..., None] * (92, 78, 56)
    neck = 54 + 16 * np.clip((y - 335) / 50, 0, None) ** 2
    shade = (0.62 + 0.3 * np.clip((y - 325) / 80, 0, 1)) * (1 - 0.25 * np.minimum(across / neck, 1) ** 2)
    lay((136, 158, 204), shade, np.minimum(np.minimum(neck, 76) - across, y - 250))
    shoulder = 366 + 0.3 * (across - 62) + 60 * (across / 225) ** 8
    collar = 366 + 50 * (1 - (across / 64) ** 2)
    lay((58, 46, 40), 1.15 - 0.35 * (across / 230) ** 2, y - np.maximum(shoulder, collar))
    return picture.round().astype(np.uint8)
