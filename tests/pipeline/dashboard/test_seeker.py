"""Seeking, and the timeline, against reading the whole file."""

import threading
from types import SimpleNamespace

import numpy as np
import pytest

from mien.pipeline.dashboard.seeker import Seeker
from mien.pipeline.dashboard.timeline import BINS, RANKS, RecordingTimeline, near_end
from mien.pipeline.dashboard.trial import arguments_for
from mien.pipeline.messages.packet import Frame, Packet


def file_of(times, flags=None):
    def packets(start=0, pictures=False):
        for number in range(np.searchsorted(times, start), len(times)):
            state = {"slot": 0, "dynamics": {"head": {"flag": flags[number] if flags else "stable"}}}
            yield Packet(Frame(number, float(times[number])), states=[state])

    return SimpleNamespace(packets=packets)


@pytest.mark.parametrize("lead_s", [0, 10])
def test_a_seek_lands_on_the_frame_that_is_shown_at_that_time(lead_s):
    random = np.random.default_rng(0)
    times = 5 + np.cumsum(random.choice([0.03, 0.5, 40], 500, p=[0.9, 0.09, 0.01]))
    seeker, t = Seeker(file_of(times).packets, lead_s), 0
    for _ in range(500):
        t = random.choice(
            [t + random.normal(0, 0.5), random.uniform(0, times[-1] + 50), random.choice(times)]
        )
        passed = seeker.seek(t)
        assert seeker.current.frame.number == max(np.searchsorted(times, t, "right") - 1, 0)
        assert all(0 <= seeker.current.frame.t - shot.frame.t <= lead_s for shot in passed)
    assert times[-1] - 1 <= near_end(file_of(times), times[0]) <= times[-1]


def test_one_unstable_frame_shows_in_an_hours_timeline():
    times, flags, is_idle = np.arange(7200) / 2, ["stable"] * 7200, threading.Event()
    flags[1234] = "unstable"
    is_idle.set()
    (timeline := RecordingTimeline(file_of(times, flags), is_idle, lambda: None)).read()
    (lane,) = timeline.summary["lanes"]
    assert len(lane["ranks"]) == BINS and lane["ranks"].count(RANKS["unstable"]) == 1
    assert lane["ranks"].index(RANKS["unstable"]) == times[1234] // timeline.summary["bin_s"]


def test_the_start_that_is_shown_takes_that_very_frame():
    for number in np.random.default_rng(0).integers(1, 10**6, 1000).tolist():
        t = number * 1001 / 30000
        assert t - 1e-5 < float(arguments_for(t, [], [])[1]) <= t
