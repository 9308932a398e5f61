"""The public tracker: checks input, holds or examines each frame, and keeps the target's state."""

import math
from enum import Enum

import numpy as np
from numpy.typing import ArrayLike

from mien.stages.errors import InputError
from mien.stages.image import MIN_BOX_SIDE, Box, Image, as_image, clip_box
from mien.stages.kernels.rect import Rect, moved, offset, placed, reshaped, upright
from mien.stages.logistic import chance
from mien.stages.tgpr.gp.samples import remember_distractor
from mien.stages.tgpr.learning import learn, learn_filter, learn_proposals
from mien.stages.tgpr.learnt.weights import load_weights
from mien.stages.tgpr.localisation import estimate_size, localise, locate
from mien.stages.tgpr.model import CLUE_WEIGHTS, FIRST_PASSES, MISMATCH, Models, new_model
from mien.stages.tgpr.motion import Motion
from mien.stages.tgpr.proposal.colour import scan_colours
from mien.stages.tgpr.refine.keyframes import Keyframes
from mien.stages.tgpr.search import Candidate, WindowSearch, are_apart
from mien.stages.tgpr.thresholds import ACCEPTED, BOX_GAIN, ERRATIC, HIGH_SPEED_S, SURE
from mien.stages.tgpr.verdict import TargetVerdict, load_calibration

LONGEST_HOLD = 64  # frames without the network, before it and the Gaussian process learn again
SEEK_EVERY = 8  # frames examined and found, for each search for distractors
SURE_CHANCE = 1 / (1 + math.exp(-SURE))


class TargetState(Enum):
    FOUND = "found"  # the box is probably on the target
    SEARCHING = "searching"  # something doubtful is followed, while the frame is searched for better
    LOST = "lost"  # nothing is followed or learnt, and the frame is searched


class Tracker:
    """Follows one target from its first box. A drop-in for an OpenCV tracker.

    `confidence` is the probability that the box is on the target. It is over one half exactly when found.
    """

    # The evaluation and the calibration replace these.
    _verdict_type, _search_type = TargetVerdict, WindowSearch
    _clue_weights, _box_gain, _reweighs = CLUE_WEIGHTS, BOX_GAIN, True

    def __init__(self) -> None:
        self._models: Models | None = None
        self._pose = Rect(0.0, 0.0, 0.0, 0.0, 0.0)  # where it was last found
        self._shows_turns = False
        self.state, self.confidence = TargetState.LOST, 0.0

    @property
    def box(self) -> Box:
        """x, y, w, h in fractions of a pixel, and upright; the last box while the target is not found."""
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
        models = new_model(self._clue_weights, self._reweighs)
        self._frame_shape: tuple[int, ...] = image.shape[:2]
        self._keyframes, self._motion = Keyframes(models["patch"], image, pose), Motion(pose)
        for _ in range(FIRST_PASSES):
            self._clues = _learn_at(models, image, pose)
        self._verdict = self._verdict_type(load_calibration(), self._clues)
        self._search = self._search_type(models, self._verdict, self._keyframes, pose, image.shape[:2])
        self._shows_turns = self._keyframes.shows_turns
        self._examined = self._held = 0  # frames in which it was found, with the network and without
        self.state, self.confidence, self._models = TargetState.FOUND, 1.0, models

    def update(
        self, frame: np.ndarray, vouched: bool = False, dt_s: float = math.inf
    ) -> tuple[bool, tuple[int, int, int, int]]:
        """Whether the target is in this frame, and its box in whole pixels.

        `vouched` says that something else has just confirmed the box, so most frames need no examining.
        `dt_s` is the time since the last frame; high-speed video is aligned more finely.
        """
        if self._models is None:
            raise InputError("the tracker has no target: call init(frame, box) before update(frame)")
        image = as_image(frame)
        if image.shape[:2] != self._frame_shape:
            self._rescale(*image.shape[:2])
        self._keyframes.is_high_speed = bool(0 < dt_s < HIGH_SPEED_S)
        if self.state is TargetState.FOUND and (pose := self._match(self._models, image, vouched)):
            self._hold(self._models, image, pose, vouched)
        else:
            self._examine(self._models, image, vouched)
        x, y, w, h = self.box
        return self.state is TargetState.FOUND, (round(x), round(y), round(w), round(h))

    def _match(self, models: Models, image: Image, vouched: bool) -> Rect | None:
        """The pose, if a keyframe shows the target where it is expected, so that the network need not run."""
        keyframes, motion = self._keyframes, self._motion
        if pose := keyframes.by_first(image, motion.expected):
            return pose
        match = keyframes.by_latest(image, motion.expected) if vouched or motion.reach < ERRATIC else None
        if match is None:
            return None
        pose, is_exact = match
        if not (is_exact or vouched):  # a chain of keyframes would drift without the filters
            place = locate(models, image, placed(motion.expected, pose.x, pose.y))
            if are_apart(pose, place):
                return None
            pose, taught = keyframes.refine(image, estimate_size(models, image, place), vouched)
            learn_proposals(models, 0, place, taught)
        return pose

    def _hold(self, models: Models, image: Image, pose: Rect, vouched: bool) -> None:
        """A keyframe has placed the target. Its view has changed little, so the last clues stand."""
        self._motion.found(self._keyframes.shown(pose, self._pose))
        self._held += 1
        if is_due := self._held % LONGEST_HOLD == 0:  # the background changes, though the target does not
            self._clues = _learn_at(models, image, self._motion.last)
        if is_due or self._held.bit_count() == 1:  # often at first, when no look-alike is known
            self._search.seek_distractor(image, self._motion.last)
        if is_due or not self._keyframes.is_as_first or self.confidence < SURE_CHANCE:
            self._judge(vouched)
        else:
            self._pose = self._motion.last

    def _examine(self, models: Models, image: Image, vouched: bool) -> None:
        motion, search = self._motion, self._search
        best = (
            search.follow(image, motion)
            if self.state is TargetState.FOUND
            else search.seek(image, motion, self._pose)
        )
        if best.odds > ACCEPTED:
            self._accept(models, image, best, vouched)
        elif matched := self._keyframes.recognise(image, motion.expected):
            window = placed(motion.expected, matched.x, matched.y)
            self._accept(models, image, search.examine(image, window, motion, "keep", forced=True), vouched)
        else:
            self._reject(models, best)

    def _accept(self, models: Models, image: Image, best: Candidate, vouched: bool) -> None:
        """Refine the pose, learn from it, and judge it."""
        motion, keyframes = self._motion, self._keyframes
        rough = estimate_size(models, image, best.place)
        wider, taller = (best.size[0] / rough.w) ** self._box_gain, (best.size[1] / rough.h) ** self._box_gain
        pose, taught = keyframes.refine(image, reshaped(rough, wider, taller, 0.0), vouched)
        learn(models, best.candidate, best.place, taught, load_weights().ridge)
        motion.found(keyframes.shown(pose, motion.last))
        self._clues = best.clues
        self._judge(vouched)
        if self.state is TargetState.FOUND:
            if self._examined % SEEK_EVERY == 0:
                self._search.seek_distractor(image, self._pose)
            self._examined += 1

    def _judge(self, vouched: bool) -> None:
        """Say whether the box that is followed is on the target, by the last clues and the usual ones."""
        self._clues[MISMATCH] = self._keyframes.mismatch
        self._verdict.followed(self._clues)
        odds = self._verdict.odds("confidence", self._clues, self._motion.reach)
        confidence = max(chance(odds), SURE_CHANCE * (vouched or self._keyframes.is_as_first))
        if confidence > 0.5:  # each outcome is one statement, so that Ctrl-C cannot split it
            self._search.end()
            self.state, self.confidence, self._pose = TargetState.FOUND, confidence, self._motion.last
        else:
            self.state, self.confidence = TargetState.SEARCHING, confidence

    def _reject(self, models: Models, best: Candidate) -> None:
        """Follow a doubtful candidate with the filter alone, in case it is the target changing its look."""
        confidence = chance(min(best.odds, 0.0))
        if (
            self.state is not TargetState.LOST
            and self._verdict.odds("keep", best.clues, self._motion.reach) > -SURE
        ):
            peaks = models[0].peaks
            learn_filter(models, peaks.x[best.candidate], peaks.y[best.candidate])
            self._motion.found(best.place)
            self.state, self.confidence = TargetState.SEARCHING, confidence
        else:
            self._motion.lost()
            self.state, self.confidence = TargetState.LOST, confidence

    def _rescale(self, rows: int, columns: int) -> None:
        wider, taller = columns / self._frame_shape[1], rows / self._frame_shape[0]
        x, y, w, h, angle = self._pose
        w, h = max(w * wider, MIN_BOX_SIDE), max(h * taller, MIN_BOX_SIDE)
        pose = Rect(x * wider, y * taller, w, h, angle)
        self._search.restart()
        self._pose, self._motion, self._frame_shape = pose, Motion(pose), (rows, columns)


def _learn_at(models: Models, image: Image, pose: Rect) -> np.ndarray:
    """Learn from a frame in which the target's pose is known, and return its clues."""
    localise(models, load_weights(), image, pose, pose, 1.0, True)
    estimate_size(models, image, pose)  # cuts the tiles that `learn` needs
    learn(models, 0, pose, pose, load_weights().ridge)
    return np.array(models[0].clues[0])


def warm_up() -> None:
    """Compile every kernel, or load it from the cache."""
    image, pose = np.zeros((32, 32, 1), np.uint8), Rect(16.0, 16.0, 16.0, 16.0, 0.0)
    tracker, models = Tracker(), new_model(CLUE_WEIGHTS, True)
    tracker.init(image, (8, 8, 16, 16))
    tracker.update(image)
    learn_filter(models, *learn_proposals(models, 0, locate(models, image, pose), pose))
    offset(moved(pose, 0.0, 0.0), 0.0, 0.0)
    scan_colours(models[0].colours, image)
    remember_distractor(models[0].samples, 0)
