"""Processor time of the dynamics stage, beside NumPy, odmd and MediaPipe."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from faces.data import frames
from odmd import WindowDMD  # type: ignore[import-untyped]
from peers.mediapipe_client import face_mesh
from tables import Table

from flags.series import WINDOW
from mien.configs.loading import load_config
from mien.pipeline import track
from mien.pipeline.steps.signals import Dynamics
from mien.stages.lds import SlidingLDS

LAGS = (0, 1, 3, 10)
ROUNDS = 7


def _microseconds(work: Callable[[Any], object], items: Sequence[Any]) -> float:
    """The mean time of an item once the window is full."""
    for item in items[:WINDOW]:
        work(item)
    start = time.thread_time()
    for item in items[WINDOW:]:
        work(item)
    return 1e6 * (time.thread_time() - start) / (len(items) - WINDOW)


def _embed(series: np.ndarray) -> np.ndarray:
    return np.hstack([series[LAGS[-1] - lag : len(series) - lag] for lag in LAGS])


def numpy_spectrum(window: np.ndarray) -> tuple[object, ...]:
    """F, g, the radius with its standard error, and Gershgorin's bound."""
    x = _embed(window)
    mean0, mean1 = x[:-1].mean(axis=0), x[1:].mean(axis=0)
    x0, x1 = x[:-1] - mean0, x[1:] - mean1
    inverse = np.linalg.pinv(x0, rcond=1e-10)
    transition = (inverse @ x1).T
    values, right = np.linalg.eig(transition)
    top = np.abs(values).argmax()
    noise = np.linalg.norm((x1 - x0 @ transition.T) @ np.linalg.inv(right)[top])
    error = noise * np.linalg.norm(right[:, top] @ inverse) / np.sqrt(len(x0) - x.shape[1] - 1)
    return transition, mean1 - transition @ mean0, abs(values[top]), error, np.abs(transition).sum(1).max()


def _numpy_numbers(window: np.ndarray) -> tuple[object, ...]:
    """Also frequency, decay, amplitude and prediction, though none of the tests behind the flag."""
    t = np.arange(1 - len(window), 1) / 30
    trend = np.column_stack([t**0, t])
    flat = window - trend @ np.linalg.lstsq(trend, window)[0]
    rate = 2j * np.pi * (3 + (np.abs(np.fft.rfft(flat, 256, axis=0)[3:]) ** 2).sum(1).argmax()) * 30 / 256
    for _ in range(2):
        turn = np.exp(rate * t)
        basis = np.linalg.qr(np.column_stack([trend, turn.real, turn.imag]))
        weights = np.linalg.solve(basis.R, basis.Q.T @ window)
        slope = np.outer(t * turn, weights[2] - 1j * weights[3])
        columns = np.stack([slope.real, -slope.imag, window])
        columns = (columns - basis.Q @ (basis.Q.T @ columns)).reshape(3, -1)
        rate += complex(*np.clip(np.linalg.lstsq(columns[:2].T, columns[2])[0], -0.5, 0.5))
    moves = -np.diff([window[6 - lag : len(window) - lag] for lag in (0, 1, 2, 3, 6)], axis=0)
    past, ahead = moves[:, :-3].reshape(4, -1), (window[9:] - window[6:-3]).ravel()
    variance = np.linalg.lstsq(past.T, ahead)[1].sum() / len(ahead)
    gains = np.linalg.solve(past @ past.T + 8 * variance * np.diag([1, 1, 1, 3]), past @ ahead)
    return *numpy_spectrum(window), rate, np.linalg.norm(weights[2:], 2), window[-1] + gains @ moves[:, -1]


def _odmd(states: np.ndarray) -> Callable[[int], object]:
    pairs = WINDOW - LAGS[-1] - 1
    dmd = WindowDMD(states.shape[1], pairs, weighting=1.0)
    dmd.initialize(states[:pairs].T, states[1 : pairs + 1].T)

    def update(k: int) -> object:
        dmd.update(states[pairs + k], states[pairs + k + 1])
        return np.linalg.eigvals(dmd.A)

    return update


def one_update() -> Table:
    yield "One update of 2 channels, 8 states", "Microseconds", "Times mien's"
    rng, t = np.random.default_rng(0), np.arange(600)[:, None]
    paths = [0 * t, 20 * np.sin(0.4 * t + np.array([0, 1])), 2 * rng.normal(size=(600, 2)).cumsum(axis=0)]
    rounds = []
    for path in paths * ROUNDS:
        series = path + rng.normal(size=(600, 2))
        windows = [series[k : k + WINDOW] for k in range(len(series) - WINDOW)]
        rounds.append(
            [
                _microseconds(SlidingLDS(2).update, list(series)),
                _microseconds(_odmd(_embed(series)), range(len(windows))),
                _microseconds(numpy_spectrum, windows),
                _microseconds(_numpy_numbers, windows),
            ]
        )
    times = np.median(np.reshape(rounds, (ROUNDS, len(paths), -1)), axis=0).mean(axis=0)
    names = [
        "mien: every number and the flag",
        "odmd: F and eigenvalues",
        "NumPy: F, g, radius, its error and bound",
        "NumPy: every number, but no flag",
    ]
    for name, each in zip(names, times, strict=True):
        yield name, f"{each:.1f}", f"{each / times[0]:.1f}"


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
        ours.append(_microseconds(dynamics.update, states))
        if mediapipe:
            theirs.append(_mediapipe_microseconds(mediapipe, data / "faces/clips/sorry.mp4"))
    yield "All default signals, from state map to `dynamics` map", f"{np.median(ours):.0f}"
    if theirs:
        yield "MediaPipe Face Mesh", f"{np.median(theirs):.0f}"
        yield "Ratio", f"{np.median(ours) / np.median(theirs):.3f}"
