"""The sliding estimate for one series of the user's own."""

import math

import numpy as np
from numpy.typing import ArrayLike

from mien.configs import DEFAULTS
from mien.stages.errors import InputError
from mien.stages.estimate import Estimate, Mode
from mien.stages.lds.checks import check_settings, real_array
from mien.stages.lds.layout import MAX_CHANNELS, MIN_SAMPLES
from mien.stages.lds.live.bank import Bank
from mien.stages.lds.live.matrices import WindowModel
from mien.stages.lds.window.history import HIGHEST_CUTOFF

MAX_SAMPLES = 1_000_000
_DEFAULT = DEFAULTS["dynamics"]


class SlidingLDS:
    """Fits x_t = F x_(t-1) + g to a series since its last change, `window_s` ago at most, and flags it.

    `rate_hz` times the samples that come without a time of their own. The other arguments are those of
    the `[dynamics]` and `[signals.NAME]` tables of a config. By default `max_gap_s` is that of the
    config, or 3.5 samples if that is longer.
    """

    def __init__(
        self,
        channels: int,
        window_s: float = _DEFAULT["window_s"],
        rate_hz: float = 30.0,
        *,
        horizon_s: float = _DEFAULT["horizon_s"],
        max_gap_s: float | None = None,
        steady_change: float = _DEFAULT["steady_change"],
        noise_floor: float = 0.0,
        highpass_hz: float = 0.0,
        max_hz: float = 0.0,
    ) -> None:
        if not isinstance(channels, int | np.integer) or not 1 <= channels <= MAX_CHANNELS:
            raise InputError(f"channels must be a whole number from 1 to {MAX_CHANNELS}, not {channels!r}")
        check_settings(zero_allowed=False, window_s=window_s, rate_hz=rate_hz, steady_change=steady_change)
        if max_gap_s is None:
            max_gap_s = max(_DEFAULT["max_gap_s"], 3.5 / rate_hz)
        check_settings(zero_allowed=False, max_gap_s=max_gap_s)
        check_settings(
            zero_allowed=True, horizon_s=horizon_s, noise_floor=noise_floor, highpass_hz=highpass_hz
        )
        check_settings(zero_allowed=True, max_hz=max_hz)
        if not MIN_SAMPLES <= window_s * rate_hz <= MAX_SAMPLES:
            raise InputError(
                f"window_s x rate_hz must be {MIN_SAMPLES} to {MAX_SAMPLES}, not {window_s * rate_hz:g}"
            )
        if highpass_hz > HIGHEST_CUTOFF * rate_hz:
            raise InputError(f"highpass_hz must be at most {HIGHEST_CUTOFF} x rate_hz, not {highpass_hz:g}")
        settings = {
            "channels": int(channels),
            "window_s": window_s,
            "horizon_s": horizon_s,
            "max_gap_s": max_gap_s,
            "steady_change": steady_change,
            "noise_floor": noise_floor,
            "highpass_hz": highpass_hz,
            "max_hz": max_hz,
        }
        self._bank = Bank([settings])
        self._input = self._bank.inputs[0]
        self._period = 1 / rate_hz
        self._samples = 0
        self._t = -math.inf

    def update(self, y: ArrayLike, t: float | None = None) -> Estimate:
        """Take the next sample, at `t` seconds if given. One with NaN or infinity in it is skipped."""
        if t is None:
            t = self._t + self._period if self._samples else 0.0
        if not self._t < t < math.inf:
            raise InputError(f"t must be finite and rise with each sample, but {t} follows {self._t}")
        sample = real_array("y", y)
        if sample.size != self._input.size:
            raise InputError(f"y must hold {self._input.size} numbers, one a channel, not {sample.size}")
        self._input[:] = sample if sample.ndim == 1 else sample.ravel()
        self._t = float(t)
        self._samples += 1
        fields = self._bank.update(self._samples - 1, self._t)[0]
        if fields["modes"]:
            fields["modes"] = [Mode._make(mode.values()) for mode in fields["modes"]]
        return Estimate._make(fields.values())

    def restart(self) -> None:
        """Empty the window, as when the series is known to break."""
        self._bank.restart(0)

    @property
    def model(self) -> WindowModel | None:
        """F, g and the state of the last estimate, or None while it is undetermined."""
        return self._bank.model(0)
