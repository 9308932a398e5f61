"""Data association: decides which person each face is, by one score and one state machine.

The score is `Person.odds`. It is high if the picture of the head runs on, whatever the face does. Once the
picture has broken, it is the AAM's match alone. Of those whose odds suffice, the likest gets the face.

    State      Is entered when                                  A face at their place needs
    FOLLOWED   they get a face that matches, or is clear        even odds, or to be too poor to judge
    HIDDEN     they get no face, or only a poor one             not to be ruled out
    ABSENT     another's face is at their place, another        even odds
               gets their slot, or HIDDEN_FOR frames pass

Away from their place, a face always needs even odds. So a cut to someone else leads from FOLLOWED straight
to ABSENT, as a crossing does. A face that nobody gets is a new person's. Until they have a slot, they may
still turn out to be someone earlier.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations

from mien.stages.aam.detection.search import overlap
from mien.stages.aam.detection.tiling import NEARBY
from mien.stages.aam.fitting.face import Face
from mien.stages.aam.pose import Pose
from mien.stages.aam.tracking.continuity import head_view
from mien.stages.aam.tracking.person import MATCHED, RULED_OUT, Person, Sighting, TrackState, log_odds
from mien.stages.image import Image

CROSSING = 1.2  # face widths between two heads, within which one may hide a part of the other
PACE = 0.15  # face widths a frame, by which the place of a hidden person widens
HIDDEN_FOR = 90  # frames
BRIEFLY, PATIENTLY = 3, 20  # frames to wait for a person whom the evidence is against, and for one in doubt
REMEMBERED = 32  # people who are in no slot


class Association:
    """Each frame calls `follow`, and then `identify` with the faces that the search has found."""

    def __init__(self) -> None:
        self.people: list[Person] = []
        self._frame = 0
        self._open: list[tuple[Sighting, Person | None]] = []  # each with the newcomer whom it continues

    def begin(self) -> None:
        self._frame += 1
        self._open = []
        for person in self.people:
            person.sighting = None
            person.missed += 1

    def follow(self, fits: Sequence[tuple[Person, Face]], image: Image) -> None:
        """Take the faces that were fitted from people's last places. One head counts once."""
        pairs = [(person, Sighting(face, head_view(image, face.pose))) for person, face in fits]
        if len(pairs) > 1 and any(overlap(a.pose, b.pose) for (_, a), (_, b) in combinations(fits, 2)):
            pairs.sort(key=lambda pair: -pair[0].odds(pair[1]))
        for person, sighting in pairs:
            if any(overlap(sighting.face.pose, pose) for pose in self.taken()):
                continue
            if person.state is not TrackState.FOLLOWED or not person.continues(sighting):
                self._open.append((sighting, None))
            elif person.number:
                person.note(sighting, self._frame)
            else:
                self._open.append((sighting, person))

    def taken(self) -> list[Pose]:
        """The faces of this frame so far."""
        seen = [person.pose for person in self.people if person.sighting]
        return seen + [sighting.face.pose for sighting, _ in self._open]

    def introduce(self, face: Face, image: Image) -> Person:
        return self._introduce(Sighting(face, head_view(image, face.pose)))

    def identify(self, faces: Sequence[Face], image: Image, slotted: Mapping[Person, Pose | None]) -> None:
        """End the frame. `slotted` holds the people in slots, each with the place of their tracked box."""
        self._open += [(Sighting(face, head_view(image, face.pose)), None) for face in faces]
        if self._open:
            self._settle(slotted)
        seen = [each for each in self.people if each.sighting]
        for person in self.people:
            if person.sighting:
                others = (each for each in seen if each is not person)
                person.is_crossing = len(seen) > 1 and any(
                    overlap(each.pose, person.pose, CROSSING) for each in others
                )
                if not person.is_crossing:
                    person.learn(person.sighting)
            elif person.state is not TrackState.ABSENT:
                is_displaced = any(overlap(each.pose, person.pose) for each in seen)
                person.state = (
                    TrackState.ABSENT if is_displaced or person.missed >= HIDDEN_FOR else TrackState.HIDDEN
                )

    def _settle(self, slotted: Mapping[Person, Pose | None]) -> None:
        newcomers = [newcomer for _, newcomer in self._open]
        missing = [each for each in self.people if not each.sighting and each not in newcomers]
        # The more people a face is compared with, the likelier is a chance likeness to one of them.
        crowd = math.log(max(sum(each.number > 0 and each not in slotted for each in missing), 1))
        claims = []
        for index, (sighting, newcomer) in enumerate(self._open):
            for person in missing:
                if newcomer and (not person.number or newcomer.first <= person.last):
                    continue  # they have been seen together
                needed = MATCHED + (person not in slotted) * crowd
                if not newcomer and _is_their_place(person, slotted.get(person), sighting.face.pose):
                    needed = _needed_at_their_place(person, sighting, needed)
                changed, likeness = person.cues(sighting)
                if (odds := log_odds(changed, likeness)) >= needed:
                    claims.append((odds >= MATCHED, likeness, index, person))
        unclaimed = dict(enumerate(self._open))
        for is_match, _, index, person in sorted(claims, key=lambda claim: claim[:2], reverse=True):
            if index in unclaimed and not person.sighting:
                sighting, newcomer = unclaimed.pop(index)
                if newcomer:
                    self.people.remove(newcomer)
                person.state = TrackState.FOLLOWED if is_match or sighting.is_clear else TrackState.HIDDEN
                person.note(sighting, self._frame)
        for sighting, newcomer in unclaimed.values():
            if newcomer:
                newcomer.note(sighting, self._frame)
            else:
                self._introduce(sighting)
        self._open = []
        others = [each for each in self.people if each not in slotted and not each.sighting]
        for person in sorted(others, key=lambda each: (not each.number, each.missed))[REMEMBERED:]:
            self.people.remove(person)

    def _introduce(self, sighting: Sighting) -> Person:
        self.people.append(person := Person(sighting, self._frame))
        person.note(sighting, self._frame)
        return person


def _is_their_place(person: Person, box: Pose | None, pose: Pose) -> bool:
    reach = min(0.5 + PACE * (person.missed - 1), NEARBY)
    return overlap(person.pose, pose, reach) or (box is not None and overlap(box, pose))


def _needed_at_their_place(person: Person, sighting: Sighting, elsewhere: float) -> float:
    match person.state:
        case TrackState.FOLLOWED:
            return MATCHED if sighting.is_clear and person.seen >= BRIEFLY else -math.inf
        case TrackState.HIDDEN:
            return RULED_OUT if person.could_rule_out(sighting) else -math.inf
    return elsewhere


def is_confirmed(newcomer: Person, missing: Iterable[Person]) -> bool:
    """Whether a new face counts as a new person. One that turns up against a head may be its ear or neck."""
    if newcomer.is_crossing and newcomer.first > 1 and newcomer.streak < PATIENTLY:
        return False
    return all(_is_told_apart(newcomer, each) for each in missing)


def _is_told_apart(newcomer: Person, missing: Person) -> bool:
    """Whether a newcomer is plainly not this missing person, or has left that in doubt for long enough."""
    if newcomer.first <= missing.last or newcomer.last - newcomer.first >= PATIENTLY:
        return True
    if newcomer.seen < BRIEFLY or not (sighting := newcomer.sighting):
        return False
    is_cut = newcomer.first == missing.last + 1 and missing.state is TrackState.ABSENT
    return is_cut or (missing.could_rule_out(sighting) and missing.odds(sighting) < RULED_OUT)
