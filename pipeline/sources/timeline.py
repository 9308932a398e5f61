"""Reads a file's packets a little ahead of the decoder, and keeps the slots that its pictures will fill.

A slot here is a frame's number and time (see `clock`), and has nothing to do with a run's slots for targets.
"""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice

import av

from mien.pipeline.sources.clock import MAX_REORDER, Slot, Stamp, slots
from mien.pipeline.sources.container import Demuxer

DECODING_TIMES_ONLY = ("avi", "asf", "mpeg")  # in these, FFmpeg's `pts` is a guess for some or all packets
MAX_PASSED = 4096  # packets held in search of a key frame; where they are rarer, all are decoded
READ_AHEAD = 16  # packets at a time, while this code is in the processor's cache


class Timeline:
    """Every packet that it gives has a `pts`, which its picture inherits."""

    def __init__(self, file: Demuxer, packets: Iterator[av.Packet]) -> None:
        self._file, self._context = file, file.video.codec_context
        self._packets: deque[tuple[int, av.Packet]] = deque()  # read, with their serials, and not yet given
        self._slots: deque[Slot] = deque()  # known, and not yet filled
        self._given_up: deque[int] = deque(maxlen=MAX_REORDER)  # the `pts` of the last empty slots
        self._near_loss: set[int] = set()
        self._has_reordered = False
        tick = file.video.time_base
        period = float(1 / tick) / file.rate if file.has_clock and file.rate and tick else 1
        self._coming: Iterator[Slot] = slots(
            self._stamps(packets), period, self._context.has_b_frames, self._near_loss
        )

    @property
    def knows_order(self) -> bool:
        """False if the stamps may only count packets, as in AVI, while B-frames reorder their pictures."""
        return self._has_reordered or not self._context.has_b_frames

    @property
    def is_spent(self) -> bool:
        """Whether every packet that was read has been given."""
        return not self._packets

    def close(self) -> None:
        """Its reader refers back to it, which would keep the decoder's memory until a full collection."""
        self._coming = iter(())

    def peek(self, ahead: int = 0) -> Slot | None:
        while len(self._slots) <= ahead and self._read_on():
            pass
        return self._slots[ahead] if ahead < len(self._slots) else None

    def next_packet(self) -> av.Packet | None:
        while not self._packets and self._read_on():
            pass
        return self._packets.popleft()[1] if self._packets else None

    def fill(self, picture: av.VideoFrame) -> tuple[list[Slot], Slot | None]:
        """The earlier slots that got no picture, and this picture's own slot."""
        assert picture.pts is not None
        if self.knows_order and picture.pts in self._given_up:
            return [], None  # after damage it may come too late, and must not take another's place
        # With stamps in decoding order, B-frames show up to `reorder_depth` places early; key frames never.
        lead = 0 if self.knows_order or picture.key_frame else self._context.reorder_depth
        empty = []
        while (slot := self.peek(lead)) and slot.stamp.pts < picture.pts and self._was_given(slot):
            empty.append(self._slots.popleft())
        self._given_up.extend(each.stamp.pts for each in empty)
        return empty, self._slots.popleft() if self.peek() else None

    def skip(self, is_early: Callable[[Slot], bool]) -> Slot | None:
        """Pass over early packets, and return the key frame that is now next, if any were passed.

        That is the last but one before the wanted frames, since a picture may need the key frame before its
        own (in an open group), or many frames after it (with intra refresh).
        """
        passed: deque[Slot] = deque()
        landing = latest = None
        while (slot := self.peek()) and is_early(slot) and len(passed) < MAX_PASSED:
            passed.append(self._slots.popleft())
            if slot.stamp.is_key and self._packets and self._packets[0][0] <= slot.stamp.serial:
                landing, latest = latest, slot
                while landing and passed[0] is not landing:
                    passed.popleft()
                while landing and self._packets[0][0] < landing.stamp.serial:
                    self._packets.popleft()
        self._slots.extendleft(reversed(passed))
        return landing

    def rest(self) -> Iterator[Slot]:
        """Every slot that is not yet filled. Their packets are passed over."""
        while self.peek():
            self._packets.clear()
            yield self._slots.popleft()

    def _was_given(self, slot: Slot) -> bool:
        return not self._packets or slot.stamp.serial < self._packets[0][0]

    def _read_on(self) -> bool:
        known = len(self._slots)
        self._slots.extend(islice(self._coming, READ_AHEAD))
        return len(self._slots) > known

    def _stamps(self, packets: Iterator[av.Packet]) -> Iterator[Stamp]:
        last = 0
        for serial, packet in enumerate(packets):
            if not self._file.has_clock:
                packet.pts = serial
            elif packet.pts is None or self._file.format in DECODING_TIMES_ONLY:
                packet.pts = last if packet.dts is None else packet.dts
            self._has_reordered |= serial > 0 and packet.pts < last and not packet.is_keyframe
            last = packet.pts
            if packet.is_corrupt:
                self._near_loss.update(range(serial - MAX_REORDER, serial + MAX_REORDER))
            self._packets.append((serial, packet))
            if not packet.is_discard:  # an edit list hides it, though others may need it
                yield Stamp(packet.pts, serial, packet.is_keyframe)
