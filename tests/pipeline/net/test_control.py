"""Commands to a live run."""

from contextlib import closing
from pathlib import Path

import pytest
from support.processes import mien, until, untimed
from support.scenes import BOX_OPTION

from mien.pipeline import Control, replay
from mien.pipeline.net.client import Requester
from mien.pipeline.net.keys import Key
from mien.stages.errors import InputError
from mien.stages.image import decode_image


def test_commands_take_effect_at_the_frame_they_name_and_replay_exactly(face_camera, key, watched, tmp_path):
    face_camera.fps = 300  # so that frames are dropped too
    run, watcher = watched("run", face_camera.url, "--key", key, "--record", "all.mcap")
    watcher.wait_for("state", 20)
    with Control(run.endpoint, key=key) as control:
        marked = control.send("marker", name="=1+1 <b>go</b>")["frame"]
        boxed = control.send("follow", boxes=[[110, 70, 100, 100], [10, 10, 40, 40]])["frame"]
        watcher.wait_for_more("state", 20)
        reset = control.send("reset")["frame"]
    watcher.wait_for_more("state", 20)
    run.terminate()
    run.wait()
    assert watcher.wait_for("event", kind="marker", name="=1+1 <b>go</b>")["frame"] == marked
    for state in watcher.of("state/cam0/00"):
        assert (state["face"] is None) == (boxed <= state["frame"] < reset)
        assert state["track"] == 1 + (state["frame"] >= boxed) + (state["frame"] >= reset)
    assert watcher.of("state/cam0/01")[0]["frame"] == boxed
    assert "exactly" in mien("replay", tmp_path / "all.mcap", "--verify").stderr


@pytest.mark.parametrize("subject", [[], ["--box", "110,70,100,100"]], ids=["face", "box"])
def test_a_recording_started_midway_stands_alone(subject, face_camera, key, watched):
    run, watcher = watched("run", face_camera.url, "--key", key, *subject)
    watcher.wait_for("state", 20)
    with Control(run.endpoint, key=key) as control:
        started = control.send("start_recording")
        with pytest.raises(InputError, match="already recording"):
            control.send("start_recording")
        watcher.wait_for("status", recording=Path(started["file"]).name)
        watcher.wait_for_more("state", 20)
        stopped = control.send("stop_recording")
        at_the_reply = Path(stopped["file"]).read_bytes()
    until(lambda: watcher.of("state")[-1]["frame"] > stopped["frame"] + 30)
    assert Path(stopped["file"]).read_bytes() == at_the_reply
    said = mien("replay", started["file"], "--verify").stderr
    assert "exactly" in said and "cut short" not in said
    messages = list(replay(started["file"]))
    published = [each for each in watcher.of("state") if started["frame"] <= each["frame"] < stopped["frame"]]
    assert untimed(body for topic, body in messages if topic.startswith("state")) == untimed(published)
    assert messages[-1][1]["ended"]


def test_a_stopped_recording_replaces_the_old_file_before_the_reply(camera, key, watched, tmp_path):
    (tmp_path / "trial.mcap").write_text("the last trial")
    run, watcher = watched(
        "run", camera.url, "--box", BOX_OPTION, "--key", key, "--record", "trial.mcap", "--force"
    )
    watcher.wait_for("state", 5)
    with Control(run.endpoint, key=key) as control:
        stopped = control.send("stop_recording")
    assert len([topic for topic, _ in replay(stopped["file"]) if topic.startswith("state")]) >= 5
    run.terminate()
    assert "wrote trial.mcap" in run.finish()


def test_bad_commands_are_refused_and_the_run_goes_on(camera, key, watched):
    run, watcher = watched("run", camera.url, "--box", BOX_OPTION, "--key", key)
    watcher.wait_for("state")
    with Control(run.endpoint, key=key) as control:
        for command, arguments, cause in [
            ("dance", {}, "reset"),
            ("marker", {"name": "x" * 20_000}, "over"),
            ("follow", {"boxes": [[1, 2, 3]]}, "boxes"),
            ("follow", {"boxes": [[1, 2, float("nan"), 4]]}, "finite"),
            ("follow", {"boxes": [[900, 900, 30, 30]]}, "outside"),
            ("stop_recording", {}, "not recording"),
        ]:
            with pytest.raises(InputError, match=cause):
                control.send(command, **arguments)
        watcher.wait_for("status", rejected=4)
        assert watcher.wait_for_more("state", 5)["track"] == 1
        camera.stalled = True
        watcher.wait_for("event", kind="source_lost")
        with pytest.raises(InputError, match="no frames"):
            control.send("reset")


def test_the_preview_holds_a_frame_with_its_own_states_and_face(face_camera, key, watched):
    _, watcher = watched("run", face_camera.url, "--key", key)
    port = watcher.wait_for("status")["preview_port"]
    with closing(Requester(f"tcp://127.0.0.1:{port}", Key.load(key))) as requester:
        picture = requester.ask({}, 60)
    assert picture["jpeg"] in face_camera.pictures
    assert picture["states"] == [watcher.wait_for("state", frame=picture["frame"])]
    assert decode_image(picture["faces"][0], "the face").std() > 20


def test_a_run_without_a_key_takes_no_commands(camera, key, watched):
    run, _ = watched("run", camera.url, "--box", BOX_OPTION)
    with pytest.raises(InputError, match="--key"):
        Control(run.endpoint, key=key, timeout_s=60)
