"""A record as free responses: intervals [b, e], each with its own system."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mien.configs import DEFAULTS
from mien.stages.kernels.records import new_records
from mien.stages.lds.identify.significance import SURE_CYCLES
from mien.stages.lds.identify.subspace import MOST_LAGS
from mien.stages.lds.identify.variable_projection import CONVERGING
from mien.stages.lds.layout import HUGE, LIVE_MODES, MAX_MODES, MIN_SAMPLES, TOLERANCE, Fit, Signal
from mien.stages.lds.live.bank import Bank
from mien.stages.lds.live.step import refit
from mien.stages.lds.whole.series import LONGEST_GAP, TimeSeries
from mien.stages.lds.window.change import AS_WELL
from mien.stages.lds.window.history import TIMES, VALUES


class Response(NamedTuple):
    """The free response that was fitted to the samples from `b` up to `end`."""

    samples: TimeSeries
    b: int
    end: int
    fit: Fit

    @property
    def clear(self) -> np.recarray:
        """At half the frame rate the samples fall on one phase of a swing, and say nothing of its size."""
        modes = self.fit.modes[: self.fit.count]
        beats = (math.pi / self.fit.dt - modes["rate"].imag) * modes["life"] / math.tau
        return modes[(modes["significance"] > 1) & (beats > SURE_CYCLES)].view(np.recarray)

    def course(self, t: np.ndarray, modes: np.ndarray | None = None) -> np.ndarray:
        """At these times, as (samples, channels). By default it is of all its modes."""
        modes, channels = (
            self.fit.modes[: self.fit.count] if modes is None else modes,
            self.samples.y.shape[1],
        )
        exponents = (t[:, None] - self.samples.t[self.end - 1] - modes["origin"]) * modes["rate"]
        waves = np.exp(np.minimum(exponents.real, math.log(HUGE)) + 1j * exponents.imag)
        return self.fit.centre[:channels] + (waves @ modes["weights"][:, :channels]).real

    def residual(self) -> np.ndarray:
        return self.samples.y[self.b : self.end] - self.course(self.samples.t[self.b : self.end])

    def misfit(self) -> float:
        """The share of the motion that is neither a clear mode, nor drift, nor white noise."""
        white = (
            2 * np.median(np.square(np.abs(np.fft.rfft(self.residual(), axis=0))), axis=0).sum() / math.log(4)
        )
        modes = self.fit.modes[: self.fit.count]
        is_irregular = (modes["significance"] <= 1) & (modes["rate"].imag * self.fit.span > math.tau)
        return float(self.fit.residual - AS_WELL * white + modes["energy"][is_irregular].sum()) / (
            self.fit.energy + 1e-300
        )


def fitted(samples: TimeSeries, b: int, end: int, start: Fit | None = None) -> Response:
    """States span at most MOST_LAGS samples, so slow modes are first sought in means of several."""
    signals, channels = new_records(Signal, 1), samples.y.shape[1]
    signal = signals[0]
    signal.channels, signal.most_modes, signal.due = channels, LIVE_MODES, True
    signal.settings.window_s, signal.settings.noise_floor = math.inf, samples.noise_floor
    history = np.zeros((VALUES + channels, end - b))
    history[TIMES], history[VALUES:] = samples.t[b:end], samples.y[b:end].T
    strides = sorted({max((end - b) // (3 * MOST_LAGS), 1), 1}, reverse=True)
    if start is not None:
        signal.fit, strides = start, [1]
    for stride in strides:
        signal.end = (end - b) // stride
        means = history[:, : signal.end * stride].reshape(len(history), -1, stride).mean(axis=2)
        refit(signals, np.ascontiguousarray(means[None]), CONVERGING)
    response = Response(samples, b, end, signal.fit)
    # More room would let irregular motion pass for modes, so it is given only while clear ones fill it.
    while start is None and signal.most_modes < MAX_MODES and len(response.clear) >= 0.7 * signal.most_modes:
        signal.most_modes = min(2 * signal.most_modes, MAX_MODES)
        refit(signals, history.reshape(1, *history.shape), CONVERGING)
    return response


def changes(samples: TimeSeries) -> list[int]:
    """The places at which the live estimate would move b."""
    period = samples.period
    settings = DEFAULTS["dynamics"] | {"window_s": samples.window * period, "max_gap_s": LONGEST_GAP * period}
    own = {"channels": samples.y.shape[1], "noise_floor": samples.noise_floor, "horizon_s": 0.0}
    bank = Bank([settings | own | {"highpass_hz": 0.0, "max_hz": 0.0}])
    sample, changed, cuts = bank.inputs[0], bank.signals["changed"], [samples.t[0]]
    for place, time in enumerate(samples.t.tolist()):
        sample[:] = samples.y[place]
        bank.advance(place, time)
        if changed[0] > cuts[-1]:
            cuts.append(changed[0])
        elif changed[0] < cuts[-1]:  # b has moved back, so those were no changes
            while cuts[-1] > changed[0]:
                cuts.pop()
            changed[0] = cuts[-1]
    return np.searchsorted(samples.t, cuts[1:]).tolist()


def pieces(samples: TimeSeries, cuts: list[int]) -> list[Response]:
    return [
        fitted(samples, b, end) for b, end in pairwise([0, *cuts, len(samples.t)]) if end - b >= MIN_SAMPLES
    ]


def as_one(whole: Response, count: int) -> bool:
    """Whether one system does as well as so many pieces, each of which is allowed some misfit."""
    is_unbroken = np.diff(whole.samples.t).max() <= LONGEST_GAP * whole.samples.period
    is_clear = len(whole.clear) >= max(whole.fit.count - 1, 1)
    return bool(is_unbroken and is_clear and whole.misfit() < min(count, LONGEST_GAP) * TOLERANCE)


def joined(responses: list[Response]) -> list[Response]:
    """Join neighbours that are alike, and move each other cut to its best place. By halves, to save time."""
    if len(responses) < 2:
        return responses
    earlier, later = joined(responses[: len(responses) // 2]), joined(responses[len(responses) // 2 :])
    return [*earlier[:-1], *_settled(earlier[-1], later[0]), *later[1:]]


def _settled(old: Response, new: Response) -> list[Response]:
    samples, t = old.samples, old.samples.t
    if new.b > old.end or t[new.b] - t[old.end - 1] > LONGEST_GAP * samples.period:
        return [old, new]
    both = fitted(samples, old.b, new.end)
    allowed = AS_WELL * (old.fit.residual + new.fit.residual) + TOLERANCE * min(
        old.fit.energy, new.fit.energy
    )
    if both.fit.residual <= allowed and len(both.clear) >= both.fit.count - 1:
        return [both]
    for _ in range(4):
        first = max(new.b - samples.window // 2, old.b + MIN_SAMPLES)
        near = slice(first, min(new.b + samples.window // 2, new.end - MIN_SAMPLES))
        misses = [((each.course(t[near]) - samples.y[near]) ** 2).sum(axis=1) for each in (old, new)]
        # From the present cut outwards, since a system that is run far back gives huge errors.
        gains, at = misses[1] - misses[0], new.b - first
        saved = [*-np.cumsum(gains[:at][::-1])[::-1], 0.0, *np.cumsum(gains[at:])]
        if (cut := first + int(np.argmax(saved))) == new.b:
            break
        old, new = fitted(samples, old.b, cut), fitted(samples, cut, new.end)
    return [old, new]
