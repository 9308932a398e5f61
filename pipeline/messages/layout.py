"""The shape of a run's states."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Layout:
    """The sizes of the lists in a run's states, known before its first frame."""

    points: int | None  # None without a face stage
    modes: int | None
    channels: dict[str, list[str]]
    scale_mm: float = 0.0  # a pixel, if signals of pixel channels are in mm
