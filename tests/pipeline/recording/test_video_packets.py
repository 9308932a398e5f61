"""Recordings that hold their source's own packets: the same pixels, nothing else, from any time on."""

from contextlib import closing, suppress
from fractions import Fraction
from itertools import pairwise

import av
import msgpack
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mcap.reader import make_reader
from support import films
from support.films import GROUP, RATE

from mien.configs.loading import load_config
from mien.pipeline.messages.coded import joined
from mien.pipeline.messages.encoding import decode, encode
from mien.pipeline.messages.jpeg_metadata import without_metadata
from mien.pipeline.messages.layout import Layout
from mien.pipeline.messages.packet import CutShort, Frame, Packet
from mien.pipeline.recording.header import describe_run
from mien.pipeline.recording.reader import Recording
from mien.pipeline.recording.writer import Recorder
from mien.stages.errors import InputError

HEADER = describe_run(load_config(), Layout(None, None, {}), has_pictures=True)
KINDS = {
    "h264.mp4": {},
    "h264.ts": {},
    "h264.avi": {},
    "h264.flv": {},
    "bare.h264": {},
    "open.mkv": {"encoder": {"x264-params": "scenecut=0:b-adapt=0:open-gop=1"}},
    "interlaced.mp4": {"encoder": {"x264-params": "scenecut=0:interlaced=1"}},
    "hevc.mp4": {"codec": "libx265"},
    "vp9.webm": {"codec": "libvpx-vp9", "encoder": {"deadline": "good", "auto-alt-ref": "1"}},
    "mpeg4.avi": {"codec": "mpeg4"},
    "mpeg2.mpg": {"codec": "mpeg2video"},
    "mjpeg.avi": {"codec": "mjpeg"},
    "ffv1.mkv": {"codec": "ffv1"},
    "raw.avi": {"codec": "rawvideo"},
}


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kinds")
    return {name: films.write(folder / name, **options) for name, options in KINDS.items()}


def record(frames, path):
    with closing(Recorder(path, HEADER)) as recorder:
        for frame in frames:
            recorder.write(Packet(frame))
    return path


def frames_in(path, start=0):
    frames = []
    with suppress(CutShort):
        frames.extend(each.frame for each in Recording(path).packets(start) if each.frame)
    return frames


def assert_same(frames, others):
    assert [(each.number, each.t) for each in frames] == [(each.number, each.t) for each in others]
    pairs = zip(frames, others, strict=True)
    assert not [one.number for one, other in pairs if not np.array_equal(one.pixels, other.pixels)]


def stills_in(path):
    return [each.number for each in frames_in(path) if each.encoded]


def numbers_in_packets(path, video):
    """The frames of `video` whose packets are stored, whether or not a recorded frame refers to them."""
    frames, _ = films.read(video)
    data = dict(packet for each in frames for packet in each.coded["packets"])
    if frames[0].coded["setup"]["codec"] == "mjpeg":
        data = {serial: without_metadata(each) for serial, each in data.items()}
    recorded = frames_in(path)
    # Two frames may have the same bytes, and then the nearer is meant.
    frames.sort(key=lambda each: -abs(2 * each.number - recorded[0].number - recorded[-1].number))
    numbers = {data[each.coded["serial"]]: films.number_on(each.pixels) for each in frames}
    with path.open("rb") as file:
        stored = [msgpack.unpackb(each.data) for *_, each in make_reader(file).iter_messages(["video/cam0"])]
    return sorted(numbers[each["data"]] for each in stored)


@pytest.mark.parametrize("name", KINDS)
def test_a_whole_file_is_its_packets_and_is_entered_anywhere(name, videos, tmp_path):
    frames, _ = films.read(videos[name])
    path = record(frames, tmp_path / "r.mcap")
    assert_same(frames_in(path), frames)
    assert not stills_in(path)
    assert path.stat().st_size < videos[name].stat().st_size + 3000 + 200 * len(frames)
    for first in (78, 80, 101, 119):
        assert_same(frames_in(path, frames[first].t), frames[first:])
    assert not frames_in(path, 1e30)


@given(
    st.sampled_from(list(KINDS)), st.integers(0, 80), st.integers(1, 70), st.sampled_from([0, 90, 180, 270])
)
def test_a_part_holds_its_own_pictures_and_no_others(videos, name, first, count, rotate):
    part = {"start": max(first - 0.5, 0) / RATE, "end": (first + count - 0.5) / RATE}
    frames, _ = films.read(videos[name], rotate=rotate, **part)
    path = record(frames, videos[name].with_name("part.mcap"))
    assert_same(frames_in(path), frames)
    assert set(numbers_in_packets(path, videos[name])) <= {each.number for each in frames}
    assert len(stills_in(path)) <= GROUP + (32 if "vp9" in name else 8)


def test_a_part_from_one_key_frame_to_another_needs_no_still(videos, tmp_path):
    frames, _ = films.read(videos["h264.mp4"], start=3 * GROUP / RATE, end=5 * GROUP / RATE)
    path = record(frames, tmp_path / "r.mcap")
    assert numbers_in_packets(path, videos["h264.mp4"]) == list(range(3 * GROUP, 5 * GROUP))


def test_vp9_is_not_stored_close_to_the_end_since_its_packets_hide_later_pictures(videos, tmp_path):
    frames, _ = films.read(videos["vp9.webm"], end=(3 * GROUP - 5.5) / RATE)
    assert stills_in(record(frames, tmp_path / "r.mcap")) == list(range(2 * GROUP, 3 * GROUP - 5))


@settings(max_examples=20)
@given(
    st.sampled_from(["h264.ts", "open.mkv"]), st.integers(0, 50), st.lists(st.integers(1, 25), max_size=30)
)
def test_a_stream_with_drops_recorded_from_midway(videos, name, first, steps):
    frames, _ = films.read(videos[name])
    numbers = [each for each in np.cumsum([first, *steps]).tolist() if each < len(frames)]
    for dropped, frame in pairwise(frames):
        if dropped.number not in numbers:
            frame.coded = joined(dropped.coded, frame.coded)
    taken = [decode(encode(Packet(frames[number]))).frame for number in numbers]
    path = record(taken, videos[name].with_name("drops.mcap"))
    assert_same(frames_in(path), taken)
    assert_same(frames_in(path, taken[-1].t), taken[-1:])
    assert all(first <= each <= numbers[-1] for each in numbers_in_packets(path, videos[name]))
    assert all(each < first + GROUP + 4 or each > numbers[-1] - 4 for each in stills_in(path))


@given(
    st.sampled_from(["h264.mp4", "h264.ts", "open.mkv", "hevc.mp4", "vp9.webm", "mpeg4.avi", "mpeg2.mpg"]),
    st.floats(0.05, 0.9),
    st.sampled_from([1, 30, 2000, None]),
)
def test_a_damaged_file_gives_the_pixels_that_the_run_saw(videos, name, share, length):
    data = bytearray(videos[name].read_bytes())
    place = int(share * len(data))
    data[place : length and place + length] = bytes(length or 0)
    (hurt := videos[name].with_stem("hurt")).write_bytes(data)
    try:
        frames, _ = films.read(hurt)
    except InputError:
        return
    path = record(frames, hurt.with_suffix(".mcap"))
    assert_same(frames_in(path), frames)
    assert_same(frames_in(path, frames[-1].t), frames[-1:])


@pytest.mark.parametrize("params", ["b-adapt=0", "b-adapt=0:interlaced=1"])
def test_entering_far_from_a_key_frame(params, tmp_path):
    video = films.write(tmp_path / "v.mp4", encoder={"x264-params": f"scenecut=0:keyint=250:{params}"})
    frames, _ = films.read(video)
    assert frames[-1].coded["entry"] == 0
    assert_same(frames_in(record(frames, tmp_path / "r.mcap"), frames[97].t), frames[97:])


def test_the_container_s_shape_and_colours_are_kept(tmp_path):
    def prepare(stream):
        stream.set_display_rotation(90, hflip=True)
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)
        stream.codec_context.colorspace = 1

    frames, _ = films.read(films.write(tmp_path / "v.mov", 30, "mpeg4", prepare=prepare), rotate=90)
    assert_same(frames_in(record(frames, tmp_path / "r.mcap")), frames)
    assert not stills_in(tmp_path / "r.mcap")


def test_deep_grey_keeps_the_scale_that_earlier_frames_set(tmp_path):
    with av.open(str(tmp_path / "v.mkv"), "w") as container:
        stream = container.add_stream("ffv1", 2, width=32, height=32, pix_fmt="gray16le", gop_size=1)
        for level in (4000, 200, 100, 150):
            picture = av.VideoFrame.from_ndarray(np.full((32, 32), level, np.uint16), "gray16le")
            container.mux(stream.encode(picture))
        container.mux(stream.encode(None))
    frames, _ = films.read(tmp_path / "v.mkv")
    assert_same(frames_in(record(frames, tmp_path / "r.mcap"), 1.5), frames[3:])
    assert frames[3].pixels.max() == 150 >> 4 and not stills_in(tmp_path / "r.mcap")


def test_packets_that_do_not_give_the_frame_are_not_trusted(videos, tmp_path):
    frames, _ = films.read(videos["h264.mp4"], end=0.5)
    frames = [Frame(each.number, each.t, 255 - each.pixels, coded=each.coded) for each in frames]
    assert_same(frames_in(record(frames, tmp_path / "r.mcap")), frames)


def test_a_recording_of_a_recording_is_packets_again(videos, tmp_path):
    frames, _ = films.read(videos["open.mkv"])
    again, _ = films.read(record(frames, tmp_path / "a.mcap"), start=0.5)
    assert_same(frames_in(record(again, tmp_path / "b.mcap")), frames[30:])
    assert stills_in(tmp_path / "b.mcap") == list(range(30, 40))


@pytest.mark.parametrize("kept", [1, 0.9], ids=["whole", "killed"])
def test_entering_reads_nothing_that_is_long_before(kept, tmp_path, caplog):
    frames, _ = films.read(films.write(tmp_path / "v.mp4", 600))
    data = bytearray(record(frames, tmp_path / "r.mcap").read_bytes())
    data[len(data) // 5 : len(data) // 2] = bytes(len(data) // 2 - len(data) // 5)
    (tmp_path / "r.mcap").write_bytes(data[: int(kept * len(data))])
    late, _ = films.read(tmp_path / "r.mcap", start=7.5)
    assert_same(late, frames[450 : 450 + len(late)])
    assert len(late) == 150 if kept == 1 else 50 < len(late) < 150
    assert "damaged" not in caplog.text
    assert len(films.read(tmp_path / "r.mcap")[0]) < 500 and "damaged" in caplog.text


@pytest.mark.parametrize("name", ["h264.mp4", "open.mkv", "hevc.mp4", "vp9.webm", "mpeg2.mpg", "mjpeg.avi"])
def test_after_a_lost_chunk_pictures_resume_at_a_key_frame_and_none_is_wrong(
    name, videos, tmp_path, monkeypatch
):
    monkeypatch.setattr("mien.pipeline.recording.writer.FLUSH_S", 0.1)
    frames, _ = films.read(videos[name])
    data = bytearray(record(frames, tmp_path / "r.mcap").read_bytes())
    with (tmp_path / "r.mcap").open("rb") as file:
        data[make_reader(file).get_summary().chunk_indexes[2].chunk_start_offset + 70] ^= 0xFF
    (tmp_path / "r.mcap").write_bytes(data)
    kept, source = films.read(tmp_path / "r.mcap")
    numbers = [each.number for each in kept]
    assert_same(kept, [each for each in frames if each.number in numbers])
    assert len(frames) - 2 * GROUP <= len(kept) < len(frames) and numbers[-1] == frames[-1].number
    assert "damaged" in source.damage
    lost = next(each for each in frames if each.number not in numbers)
    assert_same(films.read(tmp_path / "r.mcap", start=lost.t)[0], [each for each in kept if each.t > lost.t])
