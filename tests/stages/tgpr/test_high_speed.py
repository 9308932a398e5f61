"""Many small boxes on high-speed video, which keyframes alone follow."""

import numpy as np
import pytest
from scene import many_boxes

from mien.pipeline import track
from mien.stages.tgpr import Tracker
from mien.stages.tgpr.refine import keyframes


@pytest.fixture(scope="module")
def clip():
    return many_boxes.rendered(7, frames=300)


def test_small_boxes_follow_a_twentieth_of_a_pixel(clip):
    _, shifts = many_boxes.ours(clip)
    slopes = [np.polyfit(clip.truth[:, axis], shifts[..., axis], 1)[0] for axis in range(2)]
    assert np.median(slopes, axis=1) == pytest.approx([1, 1], abs=0.05)
    assert many_boxes.noise(clip, shifts) < 0.015


@pytest.mark.parametrize("rate", [1000, 30])
def test_a_run_of_32_steady_boxes_needs_no_examining(clip, monkeypatch, rate):
    examined, examine = [], Tracker._examine
    list(track([(0, clip.frames[0])], boxes=clip.boxes))  # warms up, which examines too
    monkeypatch.setattr(Tracker, "_examine", lambda *given: examined.append(examine(*given)))
    states = list(track(((k / rate, each) for k, each in enumerate(clip.frames)), boxes=clip.boxes))
    assert len(states) == 32 * 300 and all(each["target"]["found"] for each in states)
    assert len(examined) < 32


def test_grain_leaves_the_box_to_the_keyframe(clip, monkeypatch):
    grain = np.random.default_rng(0).normal(0, 7, clip.frames[:100].shape)
    frames = (clip.frames[:100] + grain).clip(0, 255).astype(np.uint8)
    grainy = clip._replace(frames=frames, boxes=clip.boxes[:8], truth=clip.truth[:100])
    examined, examine = [], Tracker._examine
    monkeypatch.setattr(Tracker, "_examine", lambda *given: examined.append(examine(*given)))
    assert many_boxes.noise(grainy, many_boxes.ours(grainy)[1]) < 0.035 and len(examined) < 40
    monkeypatch.setattr(keyframes, "SAME", 1e-6)
    monkeypatch.setattr(keyframes, "CHANGED", 2e-6)
    many_boxes.ours(grainy)
    assert len(examined) > 200


def test_a_loss_of_a_steady_target_is_seen_at_once(clip):
    frames, tracker = clip.frames[:120].copy(), Tracker()
    frames[60:90] = 128
    tracker.init(frames[0], clip.boxes[0])
    found = [tracker.update(each, dt_s=0.001)[0] for each in frames]
    assert all(found[:60]) and not any(found[60:90]) and all(found[100:])
