"""Shows how good a model is: its error on other pictures, and its modes of variation."""

import cv2
import numpy as np

from mien.stages.aam.detection.search import KEEP
from mien.stages.aam.measures.geometry import OUTER_CORNERS
from mien.stages.aam.model import Model
from mien.stages.aam.pose import Pose, pose_by_spread
from mien.stages.aam.training.build import OWN, default_fitter
from mien.stages.aam.training.shapes import Example
from mien.stages.face_measures import IBUG_POINTS

ROUGH_START = (0.08 - 0.06j, 1.08 + 0.1j)  # about as far off as a detector's box
MODES, DEVIATIONS = 5, (-3, -1.5, 0, 1.5, 3)
CELL = 200  # pixels


def describe_error(model: Model, examples: list[Example]) -> str:
    """One line on how the model fits these faces from a rough start."""
    usual, errors = default_fitter().matched.mean_shape, []
    for image, points in examples:
        centre, scale = pose_by_spread(usual, points[:IBUG_POINTS])
        face = model.fitter.fit(image, Pose(centre + scale * ROUGH_START[0], scale * ROUGH_START[1]))
        if face and face.presence >= KEEP:
            unit = abs(np.subtract(*points[list(OUTER_CORNERS)]))
            errors.append(100 * np.abs(face.points.view(complex)[:, 0] - points[OWN]).mean() / unit)
    fitted = f"{len(errors)} of {len(examples)} fitted"
    return (
        f"mean error {np.mean(errors):.2f}% of the distance between the outer eye corners, {fitted}"
        if errors
        else fitted
    )


def draw_modes(model: Model) -> np.ndarray:
    """A BGR sheet with a row for each leading parameter of d, varied alone."""
    parameters = np.eye(len(model.appearance.precision))[:MODES]
    outline = model.portrait.mesh(model.appearance.mean_shape)
    width = 0.8 * CELL / max(np.ptp(outline.real), np.ptp(outline.imag))
    middle = (CELL / 2, CELL / 2 - width * (outline.imag.min() + outline.imag.max()) / 2 + 6)
    sheet = np.full((len(parameters) * CELL, len(DEVIATIONS) * CELL, 3), (52, 44, 40), np.uint8)
    for row, mode in enumerate(parameters):
        for column, deviation in enumerate(DEVIATIONS):
            left, top = column * CELL, row * CELL
            for x, y in model.render(deviation * mode, sheet, (left + middle[0], top + middle[1]), width):
                cv2.circle(sheet, (round(16 * x), round(16 * y)), 14, (170, 255, 120), -1, cv2.LINE_AA, 4)
            label = f"d{row} = {deviation:g}"
            cv2.putText(sheet, label, (left + 6, top + 16), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (220, 220, 220))
    return sheet
