"""Seeking, and the timeline, against reading the whole file."""

import threading
from types import SimpleNamespace

import numpy as np
import pytest

from mien.pipeline.dashboard.pick import Pick
from mien.pipeline.dashboard.seeker import Seeker
from mien.pipeline.dashboard.timeline import RecordingTimeline, near_end
from mien.pipeline.messages.packet import Frame, Packet
from mien.pipeline.options import Tracking


def file_of(times, flags=None):
    def packets(start=0, pictures=False, on_damage=None):
        for number in range(np.searchsorted(times, start), len(times)):
            t, dynamics = float(times[number]), {"head": {"flag": flags[number] if flags else "stable"}}
            yield Packet(Frame(number, t), states=[{"slot": 0, "t": t, "dynamics": dynamics}])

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


def test_a_timeline_that_is_read_as_it_grows_has_each_change_once_and_no_flag_in_a_hole():
    times, flags, is_idle = np.r_[0:5000, 6000:7200] / 2, ["stable"] * 6200, threading.Event()
    flags[1234] = "unstable"
    is_idle.set()
    timeline = RecordingTimeline(None, is_idle, lambda: None)
    for count in (1, 1235, 1235, 6200):
        timeline.recording = file_of(times[:count], flags)
        timeline.read(is_whole=count == 6200)
    changes = [(each["t"], each["flag"]) for each in timeline.entries]
    assert changes == [(0, "stable"), (617, "unstable"), (617.5, "stable"), (2499.5, None), (3000, "stable")]


def test_the_start_that_is_shown_takes_that_very_frame():
    for number in np.random.default_rng(0).integers(1, 10**6, 1000).tolist():
        t = number * 1001 / 30000
        assert t - 1e-5 < float(Pick(t=t).arguments(Tracking())[1]) <= t
