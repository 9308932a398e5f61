"""Decides which people get the slots."""

from itertools import count

from mien.stages.aam.detection.search import prominence
from mien.stages.aam.tracking.association import BRIEFLY, PATIENTLY, is_confirmed
from mien.stages.aam.tracking.person import Person, TrackState
from mien.stages.aam.tracking.slot import FaceSlot
from mien.stages.image import Image

LARGER = 1.5  # a face so many times as wide and as prominent as the subject takes their slot
LEAST_PROMINENCE = 0.4  # a living face displaces a lifeless one with this share of its prominence


def outranks(person: Person, other: Person, image: Image) -> bool:
    """Whether this is plainly the better subject: the large, central, living face."""
    ratio = prominence(person.pose, image) / max(prominence(other.pose, image), 1e-9)
    if person.liveness.is_living and other.liveness.is_lifeless:
        return ratio > LEAST_PROMINENCE
    larger = min(ratio, abs(person.pose.scale / other.pose.scale)) > LARGER
    return larger and (person.liveness.is_living or not other.liveness.is_living)


class Assignment:
    def __init__(self, slots: list[FaceSlot]) -> None:
        self._slots = slots
        self._numbers = count(1)

    def update(self, people: list[Person], image: Image) -> None:
        """Give each person in view who has no slot the one that they have a right to, if any."""
        for person in people:
            if person.sighting and all(slot.person is not person for slot in self._slots):
                for slot in self._slots:
                    slot.earlier = [each for each in slot.earlier if each in people]
                if chosen := self._own(person, image) or self._free(person) or self._outranked(person, image):
                    self.assign(chosen, person)

    def assign(self, slot: FaceSlot, person: Person) -> None:
        """A missing occupant may reclaim the slot later, unless `person` had it before them."""
        person.number = person.number or next(self._numbers)
        if slot.person and not slot.person.sighting:
            slot.person.state = TrackState.ABSENT
            slot.earlier.append(slot.person)
        if person in slot.earlier:
            del slot.earlier[slot.earlier.index(person) :]
        for other in self._slots:
            other.earlier = [each for each in other.earlier if each is not person]
        slot.person = person

    def _own(self, person: Person, image: Image) -> FaceSlot | None:
        for slot in self._slots:
            if person in slot.earlier and slot.person:
                return None if slot.person.sighting and outranks(slot.person, person, image) else slot
        return None

    def _free(self, person: Person) -> FaceSlot | None:
        """An unused slot, else the one whose person has been missing longest."""
        missing = [(slot, slot.person) for slot in self._slots if slot.person and not slot.person.sighting]
        if not person.number and not is_confirmed(person, (each for _, each in missing)):
            return None
        if unused := [slot for slot in self._slots if not slot.person and not slot.is_reserved]:
            return unused[0]
        vacant = [
            (each.missed, slot)
            for slot, each in missing
            if not slot.is_reserved and each.missed >= (PATIENTLY if slot.is_carried else BRIEFLY)
        ]
        return max(vacant, key=lambda pair: pair[0])[1] if vacant else None

    def _outranked(self, person: Person, image: Image) -> FaceSlot | None:
        outranked = [
            (prominence(subject.pose, image), slot)
            for slot in self._slots
            if (subject := slot.person)
            and subject.sighting
            and not slot.is_reserved
            and outranks(person, subject, image)
        ]
        return min(outranked, key=lambda pair: pair[0])[1] if outranked and person.seen >= BRIEFLY else None
