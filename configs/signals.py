"""The `[dynamics]` and `[signals.NAME]` tables, and the channels that a signal can hold."""

import re
from typing import Annotated, NamedTuple

from pydantic import Field, field_validator

from mien.configs.section import Section
from mien.stages.face_measures import MEASURES, NESTED

MAX_CHANNELS = 32
MAX_WINDOW_S, MAX_GAP_S = 120, 60

CENTRE = ("centre_x", "centre_y")
BOX_CHANNELS = {**dict.fromkeys((*CENTRE, "width", "height"), "px"), "angle": "deg"}
EXTRA_NAME = re.compile(r"\w[\w .-]{0,63}")

Window = Annotated[float, Field(ge=0.25, le=MAX_WINDOW_S)]
Horizon = Annotated[float, Field(ge=0, le=2)]


class Channel(NamedTuple):
    """Where a channel's value is: under `path` in the `part` map of a state."""

    part: str
    path: tuple[str | int, ...]
    unit: str

    @property
    def axis(self) -> int | None:
        """0 for a position across the picture and 1 for one down it."""
        if self.part == "face" and self.path[0] in ("points", "iris"):
            return int(self.path[-1])
        return CENTRE.index(str(self.path[0])) if self.part == "target" and self.path[0] in CENTRE else None

    def unit_at(self, scale_mm: float) -> str:
        return "mm" if scale_mm and self.unit == "px" else self.unit


def parse_channel(name: str) -> Channel:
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
        f"unknown channel {name!r}; use {allowed}, pointN_x, pointN_y, visibleN, appearanceN or extra.NAME"
    )


class DynamicsConfig(Section):
    window_s: Window
    horizon_s: Horizon
    max_gap_s: float = Field(gt=0, le=MAX_GAP_S)
    steady_change: float = Field(gt=0, le=10)
    scale_mm: float = Field(ge=0, le=1e9)


class SignalConfig(Section):
    channels: list[str] = Field(min_length=1, max_length=MAX_CHANNELS)
    enabled: bool = True
    noise_floor: float = Field(default=0.0, ge=0)
    highpass_hz: float = Field(default=0.0, ge=0, le=1000)
    max_hz: float = Field(default=0.0, ge=0, le=5000)
    window_s: Window | None = None
    horizon_s: Horizon | None = None

    def noise_floor_at(self, scale_mm: float) -> float:
        """It is given in pixels whatever the scale, since a tracker's noise is."""
        in_pixels = all(parse_channel(name).unit == "px" for name in self.channels)
        return self.noise_floor * scale_mm if scale_mm and in_pixels else self.noise_floor

    @field_validator("channels")
    @classmethod
    def _known_and_distinct(cls, names: list[str]) -> list[str]:
        for name in names:
            parse_channel(name)
            if names.count(name) > 1:
                raise ValueError(f"channel {name!r} is listed twice")
        return names
