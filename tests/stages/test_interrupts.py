"""An object that Ctrl-C has stopped in the middle of a call goes on working."""

import sys
from contextlib import suppress
from itertools import count

import numpy as np
import pytest
from support import scenes

from mien.stages import aam, lds, tgpr
from mien.stages.errors import InputError


def is_interrupted(line, call, *arguments):
    """Raises KeyboardInterrupt in the call, once it has run this many lines of the stages."""
    lines, before = count(), sys.gettrace()

    def trace(frame, event, _):
        if event == "line" and next(lines) == line:
            raise KeyboardInterrupt
        return trace if frame.f_globals["__name__"].startswith("mien.stages") else None

    sys.settrace(trace)
    try:
        call(*arguments)
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(before)
    return False


def test_a_tracker_follows_on_and_still_sweeps_the_frame():
    tgpr.warm_up()
    random, tracker = np.random.default_rng(0), tgpr.Tracker()
    frames = [image for _, image in scenes.object_pairs(400)]
    tracker.init(frames[0], scenes.BOX)
    stops = 0
    for number, frame in enumerate(frames):
        shown = frame * (number % 100 < 70)
        stops += is_interrupted(random.integers(150), tracker.update, shown)
        found, box = tracker.update(shown)
        if 20 <= number % 100 < 70:
            assert found and abs(box[0] - scenes.BOX[0] - scenes.sway(number / 30)) < 3
        elif number % 100 >= 70:
            assert not found
            assert number % 100 == 70 or next(tracker._search._sweep)  # the search starts a frame later
    assert stops > 100


def test_a_tracker_that_was_stopped_in_init_says_that_it_has_no_target():
    tgpr.warm_up()
    tracker, frame = tgpr.Tracker(), scenes.object_frame(0)
    for line in range(0, 1000, 5):
        if is_interrupted(line, tracker.init, frame, scenes.BOX):
            with suppress(InputError):
                assert tracker.update(frame)[0]
    assert tracker.update(frame) == (True, scenes.BOX)


def test_a_face_tracker_follows_on():
    aam.warm_up()
    random, tracker = np.random.default_rng(0), aam.FaceTracker()
    stops = 0
    for number, (_, frame) in enumerate(scenes.face_pairs(200)):
        shown = frame * (number % 50 < 40)
        stops += is_interrupted(random.integers(250), tracker.update, shown)
        face = tracker.update(shown)
        assert number % 50 < 15 or (face is not None) == (number % 50 < 40)
    assert stops > 50


def test_a_sliding_lds_loses_at_most_the_sample_that_it_was_taking():
    lds.warm_up()
    random, sliding = np.random.default_rng(0), lds.SlidingLDS(1, window_s=12)
    stops = 0
    for number, t in enumerate(np.arange(900) / 30):
        sample = np.sin(2 * np.pi * 1.3 * t) + random.normal(0, 0.02), t
        if random.random() < 0.2:
            stops += is_interrupted(random.integers(30), sliding.update, *sample)
        else:
            frequency = sliding.update(*sample).frequency_hz
            assert number < 250 or frequency == pytest.approx(1.3, rel=0.01)
    assert stops > 100
