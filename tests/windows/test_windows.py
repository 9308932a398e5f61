"""The product on Windows. `.ci/windows` runs these under Wine."""

import base64
import re
import subprocess
import sys
import urllib.request
from contextlib import closing

import cv2
import pytest
from support import films, scenes
from support.mjpeg import MjpegCamera
from support.processes import MIEN, Process, free_endpoint, mien, read_jsonl, refusal, until

from mien.configs.loading import load_config
from mien.pipeline.sources.camera import backend_of

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows, or .ci/windows")


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo é 顔")
    mien("demo", "--no-realtime", "--frames", 60, "--out", "demo.jsonl", "--out", "demo.mp4", cwd=folder)
    return folder


def faces_in(path):
    return sum(each["face"]["found"] for each in read_jsonl(path))


def test_the_demo_finds_its_face(demo):
    assert faces_in(demo / "demo.jsonl") >= 55


def test_a_file_is_tracked_and_its_recording_recomputes(demo):
    mien("run", demo / "demo.mp4", "--out", demo / "file.jsonl", "--record", demo / "file.mcap")
    assert faces_in(demo / "file.jsonl") >= 55
    assert "exactly" in mien("replay", demo / "file.mcap", "--verify").stderr


def test_frames_keep_their_numbers_and_times(tmp_path):
    films.assert_true_to(films.read(films.write(tmp_path / "a.mkv"), start=1.5)[0], range(90, 120))


def test_a_batch_takes_a_pattern(demo, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.mp4").write_bytes((demo / "demo.mp4").read_bytes())
    mien("batch", "*.mp4", "--out", "results", "--format", "jsonl", "--jobs", 64, cwd=tmp_path)
    assert [faces_in(tmp_path / "results" / f"{name}.jsonl") >= 55 for name in "ab"] == [True, True]


def test_a_live_run_takes_its_password_as_typed_and_serves_the_dashboard_without_a_warning(demo, monkeypatch):
    monkeypatch.setenv("word", "expanded")
    with closing(MjpegCamera([scenes.jpeg(films.picture(number)) for number in range(9)])) as camera:
        camera.authorization = "Basic " + base64.b64encode(b"admin:pa$word!$$").decode()
        url = camera.url.replace("//", "//admin:pa$word!$$@")
        run = Process([*MIEN, "run", url, "--publish", free_endpoint()], stdout=subprocess.DEVNULL)
        try:
            until(lambda: "token=" in run.said or run.poll() is not None)
            assert run.poll() is None, run.said
            with urllib.request.urlopen(re.search(r"dashboard at (\S+)", run.said)[1]) as page:
                assert b"<title>" in page.read()
        finally:
            run.kill()
    assert all(line.startswith("mien: ") and "warning" not in line for line in run.said.splitlines()), (
        run.said
    )


def test_the_default_camera_backend_is_in_this_opencv():
    assert backend_of(load_config().capture) == "msmf" and cv2.videoio_registry.hasBackend(cv2.CAP_MSMF)
    assert "cannot open camera 99" in refusal("run", 99)
