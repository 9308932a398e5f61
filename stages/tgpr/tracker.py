"""The tracker as users hold it: checks input, and decides between following and searching."""

import math

import numpy as np
from numpy.typing import ArrayLike

from mien.stages.errors import InputError
from mien.stages.image import MIN_BOX_SIDE, Box, as_image, clip_box
from mien.stages.tgpr.colour import survey
from mien.stages.tgpr.layout import Region
from mien.stages.tgpr.learning import accept, remember_decoy
from mien.stages.tgpr.looking import confirmed, look
from mien.stages.tgpr.model import Model, new_model
from mien.stages.tgpr.search import Search

KEEP = 0.44  # the evidence under which a followed target is lost
CONFIDENCE_SLOPE = 3.0


class Tracker:
    """Follows one target from its first box. A drop-in for an OpenCV tracker.

    `confidence` runs from 0 to 1, and is over one half exactly when the target is found.
    """

    _gp_weight = 1.0  # the evaluation sets it to 0, to measure what the Gaussian process adds

    def __init__(self) -> None:
        self._model: Model | None = None
        self._region = Region(0.0, 0.0, 0.0, 0.0)
        self.confidence = 0.0

    @property
    def box(self) -> Box:
        """x, y, w, h in fractions of a pixel; the last box while the target is lost."""
        x, y, w, h = self._region
        return x - w / 2, y - h / 2, w, h

    def init(self, frame: np.ndarray, box: ArrayLike) -> None:
        """Forget everything, and start on the part of `box` (x, y, w, h) that lies in the frame."""
        image = as_image(frame)
        x, y, w, h = clip_box(box, image)
        self._frame_shape = image.shape[:2]
        self._region = Region(x + w / 2, y + h / 2, w, h)
        self._model = new_model(w, h, self._gp_weight)
        self._search = Search(self._model)
        for _ in range(2):  # once to make a filter, and once to see what that filter responds to
            place, _ = look(self._model, image, self._region, True)
            accept(self._model, image, place)
        self.confidence = 1.0

    def update(self, frame: np.ndarray) -> tuple[bool, tuple[int, int, int, int]]:
        """Whether the target is in this frame, and its box in whole pixels."""
        if self._model is None:
            raise InputError("the tracker has no target: call init(frame, box) before update(frame)")
        image = as_image(frame)
        if image.shape[:2] != self._frame_shape:
            self._rescale(*image.shape[:2])
        place, surplus = None, -math.inf
        if not self._search.frames_lost:
            place, evidence = look(self._model, image, self._region, True)
            surplus = confirmed(self._model, image, place, evidence - KEEP)
        followed = surplus > 0
        if not followed:
            place, surplus = self._search.find(image, self._region, place)
        if place:
            self._region = accept(self._model, image, place)
            self._search.frames_lost = 0
        if followed:
            self._search.scout(image, self._region)
        self.confidence = (1 + math.tanh(CONFIDENCE_SLOPE * surplus / 2)) / 2
        x, y, w, h = self.box
        return place is not None, (round(x), round(y), round(w), round(h))

    def _rescale(self, rows: int, columns: int) -> None:
        wider, taller = columns / self._frame_shape[1], rows / self._frame_shape[0]
        x, y, w, h = self._region
        self._region = Region(
            x * wider, y * taller, max(w * wider, MIN_BOX_SIDE), max(h * taller, MIN_BOX_SIDE)
        )
        self._frame_shape = (rows, columns)
        self._search.restart_sweep()


def warm_up() -> None:
    """Compile every kernel, or load it from the cache."""
    image, tracker = np.zeros((32, 32, 1), np.uint8), Tracker()
    tracker.init(image, (8, 8, 16, 16))
    model = new_model(16, 16, 1.0)
    survey(model.colours, image)
    remember_decoy(model, 0)
