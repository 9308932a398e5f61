"""`--lsl`, heard by a real inlet in another process."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from support import lsl
from support.processes import Watcher, free_endpoint, free_port, until

from mien.pipeline import Control


@pytest.fixture
def heard(start, tmp_path):
    """Starts a command once an inlet is on its streams. `finish` gives what they sent."""
    environment, endpoint = lsl.on_loopback(tmp_path, min(free_port(), 65000)), free_endpoint()

    def heard(*arguments):
        options = ["--lsl", "--publish", endpoint, "--wait-for", 1, "--no-dashboard", "--out", "s.csv"]
        run = start(*arguments, *options, env=environment)
        names = ["mien-cam0-00", "mien-cam0-events"]
        inlet = start("lsl.json", *names, program=[sys.executable, lsl.__file__], env=environment)
        until(lambda: "ready" in inlet.said or inlet.poll() or run.poll())
        assert "ready" in inlet.said, run.said + inlet.said

        def finish():
            run.finish(), inlet.finish()
            return *json.loads((tmp_path / "lsl.json").read_text()).values(), pd.read_csv(tmp_path / "s.csv")

        return endpoint, Watcher(endpoint), finish

    return heard


def test_an_inlet_gets_every_state_and_event_at_its_time_of_capture(heard, face_camera, key):
    endpoint, watcher, finish = heard("run", face_camera.url, "--frames", 150, "--key", key)
    moment = watcher.wait_for("state", 3)["timing"]["unix_time"] + 0.0123
    with Control(endpoint, key=key, timeout_s=60) as control:
        control.send("marker", name="go, é", unix_time=moment)
    states, events, table = finish()
    numbers = table.select_dtypes(["number", "bool"])
    assert states["labels"] == list(numbers)
    np.testing.assert_allclose(states["samples"], numbers.to_numpy(float), rtol=1e-12)
    units = dict(zip(states["labels"], states["units"], strict=True))
    assert [units[name] for name in ("face_yaw", "point8_x", "head_frequency_hz", "t")] == [
        "deg",
        "px",
        "Hz",
        "s",
    ]
    assert np.median(np.abs(states["times"] - table.unix_time)) < 0.002
    assert [json.loads(each) for _, each in events["samples"]] == watcher.of("event")
    labels = [label for label, _ in events["samples"]]
    assert events["type"] == "Markers" and "face_found" in labels
    assert events["times"][labels.index("go, é")] == pytest.approx(moment, abs=0.002)


def test_a_replay_is_stamped_as_it_is_played(heard, face_recording):
    _, _, finish = heard("replay", face_recording, "--speed", 2)
    states, _, table = finish()
    assert len(states["times"]) == len(table) == 100 and states["times"][0] > table.unix_time.max()
    assert states["times"][-1] - states["times"][0] >= table.t.max() / 2 - 0.005


def test_without_the_extra_it_says_what_to_install(object_video):
    code = "import sys; sys.modules['pylsl'] = None; from mien.pipeline.commands.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", code, "run", object_video, "--lsl"], capture_output=True, text=True
    )
    assert done.returncode == 1 and ".[lsl]" in done.stderr and len(done.stderr.splitlines()) == 1
