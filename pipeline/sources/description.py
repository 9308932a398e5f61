"""What ImageJ or OME-XML says of a TIFF stack in its description tag."""

import math
import re
from collections.abc import Mapping
from typing import NamedTuple

# Units by how their names start, as in "s", "sec" and "seconds".
SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60.0, "h": 3600.0}


class Description(NamedTuple):
    pages: float = 0  # if it states how many
    interval_s: float = 0  # likewise, between two frames
    is_series: bool = True  # whether its pages run along one axis alone, which is then taken for time


def read_description(text: str) -> Description:
    if text.startswith("ImageJ="):
        stated = dict(re.findall(r"^(\w+)=(.*)$", text, re.M))
        channels, slices, frames = (_number(stated, key, 1) for key in ("channels", "slices", "frames"))
        interval_s = _number(stated, "finterval", 0) * _seconds(stated.get("tunit", "s"))
        return Description(
            _number(stated, "images", 0), interval_s, channels <= 1 and min(slices, frames) <= 1
        )
    if pixels := re.search(r"<(?:\w+:)?Pixels\s.*", text, re.S):
        # The first of each attribute is that of the first image. Its pages may lie in several files.
        stated = dict(reversed(re.findall(r'(\w+)="([^"]*)"', pixels[0])))
        channels, slices, frames = (_number(stated, key, 1) for key in ("SizeC", "SizeZ", "SizeT"))
        interval_s = _number(stated, "TimeIncrement", 0) * _seconds(stated.get("TimeIncrementUnit", "s"))
        is_one_picture = channels <= _number(stated, "SamplesPerPixel", 1)  # RGB counts as three channels
        return Description(0, interval_s, is_one_picture and min(slices, frames) <= 1)
    return Description()


def _number(stated: Mapping[str, str], key: str, unstated: float) -> float:
    try:
        value = float(stated[key])
    except (KeyError, ValueError):
        return unstated
    return value if 0 < value < math.inf else unstated


def _seconds(unit: str) -> float:
    """In one of this unit, or 0 if it is no unit of time."""
    spelt = re.sub(r"^(µ|μ|\\u00b5|âµ)", "u", unit.strip().lower())  # ImageJ escapes µ; Pillow reads Latin-1
    return next((seconds for start, seconds in SECONDS.items() if spelt.startswith(start)), 0.0)
