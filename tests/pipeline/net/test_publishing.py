"""The public socket, and its subscribers."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing
from pathlib import Path

import msgpack
import pytest
import zmq
from hypothesis import given
from hypothesis import strategies as st
from support.processes import Watcher, free_endpoint, until, untimed
from support.scenes import BOX, BOX_OPTION

from mien.pipeline import subscribe, track
from mien.pipeline.messages import wire
from mien.pipeline.messages.packet import Packet
from mien.pipeline.messages.schema import MESSAGES
from mien.pipeline.net import client
from mien.pipeline.net.publisher import BACKLOG, Publisher

EXAMPLES = Path(__file__).parents[3] / "examples"


def bulky(count):
    return (wire.Message("state/cam0/00", {"n": n, "pad": bytes(8000)}) for n in range(count))


@pytest.fixture
def stuck_subscriber():
    with zmq.Context() as context, context.socket(zmq.SUB) as socket:
        socket.linger, socket.rcvhwm, socket.rcvtimeo = 0, 10, 60_000
        socket.subscribe("")
        yield socket


def test_two_runs_publish_the_same_well_formed_messages(face_video, watched):
    runs = []
    for _ in range(2):
        run, watcher = watched("run", face_video, "--camera", "left")
        run.finish()
        watcher.join()
        for topic, message in watcher.messages:
            MESSAGES[topic.partition("/")[0]].model_validate(message)
        assert {topic for topic, _ in watcher.messages} == {
            "state/left/00",
            "lds/left/00",
            "event/left",
            "status/left",
        }
        assert len(watcher.of("state")) == len(watcher.of("lds")) == 100
        assert watcher.messages[-1][1]["ended"] and watcher.messages[-1][1]["frames"] == 100
        runs.append(untimed(body for topic, body in watcher.messages if topic != "status/left"))
    assert runs[0] == runs[1]
    assert [each["kind"] for each in watcher.of("event") if each["kind"] != "began"][:3] == [
        "target_found",
        "face_found",
        "flag_changed",
    ]


@pytest.mark.parametrize("language", ["python", "node"])
def test_the_example_subscribers_get_every_state(language, object_video, start):
    if language == "node" and not (shutil.which("node") and (EXAMPLES / "node_modules").is_dir()):
        pytest.skip("needs Node.js, and `npm install` in examples/")
    command = [sys.executable, "subscriber.py"] if language == "python" else ["node", "subscriber.mjs"]
    endpoint = free_endpoint()
    run = start("run", object_video, "--box", BOX_OPTION, "--publish", endpoint, "--wait-for", 1)
    lines = subprocess.check_output([*command, endpoint], cwd=EXAMPLES, text=True, timeout=120).splitlines()
    run.finish()
    expected = [(each["frame"], each["target"]["x"]) for each in track(object_video, boxes=[BOX])]
    assert [(int(line.split()[0]), float(line.split()[1])) for line in lines] == expected


def test_listen_merges_cameras_and_ends_with_the_last(object_video, start):
    endpoints = {"left": free_endpoint(), "right": free_endpoint()}
    listener = start("listen", *endpoints.values(), "--topic", "state", stdout=subprocess.PIPE)
    for name, endpoint in endpoints.items():
        start(
            "run", object_video, "--box", BOX_OPTION, "--camera", name, "--publish", endpoint, "--wait-for", 1
        )
    with listener.stdout:
        topics = [json.loads(line)["topic"] for line in listener.stdout]
    listener.finish()
    assert sorted(topics) == ["state/left/00"] * 120 + ["state/right/00"] * 120


def test_listen_fails_with_its_run_whatever_topic_it_prints(object_video, start, tmp_path):
    (tmp_path / "faulty.py").write_text("def step(frame, state): return {'x': 1 / (3 - state['frame'])}")
    endpoint = free_endpoint()
    listener = start("listen", endpoint, "--topic", "state", stdout=subprocess.PIPE)
    start(
        "run",
        object_video,
        "--box",
        BOX_OPTION,
        "--step",
        "faulty:step",
        "--publish",
        endpoint,
        "--wait-for",
        1,
    )
    with listener.stdout:
        assert [json.loads(line)["topic"] for line in listener.stdout] == ["state/cam0/00"] * 3
    assert "ZeroDivisionError" in listener.finish(expect=1)


def test_only_subscriptions_that_cover_the_states_count(object_video, start):
    endpoint = free_endpoint()
    run = start("run", object_video, "--box", BOX_OPTION, "--publish", endpoint, "--wait-for", 2)
    events, first = Watcher(endpoint, "event"), Watcher(endpoint, "state/")
    until(lambda: "waiting for 2" in run.said)
    with pytest.raises(subprocess.TimeoutExpired):
        run.wait(1)
    assert not first.messages and not events.messages
    assert len(list(subscribe(endpoint, "state/"))) == 120
    first.join()
    assert len(first.messages) == 120


def test_a_lossless_publisher_waits_for_a_slow_subscriber_and_says_so(stuck_subscriber, caplog):
    publisher = Publisher("tcp://127.0.0.1:0", lossless=True, stop=threading.Event())
    stuck_subscriber.connect(publisher.endpoint)
    publisher.wait_for(1, ["state/cam0/00"])
    sender = threading.Thread(
        target=lambda: (publisher.write(Packet(messages=bulky(5 * BACKLOG))), publisher.close())
    )
    sender.start()
    until(lambda: "slow subscriber" in caplog.text)
    numbers = [msgpack.unpackb(stuck_subscriber.recv_multipart()[1])["n"] for _ in range(5 * BACKLOG)]
    sender.join()
    assert numbers == list(range(5 * BACKLOG))


def test_a_live_publisher_neither_waits_nor_hoards_for_a_stuck_subscriber(stuck_subscriber):
    with closing(Publisher("tcp://127.0.0.1:0", lossless=False, stop=threading.Event())) as publisher:
        stuck_subscriber.connect(publisher.endpoint)
        publisher.wait_for(1, ["state/cam0/00"])
        publisher.write(Packet(messages=bulky(20 * BACKLOG)))
        kept = 0
        while stuck_subscriber.poll(500):
            kept += len(stuck_subscriber.recv_multipart()) // 2
    assert 0 < kept < 4 * BACKLOG  # the system's socket buffers hold some more


def test_subscribe_drops_malformed_messages_and_notices_a_dead_publisher(monkeypatch, caplog):
    monkeypatch.setattr(client, "GONE_AFTER_S", 0.3)
    with zmq.Context() as context, context.socket(zmq.XPUB) as socket:
        watcher = Watcher(f"tcp://127.0.0.1:{socket.bind_to_random_port('tcp://127.0.0.1')}")
        socket.recv()
        oversized = wire.pack({"pad": bytes(wire.MAX_MESSAGE_BYTES)})
        for parts in (
            [b"state"],
            [b"state", b"\xc1"],
            [b"\xff", b"\x80"],
            [b"state", oversized],
            [b"state", b"\x80"],
        ):
            socket.send_multipart(parts)
    watcher.join()
    assert watcher.messages == [("state", {})]
    assert "4 so far" in caplog.text
    assert isinstance(watcher.error, ConnectionError)


def test_subscribe_can_time_out():
    with pytest.raises(TimeoutError):
        next(subscribe(free_endpoint(), timeout_s=0.2))


@given(st.binary(max_size=40))
def test_any_bytes_unpack_to_a_map_or_a_value_error(payload):
    try:
        assert isinstance(wire.unpack(payload), dict)
    except ValueError as error:
        assert str(error).startswith("the message is")


@pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")
def test_subscribe_notices_a_publisher_that_vanishes_without_closing(camera, watched, monkeypatch):
    monkeypatch.setattr(client, "GONE_AFTER_S", 1)
    run, watcher = watched("run", camera.url, "--box", BOX_OPTION)
    watcher.wait_for("state", 5)
    run.send_signal(signal.SIGSTOP)
    assert isinstance(until(lambda: watcher.error), ConnectionError)


def test_neither_a_slow_reader_nor_a_quiet_run_is_taken_for_a_dead_one(monkeypatch):
    monkeypatch.setattr(client, "GONE_AFTER_S", 1)
    monkeypatch.setattr(client, "PING_MS", 50)
    monkeypatch.setattr(client, "PING_PATIENCE_MS", 700)
    publisher = Publisher("tcp://127.0.0.1:0", lossless=True, stop=threading.Event())

    def publish():
        publisher.wait_for(1, ["state/cam0/00"])
        publisher.write(Packet(messages=bulky(5 * BACKLOG)))
        time.sleep(2.5)
        publisher.write(Packet(messages=[wire.Message("status/cam0", {"ended": True})]))
        publisher.close()

    threading.Thread(target=publish, daemon=True).start()
    messages = subscribe(publisher.endpoint, "state")
    next(messages)
    time.sleep(2.5)
    assert [body["n"] for _, body in messages] == list(range(1, 5 * BACKLOG))
