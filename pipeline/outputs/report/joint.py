"""The centres of several boxes as one signal, whose modes then have shapes."""

from array import array
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mien.configs.signals import CENTRE
from mien.pipeline.messages.notices import log
from mien.pipeline.outputs.report.series import Series, SignalSeries

JOINT = "joint"


class Joint(NamedTuple):
    signal: SignalSeries
    places: list[tuple[int, str]]  # the slot and the name of each channel
    boxes: dict[int, tuple[float, float, float, float]]  # each slot's first, in pixels


def joint_of(series: Series) -> Joint | None:
    """None without two boxes. A sample needs all of them, so one that is mostly lost is left out."""
    camera, parts, boxes = next(iter(series.slots), ("",))[0], {}, {}
    for (own_camera, index), slot in series.slots.items():
        signal = slot.signals.get("target")
        if own_camera != camera or slot.has_face or not (signal and signal.channels and slot.first_box):
            continue
        if 2 * np.isfinite(signal.channels[0]).sum() > len(signal.t):
            parts[index], boxes[index] = signal, slot.first_box
        elif len(series.slots) > 2:
            log.warning("slot %d is lost in most frames, so the joint fit leaves it out", index)
    if len(parts) < 2:
        return None
    first = min(parts.values(), key=lambda signal: len(signal.t))
    times, channels, places = np.asarray(first.t), list["array[float]"](), list[tuple[int, str]]()
    residues = []
    for index, signal in parts.items():
        at = np.minimum(np.searchsorted(signal.t, times), len(signal.t) - 1)
        values = np.where((np.asarray(signal.t)[at] == times)[:, None], signal.values()[at], np.nan)
        for number, (name, column) in enumerate(zip(signal.names or CENTRE, values.T, strict=False)):
            if name in CENTRE:
                channels.append(array("d", column.tobytes()))
                places.append((index, name))
                residues.append(signal.residues[number] if signal.residues else [])
    joined = replace(first, channels=channels, names=None, residues=residues)
    return Joint(joined, places, boxes) if places else None
