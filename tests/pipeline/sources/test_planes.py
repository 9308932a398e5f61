"""A picture that is converted only where it is read gives what the whole one does."""

import platform
from contextlib import closing

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import scenes
from support.processes import untimed

from mien.pipeline import track
from mien.pipeline.codec import planes
from mien.pipeline.codec.planes import LAYOUTS, Planes
from mien.pipeline.sources.video import open_video
from mien.stages import yuv
from mien.stages.aam.view import cut_view
from mien.stages.errors import InputError
from mien.stages.picture import whole
from mien.stages.tgpr.looking import FOLLOWING, look, size_up
from mien.stages.tgpr.model import new_model
from mien.stages.tgpr.pose import Pose
from mien.stages.tgpr.settling import Anchor

pytestmark = pytest.mark.kernels
on_x86 = pytest.mark.skipif(
    platform.machine().lower() not in ("x86_64", "amd64"), reason="elsewhere FFmpeg converts whole frames"
)
SIZE = 640, 360
poses = st.builds(
    Pose, st.floats(-90, 730), st.floats(-90, 450), st.floats(4, 300), st.floats(4, 300), st.floats(-4, 4)
)


@pytest.fixture(autouse=True, scope="module")
def made():
    """Each picture's tiles. What is not converted is white, and not by luck an earlier frame's pixels."""
    begin, tiles = planes._Windows.__init__, []

    def spoilt(windows, picture, factors):
        begin(windows, picture, factors)
        windows._image[:] = 255
        tiles.append(windows._fill.args[-1])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(planes._Windows, "__init__", spoilt)
        yield tiles


def noise(seed, width=SIZE[0], height=SIZE[1], layout="yuv420p", blur=0):
    picture, draws = av.VideoFrame(width, height, layout), np.random.default_rng(seed)
    for plane in planes._arrays_of(picture):
        levels = draws.uniform(-1, 1, plane.shape)
        levels = cv2.GaussianBlur(levels, (0, 0), blur) * 3 * blur if blur else levels
        plane[:] = np.clip(128 + 128 * levels, 0, 255)
    return picture


def by_ffmpeg(picture):
    return np.ascontiguousarray(picture.to_ndarray(format="bgr24"))


@given(st.integers(0, 99), st.sampled_from([(0.299, 0.114), (0.2126, 0.0722)]), st.booleans())
def test_the_kernel_is_the_matrix_of_the_standards(seed, shares, is_full):
    luma, u, v = planes._arrays_of(noise(seed, 70, 20))
    image, (red, blue) = np.zeros((20, 70, 3), np.uint8), shares
    yuv.fill(luma, u, v, yuv.factors_of(red, blue, is_full), image, yuv.no_tiles(20, 70), 0, 0, 69, 19)
    y = luma[:, :70] * 1.0 if is_full else (luma[:, :70] - 16.0) * 255 / 219
    cb, cr = (
        np.kron(each[:, :35] - 128.0, np.ones((2, 2))) * (1 if is_full else 255 / 224) for each in (u, v)
    )
    b, r = y + 2 * (1 - blue) * cb, y + 2 * (1 - red) * cr
    expected = np.dstack([b, (y - red * r - blue * b) / (1 - red - blue), r]).clip(0, 255)
    np.testing.assert_allclose(image, expected, atol=3)


@given(
    st.sampled_from(LAYOUTS),
    st.sampled_from(list(planes.MATRICES)),
    st.integers(0, 2),
    st.integers(8, 200),
    st.integers(8, 40),
)
def test_the_pixels_are_ffmpegs_however_they_are_made(layout, matrix, levels, half_width, half_height):
    picture = noise(0, 2 * half_width, 2 * half_height, layout)
    picture.colorspace, picture.color_range = matrix, levels
    begun = Planes(picture)
    begun.within(70, 20, 30, 30)
    np.testing.assert_array_equal(begun.finished(), by_ffmpeg(picture))
    np.testing.assert_array_equal(Planes(picture).finished(), by_ffmpeg(picture))


def filmed(path, x264):
    with av.open(path, "w") as file:
        stream = file.add_stream(
            "libx264", rate=30, width=SIZE[0], height=SIZE[1], options={"x264-params": x264}
        )
        file.mux([*stream.encode(noise(3, blur=1)), *stream.encode(None)])
    return path


def test_interlaced_fields_keep_their_own_colours(tmp_path):
    video = filmed(tmp_path / "v.mp4", "tff=1")
    with av.open(video) as file, closing(open_video(video)) as source:
        picture = next(file.decode())
        assert picture.interlaced_frame
        np.testing.assert_array_equal(whole(next(iter(source)).picture), by_ffmpeg(picture))


def test_a_matrix_that_ffmpeg_refuses_is_the_files_error(tmp_path):
    with pytest.raises(InputError, match=r"v\.mp4 is not a video that can be decoded"):
        list(track(filmed(tmp_path / "v.mp4", "colormatrix=YCgCo")))


@on_x86
@pytest.mark.parametrize("width", [640, 1080, 1920])
@pytest.mark.parametrize("matrix", [1, 2, 5, 6, 9])
def test_common_videos_are_converted_in_windows(width, matrix):
    assert all(planes._proven(layout, matrix, 0, width) is not None for layout in LAYOUTS)


@given(poses, st.sampled_from([(34, 34), (128, 128), (48, 96)]))
def test_a_view_reads_only_its_window(pose, size):
    picture, step = noise(1), pose.w / 40 * np.exp(1j * pose.angle)
    lazy, eager = (
        cut_view(each, complex(*pose[:2]), step, *size) for each in (Planes(picture), by_ffmpeg(picture))
    )
    np.testing.assert_array_equal(lazy, eager)


@given(poses, st.floats(-0.3, 0.3))
def test_the_box_tracker_reads_only_its_windows(pose, shift):
    picture = noise(2, blur=4)

    def read(pixels):
        models = new_model(pose.w, pose.h, True, True)
        seen = look(models, pixels(), pose, pose.x, pose.y, 1.0, 0.0, FOLLOWING)
        window = models["patch"]["pixels"].tobytes()
        size_up(models, pixels(), pose, False)
        tiles = models["patch"]["pixels"].tobytes()
        anchor = Anchor(models["patch"], pixels(), pose)
        match = anchor._align(anchor._first, pixels(), pose._replace(x=pose.x + shift * pose.w))
        return repr(seen), window, tiles, repr(match)

    assert read(lambda: Planes(picture)) == read(lambda: by_ffmpeg(picture))


@on_x86
@pytest.mark.parametrize("boxes", [None, [(100, 90, 120, 120)]], ids=["face", "box"])
def test_a_file_gives_the_states_of_its_whole_frames_from_a_part_of_them(boxes, made, tmp_path):
    """The face moves to the frame's edge, vanishes, and returns elsewhere."""
    places = [(160 - 2 * i, 150) for i in range(70)] + [None] * 8 + [(1100, 600)] * 42
    pairs = [
        (i / 30, scenes.face_frame(i / 30, [at] if at else [], (1280, 720))) for i, at in enumerate(places)
    ]
    video = scenes.write_video(tmp_path / "v.mp4", pairs)
    with av.open(video) as file:
        frames = [(each.time, by_ffmpeg(each)) for each in file.decode()]
    made.clear()
    states = untimed(track(video, boxes=boxes, fps=30))
    assert states == untimed(track(frames, boxes=boxes, fps=30))
    assert sum(state["target"]["found"] for state in states) > 50
    assert len(made) >= len(frames) and np.median([each.mean() for each in made]) < 0.3
