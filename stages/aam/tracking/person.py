"""What a run learns of one person. None of it is stored or published."""

from mien.stages.aam.appearance.templates import Identity, Looks
from mien.stages.aam.detection.search import prominence
from mien.stages.aam.fitting.face import Face
from mien.stages.image import Image

GOOD = 0.8  # the confidence of a fit that is learnt from, and that can tell one person from another
STEADY = 0.7  # the likeness of one frame to the next in a face that is not blurred or half hidden
# A measure stirs when it is this far from its mean. Noise on a photograph stays under that.
STIRS = {"yaw": 3.0, "pitch": 3.0, "mouth": 0.035, "eye_left": 0.1, "eye_right": 0.1}
LIVING_AFTER = 3  # frames in which a measure stirs
LIFELESS_AFTER = 75  # good frames, after which a face that is not living is taken for a picture
LARGER = 1.5  # a face so many times as wide and as prominent as the subject takes their slot
LEAST_PROMINENCE = 0.4  # of a lifeless subject's, with which a living face takes the slot


class Person:
    def __init__(self, number: int, face: Face) -> None:
        self.number, self.pose = number, face.pose
        self.looks = Looks()
        self.missed = 0  # frames since the face was last seen
        self.steady = 0  # looks in a row, each like the last
        self._unlearnt = 0  # frames since a look was last learnt
        self._means: dict[str, float] = {}
        self._seen = self._watched = self._stirred = 0

    def identify(self, face: Face) -> Identity:
        """Of a face where this person should be. A poor fit is no proof of another."""
        identity = self.looks.identify(face.look, self._unlearnt + 1)
        return Identity.UNSURE if identity is Identity.OTHER and face.confidence < GOOD else identity

    def note(self, face: Face | None) -> None:
        """End a frame in which the person had this face, or was not seen."""
        self._unlearnt += 1
        if face is None:
            self.missed += 1
            return
        self.pose, self.missed, self._seen = face.pose, 0, self._seen + 1
        if face.confidence >= GOOD:
            self.looks.learn(face.look)
            self._unlearnt = 0
            if not self.is_living:
                self._watch(face)

    def _watch(self, face: Face) -> None:
        self._watched += 1
        stirred = False
        for name, least in STIRS.items():
            if (value := face.measures[name]) is not None:
                change = value - self._means.setdefault(name, value)
                self._means[name] += change / self._watched
                stirred |= abs(change) > least
        self._stirred += stirred

    @property
    def is_new(self) -> bool:
        """Whether it is too soon to say that it shows no life."""
        return not self.is_living and self._seen < LIFELESS_AFTER

    @property
    def is_living(self) -> bool:
        return self._stirred >= LIVING_AFTER

    @property
    def is_lifeless(self) -> bool:
        return not self.is_living and self._watched >= LIFELESS_AFTER and bool(self._means)

    def outranks(self, other: "Person", image: Image) -> bool:
        """Whether this is plainly the better subject: the large, central, living face."""
        ratio = prominence(self.pose, image) / max(prominence(other.pose, image), 1e-9)
        if self.is_living and other.is_lifeless:
            return ratio > LEAST_PROMINENCE
        larger = min(ratio, abs(self.pose.scale / other.pose.scale)) > LARGER
        return larger and (self.is_living or not other.is_living)
