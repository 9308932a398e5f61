"""What a run learns of one person. None of it is stored or published."""

from mien.stages.aam.appearance.templates import Identity, Templates
from mien.stages.aam.detection.search import prominence
from mien.stages.aam.fitting.face import Face
from mien.stages.image import Image

GOOD = 0.8  # the confidence that a fit needs to be learnt from, or to rule a person out
STEADY = 0.7  # the frame-to-frame likeness of a face that is not blurred or half hidden
# Liveness: a measure has moved when it is this far from its mean. Noise on a photograph stays under that.
LEAST_MOVES = {"yaw": 3.0, "pitch": 3.0, "mouth": 0.035, "eye_left": 0.1, "eye_right": 0.1}
LIVING_AFTER = 3  # frames with a movement, after which a face counts as living
LIFELESS_AFTER = 75  # good frames, after which a face that is not living is taken for a picture
LARGER = 1.5  # a face so many times as wide and as prominent as the subject takes their slot
LEAST_PROMINENCE = 0.4  # a living face displaces a lifeless one with this share of its prominence


class Person:
    def __init__(self, number: int, face: Face) -> None:
        self.number, self.pose = number, face.pose
        self.templates = Templates()
        self.missed = 0  # frames since the face was last seen
        self.steady = 0  # observations in a row that were each like the last
        self._unlearnt = 0  # frames since an observation was last learnt
        self._means: dict[str, float] = {}
        self._seen = self._measured = self._moved = 0

    def identify(self, face: Face) -> Identity:
        """Whether a face at this person's place is theirs. A poor fit never proves it another's."""
        identity = self.templates.identify(face.observation, self._unlearnt + 1)
        return Identity.UNSURE if identity is Identity.OTHER and face.confidence < GOOD else identity

    def note(self, face: Face | None) -> None:
        """End a frame in which the person had this face, or was not seen."""
        self._unlearnt += 1
        if face is None:
            self.missed += 1
            return
        self.pose, self.missed, self._seen = face.pose, 0, self._seen + 1
        if face.confidence >= GOOD:
            self.templates.learn(face.observation)
            self._unlearnt = 0
            if not self.is_living:
                self._note_movement(face)

    def _note_movement(self, face: Face) -> None:
        self._measured += 1
        has_moved = False
        for name, least in LEAST_MOVES.items():
            if (value := face.measures[name]) is not None:
                change = value - self._means.setdefault(name, value)
                self._means[name] += change / self._measured
                has_moved |= abs(change) > least
        self._moved += has_moved

    @property
    def is_new(self) -> bool:
        """Whether it is too soon to tell if the face is living."""
        return not self.is_living and self._seen < LIFELESS_AFTER

    @property
    def is_living(self) -> bool:
        return self._moved >= LIVING_AFTER

    @property
    def is_lifeless(self) -> bool:
        return not self.is_living and self._measured >= LIFELESS_AFTER and bool(self._means)

    def outranks(self, other: "Person", image: Image) -> bool:
        """Whether this is plainly the better subject: the large, central, living face."""
        ratio = prominence(self.pose, image) / max(prominence(other.pose, image), 1e-9)
        if self.is_living and other.is_lifeless:
            return ratio > LEAST_PROMINENCE
        larger = min(ratio, abs(self.pose.scale / other.pose.scale)) > LARGER
        return larger and (self.is_living or not other.is_living)
