"""A whole series as intervals [b, e], each with its own system, and their modes."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mien.configs import DEFAULTS
from mien.stages.errors import InputError
from mien.stages.kernels.records import new_records
from mien.stages.lds.checks import check_settings, real_array
from mien.stages.lds.identify.subspace import MOST_LAGS
from mien.stages.lds.layout import HUGE, MAX_CHANNELS, MAX_MODES, MIN_SAMPLES, TOLERANCE, Fit, Signal
from mien.stages.lds.live.bank import Bank
from mien.stages.lds.live.step import refit
from mien.stages.lds.modal import amplitude
from mien.stages.lds.window.change import AS_WELL
from mien.stages.lds.window.history import TIMES, VALUES

# In samples, so that the series may have any rate: bounds on the default window, and the longest gap.
SHORTEST_WINDOW, LONGEST_WINDOW, LONGEST_GAP = 120, 1000, 8
SETTLING = 4  # rounds of moving a cut and fitting anew
STEPS = 20  # of refinement, which is enough to converge


class IntervalMode(NamedTuple):
    """A row of `mien modes`. `amplitude` is the peak distance from the centre, where the mode is largest."""

    slot: int | None
    signal: str | None
    start_s: float
    end_s: float
    frequency_hz: float
    frequency_se: float
    decay_per_s: float
    decay_se: float
    damping_ratio: float
    amplitude: float
    unit: str | None


class Interval(NamedTuple):
    """Samples `b` to `e` of the series, both included, and the system that was fitted to them."""

    b: int
    e: int
    start_s: float
    end_s: float
    channels: int
    fit: Fit

    def modes(self) -> list[IntervalMode]:
        """The clear ones, largest first."""
        found = []
        for mode in self.fit.modes[: self.fit.count].view(np.recarray):
            if mode.significance > 1:
                rate = complex(mode.rate)
                frequency = rate.imag / math.tau, float(mode.omega_se) / math.tau
                decay = -rate.real, float(mode.growth_se), -rate.real / abs(rate)
                size = amplitude(mode, self.channels, mode.origin)
                found.append(
                    IntervalMode(None, None, self.start_s, self.end_s, *frequency, *decay, size, None)
                )
        return sorted(found, key=lambda mode: -mode.amplitude)

    def course(self, t: np.ndarray) -> np.ndarray:
        """The system's free run at these times, as (samples, channels)."""
        modes = self.fit.modes[: self.fit.count]
        exponents = (t[:, None] - self.end_s - modes["origin"]) * modes["rate"]
        waves = np.exp(np.minimum(exponents.real, math.log(HUGE)) + 1j * exponents.imag)
        return self.fit.centre[: self.channels] + (waves @ modes["weights"][:, : self.channels]).real


def modes(
    y: ArrayLike, t: ArrayLike | None = None, *, rate_hz: float = 30.0, noise_floor: float = 0.0
) -> list[IntervalMode]:
    """The modes of each interval of `y` (samples, channels), largest first.

    `t` is in seconds; without it the samples come at `rate_hz`. One with NaN or infinity in it is skipped.
    """
    found = intervals(y, t, rate_hz=rate_hz, noise_floor=noise_floor)
    return sorted((mode for each in found for mode in each.modes()), key=lambda mode: -mode.amplitude)


def intervals(
    y: ArrayLike, t: ArrayLike | None = None, *, rate_hz: float = 30.0, noise_floor: float = 0.0
) -> list[Interval]:
    """Cut where the live estimate would move b, join what is alike, and move each cut to its best place."""
    check_settings(zero_allowed=False, rate_hz=rate_hz)
    check_settings(zero_allowed=True, noise_floor=noise_floor)
    values, times = _checked(y, t, rate_hz)
    places = np.flatnonzero((np.abs(values) < HUGE).all(axis=1))
    if len(places) < MIN_SAMPLES:
        raise InputError(f"y must hold {MIN_SAMPLES} whole samples or more, not {len(places)}")
    series, found = _Series(values[places], times[places], noise_floor), list[Interval]()
    for b, end in pairwise([0, *series.changes(), len(places)]):
        if end - b >= MIN_SAMPLES:
            new = series.fitted(b, end)
            found[-1:] = series.settled(found[-1], new) if found else [new]
    return [each._replace(b=int(places[each.b]), e=int(places[each.e])) for each in found]


class _Series:
    def __init__(self, y: np.ndarray, t: np.ndarray, noise_floor: float) -> None:
        self._y, self._t, self._noise_floor = y, t, noise_floor
        self._period = float(np.median(np.diff(t)))
        self._window = round(
            np.clip(DEFAULTS["dynamics"]["window_s"] / self._period, SHORTEST_WINDOW, LONGEST_WINDOW)
        )

    def changes(self) -> list[int]:
        period = self._period
        settings = DEFAULTS["dynamics"] | {
            "window_s": self._window * period,
            "max_gap_s": LONGEST_GAP * period,
        }
        own = {"channels": self._y.shape[1], "noise_floor": self._noise_floor, "horizon_s": 0.0}
        bank = Bank([settings | own | {"highpass_hz": 0.0, "max_hz": 0.0}])
        sample, changed, cuts = bank.inputs[0], bank.signals["changed"], [self._t[0]]
        for place, time in enumerate(self._t.tolist()):
            sample[:] = self._y[place]
            bank.advance(place, time)
            if changed[0] > cuts[-1]:
                cuts.append(changed[0])
            elif changed[0] < cuts[-1]:  # b has moved back, so those were no changes
                cuts = [cut for cut in cuts if cut <= changed[0]]
                changed[0] = cuts[-1]
        return np.searchsorted(self._t, cuts[1:]).tolist()

    def fitted(self, b: int, end: int) -> Interval:
        """States span at most MOST_LAGS samples, so slow modes are first sought in means of several."""
        signals, channels = new_records(Signal, 1), self._y.shape[1]
        signal = signals[0]
        signal.channels, signal.most_modes, signal.due = channels, MAX_MODES, True
        signal.settings.window_s, signal.settings.noise_floor = math.inf, self._noise_floor
        history = np.zeros((VALUES + channels, end - b))
        history[TIMES], history[VALUES:] = self._t[b:end], self._y[b:end].T
        for stride in sorted({max((end - b) // (3 * MOST_LAGS), 1), 1}, reverse=True):
            signal.end = (end - b) // stride
            means = history[:, : signal.end * stride].reshape(len(history), -1, stride).mean(axis=2)
            refit(signals, np.ascontiguousarray(means[None]), STEPS)
        return Interval(b, end - 1, float(self._t[b]), float(self._t[end - 1]), channels, signal.fit)

    def settled(self, old: Interval, new: Interval) -> list[Interval]:
        """Two neighbours as one, or else with the best cut between them."""
        if new.b > old.e + 1 or new.start_s - old.end_s > LONGEST_GAP * old.fit.dt:
            return [old, new]
        both = self.fitted(old.b, new.e + 1)
        allowed = AS_WELL * (old.fit.residual + new.fit.residual) + TOLERANCE * min(
            old.fit.energy, new.fit.energy
        )
        if both.fit.residual <= allowed and len(both.modes()) >= both.fit.count - 1:
            return [both]
        for _ in range(SETTLING):
            first = max(new.b - self._window // 2, old.b + MIN_SAMPLES)
            near = slice(first, min(new.b + self._window // 2, new.e + 1 - MIN_SAMPLES))
            misses = [((each.course(self._t[near]) - self._y[near]) ** 2).sum(axis=1) for each in (old, new)]
            # From the present cut outwards, since a system that is run far back gives huge errors.
            gains, at = misses[1] - misses[0], new.b - first
            saved = [*-np.cumsum(gains[:at][::-1])[::-1], 0.0, *np.cumsum(gains[at:])]
            if (cut := first + int(np.argmax(saved))) == new.b:
                break
            old, new = self.fitted(old.b, cut), self.fitted(cut, new.e + 1)
        return [old, new]


def _checked(y: ArrayLike, t: ArrayLike | None, rate_hz: float) -> tuple[np.ndarray, np.ndarray]:
    values = np.atleast_1d(real_array("y", y))
    times = np.arange(len(values)) / rate_hz if t is None else real_array("t", t)
    if values.ndim == 1:
        values = values[:, None]
    if values.ndim != 2 or not 1 <= values.shape[1] <= MAX_CHANNELS:
        raise InputError(
            f"y must be (samples, channels) with 1 to {MAX_CHANNELS} channels, not {values.shape}"
        )
    if times.shape != (len(values),):
        raise InputError(f"t must hold a time for each of the {len(values)} samples, not {times.shape}")
    if not (np.isfinite(times).all() and (np.diff(times) > 0).all()):
        raise InputError("t must be finite and rise with each sample")
    return values, times
