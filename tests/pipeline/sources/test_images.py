"""Folders of images."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import films, scenes
from support.films import assert_true_to, read
from support.processes import untimed
from support.scenes import BOX

from mien.pipeline import track
from mien.pipeline.sources.names import images_in
from mien.stages.errors import InputError
from mien.stages.image import ImageReader


def test_a_folder_gives_what_its_frames_give(tmp_path):
    pairs = scenes.object_pairs(12, fps=20)
    for number, (_, image) in enumerate(pairs):
        (tmp_path / f"Frame{number}.PNG").write_bytes(cv2.imencode(".png", image)[1].tobytes())
    (tmp_path / "._Frame0.PNG").write_bytes(b"what macOS leaves on a shared drive")
    (tmp_path / "notes.txt").write_text("not a frame")
    assert untimed(track(tmp_path, boxes=[BOX], fps=20)) == untimed(track(pairs, boxes=[BOX]))


def test_a_bad_image_is_named_after_the_good_ones_are_delivered(tmp_path):
    for number in range(3):
        (tmp_path / f"{number}.jpg").write_bytes(scenes.jpeg(scenes.object_frame(0)))
    (tmp_path / "3.jpg").write_bytes(b"")
    states = []
    with pytest.raises(InputError, match=r"3\.jpg is not an image"):
        states.extend(track(tmp_path, boxes=[BOX]))
    assert len(states) == 3


@given(st.sets(st.integers(0, 10**6), max_size=12))
def test_images_are_in_the_order_of_their_numbers(tmp_path_factory, numbers):
    folder = tmp_path_factory.mktemp("order")
    for number in numbers:
        (folder / f"shot_{number}.jpg").touch()
    assert [each.stem for each in images_in(folder)] == [f"shot_{number}" for number in sorted(numbers)]


def test_a_dark_frame_keeps_the_scale_of_its_source():
    reader = ImageReader()
    assert reader.convert(np.full((16, 16), 1000, np.uint16)).max() == 250
    assert reader.convert(np.full((16, 16), 200, np.uint16)).max() == 50


@given(
    st.sets(st.integers(0, 5000), max_size=12),
    st.sampled_from(["{}", "cam2_{:g}s", "{:.3f}", "2024.10.05 {}"]),
)
def test_images_named_by_their_time_are_in_its_order(tmp_path_factory, milliseconds, form):
    folder, names = (
        tmp_path_factory.mktemp("order"),
        [form.format(each / 1000) for each in sorted(milliseconds)],
    )
    for name in names:
        (folder / f"{name}.jpg").touch()
    assert [each.stem for each in images_in(folder)] == names


def test_a_counter_after_a_dot_is_no_decimal(tmp_path):
    names = [f"take{take}.{number}" for take in (1, 2) for number in range(1, 13)]
    for name in names:
        (tmp_path / f"{name}.png").touch()
    assert [each.stem for each in images_in(tmp_path)] == names


def test_a_folder_says_that_it_has_no_rate_and_takes_no_frame_twice(tmp_path, caplog):
    for number in range(2):
        cv2.imwrite(str(tmp_path / f"{number}.png"), films.picture(number))
    assert read(tmp_path, fps=30) and read(tmp_path, {"fps": 30}) and not caplog.text
    assert read(tmp_path) and "states no frame rate" in caplog.text
    cv2.imwrite(str(tmp_path / "1.jpg"), films.picture(1))
    with pytest.raises(InputError, match=r"both 1\.jpg and 1\.png"):
        read(tmp_path)


def folder_of(tmp_path, names):
    """`names` gives each file's name, and the number that its picture shows."""
    for name, number in names.items():
        cv2.imwrite(str(tmp_path / name), films.picture(number))
    return tmp_path


KEPT = [number for number in range(60) if number % 10 != 9 and not 20 < number < 26]


@pytest.mark.parametrize(
    "name",
    [
        lambda n: f"{n + 1:04}.jpg",
        lambda n: f"cam2_frame{n + 995}.tif",
        lambda n: f"{5 * n}.png",  # every fifth was saved
        lambda n: f"take1.{n + 2}.png",
        lambda n: f"{n}_{1_700_000_000_000 + round(n * 16.67)}.png",
    ],
)
def test_missing_numbers_leave_gaps(name, tmp_path, caplog):
    folder = folder_of(tmp_path, {name(n): n for n in KEPT})
    assert_true_to(read(folder, fps=60)[0], KEPT)
    assert "lacks 10 of its numbered files" in caplog.text
    assert_true_to(read(folder, fps=60, start=0.5)[0], [n for n in KEPT if n >= 30])


@pytest.mark.parametrize(
    "name",
    [
        lambda n: f"{round(n * 33.37)}ms.png",
        lambda n: f"{1_700_000_000 + n / 30:.3f}.png",
        lambda n: f"{n / 8:g}.png",
        lambda n: f"20240105_12{(n + 40) // 60:02}{(n + 40) % 60:02}.png",
        lambda n: f"12h{n // 10:02}m{n % 10 * 6:02}s.png",
        lambda n: f"12-00-{n // 25:02}_{n % 25:02}.png",
        lambda n: f"{n + 100}.png" if n else "0 cover.png",
    ],
)
def test_times_in_names_give_only_the_order(name, tmp_path, caplog):
    assert_true_to(read(folder_of(tmp_path, {name(n): n for n in range(50)}), fps=60)[0], range(50))
    assert not caplog.text


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("{}_mask.png", "{}_raw.png"),
        ("{}.png", "{}_mask.png"),
        ("left{}.png", "right{}.png"),
        ("cam1_{}.png", "cam2_{}.png"),
        ("t{}c1.png", "t{}c2.png"),
        ("img_channel000_time{}_z000.png", "img_channel001_time{}_z000.png"),
        ("{}_0.png", "{}_1.png"),
    ],
)
def test_two_series_in_a_folder_are_named(one, other, tmp_path):
    folder_of(tmp_path, {form.format(n): n for n in range(12) for form in (one, other)})
    with pytest.raises(InputError, match="more than one series") as error:
        read(tmp_path, fps=60)
    assert one.format(0) in str(error.value) and other.format(0) in str(error.value)
