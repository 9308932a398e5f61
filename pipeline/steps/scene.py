"""Channels as they are in the scene: without the camera's motion, in millimetres, and between two boxes."""

import cmath
import math
from collections.abc import Sequence

from mien.configs.plane import Plane
from mien.configs.signals import Channel, DynamicsConfig
from mien.pipeline.messages.channels import parts_of, read_channels, value_at
from mien.pipeline.messages.targets import centre_of, references_in
from mien.pipeline.messages.wire import Map
from mien.pipeline.steps.camera_motion import CameraMotion, unwrapped

NOWHERE = complex(math.nan, math.nan)


class Scene:
    """One serves all slots, from one `follow` to the next. Points are complex, x + iy; NaN is unknown."""

    def __init__(self, settings: DynamicsConfig, origins: Sequence[Sequence[float]] = ()) -> None:
        self._plane = Plane(settings.plane) if settings.plane else None
        self._scale = settings.scale_mm or 1.0
        self.is_in_mm = bool(settings.mm_per_pixel)
        self._pixel = 1.0, 1.0  # across and down, in the first frame's
        self._camera = CameraMotion(origins if self._plane else ())
        self._has_references = self._is_reference_lost = False
        self._angles: dict[tuple[int, ...], float] = {}  # the last of each pair of slots
        self.states: Sequence[Map] = ()

    def resize(self, pixel: tuple[float, float] | None) -> None:
        """A pixel is now so many of the first frame's, across and down. None if that is not known."""
        if self.is_in_mm:
            self._pixel = pixel or (math.nan, math.nan)
        else:
            self._camera = CameraMotion()

    def update(self, states: Sequence[Map]) -> None:
        self.states = states
        if references := references_in(states[0]):
            across, down = self._pixel
            self._has_references = True
            self._is_reference_lost = math.isnan(across) or not all(each["found"] for each in references)
            if not self._is_reference_lost:
                factors = {"x": across, "y": down, "w": across, "h": down}
                self._camera.update(
                    [box | {key: box[key] * by for key, by in factors.items()} for box in references]
                )

    def read(self, state: Map, channels: list[Channel]) -> list[float] | None:
        """A signal's values, or None if any is unknown. Channels that name no slot are those of `state`."""
        values = [self._value(state, channel) for channel in channels]
        return values if all(map(math.isfinite, values)) else None

    @property
    def is_as_seen(self) -> bool:
        """Whether every channel of one slot is just as its state has it."""
        return not (self.is_in_mm or self._has_references)

    def _value(self, state: Map, channel: Channel) -> float:
        if any(slot >= len(self.states) for slot in channel.slots):
            return math.nan
        if channel.part == "pair":
            return self._between(channel)
        state = self.states[channel.slots[0]] if channel.slots else state
        parts, name = parts_of(state), channel.path[0]
        if not (seen := read_channels(parts, [channel])):
            return math.nan
        if (axis := channel.axis) is not None:
            is_box = channel.part == "target"
            point = (
                centre_of(state["target"]) if is_box else complex(*value_at(parts["face"], channel.path[:-1]))
            )
            place = self._place(point)
            return place.imag if axis else place.real
        if channel.part == "target" and channel.unit == "px":
            centre, half = centre_of(state["target"]), seen[0] / 2 * (1 if name == "width" else 1j)
            return abs(self._place(centre + half) - self._place(centre - half))
        if (channel.part, name) in (("target", "angle"), ("face", "roll")):
            return math.nan if self._is_reference_lost else seen[0] - math.degrees(self._camera.roll)
        return seen[0]

    def _place(self, point: complex) -> complex:
        if self._is_reference_lost:
            return NOWHERE
        point = self._camera.undo(complex(point.real * self._pixel[0], point.imag * self._pixel[1]))
        return self._plane.to_mm(point) if self._plane else point * self._scale

    def _between(self, channel: Channel) -> float:
        boxes = (self.states[slot]["target"] for slot in channel.slots)
        first, second = (self._place(centre_of(box)) if box["found"] else NOWHERE for box in boxes)
        line = second - first
        if channel.path[0] != "angle":
            return {"dx": line.real, "dy": line.imag, "distance": abs(line)}[str(channel.path[0])]
        if not abs(line) > 0:
            return math.nan
        angle = self._angles[channel.slots] = unwrapped(cmath.phase(line), self._angles.get(channel.slots, 0))
        return math.degrees(angle)
