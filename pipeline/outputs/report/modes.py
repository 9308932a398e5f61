"""The modes of a run's signals, as rows, as a table and in a sentence."""

import csv
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mien.pipeline.outputs.report.series import Series, SignalSeries
from mien.stages.lds import IntervalMode
from mien.stages.lds.layout import MIN_SAMPLES
from mien.stages.lds.whole.intervals import Interval, intervals


def intervals_of(signal: SignalSeries) -> list[Interval]:
    """Leaves out samples for which the frame rate was too low, since their modes would be false."""
    if not signal.channels:
        return []
    values = np.column_stack(signal.channels)
    values[np.asarray(signal.is_false) > 0] = np.nan
    if np.isfinite(values[:, 0]).sum() < MIN_SAMPLES:
        return []
    return intervals(values, signal.t, noise_floor=signal.noise_floor)


def modes_by_signal(series: Series) -> Iterator[list[IntervalMode]]:
    """Each in order of time, and within an interval largest first."""
    for (_, index), slot in series.slots.items():
        for name, signal in slot.signals.items():
            found = (mode for interval in intervals_of(signal) for mode in interval.modes())
            yield [mode._replace(slot=index, signal=name, unit=signal.unit) for mode in found]


def describe(mode: IntervalMode) -> str:
    if not mode.frequency_hz:
        return f"decay {mode.decay_per_s:.3g}/s"
    return f"{mode.frequency_hz:.4g} Hz, damping ratio {mode.damping_ratio:.2g}"


def main_mode(series: Series) -> str | None:
    """The largest oscillation of the first signal that has one, since signals differ in their units."""
    for modes in modes_by_signal(series):
        if swings := [mode for mode in modes if mode.frequency_hz]:
            mode = max(swings, key=lambda mode: mode.amplitude)
            where = f"{mode.signal} in slot {mode.slot}" if len(series.slots) > 1 else mode.signal
            size = f"{mode.amplitude:.3g} {mode.unit}".strip()
            when = f"from {mode.start_s:.1f} to {mode.end_s:.1f} s"
            return f"main mode of {where}: {describe(mode)}, {size}, {when}"
    return None


def as_table(modes: list[IntervalMode]) -> str:
    styles = ("d", "", ".2f", ".2f", ".5g", ".2g", ".4g", ".2g", ".3g", ".4g", "")
    rows = [list(IntervalMode._fields), *(list(map(format, mode, styles)) for mode in modes)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.rjust, row, widths)) for row in rows)


def write_csv(modes: list[IntervalMode], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([IntervalMode._fields, *modes])
