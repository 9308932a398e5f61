"""Speech is the lips opening and closing again and again."""

from mien.stages.behaviour.detectors import Event, interval
from mien.stages.behaviour.strokes import Strokes, Turn, span

LEAST_STROKE = 0.03  # of the distance between the eyes' outer corners: about 3 mm
PAUSE_S = 0.8  # a longer one ends the speech
FEWEST_STROKES = 4  # two syllables; one is a yawn, a smile or a breath


class Speech:
    def __init__(self) -> None:
        self._lips = Strokes(LEAST_STROKE, PAUSE_S)

    def update(self, t: float, mouth: float) -> list[Event]:
        return _judged(self._lips.update(t, mouth))

    def finish(self) -> list[Event]:
        return _judged(self._lips.finish())


def _judged(turns: list[Turn]) -> list[Event]:
    return [interval("speech", *span(turns))] if len(turns) > FEWEST_STROKES else []
