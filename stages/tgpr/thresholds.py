"""Adaptive thresholds on `Detection.evidence`, for keeping the target and for finding it again."""

from collections import deque

KEEP = 0.38  # least to go on following: about a quarter of a plain view's, since targets blur and turn
SHARE = 0.35  # and this share of the usual evidence: appearance changes slowly, but an occlusion is sudden
BACK = 0.8  # least to return just after a loss; high, since the occluder is still there
CHANGING = 32.0  # frames in which that falls to KEEP, since the target has had time to change
MARGIN = 0.1  # by which a return must beat all else seen since the loss and, far away, the best distractor
CONVINCING = 1.0  # cap on the threshold from things seen since the loss, which may have been the target
LEAVING, RETURNING = 3, 10  # an absence's first and latest frames are left out: they may show the target
USUAL_RATE = 0.2  # rate of the running mean of the target's evidence

JUMP = 0.85  # added to KEEP for a followed target that is far from its predicted place
ELSEWHERE = 0.25  # added for a lost target that is far from there
CERTAIN = 1.5  # evidence that is always accepted, whatever distractors there are
FORGETTING = 0.01  # taken from the best distractor's evidence at each search for distractors
LONG_LOST = 60  # after this many frames lost, that happens in each frame: it may have been the target


class Thresholds:
    """They rise with the evidence of things that are known not to be the target."""

    def __init__(self) -> None:
        self._usual = 0.0  # running mean of the target's evidence
        self._distractor = 0.0  # the best that was seen while the target was somewhere else
        self._background = 0.0, 0.0  # the best that was seen in this absence, near and far
        self._latest: deque[tuple[float, float]] = deque(maxlen=RETURNING)

    def accepted(self, evidence: float) -> None:
        self._usual += USUAL_RATE * (evidence - self._usual)

    def saw_distractor(self, evidence: float, forgetting: float = FORGETTING) -> None:
        self._distractor = max(self._distractor - forgetting, evidence, 0.0)

    def refused(self, near: float, far: float, frames_lost: int) -> None:
        """Note the best evidence of a frame without the target: where it was expected, and elsewhere."""
        self._latest.append((near, far))
        (near, far), (best_near, best_far) = self._latest[0], self._background
        counts = frames_lost >= LEAVING + RETURNING
        self._background = (max(best_near, near), max(best_far, far)) if counts else (0.0, 0.0)
        if frames_lost > LONG_LOST:
            self.saw_distractor(0.0)

    def needed(self, frames_lost: int, credit: float) -> tuple[float, float]:
        """The thresholds at the predicted place and far from it. `credit` lowers the first."""
        near, far = max(KEEP, SHARE * self._usual - credit), KEEP + JUMP
        if frames_lost:
            least = KEEP + (BACK - KEEP) * max(1 - (frames_lost / CHANGING) ** 2, 0.0)
            near, far = (min(each + MARGIN, CONVINCING) for each in self._background)
            near, far = max(near, least), max(far, least + ELSEWHERE)
        return near, min(max(far, self._distractor + MARGIN), CERTAIN)
