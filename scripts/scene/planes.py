"""A card that swings on a wall, seen at an angle."""

from typing import NamedTuple

import cv2
import numpy as np
from tables import Result, Table

from scene.rendering import (
    RATE,
    SIZE,
    Pairs,
    filmed,
    seen,
    similarity,
    sinusoid,
    texture,
    values,
    wall,
    with_card,
)

MIDDLE = complex(*SIZE) / 2
CORNERS = np.array([(60, 50), (260, 50), (260, 190), (60, 190)], float)  # in units of the wall
MM = 2.5  # to a unit
DISTANCE = 450  # units, and the focal length in pixels: a view of 39 degrees
AMPLITUDE, HZ, CARD = 50, 0.75, 44


class Swing(NamedTuple):
    pairs: Pairs
    box: list[float]
    plane: list[float]
    true_mm: np.ndarray


def view(yaw_deg: float, pitch_deg: float = 0) -> np.ndarray:
    turn = cv2.Rodrigues(np.radians([pitch_deg, yaw_deg, 0]))[0]
    lens = np.array([[DISTANCE, 0, MIDDLE.real], [0, DISTANCE, MIDDLE.imag], [0, 0, 1]])
    return lens @ np.column_stack([turn[:, :2], (0, 0, DISTANCE)]) @ similarity(-MIDDLE)


def projected(points: np.ndarray, homography: np.ndarray) -> np.ndarray:
    return cv2.perspectiveTransform(np.array([points], float), homography)[0]


def swing(seed: int, yaw_deg: float, pitch_deg: float = 0, frames: int = 120, shake: float = 0) -> Swing:
    """`shake` is the camera's, in pixels and degrees."""
    rng, homography, t = np.random.default_rng(seed), view(yaw_deg, pitch_deg), np.arange(frames) / RATE
    background, card = wall(rng, grain=(3, 3), contrast=25) - 30, texture(rng, (CARD, CARD), (2.5, 2.5)) + 30
    path = MIDDLE + AMPLITUDE * np.sin(2 * np.pi * HZ * t)
    cameras = (similarity(each * (1 + 1j), each, about=MIDDLE) @ homography for each in shake * np.sin(8 * t))
    pictures = (
        with_card(seen(background, each), card, at, each) for at, each in zip(path, cameras, strict=True)
    )
    low, high = projected(np.array([[-1, -1], [1, 1]]) * 0.4 * CARD + np.divide(SIZE, 2), homography)
    size = np.abs(high - low)
    plane = [*projected(CORNERS, homography).ravel().tolist(), *(MM * (CORNERS[2] - CORNERS[0])).tolist()]
    true_mm = MM * (np.column_stack([path.real, path.imag]) - CORNERS[0])
    return Swing(filmed(pictures, rng), [*(np.divide(SIZE, 2) - size / 2), *size], plane, true_mm)


def errors(scenes: list[Swing], oblique: bool = True) -> Result:
    """The worst of the scenes. `oblique` is with the plane, and otherwise with the scale at the middle."""
    amplitudes, places = [], []
    for scene in scenes:
        mm = values(scene.pairs, boxes=[scene.box], **{"plane": scene.plane} if oblique else {"scale": MM})
        amplitudes.append(abs(sinusoid(mm, HZ)[0] / (MM * AMPLITUDE) - 1))
        places.append(np.linalg.norm(mm - scene.true_mm, axis=1).max())
    template = "{amplitude:.2%}, {place_mm:.2f} mm" if oblique else "{amplitude:.1%}"
    return Result(template, amplitude=np.max(amplitudes), place_mm=np.max(places))


def table(seed: int, runs: int) -> Table:
    yield "Seen from", "Error in amplitude with `--scale`", "With `--plane`, and the largest error in place"
    for yaw, pitch in (0, 0), (40, 0), (40, 20), (60, 0):
        scenes = [swing(seed + run, yaw, pitch) for run in range(runs)]
        yield f"{yaw} degrees aside, {pitch} above", errors(scenes, oblique=False), errors(scenes)
