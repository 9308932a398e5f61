"""mien as a guest in a user's process: under signals, forks and other start methods."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.scenes import BOX, BOX_OPTION

posix = pytest.mark.skipif(os.name == "nt", reason="needs POSIX timers and fork")


def python(*arguments):
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=Path(__file__).parents[1],
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert done.returncode == 0, done.stderr
    return done


@posix
@pytest.mark.parametrize(
    ("call", "signals"),
    [
        ("tracker", 200),
        ("face_tracker", 100),
        ("sliding_lds", 100),
        ("modes", 50),
        ("track", 100),
        ("first_track", 10),
    ],
)
def test_ctrl_c_raises_keyboard_interrupt_at_any_moment(call, signals):
    python("-m", "support.interrupted", call, signals)


@posix
@pytest.mark.parametrize("before", ["", "count(0)"], ids=["opencv", "opencv and mien"])
def test_track_runs_in_a_forked_pool_after_opencv_has_started_its_threads(before, object_video):
    code = f"""import multiprocessing, sys, cv2, numpy
def count(_):
    from mien.pipeline import track
    return len(list(track(sys.argv[1], boxes=[{BOX}], frames=5)))
{before}
cv2.setNumThreads(4)
cv2.GaussianBlur(numpy.zeros((2000, 2000, 3), "u1"), (0, 0), 3)
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.map_async(count, range(2)).get(60))"""
    assert python("-c", code, object_video).stdout == "[5, 5]\n"


@pytest.mark.parametrize("command", ["run", "batch"])
def test_no_semaphore_is_leaked_where_processes_are_spawned(command, object_video, tmp_path):
    code = "import multiprocessing; multiprocessing.set_start_method('spawn')\n"
    code += "from mien.pipeline.commands.cli import main; main()"
    out = tmp_path / ("s.csv" if command == "run" else "results")
    said = python("-c", code, command, object_video, "--box", BOX_OPTION, "--frames", 5, "--out", out).stderr
    assert out.exists() and "leaked semaphore" not in said and "Warning" not in said
