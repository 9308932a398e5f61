"""A signal's spectrum, as the report and the dashboard show it."""

import numpy as np

from mien.pipeline.outputs.report.series import SignalSeries
from mien.stages.lds import IntervalMode


def power_density(signal: SignalSeries, modes: list[IntervalMode]) -> tuple[np.ndarray, np.ndarray]:
    """Frequencies above 0, and Welch's estimate at each, summed over the channels."""
    from scipy.signal import welch

    values = signal.values()
    whole = np.isfinite(values).all(axis=1)
    t = np.asarray(signal.t)[whole]
    dt = max(float(np.median(np.diff(t))), np.ptp(t) / (4 * len(t)))
    even = np.array([np.interp(np.arange(t[0], t[-1], dt), t, channel) for channel in values[whole].T])
    # Averaging steadies a driven mode's peak, but would cut a free response's start off.
    is_driven = any(mode.driven for mode in modes)
    length, window = (even.shape[1] // 6, "hann") if is_driven else (even.shape[1], "boxcar")
    hz, density = welch(even, 1 / dt, window, nperseg=max(length, min(even.shape[1], 256)), detrend="linear")
    return hz[1:], density.sum(axis=0)[1:]
