"""Follows a decoder, to say for each picture which packets would give it again."""

from collections import deque
from itertools import count

import av
from av.video.codeccontext import VideoCodecContext

from mien.pipeline.messages.coded import MAX_BACKLOG_BYTES, Coded, Look

MAX_AHEAD = 32  # packets by which one may come before its picture is shown
HIDES_PICTURES = ("vp9", "libdav1d")  # a packet that is shown now may also hold a picture for later
# What a container tells a decoder, by PyAV's names.
SETUP = ("extradata", "codec_tag", "width", "height", "pix_fmt", "bits_per_coded_sample", "reorder_depth")
SETUP_OF_COLOUR = ("colorspace", "color_range", "color_primaries", "color_trc")

_segments = count()


class PacketLog:
    """A segment begins at a key frame. It ends at damage, since concealment differs from run to run.

    With `begins_at_once` the first segment begins with the first packet, even if no key frame is shown.
    """

    def __init__(self, context: VideoCodecContext, begins_at_once: bool) -> None:
        self._context, self._begins_at_once = context, begins_at_once
        stated = {name: getattr(context, name) for name in (*SETUP, *SETUP_OF_COLOUR)}
        self._setup = {"codec": context.name} | {name: value for name, value in stated.items() if value}
        self._hides_pictures = context.name in HIDES_PICTURES
        self._packets: deque[tuple[int, bytes]] = deque()  # by serial; not yet handed out by `cut`
        self._bytes = 0
        self._unshown: list[int] = []  # serials whose pictures have not come out
        self._marks: dict[int, tuple[int, int, int, int, int]] = {}  # by serial, for `cut`
        self._segment: int | None = None
        # Serials: the segment's last key frame; the last packet added, shown, and damaged.
        self._entry = 0
        self._newest = self._behind = self._spoilt = -1

    def add(self, packet: av.Packet) -> int:
        """Returns its serial."""
        self._marks.clear()
        while self._bytes > MAX_BACKLOG_BYTES and self._packets[0][0] <= self._behind:
            self._pop()
        if (stated := packet.get_sidedata("new_extradata")) and bytes(stated) != self._setup.get("extradata"):
            self._setup = self._setup | {"extradata": bytes(stated)}
            self.spoil()
        self._newest += 1
        self._packets.append((self._newest, bytes(packet)))
        self._bytes += packet.size
        self._unshown.append(self._newest)
        if packet.is_corrupt or packet.has_sidedata("palette"):
            self.spoil()
        return self._newest

    def spoil(self) -> None:
        """End the current segment. The next may begin only at a key frame after the packets so far."""
        self._segment, self._spoilt = None, self._newest

    def mark(self, serial: int, picture: av.VideoFrame) -> None:
        """Note the packets that a picture needs. Call it for every picture, in display order."""
        entry = serial if picture.key_frame else 0 if self._begins_at_once and self._behind < 0 else -1
        if picture.is_corrupt:
            self._segment, self._spoilt = None, max(self._spoilt, serial)
        elif entry > self._spoilt:
            self._entry = entry
            if self._segment is None:
                self._segment = next(_segments)
                self._setup = self._setup | {"reorder_depth": self._context.reorder_depth}
        oldest = serial if picture.key_frame else serial - MAX_AHEAD
        self._unshown = [
            each for each in self._unshown if each >= oldest and (each != serial or self._hides_pictures)
        ]
        if self._segment is not None:
            needs = min(serial + picture.interlaced_frame, self._newest)  # each field may have a packet
            shown = self._unshown[0] - 1 if self._unshown else self._newest
            self._marks[serial] = self._segment, self._entry, needs, shown, self._behind
        self._behind = max(self._behind, serial)

    def cut(self, serial: int, look: Look, is_last: bool) -> Coded | None:
        """Hand out the packets for a picture that was marked since the last `add`."""
        if serial not in self._marks:
            return None
        segment, entry, needs, shown, behind = self._marks[serial]
        packets = []
        while self._packets and self._packets[0][0] <= needs:
            packets.append(self._pop())
        return Coded(
            take=segment,
            setup=self._setup,
            look=look,
            packets=packets,
            serial=serial,
            entry=entry,
            needs=needs,
            shown=self._newest if is_last else shown,
            behind=behind,
        )

    def _pop(self) -> tuple[int, bytes]:
        self._bytes -= len(self._packets[0][1])
        return self._packets.popleft()
