"""The face step: fits each slot's face, searches for new ones, and tells the target step."""

import cmath
import math
from collections.abc import Callable
from functools import partial

from mien.pipeline.messages.packet import Packet
from mien.pipeline.messages.targets import box_of, target_map
from mien.pipeline.messages.wire import Map
from mien.pipeline.steps.hints import FaceHints
from mien.pipeline.steps.ports import Port
from mien.stages.aam import Face, FaceSlots
from mien.stages.aam.detection.search import overlap
from mien.stages.aam.tracking.tracker import require_faces
from mien.stages.face_measures import MEASURES
from mien.stages.image import Box

FIELDS = ("confidence", "points", "appearance", *MEASURES, "visible", "iris", "expression", "position_mm")


def face_map(face: Face | None, person: int | None = None) -> Map:
    if face is None:
        return {"found": False, "person": None, **dict.fromkeys(FIELDS)}
    return {
        "found": True,
        "person": person,
        "confidence": face.confidence,
        "points": face.points.tolist(),
        "appearance": face.appearance.tolist(),
        **face.measures,
        "visible": None if face.visible is None else face.visible.tolist(),
        "iris": face.iris and [each and list(each) for each in face.iris],
        "expression": face.expression,
        "position_mm": face.position_mm and list(face.position_mm),
    }


class PersonNumbers:
    """Numbers people for the whole run, though the face stage starts afresh at each `follow`."""

    def __init__(self) -> None:
        self._numbers: dict[int, int] = {}  # by the face stage's own
        self._last = 0

    def of(self, face: Face) -> int:
        if face.person not in self._numbers:
            self._numbers[face.person] = self._last = self._last + 1
        return self._numbers[face.person]

    def restart(self, follow: Map, before: list[Face | None], faces: list[Face | None]) -> Map:
        """Those who stay in view keep their numbers. Returns what a recording needs to do the same."""

        def earlier_number(face: Face) -> int | None:
            return next((self.of(old) for old in before if old and overlap(old.pose, face.pose)), None)

        kept = follow.get("persons") or [face and earlier_number(face) for face in faces]
        self._numbers = {face.person: each for face, each in zip(faces, kept, strict=True) if face and each}
        self._last = follow.get("last_person", self._last)
        return {"persons": kept, "last_person": self._last}


class FaceStep:
    def __init__(self, new_slots: Callable[[Map], FaceSlots], verdicts: Port, source_name: str) -> None:
        self._new_slots, self._verdicts, self._hints = new_slots, verdicts, FaceHints(source_name)
        self._slots: FaceSlots | None = None
        # The verdicts on the last frame. The target step applies them only before the next.
        self._unheard: dict[int, Box | None] = {}
        self._people: dict[int, int] = {}  # whom each slot last held
        self._first_scales: dict[int, complex] = {}  # each person's first pose, whose phase is the roll
        self._last_faces: list[Face | None] = []
        self._numbers = PersonNumbers()

    def __call__(self, packet: Packet) -> None:
        if packet.is_last:
            self._hints.finish()
        if packet.follow is not None:
            self._slots = self._new_slots(packet.follow) if packet.follow["faces"] else None
            self._unheard, self._people = {}, {}
            self._last_faces = self._last_faces if self._slots else []
        if packet.frame is None or self._slots is None:
            return
        if packet.frame.is_damaged and packet.follow is None:
            packet.faces = [face_map(None) for _ in packet.targets]
            return
        boxes = [self._unheard.get(slot, box_of(target)) for slot, target in enumerate(packet.targets)]
        results = self._slots.update(packet.frame.pixels, boxes)
        verdicts = {slot: each.start for slot, each in enumerate(results) if each.start or each.drop}
        faces = {slot: each.face for slot, each in enumerate(results) if each.face}
        self._hints.note(bool(faces), partial(self._slots.is_too_close, packet.frame.pixels))
        packet.started = [slot for slot, face in faces.items() if face.person != self._people.get(slot)]
        self._people |= {slot: face.person for slot, face in faces.items()}
        self._first_scales |= {slot: faces[slot].pose.scale for slot in packet.started}
        changes = [(slot, box, self._turned(slot, faces.get(slot))) for slot, box in verdicts.items()]
        self._verdicts.put([changes, list(faces)])
        if packet.follow and not packet.follow.get("resumed"):
            require_faces(packet.follow.get("places", ()), results)
        found = [each.face for each in results]
        if packet.follow:
            packet.follow = packet.follow | self._numbers.restart(packet.follow, self._last_faces, found)
        packet.faces = [face_map(face, self._numbers.of(face) if face else None) for face in found]
        packet.reboxed = [slot for slot, each in enumerate(results) if each.start]
        packet.stand_ins = [None] * len(results)
        for slot in verdicts | self._unheard:
            # No tracker has seen this frame for the slot yet, so the box comes from the face.
            face = results[slot].face
            box = verdicts[slot] if slot in verdicts else self._carried(slot, face)
            packet.stand_ins[slot] = (
                target_map(box, face.confidence, self._turned(slot, face))
                if face and box
                else target_map(box, None)
            )
        self._unheard, self._last_faces = verdicts, found

    def _turned(self, slot: int, face: Face | None) -> float:
        """Degrees since the person took the slot. A restarted box tracker would count from 0."""
        return math.degrees(cmath.phase(face.pose.scale / self._first_scales[slot])) if face else 0.0

    def _carried(self, slot: int, face: Face | None) -> Box | None:
        """The box that the slot started on a frame ago, moved as its face has."""
        box, before = self._unheard[slot], self._last_faces[slot]
        if box is None or face is None or before is None:
            return None
        dx, dy = (face.points - before.points).mean(axis=0).tolist()
        return box[0] + dx, box[1] + dy, box[2], box[3]
