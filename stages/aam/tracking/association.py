"""Decides whose a face is, and which slot it gets."""

from itertools import combinations, count

from mien.stages.aam.appearance.templates import RECOGNISED, Identity
from mien.stages.aam.detection.search import overlap, prominence
from mien.stages.aam.fitting.face import Face
from mien.stages.aam.tracking.person import GOOD, STEADY, Person
from mien.stages.aam.tracking.slot import Slot
from mien.stages.image import Image

CONVINCING = 2  # steady looks that show a face to be a stranger's, and no blurred one of the slot's person
FORGOTTEN = 90  # frames after which an unseen bystander is forgotten
MOST_BYSTANDERS = 8


class Seating:
    def __init__(self, slots: list[Slot]) -> None:
        self._slots = slots
        self.bystanders: list[Person] = []  # seen lately, and in no slot
        self._numbers = count(1)

    def vet(self) -> list[Face]:
        """Take from the slots each face that is not their person's."""
        for one, other in combinations(self._slots, 2):
            if one.face and other.face and overlap(one.face.pose, other.face.pose):
                min(one, other, key=_likeness).face = None
        loose = []
        for slot in self._slots:
            if slot.face and not self._may_be_own(slot, slot.face):
                loose.append(slot.face)
                slot.face = None
        return loose

    def name(self, slot: Slot, face: Face) -> None:
        slot.seat(Person(next(self._numbers), face), face)

    def place(self, faces: list[Face], image: Image) -> None:
        """Seat each face that has a right to a slot, and keep an eye on the rest."""
        strangers = [face for face in faces if not self._take_back(face, image)]
        seen: dict[Person, Face] = {}
        for face in strangers:
            person = self._bystander(face) or Person(next(self._numbers), face)
            is_steady = face.confidence >= GOOD and person.looks.latest(face.look) >= STEADY
            person.pose, person.steady = face.pose, person.steady + 1 if is_steady else 0
            if slot := self._slot_for(person, face, image):
                slot.seat(person, face)
            else:
                seen[person] = face
        seated = {slot.person for slot in self._slots}
        known = [
            each
            for each in self.bystanders
            if each not in seen and each not in seated and each.missed < FORGOTTEN
        ]
        self.bystanders = [*seen, *known][:MOST_BYSTANDERS]
        for person in self.bystanders:
            person.note(seen.get(person))

    def _bystander(self, face: Face) -> Person | None:
        return next((each for each in self.bystanders if overlap(each.pose, face.pose)), None)

    def _may_be_own(self, slot: Slot, face: Face) -> bool:
        """Of a face where the slot's person should be."""
        assert slot.person
        identity = slot.person.identify(face)
        if identity is Identity.OTHER:
            return False
        if identity is Identity.SAME and not slot.person.missed:
            return True
        # With no proof either way it is theirs, unless it is more like someone who was seen beside them.
        others = [each for each in self.bystanders if each.steady >= CONVINCING]
        others += [each.person for each in self._slots if each.person and each is not slot]
        own = slot.person.looks.best(face.look)
        return own >= RECOGNISED or not any(
            each.looks.best(face.look) > max(own, RECOGNISED) for each in others
        )

    def _take_back(self, face: Face, image: Image) -> bool:
        """Give a face to the slot whose absent person it is."""
        claims = []
        for slot in self._slots:
            absent = slot.earlier + ([slot.person] if slot.person and not slot.face else [])
            for person in absent:
                likeness = person.looks.best(face.look)
                is_own = person is slot.person and slot.expects(face) and self._may_be_own(slot, face)
                # Just after a loss, `identify` asks for a closer likeness than RECOGNISED.
                is_known = likeness >= RECOGNISED and person.identify(face) is not Identity.OTHER
                is_outranked = slot.face and slot.person and slot.person.outranks(person, image)
                if (is_own or is_known) and not is_outranked:
                    claims.append((likeness, slot, person))
        if claims:
            _, slot, person = max(claims, key=lambda claim: claim[0])
            slot.seat(person, face)
            self.bystanders = [each for each in self.bystanders if not overlap(each.pose, face.pose)]
        return bool(claims)

    def _slot_for(self, person: Person, face: Face, image: Image) -> Slot | None:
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


def _likeness(slot: Slot) -> float:
    return slot.person.looks.best(slot.face.look) if slot.person and slot.face else 0.0
