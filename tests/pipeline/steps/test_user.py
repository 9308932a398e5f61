"""Steps of the user's own, in the run's process and in another."""

import os
import re
import shutil
import signal
import sys
import threading
import time
from pathlib import Path

import av
import numpy as np
import pandas as pd
import pytest
import zmq
from support import scenes
from support.processes import free_endpoint, mien, read_jsonl, refusal, until, untimed
from support.scenes import BOX, BOX_OPTION

from mien.pipeline import replay, track
from mien.pipeline.messages.schema import State
from mien.pipeline.messages.shared_memory import SharedMemory
from mien.pipeline.net.keys import Key
from mien.stages.errors import InputError

EXAMPLE = Path(__file__).parents[3] / "examples" / "brightness.py"
LIGHT = {"signals": {"light": {"channels": ["extra.brightness"]}}}
FAULTY = """import asyncio, sys, time

def raises(frame, state):
    return {"share": 1 / (10 - state["frame"])}

def exits(frame, state):
    if state["frame"] == 10:
        sys.exit(0)

def cancels(frame, state):
    if state["frame"] == 10:
        raise asyncio.CancelledError

def babbles(frame, state):
    return "ten\\nwords" if state["frame"] == 10 else None

def hangs(frame, state):
    if state["frame"] == 10:
        print("stuck", file=sys.stderr, flush=True)
        time.sleep(1000)
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shutil.copy(EXAMPLE, tmp_path)
    (tmp_path / "faulty.py").write_text(FAULTY)
    (tmp_path / "light.toml").write_text("[signals.light]\nchannels = ['extra.brightness']")
    (tmp_path / "brief.toml").write_text("[steps]\ntimeout_s = 2")
    monkeypatch.chdir(tmp_path)
    yield tmp_path
    sys.modules.pop("brightness", None)


@pytest.fixture
def served(start, folder):
    def served(name, *options):
        server = start("step", name, "--publish", "tcp://127.0.0.1:0", *options)
        server.endpoint = until(lambda: re.search(r"tcp://\S+", server.said))[0]
        return server

    return served


def flickering(count):
    """A lamp that flickers at 2 Hz."""
    return [
        (t, (image * (0.8 + 0.1 * np.sin(4 * np.pi * t))).astype(np.uint8))
        for t, image in scenes.object_pairs(count)
    ]


def test_the_example_gets_flags_csv_and_a_recording_that_needs_no_code(folder):
    path = list(sys.path)
    options = {"config": LIGHT, "out": "s.csv", "record": "r.mcap"}
    states = list(track(flickering(130), boxes=[BOX], steps=["brightness:measure"], **options))
    assert sys.path == path
    State.model_validate(states[-1])
    light = states[-1]["dynamics"]["light"]
    assert light["flag"] == "marginal" and light["frequency_hz"] == pytest.approx(2, rel=0.01)
    levels = [each["extra"]["brightness"] for each in states]
    assert pd.read_csv("s.csv").extra_brightness.tolist() == pytest.approx(levels)
    (folder / "brightness.py").write_text("raise SystemExit('imported')")
    assert "exactly" in mien("replay", "r.mcap", "--verify").stderr
    assert untimed(track("r.mcap", config=LIGHT)) == untimed(states)
    assert next(track("r.mcap", boxes=[BOX]))["extra"] == {}
    assert next(track("r.mcap", steps=[lambda *_: {"new": 1}]))["extra"] == {"new": 1}
    mien("report", "r.mcap")


@pytest.mark.parametrize("keyed", [False, True], ids=["on this host", "as if on another, keyed"])
def test_a_step_gives_the_same_messages_in_another_process(keyed, served, face_video, key, monkeypatch):
    if keyed:
        monkeypatch.setattr(SharedMemory, "put", lambda *_: (0, 0, bytes(16)))
    endpoint = served("brightness:measure", *(["--key", key] if keyed else [])).endpoint
    here = untimed(track(face_video, faces=2, steps=["brightness:measure"], config=LIGHT))
    assert here[0]["extra"]["brightness"] > 0 and here[1]["extra"] == {}
    for _ in range(2):
        there = track(face_video, faces=2, steps=[endpoint], config=LIGHT, key=key if keyed else None)
        assert untimed(there) == here


def test_a_python_without_memfd_sends_the_pixels_by_socket(served, object_video, monkeypatch):
    monkeypatch.delattr("os.memfd_create", raising=False)  # as conda's
    steps = ["brightness:measure", served("brightness:measure").endpoint]
    here, there = (untimed(track(object_video, boxes=[BOX], frames=3, steps=[each])) for each in steps)
    assert there == here and here[0]["extra"]["brightness"] > 0


def test_pixels_go_only_to_and_from_holders_of_the_key(served, key, object_video, folder):
    assert "needs a key" in refusal("step", "brightness:measure", "--publish", "tcp://0.0.0.0:0")
    endpoint = served("brightness:measure", "--key", key).endpoint
    Key.generate().save(folder / "other.key")
    for given in (None, "other.key"):
        with pytest.raises(InputError, match=r"--key\?"):
            config = {"steps": {"first_timeout_s": 2}}
            list(track(object_video, boxes=[BOX], steps=[endpoint], key=given, config=config))


def test_a_server_outlives_what_is_not_a_frame(served, object_video):
    endpoint = served("brightness:measure").endpoint
    with zmq.Context() as context, context.socket(zmq.REQ) as socket:
        socket.rcvtimeo = 60_000
        socket.connect(endpoint)
        for parts in ([b""], [b"\xc1", b"more"], [b"\x81\xa4item\x01"]):
            socket.send_multipart(parts)
            assert b"could not read" in socket.recv()
    assert next(track(object_video, boxes=[BOX], steps=[endpoint]))["extra"]


def test_steps_see_bgr_and_earlier_numbers_but_can_change_neither():
    def first(frame, state):
        state["target"]["x"] = -1
        return {"depth": frame.shape[2], "yes": np.True_, "unknown": np.nan, "far": np.inf, "none": None}

    def second(frame, state):
        return {"twice": np.float32(2 * state["extra"]["depth"]), "x": state["target"]["x"]}

    (state,) = track([(0, scenes.object_frame(0)[..., 0])], boxes=[BOX], steps=[first, second])
    assert state["extra"] == {"depth": 3, "yes": 1, "twice": 6, "x": BOX[0]} | dict.fromkeys(
        ("unknown", "far", "none")
    )
    with pytest.raises(InputError, match="read-only") as failure:
        list(track(scenes.object_pairs(1), boxes=[BOX], steps=[lambda frame, _: frame.fill(0)]))
    assert "frame.fill(0)" in failure.value.__notes__[0]


def test_a_name_that_comes_late_gets_its_column(tmp_path):
    def late(frame, state):
        return {f"from {first}": first for first in (3, 7) if state["frame"] >= first}

    list(track(scenes.object_pairs(10), boxes=[BOX], steps=[late], out=tmp_path / "s.csv"))
    table = pd.read_csv(tmp_path / "s.csv").fillna(-1)
    assert table["extra_from 3"].tolist() == [-1] * 3 + [3] * 7
    assert table["extra_from 7"].tolist() == [-1] * 7 + [7] * 3
    assert len({line.count(",") for line in (tmp_path / "s.csv").read_text().splitlines()}) == 1
    assert os.listdir(tmp_path) == ["s.csv"]  # noqa: PTH208


@pytest.mark.parametrize(
    ("result", "cause"),
    [
        (3, "not a map"),
        ({"a": "1"}, "not a number"),
        ({"a": [1]}, "not a number"),
        ({"a": np.ones((9, 9))}, "not a number"),
        ({"a": 1j}, "not a number"),
        ({"a": 10**400}, "not a number"),
        ({1: 1}, "the name 1"),
        ({"=a,b": 1}, "the name"),
        ({f"n{number}": 1 for number in range(257)}, "limit of 256"),
    ],
)
def test_nonsense_is_named(result, cause):
    def detect(frame, state):
        return result

    with pytest.raises(InputError, match=f"^at frame 0, the step detect returned .*{cause}"):
        list(track(scenes.object_pairs(2), boxes=[BOX], steps=[detect]))


def test_names_belong_to_one_step_and_cannot_grow_without_end():
    with pytest.raises(InputError, match="returned 'a', as the step"):
        list(track(scenes.object_pairs(1), boxes=[BOX], steps=[lambda *_: {"a": 1}, lambda *_: {"a": 2}]))
    endless = [lambda _, state: {f"n{state['frame']}_{number}": 1 for number in range(100)}]
    with pytest.raises(InputError, match=r"at frame 2, .* 256 different names"):
        list(track(scenes.object_pairs(5), boxes=[BOX], steps=endless))


@pytest.mark.parametrize(
    ("name", "cause", "is_served"),
    [
        ("raises", r"raised ZeroDivisionError: division by zero \(faulty.py, line 4\)", False),
        ("raises", "raised ZeroDivisionError", True),
        ("exits", "raised SystemExit", False),
        ("cancels", "raised CancelledError", False),
        ("babbles", r"returned 'ten\\nwords'", False),
        ("hangs", "gave no answer in 2 s", False),
        ("hangs", "gave no answer in 2 s", True),
    ],
)
def test_a_failing_step_ends_the_run_with_one_line_and_whole_files(
    name, cause, is_served, served, object_video
):
    step = served(f"faulty:{name}").endpoint if is_served else f"faulty:{name}"
    files = ["--out", "s.jsonl", "--out", "s.mp4", "--record", "r.mcap", "--config", "brief.toml"]
    said = mien("run", object_video, "--box", BOX_OPTION, "--step", step, *files, expect=1).stderr
    assert re.search(f"mien: error: at frame 10, the step (at )?{step} {cause}.*\n$", said)
    assert "Traceback" not in said and len(read_jsonl(Path("s.jsonl"))) == 10
    with av.open("s.mp4") as video:
        assert sum(1 for _ in video.decode(video=0)) == 10
    assert step in list(replay("r.mcap"))[-1][1]["error"]


def test_a_server_that_dies_ends_the_run_at_once(served, start, object_video, folder):
    (folder / "patient.toml").write_text("[steps]\ntimeout_s = 1000")
    server = served("faulty:hangs")
    run = start(
        "run", object_video, "--box", BOX_OPTION, "--step", server.endpoint, "--config", "patient.toml"
    )
    until(lambda: "stuck" in server.said)
    server.kill()
    assert f"at frame 10, the step at {server.endpoint} hung up" in run.finish(expect=1)


@pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")
def test_ctrl_c_ends_a_run_whose_step_hangs(start, object_video, folder):
    (folder / "patient.toml").write_text("[steps]\ntimeout_s = 1000")
    options = ["--step", "faulty:hangs", "--config", "patient.toml", "--out", "s.jsonl"]
    run = start("run", object_video, "--box", BOX_OPTION, *options)
    until(lambda: "stuck" in run.said)
    run.send_signal(signal.SIGINT)
    run.finish(expect=130)
    assert len(read_jsonl(folder / "s.jsonl")) == 10


def test_a_slow_step_makes_a_live_run_drop_frames_and_nothing_queue(camera):
    began = []

    def slow(frame, state):
        began.append(time.time())
        time.sleep(0.25)

    states = list(track(camera.url, boxes=[BOX], steps=[slow], frames=8))
    assert states[-1]["timing"]["dropped"] > 7
    # Had frames queued, each would have been captured before the step began on the one before.
    assert all(
        state["timing"]["unix_time"] > before for state, before in zip(states[1:], began, strict=False)
    )
    until(lambda: "mien-step" not in [each.name for each in threading.enumerate()])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--step", "missing:measure"], "No module named 'missing'"),
        (["--step", "brightness:missing"], "no attribute 'missing'"),
        (["--step", "brightness"], "MODULE:FUNCTION"),
        (["--step", "faulty:sys"], "not a function"),
        (["--step", "tcp://127.0.0.1"], "tcp://HOST:PORT"),
        (["--config", "light.toml"], "signals.light uses extra.brightness"),
    ],
)
def test_a_step_that_cannot_run_is_refused(options, cause, object_video, folder):
    assert cause in refusal("run", object_video, "--box", BOX_OPTION, *options)


def test_an_endpoint_where_nothing_answers_is_named(object_video):
    endpoint = free_endpoint()
    with pytest.raises(InputError, match=f"{endpoint} gave no answer.*is `mien step` running"):
        list(track(object_video, boxes=[BOX], steps=[endpoint], config={"steps": {"first_timeout_s": 0.3}}))


def test_a_config_cannot_name_a_step(object_video, folder):
    (folder / "steps.toml").write_text('steps = ["brightness:measure"]')
    assert "steps = " in refusal("run", object_video, "--config", "steps.toml")


def test_a_channel_that_no_step_returns_is_named(caplog):
    list(track(scenes.object_pairs(3), boxes=[BOX], steps=[lambda *_: {"brigthness": 1}], config=LIGHT))
    assert "extra.brightness, which no step returned; they gave brigthness" in caplog.text
