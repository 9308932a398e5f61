"""What the kernels keep of a signal and of its fitted system."""

import math

import numpy as np

from mien.stages.estimate import LISTED_MODES
from mien.stages.kernels.records import Record, array, doubles

MAX_CHANNELS = 64
LIVE_MODES, MAX_MODES = LISTED_MODES + 1, 16 + 1  # of a window and of a whole record, with one for a drift
MIN_SAMPLES = 12  # the fewest in which lags and pairs of states can tell an oscillation from noise
HUGE = 1e30  # larger values would overflow the sums, so they count as missing
EXACT = 1e-9  # of the motion's variance: the least noise, since rounding is no signal
TOLERANCE = 3e-3  # and the share that any real system leaves unexplained, since none is quite linear
# The chance that a likelihood-ratio test passes wrongly in one window. At 4 s, that is 0.3 times an hour.
FALSE_ALARM = 1 / 3000
THRESHOLD = -2 * math.log(FALSE_ALARM)  # on twice the log likelihood ratio, by Chernoff's bound
MOVES = 6  # that the forecast regresses on
GUESSES = 3  # that it blends with holding


class Component(Record):
    """One mode of F: a real eigenvalue or a conjugate pair, exp(rate x dt).

    It moves each channel by the real part of weight x exp(rate x (t - origin)).
    """

    rate: complex  # growth a second + 2 pi i x frequency
    origin: float  # the end of the interval at which it is largest, so that no power overflows
    growth_se: float
    omega_se: float  # of the rate's imaginary part
    energy: float  # the sum of its squares over the interval
    own_energy: float  # the part of that which no other mode could take over
    noise: float  # the variance of what the fit leaves, near this mode's frequency
    life: float  # seconds of the interval for which it is within LIFE e-foldings of its largest
    significance: float  # `own_energy` over what noise and irregular motion could explain; over 1 is clear
    growth_evidence: float  # twice the log likelihood ratio against every system that does not grow
    driven: bool  # a random force keeps it going
    is_tracked: bool  # its weights come from the last samples, since it has no one free run
    weights: np.ndarray = array(np.complex128, MAX_CHANNELS)


class Fit(Record):
    """The system of one interval in modal form. Its times count from the interval's last sample."""

    count: int  # of modes
    samples: int  # 0 while the interval is too short to fit, when the modes are those of the last one
    span: float
    dt: float
    energy: float  # the sum of squares about the mean
    residual: float  # and what the modes leave of it
    noise: float  # the variance of a channel's residual
    white: float  # and that of the white noise in a channel
    resting: bool
    centre: np.ndarray = doubles(MAX_CHANNELS)
    modes: np.ndarray = array(Component, MAX_MODES)


class Remembered(Record):
    """A resonance of the last several windows. Its fields are a Component's."""

    rate: complex
    growth_se: float
    growth_evidence: float
    driven: bool
    force: float  # its variance, and its `tilt`, as in `noise.likelihood`
    tilt: float
    is_forced: bool  # a free response fits it clearly worse
    span: float
    frame: int  # the first that it was fitted to
    direction: np.ndarray = doubles(MAX_CHANNELS)


class Memory(Record):
    first: int  # its place in the history
    surveyed: float  # when
    count: int
    modes: np.ndarray = array(Remembered, LISTED_MODES)
    asked: Remembered  # working space


class Settings(Record):
    window_s: float
    horizon_s: float
    max_gap_s: float
    steady_change: float
    noise_floor: float
    highpass_hz: float
    max_hz: float


class Cusum(Record):
    """How well F has been predicting, since the interval began."""

    seen: int  # samples predicted
    usual_miss: float  # the running mean of the squared error
    doubt: float  # the cumulative sum that detects a change
    doubted: int  # samples since it left zero


class Verdict(Record):
    flag: int
    suggested: int  # by the last fit
    since: float  # the time from which the fits have suggested that


class Forecaster(Record):
    sums: np.ndarray = doubles(MOVES + 1, MOVES + 1)  # products of past moves and of the move that followed
    losses: np.ndarray = doubles(GUESSES + 1)  # recent errors of each guess, and then of holding


class Signal(Record):
    channels: int
    most_modes: int
    settings: Settings

    # Places in the history: the window is [oldest, end), and the interval [b, e] is [first, end).
    oldest: int
    first: int
    end: int
    started: float  # the time of the track's first sample, or NaN before it
    called: float  # the time of the last frame, with a sample or without
    pauses: int  # frames in a row that came more than max_gap_s after the one before
    period: float  # of the latest frames
    reason: int  # why there is no estimate
    due: bool  # for a new fit
    sections: np.ndarray = doubles(2, 3, MAX_CHANNELS)  # the high-pass filter's outputs

    fit: Fit
    fitted: float  # the time of its last sample
    unfitted: int  # samples since then
    changed: float  # the time at which the system last changed
    other: Fit  # of the interval's last third, or of the whole window
    rival: Fit  # working space
    memory: Memory
    system: Fit  # what is published: `fit`, with random force allowed for
    since_frame: int  # the first frame behind the numbers that came from the memory, or -1

    cusum: Cusum
    verdict: Verdict
    forecaster: Forecaster


class Result(Record):
    """The numbers of an Estimate. NaN is nil."""

    b: int
    e: int
    flag: int
    reason: int
    radius: float
    radius_se: float
    gershgorin: float
    listed: int  # modes
    headed: bool  # whether the first of them is the main motion, and so gives `frequency_hz`
    resting: bool
