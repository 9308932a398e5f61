"""Markers reach every output, at their own time, with a picture or without."""

import io
import json
import subprocess
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
from support import scenes
from support.processes import mien, read_jsonl, until
from support.scenes import BOX, BOX_OPTION

from mien.pipeline import Control, replay, track
from mien.stages.errors import InputError

EXAMPLE = Path(__file__).parents[3] / "examples" / "cut_trials.py"


@pytest.fixture
def steered(camera, key, watched):
    controls = []

    def steered(*options):
        run, watcher = watched("run", camera.url, "--box", BOX_OPTION, "--key", key, *options)
        watcher.wait_for("state", 5)
        controls.append(Control(run.endpoint, key=key, timeout_s=60))
        return run, watcher, controls[-1]

    yield steered
    for control in controls:
        control.close()


def test_trials_can_be_cut_from_the_table_live_and_replayed(steered, tmp_path):
    run, watcher, control = steered("--out", "s.csv", "--events", "e.csv", "--record", "r.mcap")
    frames = []
    for name in ("1", '=two, "too"\nlines'):
        frames.append(control.send("marker", name=name)["frame"])
        watcher.wait_for_more("state", 10)
    run.terminate()
    run.wait()
    table = pd.read_csv(tmp_path / "s.csv")
    assert table.frame[table.markers != "[]"].tolist() == frames
    trials = pd.read_csv(io.BytesIO(subprocess.check_output([sys.executable, EXAMPLE, tmp_path / "s.csv"])))
    counts = [table.frame.between(*frames, "left").sum(), (table.frame >= frames[1]).sum()]
    assert trials["count"].tolist() == counts and trials.trial[0] == "1"
    events = pd.read_csv(tmp_path / "e.csv").query("kind == 'marker'")
    assert events.frame.tolist() == frames and events.name.tolist() == ["1", '\'=two, "too"\nlines']
    mien("replay", "r.mcap", "--out", "again.csv", "--events", "e.jsonl", cwd=tmp_path)
    assert (tmp_path / "again.csv").read_bytes() == (tmp_path / "s.csv").read_bytes()
    assert read_jsonl(tmp_path / "e.jsonl") == watcher.of("event")


def test_markers_sent_together_share_a_frame(steered, camera, key):
    run, watcher, _ = steered()
    controls = [Control(run.endpoint, key=key, timeout_s=60) for _ in range(3)]
    camera.stalled = True
    watcher.wait_for("event", kind="source_lost")
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda control, name: control.send("marker", name=name), controls, "abc"))
    camera.stalled = False
    state = until(lambda: next((each for each in watcher.of("state") if each["markers"]), None))
    assert sorted(state["markers"]) == ["a", "b", "c"]
    for control in controls:
        control.close()


def test_a_marker_with_its_own_time_keeps_it(steered, tmp_path):
    run, watcher, control = steered("--record", "r.mcap")
    past, coming = watcher.of("state")[2], time.time() + 2
    control.send("marker", name="past", unix_time=past["timing"]["unix_time"] + 0.01)
    assert control.send("marker", name="coming", unix_time=coming)["frame"] is None
    assert watcher.wait_for("event", name="past")["t"] == pytest.approx(past["t"] + 0.01, abs=0.005)
    event = watcher.wait_for("event", name="coming")
    first_after = next(each for each in watcher.of("state") if each["timing"]["unix_time"] >= coming)
    assert (event["frame"], event["unix_time"]) == (first_after["frame"], coming)
    assert first_after["markers"] == ["coming"]
    with pytest.raises(InputError, match="seconds since 1970"):
        control.send("marker", name="in milliseconds", unix_time=1000 * time.time())
    run.terminate()
    run.wait()
    assert "exactly" in mien("replay", tmp_path / "r.mcap", "--verify").stderr


def test_in_a_stall_a_marker_is_on_time_and_a_recording_stops(steered, camera):
    run, watcher, control = steered()
    file = control.send("start_recording")["file"]
    watcher.wait_for_more("state", 5)
    camera.stalled = True
    watcher.wait_for("event", kind="source_lost")
    last, before = watcher.of("state")[-1], time.time()
    assert control.send("marker", name="dark")["frame"] == last["frame"]
    event = watcher.wait_for("event", name="dark")
    assert before <= event["unix_time"] <= time.time()
    assert event["t"] - last["t"] == pytest.approx(
        event["unix_time"] - last["timing"]["unix_time"], abs=0.005
    )
    assert control.send("stop_recording")["file"] == file
    camera.stalled = False
    watcher.wait_for_more("state", 10)
    recorded = [body for _, body in replay(file)]
    assert event in recorded and max(each["frame"] for each in recorded) == last["frame"]
    assert len(watcher.of("event", name="dark")) == 1 == len(watcher.of("state", markers=["dark"]))
    assert run.said.count(Path(file).name) == 2


def test_a_marker_in_a_stall_is_an_event_when_its_recording_is_tracked_again(steered, camera, tmp_path):
    run, watcher, control = steered("--record", "r.mcap")
    camera.stalled = True
    watcher.wait_for("event", kind="source_lost")
    control.send("marker", name="dark")
    camera.stalled = False
    watcher.wait_for("state", markers=["dark"])
    run.terminate()
    run.wait()
    list(track(tmp_path / "r.mcap", events=tmp_path / "e.jsonl", record=tmp_path / "again.mcap"))
    markers = [each for each in read_jsonl(tmp_path / "e.jsonl") if each["kind"] == "marker"]
    assert markers == watcher.of("event", name="dark")
    assert "exactly" in mien("replay", tmp_path / "again.mcap", "--verify").stderr


@pytest.mark.parametrize("ending", ["of the recording", "of the run"])
def test_a_marker_in_a_stall_that_no_frame_follows_is_on_the_last_row(ending, steered, camera, tmp_path):
    run, watcher, control = steered("--record", "r.mcap", "--out", "live.csv")
    camera.stalled = True
    watcher.wait_for("event", kind="source_lost")
    last = control.send("marker", name="dark")["frame"]
    if ending == "of the recording":
        control.send("stop_recording")
    run.terminate()
    run.finish()
    mien("replay", "r.mcap", "--out", "replay.csv", "--out", "replay.jsonl", cwd=tmp_path)
    list(track(tmp_path / "r.mcap", out=tmp_path / "again.csv"))
    for name in ("live.csv", "replay.csv", "again.csv"):
        table = pd.read_csv(tmp_path / name)
        assert table.frame.tolist() == [each["frame"] for each in watcher.of("state")]
        assert table.query("markers != '[]'")[["frame", "markers"]].values.tolist() == [[last, '["dark"]']]
    assert read_jsonl(tmp_path / "replay.jsonl")[-1]["markers"] == ["dark"]
    assert "exactly" in mien("replay", tmp_path / "r.mcap", "--verify").stderr


def test_a_refused_recording_restarts_nothing(steered, tmp_path):
    (tmp_path / "c.toml").write_text("[record]\nfolder = 'missing'")
    _, watcher, control = steered("--config", "c.toml")
    with pytest.raises(InputError, match="does not exist"):
        control.send("start_recording")
    assert watcher.wait_for_more("state", 5)["track"] == 1


def test_a_recording_counts_drops_from_its_own_start(steered, camera):
    camera.fps = 2000
    _, watcher, control = steered()
    until(lambda: watcher.of("state")[-1]["timing"]["dropped"] > 20)
    camera.fps = 30
    file = control.send("start_recording")["file"]
    watcher.wait_for_more("state", 10)
    control.send("stop_recording")
    watcher.wait_for_more("state", 30)
    messages = list(replay(file))
    states = [body for topic, body in messages if topic.startswith("state")]
    dropped = states[-1]["frame"] - states[0]["frame"] + 1 - len(states)
    assert (states[0]["timing"]["dropped"], states[-1]["timing"]["dropped"]) == (0, dropped)
    assert messages[-1][1]["dropped"] <= dropped
    assert (
        f" {dropped} dropped" in mien("replay", file, "--speed", 0, "--publish", "tcp://127.0.0.1:0").stderr
    )


def test_pandas_reads_a_long_table_as_one_type_a_column(tmp_path):
    list(track(scenes.object_pairs(120), boxes=[BOX], out=tmp_path / "s.csv"))
    header, first, *_, last = (tmp_path / "s.csv").read_text().splitlines(keepends=True)
    marked = last.replace("[]", '"[""go""]"')
    with warnings.catch_warnings(action="error"):
        table = pd.read_csv(io.StringIO(header + first * 40_000 + last * 40_000 + marked))
    assert table.target_stable.dtype == float and table.target_stable.iloc[-1] == 0
    assert json.loads(table.markers.iloc[-1]) == ["go"]
