"""How far an LSL sample's time lies from its frame's capture, as an inlet in another process sees it."""

import json
import sys
from contextlib import closing

import numpy as np
from support import lsl
from support.mjpeg import MjpegCamera
from support.processes import MIEN, Process, Watcher, free_endpoint, free_port, until
from tables import Table

from speed.scenes import Scenes

FRAMES = 300


def stamps(scenes: Scenes) -> Table:
    yield ["An LSL sample's time against its frame's capture", "Median ms", "Worst ms"]
    environment, endpoint = lsl.on_loopback(scenes.folder, min(free_port(), 65000)), free_endpoint()
    heard = scenes.folder / "lsl.json"
    with closing(MjpegCamera(scenes.webcam())) as camera:
        options = ["--lsl", "--frames", FRAMES, "--publish", endpoint, "--wait-for", 1, "--no-dashboard"]
        run = Process([*MIEN, "run", camera.url, *options], env=environment)
        inlet = Process([sys.executable, lsl.__file__, heard, "mien-cam0-00"], env=environment)
        until(lambda: "ready" in inlet.said)
        Watcher(endpoint, "state")
        run.finish()
        inlet.finish()
    (stream,) = json.loads(heard.read_text()).values()
    captured = np.array(stream["samples"])[:, stream["labels"].index("unix_time")]
    errors = 1000 * np.abs(stream["times"] - captured)
    yield [f"{len(errors)} live frames", f"{np.median(errors):.3f}", f"{errors.max():.3f}"]
