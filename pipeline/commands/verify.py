"""Recomputes a recording from its frames, and finds the first message that differs."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

from mien.pipeline.messages.packet import CutShort, Packet
from mien.pipeline.messages.wire import Map, Message
from mien.pipeline.options import Options
from mien.pipeline.recording.header import this_machine
from mien.pipeline.recording.reader import Recording
from mien.pipeline.run import Run
from mien.pipeline.sources.recorded import RecordedSource
from mien.pipeline.steps.dynamics import DynamicsStep
from mien.pipeline.steps.ports import Step
from mien.pipeline.steps.publish import messages_of
from mien.stages.behaviour.detectors import is_interval
from mien.stages.errors import InputError

ELSEWHERE_TOLERANCE = 1.0  # pixels and degrees
TRACKED = ("target", "face", "reference")
MORE_TRACKED = "other_references"
IN_PIXELS_OR_DEGREES = ("x", "y", "w", "h", "angle", "points", "iris", "yaw", "pitch", "roll")
# Each field may differ by this many times the tolerance.
SHARES = dict.fromkeys(IN_PIXELS_OR_DEGREES, 1) | {"gaze_yaw": 2, "gaze_pitch": 2, "position_mm": 10}
OTHERS_SHARE = 0.25  # of the tolerance, for confidences, ratios and d
DYNAMICS_SHARE = 1e-4
UNCOMPUTED_EVENTS = ("source_lost", "source_back")


class OtherRelease(Exception):
    """Results differ, as they may, since the algorithms have changed."""


class Verification:
    """Iterating yields each recomputed packet that agrees, and raises InputError or OtherRelease at another.

    Dynamics are recomputed from the recorded boxes and faces. Where those agree exactly that changes nothing;
    elsewhere it keeps a hundredth of a pixel from tipping a flag or an ill-conditioned F.
    """

    def __init__(self, path: Path, tolerance: float | None = None) -> None:
        self._recording = Recording(path)
        header = self._recording.header
        self._recording.require_pictures("it cannot be verified")
        # The tolerance is for another machine's rounding, and must not hide another release's results.
        usual = ELSEWHERE_TOLERANCE if header.has_our_algorithms and header.machine != this_machine() else 0
        self.tolerance = usual if tolerance is None else tolerance

    def __iter__(self) -> Iterator[Packet]:
        recording = self._recording
        packets = recording.packets(pictures=False, on_damage=self._refuse_damage)
        with tempfile.TemporaryDirectory() as folder, closing(packets):
            config = recording.header.unpacked_config(Path(folder))
            run = Run(RecordedSource(recording.path), Options(config=config))
            with closing(run), closing(iter(run)) as recomputed:
                steps: list[Step] = [
                    DynamicsStep(config.dynamics, run.algorithms.new_dynamics),
                    run.algorithms.new_events_step(),
                ]
                closing_events: list[Map] = []
                # The run is read first, so that it warns if the file was cut short.
                for ours, theirs in zip(
                    _with_frames(recomputed), _with_frames(packets, closing_events), strict=True
                ):
                    if difference := self._in_tracking(theirs, ours) or self._in_dynamics(
                        theirs, ours, steps
                    ):
                        raise self._failure(f"frame {ours.states[0]['frame']}, {difference}")
                    yield ours
        # A recording that was stopped or killed has no closing events.
        if closing_events:
            steps[-1](last := Packet(is_last=True))
            recomputed_events = [each.body for each in messages_of(last, config.camera)]
            if difference := first_difference(
                closing_events, recomputed_events, DYNAMICS_SHARE * self.tolerance
            ):
                raise self._failure(f"its end, events{difference}")

    def _refuse_damage(self, _: str) -> None:
        raise InputError(f"{self._recording.path} is damaged, so it cannot be verified")

    def _failure(self, where: str) -> Exception:
        path, header = self._recording.path, self._recording.header
        if header.has_our_algorithms:
            return InputError(f"{path} differs at {where}")
        return OtherRelease(
            f"{path} was made with the algorithms of another release, mien {header.release}, and only that "
            f"one can verify it. This is no fault in the file. Today's results first differ at {where}"
        )

    def _in_tracking(self, theirs: Packet, ours: Packet) -> str | None:
        if len(theirs.states) != len(ours.states):
            return f"with {len(theirs.states)} states recorded and {len(ours.states)} recomputed"
        for recorded, recomputed in zip(theirs.states, ours.states, strict=True):
            others = zip_longest(recorded.get(MORE_TRACKED, ()), recomputed[MORE_TRACKED])
            parts = [(part, recorded.get(part) or {}, recomputed[part] or {}) for part in TRACKED]
            parts += [(f"{MORE_TRACKED}[{index}]", a or {}, b or {}) for index, (a, b) in enumerate(others)]
            for part, one, other in parts:
                for name in one or other:
                    share = SHARES.get(name, OTHERS_SHARE)
                    if difference := first_difference(one.get(name), other.get(name), share * self.tolerance):
                        return f"slot {recomputed['slot']}, field {part}.{name}{difference}"
        return None

    def _in_dynamics(self, theirs: Packet, ours: Packet, steps: list[Step]) -> str | None:
        pairs = zip(ours.states, theirs.states, strict=True)
        states = [
            new | {part: old[part] for part in (*TRACKED, MORE_TRACKED) if part in old} for new, old in pairs
        ]
        packet = replace(ours, states=states, wants_systems=True)
        for step in steps:
            step(packet)
        messages = messages_of(packet, self._recording.header.config.camera)
        recorded, recomputed = _computed(theirs.messages), _computed(messages)
        for topic in recorded | recomputed:
            pair = [each.get(topic, []) for each in (recorded, recomputed)]
            # Messages of a topic are numbered only where a frame has several.
            one, other = (each[0] for each in pair) if all(len(each) == 1 for each in pair) else pair
            if difference := first_difference(one, other, DYNAMICS_SHARE * self.tolerance):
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
        if are_floats and abs(recorded - recomputed) <= tolerance:
            return None
        return f": recorded {recorded!r:.100}, recomputed {recomputed!r:.100}"
    for step, one, other in parts:
        if difference := first_difference(one, other, tolerance):
            return step + difference
    return None


def _with_frames(packets: Iterable[Packet], closing_events: list[Map] | None = None) -> Iterator[Packet]:
    """`closing_events` collects the interval events that the end of the run closed."""
    with suppress(CutShort):
        for packet in packets:
            if packet.frame:
                yield packet
            elif closing_events is not None:
                closing_events += (each.body for each in packet.messages if is_interval(each.body))


def _computed(messages: list[Message]) -> dict[str, list[Map]]:
    topics: dict[str, list[Map]] = {}
    for message in messages:
        if message.kind != "status" and message.body.get("kind") not in UNCOMPUTED_EVENTS:
            topics.setdefault(message.topic, []).append({**message.body, "timing": None})
    return topics
