"""What the dynamics stage says of a signal. The schema and CSV follow it, so it loads no kernel."""

from typing import Literal, NamedTuple, get_args

Flag = Literal["undetermined", "stable", "marginal", "unstable"]
FLAGS: tuple[Flag, ...] = get_args(Flag)
Reason = Literal["lost", "filling", "gaps", "sparse", "aliasing", "highpass", "no_rate"]
REASONS: tuple[Reason | None, ...] = (None, *get_args(Reason))
# Kernels hold both by their places.
UNDETERMINED, STABLE, MARGINAL, UNSTABLE = range(len(FLAGS))
NO_REASON, LOST, FILLING, GAPS, SPARSE, ALIASING, HIGHPASS, NO_RATE = range(len(REASONS))

LISTED_MODES = 4


class Mode(NamedTuple):
    """An eigenvalue of F, or a conjugate pair, in an engineer's terms."""

    frequency_hz: float
    decay_per_s: float
    damping_ratio: float
    amplitude: float
    decay_se: float
    driven: bool


class Estimate(NamedTuple):
    """What is known of a signal after a sample. Whatever is unknown is None."""

    b: int | None = None
    e: int | None = None
    state: list[float] | None = None
    prediction: list[float] | None = None
    flag: Flag = "undetermined"
    stable: bool | None = None
    unstable: bool | None = None
    radius: float | None = None
    radius_se: float | None = None
    gershgorin: float | None = None
    frequency_hz: float | None = None
    decay_per_s: float | None = None
    amplitude: float | None = None
    modes: list[Mode] | None = None
    reason: Reason | None = None
    damping_ratio: float | None = None
    decay_se: float | None = None
    driven: bool | None = None
