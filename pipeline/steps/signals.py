"""The dynamics of one slot: reads the configured signals off each state, and estimates them."""

import math
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from mien.configs import DEFAULTS
from mien.configs.signals import MAX_GAP_S, MAX_WINDOW_S, Channel, DynamicsConfig, SignalConfig, parse_channel
from mien.pipeline.messages.channels import parts_of, read_channels
from mien.pipeline.messages.wire import Map
from mien.pipeline.steps.scene import Scene
from mien.stages.errors import InputError
from mien.stages.estimate import Estimate
from mien.stages.lds import WindowModel
from mien.stages.lds.layout import MIN_SAMPLES
from mien.stages.lds.live.bank import Bank
from mien.stages.lds.window.history import HIGHEST_CUTOFF


class Dynamics:
    """`points` and `modes` count the face model's landmarks and appearance parameters; None with no face.

    Whoever gives a `scene` updates it with each frame's states first.
    """

    def __init__(
        self,
        settings: DynamicsConfig,
        signals: Mapping[str, SignalConfig],
        points: int | None,
        modes: int | None,
        scene: Scene | None = None,
    ) -> None:
        self.channels: dict[str, list[str]] = {}
        self.left_out: list[str] = []  # signals of the user's own that need a face, in a run with none
        self.slots: dict[str, set[int]] = {}  # those that each signal across slots names
        self._scene, self._mm_per_pixel = scene or Scene(settings), settings.mm_per_pixel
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
            if signal.slots:
                self.slots[name] = signal.slots
            own = signal.model_dump(exclude_none=True)
            own["noise_floor"] = signal.noise_floor_at(self._mm_per_pixel)
            self._settings.append(settings.model_dump() | own | {"channels": len(sources)})
        self._bank = Bank(self._settings)
        self._tracks: dict[int, int] = {}

    def update(self, state: Map, reboxed: Collection[int] = (), is_repeat: bool = False) -> dict[str, Map]:
        """The `dynamics` map for a state that has its `frame`, `t`, `track`, `target` and `face`.

        `reboxed` has the slots whose boxes jump.
        """
        own = state.get("slot", 0)
        tracks = {each["slot"]: each["track"] for each in self._scene.states} if self.slots else {}
        tracks[own] = state["track"]
        if reboxed or tracks != self._tracks:
            self._restart(own, {slot for slot in tracks if tracks[slot] != self._tracks.get(slot)}, reboxed)
            self._tracks = tracks
        for inputs, values in zip(self._bank.inputs, self._samples(state), strict=True):
            inputs[:] = values if values and not is_repeat else math.nan
        estimates = self._bank.update(state["frame"], float(state["t"]))
        return dict(zip(self.channels, estimates, strict=True))

    def without_rate(self, state: Map) -> dict[str, Map]:
        """In place of `update`, where `t` is not in seconds: each signal's values, and no fit."""
        samples = (each if each and all(map(math.isfinite, each)) else None for each in self._samples(state))
        estimates = (Estimate(state=each, reason="no_rate")._asdict() for each in samples)
        return dict(zip(self.channels, estimates, strict=True))

    def _restart(self, own: int, new_tracks: set[int], reboxed: Collection[int]) -> None:
        for index, sources in enumerate(self._sources):
            if any(
                slot in new_tracks or (slot in reboxed and source.part in ("target", "pair"))
                for source in sources
                for slot in source.slots or (own,)
            ):
                self._bank.restart(index)

    def _samples(self, state: Map) -> Iterator[list[float] | None]:
        if self.slots or not self._scene.is_as_seen:
            return (self._scene.read(state, sources) for sources in self._sources)
        parts = parts_of(state)  # the same values, sooner
        return (read_channels(parts, sources) for sources in self._sources)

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
                "units": [source.unit_at(self._mm_per_pixel) for source in self._sources[index]],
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
