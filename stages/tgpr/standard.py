"""How much evidence a sighting needs, in the units of `Sighting.evidence`."""

from collections import deque

KEEP = 0.38  # to go on following: about a quarter of a plain view's, since targets blur and turn
BACK = 0.8  # to return, just after a loss: whatever hid the target is there, and has its outline
WEAKEST = 0.3  # once the target has had time to change
CHANGING = 32.0  # frames that this takes
LEAD = 0.25  # by which a return must beat all else that was seen since the loss
MOST = 1.0  # but no more than this, in case that was the target after all
LEAVING, RETURNING = 3, 10  # first and latest frames of an absence, which may hold the target itself

JUMP = 0.85  # more for a followed target that is far from where it was expected
ELSEWHERE = 0.3  # more for a lost one
ALIKE_LEAD = 0.05  # far away, it must also beat the best look-alike by this
CERTAIN = 1.5  # is the target, whatever look-alikes there are
FORGETTING = 0.01  # of the best look-alike's evidence, at each scouting
LONG_LOST = 60  # frames after which it fades in each frame: it may have been the target, moving very fast


class Standard:
    """Rises with the evidence of things that are known not to be the target."""

    def __init__(self) -> None:
        self._look_alike = 0.0  # the best that was seen while the target was somewhere else
        self._background = 0.0  # the best that was seen in this absence
        self._latest: deque[float] = deque(maxlen=RETURNING)

    def scouted(self, evidence: float, forgetting: float = FORGETTING) -> None:
        self._look_alike = max(self._look_alike - forgetting, evidence, 0.0)

    def refused(self, evidence: float, frames_lost: int) -> None:
        """Note the best evidence of a frame without the target, less what its distance cost."""
        self._latest.append(evidence)
        self._background = (
            max(self._background, self._latest[0]) if frames_lost >= LEAVING + RETURNING else 0.0
        )
        if frames_lost > LONG_LOST:
            self.scouted(0.0)

    def needed(self, frames_lost: int) -> tuple[float, float]:
        """Where the target is expected, and far from there."""
        near, more = KEEP, JUMP
        if frames_lost:
            unchanged = max(1 - (frames_lost / CHANGING) ** 2, 0.0)
            near = max(WEAKEST + (BACK - WEAKEST) * unchanged, min(self._background + LEAD, MOST))
            more = ELSEWHERE
        return near, min(max(near + more, self._look_alike + ALIKE_LEAD), CERTAIN)
