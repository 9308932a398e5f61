"""The search for new faces, which follows the scene's changes."""

from itertools import count

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien.stages.aam import FaceTracker
from mien.stages.aam.detection import schedule, tiling
from mien.stages.aam.detection.schedule import BLOCK, ROW_STEP, SearchSchedule

SETTLED = 30  # frames after which a still 640 x 480 scene has had all its searches


def work(watch, frames):
    return sum(job.tile.cost for frame in frames for job in watch.jobs(frame))


@given(st.integers(16, 70), st.integers(16, 70), st.sampled_from([1, 3]), st.integers(0, 99))
def test_changes_are_those_of_the_blocks_means(height, width, channels, seed):
    rng = np.random.default_rng(seed)
    image = rng.integers(256, size=(height, width, channels), dtype=np.uint8)
    rows, columns = height // BLOCK, width // BLOCK
    blocks = image[: rows * BLOCK, : columns * BLOCK].reshape(rows, BLOCK, columns, -1)
    now = blocks[:, ROW_STEP // 2 :: ROW_STEP].mean(axis=(1, 3))
    before = (now + rng.normal(0, 8, now.shape)).astype(np.float32)
    changed = abs(now - before) > schedule.LEAST_CHANGE + schedule.CHANGE_SHARE * now
    means, stamps = before.copy(), np.zeros(now.shape, np.int64)
    assert schedule.note_changes(image, means, stamps, 7) == changed.any()
    assert (stamps == 7 * changed).all()
    assert means == pytest.approx(np.where(changed, now, before))
    ys, xs = np.nonzero(changed[1:])
    count, *bounds = schedule.bounds_of_changes(stamps, 1, rows + 3, 0, columns + 3, 6)
    assert count == len(ys)
    assert not count or bounds == [xs.min(), ys.min() + 1, xs.max() + 1, ys.max() + 2]


def test_a_still_noisy_scene_is_searched_seldom_but_still_whole(scene):
    frames = [scene(size=(640, 480), noise=5, seed=seed)[0] for seed in range(10)]
    watch, tiles = SearchSchedule(480, 640), [tile for group in tiling.shares(480, 640) for tile in group]
    work(watch, frames * (SETTLED // 10))
    later = [job.tile for frame in frames * 11 for job in watch.jobs(frame)]
    assert set(later) == set(tiles) and len(later) <= 2 * len(tiles)


def test_a_blinking_lamp_costs_a_small_part_of_a_moving_scene(scene):
    frame = scene(size=(640, 480))[0]
    lit = frame.copy()
    lit[100:110, 300:310] = 255
    costs = []
    for other in (lit, 255 - frame):
        work(watch := SearchSchedule(480, 640), [frame] * SETTLED)
        costs.append(work(watch, [other, frame] * 20))
    assert costs[0] < costs[1] / 10


@pytest.mark.parametrize("light", [1, 0.15])
@pytest.mark.parametrize("centre", [(40, 50), (320, 240), (590, 420)])
def test_a_face_that_enters_a_still_scene_is_found_at_once(model, scene, centre, light):
    empty, full = (
        (light * scene(*faces, size=(640, 480))[0]).astype(np.uint8)
        for faces in ([], [{"width": 60, "centre": centre}])
    )
    tracker = FaceTracker(model)
    assert not any(tracker.update(empty) for _ in range(SETTLED + 10))
    assert any(tracker.update(full) for _ in range(2))


@pytest.mark.parametrize("flicker", [0, 30])
def test_a_small_face_in_a_4k_frame_is_found_within_30_frames(model, scene, flicker):
    empty, full = (
        scene(*faces, size=(3840, 2160))[0] for faces in ([], [{"width": 60, "centre": (3500, 1900)}])
    )
    tracker, numbers = FaceTracker(model), count()
    tracker.update(empty)
    assert not any(tracker.update(empty + flicker * (next(numbers) % 2)) for _ in range(40))
    assert any(tracker.update(full + flicker * (next(numbers) % 2)) for _ in range(30))
