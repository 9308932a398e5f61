import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien.stages.aam import FaceSlots, FaceTracker
from mien.stages.aam.detection import tiling
from mien.stages.aam.tracking.association import HIDDEN_FOR
from mien.stages.errors import InputError

CORNER = (0.0, 0.0, 40.0, 40.0)


def middle(face):
    return face.points.mean(axis=0)


@pytest.mark.parametrize(
    ("width", "size"), [(50, (640, 480)), (50, (1920, 1080)), (600, (1920, 1080)), (60, (96, 96))]
)
def test_a_face_in_the_first_frame_is_found_at_once(model, scene, width, size):
    frame, points = scene({"width": width}, size=size)
    face = FaceTracker(model).update(frame)
    assert np.linalg.norm(face.points - points, axis=1).mean() < 0.02 * width
    assert face.box == pytest.approx((*points.min(axis=0), *np.ptp(points, axis=0)), abs=0.05 * width)


def test_grey_dim_and_read_only_frames_are_fitted_alike(model, scene):
    frame = scene({})[0]
    frame.flags.writeable = False
    expected = FaceTracker(model).update(frame).points
    for other in (cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY), frame // 6):
        assert np.abs(FaceTracker(model).update(other).points - expected).mean() < 0.5


def test_the_most_prominent_face_is_followed(model, scene):
    frame, _, wider = scene({"centre": (110, 180), "width": 80}, {"centre": (330, 180)})
    assert middle(FaceTracker(model).update(frame)) == pytest.approx(wider.mean(axis=0), abs=3)


def test_a_still_face_is_steady_and_two_runs_agree(model, scene):
    frames = [scene({"width": 180}, noise=3, seed=seed)[0] for seed in range(20)]
    first, second = (list(map(FaceTracker(model).update, frames)) for _ in range(2))
    points = np.array([face.points for face in first])
    np.testing.assert_array_equal(points, [face.points for face in second])
    assert np.linalg.norm(np.diff(points, axis=0), axis=2).mean() < 0.001 * (
        points[0, 45, 0] - points[0, 36, 0]
    )
    assert np.std([(face.yaw, face.pitch, face.roll) for face in first], axis=0).max() < 0.15


@pytest.mark.parametrize(("amplitude", "hertz"), [(0.3, 2), (0.3, 12), (10, 6), (40, 1), (40, 12)])
@pytest.mark.parametrize("way", [(1, 0), (0, 1)])
def test_an_oscillation_comes_through_with_no_lag(model, scene, amplitude, hertz, way):
    wave, tracker = np.exp(2j * np.pi * hertz * np.arange(30) / 30), FaceTracker(model)
    frames = (scene({"centre": (240, 180) + amplitude * shift * np.array(way)})[0] for shift in wave.imag)
    response = 2j * np.mean([middle(tracker.update(frame)) @ way for frame in frames] / wave) / amplitude
    assert abs(response) == pytest.approx(1, abs=0.15)
    assert abs(np.angle(response)) < 0.05


@pytest.mark.parametrize("size", [(480, 360), (1920, 1080)])
@pytest.mark.parametrize("absence", [1, 13, 14, 15, 100])
def test_a_face_is_lost_at_once_and_found_elsewhere_within_ten_frames(model, scene, size, absence):
    tracker, wall = FaceTracker(model), scene(size=size)[0]
    assert tracker.update(scene({"centre": (100, 150)}, size=size)[0])
    assert not any(tracker.update(wall) for _ in range(absence))
    back = scene({"centre": (size[0] - 100, 220)}, size=size)[0]
    assert any(tracker.update(back) for _ in range(10))


def test_a_covered_face_is_lost(model, scene):
    tracker, frame = FaceTracker(model), scene({})[0]
    assert tracker.update(frame)
    cv2.circle(frame, (240, 180), 65, (120, 140, 190), -1)
    assert tracker.update(frame) is None


def test_the_frame_may_change_size(model, scene):
    tracker, frame = FaceTracker(model), scene({"centre": (150, 200)})[0]
    before = middle(tracker.update(frame))
    assert middle(tracker.update(cv2.resize(frame, None, fx=2, fy=2))) == pytest.approx(2 * before, abs=2)
    assert tracker.update(np.zeros((16, 16), np.uint8)) is None


def test_a_box_tracker_is_started_once_and_again_only_if_it_strays(model, scene):
    slots, frame = FaceSlots(1, model), scene({})[0]
    face, box, _ = slots.update(frame, [None])[0]
    assert box[0] < middle(face)[0] < box[0] + box[2]
    assert not any(slots.update(frame, [given])[0].start for given in [box] * 10 + [None] * 2 + [box] * 10)
    verdicts = [slots.update(frame, [CORNER])[0] for _ in range(8)]
    assert {verdict.face.person for verdict in verdicts} == {face.person}
    assert [verdict.start for verdict in verdicts] == [pytest.approx(box, abs=1)] * 8


def test_the_box_carries_a_hidden_face_and_restarts_the_fit(model, scene):
    slots, wall = FaceSlots(1, model), scene()[0]
    x, y, w, h = slots.update(scene({"centre": (100, 180)})[0], [None])[0].start
    assert all(slots.update(wall, [(x + 10 * i, y, w, h)]) == [(None, None, False)] for i in range(24))
    face, start, _ = slots.update(scene({"centre": (340, 180)})[0], [(x + 240, y, w, h)])[0]
    assert face
    assert start is None


def test_a_tracker_locked_on_something_else_is_restarted_within_a_second(model, people):
    slots = FaceSlots(1, model)
    slots.update(people(120), [None])
    for _ in range(3):
        slots.update(people(), [CORNER])
    stranger = people(None, 500)
    x, _, w, _ = next(start for _ in range(30) if (start := slots.update(stranger, [CORNER])[0].start))
    assert x + w / 2 == pytest.approx(500, abs=5)


def test_a_box_with_no_face_is_dropped_once(model, scene):
    slots, wall = FaceSlots(1, model), scene()[0]
    box = slots.update(scene({})[0], [None])[0].start
    drops = [slots.update(wall, [box])[0].drop for _ in range(HIDDEN_FOR + 5)]
    assert np.flatnonzero(drops).tolist() == [HIDDEN_FOR - 1]


def places(slots, frame, repeats=1):
    for _ in range(repeats):
        verdicts = slots.update(frame, [None] * 2)
    return [verdict.face and round(middle(verdict.face)[0], -1) for verdict in verdicts]


def test_one_person_fills_one_slot(model, people):
    assert places(FaceSlots(2, model), people(200), 20) == [200, None]


def test_people_get_their_own_slots_back_after_changing_places(model, people):
    slots = FaceSlots(2, model)
    assert places(slots, people(120, 500)) == [120, 500]
    assert places(slots, people(None, 500), 15) == [None, 500]
    assert places(slots, people(), 15) == [None, None]
    assert places(slots, people(500, 120), 10) == [500, 120]


def test_people_keep_their_slots_when_one_passes_in_front(model, people):
    slots = FaceSlots(2, model)
    for shift in range(0, 401, 10):
        found = places(slots, people(120 + shift, 520 - shift))
    assert found == [520, 120]


@given(st.integers(16, 4000), st.integers(16, 4000))
def test_search_shares_are_bounded_and_cover_the_frame_at_each_pitch(height, width):
    groups = tiling.shares(height, width)
    assert max(sum(tile.height * tile.width for tile in group) for group in groups) < 1.3 * tiling.SHARE_AREA
    tiles = [tile for group in groups for tile in group]
    for point in (0j, complex(width, height), complex(width / 2, height / 3)):
        offsets = [((point - tile.centre) / tile.pitch, tile) for tile in tiles]
        holding = [
            tile for at, tile in offsets if abs(at.real) < tile.width / 2 and abs(at.imag) < tile.height / 2
        ]
        assert {tile.pitch for tile in holding} == {tile.pitch for tile in tiles}


def test_bad_settings_are_refused(model, tmp_path):
    with pytest.raises(InputError, match="1 or more"):
        FaceSlots(0, model)
    with pytest.raises(InputError, match="cannot read the YuNet file"):
        FaceTracker(model, tmp_path / "net.onnx")
    (tmp_path / "net.onnx").write_text("not a network")
    with pytest.raises(InputError, match="not a YuNet"):
        FaceTracker(model, tmp_path / "net.onnx")
