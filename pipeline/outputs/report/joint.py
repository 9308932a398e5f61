"""The centres of several boxes as one signal, whose modes then have shapes."""

from array import array
from collections.abc import Sequence
from dataclasses import replace
from math import isclose, isfinite, nan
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
    slots = {index: slot for (own_camera, index), slot in series.slots.items() if own_camera == camera}
    frames = max((len(slot.t) for slot in slots.values()), default=0)
    for index, slot in slots.items():
        signal = slot.signals.get("target")
        if slot.has_face or not (signal and signal.channels and slot.first_box):
            continue
        if 2 * slot.target_lost.count(0) > frames:
            parts[index], boxes[index] = signal, slot.first_box
        elif len(slots) > 2:
            log.warning("slot %d is lost in most frames, so the joint fit leaves it out", index)
    if len(parts) < 2:
        return None
    first = min(parts.values(), key=lambda signal: len(signal.t))
    times, channels, places = np.asarray(first.t), list["array[float]"](), list[tuple[int, str]]()
    residues = []
    for index, signal in parts.items():
        at = np.minimum(np.searchsorted(signal.t, times), len(signal.t) - 1)
        values = np.where((np.asarray(signal.t)[at] == times)[:, None], signal.values()[at], np.nan)
        names = signal.names or _names_by_value(signal, boxes[index])
        for number, (name, column) in enumerate(zip(names, values.T, strict=False)):
            if name in CENTRE:
                channels.append(array("d", column.tobytes()))
                places.append((index, name))
                residues.append(signal.residues[number] if signal.residues else [])
    joined = replace(first, channels=channels, names=None, residues=residues)
    return Joint(joined, places, boxes) if places else None


def _names_by_value(signal: SignalSeries, box: tuple[float, float, float, float]) -> Sequence[str]:
    """A `.jsonl` names no channels. Values in pixels tell; two or more in mm are taken to begin as usual."""
    x, y, w, h = box
    known = dict(zip((*CENTRE, "width", "height"), (x + w / 2, y + h / 2, w, h), strict=True))
    names = []
    for channel in signal.channels:
        first = next(filter(isfinite, channel), nan)
        names.append(name := next((each for each, value in known.items() if isclose(value, first)), ""))
        known.pop(name, None)
    return names if any(names) or len(names) < 2 else CENTRE
