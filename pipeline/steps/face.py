"""The face stage: fits each slot's face, searches for new ones, and tells the target stage."""

from collections.abc import Callable

from mien.pipeline.graph.loop import Link
from mien.pipeline.messages.packet import Packet
from mien.pipeline.messages.wire import Map
from mien.pipeline.steps.target import Verdicts, box_of, target_map
from mien.stages.aam import Face, FaceSlots
from mien.stages.aam.measures import MEASURES
from mien.stages.image import Box


def face_map(face: Face | None) -> Map:
    if face is None:
        return {"found": False, **dict.fromkeys(("confidence", "points", "appearance", *MEASURES))}
    return {
        "found": True,
        "confidence": face.confidence,
        "points": face.points.tolist(),
        "appearance": face.appearance.tolist(),
        **{name: getattr(face, name) for name in MEASURES},
    }


class FaceStage:
    def __init__(self, new_slots: Callable[[int], FaceSlots], verdicts: Link[Verdicts]) -> None:
        self._new_slots, self._verdicts = new_slots, verdicts
        self._slots: FaceSlots | None = None
        self._unheard: Verdicts = {}  # on the last frame; the target stage had not heard them for this one
        self._last_faces: list[Face | None] = []

    def __call__(self, packet: Packet) -> None:
        if packet.follow is not None:
            self._slots = self._new_slots(packet.follow["faces"]) if packet.follow["faces"] else None
            self._unheard = {}
        if packet.frame is None or self._slots is None:
            return
        boxes = [self._unheard.get(state["slot"], box_of(state["target"])) for state in packet.states]
        results = self._slots.update(packet.frame.pixels, boxes)
        verdicts = {slot: each.start for slot, each in enumerate(results) if each.start or each.drop}
        self._verdicts.put(verdicts)
        for slot, (state, result) in enumerate(zip(packet.states, results, strict=True)):
            face = result.face
            state["face"] = face_map(face)
            if slot in verdicts or slot in self._unheard:
                # No tracker has seen this frame for the slot yet, so the face speaks for it.
                box = verdicts[slot] if slot in verdicts else self._carried(slot, face)
                state["target"] = target_map(box, face.confidence if face and box else None)
            if result.start:
                packet.started.append(slot)
        self._unheard, self._last_faces = verdicts, [each.face for each in results]

    def _carried(self, slot: int, face: Face | None) -> Box | None:
        """The box that the slot started on a frame ago, moved as its face has."""
        box, before = self._unheard[slot], self._last_faces[slot]
        if box is None or face is None or before is None:
            return None
        dx, dy = (face.points - before.points).mean(axis=0).tolist()
        return box[0] + dx, box[1] + dy, box[2], box[3]
