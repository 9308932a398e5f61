"""What a recording costs in bytes and in time, and how soon a long one is entered."""

import os
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
from tables import Table

from mien.pipeline import track
from mien.pipeline.messages.packet import Frame
from mien.pipeline.recording.reader import Recording
from mien.pipeline.recording.writer import Recorder
from speed.scenes import Scenes

FRAMES, ROUNDS, RATE, HOUR_S = 300, 5, 30, 3600
CLIPS = ("carphone", "lbax4n")


def recording(scenes: Scenes) -> Iterator[Table]:
    video, path = scenes.video(scenes.loop((1920, 1080)), FRAMES), scenes.folder / "r.mcap"
    clips = {name: scenes.data / "faces" / "clips" / f"{name}.mp4" for name in CLIPS}
    yield _sizes(clips | {"1920 x 1080": video}, path)
    yield _time_added(video, path)
    yield _entering(path, scenes.folder / "hour.mcap")


def _sizes(videos: dict[str, Path], path: Path) -> Table:
    yield "One face", "Frames", "Source, MB", "Recording, MB", "Beyond the source, kB a frame"
    for name, video in videos.items():
        frames = sum(1 for _ in track(video, record=path, force=True))
        with av.open(str(video)) as container:
            source = sum(packet.size for packet in container.demux(video=0))
        size = path.stat().st_size
        beyond = (size - source) / frames
        yield name, str(frames), f"{source / 1e6:.2f}", f"{size / 1e6:.2f}", f"{beyond / 1e3:.1f}"


def _time_added(video: Path, path: Path) -> Table:
    yield "1920 x 1080, ms a frame", "Not recorded", "Recorded", "Added"
    seconds = np.empty((ROUNDS, 2, 2))
    for row in seconds:
        for cell, record in zip(row, (None, path), strict=True):
            began = np.array([time.perf_counter(), time.process_time()])
            assert sum(1 for _ in track(video, record=record, force=True)) == FRAMES
            cell[:] = [time.perf_counter(), time.process_time()] - began
    medians = np.median(seconds, 0).T * 1000 / FRAMES
    for clock, (plain, recorded) in zip(("Wall", "Processor"), medians, strict=True):
        yield clock, f"{plain:.2f}", f"{recorded:.2f}", f"{recorded / plain - 1:.0%}"


def _entering(short: Path, hour: Path) -> Table:
    lead = repeat_for_an_hour(short, hour)
    yield (
        "An hour at 1920 x 1080, ms to a frame: wall / processor",
        "Its last second",
        f"{lead} frames after a key frame",
        "No pictures",
    )
    for name in ("Finished", "Killed"):
        worst = HOUR_S - (FRAMES - lead + 0.5) / RATE
        times = [_ms_to(hour, HOUR_S - 1, True), _ms_to(hour, worst, True), _ms_to(hour, HOUR_S - 1, False)]
        yield name, *times
        with hour.open("rb") as file:  # the footer says where the index begins
            file.seek(-28, os.SEEK_END)
            index = int.from_bytes(file.read(8), "little")
        if name == "Finished":
            os.truncate(hour, index - 1000)


def repeat_for_an_hour(short: Path, hour: Path) -> int:
    """Returns the most frames that follow a key frame."""
    source, packets, lead = Recording(short), [], 0
    for packet in source.packets():
        if (frame := packet.frame) and frame.coded:
            lead = frame.number if frame.coded["entry"] == 0 else lead
            frame.image = None if packets else frame.image  # only a segment's first picture is looked at
            packets.append(packet)
    with closing(Recorder(hour, source.header)) as recorder:
        for first in range(0, HOUR_S * RATE, FRAMES):
            for number, packet in enumerate(packets, first):
                assert packet.frame and packet.frame.coded
                coded = packet.frame.coded | {"take": first}
                recorder.write(
                    replace(packet, frame=Frame(number, number / RATE, packet.frame.image, coded=coded))
                )
    return lead


def _ms_to(path: Path, start: float, pictures: bool) -> str:
    times = []
    for _ in range(ROUNDS):
        began = np.array([time.perf_counter(), time.process_time()])
        with closing(Recording(path).packets(start, pictures)) as packets:
            frame = next(packets).frame
            assert frame and 0 <= frame.t - start < 2 / RATE and frame.has_picture == pictures
            times.append([time.perf_counter(), time.process_time()] - began)
    wall, busy = np.median(times, 0) * 1000
    return f"{wall:.0f} / {busy:.0f}"
