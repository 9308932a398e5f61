"""`mien capture`, and the keys that guard pixels and commands."""

import os
from contextlib import closing

import psutil
import pytest
import zmq
from support import scenes
from support.processes import free_endpoint, mien, refusal, until
from support.scenes import BOX_OPTION

from mien.pipeline.messages import wire
from mien.pipeline.net.client import Requester
from mien.pipeline.net.keys import Key
from mien.pipeline.net.newest import NewestService


def test_either_side_may_start_first_and_restart(camera, key, start, watched):
    endpoint = free_endpoint()
    run, watcher = watched("run", endpoint, "--box", BOX_OPTION, "--key", key)
    assert watcher.wait_for("status")["source"]["state"] == "starting"
    server = start("capture", camera.url, "--publish", endpoint, "--key", key)
    assert watcher.wait_for("state", 20)["target"]["found"]

    server.kill()
    watcher.wait_for("event", kind="source_lost")
    start("capture", camera.url, "--publish", endpoint, "--key", key)
    watcher.wait_for("event", kind="source_back")
    watcher.wait_for_more("state", 10)
    for field in ("frame", "t"):
        values = [each[field] for each in watcher.of("state")]
        assert values == sorted(set(values))

    run.kill()
    _, watcher = watched("run", endpoint, "--box", BOX_OPTION, "--key", key)
    watcher.wait_for("state", 5)

    camera.stalled = True
    watcher.wait_for("event", kind="source_lost")
    watcher.wait_for_more("status", 3)
    assert not watcher.of("event", kind="source_back")  # the server's last frame is not taken again


def test_times_and_drops_come_from_the_far_host_and_junk_is_counted(watched, tmp_path):
    def picture(number, **changes):
        fields = {"id": number, "frame": 3 * number, "t": 50 + number / 8, "unix_time": 1e9 + number}
        return wire.pack(fields | {"jpeg": scenes.jpeg(scenes.object_frame(0))} | changes)

    (tmp_path / "patient.toml").write_text("[capture]\nstall_s = 100")
    with zmq.Context() as context, context.socket(zmq.REP) as server:
        server.linger, server.rcvtimeo = 0, 60_000
        endpoint = f"tcp://127.0.0.1:{server.bind_to_random_port('tcp://127.0.0.1')}"
        run, watcher = watched(
            "run", endpoint, "--box", BOX_OPTION, "--frames", 2, "--config", "patient.toml"
        )
        for payloads, count in (
            ([picture(1)], 1),
            ([b"\xc1", b"\x01", picture(2, t="noon"), picture(2, jpeg=bytes(33 << 20)), picture(2)], 2),
        ):
            for payload in payloads:
                server.recv()
                server.send(payload)
            state = watcher.wait_for("state", count)
    run.finish()
    assert (state["frame"], state["timing"]["dropped"], state["timing"]["unix_time"]) == (3, 2, 1e9 + 2)
    assert watcher.wait_for("status", ended=True)["rejected"] == 4


def test_only_the_key_opens_a_keyed_socket():
    key = Key.generate()
    with closing(NewestService("tcp://127.0.0.1:0", key)) as service:
        endpoint = f"tcp://127.0.0.1:{service.port}"
        service.offer(lambda: {"jpeg": b"private"})
        for wrong in (None, Key.generate()):
            with closing(Requester(endpoint, wrong)) as requester, pytest.raises(TimeoutError):
                requester.ask({}, 0.5)
        with zmq.Context() as context, context.socket(zmq.REQ) as knows_only_the_public_half:
            Key.generate().unlock(knows_only_the_public_half)
            knows_only_the_public_half.curve_serverkey, knows_only_the_public_half.linger = key.public, 0
            knows_only_the_public_half.connect(endpoint)
            knows_only_the_public_half.send(b"\x80")
            assert not knows_only_the_public_half.poll(500)
        with closing(Requester(endpoint, key)) as requester:
            assert requester.ask({}, 30)["jpeg"] == b"private"


def test_only_the_newest_picture_is_made_and_only_once():
    made = []
    with closing(NewestService("tcp://127.0.0.1:0", None)) as service:
        for number in range(5):
            service.offer(lambda number=number: made.append(number) or {"frame": number})
        with closing(Requester(f"tcp://127.0.0.1:{service.port}", None)) as requester:
            first = requester.ask({}, 30)
            assert requester.ask({}, 30) == first and first["frame"] == 4
            with pytest.raises(TimeoutError):
                requester.ask({"after": first["id"]}, 0.2)
    assert made == [4]


def test_pixels_are_not_served_beyond_loopback_without_a_key(object_video):
    assert "mien keys" in refusal("capture", object_video, "--publish", "tcp://0.0.0.0:0")


def test_a_new_key_is_private(tmp_path):
    mien("keys", tmp_path / "new.key")
    assert len(Key.load(tmp_path / "new.key").public) == 40
    assert os.name == "nt" or (tmp_path / "new.key").stat().st_mode & 0o077 == 0


def test_a_default_run_listens_on_loopback_alone(camera, watched):
    run, _ = watched("run", camera.url, "--box", BOX_OPTION, "--dashboard")
    until(lambda: "dashboard at" in run.said)
    family = [psutil.Process(run.pid), *psutil.Process(run.pid).children(recursive=True)]
    listening = [each.laddr.ip for one in family for each in one.net_connections() if each.status == "LISTEN"]
    assert listening == ["127.0.0.1"] * 4  # messages, preview, control and the page
    run.kill()
    until(lambda: not any(each.is_running() and each.status() != "zombie" for each in family))
