"""Loads the evaluation faces, and measures error as their benchmarks do."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from mien.stages.aam.training.annotations import read_annotations
from mien.stages.image import read_image

SHARED_WITH_IMM = [36, 39, 42, 45, 48, 54, 51, 57], [21, 25, 17, 13, 39, 43, 41, 45]
NOISE_SIGMA = 3
FACELESS = ("Bird2", "Car1", "CarScale", "Deer", "Panda", "Tiger1")

Still = tuple[np.ndarray, np.ndarray]  # picture, points


def stills(folder: Path) -> list[Still]:
    annotations = read_annotations(folder)
    images = [read_image(annotation.image) for annotation in annotations]
    return [(image, each.pixels(*image.shape[:2])) for image, each in zip(images, annotations, strict=True)]


def grid_clips(data: Path) -> list[Path]:
    return sorted(data.glob("faces/clips/??????.mp4"))


def correlation(ours: np.ndarray, theirs: np.ndarray) -> float:
    """Where both are known."""
    known = np.isfinite(ours) & np.isfinite(theirs)
    return float(np.corrcoef(ours[known], theirs[known])[0, 1])


def frames(video: Path) -> Iterator[np.ndarray]:
    capture = cv2.VideoCapture(str(video))
    while (frame := capture.read()[1]) is not None:
        yield frame


def clip_labels(video: Path) -> dict[int, np.ndarray]:
    """0-based points by 0-based frame."""
    rows = np.loadtxt(video.with_suffix(".mediapipe68.csv"), delimiter=",", skiprows=1) - 1
    return {int(row[0]): row[1:].reshape(-1, 2) for row in rows}


def error(points: np.ndarray, truth: np.ndarray, first: int = 0) -> float:
    """Mean distance from point `first` on, in percent of the distance between the outer eye corners."""
    corners = [36, 45]
    if len(truth) != len(points):
        points, truth, corners = points[SHARED_WITH_IMM[0]], truth[SHARED_WITH_IMM[1]], [0, 3]
    unit = np.linalg.norm(np.subtract(*truth[corners]))
    return float(100 * np.linalg.norm(points - truth, axis=1)[first:].mean() / unit)


def jitter(tracks: np.ndarray, corners: tuple[int, int] = (36, 45)) -> float:
    """The mean movement of a point from frame to frame, in the unit of `error`."""
    unit = np.linalg.norm(tracks[0, corners[0]] - tracks[0, corners[1]])
    return float(100 * np.linalg.norm(np.diff(tracks, axis=0), axis=2).mean() / unit)


def noisy(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    noise = rng.standard_normal(image.shape, np.float32)
    return cv2.addWeighted(image, 1, noise, NOISE_SIGMA, 0, dtype=cv2.CV_8U)


def moved(still: Still, matrix: np.ndarray, size: tuple[int, int]) -> Still:
    """A picture and its points under an affine map, with no aliasing if it shrinks."""
    image, points = still
    zoom = np.sqrt(np.linalg.det(matrix[:, :2]))
    if zoom < 0.9:
        image = cv2.GaussianBlur(image, (0, 0), 0.4 / zoom)
    image = cv2.warpAffine(image, matrix, size, flags=cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return image, points @ matrix[:, :2].T + matrix[:, 2]


def staged(
    still: Still, width: float = 180, roll: float = 0, shift: tuple[float, float] = (0, 0), side: int = 640
) -> Still:
    """The face at this width and added roll, near the middle of a 4:3 frame."""
    points, size = still[1], (side, side * 3 // 4)
    centre = points.mean(axis=0)
    matrix = cv2.getRotationMatrix2D(centre.tolist(), -roll, width / np.ptp(points[:, 0]))
    matrix[:, 2] += np.divide(size, 2) - centre + shift
    return moved(still, matrix, size)
