"""The camera code, against a stand-in for OpenCV's driver, since test machines have no camera."""

import sys
import threading
import time
from collections import Counter
from contextlib import closing

import cv2
import numpy as np
import pytest
from support import films, scenes
from support.scenes import BOX

from mien.pipeline import replay, track
from mien.pipeline.commands.verify import Verification
from mien.pipeline.options import Options
from mien.pipeline.run import Run
from mien.pipeline.sources.camera import BACKENDS, backend_of
from mien.stages.errors import InputError

MJPG = cv2.VideoWriter.fourcc(*"MJPG")


class Driver:
    """Gives 30 frames on each opening and then, as if unplugged, repeats the last."""

    def __init__(self, opened):
        self.properties, self.reads = {cv2.CAP_PROP_CONVERT_RGB: 1}, 0
        opened.append(self)

    def isOpened(self):
        return True

    def set(self, name, value):
        self.properties[name] = value
        return True

    def get(self, name):
        return 5000 + self.reads * 10 if name == cv2.CAP_PROP_POS_MSEC else self.properties.get(name, 0)

    def read(self):
        time.sleep(0.01)
        self.reads = min(self.reads + 1, 30)
        image = scenes.object_frame(self.reads / 300)
        if self.properties[cv2.CAP_PROP_CONVERT_RGB]:
            return True, image
        return True, np.frombuffer(scenes.jpeg(image), np.uint8)[None]

    def release(self):
        pass


class Permission:
    """Stands in for AVFoundation. Its user takes a while to answer the prompt."""

    AVAuthorizationStatusNotDetermined, RESTRICTED, DENIED, AVAuthorizationStatusAuthorized = range(4)
    AVMediaTypeVideo = "vide"

    def __init__(self, status, answer=None):
        self.AVCaptureDevice, self.status, self.answer = self, status, answer

    def authorizationStatusForMediaType_(self, kind):
        return self.status

    def requestAccessForMediaType_completionHandler_(self, kind, handler):
        threading.Timer(0.4, handler, [self.answer]).start()


@pytest.fixture
def drivers(monkeypatch):
    opened = []
    monkeypatch.setattr(cv2, "VideoCapture", lambda device, backend: Driver(opened))
    monkeypatch.setattr(cv2.videoio_registry, "hasBackend", lambda backend: True)
    monkeypatch.setitem(sys.modules, "AVFoundation", Permission(Permission.AVAuthorizationStatusAuthorized))
    return opened


def config(backend, **more):
    return {"capture": {"backend": backend, "width": 320, "height": 240, "stall_s": 0.2}, **more}


@pytest.mark.parametrize(
    ("backend", "asks_for_mjpg"), [("v4l2", True), ("dshow", True), ("msmf", False), ("avfoundation", False)]
)
def test_each_backend_is_asked_for_the_mode_in_its_own_way(backend, asks_for_mjpg, drivers):
    with closing(Run(0, Options(boxes=[BOX], frames=3, config=config(backend)))) as run:
        packets = list(run)
    asked = drivers[-1].properties
    assert (asked[cv2.CAP_PROP_FRAME_WIDTH], asked[cv2.CAP_PROP_FRAME_HEIGHT], asked[cv2.CAP_PROP_FPS]) == (
        320,
        240,
        30,
    )
    assert (asked.get(cv2.CAP_PROP_FOURCC) == MJPG) == asks_for_mjpg
    assert {each.frame.is_jpeg for each in packets if each.frame} == {backend == "v4l2"}
    assert packets[-1].messages[0].body["source"]["mode"] == f"{backend}{' MJPG' * asks_for_mjpg} at 30 fps"


def test_a_camera_that_repeats_its_last_frame_is_called_lost_and_reopened(drivers):
    kinds = Counter()
    with closing(Run(0, Options(boxes=[BOX], config=config("msmf")))) as run:
        for packet in run:
            kinds.update(each.body["kind"] for each in packet.messages if each.kind == "event")
            if kinds["source_back"]:
                run.stop.set()
    assert kinds["source_lost"] >= 1 and len(drivers) >= 2


@pytest.mark.parametrize("lossless", [False, True])
def test_live_pixels_are_recorded_as_the_stages_saw_them(lossless, drivers, tmp_path):
    path = tmp_path / "r.mcap"
    settings = config("msmf", record={"lossless": lossless})
    states = list(track(0, boxes=[BOX], frames=10, config=settings, record=path))
    assert [body for topic, body in replay(path) if topic.startswith("state")] == states
    assert [each.frame.is_jpeg for each in Verification(path)] == [not lossless] * 10


@pytest.mark.parametrize(("present", "chosen"), [(["dshow", "msmf"], "msmf"), (["dshow"], "dshow")])
def test_the_backend_is_chosen_from_those_present(present, chosen, monkeypatch):
    monkeypatch.setattr(cv2.videoio_registry, "hasBackend", lambda code: code in map(BACKENDS.get, present))
    assert backend_of(Options().load_config().capture) == chosen
    with pytest.raises(InputError, match=r"no v4l2 backend; .*dshow"):
        backend_of(Options(config=config("v4l2")).load_config().capture)


def test_macos_is_waited_for_while_it_asks(drivers, monkeypatch):
    monkeypatch.setitem(sys.modules, "AVFoundation", Permission(0, answer=True))
    with films.opened(0, {"backend": "avfoundation", "open_timeout_s": 0.3}) as source:
        assert next(filter(None, source)).pixels.shape == (240, 320, 3)


@pytest.mark.parametrize("status", [0, Permission.RESTRICTED, Permission.DENIED])
def test_a_refused_permission_is_named(status, drivers, monkeypatch):
    monkeypatch.setitem(sys.modules, "AVFoundation", Permission(status, answer=False))
    with pytest.raises(InputError, match="Privacy & Security > Camera"):
        films.opened(0, {"backend": "avfoundation"})
    assert not drivers
