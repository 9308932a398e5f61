import json
import os
import shutil
import signal
import sys

import cv2
import psutil
import pytest
from support import scenes
from support.processes import free_port, mien, read_jsonl, refusal, until, untimed
from support.scenes import BOX, BOX_OPTION

from mien.pipeline import track
from mien.pipeline.batch import working
from mien.pipeline.batch.finding import find_sources
from mien.pipeline.options import Tracking, declarations


def results(folder):
    return sorted(
        each.relative_to(folder).as_posix()
        for each in folder.rglob("*")
        if each.is_file() and each.name != ".mien-batch" and each.suffix != ".part"
    )


def copies(video, folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(video, folder / name)


@pytest.fixture(scope="module")
def long_video(tmp_path_factory):
    images = [image for _, image in scenes.object_pairs(20)]
    pairs = [(number / 30, images[number % 20]) for number in range(600)]
    return scenes.write_video(tmp_path_factory.mktemp("video") / "long.mp4", pairs)


def test_a_batch_keeps_names_apart_passes_a_bad_file_and_skips_finished_ones(object_video, tmp_path):
    copies(object_video, tmp_path, ["in/a/video.mp4", "in/b/video.mp4", "in/b/video.MOV"])
    (tmp_path / "in" / "bad.mp4").write_text("broken")
    command = ["batch", "in", "in/*/video.mp4", "nothing*.avi", "--out", "out", "--box", BOX_OPTION]
    said = mien(*command, expect=1, cwd=tmp_path).stderr
    assert "3 done" in said and "bad.mp4 is not a video" in said and "nothing*.avi gives no" in said
    assert results(tmp_path / "out") == ["a/video.jsonl", "b/video.jsonl", "b/video.mp4.jsonl"]
    expected = untimed(track(object_video, boxes=[BOX]))
    assert all(untimed(read_jsonl(each)) == expected for each in (tmp_path / "out").rglob("*.jsonl"))
    (tmp_path / "out" / "a" / "video.jsonl").unlink()
    assert "1 done, 2 already finished" in mien(*command, expect=1, cwd=tmp_path).stderr


def test_a_batch_passes_on_the_warnings_of_its_runs(object_video, tmp_path):
    copies(object_video, tmp_path, ["a.mp4", "b.mp4"])
    options = ["--out", "out", "--frames", 20, "--jobs", 1]
    slow = ["--box", BOX_OPTION, "--config", "tremor", "--fps", 15]
    said = mien("batch", ".", *options, *slow, cwd=tmp_path).stderr
    assert said.count(".mp4 and 1 more: signal target is undetermined") == said.count("warning") == 1
    assert "no face was found in" in mien("batch", "a.mp4", *options, "--force", cwd=tmp_path).stderr


def test_a_later_batch_never_passes_off_another_result_as_its_own(object_video, tmp_path):
    copies(object_video, tmp_path, ["a/video.mp4", "b/video.mp4"])
    options = ["--out", "out", "--box", BOX_OPTION, "--frames", 5]
    mien("batch", "a/video.mp4", *options, cwd=tmp_path)
    assert "1 done" in mien("batch", "b/video.mp4", *options, cwd=tmp_path).stderr
    assert "2 already finished" in mien("batch", "a", "b", *options, cwd=tmp_path).stderr
    assert (
        "other settings" in mien("batch", "a", *options, "--config", "object", expect=1, cwd=tmp_path).stderr
    )
    mien("batch", "a", *options, "--config", "object", "--force", cwd=tmp_path)
    assert "size" in read_jsonl(tmp_path / "out" / "video.jsonl")[0]["dynamics"]


def test_overlay_videos_replace_no_input_and_become_none(object_video, tmp_path):
    copies(object_video, tmp_path, ["video.mp4"])
    options = ["--box", BOX_OPTION, "--frames", 5, "--format", "mp4", "--force"]
    assert "replace an input" in mien("batch", ".", "--out", ".", *options, expect=1, cwd=tmp_path).stderr
    for _ in range(2):
        mien("batch", ".", "--out", "out", *options, cwd=tmp_path)
    assert results(tmp_path) == ["out/video.mp4", "video.mp4"]


def test_a_folder_of_images_is_one_source(tmp_path):
    (tmp_path / "trial").mkdir()
    for number, (_, image) in enumerate(scenes.object_pairs(4)):
        (tmp_path / "trial" / f"{number}.jpg").write_bytes(scenes.jpeg(image))
    mien("batch", "trial", "--out", "out", "--box", BOX_OPTION, "--format", "csv", cwd=tmp_path)
    assert len((tmp_path / "out" / "trial.csv").read_text().splitlines()) == 5


@pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")
def test_each_stack_in_a_folder_is_a_source(tmp_path):
    images = [image for _, image in scenes.object_pairs(2)]
    for name, pages in (("stacks/a", 2), ("stacks/b", 2), ("stills/1", 1), ("stills/2", 1)):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        cv2.imwritemulti(str(tmp_path / f"{name}.tif"), images[:pages])
    expected = [tmp_path / name for name in ("stacks/a.tif", "stacks/b.tif", "stills")]
    assert find_sources([str(tmp_path)], ()) == (expected, [])


def test_a_stopped_batch_leaves_only_whole_files_and_a_crashed_worker_costs_none(long_video, start, tmp_path):
    copies(long_video, tmp_path, [f"in/{number}.mp4" for number in range(4)])
    command = ["batch", "in", "--out", "out", "--box", BOX_OPTION, "--jobs", 2]
    batch = start(*command)
    until(lambda: list(tmp_path.glob("out/.partial*/*/*.jsonl")))
    batch.send_signal(signal.SIGTERM)
    batch.finish(expect=130)
    assert all(len(read_jsonl(tmp_path / "out" / name)) == 600 for name in results(tmp_path / "out"))

    batch = start(*command)
    until(lambda: list(tmp_path.glob("out/.partial*/*/*.jsonl")))
    next(each for each in psutil.Process(batch.pid).children() if "spawn_main" in str(each.cmdline())).kill()
    batch.finish()
    assert [len(read_jsonl(tmp_path / "out" / name)) for name in results(tmp_path / "out")] == [600] * 4


def test_a_batch_clears_what_a_killed_one_left_and_nothing_else(object_video, start, tmp_path):
    (tmp_path / "own.py").write_text("import time\ndef step(*_): time.sleep(1)")
    (mine := tmp_path / "out" / ".partial-0123abcd").mkdir(parents=True)
    options = ["--out", "out", "--box", BOX_OPTION, "--jobs", 1]
    slow = start("batch", object_video, *options, "--step", "own:step", "--format", "csv")
    (working_on,) = until(lambda: list(tmp_path.glob("out/.partial*/*/*.csv")))
    command = ["batch", object_video, *options, "--frames", 3]
    mien(*command, cwd=tmp_path)
    assert working_on.exists()
    workers = psutil.Process(slow.pid).children()
    slow.kill()
    slow.wait()
    psutil.wait_procs(workers, timeout=5)
    assert "1 already finished" in mien(*command, cwd=tmp_path).stderr
    assert list(tmp_path.glob("out/.partial*")) == [mine]


def test_a_cluster_that_loses_a_worker_gives_what_single_runs_give(long_video, start, tmp_path):
    copies(long_video, tmp_path, [f"in/{number}.mp4" for number in range(5)])
    port, dask = free_port(), [sys.executable, "-m", "dask"]
    address, quiet = (
        f"tcp://127.0.0.1:{port}",
        ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    )
    start("scheduler", "--port", port, *quiet, program=dask)
    workers = [
        start("worker", address, "--nthreads", 1, "--no-nanny", *quiet, program=dask) for _ in range(2)
    ]
    until(lambda: all("Registered to" in each.said for each in workers))
    tables = ["--box", BOX_OPTION, "--summary", "s.csv", "--events", "e.csv"]
    batch = start("batch", "in", "--out", "out", *tables, "--scheduler", address)
    until(lambda: any(each.path.endswith(".jsonl") for each in psutil.Process(workers[0].pid).open_files()))
    workers[0].kill()
    assert "5 done" in batch.finish()
    assert results(tmp_path / "out") == [f"{number}.jsonl" for number in range(5)]
    expected = untimed(
        track(long_video, boxes=[BOX], summary=tmp_path / "s1.csv", events=tmp_path / "e1.csv")
    )
    assert all(untimed(read_jsonl(each)) == expected for each in (tmp_path / "out").glob("*.jsonl"))
    summary, events = ((tmp_path / name).read_text().splitlines()[1:] for name in ("s1.csv", "e1.csv"))
    for name, rows in ("s.csv", [summary[0].partition(",")[2]]), ("e.csv", events):
        assert (tmp_path / name).read_text().splitlines()[1:] == [
            f"{n}.mp4,{row}" for n in range(5) for row in rows
        ]


def test_urls_are_refused_without_being_repeated(tmp_path):
    assert "hunter2" not in refusal("batch", "rtsp://me:hunter2@127.0.0.1/a", "--out", tmp_path)


BRIEFLY = ["--box", BOX_OPTION, "--frames", 3]


def test_a_file_that_no_batch_made_is_neither_trusted_nor_replaced(object_video, tmp_path):
    copies(object_video, tmp_path, ["in/a.mov", "in/b.mov"])
    (tmp_path / "in" / "a.mp4").write_text("a wedding")
    command = ["batch", "in/*.mov", "--out", "in", "--format", "mp4", *BRIEFLY]
    said = mien(*command, "--force", expect=1, cwd=tmp_path).stderr
    assert "a.mp4 was not made by this batch" in said and "1 done" in said
    (tmp_path / "in" / "b.mp4").write_text("another")
    assert "0 already finished, 2 failed" in mien(*command, expect=1, cwd=tmp_path).stderr
    assert [(tmp_path / "in" / name).read_text() for name in ("a.mp4", "b.mp4")] == ["a wedding", "another"]


def test_the_outputs_of_the_first_release_can_be_redone(object_video, tmp_path):
    entry = {"source": str(object_video), "name": "kept", "suffix": ".jsonl", "fingerprint": "0" * 16}
    (tmp_path / ".mien-batch").write_text(f"\n{json.dumps(entry)}")
    (tmp_path / "kept.jsonl").write_text("old")
    command = ["batch", object_video, "--out", tmp_path, *BRIEFLY]
    assert "--force redoes it" in mien(*command, expect=1).stderr
    mien(*command, "--force")
    assert len(read_jsonl(tmp_path / "kept.jsonl")) == 3


def test_a_cut_input_is_listed_on_every_run(tmp_path):
    whole = scenes.write_video(tmp_path / "cut.mp4", scenes.object_pairs(60), movflags="faststart")
    whole.write_bytes(whole.read_bytes()[: whole.stat().st_size * 3 // 4])
    for _ in range(2):
        said = mien("batch", "cut.mp4", "--out", "out", "--box", BOX_OPTION, expect=1, cwd=tmp_path).stderr
        assert "0 done, 0 already finished, 1 failed" in said and "cut.mp4" in said.splitlines()[-1]
        assert 10 < len(read_jsonl(tmp_path / "out" / "cut.jsonl")) < 60


def test_an_image_rewritten_in_place_or_an_edited_step_is_noticed(tmp_path):
    (tmp_path / "trial").mkdir()
    for number, (_, image) in enumerate(scenes.object_pairs(3)):
        (tmp_path / "trial" / f"{number}.jpg").write_bytes(scenes.jpeg(image))
    (tmp_path / "own.py").write_text("def step(frame, state): return {'n': 1}")
    command = ["batch", "trial", "--out", "trial", "--step", "own:step", *BRIEFLY]
    for changed, content in (
        ("trial/2.jpg", scenes.jpeg(image, 50)),
        ("own.py", b"def step(*_): return {'n': 22}"),
    ):
        mien(*command, "--force", cwd=tmp_path)
        assert "1 already finished" in mien(*command, cwd=tmp_path).stderr
        (tmp_path / changed).write_bytes(content)
        assert "other settings or input" in mien(*command, expect=1, cwd=tmp_path).stderr
    assert read_jsonl(tmp_path / "trial" / "trial.jsonl")[0]["extra"] == {"n": 1}


def test_an_edit_is_noticed_where_a_step_is_named_but_not_defined(object_video, tmp_path):
    code = "import functools\nstep = functools.partial(lambda *_, n: {'n': n}, n=%d)"
    command = ["batch", object_video, "--out", "out", "--step", "own:step", *BRIEFLY]
    (tmp_path / "own.py").write_text(code % 1)
    mien(*command, cwd=tmp_path)
    (tmp_path / "own.py").write_text(code % 22)
    assert "other settings or input" in mien(*command, expect=1, cwd=tmp_path).stderr


def test_every_tracking_option_is_in_the_journals_fingerprint():
    from mien.pipeline.batch.planning import _for_workers, _settings
    from mien.pipeline.options import Options

    assert {name for name, _ in declarations(Tracking)} == _settings(_for_workers(Options()))[1].keys()


@pytest.mark.skipif(os.name == "nt", reason="makes symbolic links")
def test_linked_folders_and_rarer_formats_are_read_and_the_rest_is_mentioned(object_video, tmp_path):
    copies(object_video, tmp_path, ["in/a.MXF", "in/notes.xyz", "elsewhere/b.asf"])
    for name, target in {"linked": "elsewhere", "round": "in", "up": "."}.items():
        (tmp_path / "in" / name).symlink_to(tmp_path / target)
    assert "1 .xyz" in mien("batch", "in", "--out", "out", *BRIEFLY, cwd=tmp_path).stderr
    assert results(tmp_path / "out") == ["a.jsonl", "linked/b.jsonl"]


def test_a_pool_on_windows_keeps_to_its_limit(monkeypatch):
    assert working.pool_size(200) == (61 if os.name == "nt" else 200)
    monkeypatch.setattr(working.sys, "platform", "win32")
    assert (working.pool_size(200), working.pool_size(3)) == (61, 3)


def test_losing_the_scheduler_is_one_line(object_video, start, tmp_path):
    port = free_port()
    quiet = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    scheduler = start("scheduler", "--port", port, *quiet, program=[sys.executable, "-m", "dask"])
    until(lambda: "Scheduler at" in scheduler.said)
    batch = start("batch", object_video, "--out", "out", *BRIEFLY, "--scheduler", f"tcp://127.0.0.1:{port}")
    until(lambda: "waiting for a worker" in batch.said)
    scheduler.kill()
    said = batch.finish(expect=1)
    assert "lost the Dask scheduler" in said.splitlines()[-1] and "Traceback" not in said
