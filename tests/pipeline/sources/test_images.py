"""Folders of images, and TIFF stacks."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support import films, scenes
from support.films import assert_true_to, read
from support.processes import untimed
from support.scenes import BOX

from mien.pipeline import track
from mien.pipeline.sources.folder import images_in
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


def write_stack(path, numbers, **options):
    first, *rest = (Image.fromarray(films.picture(number)[..., 0]) for number in numbers)
    first.save(path, save_all=True, append_images=rest, **options)
    return path


@pytest.mark.parametrize("kind", ["colour", "grey", "12 bits"])
def test_every_page_of_a_stack_is_a_frame(kind, tmp_path, caplog):
    pages = [films.picture(number)[..., : 3 if kind == "colour" else 1] for number in range(12)]
    cv2.imwritemulti(
        str(tmp_path / "a.tif"), [each * np.uint16(16) if kind == "12 bits" else each for each in pages]
    )
    frames, source = read(tmp_path / "a.tif", fps=60)
    assert_true_to(frames, range(12))
    assert all(np.array_equal(each.pixels, pages[each.number]) for each in frames)
    assert source.total == 12 and not caplog.text
    assert_true_to(read(tmp_path / "a.tif", start=0.1, end=0.2)[0], range(3, 6), rate=30)
    assert "--fps" in caplog.text


def test_stacks_in_a_folder_follow_on(tmp_path):
    write_stack(tmp_path / "part1.tif", range(5))
    write_stack(tmp_path / "part2.tif", [5])
    write_stack(tmp_path / "part3.tif", range(6, 9))
    assert_true_to(read(tmp_path, fps=60)[0], range(9))


def test_imagej_states_a_stacks_rate_and_its_channels(tmp_path):
    path = write_stack(tmp_path / "a.tif", range(6), description="ImageJ=1.54\nimages=6\nfinterval=0.005\n")
    assert_true_to(read(path)[0], range(6), rate=200)
    with pytest.raises(InputError, match="several channels"):
        read(write_stack(path, range(6), description="ImageJ=1.54\nimages=6\nchannels=2\n"))


def ome(sizes, samples=1):
    channel = f'<Channel ID="Channel:0:0" SamplesPerPixel="{samples}"/>'
    return f'<?xml version="1.0"?><OME><Image><Pixels Type="uint8" {sizes}>{channel}</Pixels></Image></OME>'


@pytest.mark.parametrize(
    ("description", "rate"),
    [
        ("ImageJ=1.54\nfinterval=5.0E-4\n", 2000),  # as Java prints anything under 0.001
        ("ImageJ=1.54\nfinterval=5\ntunit=msec\n", 200),
        ("ImageJ=1.54\nfinterval=250\ntunit=\\u00B5s\n", 4000),
        ("ImageJ=1.54\nfinterval=0.5\ntunit=min\n", 1 / 30),
        (ome('SizeC="1" SizeZ="1" SizeT="6" TimeIncrement="0.01"'), 100),
        (ome('SizeC="3" SizeZ="1" SizeT="6" TimeIncrement="2" TimeIncrementUnit="µs"', 3).encode(), 500_000),
    ],
    ids=lambda value: f"{value:g}" if isinstance(value, int | float) else "",
)
def test_a_stated_interval_is_read_in_any_notation_and_unit(description, rate, tmp_path, caplog):
    frames, _ = read(write_stack(tmp_path / "part1.tif", range(6), description=description))
    assert_true_to(frames, range(6), rate=rate, within_s=1e-12)
    write_stack(tmp_path / "part2.tif", range(6, 9), description=description)
    assert_true_to(read(tmp_path)[0], range(9), rate=rate, within_s=1e-12)
    assert not caplog.text


@pytest.mark.parametrize("sizes", ['SizeC="2" SizeZ="1" SizeT="3"', 'SizeC="1" SizeZ="2" SizeT="3"'])
def test_an_ome_stack_with_several_pages_at_each_time_is_refused(sizes, tmp_path):
    with pytest.raises(InputError, match="several channels or slices"):
        read(write_stack(tmp_path / "a.ome.tif", range(6), description=ome(sizes)))


def test_a_folder_says_that_it_has_no_rate_and_takes_no_frame_twice(tmp_path, caplog):
    for number in range(2):
        cv2.imwrite(str(tmp_path / f"{number}.png"), films.picture(number))
    assert read(tmp_path, fps=30) and read(tmp_path, {"fps": 30}) and not caplog.text
    assert read(tmp_path) and "states no frame rate" in caplog.text
    cv2.imwrite(str(tmp_path / "1.jpg"), films.picture(1))
    with pytest.raises(InputError, match=r"both 1\.jpg and 1\.png"):
        read(tmp_path)


@pytest.mark.parametrize("compression", [None, "tiff_lzw"])
def test_a_stack_that_is_cut_says_so(compression, tmp_path):
    path = write_stack(tmp_path / "a.tif", range(10), compression=compression)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 55 // 100])
    frames, source = read(path, fps=60)
    assert_true_to(frames, range(5))
    assert source.state == "cut_short" and source.damage
