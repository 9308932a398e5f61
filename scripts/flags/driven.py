"""The dynamics stage on systems under a random force, on long records, and on measured vibration."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tables import Result, Table, number

from flags.series import WINDOW, column, follow
from mien.configs.loading import load_config
from mien.stages.lds import Estimate, SlidingLDS

DAMPING_RATIOS = (0.005, 0.02, 0.05, 0.2)
STRUCTURES = {"tower-1": 0, "tower-2": 0, "frame": 0, "building": 0, "coupled": 50}  # seconds left unscored


def unstable(estimates: Sequence[Estimate]) -> np.ndarray:
    return column(estimates, "unstable") == 1


def alarms(flags: np.ndarray) -> int:
    """Changes to `unstable`, along the last axis."""
    return int((np.diff(flags, prepend=0) > 0).sum())


def tremor_settings() -> dict[str, Any]:
    config = load_config("tremor")
    keys = config.dynamics.model_dump() | config.signals["target"].model_dump(exclude_none=True)
    return {key: keys[key] for key in ("window_s", "steady_change", "highpass_hz", "max_hz", "noise_floor")}


def _damping(estimates: Sequence[Estimate], ratio: float, hz: float) -> np.ndarray:
    """Rows of: within two errors, the damping ratio's relative error, and Gershgorin's bound holds."""
    decay = ratio * 2 * np.pi * hz
    misses = abs(column(estimates, "decay_per_s") - decay) / column(estimates, "decay_se")
    return np.column_stack(
        [
            np.where(np.isnan(misses), np.nan, misses < 2),
            abs(column(estimates, "damping_ratio") / ratio - 1),
            column(estimates, "gershgorin") > np.exp(-decay / 30),
        ]
    )


def healthy(exam: dict[str, Any], runs: int, seed: int) -> Table:
    """Runs of a minute, at 0.8 to 6 Hz and 3 to 100 times the noise. Errors are of the frames with a mode."""
    yield (
        "Damping ratio",
        "`unstable`",
        "Alarms an hour",
        "`driven`",
        "Nil",
        "Decay within two errors",
        "Damping ratio off, median",
        "`gershgorin` over the true radius",
        "Under 1",
    )
    rng = np.random.default_rng(seed)
    for ratio in DAMPING_RATIOS:
        flags, rows = [], []
        for hz, size in np.exp(rng.uniform(np.log([0.8, 3]), np.log([6, 100]), (runs, 2))):
            estimates = follow(exam["driven"](rng, ratio, hz, size))[WINDOW // 2 :]
            flags.append(unstable(estimates))
            some = estimates[::10]
            rows.append(
                np.column_stack(
                    [_damping(some, ratio, hz), column(some, "driven"), column(some, "gershgorin")]
                )
            )
        within, off, bounded, driven, bound = np.concatenate(rows).T
        count, hours = alarms(np.array(flags)), np.size(flags) / 30 / 3600
        yield (
            f"{ratio:g}",
            number(np.mean(flags), ".3%"),
            Result("{value:.1f} ({count} in {hours:.1f} h)", value=count / hours, count=count, hours=hours),
            *(number(x, ".0%") for x in (np.mean(driven == 1), np.isnan(driven).mean(), np.nanmean(within))),
            number(np.nanmedian(off), ".0%"),
            number(bounded.mean(), ".1%"),
            number(np.mean(bound < 1), ".0%"),
        )


def long_window(exam: dict[str, Any], runs: int, seed: int, ratio: float = 0.05, hz: float = 2.0) -> Table:
    """On the last frame of 70 s. Nil counts as wrong."""
    yield "`window_s`", "Decay within two errors", "Damping ratio off, median"
    rng = np.random.default_rng(seed)
    for window_s in (4, 60):
        last = [
            follow(exam["driven"](rng, ratio, hz, frames=2100), window_s=window_s)[-1] for _ in range(runs)
        ]
        within, off, _ = _damping(last, ratio, hz).T
        yield (
            f"{window_s}",
            number(np.mean(within == 1), ".1%"),
            number(np.median(np.nan_to_num(off, nan=1)), ".0%"),
        )


def ringing(exam: dict[str, Any], runs: int, seed: int, onset: int = 300) -> Table:
    yield "Damping ratio from 0.03 to", "Median frames to flag", "Quartiles"
    rng = np.random.default_rng(seed)
    for later in (-0.03, -0.06):
        series = (
            exam["driven"](rng, 0.03, size=5, frames=3 * onset, later=later, onset=onset)
            for _ in range(3 * runs)
        )
        delays = [np.argmax([*unstable(follow(each))[onset:], True]) for each in series]
        low, median, high = np.percentile(delays, [25, 50, 75])
        yield f"{later:g}", number(median, "g"), Result("{low:.0f} to {high:.0f}", low=low, high=high)


def long_records(exam: dict[str, Any], runs: int, seed: int) -> Table:
    yield "`unstable` in", "0 to 30 s", "30 to 60 s", "60 to 100 s"
    rng = np.random.default_rng(seed)
    for name, (modes, _) in exam["LONG"].items():
        flags = np.array(
            [unstable(follow(exam["modal"](modes, rng, frames=3000))) for _ in range(runs // 10)]
        )
        yield name, *(number(part.mean(), ".1%") for part in np.split(flags, [900, 1800], axis=1))


def swells(runs: int, seed: int) -> Table:
    """Swings of 1 to 4 Hz whose size rises and then stays, and a steady one through the high-pass filter."""
    yield (
        "Swing",
        "Runs with an alarm",
        "With more than one",
        "Seconds `unstable` in those",
        "In the last 5 s",
    )
    rng, t = np.random.default_rng(seed), np.arange(900) / 30
    since = np.maximum(t - 5, 0)
    sizes = {
        "A limit cycle": lambda: 60 / np.sqrt(1 + 3600 * np.exp(-rng.uniform(1.2, 4) * (t - 1))),
        "A forced build-up": lambda: -np.exp(rng.uniform(2, 5)) * np.expm1(-rng.uniform(0.1, 1) * since),
        "A step in size": lambda: np.exp(rng.uniform(1.5, 4)) * np.where(t > 10, rng.uniform(1.3, 3), 1),
        "Steady, near the `tremor` preset's cutoff": lambda: np.exp(rng.uniform(0, 4)),
    }
    for name, size in sizes.items():
        settings, noise = (tremor_settings(), 0.05) if "tremor" in name else ({}, 1.0)
        paths = (
            size() * np.sin(2 * np.pi * (rng.uniform(1, 4) * t + rng.random())) for _ in range(runs // 2)
        )
        series = (np.outer(path, [0.8, 0.6]) + noise * rng.normal(size=(len(t), 2)) for path in paths)
        flags = np.array([unstable(follow(each, **settings)) for each in series])
        counts = np.array(list(map(alarms, flags)))
        yield (
            name,
            *(number(np.mean(counts > least), ".0%") for least in (0, 1)),
            number(flags.sum() / 30 / max(np.count_nonzero(counts), 1), ".1f"),
            number(flags[:, -150:].mean(), ".1%"),
        )


def measured(data: Path) -> Table:
    yield "Measured", "Seconds", "`unstable`", "Alarms", "`driven`"
    for name, after_s in (STRUCTURES | {"tremor-*": 0}).items():
        estimates, seconds = [], 0.0
        for path in sorted(data.glob(f"series/{name}.npz")):
            with np.load(path) as record:
                y, t = record["y"], record["t"]
            lds = SlidingLDS(y.shape[1], **tremor_settings() if "tremor" in name else {})
            estimates += list(map(lds.update, y, t))[np.searchsorted(t, after_s) :]
            seconds += t[-1] - after_s
        flags, driven = unstable(estimates), np.mean(column(estimates, "driven") == 1)
        yield (
            name,
            number(seconds, ".0f"),
            number(flags.mean(), ".2%"),
            number(alarms(flags)),
            number(driven, ".0%"),
        )
