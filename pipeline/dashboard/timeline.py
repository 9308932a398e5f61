"""A recording's timeline, read on a thread of its own, in memory that does not grow with its length."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress

from mien.pipeline.dashboard.updates import MAX_MARKERS
from mien.pipeline.messages.legend import FLAG_STYLES
from mien.pipeline.messages.packet import CutShort, Packet
from mien.pipeline.messages.wire import Map
from mien.pipeline.recording.reader import Recording
from mien.stages.errors import InputError

BINS = 2048  # when they are full, each two become one
FIRST_BIN_S = 1 / 1024
PERIOD_S = 0.5  # between updates of `summary`
# A bin shows the gravest flag in it, so that a brief one is not lost in an hour. 0 is a bin with no frame.
GRAVITY = sorted(FLAG_STYLES, key=lambda flag: FLAG_STYLES[flag].height)
RANKS = {flag: rank for rank, flag in enumerate(GRAVITY, 1)}


class RecordingTimeline:
    """`read` waits whenever `is_idle` is clear, so that it does not slow a seek."""

    def __init__(self, recording: Recording, is_idle: threading.Event, on_update: Callable[[], None]) -> None:
        self.recording, self._is_idle, self._on_update = recording, is_idle, on_update
        self.summary: Map = {}  # replaced whole, so any thread may read it
        self.source: Map = {}
        self.problem: str | None = None
        self.begin: float | None = None
        self.reached = -1.0
        self._bin_s = FIRST_BIN_S
        self._lanes: dict[tuple[int, str], bytearray] = {}
        self._events = bytearray(BINS)
        self._markers: list[Map] = []
        self._unlisted = 0
        self._due = 0.0

    def read(self, is_whole: bool = True, is_stopped: Callable[[], bool] = lambda: False) -> None:
        """All that has not been read yet. Unless it `is_whole`, the file is still being written."""
        start = max(math.nextafter(self.reached, math.inf), 0)
        try:
            with closing(self.recording.packets(start, pictures=False)) as packets:
                for packet in packets:
                    if self._is_idle.wait() and is_stopped():
                        return
                    self._take(packet)
                    if time.monotonic() > self._due:
                        self._publish(is_done=False)
        except (CutShort, InputError) as error:
            self.problem = str(error) if is_whole else None
        self._publish(is_done=is_whole)

    def _take(self, packet: Packet) -> None:
        if frame := packet.frame:
            self.begin = frame.t if self.begin is None else self.begin
            self.reached = frame.t
        if self.begin is None:
            return
        while (place := int((self.reached - self.begin) / self._bin_s)) >= BINS:
            self._bin_s *= 2
            for lane in (*self._lanes.values(), self._events):
                lane[:] = bytes(map(max, lane[::2], lane[1::2])).ljust(BINS, b"\0")
        for state in packet.states:
            for signal, estimate in state["dynamics"].items():
                key = state["slot"], signal
                lane = self._lanes.get(key) or self._lanes.setdefault(key, bytearray(BINS))
                lane[place] = max(lane[place], RANKS[estimate["flag"]])
        for message in packet.messages:
            if message.kind == "status":
                self._take_status(message.body)
            elif message.kind == "event":
                self._take_event(message.body, place)

    def _take_status(self, status: Map) -> None:
        self.source = status["source"]
        if status["error"]:
            self.problem = f"The recorded run failed: {status['error']}"
        elif self.source["state"] == "cut_short":
            self.problem = "The file that the run read was cut short or damaged."

    def _take_event(self, event: Map, place: int) -> None:
        if event["kind"] != "marker":
            self._events[place] |= event["kind"] != "flag_changed"
        elif len(self._markers) < MAX_MARKERS:
            self._markers.append(event | {"frame_t": self.reached})  # its own `t` may lie between frames
        else:
            self._unlisted += 1

    def _publish(self, is_done: bool) -> None:
        self._due = time.monotonic() + PERIOD_S
        self.summary = {
            "begin": self.begin,
            "reached": self.reached,
            "is_done": is_done,
            "bin_s": self._bin_s,
            "flags": GRAVITY,
            "lanes": [
                {"slot": slot, "signal": signal, "ranks": list(lane)}
                for (slot, signal), lane in self._lanes.items()
            ],
            "events": list(self._events),
            "markers": list(self._markers),
            "unlisted": self._unlisted,
        }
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
