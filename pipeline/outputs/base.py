"""The interface of everything that takes finished packets."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Protocol

from mien.configs.schema import Config
from mien.pipeline.messages.layout import Layout
from mien.pipeline.messages.packet import Packet
from mien.pipeline.options import Sharing
from mien.pipeline.outputs.destination import Destination

if TYPE_CHECKING:
    from mien.stages.aam import Model


class Sink(Protocol):
    def write(self, packet: Packet) -> None:
        """Keep no `state`, since the caller of `track` may change it. The dashboard's sinks may."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class Stream:
    """What sinks may know of a run or a replay before its first packet."""

    config: Config
    layout: Layout
    model: "Model | None"
    slots: int  # at the start
    measure_rate: Callable[[], float | None]  # frames a second, if known. It may wait for a few frames
    input: str | None = None  # the path of the source, as it was given


class OptionalSink(Sink, Protocol):
    """A sink that an option names."""

    suffixes: ClassVar[tuple[str, ...]]  # if there are any, the option's values are paths with these suffixes

    def __init__(self, options: Sharing, stream: Stream, files: Mapping[Path, Destination]) -> None: ...
