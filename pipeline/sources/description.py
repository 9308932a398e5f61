"""What ImageJ or OME-XML says of a TIFF stack in its description tag."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple
from xml.etree import ElementTree

# Units by how their names start, as in "s", "sec" and "seconds".
SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60.0, "h": 3600.0}


class Description(NamedTuple):
    pages: int = 0  # if it states how many
    interval_s: float = 0  # likewise, between two frames
    times_s: tuple[float, ...] = ()  # measured, from this file's first frame on. They may cover later files
    is_series: bool = True  # whether its pages run along one axis alone, which is then taken for time
    positions: int = 1  # of the microscope's stage, each a scene of its own, in this file
    all_positions: int = 1  # in all the files of its acquisition
    display: tuple[float, float] | None = None  # the values that are shown as black and as white


def of_imagej(stated: Mapping[str, Any]) -> Description:
    channels, slices, frames = (_number(stated, key, 1) for key in ("channels", "slices", "frames"))
    black, white = stated.get("min"), stated.get("max")
    is_range = (
        isinstance(black, int | float) and isinstance(white, int | float) and 0 < white - black < math.inf
    )
    return Description(
        pages=int(_number(stated, "images", 0)),
        interval_s=_number(stated, "finterval", 0) * _seconds(str(stated.get("tunit", "s"))),
        is_series=channels <= 1 and min(slices, frames) <= 1,
        display=(stated["min"], stated["max"]) if is_range else None,
    )


def of_ome(xml: str, file_name: str) -> Description | None:
    """None if it describes no pixels, as where that is left to another file."""
    try:
        root = ElementTree.fromstring(xml)
    except ElementTree.ParseError:
        return None

    def is_here(block: ElementTree.Element) -> bool:
        file = block.find("{*}UUID")
        return file is None or file.text == root.get("UUID", "?") or file.get("FileName") == file_name

    if not (images := root.findall("{*}Image/{*}Pixels")):
        return None
    blocks = {each: each.findall("{*}TiffData") for each in images}
    here = [each for each in images if not blocks[each] or any(map(is_here, blocks[each]))] or images
    pixels, stated = here[0], here[0].attrib
    channels, slices, frames = (_number(stated, key, 1) for key in ("SizeC", "SizeZ", "SizeT"))
    samples = max(
        (_number(each.attrib, "SamplesPerPixel", 1) for each in pixels.iterfind("{*}Channel")), default=1
    )
    first = min((_number(each.attrib, "FirstT", 0) for each in blocks[pixels] if is_here(each)), default=0)
    times = _plane_times(pixels, int(first))
    interval_s = _number(stated, "TimeIncrement", 0) * _seconds(stated.get("TimeIncrementUnit", "s"))
    if times and times[-1] > 0:  # TimeIncrement is only what was asked for
        interval_s = times[-1] / (len(times) - 1)
    return Description(
        interval_s=interval_s,
        times_s=tuple(times) if all(one < other for one, other in pairwise(times)) else (),
        is_series=channels <= samples and min(slices, frames) <= 1,  # RGB counts as three channels
        positions=len(here),
        all_positions=len(images),
    )


def _plane_times(pixels: ElementTree.Element, first: int) -> list[float]:
    """Seconds since time point `first`, for as long as each has its own."""
    stated = {}
    for plane in pixels.iterfind("{*}Plane"):
        with suppress(KeyError, ValueError):
            seconds = float(plane.attrib["DeltaT"]) * _seconds(plane.get("DeltaTUnit", "s"))
            stated[int(plane.attrib["TheT"])] = seconds
    times: list[float] = []
    while math.isfinite(seconds := stated.get(first + len(times), math.nan)):
        times.append(seconds - stated[first])
    return times


def _number(stated: Mapping[str, Any], key: str, unstated: float) -> float:
    try:
        value = float(stated[key])
    except (KeyError, ValueError):
        return unstated
    return value if 0 < value < math.inf else unstated


def _seconds(unit: str) -> float:
    """In one of this unit, or 0 if it is no unit of time."""
    spelt = re.sub(r"^(µ|μ|\\u00b5)", "u", unit.strip().lower())  # ImageJ escapes µ
    return next((seconds for start, seconds in SECONDS.items() if spelt.startswith(start)), 0.0)
