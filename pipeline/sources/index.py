"""Where each frame of a video file lies, so that a seek reads no earlier packet."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import av

from mien.pipeline.codec.decoder import Decoder
from mien.pipeline.codec.packet_log import MAX_AHEAD
from mien.pipeline.messages.packet import Frame, Packet
from mien.pipeline.sources.container import Demuxer
from mien.pipeline.sources.reading import Reading
from mien.pipeline.sources.timeline import Timeline
from mien.pipeline.sources.video import Playing, open_file
from mien.stages.errors import InputError


class _KeyPacket(NamedTuple):
    serial: int
    stamp: int  # as the container has it
    byte: int


class VideoIndex:
    """It may be used while `build` runs on another thread.

    It gives only what is plainly right. From any damage or surprise on, the frames are left to `VideoSource`.
    """

    def __init__(self, path: Path, reading: Reading) -> None:
        self._path, self._reading = path, reading
        self._serials, self._numbers, self.times = (
            array("q"),
            array("q"),
            array("d"),
        )  # in the order of showing
        self._keys: list[_KeyPacket] = []
        self._corrupt: list[int] = []  # serials
        self._matrix: list[int] = []
        self._is_whole = False

    def build(self, pause: Callable[[], object]) -> None:
        """`pause` is called between frames. Raises CutShort at the end, if the file is."""
        with open_file(self._path) as file, closing(Timeline(file, self._noted(file))) as timeline:
            playing = Playing(file, timeline, self._reading, lambda _: None)
            for serial, number, t in playing.places():
                self._matrix = playing.decoder.matrix
                self._serials.append(serial)
                self._numbers.append(number)
                self.times.append(t)
                pause()
            self._is_whole = True

    def packets_from(self, start: float) -> Generator[Packet, None, float | None]:
        """Returns the time from which the rest must be read without it, if there is any."""
        first = place = bisect_left(self.times, start)
        if first < len(self.times):
            with suppress(InputError), open_file(self._path) as file:
                for frame in self._decoded(file, first):
                    yield Packet(self._reading.turned(frame))
                    place += 1
        if place < len(self.times):
            return self.times[place]
        return None if self._is_whole else max(start, self.times[-1] + 1e-9 if self.times else 0)

    def _noted(self, file: Demuxer) -> Iterator[av.Packet]:
        for serial, packet in enumerate(file.packets()):
            stamp = packet.pts if packet.dts is None else packet.dts
            if packet.is_keyframe and stamp is not None and packet.pos is not None:
                self._keys.append(_KeyPacket(serial, stamp, packet.pos))
            if packet.is_corrupt:
                self._corrupt.append(serial)
            yield packet

    def _decoded(self, file: Demuxer, place: int) -> Iterator[Frame]:
        decoder, wanted = Decoder.of(file.video, prompt=False), self._serials[place]
        decoder.matrix = self._matrix
        coming = self._serials[place : place + MAX_AHEAD]  # of which some may lie earlier in the file
        count = bisect_right(self._keys, wanted, key=lambda key: key.serial)
        keys = [key for key in self._keys[max(count - 3, 0) : count] if key.serial not in coming[1:]][-2:]
        for key in reversed(keys):
            pictures = decoder.play(self._packets_from(file, key), min(coming))
            entry = next(pictures, None)
            # With intra refresh, a picture needs the key frame before its own too.
            if entry and (entry.key_frame or key is keys[0]):
                break
            decoder.restart()
        else:
            return
        has_begun = False
        for picture in chain([entry], pictures):
            if decoder.errors or picture.is_corrupt or place == len(self.times):
                return
            if picture.pts == self._serials[place]:
                yield Frame(self._numbers[place], self.times[place], decoder.show(picture)[0])
                place, has_begun = place + 1, True
            elif has_begun or (picture.pts or 0) > wanted + MAX_AHEAD:
                return

    def _packets_from(self, file: Demuxer, key: _KeyPacket) -> Iterator[tuple[int, av.Packet]]:
        """Up to the first that is corrupt. None, if the seek does not land on or before the key frame."""
        file.container.seek(key.stamp, stream=file.video)
        packets = (each for each in file.container.demux(file.video) if each.size)
        landing = next((each for each in packets if each.pos is not None and each.pos >= key.byte), None)
        if landing is None or landing.pos != key.byte:
            return
        for serial, packet in enumerate(chain([landing], packets), key.serial):
            if serial in self._corrupt:
                return
            yield serial, packet
