"""How much evidence a sighting needs, in the units of `Sighting.evidence`."""

from collections import deque

KEEP = 0.38  # to go on following: about a quarter of a plain view's, since targets blur and turn
SHARE = 0.35  # and this share of what is usual: a look does not change so fast, but a cover comes at once
BACK = 0.8  # to return, just after a loss: whatever hid the target is there, and has its outline
CHANGING = 32.0  # frames in which that falls to KEEP, since the target has had time to change
LEAD = 0.1  # by which a return must beat all else seen since the loss, and far away, the best look-alike
CONVINCING = 1.0  # the most that things seen since the loss can demand: they may have been the target
LEAVING, RETURNING = 3, 10  # first and latest frames of an absence, which may hold the target itself
USUAL_RATE = 0.2  # at which what is usual follows the sightings

JUMP = 0.85  # more for a followed target that is far from where it was expected
ELSEWHERE = 0.25  # more for a lost one
CERTAIN = 1.5  # is the target, whatever look-alikes there are
FORGETTING = 0.01  # of the best look-alike's evidence, at each scouting
LONG_LOST = 60  # frames after which it fades in each frame: it may have been the target, moving very fast


class Standard:
    """Rises with the evidence of things that are known not to be the target."""

    def __init__(self) -> None:
        self._usual = 0.0  # of the sightings that were the target
        self._look_alike = 0.0  # the best that was seen while the target was somewhere else
        self._background = 0.0, 0.0  # the best that was seen in this absence, near and far
        self._latest: deque[tuple[float, float]] = deque(maxlen=RETURNING)

    def accepted(self, evidence: float) -> None:
        self._usual += USUAL_RATE * (evidence - self._usual)

    def scouted(self, evidence: float, forgetting: float = FORGETTING) -> None:
        self._look_alike = max(self._look_alike - forgetting, evidence, 0.0)

    def refused(self, near: float, far: float, frames_lost: int) -> None:
        """Note the best evidence of a frame without the target: where it was expected, and elsewhere."""
        self._latest.append((near, far))
        (near, far), (best_near, best_far) = self._latest[0], self._background
        counts = frames_lost >= LEAVING + RETURNING
        self._background = (max(best_near, near), max(best_far, far)) if counts else (0.0, 0.0)
        if frames_lost > LONG_LOST:
            self.scouted(0.0)

    def needed(self, frames_lost: int, credit: float) -> tuple[float, float]:
        """Where the target is expected, and far from there. One with `credit` may blur at once."""
        near, far = max(KEEP, SHARE * self._usual - credit), KEEP + JUMP
        if frames_lost:
            least = KEEP + (BACK - KEEP) * max(1 - (frames_lost / CHANGING) ** 2, 0.0)
            near, far = (min(each + LEAD, CONVINCING) for each in self._background)
            near, far = max(near, least), max(far, least + ELSEWHERE)
        return near, min(max(far, self._look_alike + LEAD), CERTAIN)
