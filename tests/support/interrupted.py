"""Makes one public call again and again while a timer sends real signals, whose handler is that of Ctrl-C."""

import os
import signal
import sys
import time
import traceback

import numpy as np
from support import scenes


def tracker():
    from mien.stages.tgpr import Tracker

    frames, each = [image for _, image in scenes.object_pairs(20)], Tracker()

    def call():
        each.init(frames[0], scenes.BOX)
        for frame in frames[1:] + frames:
            each.update(frame)

    return call


def face_tracker():
    from mien.stages.aam import FaceTracker, Model

    frames, model = [image for _, image in scenes.face_pairs(10)], Model.load()
    return lambda: list(map(FaceTracker(model).update, frames))


def sliding_lds():
    from mien.stages.lds import SlidingLDS

    samples = np.sin(np.arange(90) / 3)[:, None]
    return lambda: list(map(SlidingLDS(channels=1, window_s=2, rate_hz=30).update, samples))


def modes():
    from mien.stages.lds import fit, modes

    t = np.arange(150) / 30
    samples = (np.exp(-t / 4) * np.sin(9 * t))[:, None]
    return lambda: (modes(samples, t), fit(samples))


def track():
    from mien.pipeline import track

    pairs = scenes.object_pairs(3)
    return lambda: list(track(pairs, boxes=[scenes.BOX]))


def seconds_of(call):
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def interrupt(call, after_s):
    """Returns once KeyboardInterrupt has come, or has fallen in a finaliser, where Python itself drops it."""
    dropped = []
    sys.unraisablehook = dropped.append
    try:
        signal.setitimer(signal.ITIMER_REAL, after_s)
        while not dropped:
            call()
    except KeyboardInterrupt:
        return
    assert "ctypes callback" not in (dropped[0].err_msg or ""), dropped[0]


def in_a_fork(function, *arguments):
    """So that each call is the first of its process, and has to load the kernels."""
    if child := os.fork():
        assert (status := os.waitpid(child, 0)[1]) == 0, status
        return
    try:
        function(*arguments)
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


if __name__ == "__main__":
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    name, count = sys.argv[1], int(sys.argv[2])
    shares = (np.arange(count) + 1) / count
    if name == "first_track":
        import mien.pipeline.graph.algorithms  # noqa: F401 (Python's imports are not what is tested)

        call = track()
        whole_s = seconds_of(lambda: in_a_fork(call))
        for share in shares:
            in_a_fork(interrupt, call, share * whole_s)
    else:
        call = globals()[name]()
        whole_s = min(seconds_of(call) for _ in range(2))
        for share in shares:
            interrupt(call, share * whole_s)
        call()
