"""No file is lost or mixed, however a run ends."""

import copy
import csv
import errno
import os
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import closing
from itertools import chain

import av
import numpy as np
import pytest
from support import scenes
from support.processes import MIEN, mien, read_jsonl, until, untimed
from support.scenes import BOX, BOX_OPTION

from mien.pipeline import replay, track
from mien.pipeline.messages.packet import Packet
from mien.pipeline.messages.wire import Message
from mien.pipeline.options import Options
from mien.pipeline.outputs.files import FORMATS
from mien.pipeline.run import Run
from mien.stages.errors import InputError

posix = pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals, limits or modes")


def pictures_in(path):
    with av.open(str(path)) as video:
        return sum(1 for _ in video.decode(video=0))


def limited_to(size):
    import resource

    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@pytest.mark.parametrize("name", ["s.csv", "s.jsonl", "s.mp4", "s.mcap"])
def test_force_keeps_the_old_file_until_the_new_one_is_whole(name, tmp_path):
    path, options = tmp_path / name, {"boxes": [BOX], "force": True}
    options["record" if name == "s.mcap" else "out"] = path
    path.write_text("precious")
    with pytest.raises(InputError, match="not a pair"):
        list(track(chain(scenes.object_pairs(20), [None]), **options))
    assert path.read_text() == "precious"
    (unfinished,) = tmp_path.glob("s.partial-*")
    assert unfinished.stat().st_size > 1000
    unfinished.unlink()
    for _ in track(scenes.object_pairs(20), **options):
        assert path.read_bytes() == b"precious"
    assert path.stat().st_size > 1000 and list(tmp_path.iterdir()) == [path]


@posix
def test_a_replaced_file_keeps_its_mode_and_its_link(tmp_path):
    (tmp_path / "private.jsonl").touch(0o600)
    (tmp_path / "link.jsonl").symlink_to("private.jsonl")
    list(track(scenes.object_pairs(2), boxes=[BOX], out=tmp_path / "link.jsonl", force=True))
    assert (tmp_path / "link.jsonl").is_symlink() and len(read_jsonl(tmp_path / "private.jsonl")) == 2
    assert (tmp_path / "private.jsonl").stat().st_mode & 0o777 == 0o600


@posix
def test_a_report_that_cannot_be_written_leaves_the_old_one(face_recording, tmp_path):
    (tmp_path / "r.png").write_text("precious")
    command = ["report", face_recording, "--out", tmp_path / "r.png", "--force"]
    assert "cannot write" in mien(*command, expect=1, preexec_fn=limited_to(5000)).stderr
    assert [each.read_text() for each in tmp_path.iterdir()] == ["precious"]


@pytest.mark.parametrize("force", [False, True])
def test_two_runs_never_share_a_file(force, tmp_path):
    path, ready, go = tmp_path / "s.jsonl", threading.Event(), threading.Event()
    failures = []

    def waiting():
        ready.set()  # the second run has checked its files by now
        go.wait()
        yield from scenes.object_pairs(5)

    def second():
        try:
            for state in track(waiting(), boxes=[BOX], out=path, camera="second", force=force):
                if state["frame"] == 0:
                    list(first)
        except InputError as error:
            failures.append(str(error))

    thread = threading.Thread(target=second)
    thread.start()
    ready.wait()
    first = track(scenes.object_pairs(30), boxes=[BOX], out=path, force=force)
    next(first)
    go.set()
    thread.join()
    list(first)
    assert [each["camera"] for each in read_jsonl(path)] == ["cam0"] * 30
    assert ("another program has changed" if force else "exists") in failures[0]
    assert [len(read_jsonl(each)) for each in tmp_path.glob("s.partial-*")] == [5] * force


@posix
@pytest.mark.parametrize("name", ["SIGHUP", "SIGKILL"])
def test_a_closed_terminal_or_a_kill_leaves_a_video_that_plays(name, camera, watched, tmp_path):
    run, watcher = watched("run", camera.url, "--box", BOX_OPTION, "--out", "s.mp4", "--record", "s.mcap")
    until(lambda: (tmp_path / "s.mcap").exists() and sum(1 for _ in watcher.of("state")) > 90)
    for _ in range(2):  # the terminal and the shell each send one
        run.send_signal(getattr(signal, name))
    run.finish(expect=0 if name == "SIGHUP" else -9)
    recorded = sum(topic.startswith("state") for topic, _ in replay(tmp_path / "s.mcap"))
    assert pictures_in(tmp_path / "s.mp4") >= (recorded if name == "SIGHUP" else max(30, recorded - 16))


@posix
@pytest.mark.parametrize("short_by", [0.5, 0.001])
def test_a_full_disk_leaves_a_video_that_plays(short_by, object_video, tmp_path):
    command = ["run", object_video, "--box", BOX_OPTION, "--out"]
    mien(*command, tmp_path / "whole.mp4")
    room = round((tmp_path / "whole.mp4").stat().st_size * (1 - short_by))
    said = mien(*command, tmp_path / "s.mp4", expect=1, preexec_fn=limited_to(room)).stderr
    assert "cannot write" in said and "Traceback" not in said
    assert pictures_in(tmp_path / "s.mp4") > 120 * (1 - short_by) - 20


@posix
@pytest.mark.parametrize("how", ["2>&-", "2>/dev/full", "2>&1 | true"])
def test_a_run_outlives_its_standard_error(how, object_video, tmp_path):
    command = [*MIEN, "run", object_video, "--box", BOX_OPTION, "--out", tmp_path / "s.jsonl"]
    subprocess.run(["bash", "-o", "pipefail", "-c", f'"$@" {how}', "-", *command], check=True)
    assert len(read_jsonl(tmp_path / "s.jsonl")) == 120


@pytest.mark.parametrize("shape", [(8192, 16), (16, 8192), (8191, 17)], ids=str)
def test_the_thinnest_frames_make_a_video(shape, tmp_path):
    image = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    list(track([(0, image), (0.1, image)], boxes=[(2, 2, 12, 12)], out=tmp_path / "s.mp4"))
    assert pictures_in(tmp_path / "s.mp4") == 2


def late(frame, state):
    return {"n": 1} if state["frame"] >= 20 else None


def test_a_table_with_no_room_for_a_new_column_ends_whole(tmp_path, monkeypatch):
    def full(**_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("tempfile.TemporaryDirectory", full)
    with pytest.raises(InputError, match="No space left"):
        list(track(scenes.object_pairs(25), boxes=[BOX], steps=[late], out=tmp_path / "s.csv"))
    assert len((tmp_path / "s.csv").read_text().splitlines()) == 21


@posix
def test_a_pipe_refuses_a_new_column(tmp_path):
    os.mkfifo(pipe := tmp_path / "s.csv")
    threading.Thread(target=pipe.read_bytes, daemon=True).start()
    with pytest.raises(InputError, match="is a pipe"):
        list(track(scenes.object_pairs(25), boxes=[BOX], steps=[late], out=pipe, force=True))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_that_is_not_utf8_can_be_recorded_to(tmp_path):
    path = tmp_path / os.fsdecode(b"caf\xe9.mcap")
    list(track(scenes.object_pairs(2), boxes=[BOX], record=path))
    assert list(replay(path))[-1][1]["recording"].startswith("caf")


@posix
@pytest.mark.parametrize("force", [False, True])
def test_a_link_to_itself_is_refused(force, tmp_path):
    (tmp_path / "s.csv").symlink_to("s.csv")
    with pytest.raises(InputError, match=r"s\.csv"):
        list(track(scenes.object_pairs(2), boxes=[BOX], out=tmp_path / "s.csv", force=force))


@pytest.mark.parametrize("error", [RuntimeError, KeyboardInterrupt])
@pytest.mark.parametrize("is_live", [False, True])
def test_leaving_the_loop_replaces_the_old_file_only_in_a_live_run(error, is_live, camera, tmp_path, caplog):
    (path := tmp_path / "s.jsonl").write_text("precious")
    with pytest.raises(error):
        for _ in track(camera.url if is_live else scenes.object_pairs(20), boxes=[BOX], out=path, force=True):
            raise error
    assert (path.read_text() != "precious") == is_live
    assert len(list(tmp_path.iterdir())) == 2 - is_live and ("not replaced" in caplog.text) != is_live


@pytest.mark.parametrize("part", [{"frames": 6}, {"end": 0.2}], ids=str)
def test_a_part_that_was_asked_for_is_whole(part, object_video, tmp_path):
    (path := tmp_path / "s.jsonl").write_text("precious")
    list(track(object_video, boxes=[BOX], out=path, force=True, **part))
    assert len(read_jsonl(path)) == 6


@pytest.fixture(scope="module")
def truncated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("truncated")
    video = scenes.write_video(folder / "v.mp4", scenes.object_pairs(90), movflags="faststart")
    list(track(video, boxes=[BOX], record=folder / "r.mcap", out=folder / "s.jsonl"))
    for path in list(folder.iterdir()):
        shutil.copy(path, path.with_stem("whole"))
        os.truncate(path, path.stat().st_size * 2 // 3)
    return folder


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (f"run v.mp4 --box {BOX_OPTION}", "old.csv"),
        ("replay r.mcap", "old.csv"),
        ("export r.mcap", "old.mcap"),
        ("report s.jsonl", "old.png"),
        ("modes r.mcap", "old.csv"),
    ],
)
def test_what_a_truncated_input_gives_replaces_no_file(command, name, truncated, tmp_path):
    (path := tmp_path / name).write_text("precious")
    said = mien(*command.split(), "--out", path, "--force", cwd=truncated, expect=1).stderr
    (partial,) = tmp_path.glob("old.partial-*")
    assert path.read_text() == "precious" and partial.stat().st_size and partial.name in said
    assert "wrote" not in said


def test_nor_does_it_in_a_batch(truncated, tmp_path):
    command = ["batch", shutil.copy(truncated / "whole.mp4", tmp_path / "v.mp4"), "--box", BOX_OPTION]
    mien(*command, "--out", tmp_path / "out")
    shutil.copy(truncated / "v.mp4", tmp_path)
    assert "not replaced" in mien(*command, "--out", tmp_path / "out", "--force", expect=1).stderr
    partial, old = sorted((tmp_path / "out").glob("v.*"), key=lambda each: each.stat().st_size)
    assert old.name == "v.jsonl" and 0 < len(read_jsonl(partial)) < len(read_jsonl(old)) == 90


@posix
@pytest.mark.parametrize("option", ["out=s.csv", "out=s.jsonl", "out=s.mp4", "events=e.csv", "record=r.mcap"])
def test_a_deleted_folder_is_an_error(option, tmp_path):
    key, name = option.split("=")
    (folder := tmp_path / "out").mkdir()
    with pytest.raises(InputError, match=name):
        for state in track(scenes.object_pairs(9), boxes=[BOX], **{key: folder / name}):
            if state["frame"] == 4:
                shutil.rmtree(folder)


@posix
def test_a_live_run_stops_once_its_file_is_deleted(camera, watched, tmp_path):
    run, watcher = watched("run", camera.url, "--box", BOX_OPTION, "--out", "s.csv")
    watcher.wait_for("state", 5)
    until((tmp_path / "s.csv").exists)
    (tmp_path / "s.csv").unlink()
    said = run.finish(expect=1)
    assert "s.csv or its folder was deleted" in said and "wrote" not in said


@posix
@pytest.mark.parametrize(
    ("option", "limit"), [("--out s.csv", 5000), ("--out s.jsonl", 5000), ("--events s.csv", 200)]
)
def test_a_size_limit_leaves_whole_rows(option, limit, object_video, tmp_path):
    command = ["run", object_video, "--box", BOX_OPTION, *option.split()]
    assert "cannot write" in mien(*command, expect=1, cwd=tmp_path, preexec_fn=limited_to(limit)).stderr
    (path,) = tmp_path.iterdir()
    text = path.read_text()
    assert text.endswith("\n") and limit // 2 < len(text) <= limit
    rows = read_jsonl(path) if path.suffix == ".jsonl" else list(csv.reader(text.splitlines()))
    assert len(rows) > 1 and len(set(map(len, rows))) == 1


def wreck(value):
    for each in list(value.values() if isinstance(value, dict) else value):
        if isinstance(each, dict | list):
            wreck(each)
    value.clear()


def containers_in(value):
    parts = value.values() if isinstance(value, dict) else value
    return [value, *(each for part in parts if isinstance(part, dict | list) for each in containers_in(part))]


@pytest.mark.parametrize("faces", [False, True])
def test_states_share_nothing_with_each_other_or_the_steps(faces, tmp_path):
    """With repeated frames and a loss, where a step is most likely to use a result again."""
    pairs = (scenes.face_pairs if faces else scenes.object_pairs)(80)
    doubled = [(number / 60, pairs[number // 2][1] * (number < 150)) for number in range(160)]
    video = scenes.write_video(tmp_path / "v.mp4", doubled)
    options = {"faces": 2} if faces else {"boxes": [BOX, (10, 10, 60, 60)], "reference": (200, 150, 60, 60)}
    kept = list(track(video, **options))
    containers = containers_in(kept)
    assert len(set(map(id, containers))) == len(containers)
    for state, expected in zip(track(video, **options), untimed(kept), strict=True):
        assert untimed([state]) == [expected]
        wreck(state)


def test_the_caller_may_do_anything_to_what_it_is_given(object_video, tmp_path):
    options = {"boxes": [BOX, (10, 10, 60, 60)], "reference": (200, 150, 60, 60), "frames": 70}
    seen = []
    for state in track(object_video, record=tmp_path / "r.mcap", **options):
        seen.append(copy.deepcopy(state))
        wreck(state)
    assert untimed(seen) == untimed(track(object_video, **options))
    replayed = []
    for topic, message in replay(tmp_path / "r.mcap"):
        replayed += [copy.deepcopy(message)] if topic.startswith("state") else []
        wreck(message)
    assert replayed == seen


@pytest.mark.parametrize("name", ["s.csv", "s.jsonl"])
def test_a_late_marker_is_added_to_the_rows_as_they_were_written(name, tmp_path):
    with closing(Run(scenes.object_pairs(1), Options(boxes=[BOX, (10, 10, 60, 60)]))) as run:
        packet, *_ = run
    marker = Message("event/cam0", {"kind": "marker", "name": 'a, "b"\n'})
    for state in packet.states:
        state["markers"] = ["first"]
    marked = [each | {"markers": ["first", marker.body["name"]]} for each in packet.states]
    late, whole = (tmp_path / f"{each}-{name}" for each in ("late", "whole"))
    with closing(FORMATS[late.suffix](whole, run.algorithms)) as file:
        file.write(Packet(states=marked))
    with closing(FORMATS[late.suffix](late, run.algorithms)) as file:
        file.write(packet)
        wreck(packet.states)
        file.write(Packet(messages=[marker]))
    assert late.read_bytes() == whole.read_bytes()
