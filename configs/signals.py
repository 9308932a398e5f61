"""The `[dynamics]` and `[signals.NAME]` tables, and the channels that a signal can hold."""

import re
from typing import Annotated, NamedTuple

from pydantic import Field, ValidationInfo, field_validator

from mien.configs.plane import Plane
from mien.configs.section import Section
from mien.stages.face_measures import MEASURES, NESTED

MAX_CHANNELS = 32
MAX_WINDOW_S, MAX_GAP_S = 120, 60

CENTRE = ("centre_x", "centre_y")
BOX_CHANNELS = {**dict.fromkeys((*CENTRE, "width", "height"), "px"), "angle": "deg"}
PAIR_CHANNELS = {**dict.fromkeys(("dx", "dy", "distance"), "px"), "angle": "deg"}
SLOT = "slot(0|[1-9][0-9]{0,5})"
EXTRA_NAME = re.compile(r"\w[\w .-]{0,63}")

Window = Annotated[float, Field(ge=0.25, le=MAX_WINDOW_S)]
Horizon = Annotated[float, Field(ge=0, le=2)]


class Channel(NamedTuple):
    """Where a channel's value is: under `path` in the `part` map of a state, or between a "pair" of boxes."""

    part: str
    path: tuple[str | int, ...]
    unit: str
    slots: tuple[int, ...] = ()  # those that it names

    @property
    def axis(self) -> int | None:
        """0 for a position across the picture and 1 for one down it."""
        if self.part == "face" and self.path[0] in ("points", "iris"):
            return int(self.path[-1])
        return CENTRE.index(str(self.path[0])) if self.part == "target" and self.path[0] in CENTRE else None

    def unit_at(self, mm_per_pixel: float) -> str:
        return "mm" if mm_per_pixel and self.unit == "px" else self.unit


def parse_channel(name: str) -> Channel:
    if match := re.fullmatch(rf"{SLOT}_{SLOT}\.(.*)", name):
        if match[3] not in PAIR_CHANNELS:
            raise ValueError(f"unknown channel {name!r}; two slots have {', '.join(PAIR_CHANNELS)}")
        if match[1] == match[2]:
            raise ValueError(f"channel {name!r} needs two different slots")
        return Channel("pair", (match[3],), PAIR_CHANNELS[match[3]], (int(match[1]), int(match[2])))
    if match := re.fullmatch(rf"{SLOT}\.(.*)", name):
        return _own_channel(match[2])._replace(slots=(int(match[1]),))
    return _own_channel(name)


def _own_channel(name: str) -> Channel:
    if (own := name.removeprefix("target.")) in BOX_CHANNELS:
        return Channel("target", (own,), BOX_CHANNELS[own])
    if name in MEASURES:
        return Channel("face", (name,), MEASURES[name].unit)
    if name in NESTED:
        return Channel("face", *NESTED[name])
    if name.startswith("extra.") and EXTRA_NAME.fullmatch(own := name.removeprefix("extra.")):
        return Channel("extra", (own,), "")
    if match := re.fullmatch(r"point([0-9]+)_([xy])", name):
        return Channel("face", ("points", int(match[1]), "xy".index(match[2])), "px")
    if match := re.fullmatch(r"(appearance|visible)([0-9]+)", name):
        return Channel("face", (match[1], int(match[2])), "d" if match[1] == "appearance" else "ratio")
    allowed = ", ".join([*BOX_CHANNELS, *MEASURES, *NESTED])
    raise ValueError(
        f"unknown channel {name!r}; use {allowed}, pointN_x, pointN_y, visibleN, appearanceN or extra.NAME, "
        "any of them after slotN., or slotN_slotM.dx, .dy, .distance or .angle"
    )


class DynamicsConfig(Section):
    window_s: Window
    horizon_s: Horizon
    max_gap_s: float = Field(gt=0, le=MAX_GAP_S)
    steady_change: float = Field(gt=0, le=10)
    scale_mm: float = Field(ge=0, le=1e9)
    plane: list[float]

    @property
    def mm_per_pixel(self) -> float:
        """By the scale, or in the middle of the plane. 0 if signals are in pixels."""
        return Plane(self.plane).mm_per_pixel if self.plane else self.scale_mm

    @field_validator("plane")
    @classmethod
    def _is_a_rectangle(cls, numbers: list[float], others: ValidationInfo) -> list[float]:
        if numbers:
            Plane(numbers)
            if others.data.get("scale_mm"):
                raise ValueError("give a plane or a scale, not both: each sets the millimetres")
        return numbers


class SignalConfig(Section):
    channels: list[str] = Field(min_length=1, max_length=MAX_CHANNELS)
    enabled: bool = True
    noise_floor: float = Field(default=0.0, ge=0)
    highpass_hz: float = Field(default=0.0, ge=0, le=1000)
    max_hz: float = Field(default=0.0, ge=0, le=5000)
    window_s: Window | None = None
    horizon_s: Horizon | None = None

    @property
    def slots(self) -> set[int]:
        """Those that its channels name. With any, it is fitted once, for slot 0."""
        return {slot for name in self.channels for slot in parse_channel(name).slots}

    def noise_floor_at(self, mm_per_pixel: float) -> float:
        """It is given in pixels whatever the scale, since a tracker's noise is."""
        in_pixels = all(parse_channel(name).unit == "px" for name in self.channels)
        return self.noise_floor * mm_per_pixel if mm_per_pixel and in_pixels else self.noise_floor

    @field_validator("channels")
    @classmethod
    def _known_and_distinct(cls, names: list[str]) -> list[str]:
        for name in names:
            parse_channel(name)
            if names.count(name) > 1:
                raise ValueError(f"channel {name!r} is listed twice")
        return names
