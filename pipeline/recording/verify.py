"""Recomputes a recording from its frames, and finds the first message that differs."""

import math
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from mien.pipeline.options import Options
from mien.pipeline.packet import Packet
from mien.pipeline.recording.header import model_sha256, this_machine
from mien.pipeline.recording.reader import RecordedSource, Recording
from mien.pipeline.run import Run
from mien.pipeline.sources.base import CutShort
from mien.pipeline.wire import Map, Message
from mien.stages.errors import InputError

# Across machines a number may differ by this much, in its own unit, plus this share of its size.
TOLERANCE = 0.05
UNCOMPUTED_EVENTS = ("source_lost", "source_back")


class Verification:
    """Iterating yields each recomputed packet that agrees, and raises InputError at the first other."""

    def __init__(self, path: Path) -> None:
        self._recording = Recording(path)
        header = self._recording.header
        if header.model_sha256 and header.model_sha256 != model_sha256(header.files):
            raise InputError(
                f"{path} was made with another release's face model; verify it with that release"
            )
        self.tolerance = 0 if header.machine == this_machine() else TOLERANCE

    def __iter__(self) -> Iterator[Packet]:
        recording = self._recording
        with tempfile.TemporaryDirectory() as folder, closing(recording.packets()) as packets:
            options = Options(config=recording.header.unpacked_config(Path(folder)))
            run = Run(RecordedSource(recording.path), options, every_topic=True)
            with closing(run), closing(iter(run)) as recomputed:
                # The run goes first, so that it is the one to report a cut.
                for ours, theirs in zip(_with_frames(recomputed), _with_frames(packets), strict=True):
                    if difference := self._compare(theirs, ours):
                        raise InputError(
                            f"{recording.path} differs at frame {ours.states[0]['frame']}, {difference}"
                        )
                    yield ours

    def _compare(self, recorded: Packet, recomputed: Packet) -> str | None:
        theirs, ours = _computed(recorded.messages), _computed(recomputed.messages)
        for topic in theirs | ours:
            # Messages of a topic are numbered only where a frame has several.
            pair = [each.get(topic, []) for each in (theirs, ours)]
            one, other = (each[0] for each in pair) if all(len(each) == 1 for each in pair) else pair
            if difference := first_difference(one, other, self.tolerance):
                return f"topic {topic}, field {difference.lstrip('.')}"
        return None


def first_difference(recorded: Any, recomputed: Any, tolerance: float) -> str | None:
    """The path to the first value that differs, with both values. Fields added since the recording pass."""
    if recorded == recomputed:
        return None
    parts: Iterable[tuple[str, Any, Any]]
    if isinstance(recorded, dict) and isinstance(recomputed, dict):
        parts = ((f".{key}", value, recomputed.get(key)) for key, value in recorded.items())
    elif isinstance(recorded, list) and isinstance(recomputed, list) and len(recorded) == len(recomputed):
        parts = ((f"[{index}]", *pair) for index, pair in enumerate(zip(recorded, recomputed, strict=True)))
    else:
        are_floats = isinstance(recorded, float) and isinstance(recomputed, float)
        if are_floats and math.isclose(recorded, recomputed, rel_tol=0, abs_tol=tolerance):
            return None
        return f": recorded {recorded!r:.100}, recomputed {recomputed!r:.100}"
    for step, one, other in parts:
        if difference := first_difference(one, other, tolerance):
            return step + difference
    return None


def _with_frames(packets: Iterable[Packet]) -> Iterator[Packet]:
    with suppress(CutShort):
        yield from (packet for packet in packets if packet.frame)


def _computed(messages: list[Message]) -> dict[str, list[Map]]:
    topics: dict[str, list[Map]] = {}
    for message in messages:
        if message.kind != "status" and message.body.get("kind") not in UNCOMPUTED_EVENTS:
            topics.setdefault(message.topic, []).append({**message.body, "timing": None})
    return topics
