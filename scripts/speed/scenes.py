"""The benchmark's inputs: real talking heads, at any size and length."""

from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import av
import cv2
import numpy as np
from faces.data import frames, noisy
from support.scenes import jpeg, write_video

SPEAKERS = ("lbax4n", "lrwp9a", "sbia1a", "swiz3n")
VGA, FULL_HD = (640, 480), (1920, 1080)
EXAMPLES = Path(__file__).parents[2] / "examples"


@dataclass
class Scenes:
    data: Path
    folder: Path  # for files that are made on the way

    def loop(self, size: tuple[int, int] = VGA, faces: int = 1) -> list[np.ndarray]:
        """One speaker, four in a grid, or a panda's enclosure; forwards then backwards, to repeat."""
        videos = [self.data / "faces" / "clips" / f"{name}.mp4" for name in SPEAKERS[:faces]]
        clips = [
            islice(frames(each), 75) for each in videos or [self.data / "tracking" / "Panda" / "video.mp4"]
        ]
        images = []
        for parts in zip(*clips, strict=True):
            whole = np.vstack([np.hstack(parts[:2]), np.hstack(parts[2:])]) if faces == 4 else parts[0]
            fitted = cv2.resize(whole, (size[1] * 4 // 3, size[1]), interpolation=cv2.INTER_CUBIC)
            margin = (size[0] - fitted.shape[1]) // 2
            images.append(cv2.copyMakeBorder(fitted, 0, 0, margin, margin, cv2.BORDER_REPLICATE))
        return images + images[::-1]

    def room(self, size: tuple[int, int] = VGA) -> np.ndarray:
        """A cluttered picture with nobody in it."""
        image = next(frames(self.data / "tracking" / "Panda" / "video.mp4"))
        return cv2.resize(image, size, interpolation=cv2.INTER_CUBIC)

    def video(self, images: list[np.ndarray], count: int) -> Path:
        return write_video(self.folder / "scene.mp4", pairs(images, count), crf=23)

    def webcam(self, images: list[np.ndarray] | None = None) -> list[bytes]:
        """JPEG pictures with sensor noise, by default of one speaker."""
        rng = np.random.default_rng(0)
        return [jpeg(noisy(image, rng), quality=85) for image in images or self.loop()]


def pairs(images: list[np.ndarray], count: int) -> list[tuple[float, np.ndarray]]:
    return [(number / 30, image) for number, image in enumerate(islice(cycle(images), count))]


def repeated(video: Path, out: Path, times: int) -> Path:
    """Its own packets, over and over."""
    with av.open(str(video)) as source, av.open(str(out), "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        packets = [each for each in source.demux(video=0) if each.size]
        stamps = [(each.pts or 0, each.dts or 0, each.time_base) for each in packets]
        length = round(len(packets) / 30 / float(packets[0].time_base or 1))
        for turn in range(times):
            for packet, (pts, dts, tick) in zip(packets, stamps, strict=True):
                copy = av.Packet(bytes(packet))
                copy.pts, copy.dts, copy.time_base = pts + turn * length, dts + turn * length, tick
                copy.stream, copy.is_keyframe = stream, packet.is_keyframe
                target.mux(copy)
    return out
