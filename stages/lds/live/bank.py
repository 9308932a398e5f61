"""Several signals that share a clock, and the memory that their kernel works in."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mien.stages.errors import InputError
from mien.stages.estimate import FLAGS, LOST, REASONS, STABLE, UNDETERMINED, UNSTABLE, Estimate, Mode
from mien.stages.kernels.records import new_records
from mien.stages.lds.layout import GUESSES, LIVE_MODES, MAX_MODES, Result, Settings, Signal
from mien.stages.lds.live.matrices import WindowModel, window_model
from mien.stages.lds.live.step import STATE, STEPS, refit, report, take
from mien.stages.lds.window.history import VALUES

_NO_MODE: dict[str, float | None] = dict.fromkeys(Mode._fields)
_REST = _NO_MODE | {"amplitude": 0.0}


class Bank:
    """`settings` holds, for each signal, its number of `channels` and every field of Settings."""

    def __init__(self, settings: Sequence[dict[str, Any]]) -> None:
        for signal in settings:
            if signal["horizon_s"] > signal["window_s"]:
                raise InputError(
                    "horizon_s of {horizon_s:g} must not exceed window_s of {window_s:g}".format_map(signal)
                )
        count, self._channels = len(settings), [signal["channels"] for signal in settings]
        #: What the kernel keeps of each signal.
        self.signals = new_records(Signal, count)
        self.signals["channels"], self.signals["most_modes"] = self._channels, LIVE_MODES
        self.signals["started"] = self.signals["called"] = math.nan
        for key in Settings.__annotations__:
            self.signals["settings"][key] = [signal[key] for signal in settings]
        widest = max(self._channels, default=1)
        self._histories = np.zeros((count, VALUES + widest * (1 + GUESSES), 256))
        self._vectors = np.zeros((count, 2, widest))
        self._results = new_records(Result, count)
        self._listed = np.zeros((count, MAX_MODES, len(Mode._fields)))
        #: For each signal, the array to write its next sample to. NaN marks it as missing.
        self.inputs = [self._vectors[s, STATE, :channels] for s, channels in enumerate(self._channels)]

    def restart(self, signal: int) -> None:
        """Forget the past, as for a new track."""
        record = self.signals[signal]
        record.oldest = record.first = record.end = 0
        record.started = math.nan

    def advance(self, frame: int, t: float) -> None:
        """Take in `inputs` as the samples at time `t`, which must be later than the last."""
        if take(self.signals, self._histories, self._vectors, frame, t):
            refit(self.signals, self._histories, STEPS)
        if report(self.signals, self._histories, self._vectors, self._results, self._listed):
            self._histories = np.concatenate([self._histories, np.zeros_like(self._histories)], axis=2)

    def update(self, frame: int, t: float) -> list[dict[str, Any]]:
        """`advance`, and return the fields of each signal's Estimate, in order and as plain data."""
        self.advance(frame, t)
        return list(
            map(_fields, self._channels, self._results.tolist(), self._vectors.tolist(), self._listed)
        )

    def model(self, signal: int) -> WindowModel | None:
        if self._results["flag"][signal] == UNDETERMINED:
            return None
        return window_model(self.signals, self._histories, signal)


def _fields(channels: int, result: Any, vectors: list[list[float]], listed: np.ndarray) -> dict[str, Any]:
    b, e, flag, reason, radius, radius_se, gershgorin, count, headed, resting = result
    if reason == LOST:
        return Estimate(reason=REASONS[LOST])._asdict()
    state, prediction = vectors
    present = state[0] == state[0]  # only NaN differs from itself
    if flag == UNDETERMINED:
        return Estimate(b, e, state[:channels] if present else None, reason=REASONS[reason])._asdict()
    modes = [dict(zip(Mode._fields, mode, strict=True)) for mode in listed[:count].tolist()] if count else []
    for mode in modes:
        mode["driven"] = mode["driven"] > 0
    main = modes[0] if headed else _REST if resting else _NO_MODE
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
        "frequency_hz": main["frequency_hz"],
        "decay_per_s": main["decay_per_s"],
        "amplitude": main["amplitude"],
        "modes": modes,
        "reason": None,
        "damping_ratio": main["damping_ratio"],
        "decay_se": main["decay_se"],
        "driven": main["driven"],
    }
