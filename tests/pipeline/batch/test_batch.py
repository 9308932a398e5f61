import os
import shutil
import signal
import sys

import psutil
import pytest
from support import scenes
from support.processes import free_port, mien, read_jsonl, refusal, until, untimed
from support.scenes import BOX, BOX_OPTION

from mien.pipeline import track


def results(folder):
    return sorted(
        each.relative_to(folder).as_posix()
        for each in folder.rglob("*")
        if each.is_file() and each.name != ".mien-batch"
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
    batch = start("batch", "in", "--out", "out", "--box", BOX_OPTION, "--scheduler", address)
    until(lambda: any(each.path.endswith(".jsonl") for each in psutil.Process(workers[0].pid).open_files()))
    workers[0].kill()
    assert "5 done" in batch.finish()
    assert results(tmp_path / "out") == [f"{number}.jsonl" for number in range(5)]
    expected = untimed(track(long_video, boxes=[BOX]))
    assert all(untimed(read_jsonl(each)) == expected for each in (tmp_path / "out").glob("*.jsonl"))


def test_urls_are_refused_without_being_repeated(tmp_path):
    assert "hunter2" not in refusal("batch", "rtsp://me:hunter2@127.0.0.1/a", "--out", tmp_path)
