"""Tells a living face from a picture of one, by whether it turns, blinks or speaks."""

from mien.stages.aam.fitting.face import Face

# A measure has moved when it is this far from its mean. Noise on a photograph stays under that.
LEAST_MOVES = {"yaw": 3.0, "pitch": 3.0, "mouth": 0.035, "eye_left": 0.1, "eye_right": 0.1}
LIVING_AFTER = 3  # frames with a movement, after which a face counts as living
LIFELESS_AFTER = 75  # good frames, after which a face that is not living is taken for a picture


class Liveness:
    def __init__(self) -> None:
        self._means: dict[str, float] = {}
        self._measured = self._moved = 0

    def note(self, face: Face) -> None:
        """Add a good fit."""
        if self.is_living:
            return
        self._measured += 1
        has_moved = False
        for name, least in LEAST_MOVES.items():
            if (value := face.measures[name]) is not None:
                change = value - self._means.setdefault(name, value)
                self._means[name] += change / self._measured
                has_moved |= abs(change) > least
        self._moved += has_moved

    @property
    def is_living(self) -> bool:
        return self._moved >= LIVING_AFTER

    @property
    def is_lifeless(self) -> bool:
        return not self.is_living and self._measured >= LIFELESS_AFTER and bool(self._means)
