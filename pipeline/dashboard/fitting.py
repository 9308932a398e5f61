"""The process that fits a whole recording as `mien modes` does, and writes what the page shows of it."""

import sys
from pathlib import Path

import numpy as np
import orjson

from mien.pipeline.dashboard.results import FIT, MODES, SHAPES
from mien.pipeline.messages.wire import Map
from mien.pipeline.net.kept_warnings import kept_warnings
from mien.pipeline.outputs.report.joint import JOINT, joint_of
from mien.pipeline.outputs.report.modes import all_modes, largest_swing, signals_of, write_csv, write_shapes
from mien.pipeline.outputs.report.series import Series, SignalSeries
from mien.pipeline.outputs.report.spectrum import power_density
from mien.stages.errors import InputError
from mien.stages.lds import IntervalMode

MOST_POINTS = 600  # of a spectrum


def fit(recording: Path, folder: Path) -> Map:
    """`main` is the index of the largest swing: of all boxes together, or else the one that a run names."""
    series = Series(recording)
    if not series.has_rate:
        return {"problem": "Modes need the rate that it was shot at. Give that with --fps."}
    with kept_warnings() as warnings:
        joint = joint_of(series)
    modes = all_modes(series, joint, None)
    write_csv(modes, folder / MODES)
    if joint:
        write_shapes(modes, joint, folder / SHAPES)
    spectra, main = [], None
    for slot, name, signal in [*([(None, JOINT, joint.signal)] if joint else []), *signals_of(series)]:
        if own := [mode for mode in modes if (mode.slot, mode.signal) == (slot, name)]:
            spectra.append({"slot": slot, "signal": name, **_spectrum(signal, own)})
            main = main or largest_swing(own, signal)
    return {
        "modes": [mode._asdict() | {"shape": [[z.real, z.imag] for z in mode.shape]} for mode in modes],
        "main": modes.index(main) if main else 0,
        "spectra": spectra,
        "places": joint and joint.places,
        "warnings": warnings,
    }


def _spectrum(signal: SignalSeries, modes: list[IntervalMode]) -> Map:
    """Up to well past the fastest mode. Of points that are merged the highest stays, to lose no peak."""
    hz, density = power_density(signal, modes)
    count = max(int(np.searchsorted(hz, 3 * max(mode.frequency_hz for mode in modes) or np.inf)), 16)
    groups = np.array_split(np.arange(len(hz))[:count], min(count, len(hz), MOST_POINTS))
    kept = [group[density[group].argmax()] for group in groups]
    return {"hz": hz[kept].tolist(), "density": density[kept].tolist()}


def _main(recording: Path, folder: Path) -> None:
    try:
        found = fit(recording, folder)
    except InputError as error:
        sys.exit(f"mien: error: {error}")
    (folder / FIT).write_bytes(orjson.dumps(found, option=orjson.OPT_SERIALIZE_NUMPY))


if __name__ == "__main__":
    _main(*map(Path, sys.argv[1:]))
