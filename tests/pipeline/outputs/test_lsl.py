"""`--lsl`, heard by a real inlet in another process."""

import json
import subprocess
import sys
from contextlib import closing
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
import pyxdf
from support import lsl, scenes
from support.processes import Watcher, free_endpoint, free_port, until

from mien.pipeline import Control, track
from mien.pipeline.options import Options
from mien.pipeline.recording.reader import Recording
from mien.pipeline.recording.writer import Recorder
from mien.pipeline.run import Run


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


def test_an_inlet_gets_every_state_and_event_at_its_time_of_capture(heard, face_camera, key, tmp_path):
    (tmp_path / "c.toml").write_text("[events.present]\nabove = { face_confidence = 0 }")
    endpoint, watcher, finish = heard(
        "run", face_camera.url, "--frames", 150, "--key", key, "--config", "c.toml"
    )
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
    types = dict(zip(states["labels"], states["types"], strict=True))
    named = ("point8_y", "face_yaw", "face_confidence", "target_prediction_centre_x")
    assert [types[name] for name in named] == ["PositionY", "OrientationH", "Confidence", "Misc"]
    assert states["rate"] > 0 == events["rate"]
    assert np.median(np.abs(states["times"] - table.unix_time)) < 0.002
    assert [json.loads(each) for _, each in events["samples"]] == watcher.of("event")
    labels = [label for label, _ in events["samples"]]
    assert events["type"] == "Markers" and {"face_found", "began present", "present"} <= set(labels)
    assert events["times"][labels.index("go, é")] == pytest.approx(moment, abs=0.002)


def test_a_replay_is_stamped_as_it_is_played(heard, face_recording):
    _, _, finish = heard("replay", face_recording, "--speed", 2)
    states, _, table = finish()
    assert len(states["times"]) == len(table) == 100 and states["times"][0] > table.unix_time.max()
    assert states["times"][-1] - states["times"][0] >= table.t.max() / 2 - 0.005


def test_pyxdf_sees_the_rate_and_keeps_the_times_round_dropped_frames(heard, tmp_path):
    list(track(scenes.object_pairs(60), boxes=[scenes.BOX], record=tmp_path / "whole.mcap", pictures=False))
    whole = Recording(tmp_path / "whole.mcap")
    with closing(Recorder(tmp_path / "r.mcap", whole.header)) as recorder:
        for packet in whole.packets():
            if not (packet.frame and 10 <= packet.frame.number < 25):
                recorder.write(packet)
    states, *_ = heard("replay", "r.mcap")[2]()
    lsl.write_xdf(tmp_path / "s.xdf", states)
    (stream,), _ = pyxdf.load_xdf(tmp_path / "s.xdf", synchronize_clocks=False)
    assert float(stream["info"]["nominal_srate"][0]) == 30
    assert len(states["times"]) == 45 and stream["time_stamps"].tolist() == states["times"]


@pytest.mark.skipif(not find_spec("mne_lsl"), reason="mne-lsl has no wheel for this platform")
def test_mne_lsl_filters_and_epochs_a_stream(start, tmp_path):
    environment = lsl.on_loopback(tmp_path, min(free_port(), 65000)) | {"_MNE_FAKE_HOME_DIR": str(tmp_path)}
    list(track(scenes.object_pairs(20), boxes=[scenes.BOX], record=tmp_path / "r.mcap", pictures=False))
    start("replay", "r.mcap", "--loop", "--lsl", "--publish", free_endpoint(), env=environment)
    command = [sys.executable, lsl.__file__, "mne", "mien-cam0-00"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr
    rate, mean, spread, epoch = json.loads(done.stdout.splitlines()[-1])
    assert (rate, epoch) == (30, [1, 2, 21])
    assert abs(mean) < 3 and spread == pytest.approx(12 / np.sqrt(2), rel=0.2)  # the sway, without its offset


def test_the_rate_is_the_sources_and_measuring_it_loses_no_frame(object_video, camera, tmp_path):
    def rate_and_frames(source, **options):
        with closing(Run(source, Options(boxes=[scenes.BOX], frames=40, **options))) as run:
            return run.source.measure_rate(), [each.frame.number for each in run if each.frame]

    assert rate_and_frames(object_video) == (30, list(range(40)))
    assert rate_and_frames(object_video, fps=240)[0] == 240
    assert rate_and_frames(scenes.object_pairs(5, fps=25)) == (25, list(range(5)))
    assert rate_and_frames(scenes.object_pairs(1))[0] is None
    for number, picture in enumerate(camera.pictures):
        (tmp_path / f"{number}.jpg").write_bytes(picture)
    assert rate_and_frames(tmp_path)[0] is None


def test_without_the_extra_it_says_what_to_install(object_video):
    code = "import sys; sys.modules['pylsl'] = None; from mien.pipeline.commands.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", code, "run", object_video, "--lsl"], capture_output=True, text=True
    )
    assert done.returncode == 1 and ".[lsl]" in done.stderr and len(done.stderr.splitlines()) == 1
