"""A recording's events and flags as one list of changes, which is read on a thread of its own."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from itertools import islice

from mien.pipeline.dashboard.updates import FILE_DAMAGED, People
from mien.pipeline.messages.packet import CutShort, Packet
from mien.pipeline.messages.wire import Map
from mien.pipeline.recording.reader import Recording
from mien.stages.errors import InputError

MAX_ENTRIES = 200_000  # a day of one face
PERIOD_S = 0.5  # between updates of `summary`
HOLE, LEAST_HOLE_S = 8, 0.25  # a step so many times the one before, and so long, has no flag
UNSHOWN_FIELDS = ("v", "camera", "track", "unix_time")


class RecordingTimeline:
    """`read` waits whenever `is_idle` is clear, so that it does not slow a seek.

    Each `flag_changed` is made from the states, so that one stands at every start and end of a flag: its
    `previous` or its `flag` is then nil.
    """

    def __init__(self, recording: Recording, is_idle: threading.Event, on_update: Callable[[], None]) -> None:
        self.recording, self._is_idle, self._on_update = recording, is_idle, on_update
        self.entries: list[Map] = []  # only added to, so any thread may read it
        self.summary: Map = {}  # replaced whole, likewise
        self.source: Map = {}
        self.problem: str | None = None
        self.begin: float | None = None
        self.reached = -1.0
        self._from_last_frame = 0  # packets that have been taken
        self._step_s = math.inf
        self._flags: dict[tuple[int, str], str] = {}
        self._people = People()
        self._is_after_damage = False
        self._full_at: float | None = None
        self._due = 0.0

    def read(self, is_whole: bool = True, is_stopped: Callable[[], bool] = lambda: False) -> None:
        """All that has not been read yet. Unless it `is_whole`, the file is still being written."""
        start = max(self.reached, 0)
        on_damage = self._note_damage if is_whole else None
        try:
            with closing(self.recording.packets(start, pictures=False, on_damage=on_damage)) as packets:
                for packet in islice(packets, self._from_last_frame, None):
                    if self._is_idle.wait() and is_stopped():
                        return
                    self._take(packet)
                    if time.monotonic() > self._due:
                        self._publish(is_done=False)
        except (CutShort, InputError) as error:
            self.problem = (self.problem or str(error)) if is_whole else None
        self._publish(is_done=is_whole)

    def _note_damage(self, reason: str) -> None:
        self.problem, self._is_after_damage = self.problem or reason, True

    def _take(self, packet: Packet) -> None:
        self._from_last_frame = 1 if packet.frame else self._from_last_frame + 1
        if frame := packet.frame:
            self._step_to(frame.t)
            states = packet.states
            self._change_flags(
                {(s["slot"], name): each["flag"] for s in states for name, each in s["dynamics"].items()}
            )
            for state in states:
                self._add(*self._people.changes(state))
        for message in packet.messages:
            if message.kind == "status":
                self._take_status(message.body)
            elif message.kind == "event" and (event := message.body)["kind"] != "flag_changed":
                entry = {key: value for key, value in event.items() if key not in UNSHOWN_FIELDS}
                # A marker's own `t` may lie between frames.
                self._add(entry | {"frame_t": self.reached} if event["kind"] == "marker" else entry)

    def _step_to(self, t: float) -> None:
        if self.begin is None:
            self.begin = t
        else:
            step_s = t - self.reached
            if step_s > HOLE * self._step_s and (self._is_after_damage or step_s > LEAST_HOLE_S):
                self._change_flags({})
            if self._is_after_damage:
                self._add({"kind": FILE_DAMAGED, "t": t, "begin_t": self.reached, "end_t": t})
            self._step_s = step_s
        self.reached, self._is_after_damage = t, False

    def _change_flags(self, flags: dict[tuple[int, str], str]) -> None:
        before, self._flags = self._flags, flags
        for slot, signal in before | flags if flags != before else ():
            if (flag := flags.get((slot, signal))) != (previous := before.get((slot, signal))):
                change = {"slot": slot, "signal": signal, "flag": flag, "previous": previous}
                self._add({"kind": "flag_changed", "t": self.reached, **change})

    def _add(self, *entries: Map) -> None:
        if len(self.entries) < MAX_ENTRIES:
            self.entries += entries
        elif self._full_at is None:
            self._full_at = self.reached

    def _take_status(self, status: Map) -> None:
        self.source = status["source"]
        if status["error"]:
            self.problem = f"The recorded run failed: {status['error']}"
        elif self.source["state"] == "cut_short":
            self.problem = "The file that the run read was cut short or damaged."

    def _publish(self, is_done: bool) -> None:
        self._due = time.monotonic() + PERIOD_S
        self.summary = {"reached": self.reached, "full_at": self._full_at, "is_done": is_done}
        self._on_update()


def first_time_from(recording: Recording, start: float) -> float | None:
    with suppress(CutShort, InputError), closing(recording.packets(start, pictures=False)) as packets:
        return next((packet.frame.t for packet in packets if packet.frame), None)
    return None


def near_end(recording: Recording, begin: float) -> float:
    """The time of a frame in the last second, found by bisection, long before the timeline gets there."""
    found, step = begin, 1.0
    while (later := first_time_from(recording, found + step)) is not None:
        found, step = later, 2 * step
    while (step := step / 2) >= 0.5:
        found = first_time_from(recording, found + step) or found
    return found
