"""The public tracker: checks input, follows the best hypothesis, and has the Gaussian process verify it."""

import math

import numpy as np
from numpy.typing import ArrayLike

from mien.stages.errors import InputError
from mien.stages.image import MIN_BOX_SIDE, Box, Image, as_image, clip_box
from mien.stages.kernels.rect import Rect, upright
from mien.stages.logistic import chance
from mien.stages.tgpr.gp.samples import remember_distractor
from mien.stages.tgpr.learning import learn
from mien.stages.tgpr.localisation import FORCED, estimate_size, localise
from mien.stages.tgpr.model import FIRST_PASSES, Models, new_model
from mien.stages.tgpr.motion import Motion
from mien.stages.tgpr.proposal.colour import scan_colours
from mien.stages.tgpr.refine.keyframes import Keyframes
from mien.stages.tgpr.search import WindowSearch
from mien.stages.tgpr.thresholds import LEAVING

# Rate of `trust`, the running mean of the verifier's odds: drift persists, and blur does not.
TRUST_RATE = 0.3
VETO = 10.0  # evidence lost for each unit of trust that is lacking; 0.1 cancels a plain view's
PROBATION = 0.75  # share of its earlier trust that a returned target must keep; a look-alike's falls
AMPLE_TRUST = 0.55  # cap on that earlier trust, since only a target that has never moved has more
PROBATION_DECAY = 0.001  # per frame, so a changed target passes within seconds
WARY = 20  # frames after a start or a loss that are all examined, since the model has much to learn
LONGEST_HOLD = 11  # most frames in a row that are then tracked by keyframe alignment alone
# High-speed video shows little that is new from frame to frame, so there a hold is limited by time.
HIGH_SPEED_S = 0.009  # between frames
LONGEST_HOLD_S = 0.25
CONFIDENCE_SLOPE = 3.0  # log odds for a unit of evidence, which puts a plain view at 0.95


class Tracker:
    """Follows one target from its first box. A drop-in for an OpenCV tracker.

    `confidence` runs from 0 to 1, and is over one half exactly when the target is found.
    """

    # The evaluation switches these off, to measure what the Gaussian process and its Proposition 2 add.
    _regresses = _reweighs = True

    def __init__(self) -> None:
        self._models: Models | None = None
        self._pose = Rect(0.0, 0.0, 0.0, 0.0, 0.0)  # where it was last found
        self._shows_turns = False
        self.confidence = 0.0

    @property
    def box(self) -> Box:
        """x, y, w, h in fractions of a pixel, and upright; the last box while the target is lost."""
        x, y, w, h = upright(self._pose)
        rows, columns = self._frame_shape if self._models is not None else (0, 0)
        wider, taller = max(w - columns, 0.0), max(h - rows, 0.0)  # a long target that has turned
        return x + wider / 2, y + taller / 2, w - wider, h - taller

    @property
    def angle(self) -> float | None:
        """Degrees turned since the first box, clockwise and not wrapped; None if no turn would show."""
        return math.degrees(self._pose.angle) if self._shows_turns else None

    def init(self, frame: np.ndarray, box: ArrayLike) -> None:
        """Forget everything, and start on the part of `box` (x, y, w, h) that lies in the frame."""
        image = as_image(frame)
        x, y, w, h = map(float, clip_box(box, image.shape))
        self._models = None  # until the end, so that Ctrl-C leaves no half-made target
        pose = self._pose = Rect(x + w / 2, y + h / 2, w, h, 0.0)
        models = new_model(w, h, self._regresses, self._reweighs)
        self._frame_shape: tuple[int, ...] = image.shape[:2]
        self._keyframes = Keyframes(models["patch"], image, pose)
        self._motion, self._search = Motion(pose), WindowSearch(models, self._keyframes, pose)
        for _ in range(FIRST_PASSES):
            self._trust = localise(models, image, pose, pose.x, pose.y, 1.0, 0.0, FORCED).trust
            estimate_size(models, image, pose, False)
            learn(models, pose, pose)
        self._shows_turns = self._keyframes.shows_turns
        self._held = self._examined = 0  # frames in a row by alignment alone, and examined and found
        self._distrusted = False
        self._former_trust = 0.0  # from before an absence
        self.confidence, self._models = 1.0, models

    def update(
        self, frame: np.ndarray, vouched: bool = False, dt_s: float = math.inf
    ) -> tuple[bool, tuple[int, int, int, int]]:
        """Whether the target is in this frame, and its box in whole pixels.

        `vouched` says that something else has just confirmed the box, so most frames need no examining.
        `dt_s` is the time since the last frame; high-speed video needs less examining too.
        """
        if self._models is None:
            raise InputError("the tracker has no target: call init(frame, box) before update(frame)")
        image = as_image(frame)
        if image.shape[:2] != self._frame_shape:
            self._rescale(*image.shape[:2])
        may_hold = self._examined >= WARY and self._held < LONGEST_HOLD
        self._keyframes.is_high_speed = bool(0 < dt_s < HIGH_SPEED_S)
        if self._keyframes.is_high_speed and not vouched:
            may_hold = self._examined > 0 and self._held * dt_s < LONGEST_HOLD_S
        if may_hold and (pose := self._keyframes.hold(image, self._motion.expected, vouched)):
            self._motion.found(pose)
            self._pose = pose
            self._held += 1
        else:
            self._examine(self._models, image, vouched)
        x, y, w, h = self.box
        return self.confidence > 0.5, (round(x), round(y), round(w), round(h))

    def _examine(self, models: Models, image: Image, vouched: bool) -> None:
        best = self._search.find(image, self._motion, self._distrusted, self._trust)
        verdict = best.margin
        if best.margin > 0:
            if self._motion.frames_lost > LEAVING:
                self._former_trust = max(self._former_trust, min(self._trust, AMPLE_TRUST))
            # What the verifier rejects is still followed, in case it is the target in a new light.
            rough = estimate_size(models, image, best.place, self._keyframes.creeps)
            pose, taught = self._keyframes.refine(image, rough, vouched)
            learn(models, best.place, taught)
            self._motion.found(pose)
            self._former_trust = (
                0.0 if self._keyframes.is_as_first else max(self._former_trust - PROBATION_DECAY, 0.0)
            )
            self._trust += TRUST_RATE * (best.trust - self._trust)
            verdict += VETO * min(self._trust, 0.0)
            if self._former_trust:  # overrides the evidence, since the filter soon learns a look-alike too
                verdict = min(verdict, VETO * (self._trust - PROBATION * self._former_trust))
        else:
            self._motion.lost()
        self._distrusted = verdict <= 0 < best.margin
        if verdict > 0:
            self._pose = self._motion.last
            self._search.seek_distractors(image, self._pose, self._held + 1)
        self._held, self._examined = 0, self._examined + 1 if verdict > 0 else 0
        self.confidence = chance(CONFIDENCE_SLOPE * verdict)

    def _rescale(self, rows: int, columns: int) -> None:
        wider, taller = columns / self._frame_shape[1], rows / self._frame_shape[0]
        x, y, w, h, angle = self._pose
        w, h = max(w * wider, MIN_BOX_SIDE), max(h * taller, MIN_BOX_SIDE)
        self._pose = Rect(x * wider, y * taller, w, h, angle)
        self._frame_shape = (rows, columns)
        self._motion = Motion(self._pose)
        self._search.rescale(wider, taller)
        self._examined = 0


def warm_up() -> None:
    """Compile every kernel, or load it from the cache."""
    image = np.zeros((32, 32, 1), np.uint8)
    tracker, model = Tracker(), new_model(16, 16, True, True)[0]
    tracker.init(image, (8, 8, 16, 16))
    tracker.update(image)
    scan_colours(model.colours, image)
    remember_distractor(model.samples, 0)
