"""The dynamics stage alone, on series of known kind."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from tables import Table, number

from mien.stages.lds import Estimate, SlidingLDS, fit

WINDOW = 120


def follow(series: np.ndarray, **settings: Any) -> list[Estimate]:
    lds = SlidingLDS(series.shape[1], **settings)
    return [lds.update(y) for y in series]


def column(estimates: Sequence[Estimate], field: str) -> np.ndarray:
    """With NaN for nil."""
    return np.array([getattr(estimate, field) for estimate in estimates], float)


def false_alarms(exam: dict[str, Any], runs: int, seed: int) -> Table:
    yield "Not growing", "`unstable`", "`stable`", "`marginal`", "Flips in 100 frames", "`gershgorin` under 1"
    rng = np.random.default_rng(seed)
    for kind in exam["NOT_GROWING"]:
        series = (exam["not_growing"](kind, rng) for _ in range(runs))
        scored = [(e.flag, e.gershgorin) for each in series for e in follow(each)[WINDOW // 2 :]]
        flags, bounds = (np.reshape(each, (runs, -1)) for each in zip(*scored, strict=True))
        shares = [np.mean(flags == flag) for flag in ("unstable", "stable", "marginal")]
        flips = 100 * np.mean(flags[:, 1:] != flags[:, :-1])
        yield (
            kind,
            number(shares[0], ".3%"),
            *(number(x, ".1%") for x in shares[1:]),
            number(flips, ".2f"),
            number(np.mean(bounds < 1), ".1%"),
        )


def delays(exam: dict[str, Any], runs: int, seed: int, onset: int = 124) -> Table:
    yield "Median frames to flag growth of", *exam["GROWING"], "All"
    rng = np.random.default_rng(seed)

    def delay(kind: str, rate: float) -> float:
        flagged = [bool(each.unstable) for each in follow(exam["growing"](kind, rate, rng, onset=onset))]
        return flagged.index(True, onset) - onset if any(flagged[onset:]) else np.inf

    for rate in (1.05, 1.02, 1.01):
        found = np.array([[delay(kind, rate) for _ in range(runs // 2)] for kind in exam["GROWING"]])
        medians = [*np.median(found, axis=1), np.median(found)]
        yield f"{rate - 1:.0%} a frame", *(number(each, "g") for each in medians)


def modal(exam: dict[str, Any], runs: int, seed: int) -> Table:
    """One column fits F to lagged samples in place of internal states, as a control."""
    yield (
        "Modes",
        "Right flag",
        "Every mode within 1% and 0.15/s",
        "The same from lagged samples",
        "`gershgorin` over the true radius",
        "Under 1",
    )
    rng = np.random.default_rng(seed)

    def holds(eigenvalues: np.ndarray, modes: list[tuple[float, float, float]]) -> bool:
        rates = 30 * np.log(eigenvalues[eigenvalues != 0])
        near = (
            (abs(rates.imag / (2 * np.pi * hz) - 1) < 0.01) & (abs(rates.real + d) < 0.15)
            for _, hz, d in modes
        )
        return all(map(np.any, near))

    for name, (modes, flag) in exam["MODAL"].items():
        rows = []
        for _ in range(runs):
            series, lds = exam["modal"](modes, rng), SlidingLDS(2)
            last = [lds.update(y) for y in series][-1]
            assert lds.model
            lagged = np.hstack([series[-110 - lag : len(series) - lag] for lag in (0, 1, 3, 10)])
            found = (holds(each.eigenvalues, modes) for each in (lds.model.system, fit(lagged)))
            bound, radius = last.gershgorin or 0, np.exp(-min(decay for _, _, decay in modes) / 30)
            rows.append([last.flag == flag, *found, bound > radius, bound < 1])
        yield name, *(number(share, ".1%") for share in np.mean(rows, axis=0))


def _seconds_until(right: list[bool], onset: int) -> float:
    """From `onset` until it is right for good."""
    return (max([onset - 1, *np.flatnonzero(np.logical_not(right))]) + 1 - onset) / 30


def changes(exam: dict[str, Any], runs: int, seed: int) -> Table:
    """A step is right when `stable`, with frequency within 3% and decay within 15%, while in the window."""
    yield "Seconds until right after", "Median", "95th percentile", "Runs with `unstable`"
    rng, t = np.random.default_rng(seed), np.arange(270) / 30
    moving, ramp = np.minimum(t, 5), np.clip(t - 4, 0, 1)

    def step(ratio: float) -> tuple[float, bool]:
        series, hz, decay = exam["step_response"](ratio, rng, onset=WINDOW)
        estimates = follow(series)
        right = [
            bool(e.stable)
            and abs((e.frequency_hz or 0) / hz - 1) < 0.03
            and abs((e.decay_per_s or 0) / decay - 1) < 0.15
            for e in estimates[: 2 * WINDOW]
        ]
        return _seconds_until(right, WINDOW), any(e.unstable for e in estimates)

    def stop(path: Callable[[], np.ndarray]) -> tuple[float, bool]:
        estimates = follow(np.outer(path(), [0.8, 0.6]) + rng.normal(size=(len(t), 2)))
        return _seconds_until([bool(e.stable) for e in estimates], 150), any(e.unstable for e in estimates)

    stops = {
        "A swing of 30 stops": lambda: 30 * np.sin(rng.uniform(5, 15) * moving),
        "A swing of 6 stops": lambda: 6 * np.sin(rng.uniform(5, 15) * moving),
        "A drift stops": lambda: 10 * moving,
        "A steady move ends": lambda: 80 * ramp,
        "A smooth reach ends": lambda: 80 * (10 * ramp**3 - 15 * ramp**4 + 6 * ramp**5),
        "A random walk stops": lambda: (3 * rng.normal(size=len(t)) * (t < 5)).cumsum(),
    }
    trials = {f"A step, damping ratio {ratio}": partial(step, ratio) for ratio in (0.05, 0.1, 0.2, 0.3)}
    for name, trial in (trials | {name: partial(stop, path) for name, path in stops.items()}).items():
        seconds, alarms = np.transpose([trial() for _ in range(runs // 5)])
        yield (
            name,
            *(number(each, ".2f") for each in np.percentile(seconds, [50, 95])),
            number(alarms.mean(), ".0%"),
        )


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
        yield (
            name,
            *(number(x, ".1%") for x in (min(steady), min(changing), max(frequency_off), max(decay_off))),
        )
