"""The dynamics stage alone, on series of known kind."""

from typing import Any

import numpy as np
from statsmodels.tsa.api import VAR  # type: ignore[import-untyped]
from tables import Table

from mien.stages.lds import Estimate, SlidingLDS

WINDOW = 120


def follow(series: np.ndarray) -> list[Estimate]:
    lds = SlidingLDS(series.shape[1])
    return [lds.update(y) for y in series]


def exactness(seed: int) -> Table:
    yield "Last window of", "Largest difference from statsmodels' F"
    rng = np.random.default_rng(seed)
    spiked = rng.normal(size=(400, 2))
    spiked[-WINDOW - 1] = 1e8
    cases = {
        "A million steps at an offset of 1e6": 1e6 + rng.normal(size=(1_000_000, 2)),
        "A spike of 1e8 that has just left": spiked,
    }
    for name, series in cases.items():
        lds = SlidingLDS(2)
        for y in series:
            lds.update(y)
        assert lds.model
        window, lags = series[-WINDOW:] - series[-1], lds.model.lags
        states = np.hstack([window[lags[-1] - lag : WINDOW - lag] for lag in lags])
        yield name, f"{np.abs(lds.model.system.F - VAR(states).fit(1).coefs[0]).max():.0e}"


def false_alarms(exam: dict[str, Any], runs: int, seed: int) -> Table:
    yield "Not growing", "`unstable`", "`stable`", "`marginal`", "Flips in 100 frames"
    rng = np.random.default_rng(seed)
    for kind in exam["NOT_GROWING"]:
        series = (exam["not_growing"](kind, rng) for _ in range(runs))
        flags = np.array([[estimate.flag for estimate in follow(each)[WINDOW // 2 :]] for each in series])
        shares = [np.mean(flags == flag) for flag in ("unstable", "stable", "marginal")]
        flips = 100 * np.mean(flags[:, 1:] != flags[:, :-1])
        yield kind, f"{shares[0]:.3%}", f"{shares[1]:.1%}", f"{shares[2]:.1%}", f"{flips:.2f}"


def delays(exam: dict[str, Any], runs: int, seed: int, onset: int = 124) -> Table:
    yield "Median frames to flag growth of", *exam["GROWING"], "All"
    rng = np.random.default_rng(seed)

    def delay(kind: str, rate: float) -> float:
        flagged = [bool(each.unstable) for each in follow(exam["growing"](kind, rate, rng, onset=onset))]
        return flagged.index(True, onset) - onset if any(flagged[onset:]) else np.inf

    for rate in (1.05, 1.02, 1.01):
        found = np.array([[delay(kind, rate) for _ in range(runs // 2)] for kind in exam["GROWING"]])
        medians = [*np.median(found, axis=1), np.median(found)]
        yield f"{rate - 1:.0%} a frame", *(f"{each:g}" if each < np.inf else "missed" for each in medians)


def clocks(seed: int) -> Table:
    """Straight-line oscillations from 0.5 Hz to 0.4 of the frame rate. Each cell is the worst of 24."""
    yield (
        "Frames",
        "Sustained at 5 x noise: `marginal`",
        "Damped or growing: right flag",
        "Frequency off",
        "Decay off",
    )
    rng = np.random.default_rng(seed)
    even = np.arange(300) / 30
    uneven = np.cumsum(rng.uniform(0.6, 1.4, 300)) / 30
    cases = [(f"{rate} a second", np.arange(10 * rate) / rate, 0.0, rate) for rate in (15, 30, 120)]
    cases += [
        ("30, a fifth dropped", even[rng.random(300) > 0.2], 0.0, 30),
        ("30, intervals varying by 40%", uneven, 0.0, 30),
        ("30, stamps off by up to 5 ms", even, 0.005, 30),
        ("30 falling to 15", np.concatenate([even[:180], even[180::2]]), 0.0, 15),
    ]
    for name, t, jitter, rate in cases:
        steady: list[float] = []
        changing: list[float] = []
        frequency_off, decay_off = [], []
        for frequency in np.linspace(0.5, 0.4 * rate, 24):
            for size, decay, flag in ((5, 0.0, "marginal"), (50, 0.3, "stable"), (50, -0.3, "unstable")):
                path = size * np.exp(decay * (5 - t)) * np.sin(2 * np.pi * (frequency * t + rng.random()))
                series = np.outer(path, [0.8, 0.6]) + rng.normal(size=(len(t), 2))
                lds, stamps = SlidingLDS(2), t + rng.uniform(-jitter, jitter, len(t))
                estimates = list(map(lds.update, series, stamps))[np.searchsorted(t, 4) :]
                (changing if decay else steady).append(
                    float(np.mean([each.flag == flag for each in estimates]))
                )
                frequency_off.append(
                    np.median([abs((each.frequency_hz or 0) / frequency - 1) for each in estimates])
                )
                if decay:
                    decay_off.append(
                        np.median([abs((each.decay_per_s or 0) / decay - 1) for each in estimates])
                    )
        yield name, *(f"{x:.1%}" for x in (min(steady), min(changing), max(frequency_off), max(decay_off)))
