"""The tracker as users hold it: checks input, and decides between following and searching."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from mien.stages.errors import InputError
from mien.stages.image import Box, Image, as_image
from mien.stages.tgpr.candidates import look, score_candidates
from mien.stages.tgpr.layout import GRID, Record
from mien.stages.tgpr.learning import MIN_SIZE, learn_samples, learn_window, new_model, refine
from mien.stages.tgpr.search import sweep

NEAR = 12.6  # cells; how far a followed target is likely to move in a frame
FAR = 40.0
CHOICE = 0.75
EVIDENCE = 2.0
JUMP = 0.04
KEEP = 0.2
BACK = 0.55
FOUND = 0.75
HINT = 0.3
LOOKS = 2


class Tracker:
    """Follows one target from its first box. A drop-in for an OpenCV tracker."""

    _gp_weight = 1.0

    def __init__(self) -> None:
        self._model: Record = None
        self.confidence = 0.0

    @property
    def box(self) -> Box:
        """x, y, w, h in sub-pixels; the last one while the target is lost."""
        x, y, w, h = self._box
        return x - w / 2, y - h / 2, w, h

    def init(self, frame: np.ndarray, box: Sequence[float]) -> None:
        image = as_image(frame)
        x, y, w, h = _clipped(box, image)
        self._size = image.shape[1], image.shape[0]
        self._box = x + w / 2, y + h / 2, w, h
        self._model = model = new_model(w, h)
        self._peaks, self._extent = model.peaks, model.extent.tolist()
        self._search: Iterator[Box] | None = None
        look(model, image, self._box)
        learn_window(model, GRID / 2, GRID / 2, self._gp_weight)
        look(model, image, self._box)
        score_candidates(model, NEAR)
        self._height = max(0.8 * self._peaks.height[0], 1e-3)
        self._response = max(0.6 * self._peaks.response[0], 1e-3)
        refine(model, image, self._box)
        learn_samples(model, 0)
        self.confidence = 1.0

    def update(self, frame: np.ndarray) -> tuple[bool, tuple[int, int, int, int]]:
        if self._model is None:
            raise InputError("call init(frame, box) before update(frame)")
        image = as_image(frame)
        if (size := (image.shape[1], image.shape[0])) != self._size:
            sx, sy = size[0] / self._size[0], size[1] / self._size[1]
            x, y, w, h = self._box
            self._size, self._box, self._search = size, (x * sx, y * sy, w * sx, h * sy), None
        found = self._try(image, self._box, NEAR, KEEP if self._search is None else BACK)
        if not found:
            self._search = self._search or sweep(self._box, np.array(self._extent), self._size)
            found = any(self._try(image, next(self._search), FAR, FOUND) for _ in range(LOOKS))
        if found:
            self._search = None
        x, y, w, h = self.box
        return found, (round(x), round(y), round(w), round(h))

    def _try(self, image: Image, box: Box, reach: float, needed: float) -> bool:
        model, peaks = self._model, self._peaks
        look(model, image, box)
        score_candidates(model, reach)
        odds = peaks["odds"] * self._gp_weight
        k = int((peaks["height"] / self._height + CHOICE * odds).argmax())
        u, v, response = peaks["x"][k] - GRID / 2, peaks["y"][k] - GRID / 2, peaks["response"][k]
        evidence = min(response / self._response, 1.1) + EVIDENCE * odds[k]
        if self._search is None:
            evidence -= JUMP * math.hypot(u, v)
        self.confidence = 1 / (1 + math.exp(-5 * (evidence - needed)))
        if evidence < needed:
            return False
        self._height += 0.05 * (max(peaks["height"][k], 1e-3) - self._height)
        self._response += 0.05 * (max(response, 1e-3) - self._response)
        sx, sy = box[2] / self._extent[0], box[3] / self._extent[1]
        self._box = x, y, _, _ = refine(
            model, image, (float(box[0] + u * sx), float(box[1] + v * sy), box[2], box[3])
        )
        learn_window(model, GRID / 2 + (x - box[0]) / sx, GRID / 2 + (y - box[1]) / sy, self._gp_weight)
        learn_samples(model, k)
        return True


def _clipped(box: Sequence[float], image: Image) -> Box:
    try:
        x, y, w, h = (float(value) for value in box)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"a box must be four numbers (x, y, w, h), not {box!r}") from None
    name = f"the box {x:g},{y:g},{w:g},{h:g}"
    if not all(map(math.isfinite, (x, y, w, h))):
        raise InputError(f"{name} is not finite")
    if w <= 0 or h <= 0:
        raise InputError(f"{name} is empty: its width and height must be positive")
    rows, columns = image.shape[:2]
    left, top = max(x, 0.0), max(y, 0.0)
    w, h = min(w + min(x, 0), columns - left), min(h + min(y, 0), rows - top)
    if w <= 0 or h <= 0:
        raise InputError(f"{name} lies outside the {columns} x {rows} frame")
    if min(w, h) < MIN_SIZE:
        raise InputError(
            f"{name} is too small: at least {MIN_SIZE:g} x {MIN_SIZE:g} pixels must lie in the frame"
        )
    return left, top, w, h


def warm_up() -> None:
    """Compile every kernel, or load it from the cache."""
    Tracker().init(np.zeros((32, 32), np.uint8), (8, 8, 16, 16))
