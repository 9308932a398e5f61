"""Network cameras that stall, die, change and outrun us."""

import base64
import json
import shutil
import socket
import subprocess
import time
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from unittest.mock import Mock

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcap.stream_reader import StreamReader
from support import films, scenes
from support.processes import MIEN, free_endpoint, free_port, mien, refusal, until
from support.scenes import BOX, BOX_OPTION
from support.web import make_certificate

from mien.pipeline import track
from mien.pipeline.messages.packet import Frame, Packet
from mien.pipeline.net.client import Requester
from mien.pipeline.net.keys import Key
from mien.pipeline.net.preview import PreviewService
from mien.pipeline.net.shown import ShownPictures
from mien.pipeline.sources.address import safe_name
from mien.stages.errors import InputError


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


@pytest.fixture
def rtsp(object_video, start, tmp_path):
    """Starts a server with these settings. Gives its port, and a function that starts a feed into it."""
    if not (shutil.which("mediamtx") and shutil.which("ffmpeg")):
        pytest.skip("needs mediamtx and ffmpeg")

    def rtsp(transport="tcp", **settings):
        port, even = free_port(), free_port() & ~1
        settings |= dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False)
        settings |= {"rtspTransports": [transport], "logLevel": "error", "paths": {"cam": {}}}
        ports = {"rtsp": port, "rtp": even, "rtcp": even + 1}
        settings |= {f"{name}Address": f"127.0.0.1:{each}" for name, each in ports.items()}
        (tmp_path / "server.yml").write_text(json.dumps(settings))
        start("server.yml", program=["mediamtx"])
        url = f"rtsp://127.0.0.1:{port}/cam"

        def listening():
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                return True

        until(listening)
        read = ["-nostdin", "-v", "error", "-re", "-stream_loop", -1, "-i", object_video]
        encode = ["-c:v", "libx264", "-tune", "zerolatency", "-g", 20, "-f", "rtsp"]
        return url, lambda: start(*read, *encode, "-rtsp_transport", transport, url, program=["ffmpeg"])

    return rtsp


def shapes_from(url, **capture):
    """Of a stream's first frames, once it is there."""

    def shapes():
        time.sleep(0.2)
        with suppress(InputError), films.opened(url, capture) as source:
            return {each.pixels.shape for each in islice(filter(None, source), 10)}

    return until(shapes, 30)


def test_rtsp_that_offers_only_udp_is_followed(rtsp):
    url, feed = rtsp("udp")
    feed()
    assert shapes_from(url) == {(240, 320, 3)}


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_rtsps_is_verified(rtsp, tmp_path):
    own, address = make_certificate(tmp_path / "own.pem", "DNS:camera"), f"127.0.0.1:{free_port()}"
    _, feed = rtsp(
        rtspEncryption="optional", rtspsAddress=address, rtspServerCert="own.pem", rtspServerKey="own.key"
    )
    feed()
    assert shapes_from(f"rtsps://{address}/cam", certificate=str(own)) == {(240, 320, 3)}
    with pytest.raises(InputError, match="not trusted"):
        films.opened(f"rtsps://{address}/cam")


def test_rtsp_is_followed_and_taken_up_again(rtsp, watched, tmp_path):
    url, feed = rtsp()
    feeder = feed()
    shapes_from(url)
    run, watcher = watched("run", url, "--box", BOX_OPTION, "--record", "r.mcap")
    watcher.wait_for("state", 100)
    assert watcher.of("state")[-1]["dynamics"]["target"]["frequency_hz"] == pytest.approx(1.5, rel=0.05)
    feeder.kill()
    watcher.wait_for("event", kind="source_lost")
    feed()
    back = watcher.wait_for("event", kind="source_back")
    watcher.wait_for_more("state", 30)
    run.terminate()
    run.wait()
    assert "exactly" in mien("replay", tmp_path / "r.mcap", "--verify").stderr
    stills = [each for each in films.read(tmp_path / "r.mcap")[0] if each.encoded]
    assert len(stills) < 40 and all(each.number < back["frame"] and not each.is_jpeg for each in stills)


def test_rtsp_is_recorded_from_midway_with_drops(rtsp, tmp_path):
    url, feed = rtsp()
    feed()
    shapes_from(url)
    for _ in track(url, boxes=[BOX], frames=25, record=tmp_path / "r.mcap"):
        time.sleep(0.15)
    frames, _ = films.read(tmp_path / "r.mcap")
    assert frames[-1].dropped > 50 and not any(each.encoded for each in frames[10:])
    assert "exactly" in mien("replay", tmp_path / "r.mcap", "--verify").stderr


@pytest.mark.parametrize(
    "url",
    [
        "rtsp:/admin:SECRET@host",
        "rtsp//admin:SECRET@host/live",
        "rtsp:\\\\admin:SECRET@host",
        "rtps:/admin:SECRET@host",
        " rtsp://admin:SECRET@host",
        "admin:SECRET@host/live",
        "admin:SECRET@rtsp://host",
        "admin:SECRET://x@host",
        "ftp://admin:SECRET@host",
        "tcp://admin:SECRET@127.0.0.1:1",
        "rtsp://admin:SECRET",
        "rtsp://admin:SECRET/live",
        "host/video?user=me&pwd=SECRET",
        "host/user=admin_password=SECRET",
        "http:/host/SECRET/video",
        "rtsp:/admin:SECRET" + 300 * "x" + "@host",
    ],
    ids=lambda url: url[:40],
)
def test_a_mistyped_url_never_shows_its_password(url):
    for spec in url, Path(url):
        with pytest.raises(InputError) as raised:
            films.opened(spec)
        assert "secret" not in str(raised.value).lower()


@pytest.mark.parametrize(
    "command", ["run", "run rtsp:", "batch --out o", "replay", "report", "listen", "run a --config"]
)
def test_nor_does_any_command_that_it_is_given_to(command, tmp_path):
    done = subprocess.run(
        [*MIEN, *command.split(), "rtsp:/admin:SECRET@host//live"], capture_output=True, cwd=tmp_path
    )
    assert done.returncode in (1, 2) and b"SECRET" not in done.stderr + done.stdout


def test_what_holds_no_password_is_still_named():
    assert "connect to tcp://*:1; name" in refusal("listen", "tcp://*:1")
    assert "C:/take@2x.mp4 does not exist" in refusal("run", "C:/take@2x.mp4").replace("\\", "/")


def test_capture_goes_on_past_frames_that_do_not_decode_and_is_quiet_about_padded_ones(camera, start):
    padded = [each[:-2] + bytes(range(1, 30)) + each[-2:] for each in camera.pictures]
    camera.pictures = [*padded[:3], b"no picture at all", b"\xff\xd8 nor this"]
    endpoint = free_endpoint()
    start("capture", camera.url, "--publish", endpoint)
    said = mien(
        "run", endpoint, "--box", BOX_OPTION, "--frames", 20, "--no-dashboard", "--publish", free_endpoint()
    ).stderr
    assert "20 frames" in said and "JPEG" not in said


def test_the_preview_has_drawn_a_face_before_any_client_asks_for_one():
    """Its kernel would otherwise compile in the middle of a run."""
    model = Mock()
    PreviewService(free_endpoint(), Key.generate(), model, ShownPictures(), []).close()
    model.render.assert_called_once()


def test_the_preview_goes_on_past_a_frame_that_does_not_decode():
    endpoint, key = free_endpoint(), Key.generate()
    with closing(PreviewService(endpoint, key, None, ShownPictures(), [])) as service:
        service.write(Packet(Frame(0, 0, encoded=b"no picture")))
        with closing(Requester(endpoint, key)) as client, pytest.raises(TimeoutError):
            client.ask({"after": None}, 0.5)
        service.write(Packet(Frame(1, 0.1, films.picture(1))))
        with closing(Requester(endpoint, key)) as client:
            assert client.ask({"after": None}, 10)["frame"] == 1
