"""The dynamics of one slot: reads the configured signals off each state, and estimates them."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from mien.configs import DEFAULTS
from mien.configs.signals import MAX_GAP_S, MAX_WINDOW_S, Channel, DynamicsConfig, SignalConfig, parse_channel
from mien.pipeline.messages.channels import box_channels, parts_of, read_channels
from mien.stages.errors import InputError
from mien.stages.estimate import Estimate
from mien.stages.lds import WindowModel
from mien.stages.lds.layout import MIN_SAMPLES
from mien.stages.lds.live.bank import Bank
from mien.stages.lds.window.history import HIGHEST_CUTOFF


class Dynamics:
    """`points` and `modes` count the face model's landmarks and appearance parameters; None with no face."""

    def __init__(
        self,
        settings: DynamicsConfig,
        signals: Mapping[str, SignalConfig],
        points: int | None,
        modes: int | None,
    ) -> None:
        self.channels: dict[str, list[str]] = {}
        self.left_out: list[str] = []  # signals of the user's own that need a face, in a run with none
        self._scale_mm = settings.scale_mm
        self.is_scaled = bool(settings.scale_mm)
        # What a pixel measures across and down, in the signals' unit.
        self._pixel = (self._scale_mm or 1.0,) * 2
        self._origin: tuple[float, float] | None = None  # the reference's first centre, in that unit
        self._sources: list[list[Channel]] = []
        self._settings: list[dict[str, Any]] = []
        for name, signal in signals.items():
            sources = [parse_channel(channel) for channel in signal.channels]
            if not signal.enabled:
                continue
            if points is None and any(source.part == "face" for source in sources):
                if signal.channels != DEFAULTS["signals"].get(name, {}).get("channels"):
                    self.left_out.append(name)
                continue
            _check_model_has(name, sources, {"points": points, "visible": points, "appearance": modes})
            self.channels[name] = list(signal.channels)
            self._sources.append(sources)
            own = signal.model_dump(exclude_none=True)
            own["noise_floor"] = signal.noise_floor_at(settings.scale_mm)
            self._settings.append(settings.model_dump() | own | {"channels": len(sources)})
        self._bank = Bank(self._settings)
        self._track: int | None = None

    def resize(self, pixel: tuple[float, float] | None) -> None:
        """A pixel is now so many of the first frame's, across and down. None if that is not known."""
        if self._scale_mm:
            across, down = pixel or (math.nan, math.nan)
            self._pixel = across * self._scale_mm, down * self._scale_mm
        else:
            self._origin = None

    def update(
        self, state: Mapping[str, Any], box_jumped: bool = False, is_repeat: bool = False
    ) -> dict[str, dict[str, Any]]:
        """The `dynamics` map for a state that has its `frame`, `t`, `track`, `target` and `face`."""
        new_track, self._track = state["track"] != self._track, state["track"]
        for index, (sources, values) in enumerate(zip(self._sources, self._samples(state), strict=True)):
            if new_track or (box_jumped and any(source.part == "target" for source in sources)):
                self._bank.restart(index)
            self._bank.inputs[index][:] = values if values and not is_repeat else math.nan
        estimates = self._bank.update(state["frame"], float(state["t"]))
        return dict(zip(self.channels, estimates, strict=True))

    def without_rate(self, state: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
        """In place of `update`, where `t` is not in seconds: each signal's values, and no fit."""
        samples = (each if each and all(map(math.isfinite, each)) else None for each in self._samples(state))
        estimates = (Estimate(state=each, reason="no_rate")._asdict() for each in samples)
        return dict(zip(self.channels, estimates, strict=True))

    def _samples(self, state: Mapping[str, Any]) -> Iterator[list[float] | None]:
        parts, shift = parts_of(state), self._shift(state.get("reference"))
        for sources in self._sources:
            values = read_channels(parts, sources)
            if values and (shift or self._scale_mm):
                values = [self._in_scene(*each, shift) for each in zip(values, sources, strict=True)]
            yield values

    def _shift(self, reference: Mapping[str, Any] | None) -> tuple[float, float] | None:
        """How far the reference has moved: NaN while it is lost, and None in a run without one."""
        if not reference:
            return None
        if not reference["found"] or math.isnan(self._pixel[0]):
            return math.nan, math.nan
        box = box_channels(reference)
        x, y = box["centre_x"] * self._pixel[0], box["centre_y"] * self._pixel[1]
        self._origin = self._origin or (x, y)
        return x - self._origin[0], y - self._origin[1]

    def _in_scene(self, value: float, channel: Channel, shift: tuple[float, float] | None) -> float:
        if channel.unit == "px":
            value *= self._pixel[channel.axis or 0]
        return value - shift[channel.axis] if shift and channel.axis is not None else value

    def remedy(self, signal: str, reason: str) -> str:
        """What to change, for a reason that will not pass by itself."""
        index = list(self.channels).index(signal)
        settings, period = self._settings[index], float(self._bank.signals[index].period)
        rate = f"{1 / period:.3g} frames a second"
        if reason == "aliasing":
            return f"{rate} cannot carry its max_hz of {settings['max_hz']:g}; film faster, or lower that"
        if reason == "highpass":
            return f"at {rate}, set its highpass_hz under {HIGHEST_CUTOFF / period:.3g}, or film faster"
        # So many samples make a window that can tell several modes apart.
        window_s = max(settings["window_s"], min(math.ceil(4 * MIN_SAMPLES * period), MAX_WINDOW_S))
        gap_s = max(settings["max_gap_s"], min(math.ceil(3 * period), MAX_GAP_S))
        return (
            f"at {rate}, set max_gap_s = {gap_s:g} in the config's [dynamics], "
            f"and window_s = {window_s:g} in its [signals.{signal}]"
        )

    def models(self) -> dict[str, dict[str, Any] | None]:
        """Each signal's map for the `lds` topic as of the last update, or None with no estimate."""
        maps: dict[str, dict[str, Any] | None] = {}
        for index, (name, channels) in enumerate(self.channels.items()):
            model = self._bank.model(index)
            maps[name] = model and {
                "channels": list(channels),
                "units": [source.unit_at(self._scale_mm) for source in self._sources[index]],
                "horizon_s": self._settings[index]["horizon_s"],
                **_plain(model),
            }
        return maps


def _check_model_has(signal: str, sources: list[Channel], sizes: dict[str, int | None]) -> None:
    for source in sources:
        if source.part == "face" and source.path[0] in sizes:
            kind, index = str(source.path[0]), int(source.path[1])
            size = sizes[kind] or 0
            if index >= size:
                what = "appearance component" if kind == "appearance" else "landmark"
                raise InputError(
                    f"signals.{signal} uses {what} {index}, but the face model has {size}, counted from 0"
                )


def _plain(model: WindowModel) -> dict[str, Any]:
    centres, radii = model.system.discs
    return {
        "lags": model.lags,
        "dt_s": model.dt_s,
        "x": model.x.tolist(),
        "F": model.system.F.tolist(),
        "g": model.system.g.tolist(),
        "eigenvalues": {"re": model.eigenvalues.real.tolist(), "im": model.eigenvalues.imag.tolist()},
        "gershgorin": {
            "centres": centres.tolist(),
            "radii": radii.tolist(),
            "bound": model.system.gershgorin,
        },
    }
