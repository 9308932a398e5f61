"""Finds faces in a stream of frames and keeps each person in a slot."""

import math
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from mien.stages.aam.appearance.portrait import GREY
from mien.stages.aam.detection.search import LIKELY, FaceSearch, holds, overlap
from mien.stages.aam.detection.tiling import USUAL_SHARES
from mien.stages.aam.fitting.face import Face
from mien.stages.aam.measures.position import focal_length, position_mm
from mien.stages.aam.model import DEFAULT_MODEL, Model
from mien.stages.aam.pose import Point, Pose
from mien.stages.aam.tracking.assignment import LARGER, LEAST_PROMINENCE, Assignment
from mien.stages.aam.tracking.association import Association
from mien.stages.aam.tracking.continuity import HEIGHT, WIDTH, change
from mien.stages.aam.tracking.liveness import LIFELESS_AFTER
from mien.stages.aam.tracking.person import Person
from mien.stages.aam.tracking.slot import FaceSlot, SlotVerdict
from mien.stages.errors import InputError
from mien.stages.image import Box, Image, as_image

AWAITED = 300  # frames for which a slot's earlier person is sought with the larger budget
RETURNING_SIZE = 0.6  # they are sought at widths from this share of their last one
WATCHED = 2  # bystanders refitted in each frame, while their liveness is unknown or a slot is empty


class FaceSlots:
    """The face stage: up to `count` faces, each beside a box tracker that the caller runs.

    `places` has a point of the first frame, or None, for each of the first slots: who starts there. The first
    `reserved` slots hold that person alone, and wait at the place until someone is there. `fov` is in degrees
    across the picture's width, or its height if the camera is `sideways`.
    """

    def __init__(
        self,
        count: int = 1,
        model: Model | str | Path | None = None,
        yunet: str | Path | None = None,
        places: Sequence[Point | None] = (),
        reserved: int = 0,
        fov: float | None = None,
        sideways: bool = False,
    ) -> None:
        if count < max(len(places), 1):
            raise InputError(f"the number of faces must be {max(len(places), 1)} or more, not {count}")
        if fov is not None and not 0 < fov < 180:
            raise InputError(f"the field of view must be between 0 and 180 degrees, not {fov}")
        self.model = model if isinstance(model, Model) else Model.load(model or DEFAULT_MODEL)
        self._search = FaceSearch(self.model, yunet)
        self._slots = [FaceSlot(self.model) for _ in range(count)]
        self._association, self._assignment = Association(), Assignment(self._slots)
        for slot in self._slots[:reserved]:
            slot.is_reserved = True
        self._places = {
            slot: complex(*place)
            for slot, place in zip(self._slots, places, strict=False)
            if place is not None
        }
        self._fov, self._is_sideways = fov, sideways
        self._size: tuple[int, int] | None = None

    def update(self, frame: np.ndarray, boxes: Sequence[Box | None]) -> list[SlotVerdict]:
        """`boxes` holds each slot's tracked box in this frame, or None if it has none or has lost it."""
        image = as_image(frame)
        height, width, _ = image.shape
        if self._size not in (None, (width, height)):
            self._rescale(width / self._size[0], height / self._size[1])
        association = self._association
        association.begin()
        fits = [(slot.person, slot.follow(image, box)) for slot, box in zip(self._slots, boxes, strict=True)]
        association.follow([(person, face) for person, face in fits if person and face], image)
        if self._places:
            self._assign_placed(image)
        slotted = {slot.person: slot.box_place for slot in self._slots if slot.person}
        association.identify(
            self._find(image, slotted) if self._size else self._find_all(image), image, slotted
        )
        self._assignment.update(association.people, image)
        self._size, taken = (width, height), association.taken()
        verdicts = [slot.conclude(taken) for slot in self._slots]
        for face, _, _ in verdicts:
            if self._fov and face and face.extent:
                focal = focal_length(self._fov, height if self._is_sideways else width)
                face.position_mm = position_mm(face.extent, focal, width, height)
        return verdicts

    def is_too_close(self, frame: np.ndarray) -> bool:
        """Whether a frame in which no face is found shows one that is too large for it."""
        return self._search.is_too_close(as_image(frame))

    def _assign_placed(self, image: Image) -> None:
        for slot, place in self._places.items():
            if face := self._search.at(image, place, self._association.taken()):
                self._assignment.assign(slot, self._association.introduce(face, image))
        self._places = {slot: at for slot, at in self._places.items() if slot.is_reserved and not slot.person}

    def _find_all(self, image: Image) -> list[Face]:
        wanted = sum(not (slot.person or slot.is_reserved) for slot in self._slots)
        return self._search.everywhere(image, wanted, self._association.taken()) if wanted else []

    def _find(self, image: Image, slotted: Collection[Person]) -> list[Face]:
        """Follow the bystanders who matter, and return the new faces in this frame's share of the search."""
        association = self._association
        is_full = sum(person.sighting is not None for person in slotted) == len(self._slots)
        watched = [
            each
            for each in association.people
            if each.missed == 1 and each not in slotted and (_is_new(each) or not is_full)
        ]
        for person in watched[:WATCHED]:
            is_clear = not any(overlap(person.pose, pose) for pose in association.taken())
            if is_clear and holds(
                face := self.model.fits.near(image, person.pose, person.templates), image, LIKELY
            ):
                association.follow([(person, face)], image)
        if is_full:
            return self._search.step_while_full(image, association.taken(), *self._sought())
        expected = [place for slot in self._slots for place in slot.expected()]
        return self._search.step(image, association.taken(), expected)

    def _sought(self) -> tuple[float, bool]:
        """The least width of a face that could take a full slot, and whether one is expected."""
        least, is_expected = math.inf, False
        for slot in self._slots:
            if slot.person and not slot.is_reserved:
                share = LEAST_PROMINENCE if slot.person.liveness.is_lifeless else LARGER
                widths = [RETURNING_SIZE * abs(each.pose.scale) for each in slot.earlier]
                least = min(least, share * abs(slot.person.pose.scale), *widths)
                is_expected |= any(each.missed < AWAITED for each in slot.earlier)
        return least, is_expected

    def _rescale(self, across: float, down: float) -> None:
        """The frames have changed size by these factors."""
        for slot in self._slots:
            slot.note_resize()
        for person in self._association.people:
            centre, scale = person.pose
            person.pose = Pose(
                complex(centre.real * across, centre.imag * down), scale * math.sqrt(across * down)
            )


def _is_new(person: Person) -> bool:
    """Whether it is too soon to tell if the face is living."""
    return not person.liveness.is_living and person.seen < LIFELESS_AFTER


class FaceTracker:
    """Follows the large, central, living face, or else the one at `face` in the first frame."""

    def __init__(
        self,
        model: Model | str | Path | None = None,
        yunet: str | Path | None = None,
        face: Point | None = None,
        fov: float | None = None,
    ) -> None:
        self._named = [] if face is None else [face]
        self._slots = FaceSlots(1, model, yunet, self._named, len(self._named), fov)
        self.model = self._slots.model

    def update(self, frame: np.ndarray) -> Face | None:
        verdicts, named, self._named = self._slots.update(frame, [None]), self._named, []
        require_faces(named, verdicts)
        return verdicts[0].face


def require_faces(named: Sequence[Point], verdicts: list[SlotVerdict]) -> None:
    """Refuse a first frame that has no face at one of the points that name people."""
    for (x, y), verdict in zip(named, verdicts, strict=False):
        if verdict.face is None:
            raise InputError(f"the first frame has no face at {x:g},{y:g}, or it is named twice")


def warm_up(model: Model | None = None) -> None:
    """Compile, or load from the cache, every kernel that tracking with this model uses."""
    default = Model.load()
    canvas = np.pad(default.portrait.layers[GREY, ::2, ::2], 8).astype(np.uint8)  # the mean face
    tracker = FaceTracker(model or default)
    for _ in range(2):
        tracker.update(canvas)
    for level in range(2 * USUAL_SHARES):  # an empty scene that changes
        tracker.update(np.full_like(canvas, 20 * level))
    change(*np.zeros((2, HEIGHT, WIDTH), np.float32))  # a face that stays still does not need it
