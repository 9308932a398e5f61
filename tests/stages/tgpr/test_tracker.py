"""The tracker as a user holds it, on scenes of known motion."""

import gc
import subprocess
import sys
import tracemalloc
import weakref

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tracker.data import centre, overlap
from tracker.steadiness import drift, jitter, response

from mien.stages.errors import InputError
from mien.stages.tgpr import TargetState, Tracker


def started(scene, frames=12):
    tracker, frame = Tracker(), scene.frame()
    tracker.init(frame, scene.box)
    for _ in range(frames):
        tracker.update(frame)
    return tracker


def grey(frame):
    return cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)


def fit(tracker, box):
    return overlap(np.array(tracker.box), np.array(box))


@pytest.mark.parametrize("convert", [np.asarray, grey, lambda frame: cv2.cvtColor(frame, cv2.COLOR_BGR2BGRA)])
def test_follows_a_moving_target_and_answers_as_opencv_does(scene, convert):
    tracker = Tracker()
    tracker.init(convert(scene.frame()), (130, 90, 60, 60))
    for step in range(1, 30):
        box = (130 + 3.3 * step, 90 + 30 * np.sin(step / 4), 60, 60)
        found, whole = tracker.update(convert(scene.frame(box)))
        assert found is True
        assert tracker.box == pytest.approx(box, abs=0.5)
        assert whole == tuple(map(round, tracker.box))
        assert {type(value) for value in (*tracker.box, tracker.confidence, tracker.angle)} == {float}
        assert 0.5 < tracker.confidence <= 1


@pytest.mark.parametrize(("w", "h"), [(120, 120), (30, 30), (90, 45)])
def test_follows_changes_of_size_and_shape(scene, w, h):
    tracker = started(scene)
    for size in np.linspace((60, 60), (w, h), 60):
        box = (*((160, 120) - size / 2), *size)
        assert tracker.update(scene.frame(box))[0]
    assert fit(tracker, box) > 0.85


def test_a_still_scene_neither_jitters_nor_drifts(scene):
    assert jitter((scene.frame(), scene.box)) < 0.03
    assert drift((scene.frame(), scene.box), 10_000) < 0.03


@pytest.mark.parametrize(
    ("side", "amplitude", "hertz"), [(60, 0.3, 2), (60, 2, 12), (100, 40, 0.5), (100, 40, 12), (60, 40, 12)]
)
def test_oscillation_comes_through_whole_and_on_time(scene, side, amplitude, hertz):
    box = (160 - side / 2, 120 - side / 2, side, side)
    gain, lag = response((scene.frame(box), box), amplitude, hertz)
    assert gain == pytest.approx(1, abs=0.1 if amplitude < 1 else 0.02)
    assert abs(lag) < 0.05


@pytest.mark.parametrize("absence", ["black", "noise", "gone", "stranger"])
@pytest.mark.parametrize("return_box", [(130, 90, 60, 60), (15, 160, 60, 60), (230, 20, 70, 70)])
def test_says_lost_holds_its_box_and_finds_the_target_again(scene, absence, return_box):
    tracker = started(scene)
    held = tracker.box
    without = {
        "black": np.zeros_like(scene.background),
        "noise": np.random.default_rng(0).integers(0, 256, scene.background.shape, np.uint8),
        "gone": scene.background,
        "stranger": scene.frame((20, 20, 60, 60), scene.stranger),
    }[absence]
    for _ in range(30):
        assert tracker.update(without) == (False, tuple(map(round, held)))
        assert 0 <= tracker.confidence <= 0.5
    found = [tracker.update(scene.frame(return_box))[0] for _ in range(15)]
    assert all(found[5:])
    assert fit(tracker, return_box) > 0.8


def test_a_vouched_target_is_followed_as_it_changes_and_lost_as_soon_as_it_goes(scene):
    tracker = started(scene, 60)
    for step in range(60):
        box = (130 + 8 * np.sin(step / 3), 90, 60, 60)
        target = cv2.addWeighted(scene.target, 1 - step / 120, scene.stranger, step / 120, 0)
        assert tracker.update(scene.frame(box, target), vouched=True)[0]
        assert centre(np.array(tracker.box)) == pytest.approx(centre(np.array(box)), abs=1)
    assert tracker._examined < 15
    assert not tracker.update(scene.background, vouched=True)[0]


def test_finds_a_small_target_across_a_large_frame(scene):
    def frame(x, y):
        picture = cv2.resize(scene.background, (1280, 720))
        picture[y : y + 30, x : x + 30] = cv2.resize(scene.target, (30, 30), interpolation=cv2.INTER_AREA)
        return picture

    tracker = Tracker()
    tracker.init(frame(100, 100), (100, 100, 30, 30))
    for _ in range(30):
        tracker.update(frame(1100, 600))
    assert fit(tracker, (1100, 600, 30, 30)) > 0.8


def test_a_twin_seen_beside_the_target_is_not_taken_for_it(scene):
    twin = cv2.addWeighted(scene.target, 0.6, scene.stranger, 0.4, 0)
    with_twin = scene.frame((10, 20, 60, 60), twin)
    tracker = Tracker()
    tracker.init(scene.frame(background=with_twin), scene.box)
    assert all(tracker.update(scene.frame(background=with_twin))[0] for _ in range(40))
    assert not any(tracker.update(with_twin)[0] for _ in range(60))


@pytest.mark.parametrize("change", [grey, lambda frame: frame // 2], ids=["grey", "dark"])
def test_a_target_that_returns_in_another_light_stays_found(scene, change):
    tracker = started(scene, 60)
    assert not any(tracker.update(scene.background)[0] for _ in range(20))
    assert all([tracker.update(change(scene.frame()))[0] for _ in range(40)][3:])


def test_learns_nothing_while_lost(scene):
    tracker = started(scene)
    model = tracker._models[0]
    learnt = [
        model.dcf.weights,
        model.dcf.views[:-1],
        model.parts.filters,
        model.colours.shares,
        model.scale_filter.known,
        tracker._keyframes._latest[0].basis,
        model.samples.descriptors[:-8],
        model.samples.graph.latents[:-8],
    ]
    before = [array.copy() for array in learnt]
    assert not any(tracker.update(np.zeros_like(scene.background))[0] for _ in range(40))
    assert all(map(np.array_equal, before, learnt))
    assert tracker.state is TargetState.LOST
    tracker.update(scene.frame((135, 90, 60, 60)))
    assert not np.array_equal(before[0], learnt[0])


@pytest.mark.parametrize(
    "change",
    [
        grey,
        lambda frame: frame // 3,
        lambda frame: cv2.add(frame, (60, 60, 60, 0)),
        lambda frame: frame[..., ::-1],
    ],
    ids=["grey", "dark", "bright", "white balance"],
)
@pytest.mark.parametrize("changed_first", [False, True])
def test_survives_a_sudden_change_of_light_or_colour(scene, change, changed_first):
    first, second = (change, np.asarray) if changed_first else (np.asarray, change)
    tracker = Tracker()
    tracker.init(first(scene.frame()), scene.box)
    for step in range(40):
        box = (130 + step, 90, 60, 60)
        assert tracker.update((first if step < 20 else second)(scene.frame(box)))[0]
    assert fit(tracker, box) > 0.85


@pytest.mark.parametrize("size", [(640, 480), (160, 120), (480, 270)])
@pytest.mark.parametrize("lost", [False, True])
def test_scales_its_box_when_the_frame_changes_size(scene, size, lost):
    tracker = started(scene)
    if lost:
        tracker.update(scene.background)
    assert tracker.update(cv2.resize(scene.frame(), size))[0]
    assert tracker.box == pytest.approx(
        np.array(scene.box) * np.tile(size, 2) / (320, 240, 320, 240), abs=0.5
    )


def test_clips_a_box_that_is_partly_outside(scene):
    tracker = Tracker()
    tracker.init(scene.frame(), (-10.5, 200, 50, 100))
    assert tracker.box == (0, 200, 39.5, 40)


@pytest.mark.parametrize(
    ("box", "cause"),
    [
        ((10, 10, 0, 20), "empty"),
        ((10, 10, 20, -5), "empty"),
        ((320, 10, 20, 20), "outside the 320 x 240 frame"),
        ((-30, -30, 20, 20), "outside"),
        ((10, np.nan, 20, 20), "not finite"),
        ((10, 10, np.inf, 20), "not finite"),
        ((10, 10, 3, 50), "too small"),
        ((318, 10, 50, 50), "too small"),
        ((10, 10, 20), "four numbers"),
        ("1234", "four numbers"),
        (None, "four numbers"),
    ],
)
def test_refuses_a_bad_box_and_carries_on_with_the_last(scene, box, cause):
    tracker = started(scene, 0)
    with pytest.raises(InputError, match=cause):
        tracker.init(scene.frame(), box)
    assert tracker.update(scene.frame()) == (True, scene.box)


def test_refuses_to_update_without_a_target_or_a_frame(scene):
    with pytest.raises(InputError, match="call init"):
        Tracker().update(scene.frame())
    with pytest.raises(InputError, match="NumPy array"):
        started(scene, 0).update(None)


def test_init_forgets_everything_and_runs_repeat_exactly(scene):
    used = Tracker()
    used.init(scene.background, (5, 5, 30, 80))
    used.update(np.zeros_like(scene.background))
    frames = [
        scene.frame((130 + 2 * i, 90, 60, 60)) if not 20 < i < 26 else scene.background for i in range(35)
    ]
    runs = []
    for tracker in used, Tracker():
        tracker.init(frames[0], scene.box)
        runs.append([(tracker.update(frame), tracker.box, tracker.confidence) for frame in frames])
    assert runs[0] == runs[1]


def test_neither_keeps_nor_changes_a_frame(scene):
    tracker = started(scene)
    for original in [scene.frame()] * 7 + [scene.background] * 3:
        frame = original.copy()
        tracker.update(frame)
        np.testing.assert_array_equal(frame, original)
        reference = weakref.ref(frame)
        del frame
        assert reference() is None


WARM_RUN = """
import sys, numba.extending, numpy
from mien.stages import tgpr
def loaded():
    modules = [module for name, module in sys.modules.items() if name.startswith("mien.stages")]
    kernels = {each for m in modules for each in vars(m).values() if numba.extending.is_jitted(each)}
    return {(each.__name__, len(each.signatures)) for each in kernels}
tgpr.warm_up()
before, tracker, frames = loaded(), tgpr.Tracker(), numpy.load(sys.argv[1])
tracker.init(frames[0], (130, 90, 60, 60))
print({tracker.update(frame)[0] for frame in frames}, loaded() - before)
"""


def test_no_frame_waits_for_a_kernel_after_the_warm_up(scene, tmp_path):
    twins = scene.frame(background=scene.frame((10, 20, 60, 60)))
    np.save(path := tmp_path / "frames.npy", [twins] * 30 + [scene.background] * 5)
    assert (
        subprocess.check_output([sys.executable, "-c", WARM_RUN, path], text=True) == "{False, True} set()\n"
    )


def test_memory_is_flat(scene):
    tracker, frames = started(scene), [scene.frame()] * 30 + [scene.background] * 10
    used = []
    tracemalloc.start()
    for rounds in 20, 50:  # the first lets every kernel load
        for frame in frames * rounds:
            tracker.update(frame)
        sys._clear_type_cache()  # it is bounded, but fills slowly with the names that Numba looks up
        gc.collect()
        used.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert used[1] - used[0] < 8000  # 4 bytes a frame


sides = st.integers(16, 300)


@given(st.data(), st.lists(st.tuples(sides, sides, st.sampled_from([1, 3])), min_size=1, max_size=2))
def test_the_box_stays_finite_and_bounded_on_any_frames(data, shapes):
    random = np.random.default_rng(data.draw(st.integers(0, 99)))
    rows, columns, _ = shapes[0]
    w, h = data.draw(st.floats(4, columns)), data.draw(st.floats(4, rows))
    tracker, level = Tracker(), data.draw(st.sampled_from([1, 2, 256]))
    tracker.init(random.integers(0, level, shapes[0], np.uint8), (0, 0, w, h))
    for shape in shapes:
        frame = random.integers(0, level, shape, np.uint8)
        for step in range(8):
            found, _ = tracker.update(np.roll(frame, 3 * step, axis=step % 2))
            limits = np.array(shape[1::-1]) + 1e-9
            assert np.all(
                (centre(np.array(tracker.box)) >= -1e-9) & (centre(np.array(tracker.box)) <= limits)
            )
            assert np.all((np.array(tracker.box[2:]) >= 4) & (tracker.box[2:] <= limits))
            assert 0 <= tracker.confidence <= 1
            assert found == (tracker.confidence > 0.5)


def test_the_box_stops_growing_at_the_frame(scene):
    tracker, sizes = started(scene), []
    for side in 60 * 1.02 ** np.arange(130):
        tracker.update(scene.frame((160 - side / 2, 120 - side / 2, side, side)))
        sizes.append(tracker.box[2:])
    assert tuple(np.max(sizes, axis=0)) == pytest.approx((320, 240), abs=0.01)


def test_the_size_of_a_faint_target_does_not_lag():
    texture = cv2.GaussianBlur(np.random.default_rng(1).normal(size=(240, 320)), (0, 0), 2.5)
    scene, tracker = (128 + 10 * texture / texture.std()).astype(np.float32), Tracker()
    tracker.init(scene.astype(np.uint8), (128, 88, 64, 64))
    zooms, widths = 1 + np.sin(np.arange(1, 41) * np.pi / 5) / 32, []
    for zoom in zooms:
        frame = cv2.warpAffine(scene, cv2.getRotationMatrix2D((159.5, 119.5), 0, zoom), (320, 240))
        assert tracker.update(frame.astype(np.uint8))[0]
        widths.append(tracker.box[2])
    assert abs(widths - 64 * zooms).max() < 0.1
