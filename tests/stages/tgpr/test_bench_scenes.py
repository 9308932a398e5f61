"""What a lab bench holds, rendered: fast bobs, rows of markers, things that turn, and long runs."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tracker.absence import slow_fade
from tracker.rigs import hold
from tracker.turning import FULL_TURN, worst_error

from mien.pipeline import track
from mien.stages.tgpr import Tracker
from mien.stages.tgpr.motion import Steps


@given(st.floats(0.2, 2.6), st.floats(0, 6))
def test_steps_foresee_a_sinusoid_better_than_rest_or_steady_motion(frequency, phase):
    steps, path = Steps(0.6), np.sin(frequency * np.arange(60) + phase) * (3 + 4j)
    foreseen = []
    for step in path[:-1]:
        steps.add(step)
        foreseen.append(steps.next)
    miss, at_rest, steady = (np.linalg.norm((path[1:] - guess)[20:]) for guess in (foreseen, 0, path[:-1]))
    assert miss < 0.6 * at_rest
    assert miss < 1.2 * steady


def test_holds_a_small_bob_that_moves_three_times_its_width_a_frame(scene):
    xs = 160 - 130 * np.cos(0.32 * np.arange(120))
    frames = (scene.frame((x - 7, 113, 14, 14)) for x in xs)
    held, astray, _ = hold(frames, np.array([xs[0] - 7, 113, 14, 14]), np.c_[xs, np.full(120, 120)])
    assert (held, astray) == (1, 0)


def test_keeps_to_its_own_in_a_row_of_twins_that_moves_by_most_of_their_spacing(scene):
    def frame(x):
        picture = None
        for twin in x - 50, x, x + 50:
            picture = scene.frame((twin - 10, 110, 20, 20), background=picture)
        return picture

    steps = np.arange(200)
    xs = 160 + np.minimum(steps / 80, 1) ** 2 * 80 * np.sin(0.4 * steps)
    held, astray, _ = hold(map(frame, xs), np.array([150, 110, 20, 20]), np.c_[xs, np.full(200, 120)])
    assert held > 0.98
    assert astray == 0


def ball(texture, background, turn):
    """It fills the scene's box, and has turned by so many radians about its upright axis."""
    y, x = (np.mgrid[:240, :320].astype(np.float32) - np.float32([[[119.5]], [[159.5]]])) / 30
    longitude = np.arcsin((x / np.sqrt((1 - y * y).clip(1e-3))).clip(-1, 1)) + float(turn)
    surface = cv2.remap(texture, 40 * longitude, 60 + 50 * y, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
    return np.where((x * x + y * y < 1)[..., None], surface, background)


@pytest.mark.parametrize(
    ("turns", "plain"),
    [
        (0.6 * np.sin(np.arange(1200) / 90), True),
        (0.005 * np.arange(1200), False),
        (-0.03 * np.arange(600), True),
    ],
    ids=["to and fro", "slowly one way", "quickly the other"],
)
def test_a_patterned_ball_that_spins_keeps_its_size_and_place(scene, turns, plain):
    background = np.uint8((170, 160, 150)) if plain else scene.background
    frames = (ball(scene.target, background, turn) for turn in turns)
    held, _, width = hold(frames, np.array(scene.box), np.tile((160, 120), (len(turns), 1)))
    assert held == 1
    assert width == pytest.approx(1, abs=0.07)


@pytest.mark.parametrize("angles", [FULL_TURN, -2 * FULL_TURN, 70 * np.sin(0.2 * np.arange(1, 90))])
def test_the_angle_is_clockwise_and_not_wrapped(scene, angles):
    assert worst_error((scene.frame(), scene.box), angles) < 0.5


def test_the_box_of_a_long_target_stays_upright_as_it_turns_on_a_still_background(scene):
    tracker, box = Tracker(), (120, 100, 80, 40)
    tracker.init(scene.frame(box), box)
    assert all(tracker.update(scene.frame(box, angle=angle))[0] for angle in range(3, 91, 3))
    assert tracker.angle == pytest.approx(90, abs=1)
    assert tracker.box == pytest.approx((140, 80, 40, 80), abs=1.5)


@pytest.mark.parametrize("marked", [False, True])
def test_a_plain_ball_has_no_angle(marked):
    frame = cv2.circle(np.full((200, 200), 180, np.uint8), (100, 100), 25, 60, -1, cv2.LINE_AA)
    if marked:
        cv2.circle(frame, (115, 100), 3, 200, -1, cv2.LINE_AA)
    tracker = Tracker()
    tracker.init(frame, (72, 74, 56, 54))
    assert tracker.update(frame)[0]
    assert tracker.angle == (pytest.approx(0, abs=0.01) if marked else None)


def test_a_target_that_slowly_fades_into_background_is_called_lost(scene):
    assert slow_fade(Tracker, [scene.frame()] * 40, np.tile(scene.box, (40, 1))) == 1


@pytest.mark.parametrize("channel", ["angle", "target.angle"])
def test_a_torsion_pendulum_gets_a_flag_and_a_frequency(scene, tmp_path, channel):
    (config := tmp_path / "torsion.toml").write_text(f'[signals.twist]\nchannels = ["{channel}"]\n')
    times = np.arange(150) / 30
    angles = 25 * np.sin(2 * np.pi * 1.5 * times)
    frames = ((t, scene.frame(angle=angle)) for angle, t in zip(angles, times, strict=True))
    states = list(track(frames, boxes=[scene.box], config=config))
    assert [state["target"]["angle"] for state in states] == pytest.approx(angles, abs=0.5)
    twist = states[-1]["dynamics"]["twist"]
    assert (twist["flag"], twist["frequency_hz"]) == ("marginal", pytest.approx(1.5, rel=0.01))


def test_a_ball_is_held_through_a_bounce(scene):
    ys = 215 - 200 * abs(np.sin(np.arccos(0.9) + 0.22 * np.arange(60))) * 0.9
    frames = (scene.frame((150, y - 10, 20, 20)) for y in ys)
    assert hold(frames, np.array([150, ys[0] - 10, 20, 20]), np.c_[np.full(60, 160), ys])[:2] == (1, 0)
