"""A whole series as intervals [b, e], each of them a free response or a system under random force."""

import math
from collections.abc import Iterator
from itertools import groupby

import numpy as np
from numpy.typing import ArrayLike

from mien.stages.errors import InputError
from mien.stages.lds.checks import check_settings, real_array
from mien.stages.lds.identify.significance import MINOR
from mien.stages.lds.layout import HUGE, MAX_CHANNELS, MIN_SAMPLES
from mien.stages.lds.whole import free
from mien.stages.lds.whole.driven import ANY_HZ, Stretch, is_mostly_gaps
from mien.stages.lds.whole.errors import interval_of
from mien.stages.lds.whole.free import Response
from mien.stages.lds.whole.series import LONGEST_GAP, Interval, IntervalMode, TimeSeries

RESOLVED = 1 / 25  # of the noise floor: a tracker's own rounding makes modes under this
BLOWS = 20  # a force that amounts to so many is a steady random one

Limits = tuple[float, float]  # of a band, in Hz


def modes(
    y: ArrayLike,
    t: ArrayLike | None = None,
    *,
    rate_hz: float = 30.0,
    noise_floor: float = 0.0,
    band: Limits | None = None,
) -> list[IntervalMode]:
    """The modes of each interval of `y` (samples, channels), largest first.

    `t` is in seconds; without it the samples come at `rate_hz`. One with NaN or infinity in it is skipped.
    With `band`, only modes between those two frequencies are sought.
    """
    found = intervals(y, t, rate_hz=rate_hz, noise_floor=noise_floor, band=band)
    rows = (row for each in found for row in each.modes if row.amplitude > noise_floor / 2)
    return sorted(rows, key=lambda row: -row.amplitude)


def intervals(
    y: ArrayLike,
    t: ArrayLike | None = None,
    *,
    rate_hz: float = 30.0,
    noise_floor: float = 0.0,
    band: Limits | None = None,
) -> list[Interval]:
    """In order of time. One that spans those before it has the modes that show only in the whole of them.

    Motion under `noise_floor` starts no interval, but a mode in it is listed if it stands clear of the noise.
    """
    check_settings(zero_allowed=False, rate_hz=rate_hz)
    check_settings(zero_allowed=True, noise_floor=noise_floor)
    band = ANY_HZ if band is None else checked_band(band)
    values, times = _checked(y, t, rate_hz)
    places = np.flatnonzero((np.abs(values) < HUGE).all(axis=1))
    if len(places) < MIN_SAMPLES:
        raise InputError(f"y must hold {MIN_SAMPLES} whole samples or more, not {len(places)}")
    if band[0] >= (highest := 0.5 / np.median(np.diff(times))):
        raise InputError(f"band must begin under half the rate of the samples, which is {highest:.4g} Hz")
    period, found = float(np.median(np.diff(times[places]))), []
    for part in _records(places, times, period):
        samples = TimeSeries(values[part], times[part], period, noise_floor)
        for each in _split(samples, band):
            rows = (row for row in each.modes if band[0] <= row.frequency_hz <= band[1])
            moving = [row for row in rows if _is_motion(row, samples)]
            found.append(each._replace(b=int(part[each.b]), e=int(part[each.e]), modes=moving))
    return found


def _records(places: np.ndarray, times: np.ndarray, period: float) -> Iterator[np.ndarray]:
    """What is mostly gaps has no spectrum, so it is cut at the longest until each part has."""
    if len(places) < MIN_SAMPLES:
        return
    gaps = np.diff(times[places])
    cuts = np.flatnonzero(gaps > max(gaps.max() / 2, LONGEST_GAP * period)) + 1
    if len(cuts) and is_mostly_gaps(times[places]):
        for part in np.split(places, cuts):
            yield from _records(part, times, period)
    else:
        yield places


def _is_motion(row: IntervalMode, samples: TimeSeries) -> bool:
    """A codec's pattern of frames makes a still picture tremble with a period of two to four of them."""
    error = 3 * row.frequency_se + 1 / (math.tau * (row.end_s - row.start_s))
    offsets = [abs(row.frequency_hz - 1 / (frames * samples.period)) for frames in (2, 3, 4)]
    if offsets[0] < error + abs(row.decay_per_s) / 2:
        return False
    return row.amplitude > samples.noise_floor * (1 if min(offsets) < error else RESOLVED)


def _split(samples: TimeSeries, band: Limits) -> list[Interval]:
    whole = Stretch(samples, 0, len(samples.t), band)
    if _is_steadily_driven(whole, 2 * BLOWS):
        return whole.intervals()
    responses = [free.fitted(samples, 0, len(samples.t))]  # in a short record, a beat passes for a force
    if not free.as_one(responses[0], 1):
        if _is_steadily_driven(whole, BLOWS):
            return whole.intervals()
        cuts = free.changes(samples)
        if not free.as_one(responses[0], len(cuts) + 1):
            responses = free.pieces(samples, cuts) if cuts else responses
            if _is_struck_too_often(whole, responses):
                return whole.intervals()
            responses = free.joined(responses)
    return _with_driven_parts(responses, whole, band)


def _is_steadily_driven(stretch: Stretch, blows: int) -> bool:
    """A mode that mostly rests between its blows rings freely, however many they are."""
    return any(main.driven and main.blows > blows and main.presence > 1 / 3 for main in stretch.leaders)


def _is_struck_too_often(whole: Stretch, responses: list[Response]) -> bool:
    """Blows that come too often to leave clean responses between them are a random force too."""
    if not (any(main.driven for main in whole.leaders) and len(responses) > BLOWS // 4):
        return False
    unclean = sum(each.fit.energy for each in responses if each.misfit() > MINOR / 2)
    return unclean > MINOR * sum(each.fit.energy for each in responses)


def _with_driven_parts(responses: list[Response], whole: Stretch, band: Limits) -> list[Interval]:
    """A run of short responses may be one driven stretch, and a mode may show only in the whole record."""
    found = list[Interval]()
    for is_short, group in groupby(responses, lambda each: each.end - each.b < 2 * each.samples.window):
        run = list(group)
        if is_short and 1 < len(run) < len(responses):
            part = Stretch(run[0].samples, run[0].b, run[-1].end, band)
            if _is_steadily_driven(part, BLOWS):
                found += part.intervals()
                continue
        found += (_with_steady_rows(each, band) for each in run)

    rest, own_rows, barred = whole.interval(), [], set()
    for row in rest.modes:
        alike = [other for each in found for other in each.modes if _overlap(row, other)]
        if sum(map(_energy, alike)) < _energy(row) / 4 and (alike or _is_left(row, responses)):
            own_rows.append(row)
            barred.update(alike)
    found = [each._replace(modes=[row for row in each.modes if row not in barred]) for each in found]
    return [*found, rest._replace(modes=own_rows)] if own_rows else found


def _with_steady_rows(response: Response, band: Limits) -> Interval:
    """A free fit gives a driven mode the size of one moment, and may give it twice. The spectrum does not."""
    interval = interval_of(response)
    if not any(row.driven for row in interval.modes):
        return interval
    spectral = Stretch(response.samples, response.b, response.end, band).interval().modes

    def steady(row: IntervalMode) -> IntervalMode:
        alike = (other for other in spectral if row.driven and other.driven and _overlap(row, other))
        return min(alike, key=lambda other: abs(other.frequency_hz - row.frequency_hz), default=row)

    rows = dict.fromkeys(map(steady, interval.modes))
    return interval._replace(modes=sorted(rows, key=lambda row: -row.amplitude))


def _is_left(row: IntervalMode, responses: list[Response]) -> bool:
    """False if the free responses hold most of its peak, as when they are repeated at a steady pace."""
    if not any(len(each.clear) for each in responses):
        return True
    mean = responses[0].samples.y.mean(axis=0)
    seen = left = np.zeros(len(row.shape), complex)
    for each in responses:
        t, y = each.samples.t[each.b : each.end], each.samples.y[each.b : each.end]
        wave = np.exp(-1j * math.tau * row.frequency_hz * t)
        seen, left = seen + wave @ (y - mean), left + wave @ (y - each.course(t, each.clear))
    return bool(np.linalg.norm(left) > np.linalg.norm(seen) / 2)


def _overlap(one: IntervalMode, other: IntervalMode) -> bool:
    width = abs(one.decay_per_s) + abs(other.decay_per_s) + math.tau / (other.end_s - other.start_s)
    return math.tau * abs(one.frequency_hz - other.frequency_hz) < 2 * width and other.frequency_hz > 0


def _energy(row: IntervalMode) -> float:
    span, rate = row.end_s - row.start_s, 2 * abs(row.decay_per_s)
    return row.amplitude**2 * (span if row.driven or not rate else -math.expm1(-rate * span) / rate)


def checked_band(band: ArrayLike) -> Limits:
    limits = real_array("band", band)
    if limits.shape != (2,) or not 0 <= limits[0] < limits[1]:
        raise InputError(f"band must be two frequencies in Hz, the lower first and not under 0, not {band!r}")
    return float(limits[0]), float(limits[1])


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
