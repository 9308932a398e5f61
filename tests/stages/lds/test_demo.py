"""The demo, from pixels to flags."""

from itertools import islice

import numpy as np
import pytest

from mien.pipeline import track
from mien.pipeline.sources.demo_scene import RATE_HZ, SCRIPT, demo_frames
from mien.stages.aam import Model


@pytest.fixture(scope="module")
def states():
    return list(track(demo_frames(Model.load())))


@pytest.mark.parametrize("signal", ["target", "head"])
@pytest.mark.parametrize(
    ("start", "end", "flag", "frequency"),
    [(2.5, 5, "stable", None), (7, 12, "marginal", 1), (14.5, 18, "stable", 1), (23.3, 26, "unstable", 1.25)],
)
def test_flags_follow_the_script(states, signal, start, end, flag, frequency):
    estimates = [state["dynamics"][signal] for state in states if start <= state["t"] < end]
    assert {estimate["flag"] for estimate in estimates} == {flag}
    assert estimates[len(estimates) // 2]["frequency_hz"] == (
        frequency and pytest.approx(frequency, rel=0.03)
    )


def test_nothing_is_unstable_before_the_shaking(states):
    assert not any(
        each["unstable"] for state in states[: 18 * RATE_HZ] for each in state["dynamics"].values()
    )


def test_the_script_loops_with_no_jump():
    for phase in SCRIPT:
        assert [phase.angle(0), phase.angle(phase.seconds)] == pytest.approx([0, 0], abs=1e-9)


def test_frames_are_seeded_and_each_a_new_array():
    first, again = ([frame for _, frame in islice(demo_frames(Model.load()), 3)] for _ in range(2))
    assert first[0].shape == (480, 640, 3)
    assert np.array_equal(first, again)
    assert not np.array_equal(first[0], first[1])
