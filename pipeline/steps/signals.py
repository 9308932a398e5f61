"""The dynamics of one slot: reads the configured signals off each state, and estimates them."""

import math
from collections.abc import Mapping
from typing import Any

from mien.configs.signals import Channel, DynamicsConfig, SignalConfig, parse_channel
from mien.stages.errors import InputError
from mien.stages.lds import WindowModel
from mien.stages.lds.bank import Bank


class Dynamics:
    """`points` and `modes` are the face model's landmarks and components of d, or None with no face."""

    def __init__(
        self,
        settings: DynamicsConfig,
        signals: Mapping[str, SignalConfig],
        points: int | None,
        modes: int | None,
    ) -> None:
        self.channels: dict[str, list[str]] = {}
        self._sources: list[list[Channel]] = []
        self._settings: list[dict[str, Any]] = []
        for name, signal in signals.items():
            sources = [parse_channel(channel) for channel in signal.channels]
            if not signal.enabled or (points is None and any(source.part == "face" for source in sources)):
                continue
            _check_model_has(name, sources, {"points": points, "appearance": modes})
            self.channels[name] = list(signal.channels)
            self._sources.append(sources)
            own = signal.model_dump(exclude_none=True)
            self._settings.append(settings.model_dump() | own | {"channels": len(sources)})
        self._bank = Bank(self._settings)
        self._track: int | None = None

    def update(self, state: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
        """The `dynamics` map for a state that has its `frame`, `t`, `track`, `target` and `face`."""
        target, face = state["target"], state["face"]
        parts = {"target": _box_channels(target) if target["found"] else None}
        parts["extra"] = state.get("extra")
        parts["face"] = face if face and face["found"] else None
        new_track, self._track = state["track"] != self._track, state["track"]
        for index, sources in enumerate(self._sources):
            values = _read(parts, sources)
            if new_track or values is None:
                self._bank.restart(index)
            self._bank.inputs[index][:] = values or math.nan
        estimates = self._bank.update(state["frame"], float(state["t"]))
        return dict(zip(self.channels, estimates, strict=True))

    def models(self) -> dict[str, dict[str, Any] | None]:
        """Each signal's map for the `lds` topic as of the last update, or None with no estimate."""
        maps: dict[str, dict[str, Any] | None] = {}
        for index, (name, channels) in enumerate(self.channels.items()):
            model = self._bank.model(index)
            maps[name] = model and {
                "channels": list(channels),
                "units": [source.unit for source in self._sources[index]],
                "horizon_s": self._settings[index]["horizon_s"],
                **_plain(model),
            }
        return maps


def _check_model_has(signal: str, sources: list[Channel], sizes: dict[str, int | None]) -> None:
    for source in sources:
        if len(source.path) > 1:
            kind, index = str(source.path[0]), int(source.path[1])
            size = sizes[kind] or 0
            if index >= size:
                what = "landmark" if kind == "points" else "appearance component"
                raise InputError(
                    f"signals.{signal} uses {what} {index}, but the face model has {size}, counted from 0"
                )


def _box_channels(box: Mapping[str, float]) -> dict[str, float]:
    x, y, w, h = box["x"], box["y"], box["w"], box["h"]
    return {"centre_x": x + w / 2, "centre_y": y + h / 2, "width": w, "height": h}


def _read(parts: Mapping[str, Any], sources: list[Channel]) -> list[float] | None:
    """A signal's values, or None if any is unknown."""
    values = []
    for part, path, _ in sources:
        value = parts[part]
        for key in path:
            value = value.get(key) if isinstance(value, dict) else value and value[key]
        if value is None:
            return None
        values.append(value)
    return values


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
