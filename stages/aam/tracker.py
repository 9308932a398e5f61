"""Finds faces in a stream of frames and keeps each person in a slot."""

from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

import numpy as np

from mien.stages.aam.fitting import Pose
from mien.stages.aam.model import DEFAULT_MODEL, Face, Model
from mien.stages.aam.search import Search, overlap
from mien.stages.aam.slot import SAME_PERSON, Slot, Verdict
from mien.stages.errors import InputError
from mien.stages.image import Box, Image, as_image


class FaceSlots:
    """The face stage: up to `count` faces, each beside a box tracker that the caller runs."""

    def __init__(
        self, count: int = 1, model: Model | str | Path | None = None, yunet: str | Path | None = None
    ) -> None:
        if count < 1:
            raise InputError(f"the number of faces must be 1 or more, not {count}")
        self.model = model if isinstance(model, Model) else Model.load(model or DEFAULT_MODEL)
        self._search = Search(self.model, yunet)
        self._slots = [Slot(self.model) for _ in range(count)]
        self._size: tuple[int, ...] | None = None

    def update(self, frame: np.ndarray, boxes: Sequence[Box | None]) -> list[Verdict]:
        """`boxes` holds each slot's tracked box in this frame, or None if it has none or has lost it."""
        image, first = as_image(frame), self._size is None
        height, width, _ = image.shape
        for slot, box in zip(self._slots, boxes, strict=True):
            if self._size not in (None, (height, width)):
                slot.rescale(width / self._size[1], height / self._size[0])
            slot.follow(image, box)
        self._size = height, width
        self._separate()
        # Whoever turns up after a while may be someone else, and is seated like any face that is found.
        for face in [face for slot in self._slots if (face := slot.release_if_returning())]:
            self._seat(face, boxes)
        if any(slot.face is None for slot in self._slots):
            for face in self._find(image, first):
                self._seat(face, boxes)
        return [slot.conclude(box) for slot, box in zip(self._slots, boxes, strict=True)]

    def _find(self, image: Image, first: bool) -> list[Face]:
        if first:
            return self._search.everywhere(image, len(self._slots))
        return self._search.step(image, [slot.face.pose for slot in self._slots if slot.face])

    def _separate(self) -> None:
        """Where two slots have fitted one face, it stays with the slot whose person it looks like."""
        for one, other in combinations(self._slots, 2):
            if one.face and other.face and overlap(one.face.pose, other.face.pose):
                (other if one.likeness(one.face) >= other.likeness(other.face) else one).face = None

    def _seat(self, face: Face, boxes: Sequence[Box | None]) -> None:
        """Give a found face its own slot back, or else the slot that has been empty for longest."""
        free = [(slot, box) for slot, box in zip(self._slots, boxes, strict=True) if slot.face is None]
        if not free:
            return
        claim, own = max(((slot.claim(face, box), slot) for slot, box in free), key=lambda pair: pair[0])
        if claim >= SAME_PERSON:
            own.take(face, stranger=False)
            return
        vacant = [slot for slot, box in free if slot.vacant(box)]
        if vacant:
            max(vacant, key=lambda slot: (slot.pose is None, slot.missed)).take(face, stranger=True)


class FaceTracker:
    """Finds the most prominent face, then follows it."""

    def __init__(self, model: Model | str | Path | None = None, yunet: str | Path | None = None) -> None:
        self._slots = FaceSlots(1, model, yunet)
        self.model = self._slots.model

    def update(self, frame: np.ndarray) -> Face | None:
        return self._slots.update(frame, [None])[0].face


def warm_up() -> None:
    """Compile, or load from the cache, every kernel that tracking uses."""
    model, image = Model.load(), np.zeros((32, 32, 1), np.uint8)
    Search(model).step(image, [])
    model.fit(image, model.catch(image, Pose(16 + 16j, 16 + 0j)))
