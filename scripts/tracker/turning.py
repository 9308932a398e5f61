"""The angle, on pictures that are turned about their target."""

import cv2
import numpy as np
from tables import Result, Table, number

from mien.stages.tgpr import Tracker
from tracker.data import centre
from tracker.steadiness import Scene

FULL_TURN = np.arange(2, 361, 2)  # degrees


def worst_error(scene: Scene, angles: np.ndarray) -> float:
    """In degrees, as the picture turns clockwise by each angle. Infinite if the target is ever not held."""
    picture, box = scene
    middle, tracker, errors = centre(np.asarray(box, float)), Tracker(), []
    tracker.init(picture, box)
    for angle in angles:
        turn = cv2.getRotationMatrix2D(tuple(middle - 0.5), -float(angle), 1)
        found, _ = tracker.update(
            cv2.warpAffine(picture, turn, picture.shape[1::-1], borderMode=cv2.BORDER_REFLECT)
        )
        held = found and np.linalg.norm(centre(np.array(tracker.box)) - middle) < min(box[2:]) / 2
        errors.append(abs(tracker.angle - angle) if held and tracker.angle is not None else np.inf)
    return max(errors)


def turning(scenes: list[Scene]) -> Table:
    errors = np.array([worst_error(scene, FULL_TURN) for scene in scenes])
    yield [
        "A full turn at 2 degrees a frame",
        "Held within 5 degrees",
        "Within 1",
        "Median and most of the worst error",
    ]
    yield [
        f"{len(scenes)} first frames",
        number(np.mean(errors < 5), ".0%"),
        number(np.mean(errors < 1), ".0%"),
        Result("{median:.2f}, {most:.2f}", median=np.median(errors), most=errors.max()),
    ]
