"""The modes of whole records, beside PyDMD's optimised DMD."""

import csv
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from pydmd import BOPDMD  # type: ignore[import-untyped]
from tables import Table

from mien.stages.lds import SlidingLDS, modes

LAGS = 10  # delayed copies that BOPDMD gets, since two channels cannot hold several modes


def _bopdmd(y: np.ndarray, t: np.ndarray, count: int) -> np.ndarray:
    """Rates. It is told the number of modes, and has one more for the mean."""
    stacked = np.hstack([y[lag : len(y) - LAGS + 1 + lag] for lag in range(LAGS)])
    with warnings.catch_warnings(action="ignore"), suppress(np.linalg.LinAlgError):
        return BOPDMD(svd_rank=2 * count + 1).fit(stacked.T, t[: len(stacked)]).eigs
    return np.array([complex(np.inf, np.inf)])  # it diverged


def _nearest(rates: np.ndarray, hz: float) -> tuple[float, float]:
    rate = rates[np.abs(rates.imag - 2 * np.pi * hz).argmin()]
    return rate.imag / (2 * np.pi), -rate.real


def _timed(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    start = time.thread_time()
    return work(*arguments), 1000 * (time.thread_time() - start)


def synthetic(exam: dict[str, Any], runs: int, seed: int) -> Table:
    """Errors are medians over runs and modes. A mode that is not found is wrong without limit."""
    yield (
        "Modes",
        "Frequency off",
        "BOPDMD",
        "Decay off, 1/s",
        "BOPDMD",
        "ms",
        "BOPDMD",
        "95% intervals that hold",
    )
    rng = np.random.default_rng(seed)
    for name, (truth, _) in exam["MODAL"].items():
        ours, theirs, held, times = [], [], [], []
        for _ in range(runs // 5):
            y = exam["modal"](truth, rng)
            t = np.arange(len(y)) / 30
            (found, our_ms), (rates, their_ms) = _timed(modes, y, t), _timed(_bopdmd, y, t, len(truth))
            times.append((our_ms, their_ms))
            for _, hz, decay in truth:
                mode = min(found, key=lambda mode: abs(mode.frequency_hz - hz), default=None)
                misses = np.abs([mode.frequency_hz - hz, mode.decay_per_s - decay] if mode else [np.inf] * 2)
                held += list(misses < 1.96 * np.array([mode.frequency_se, mode.decay_se] if mode else 0))
                ours.append(misses / (hz, 1))
                theirs.append(np.abs(np.subtract(_nearest(rates, hz), (hz, decay))) / (hz, 1))
        frequencies, decays = np.median([ours, theirs], axis=1).T
        cells = [f"{each:.3%}" for each in frequencies] + [f"{each:.4f}" for each in decays]
        yield name, *cells, *(f"{each:.1f}" for each in np.median(times, axis=0)), f"{np.mean(held):.1%}"


def rigs(data: Path) -> Table:
    """From the reference paths. A record shorter than a window is scored from its first estimate."""
    yield (
        "Rig",
        "Live frequency within 3%",
        "`modes`: frequency off",
        "BOPDMD",
        "Decay, 1/s",
        "`modes`",
        "BOPDMD",
    )
    with (data / "rigs/rigs.csv").open() as file:
        fitted = [rig for rig in csv.DictReader(file) if rig["frequency_hz"]]
    for rig in fitted:
        path = np.loadtxt(data / "rigs" / rig["name"] / "reference.csv", delimiter=",", skiprows=1)
        t, y, hz = path[:, 1], path[:, 2:], float(rig["frequency_hz"])
        live = list(map(SlidingLDS(2).update, y, t))[np.searchsorted(t, 4 if t[-1] > 4 else 2) :]
        within = np.mean([abs((each.frequency_hz or 0) / hz - 1) < 0.03 for each in live])
        main, (their_hz, their_decay) = modes(y, t)[0], _nearest(_bopdmd(y, t, 2), hz)
        offs = (f"{abs(each / hz - 1):.3%}" for each in (main.frequency_hz, their_hz))
        decays = (f"{each:.4f}" for each in (float(rig["decay_per_s"]), main.decay_per_s, their_decay))
        yield rig["name"], f"{within:.1%}", *offs, *decays
