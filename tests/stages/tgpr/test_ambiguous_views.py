"""Targets whose pixels do not show every motion: edges, strings and repeating patterns."""

import numpy as np
import pytest
from tracker.data import centre, read_video

from mien.pipeline import track
from mien.stages.tgpr import Tracker

Y, X = np.mgrid[:160, :320] + 0.5


def boxes(frames, box, dt_s):
    tracker, frames = Tracker(), iter(frames)
    tracker.init(next(frames), box)
    rows = [(tracker.update(frame, dt_s=dt_s)[0], *tracker.box) for frame in frames]
    assert all(row[0] for row in rows)
    return np.array([box, *(row[1:] for row in rows)])


def filmed(pictures):
    random = np.random.default_rng(0)
    return [
        (each + random.normal(0, 2, each.shape)).clip(0, 255).round().astype(np.uint8) for each in pictures
    ]


@pytest.mark.parametrize("dt_s", [1 / 30, 1 / 2000])
@pytest.mark.parametrize("slope", [0, 0.5])
def test_a_box_on_a_plain_beam_moves_only_across_it(slope, dt_s):
    across, along = np.array([(-slope, 1), (1, slope)]) / np.hypot(1, slope)
    shifts = 1.5 * np.sin(0.3 * np.arange(150))
    depth = (X - 160) * across[0] + (Y - 80) * across[1]
    frames = filmed(120 + 80 * np.tanh(5 - abs(depth - shift)) for shift in shifts)
    seen = boxes(frames, (148, 68, 24, 24), dt_s)
    moved = centre(seen) - (160, 80)
    assert abs(moved @ along).max() < 0.2
    assert np.std(moved @ across - shifts) < 0.03
    assert abs(seen[:, 2:] - 24).max() < 0.5


@pytest.mark.parametrize("square", [10, 20])
def test_a_box_inside_a_chequered_card_does_not_hop(square):
    shifts = 0.4 * square * np.sin(0.42 * np.arange(120))
    frames = filmed(
        128 + 100 * np.tanh(4 * np.sin(np.pi * X / square) * np.sin(np.pi * (Y - shift) / square))
        for shift in shifts
    )
    moved = centre(boxes(frames, (140, 60, 40, 40), 1 / 30)) - (160, 80)
    assert abs(moved - np.c_[0 * shifts, shifts]).max() < 0.2


def test_real_beams_and_strings_show_no_motion_along_them(data):
    beam = list(read_video(data / "structures/beam.mkv"))
    for x in range(60, 573, 64):
        seen = boxes(beam, (x, 9, 23, 21), 1 / 15000)
        assert np.ptp(centre(seen)[:, 0]) < 2
        assert np.ptp(seen[:, 2:], axis=0).max() < 1
    strings = boxes(read_video(data / "structures/guitar.mp4"), (110, 44, 40, 14), 1 / 600)
    assert abs(np.diff(centre(strings), axis=0)).max() < 0.3


def test_a_real_bob_is_found_when_every_sixth_frame_is_a_repeat(data):
    frames = list(read_video(data / "rigs/small-bob/video.mp4"))
    shown = ((k / 30, frames[k * 5 // 6]) for k in range(len(frames) * 6 // 5))
    found = [each["target"]["found"] for each in track(shown, boxes=[(250, 326, 14, 14)])]
    assert np.mean(found) >= 0.98
