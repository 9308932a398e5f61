"""The command line: its help, its refusals, and how it ends."""

import os
import signal
import socket
import subprocess
import sys

import av
import numpy as np
import pytest
from support import scenes
from support.processes import free_endpoint, mien, read_jsonl, refusal, until
from support.scenes import BOX_OPTION

from mien.pipeline.commands.cli import mien as group

posix = pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")


def test_a_file_run_ends_with_a_summary(object_video, tmp_path):
    said = mien(
        "run", object_video, "--box", BOX_OPTION, "--box", "10,10,40,40", "--out", tmp_path / "s.jsonl"
    ).stderr
    assert "0/120" in said and "120 frames in" in said and "wrote" in said
    assert [each["slot"] for each in read_jsonl(tmp_path / "s.jsonl")] == [0, 1] * 120


def test_the_demo_is_tracked_like_any_video(tmp_path):
    mien("demo", "--no-realtime", "--frames", 40, "--camera", "demo", "--out", tmp_path / "s.jsonl")
    states = read_jsonl(tmp_path / "s.jsonl")
    assert len(states) == 40 and all(each["face"]["found"] and each["camera"] == "demo" for each in states)


@pytest.mark.parametrize("name", group.commands)
def test_every_command_and_option_has_help(name):
    command = group.commands[name]
    assert command.help and all(each.help for each in command.params if each.param_type_name == "option")


def test_help_and_subscribers_load_nothing_heavy():
    code = "import sys, mien.pipeline.commands.cli; from mien.pipeline import subscribe; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numba", "cv2", "numpy", "pydantic"} & set(loaded)


def test_stages_know_nothing_of_sockets():
    code = "import sys, mien.stages.aam, mien.stages.lds, mien.stages.tgpr; print(*sys.modules)"
    assert not {"zmq", "mien.pipeline"} & set(
        subprocess.check_output([sys.executable, "-c", code], text=True).split()
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", "missing.mp4"], "missing.mp4 does not exist"),
        (["run", "text.mp4"], "not a video"),
        (["run", "empty"], "holds no images"),
        (["run", "97"], "mien cameras"),
        (["run", "ftp://127.0.0.1/a"], "rtsp"),
        (["run", "VIDEO", "--box", "1,2,3"], "four numbers"),
        (["run", "VIDEO", "--box", "1,2,0,0", "--out", "kept.csv", "--force"], "box"),
        (["run", "VIDEO", "--out", "kept.csv"], "--force"),
        (["run", "VIDEO", "--out", "VIDEO", "--force"], "is the input"),
        (["run", "VIDEO", "--out", "a.csv", "--out", "a.csv"], "twice"),
        (["run", "VIDEO", "--out", "a.xlsx"], ".jsonl, .csv, .mp4"),
        (["run", "VIDEO", "--out", "no/a.csv"], "does not exist"),
        (["run", "VIDEO", "--record", "a.mp4"], ".mcap"),
        (["run", "VIDEO", "--config", "tremour"], "tremor"),
        (["run", "VIDEO", "--model", "text.mp4"], "text.mp4"),
        (["run", "VIDEO", "--publish", "9872"], "tcp://HOST:PORT"),
        (["run", "VIDEO", "--key", "kept.csv"], "not a key"),
        (["run", "VIDEO", "--frames", "0"], "frames is 0"),
        (["replay", "text.mp4"], "not an MCAP"),
        (["replay", "text.mp4", "--tolerance", "1"], "is for --verify"),
        (["modes", "VIDEO", "--out", "kept.csv", "--events", "kept.csv", "--force"], "named twice"),
        (["report", "text.mp4"], "line 1"),
        (["listen", "tcp://*:9872"], "name the host"),
        (["dashboard", "tcp://*:9872"], "name the host"),
        (["keys", "kept.csv"], "exists"),
        (["nonsense"], "No such command"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_bad_input_gets_one_line_and_loses_nothing(arguments, cause, object_video, tmp_path):
    (tmp_path / "text.mp4").write_text("not a video at all")
    (tmp_path / "kept.csv").write_text("precious")
    (tmp_path / "empty").mkdir()
    assert cause in refusal(*(object_video if each == "VIDEO" else each for each in arguments), cwd=tmp_path)
    assert (tmp_path / "kept.csv").read_text() == "precious"
    assert len(list(tmp_path.iterdir())) == 3


def test_a_port_in_use_says_what_to_do(object_video):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        line = refusal("run", object_video, "--publish", f"tcp://127.0.0.1:{holder.getsockname()[1]}")
    assert "in use" in line and "--publish" in line


@pytest.mark.parametrize("name", ["preview_port", "control_port"])
def test_a_keyed_port_in_use_names_its_config_key(name, object_video, key, tmp_path):
    options = ["--box", BOX_OPTION, "--publish", free_endpoint(), "--key", key, "--config", "c.toml"]
    with socket.create_server(("127.0.0.1", 0)) as holder:
        (tmp_path / "c.toml").write_text(f"publish.{name} = {holder.getsockname()[1]}")
        line = refusal("run", object_video, *options, cwd=tmp_path)
    assert "in use" in line and f"publish.{name}" in line and "--publish" not in line


def test_the_pages_port_in_use_names_its_option(object_video):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        line = refusal("view", object_video, "--port", holder.getsockname()[1])
    assert "--port" in line and "--publish" not in line


def test_listing_cameras_succeeds_with_or_without_any():
    done = mien("cameras")
    assert done.stdout[:1].isdigit() or "no camera found" in done.stderr


@posix
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_live_run_with_whole_files(number, camera, watched, tmp_path):
    files = ["--out", "s.jsonl", "--out", "s.mp4", "--record", "s.mcap"]
    run, watcher = watched("run", camera.url, "--box", BOX_OPTION, *files)
    watcher.wait_for("state", 20)
    run.send_signal(number)
    run.finish()
    watcher.wait_for("status", ended=True)
    count = len(watcher.of("state"))
    assert len(read_jsonl(tmp_path / "s.jsonl")) == count
    with av.open(str(tmp_path / "s.mp4")) as video:
        assert sum(1 for _ in video.decode(video=0)) == count
    said = mien("replay", tmp_path / "s.mcap", "--verify").stderr
    assert f"{count} frames" in said and "cut short" not in said


@posix
def test_a_signal_ends_the_wait_for_subscribers(object_video, start):
    run = start("run", object_video, "--box", BOX_OPTION, "--wait-for", 1, "--publish", free_endpoint())
    until(lambda: "waiting for 1 subscriber" in run.said)
    run.send_signal(signal.SIGINT)
    assert "Traceback" not in run.finish(expect=130)


@posix
def test_a_run_that_must_compile_says_so_and_can_be_stopped(object_video, start, tmp_path):
    run = start("run", object_video, env={**os.environ, "NUMBA_CACHE_DIR": str(tmp_path)})
    until(lambda: "compiling" in run.said)
    run.send_signal(signal.SIGINT)
    run.finish(expect=130)


def test_kernels_that_were_just_compiled_round_as_cached_ones_do(face_video, tmp_path):
    code = (
        "import sys; from mien.pipeline import track; from mien.stages import aam, tgpr\n"
        "aam.warm_up(); tgpr.warm_up()\n"
        "print([(each['target'], each['face']) for each in track(sys.argv[1])])"
    )
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path)}
    fresh, cached = (
        subprocess.check_output([sys.executable, "-c", code, face_video], env=environment) for _ in range(2)
    )
    assert fresh.split() == cached.split()


def test_no_kernel_is_first_needed_after_the_start(tmp_path):
    """It would hold up a first run, with the compiler's memory. The summary of modes counts too."""
    pairs = scenes.face_pairs(90)
    pairs[70:80] = [(t, np.full_like(image, 3 * round(30 * t))) for t, image in pairs[70:80]]
    code = (
        "from mien.pipeline.commands import cli; from mien.stages import aam, lds, tgpr\n"
        "from mien.stages.kernels import compiler\n"
        "for stage in aam, lds, tgpr: stage.warm_up()\n"
        "compiler._Kernel.compile = None\n"
        "cli.main()"
    )
    video = scenes.write_video(tmp_path / "v.mp4", pairs)
    done = subprocess.run(
        [sys.executable, "-c", code, "run", video, "--record", tmp_path / "r.mcap"],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and "main mode" in done.stderr, done.stderr


def test_kernels_run_where_no_cache_can_be_written():
    # Numba finds no folder for a function that has no file, just as for one with none writable.
    code = "from mien.stages.kernels.jit import kernel\nprint(kernel(lambda x: x + 1)(2))"
    assert subprocess.check_output([sys.executable], input=code, text=True).strip() == "3"
