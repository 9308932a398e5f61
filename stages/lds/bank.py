"""Several signals that share a clock, and the memory that their kernel works in."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mien.stages.errors import InputError
from mien.stages.estimate import FLAGS, Estimate
from mien.stages.lds.history import PREDICTION, STATE, VALUES, VECTORS
from mien.stages.lds.motion import STABLE, UNDETERMINED, UNSTABLE
from mien.stages.lds.step import SETTINGS, SIGNAL, step
from mien.stages.lds.system import System
from mien.stages.lds.window_fit import EXTRA_ROWS, IMAGINARY, MAX_LAGS, REAL, G, X, lag_count


class WindowModel(NamedTuple):
    """The system fitted to a window. `x` stacks the channels at each of `lags` steps of `dt_s` ago."""

    system: System
    x: np.ndarray
    lags: list[int]
    dt_s: float
    eigenvalues: np.ndarray


class Bank:
    """`settings` holds, for each signal, its number of `channels` and every key of SETTINGS."""

    def __init__(self, settings: Sequence[dict[str, Any]]) -> None:
        for signal in settings:
            if signal["horizon_s"] > signal["window_s"]:
                raise InputError(
                    "horizon_s of {horizon_s:g} must not exceed window_s of {window_s:g}".format_map(signal)
                )
        self._signals = np.zeros(len(settings), SIGNAL)
        for key in ["channels", *SETTINGS]:
            self._signals[key] = [signal[key] for signal in settings]
        self._channels = [signal["channels"] for signal in settings]
        self._signals["lag_count"] = [lag_count(channels) for channels in self._channels]
        widest = max(self._channels, default=1)
        largest = max((channels * lag_count(channels) for channels in self._channels), default=1)
        self._histories = np.zeros((len(settings), VALUES + widest, 128))
        self._vectors = np.zeros((len(settings), VECTORS, widest))
        self._lags = np.zeros((len(settings), MAX_LAGS), np.int64)
        self._models = np.zeros((len(settings), largest + EXTRA_ROWS, largest))
        self._outputs = self._vectors[:, : PREDICTION + 1]
        #: For each signal, the array to write its next sample to. NaN marks it as missing.
        self.inputs = [self._vectors[s, STATE, :channels] for s, channels in enumerate(self._channels)]

    def restart(self, signal: int) -> None:
        self._signals["count"][signal] = 0

    def update(self, frame: int, t: float) -> list[dict[str, Any]]:
        """Take in `inputs` as the samples at time `t`, which must be later than the last.

        Returns the fields of each signal's Estimate, in order.
        """
        if step(self._signals, self._histories, self._vectors, self._lags, self._models, frame, t):
            self._histories = np.concatenate([self._histories, np.zeros_like(self._histories)], axis=2)
        return list(map(_fields, self._signals.tolist(), self._outputs.tolist()))

    def model(self, signal: int) -> WindowModel | None:
        record = self._signals[signal]
        if record["flag"] == UNDETERMINED:
            return None
        lags = self._lags[signal, : record["lag_count"]].tolist()
        n = self._channels[signal] * len(lags)
        rows = self._models[signal, :, :n].copy()
        system = System(rows[:n], rows[G])
        # The solver's order turns on rounding, and so would differ between processors.
        eigenvalues = np.sort(rows[REAL] + 1j * rows[IMAGINARY])[::-1]
        return WindowModel(system, rows[X], lags, float(record["dt"]), eigenvalues)


def _fields(record: Any, vectors: list[list[float]]) -> dict[str, Any]:
    b, e, flag, channels, _, count, radius, radius_se, gershgorin, frequency, decay, amplitude = record[:12]
    if not count:
        return Estimate()._asdict()
    state, prediction = vectors
    present = state[0] == state[0]  # only NaN differs from itself
    if flag == UNDETERMINED:
        return Estimate(b, e, state[:channels] if present else None)._asdict()
    return {
        "b": b,
        "e": e,
        "state": state[:channels] if present else None,
        "prediction": prediction[:channels] if present else None,
        "flag": FLAGS[flag],
        "stable": flag == STABLE,
        "unstable": flag == UNSTABLE,
        "radius": radius,
        "radius_se": radius_se if radius_se == radius_se else None,
        "gershgorin": gershgorin,
        "frequency_hz": frequency if frequency == frequency else None,
        "decay_per_s": decay if decay == decay else None,
        "amplitude": amplitude,
    }
