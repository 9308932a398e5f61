"""Processor time of the dynamics stage, beside PyDMD and MediaPipe."""

import time
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from faces.data import frames
from peers.mediapipe_client import face_mesh
from pydmd import HankelDMD  # type: ignore[import-untyped]
from scipy.signal import lfilter
from tables import Table, number

from flags.series import WINDOW
from mien.configs.loading import load_config
from mien.pipeline import track
from mien.pipeline.steps.signals import Dynamics
from mien.stages.lds import SlidingLDS

ROUNDS = 7


def _microseconds(work: Callable[[Any], object], items: Sequence[Any], unseen: int) -> float:
    """The mean time of an item after the `unseen` first ones."""
    for item in items[:unseen]:
        work(item)
    start = time.thread_time()
    for item in items[unseen:]:
        work(item)
    return 1e6 * (time.thread_time() - start) / (len(items) - unseen)


def _hankel_dmd(window: np.ndarray) -> object:
    return HankelDMD(svd_rank=10, d=WINDOW // 3).fit(window.T).eigs


def _paths(samples: int) -> list[np.ndarray]:
    """Rest, an oscillation and a random walk."""
    rng, t = np.random.default_rng(0), np.arange(samples)[:, None]
    paths = [0 * t, 20 * np.sin(0.4 * t + np.array([0, 1])), 2 * rng.normal(size=(samples, 2)).cumsum(axis=0)]
    return [path + rng.normal(size=(samples, 2)) for path in paths]


def one_update() -> Table:
    yield "One update of 2 channels", "Microseconds", "Times mien's"
    warnings.filterwarnings("ignore", module="pydmd")
    rounds = []
    for series in _paths(20 * WINDOW) * ROUNDS:
        windows = [series[k : k + WINDOW] for k in range(0, 10 * WINDOW, WINDOW // 4)]
        rounds.append(
            [
                _microseconds(SlidingLDS(2).update, list(series), WINDOW),
                _microseconds(SlidingLDS(2, window_s=40).update, list(series), 10 * WINDOW),
                _microseconds(_hankel_dmd, windows, 1),
            ]
        )
    times = np.median(np.reshape(rounds, (ROUNDS, -1, len(rounds[0]))), axis=0).mean(axis=0)
    names = (
        "mien: every number and the flag",
        "The same with ten times the window",
        "PyDMD: Hankel DMD's eigenvalues",
    )
    for name, each in zip(names, times, strict=True):
        yield name, number(each, ".1f"), number(each / times[0], ".1f")


def driven_update() -> Table:
    """A driven mode costs most, and the update that surveys the memory is the slowest."""
    yield "A driven mode, in 2 channels", "Mean microseconds", "Slowest update"
    rng = np.random.default_rng(0)
    for rate_hz in (30, 500):
        pole = np.exp(4 * np.pi * (1j - 0.02) / rate_hz)
        path = lfilter([1], [1, -pole], rng.normal(size=60 * rate_hz)).real
        series = np.outer(15 * path / path.std(), [0.8, 0.6]) + rng.normal(size=(len(path), 2))
        trackers = [SlidingLDS(2, rate_hz=rate_hz) for _ in range(3)]
        times = np.min([[_microseconds(lds.update, [y], 0) for y in series] for lds in trackers], axis=0)
        yield f"{rate_hz} frames a second", number(times.mean(), ".0f"), number(times.max(), ".0f")


def _mediapipe_microseconds(python: Path, video: Path) -> float:
    with face_mesh(python) as ask:
        return 1000 * float(np.median(ask(list(frames(video)))["ms"][1:]))


def all_signals(data: Path, mediapipe: Path | None) -> Table:
    yield "A frame of a talking head", "Microseconds"
    clip = [state for state in track(data / "faces/clips/carphone.mp4") if state["face"]["found"]]
    states = [
        state | {"frame": k, "t": k / 30, "track": 0} for k, state in enumerate((clip + clip[::-1]) * 5)
    ]
    config, face = load_config(None), clip[0]["face"]
    ours, theirs = [], []
    for _ in range(ROUNDS):
        dynamics = Dynamics(config.dynamics, config.signals, len(face["points"]), len(face["appearance"]))
        ours.append(_microseconds(dynamics.update, states, WINDOW))
        if mediapipe:
            theirs.append(_mediapipe_microseconds(mediapipe, data / "faces/clips/sorry.mp4"))
    yield "All default signals, from state map to `dynamics` map", number(np.median(ours), ".0f")
    if theirs:
        yield "MediaPipe Face Mesh", number(np.median(theirs), ".0f")
        yield "Ratio", number(np.median(ours) / np.median(theirs), ".3f")
