"""The modes of a run's signals, as rows, as a table and in a sentence."""

import cmath
import csv
import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mien.pipeline.outputs.report.camera_residue import beyond_residues
from mien.pipeline.outputs.report.joint import JOINT, Joint
from mien.pipeline.outputs.report.series import Series, SignalSeries
from mien.stages.lds import IntervalMode
from mien.stages.lds.layout import MIN_SAMPLES
from mien.stages.lds.whole.intervals import Limits, intervals
from mien.stages.lds.whole.series import Interval

COLUMNS = [name for name in IntervalMode._fields if name != "shape"]
SHAPE_COLUMNS = ("start_s", "frequency_hz", "slot", "channel", "amplitude", "phase_deg")


def intervals_of(signal: SignalSeries, band: Limits | None = None) -> list[Interval]:
    values = signal.values()
    if np.isfinite(values).all(axis=1).sum() < MIN_SAMPLES or not signal.channels:
        return []
    found = intervals(values, signal.t, noise_floor=signal.noise_floor, band=band)
    return [each._replace(modes=beyond_residues(each.modes, signal.residues, signal.pixel)) for each in found]


def modes_of(
    signal: SignalSeries, slot: int | None, name: str, band: Limits | None = None
) -> list[IntervalMode]:
    """In order of time, and within an interval largest first."""
    rows = (row for interval in intervals_of(signal, band) for row in interval.modes)
    named = (row._replace(slot=slot, signal=name, unit=signal.unit) for row in rows)
    return sorted(named, key=lambda row: row.start_s)


def all_modes(series: Series, joint: Joint | None, band: Limits | None) -> list[IntervalMode]:
    """Of each slot's signals, and then of all boxes together."""
    found = [row for slot, name, signal in signals_of(series) for row in modes_of(signal, slot, name, band)]
    return found + (modes_of(joint.signal, None, JOINT, band) if joint else [])


def signals_of(series: Series) -> Iterator[tuple[int, str, SignalSeries]]:
    """With several cameras in one file, as `mien listen` may write, a name ends with its camera's."""
    has_several = len({camera for camera, _ in series.slots}) > 1
    for (camera, index), slot in series.slots.items():
        for name, signal in slot.signals.items():
            yield index, f"{name}@{camera}" if has_several else name, signal


def describe(mode: IntervalMode) -> str:
    if not mode.frequency_hz:
        return f"decay {mode.decay_per_s:.3g}/s"
    return f"{mode.frequency_hz:.4g} Hz, damping ratio {mode.damping_ratio:.2g}" + ", driven" * mode.driven


def largest_swing(modes: list[IntervalMode], signal: SignalSeries) -> IntervalMode | None:
    """Of the signal's oscillations that are over its noise floor."""
    swings = (mode for mode in modes if mode.frequency_hz and mode.amplitude > signal.noise_floor / 2)
    return max(swings, key=lambda mode: mode.amplitude, default=None)


def main_mode(series: Series) -> str | None:
    """The largest oscillation of the first signal that has one over its noise floor, since units differ."""
    for slot, name, signal in signals_of(series):
        if mode := largest_swing(modes_of(signal, slot, name), signal):
            where = f"{name} in slot {slot}" if len(series.slots) > 1 else name
            size = f"{mode.amplitude:.3g} {mode.unit}".strip()
            when = f"from {mode.start_s:.1f} to {mode.end_s:.1f} s"
            return f"main mode of {where}: {describe(mode)}, {size}, {when}"
    return None


def _cells(mode: IntervalMode) -> list[object]:
    return ["" if mode.slot is None else mode.slot, *mode[1 : len(COLUMNS) - 1], int(mode.driven)]


def as_table(modes: list[IntervalMode]) -> str:
    styles = ("", "", ".2f", ".2f", ".5g", ".2g", ".4g", ".2g", ".3g", ".4g", "", "")
    rows = [COLUMNS, *(list(map(format, _cells(mode), styles)) for mode in modes)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.rjust, row, widths)) for row in rows)


def write_csv(modes: list[IntervalMode], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([COLUMNS, *map(_cells, modes)])


def write_shapes(modes: list[IntervalMode], joint: Joint, path: Path) -> None:
    """A row for each joint mode, box and channel. The largest of a mode has amplitude 1 and phase 0."""
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(SHAPE_COLUMNS)
        for mode in (each for each in modes if each.slot is None):
            for place, value in zip(joint.places, mode.shape, strict=True):
                table.writerow(
                    (mode.start_s, mode.frequency_hz, *place, abs(value), math.degrees(cmath.phase(value)))
                )
