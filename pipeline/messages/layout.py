"""The shape of a run's states."""

from dataclasses import dataclass

from mien.configs.schema import Config
from mien.configs.signals import parse_channel
from mien.pipeline.messages.wire import Map


@dataclass(frozen=True)
class Layout:
    """The sizes of the lists in a run's states, known before its first frame."""

    points: int | None  # None without a face stage
    modes: int | None
    channels: dict[str, list[str]]
    scale_mm: float = 0.0  # a pixel, if signals of pixel channels are in mm

    def signals(self, config: Config) -> Map:
        """What is needed to read each signal's numbers, as `status` gives it."""
        common, described = config.dynamics, {}
        for name, channels in self.channels.items():
            own = config.signals[name]
            described[name] = {
                "channels": channels,
                "units": [parse_channel(each).unit_at(common.mm_per_pixel) for each in channels],
                "window_s": own.window_s or common.window_s,
                "horizon_s": common.horizon_s if own.horizon_s is None else own.horizon_s,
                "highpass_hz": own.highpass_hz,
            }
        return described
