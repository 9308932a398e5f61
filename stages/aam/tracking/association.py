"""Data association: decides which person each face is, and which slot they get."""

from itertools import combinations, count

from mien.stages.aam.appearance.templates import RECOGNISED, Identity
from mien.stages.aam.detection.search import overlap, prominence
from mien.stages.aam.fitting.face import Face
from mien.stages.aam.tracking.person import GOOD, STEADY, Person
from mien.stages.aam.tracking.slot import FaceSlot
from mien.stages.image import Image

CONVINCING = 2  # steady frames that show a face to be a stranger's, not a blurred view of the slot's person
FORGOTTEN = 90  # frames after which an unseen bystander is forgotten
MOST_BYSTANDERS = 8


class Association:
    def __init__(self, slots: list[FaceSlot]) -> None:
        self._slots = slots
        self.bystanders: list[Person] = []  # seen lately, and in no slot
        self._numbers = count(1)

    def release_strangers(self) -> list[Face]:
        """Take from the slots each face that is not their person's, and return those faces."""
        for one, other in combinations(self._slots, 2):
            if one.face and other.face and overlap(one.face.pose, other.face.pose):
                min(one, other, key=_likeness).face = None
        unassigned = []
        for slot in self._slots:
            if slot.face and not self._may_be_own(slot, slot.face):
                unassigned.append(slot.face)
                slot.face = None
        return unassigned

    def assign_new(self, slot: FaceSlot, face: Face) -> None:
        slot.assign(Person(next(self._numbers), face), face)

    def place(self, faces: list[Face], image: Image) -> None:
        """Give each face a slot if it has a right to one, and keep the rest as bystanders."""
        strangers = [face for face in faces if not self._take_back(face, image)]
        seen: dict[Person, Face] = {}
        for face in strangers:
            person = self._bystander(face) or Person(next(self._numbers), face)
            is_steady = face.confidence >= GOOD and person.templates.latest(face.observation) >= STEADY
            person.pose, person.steady = face.pose, person.steady + 1 if is_steady else 0
            if slot := self._slot_for(person, face, image):
                slot.assign(person, face)
            else:
                seen[person] = face
        assigned = {slot.person for slot in self._slots}
        known = [
            each
            for each in self.bystanders
            if each not in seen and each not in assigned and each.missed < FORGOTTEN
        ]
        self.bystanders = [*seen, *known][:MOST_BYSTANDERS]
        for person in self.bystanders:
            person.note(seen.get(person))

    def _bystander(self, face: Face) -> Person | None:
        return next((each for each in self.bystanders if overlap(each.pose, face.pose)), None)

    def _may_be_own(self, slot: FaceSlot, face: Face) -> bool:
        """Whether a face at the place of the slot's person may be theirs."""
        assert slot.person
        identity = slot.person.identify(face)
        if identity is Identity.OTHER:
            return False
        if identity is Identity.SAME and not slot.person.missed:
            return True
        # With no proof either way it is theirs, unless it is more like someone who was seen beside them.
        others = [each for each in self.bystanders if each.steady >= CONVINCING]
        others += [each.person for each in self._slots if each.person and each is not slot]
        own = slot.person.templates.best(face.observation)
        return own >= RECOGNISED or not any(
            each.templates.best(face.observation) > max(own, RECOGNISED) for each in others
        )

    def _take_back(self, face: Face, image: Image) -> bool:
        """If the face is that of a slot's absent person, give them the slot back."""
        claims = []
        for slot in self._slots:
            absent = slot.earlier + ([slot.person] if slot.person and not slot.face else [])
            for person in absent:
                likeness = person.templates.best(face.observation)
                is_own = person is slot.person and slot.expects(face) and self._may_be_own(slot, face)
                # Just after a loss, `identify` asks for a closer likeness than RECOGNISED.
                is_known = likeness >= RECOGNISED and person.identify(face) is not Identity.OTHER
                is_outranked = slot.face and slot.person and slot.person.outranks(person, image)
                if (is_own or is_known) and not is_outranked:
                    claims.append((likeness, slot, person))
        if claims:
            _, slot, person = max(claims, key=lambda claim: claim[0])
            slot.assign(person, face)
            self.bystanders = [each for each in self.bystanders if not overlap(each.pose, face.pose)]
        return bool(claims)

    def _slot_for(self, person: Person, face: Face, image: Image) -> FaceSlot | None:
        """An unused slot, else the one that has been empty longest, else one whose subject is outranked."""
        vacant = []
        for slot in self._slots:
            is_other = (
                slot.person is None or slot.face is not None or slot.person.identify(face) is Identity.OTHER
            )
            if is_other and person.steady >= CONVINCING and not slot.face:
                slot.lose_to(person)
            if slot.is_vacant(patience=not is_other or person.steady < CONVINCING):
                vacant.append(slot)
        if vacant:
            return max(vacant, key=lambda slot: slot.person.missed if slot.person else float("inf"))
        outranked = [
            (prominence(slot.person.pose, image), slot)
            for slot in self._slots
            if slot.face
            and slot.person
            and not slot.is_reserved
            and person.steady
            and person.outranks(slot.person, image)
        ]
        return min(outranked, key=lambda pair: pair[0])[1] if outranked else None


def _likeness(slot: FaceSlot) -> float:
    return slot.person.templates.best(slot.face.observation) if slot.person and slot.face else 0.0
