import hashlib
import json
import os
import shutil
import subprocess
import sys
from contextlib import closing, suppress
from dataclasses import replace
from functools import reduce
from operator import getitem
from pathlib import Path

import msgpack
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcap.reader import make_reader
from support import scenes
from support.processes import free_endpoint, mien, read_jsonl, refusal, untimed
from support.scenes import BOX, BOX_OPTION

from mien.pipeline import replay, track
from mien.pipeline.commands.verify import first_difference
from mien.pipeline.messages.packet import CutShort
from mien.pipeline.messages.wire import Message
from mien.pipeline.recording.reader import Recording
from mien.pipeline.recording.writer import Recorder
from mien.pipeline.sources import pacing
from mien.stages.aam import DEFAULT_MODEL
from mien.stages.errors import InputError

ROOT = Path(__file__).parents[3]


def states_in(path):
    """Through the mcap library alone."""
    with path.open("rb") as file:
        messages = make_reader(file, validate_crcs=True).iter_messages()
        return [
            msgpack.unpackb(each.data) for _, channel, each in messages if channel.topic.startswith("state")
        ]


def test_recording_changes_no_result_and_the_mcap_library_reads_it(face_video, face_recording):
    for recorded, plain in zip(untimed(states_in(face_recording)), untimed(track(face_video)), strict=True):
        assert recorded == plain
    with face_recording.open("rb") as file:
        reader = make_reader(file)
        (metadata,) = (each.metadata for each in reader.iter_metadata())
        channels = {each.topic: each for each in reader.get_summary().channels.values()}
    assert metadata["model_sha256"] == hashlib.sha256(DEFAULT_MODEL.read_bytes()).hexdigest()
    assert json.loads(metadata["config"])["dynamics"]["window_s"] == 4
    assert {topic.partition("/")[0] for topic, each in channels.items() if each.schema_id} == {
        "state",
        "lds",
        "event",
        "status",
    }
    assert "video/cam0" in channels and "image/cam0" not in channels
    assert face_recording.stat().st_size < 1.2 * face_video.stat().st_size + 6000 * 100


def test_replay_publishes_the_same_messages(face_recording, watched):
    run, watcher = watched("replay", face_recording, "--speed", 0)
    run.finish()
    watcher.join()
    recorded = [
        (each.topic, each.body) for packet in Recording(face_recording).packets() for each in packet.messages
    ]
    assert [each for each in watcher.messages if each[0] != "status/cam0"] == [
        each for each in recorded if each[0] != "status/cam0"
    ]
    assert watcher.messages[-1] == (recorded[-1][0], recorded[-1][1] | {"replay": True})


def test_a_loop_changes_run_when_time_starts_again(face_recording, watched):
    _, watcher = watched("replay", face_recording, "--speed", 10, "--loop")
    again = watcher.wait_for("state", 101)
    assert again["frame"] == 0 and again["timing"]["run"] != watcher.of("state")[0]["timing"]["run"]
    assert not watcher.of("status", ended=True)


def test_replay_sleeps_to_the_recorded_times(face_recording, monkeypatch):
    class Clock:
        now = 0.0
        perf_counter = classmethod(lambda cls: cls.now)
        sleep = classmethod(lambda cls, seconds: setattr(cls, "now", cls.now + seconds))

    monkeypatch.setattr(pacing, "time", Clock)
    for topic, body in replay(face_recording, speed=0.25):
        if topic.startswith("state"):
            assert Clock.now == pytest.approx(4 * body["t"])


def test_a_recording_can_be_tracked_again_under_a_new_config(tmp_path):
    original = list(track(scenes.object_pairs(40), boxes=[BOX], record=tmp_path / "r.mcap"))
    assert untimed(track(tmp_path / "r.mcap")) == untimed(original)
    shorter = list(track(tmp_path / "r.mcap", config={"dynamics": {"window_s": 1}}))
    assert [each["target"] for each in shorter] == [each["target"] for each in original]
    assert (
        original[-1]["dynamics"]["target"]["radius"] is None and shorter[-1]["dynamics"]["target"]["radius"]
    )
    assert next(track(tmp_path / "r.mcap", boxes=[(10, 10, 50, 50)]))["target"]["x"] == 10


@pytest.mark.parametrize(
    ("path", "named"),
    [
        (("face", "points", 5, 1), "slot 0, field face.points[5][1]"),
        (("dynamics", "head", "state", 2), "topic state/cam0/00, field dynamics.head.state[2]"),
    ],
)
def test_verify_names_the_first_frame_and_field_that_differ(path, named, face_recording, tmp_path):
    recording = Recording(face_recording)
    with closing(Recorder(tmp_path / "changed.mcap", recording.header)) as recorder:
        for packet in recording.packets():
            if packet.frame and packet.frame.number >= 37:
                reduce(getitem, path[:-1], packet.states[0])[path[-1]] += 1e-9
                packet.messages = [Message(each.topic, each.body) for each in packet.messages]
            recorder.write(packet)
    said = mien("replay", tmp_path / "changed.mcap", "--verify", expect=1).stderr
    assert f"frame 37, {named}" in said
    assert "within 0.1 px" in mien("replay", tmp_path / "changed.mcap", "--verify", "--tolerance", 0.1).stderr


def test_a_difference_from_another_release_is_no_fault(face_recording, tmp_path):
    recording = Recording(face_recording)
    with closing(Recorder(tmp_path / "r.mcap", replace(recording.header, release="9.1"))) as recorder:
        for packet in recording.packets():
            if packet.frame and packet.frame.number == 3:
                packet.states[0]["target"]["x"] += 0.01
                packet.messages = [Message(each.topic, each.body) for each in packet.messages]
            recorder.write(packet)
    said = mien("replay", tmp_path / "r.mcap", "--verify").stderr
    assert "another release, mien 9.1" in said and "frame 3" in said and "recomputes" not in said


def test_a_turned_part_of_a_file_verifies(object_video, tmp_path):
    part = {"start": 0.5, "end": 2.1, "rotate": 180, "boxes": [(100, 80, 60, 60)]}
    states = list(track(object_video, record=tmp_path / "r.mcap", **part))
    assert untimed(states) == untimed(track(object_video, **part))
    assert "exactly" in mien("replay", tmp_path / "r.mcap", "--verify").stderr


def test_without_pictures_there_are_messages_and_nothing_else(face_video, tmp_path):
    path, model = tmp_path / "r.mcap", shutil.copy(DEFAULT_MODEL, tmp_path / "own.npz")
    mien("run", face_video, "--model", model, "--frames", 20, "--record", path, "--no-pictures")
    assert untimed(states_in(path)) == untimed(track(face_video, frames=20))
    with path.open("rb") as file:
        reader = make_reader(file)
        kinds = {channel.topic.partition("/")[0] for _, channel, _ in reader.iter_messages()}
        assert kinds == {"frame", "state", "lds", "event", "status"} and not list(reader.iter_attachments())
    mien("replay", path, "--out", tmp_path / "s.jsonl")
    assert read_jsonl(tmp_path / "s.jsonl") == states_in(path)
    mien("report", path)
    mien("export", path, "--out", tmp_path / "foxglove.mcap")
    for command in (["replay", "--verify"], ["replay", "--out", tmp_path / "v.mp4"], ["run"]):
        assert "--no-pictures" in refusal(*command, path)
    assert not (tmp_path / "v.mp4").exists()


def test_a_replay_without_pictures_serves_its_dashboard(watched, tmp_path):
    list(track(scenes.object_pairs(30), boxes=[BOX], record=tmp_path / "r.mcap", pictures=False))
    run, watcher = watched("replay", "r.mcap", "--dashboard")
    assert "Traceback" not in run.finish()
    watcher.join()
    assert len(watcher.of("state")) == 30


def test_a_killed_run_of_a_file_verifies_and_is_entered(object_video, watched, tmp_path):
    run, watcher = watched("run", object_video, "--box", BOX_OPTION, "--realtime", "--record", "r.mcap")
    watcher.wait_for("state", 70)
    run.kill()
    run.wait()
    kept = states_in(tmp_path / "r.mcap")
    assert len(kept) > 40
    said = mien("replay", tmp_path / "r.mcap", "--verify").stderr
    assert "cut short" in said and f"{len(kept)} frames" in said and "exactly" in said
    assert [each["frame"] for each in track(tmp_path / "r.mcap", start=1, boxes=[BOX])] == [
        each["frame"] for each in kept[30:]
    ]


def test_a_recording_carries_the_users_model_but_not_its_path(face_video, tmp_path):
    model = shutil.copy(DEFAULT_MODEL, tmp_path / "private-name.npz")
    list(track(face_video, model=model, frames=10, record=tmp_path / "r.mcap"))
    model.unlink()
    assert "exactly" in mien("replay", tmp_path / "r.mcap", "--verify").stderr
    assert b"private-name" not in (tmp_path / "r.mcap").read_bytes()


def test_a_killed_run_leaves_a_recording_that_opens(camera, watched, tmp_path):
    run, watcher = watched("run", camera.url, "--box", BOX_OPTION, "--record", "r.mcap")
    watcher.wait_for("state", 70)
    run.kill()
    run.wait()
    kept = states_in(tmp_path / "r.mcap")
    assert kept == watcher.of("state")[: len(kept)] and watcher.of("state")[-1]["t"] - kept[-1]["t"] <= 1
    assert "cut short" in mien("replay", tmp_path / "r.mcap", "--out", tmp_path / "s.jsonl").stderr
    assert read_jsonl(tmp_path / "s.jsonl") == kept
    assert "cut short" in mien("replay", tmp_path / "r.mcap", "--verify").stderr
    assert list(replay(tmp_path / "r.mcap"))[-1][1]["ended"]
    with (tmp_path / "r.mcap").open("rb") as file:
        pictures = {each.data for _, _, each in make_reader(file).iter_messages(["image/cam0"])}
    assert pictures <= set(camera.pictures)


@pytest.mark.skipif(os.name == "nt", reason="needs a limit on file size")
@pytest.mark.parametrize("option", [["--record", "r.mcap"], ["--out", "r.csv"], ["--out", "r.mp4"]], ids=str)
def test_a_full_disk_stops_the_run_with_one_error(option, object_video, tmp_path):
    import resource

    limit = 80_000 if "--record" in option else 10_000
    limited = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))  # noqa: E731
    said = mien(
        "run", object_video, "--box", BOX_OPTION, *option, expect=1, cwd=tmp_path, preexec_fn=limited
    ).stderr
    assert f"cannot write {option[1]}" in said and "Traceback" not in said
    if "--record" in option:
        assert 5 < len(states_in(tmp_path / "r.mcap")) < 120
        assert "cut short" in mien("replay", tmp_path / "r.mcap", "--verify").stderr


@pytest.fixture(scope="module")
def small_recording(tmp_path_factory):
    path = tmp_path_factory.mktemp("small") / "r.mcap"
    pairs = [(t, image[70:150, 110:190]) for t, image in scenes.object_pairs(40)]
    return path, list(track(pairs, boxes=[(10, 10, 60, 60)], record=path))


@given(st.floats(0, 0.999), st.booleans())
def test_a_cut_or_a_flipped_byte_gives_true_states_or_a_clear_error(small_recording, share, cut):
    path, states = small_recording
    data = bytearray(path.read_bytes())
    place = int(share * len(data))
    data[place] ^= 0x55
    path.with_name("hurt.mcap").write_bytes(data[:place] if cut else data)
    read = []
    with suppress(CutShort, InputError):
        for packet in Recording(path.with_name("hurt.mcap")).packets():
            read += packet.states
    assert read == (states[: len(read)] if cut else [each for each in states if each in read])
    assert not cut or len(read) >= share * len(states) - 14


@pytest.mark.parametrize(
    ("other", "tolerance", "expected"),
    [
        ({"a": [1.0, None], "added": 1}, 0, None),
        ({"a": [1.01, None]}, 0.05, None),
        ({"a": [1.01, None]}, 0, ".a[0]: recorded 1.0, recomputed 1.01"),
        ({"a": [1.0, 0.0]}, 0.05, ".a[1]: recorded None, recomputed 0.0"),
        ({"a": [1.0]}, 0.05, ".a: recorded [1.0, None], recomputed [1.0]"),
    ],
)
def test_differences(other, tolerance, expected):
    assert first_difference({"a": [1.0, None]}, other, tolerance) == expected


def test_a_newer_format_is_refused_by_name(small_recording, tmp_path):
    data = small_recording[0].read_bytes().replace(b"format\x01\x00\x00\x003", b"format\x01\x00\x00\x009")
    (tmp_path / "future.mcap").write_bytes(data)
    assert "newer mien" in refusal("replay", tmp_path / "future.mcap")


def test_the_example_of_testing_against_a_recording_passes(face_recording):
    environment = {**os.environ, "RECORDING": str(face_recording), "ENDPOINT": free_endpoint()}
    example = ROOT / "examples" / "test_with_a_recording.py"
    subprocess.run([sys.executable, "-m", "pytest", "-q", example], env=environment, check=True)


def test_a_recording_of_boxes_is_entered_on_its_boxes(tmp_path):
    path = tmp_path / "r.mcap"
    whole = list(track(scenes.object_pairs(20), boxes=[scenes.BOX], reference=(10, 10, 60, 60), record=path))
    first, *_, last = track(path, start=0.2)
    assert first["face"] is None and first["target"]["x"] == whole[6]["target"]["x"]
    assert last["target"]["x"] == pytest.approx(whole[-1]["target"]["x"], abs=0.3)
    assert last["reference"]["x"] == pytest.approx(10, abs=0.5)
    assert "give --box" in refusal("run", path, "--rotate", 90)
