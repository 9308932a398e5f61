"""Drains a camera or stream on a thread of its own, keeps only the newest frame, and reconnects."""

import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass

from mien.pipeline.messages.coded import Coded, joined
from mien.pipeline.messages.packet import Frame
from mien.pipeline.net.sockets import POLL_S
from mien.pipeline.sources.base import Source
from mien.pipeline.sources.rate import FRAMES_FOR_RATE, rate_of
from mien.pipeline.sources.reading import Reading
from mien.stages.errors import InputError
from mien.stages.image import Image

FIRST_RETRY_S, LAST_RETRY_S = 0.1, 1.0
MAX_CLOCK_ERROR_S = 2.0  # a source's clock that strays further from ours is set again
TICK_S = 1e-6
MEASURING_S = 2.0  # the longest wait for frames to measure the rate by


@dataclass(slots=True)
class Shot:
    """What a connection knows of a frame."""

    mode: str
    image: Image | None = None
    encoded: bytes | None = None
    stamp: float | None = None  # seconds on the source's own clock, if it has one
    unix_time: float | None = None
    skipped: int = 0  # frames that were dropped before they reached us
    coded: Coded | None = None
    is_damaged: bool = False
    is_repeat: bool = False  # bit for bit, so the connection works but the camera has stalled


# Yields shots, or None for one that is malformed. Ends, or raises OSError or InputError, when it breaks.
Connection = Generator[Shot | None, None, None]


class LiveSource(Source):
    is_live = True

    def __init__(
        self, name: str, connect: Callable[[], Connection], stall_s: float, reading: Reading
    ) -> None:
        self.name, self.state = name, "starting"
        self._connect, self._stall_s, self._reading = connect, stall_s, reading
        self._changed = threading.Condition()
        self._closed = threading.Event()
        self._newest: Frame | None = None
        self._failure: Exception | None = None
        self._count, self._last_t = 0, 0.0
        self._recent: deque[tuple[int, float]] = deque(maxlen=FRAMES_FOR_RATE)  # frames' numbers and times
        self._last_arrival = time.perf_counter()
        self._clock_offset: float | None = None
        self._thread = threading.Thread(target=self._drain, name="mien-drain", daemon=True)
        self._thread.start()

    def wait_for_first_frame(self, timeout_s: float) -> None:
        deadline = time.monotonic() + timeout_s
        with self._changed:
            while self._newest is None:
                if self._failure or time.monotonic() > deadline:
                    self._closed.set()
                    raise self._failure or InputError(
                        f"{self.name} gave no frame in {timeout_s:g} s; see capture.open_timeout_s"
                    )
                self._changed.wait(POLL_S)

    def measure_rate(self) -> float | None:
        """As frames come, since a camera often gives fewer than it states."""
        with self._changed:
            self._changed.wait_for(lambda: len(self._recent) == FRAMES_FOR_RATE, MEASURING_S)
            return rate_of(self._recent)

    def __iter__(self) -> Iterator[Frame | None]:
        origin: tuple[int, float] | None = None
        taken = 0
        while True:
            frame = self._take()
            if frame:
                origin = origin or (frame.number, frame.t)
                frame.number, frame.t = frame.number - origin[0], frame.t - origin[1]
                frame.dropped = frame.number - taken
                taken += 1
                self.state = "running"
            elif origin and time.perf_counter() - self._last_arrival > self._stall_s:
                self.state = "lost"
            yield frame

    def close(self) -> None:
        self._closed.set()
        self._thread.join(3 * POLL_S)  # a driver may block for far longer, and is then left to the exit

    def _take(self) -> Frame | None:
        with self._changed:
            self._changed.wait_for(lambda: self._newest, POLL_S)
            frame, self._newest = self._newest, None
        if self._failure and not isinstance(self._failure, OSError | InputError):
            raise self._failure
        try:
            return frame and self._reading.turned(frame)
        except InputError:  # turning it was the first attempt to decode it
            self.rejected += 1
            return None

    def _drain(self) -> None:
        retry_s = FIRST_RETRY_S
        while not self._closed.is_set():
            self._clock_offset = None
            try:
                for shot in self._connect():
                    if self._closed.is_set():
                        return
                    if shot is None:
                        self.rejected += 1
                        continue
                    retry_s = FIRST_RETRY_S
                    if not shot.is_repeat:
                        self._keep(shot)
            except Exception as error:
                self._failure = error
            self._closed.wait(retry_s)
            retry_s = min(2 * retry_s, LAST_RETRY_S)

    def _keep(self, shot: Shot) -> None:
        t = self._last_arrival = time.perf_counter()
        if shot.stamp is not None:
            offset = self._clock_offset
            if offset is None or not (
                self._last_t < shot.stamp + offset and abs(shot.stamp + offset - t) < MAX_CLOCK_ERROR_S
            ):
                self._clock_offset = offset = t - shot.stamp
            t = shot.stamp + offset
        self._last_t = max(t, self._last_t + TICK_S)
        self._count += 1 + shot.skipped
        self.mode = shot.mode
        frame = Frame(self._count, self._last_t, shot.image, shot.encoded, shot.unix_time or time.time())
        frame.is_damaged = shot.is_damaged
        with self._changed:
            frame.coded = joined(self._newest.coded if self._newest else None, shot.coded)
            self._newest = frame
            self._recent.append((frame.number, frame.t))
            self._changed.notify()
