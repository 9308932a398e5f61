"""A video file, here or behind a URL: every frame that decodes, under its own number and time."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from functools import partial
from pathlib import Path

import av
from av.video.frame import PictureType

from mien.pipeline.codec.decoder import Decoder
from mien.pipeline.messages.notices import NOTICE, log
from mien.pipeline.messages.packet import CutShort, Frame
from mien.pipeline.sources.base import FiniteSource, Frames
from mien.pipeline.sources.clock import MAX_REORDER, Slot
from mien.pipeline.sources.container import Demuxer
from mien.pipeline.sources.reading import WHOLE, Reading
from mien.pipeline.sources.timeline import Timeline
from mien.stages.errors import InputError

# Each packet of these is one picture, unless they are interlaced. Others have packets that show nothing.
ONE_PICTURE_EACH = ("h264", "hevc", "vp9", "libdav1d", "mpeg1video", "mpeg2video")
# Has FFmpeg read an AVI by its index, so that frames after a hole keep their times.
FILE_OPTIONS = {"fflags": "+sortdts"}
SLOWED = "%s says that it was shot at %.4g frames a second, so `t` follows that; --fps overrules it"


def open_video(path: Path, reading: Reading = WHOLE) -> FiniteSource:
    return VideoSource(str(path), partial(open_file, path), reading)


@contextmanager
def open_file(path: Path) -> Iterator[Demuxer]:
    try:
        # An absolute path, since FFmpeg takes a relative name with a colon for a protocol.
        with av.open(str(path.absolute()), options=FILE_OPTIONS, metadata_errors="ignore") as container:
            yield Demuxer(container, str(path))
    except PermissionError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except av.FFmpegError:
        raise InputError(
            f"{path} is not a video that can be decoded; check that it plays, and is whole"
        ) from None


class VideoSource(FiniteSource):
    def __init__(
        self, name: str, opener: Callable[[], AbstractContextManager[Demuxer]], reading: Reading
    ) -> None:
        super().__init__(name, self._read(opener, reading), reading=reading)

    def _read(self, opener: Callable[[], AbstractContextManager[Demuxer]], reading: Reading) -> Frames:
        with opener() as file, closing(Timeline(file, file.packets())) as timeline:
            self.total = reading.count(file.total, reading.fps or (file.rate and file.rate * file.slowed))
            yield from Playing(file, timeline, reading, self.note_damage).frames()


class Playing:
    """One pass through a file, which matches each decoded picture to its slot in the timeline."""

    def __init__(
        self, file: Demuxer, timeline: Timeline, reading: Reading, note_damage: Callable[[str], None]
    ) -> None:
        self._file, self._reading, self._note_damage = file, reading, note_damage
        self._timeline, self.decoder = timeline, Decoder.of(file.video, prompt=False)
        self._rate = reading.fps or (None if file.has_clock else file.rate)
        if not (file.has_clock or self._rate) and self._timeline.peek(1):
            raise InputError(
                f"{file.name} states no frame rate; give the rate that it was shot at with --fps"
            )
        self._slowed = 1.0 if self._rate else file.slowed
        if self._slowed != 1:
            log.log(NOTICE, SLOWED, file.name, (file.rate or 0) * self._slowed)
        self._tick = (file.video.time_base or 1).as_integer_ratio()
        self._origin: Slot | None = None  # of the first frame
        self._landing: Slot | None = None  # the key frame that --start skipped to, until its picture comes
        self._is_one_each = False  # whether each packet is known to hold one picture
        self._unshown = 0  # slots that were no frames, such as second fields
        self._errors = 0  # the decoder's count, as of the last picture
        self._has_erred_since_key = False
        self._is_smeared = self._is_past = False  # of the last picture
        self._last = -1  # frame number

    def frames(self) -> Frames:
        waiting: list[Frame] = []  # B-frames, until the later picture that they are predicted from is seen
        try:
            for frame, is_b in self._decoded():
                for each in waiting:
                    each.is_damaged |= frame.is_damaged or frame.number > waiting[-1].number + 1
                waiting.append(frame)
                if not is_b or len(waiting) > MAX_REORDER:
                    yield from waiting
                    waiting = []
        except InputError:
            yield from waiting
            raise
        yield from waiting
        self._check_end()

    def places(self) -> Iterator[tuple[int, int, float]]:
        """In place of `frames`: each one's packet, number and time, with no more decoding than these need."""
        for serial, slot in self._slots_in_order():
            self._last = self._number_of(slot)
            yield serial, self._last, self._time_of(slot)
        self._check_end()

    def _slots_in_order(self) -> Iterator[tuple[int, Slot]]:
        for picture in self._pictures():
            if slot := self._place(picture)[0]:
                yield picture.dts or 0, slot
            if self._may_skip:
                yield from ((each.stamp.serial, each) for each in self._timeline.rest())
                return

    @property
    def _may_skip(self) -> bool:
        """Only the first picture says where time begins, and whether packets count frames."""
        return self._is_one_each and self._timeline.knows_order

    def _decoded(self) -> Iterator[tuple[Frame, bool]]:
        """Each frame of the part, and whether it is a B-frame."""
        reading = self._reading
        for picture in self._pictures():
            slot, is_damaged = self._place(picture)
            if slot is None:
                continue
            number, t = self._number_of(slot), self._time_of(slot)
            is_damaged |= number > self._last + 1
            if is_damaged and not reading.is_early(t):
                self._damaged()
            # Later pictures are predicted from a lost one, up to the next key frame.
            is_fresh = (picture.key_frame or slot.stamp.is_key) and not picture.is_corrupt
            self._is_smeared = (self._is_smeared or is_damaged) and not is_fresh
            if reading.is_past(t):
                self._is_past = True
                return
            self._last = number
            if not reading.is_early(t):
                is_last = not self._timeline.peek(picture.interlaced_frame)
                image, coded = self.decoder.show(picture, is_last=is_last)
                frame = Frame(number, t, image, coded=coded, is_damaged=self._is_smeared)
                yield frame, picture.pict_type == PictureType.B

    def _check_end(self) -> None:
        if self._is_past:
            return
        if self._file.cut:
            raise CutShort(
                f"{self._file.name} was cut short: it ends after {self._last + 1} frames, {self._file.cut}"
            )
        if self._origin and (
            self.decoder.errors > self._errors or (self._is_one_each and self._timeline.peek())
        ):
            self._damaged()

    def _pictures(self) -> Iterator[av.VideoFrame]:
        timeline, decoder = self._timeline, self.decoder
        is_early = bool(self._reading.start)
        while (packet := timeline.next_packet()) is not None:
            yield from decoder.decode(packet)
            if is_early and self._may_skip:
                is_early = False
                self._landing = timeline.skip(lambda slot: self._reading.is_early(self._time_of(slot)))
                if self._landing:
                    decoder.restart()
        yield from decoder.drain(is_cut=bool(self._file.cut))

    def _place(self, picture: av.VideoFrame) -> tuple[Slot | None, bool]:
        """A picture's slot, and whether the decoder has met damage since the last."""
        if self._landing and (picture.pts or 0) < self._landing.stamp.pts:
            return None, False  # it refers to frames that were skipped
        self._landing = None
        empty, slot = self._timeline.fill(picture)
        has_erred, self._errors = self.decoder.errors > self._errors, self.decoder.errors
        if self._origin is None:
            context = self.decoder.context
            is_plain = context.name in ONE_PICTURE_EACH and not picture.interlaced_frame
            self._is_one_each = is_plain or context.codec.intra_only
            # A capture may begin between key frames. Packets before the first one are no lost frames.
            self._origin = next((each for each in empty if each.stamp.is_key and has_erred), slot)
            has_erred = self._origin is not slot
        elif not (self._is_one_each or self._has_erred_since_key or has_erred):
            self._unshown += len(empty)
        self._has_erred_since_key = (self._has_erred_since_key or has_erred) and not picture.key_frame
        return slot, has_erred or picture.is_corrupt

    def _number_of(self, slot: Slot) -> int:
        assert self._origin
        return slot.number - self._origin.number - self._unshown

    def _time_of(self, slot: Slot) -> float:
        assert self._origin
        if self._rate:
            return self._number_of(slot) / self._rate
        return (slot.ticks - self._origin.ticks) * self._tick[0] / self._tick[1] / self._slowed

    def _damaged(self) -> None:
        # Truncation spoils the last frame too, but has a message of its own.
        if not (self._file.cut and self._timeline.is_spent):
            where = f"after frame {self._last}" if self._last >= 0 else "at its start"
            self._note_damage(
                f"{self._file.name} is damaged {where}; nothing is measured until its picture is whole again"
            )
