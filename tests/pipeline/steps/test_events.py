"""What the demo's face does, from pixels to each output."""

import math
from concurrent.futures import Future
from contextlib import closing
from itertools import islice

import pandas as pd
import pytest
from support.processes import mien, read_jsonl

from mien.pipeline import replay, track
from mien.pipeline.commands.verify import Verification
from mien.pipeline.messages.schema import Event
from mien.pipeline.messages.wire import Message
from mien.pipeline.net.control import Request
from mien.pipeline.outputs.report.figure import draw
from mien.pipeline.outputs.report.series import Series
from mien.pipeline.recording.reader import Recording
from mien.pipeline.recording.writer import Recorder
from mien.pipeline.sources.demo_scene import BLINK_S, demo_frames
from mien.pipeline.steps.commands import Commands
from mien.stages.aam import Model
from mien.stages.behaviour import Behaviour
from mien.stages.behaviour.detectors import DETECTORS


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    files = ["--events", "e.csv", "--out", "s.jsonl", "--record", "r.mcap", "--no-pictures"]
    return folder, mien("demo", "--no-realtime", *files, cwd=folder).stderr


def test_the_demo_blinks_nods_shakes_and_speaks(demo):
    folder, said = demo
    assert "events 3 blink, 1 nod, 1 shake, 1 speech" in said
    events = pd.read_csv(folder / "e.csv").set_index("kind")
    blinks, nod, shake, speech = (events.loc[kind] for kind in ("blink", "nod", "shake", "speech"))
    assert (blinks.begin_t + blinks.end_t).tolist() == pytest.approx(
        [2 * each + BLINK_S for each in (1, 3.5, 31.5)], abs=0.1
    )
    assert nod.begin_t == pytest.approx(5, abs=0.2) and 13 < nod.end_t < 16 and 8 <= nod["count"] <= 11
    assert [nod.frequency_hz, shake.frequency_hz] == pytest.approx([1, 1.25], rel=0.03)
    assert nod.amplitude == pytest.approx(9, rel=0.3) and 18 <= shake.begin_t + 0.2 < 20 and shake.end_t > 27
    assert [speech.begin_t, speech.end_t] == pytest.approx([30.5, 30.5 + 8 / 3.5], abs=0.15)
    for topic, body in replay(folder / "r.mcap"):
        assert not topic.startswith("event") or Event.model_validate(body).t >= body.get("end_t", 0)


@pytest.mark.parametrize("name", ["r.mcap", "s.jsonl"])
def test_the_report_draws_them_in_lanes(demo, name):
    score = draw(Series(demo[0] / name), name, None).axes[0]
    assert [each.get_text() for each in score.get_yticklabels()] == ["eyes", "head", "mouth"]
    assert [len(each.get_paths()) for each in score.collections] == [3, 0, 1, 1, 1, 0]


def test_what_goes_on_at_the_end_is_sent_and_verified(tmp_path):
    nodding = ((t, image[80:400:2, 160:480:2]) for t, image in islice(demo_frames(Model.load()), 140, 250))
    list(track(nodding, record=tmp_path / "r.mcap", events=tmp_path / "e.jsonl"))
    last = read_jsonl(tmp_path / "e.jsonl")[-1]
    assert (last["kind"], last["frame"], last["count"]) == ("nod", 109, 3)
    assert "exactly" in mien("replay", tmp_path / "r.mcap", "--verify").stderr
    recording = Recording(tmp_path / "r.mcap")
    with closing(Recorder(tmp_path / "changed.mcap", recording.header)) as recorder:
        for packet in recording.packets():
            packet.messages = [
                Message(each.topic, each.body | {"count": 4}) if each.body == last else each
                for each in packet.messages
            ]
            recorder.write(packet)
    assert (
        "its end, events[0].count" in mien("replay", tmp_path / "changed.mcap", "--verify", expect=1).stderr
    )


@pytest.mark.parametrize("command", ["reset", "start_recording"])
def test_starting_afresh_ends_what_goes_on(command, key, tmp_path, monkeypatch):
    def packet_for(self, frame, packet_for=Commands.packet_for):
        if self.control and frame.number == 105:  # the socket could not choose the frame
            self.control.queue.append(Request({"command": command}, Future(), 0))
        return packet_for(self, frame)

    monkeypatch.setattr(Commands, "packet_for", packet_for)
    monkeypatch.chdir(tmp_path)
    nodding = ((t, image[80:400:2, 160:480:2]) for t, image in islice(demo_frames(Model.load()), 140, 250))
    record = "r.mcap" if command == "reset" else None
    served = {"key": key, "publish": "tcp://127.0.0.1:0"}
    list(track(nodding, record=record, events="e.jsonl", out="s.jsonl", **served))
    (nod,) = (each for each in read_jsonl(tmp_path / "e.jsonl") if "end_t" in each)
    assert (nod["kind"], nod["frame"], nod["track"]) == ("nod", 105, 1)
    (from_states,) = Series(tmp_path / "s.jsonl").slots["cam0", 0].events
    assert all(from_states[key] == nod[key] for key in ("begin_t", "end_t", "count", "amplitude"))
    (path,) = tmp_path.glob("*.mcap")
    assert [body for _, body in replay(path) if "end_t" in body] == ([nod] if record else [])
    assert list(Verification(path))


def test_an_event_that_its_detector_does_not_declare_is_refused():
    (row,) = (each._replace(kinds={"talk": "#000"}) for each in DETECTORS if "speech" in each.kinds)
    behaviour = Behaviour([row])
    with pytest.raises(TypeError, match="does not declare"):
        for number in range(90):
            behaviour.update(number / 30, {"mouth": 0.1 * math.sin(number / 2) * (number > 50)})


def test_the_report_leaves_out_no_kind_that_a_file_holds(demo):
    series = Series(demo[0] / "r.mcap")
    series.slots["cam0", 0].events.append({"kind": "sneeze", "begin_t": 1, "end_t": 2})
    lanes = draw(series, "", None).axes[0]
    assert lanes.get_yticklabels()[-1].get_text() == "sneeze" and len(lanes.collections[-1].get_paths()) == 1
