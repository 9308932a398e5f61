"""Video files and image folders as sources."""

import os
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import scenes
from support.processes import mien, read_jsonl, untimed
from support.scenes import BOX, BOX_OPTION

from mien.pipeline import track
from mien.pipeline.sources.folder import images_in
from mien.pipeline.sources.video import open_video
from mien.stages.errors import InputError
from mien.stages.image import ImageReader


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_each_frame_has_its_own_timestamp(tmp_path, suffix, caplog):
    times = np.cumsum([0] + [1 / 30] * 20 + [1 / 10] * 20 + [1 / 60] * 20)
    path = scenes.write_video(tmp_path / f"variable{suffix}", [(t, scenes.object_frame(t)) for t in times])
    assert [each["t"] for each in track(path, boxes=[BOX])] == pytest.approx(times, abs=0.001)
    assert not caplog.records


def test_a_stream_without_timestamps_runs_at_its_stated_rate(tmp_path):
    path = scenes.write_video(tmp_path / "raw.h264", scenes.object_pairs(20))
    steps = np.diff([each["t"] for each in track(path, boxes=[BOX])])
    assert len(steps) == 19 and steps.min() > 0.01 and np.ptp(steps) < 1e-3


def test_phone_video_is_turned_upright(tmp_path):
    path = scenes.write_video(tmp_path / "phone.mp4", scenes.object_pairs(3), rotation=90)
    image = open_video(path, 30).first.pixels
    assert np.abs(image.astype(int) - np.rot90(scenes.object_frame(0))).mean() < 5


def test_names_with_accents_and_colons_open(tmp_path, object_video, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = "prise 12:30 é 顔.mp4" if os.name != "nt" else "prise é 顔.mp4"
    shutil.copy(object_video, name)
    assert len(list(track(name, boxes=[BOX], frames=3, out=f"out {name}"))) == 3
    assert (tmp_path / f"out {name}").stat().st_size > 0


@pytest.mark.parametrize(
    ("name", "options"),
    [("cut.mkv", {}), ("cut.mp4", {"movflags": "faststart"}), ("cut.avi", {"codec": "mpeg4"})],
)
def test_a_truncated_video_is_tracked_as_far_as_it_goes_and_reported(tmp_path, name, options):
    path = scenes.write_video(tmp_path / name, scenes.object_pairs(90), **options)
    assert "cut short" not in mien("run", path, "--box", BOX_OPTION).stderr
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    assert "cut short" in mien("run", path, "--box", BOX_OPTION, "--out", tmp_path / "s.jsonl").stderr
    assert 20 < len(read_jsonl(tmp_path / "s.jsonl")) < 90


def test_a_text_file_is_not_taken_for_a_video(tmp_path):
    (tmp_path / "boxes.txt").write_text("120,80,64,64\n" * 500)
    with pytest.raises(InputError, match="not a video"):
        open_video(tmp_path / "boxes.txt", 30)


def test_damage_in_the_middle_of_a_video_is_reported_and_passed(object_video, tmp_path, caplog):
    data = bytearray(object_video.read_bytes())
    data[len(data) // 2 : len(data) // 2 + len(data) // 10] = bytes(len(data) // 10)
    (tmp_path / "damaged.mp4").write_bytes(data)
    frames = list(open_video(tmp_path / "damaged.mp4", 30))
    assert len(frames) < 120 and frames[-1].t == pytest.approx(119 / 30) and "damaged before" in caplog.text


def test_a_video_file_behind_a_url_drops_nothing(tmp_path):
    scenes.write_video(tmp_path / "clip.mp4", scenes.object_pairs(40), movflags="faststart")
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        states = list(track(f"http://127.0.0.1:{server.server_port}/clip.mp4", boxes=[BOX]))
        server.shutdown()
    assert [each["t"] for each in states] == pytest.approx(np.arange(40) / 30, abs=0.001)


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
