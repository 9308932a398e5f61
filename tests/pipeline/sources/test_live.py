"""Network cameras that stall, die, change and outrun us."""

import base64
import shutil
import socket
import time
from contextlib import suppress

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcap.stream_reader import StreamReader
from support import scenes
from support.processes import free_port, mien, refusal, until
from support.scenes import BOX, BOX_OPTION

from mien.pipeline import track
from mien.pipeline.sources.address import safe_name


def test_a_slow_caller_gets_the_newest_frame_and_a_count_of_the_rest(camera):
    states, sent = [], []
    for state in track(camera.url, boxes=[BOX], frames=6):
        states.append(state)
        sent.append(camera.sent)
        until(lambda: camera.sent >= sent[-1] + 10)
    assert np.diff([each["frame"] for each in states]).min() >= 5
    assert [each["timing"]["dropped"] for each in states] == [
        each["frame"] - n for n, each in enumerate(states)
    ]


def test_motion_jpeg_is_stamped_on_arrival_not_at_a_made_up_rate(camera):
    camera.fps = 10
    states = list(track(camera.url, boxes=[BOX], frames=12))
    wall = [each["timing"]["unix_time"] - states[0]["timing"]["unix_time"] for each in states]
    assert states[0]["t"] == 0 and [each["t"] for each in states] == pytest.approx(wall, abs=0.2)


@pytest.mark.parametrize("trouble", ["stalled", "dead"])
def test_a_lost_source_is_announced_and_taken_up_again(trouble, camera, watched):
    run, watcher = watched("run", camera.url, "--box", BOX_OPTION)
    watcher.wait_for("state", 5)
    setattr(camera, trouble, True)
    watcher.wait_for("event", kind="source_lost")
    assert watcher.wait_for_more("status", 3)["source"]["state"] == "lost"
    setattr(camera, trouble, False)
    back = watcher.wait_for("event", kind="source_back")
    assert watcher.wait_for_more("state", 20)["frame"] > back["frame"]
    assert (np.diff([each["t"] for each in watcher.of("state")]) > 0).all()
    assert len(watcher.of("event", kind="source_lost")) == 1 and run.poll() is None


def test_a_new_size_and_a_broken_picture_do_not_end_the_run(camera, watched):
    _, watcher = watched("run", camera.url, "--box", BOX_OPTION)
    watcher.wait_for("state", 5)
    larger = [scenes.jpeg(cv2.resize(image, (640, 480))) for _, image in scenes.object_pairs(20)]
    camera.pictures = [*larger[:19], b"\xff\xd8 but then nothing that decodes"]
    event = watcher.wait_for("event", kind="source_resized")
    assert (event["width"], event["height"]) == (640, 480)
    until(lambda: watcher.of("status")[-1]["rejected"] > 0)
    assert watcher.wait_for_more("state", 5)["target"]["found"]
    assert watcher.of("status")[-1]["source"]["mode"] == "mpjpeg mjpeg"


def test_a_camera_that_never_answers_times_out(camera, tmp_path):
    camera.stalled = True
    (tmp_path / "quick.toml").write_text("[capture]\nopen_timeout_s = 0.5")
    assert "127.0.0.1" in refusal("run", camera.url, "--config", tmp_path / "quick.toml")


def test_a_password_reaches_the_camera_and_nothing_else(camera, watched, tmp_path):
    camera.authorization = "Basic " + base64.b64encode(b"admin:hunter2").decode()
    url = camera.url.replace("//", "//admin:hunter2@") + "?pwd=hunter2"
    run, watcher = watched("run", url, "--box", BOX_OPTION, "--record", "r.mcap", "--frames", 60)
    watcher.wait_for("state", 5)
    camera.dead = True
    watcher.wait_for("event", kind="source_lost")
    camera.dead = False
    said = run.finish()
    camera.authorization = "another"
    wrong = refusal("run", url)
    assert "401" in wrong
    mien("replay", tmp_path / "r.mcap", "--verify")
    with (tmp_path / "r.mcap").open("rb") as file:
        recorded = repr(list(StreamReader(file).records))
    assert "hunter2" not in said + wrong + repr(watcher.messages) + recorded


@given(st.text("ab:/@#?%", max_size=6), st.text("ab:/@#?%", max_size=6))
def test_no_password_shows_in_a_name_however_it_is_written(before, after):
    password = f"{before}SECRET{after}"
    for url in (f"rtsp://user:{password}@host:554/live", f"http://host/video?user=me&pwd={password}"):
        assert "SECRET" not in safe_name(url)


@pytest.mark.skipif(
    not (shutil.which("mediamtx") and shutil.which("ffmpeg")), reason="needs mediamtx and ffmpeg"
)
def test_rtsp_is_followed_and_taken_up_again(object_video, start, watched, tmp_path):
    port = free_port()
    off = "".join(f"{name}: false\n" for name in ("rtmp", "hls", "webrtc", "srt"))
    (tmp_path / "server.yml").write_text(
        f"rtspAddress: 127.0.0.1:{port}\nrtspTransports: [tcp]\n{off}logLevel: error\npaths:\n  cam:\n"
    )
    start("server.yml", program=["mediamtx"])
    url = f"rtsp://127.0.0.1:{port}/cam"

    def listening():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    def feed():
        encode = ["-c:v", "libx264", "-tune", "zerolatency", "-g", 20, "-f", "rtsp", "-rtsp_transport", "tcp"]
        return start(
            "-v",
            "error",
            "-re",
            "-stream_loop",
            -1,
            "-i",
            object_video,
            *encode,
            url,
            program=["ffmpeg", "-nostdin"],
        )

    def playing():
        time.sleep(0.2)
        with suppress(ValueError):
            return list(track(url, boxes=[BOX], frames=1))

    until(listening)
    feeder = feed()
    until(playing)
    run, watcher = watched("run", url, "--box", BOX_OPTION, "--record", "r.mcap")
    watcher.wait_for("state", 100)
    assert watcher.of("state")[-1]["dynamics"]["target"]["frequency_hz"] == pytest.approx(1.5, rel=0.05)
    feeder.kill()
    watcher.wait_for("event", kind="source_lost")
    feed()
    watcher.wait_for("event", kind="source_back")
    run.terminate()
    run.wait()
    assert "exactly" in mien("replay", tmp_path / "r.mcap", "--verify").stderr
