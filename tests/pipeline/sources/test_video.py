"""Video files: every frame, under its own number and time."""

import gc
import os
import re
import shutil
from itertools import islice, pairwise

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import films, scenes
from support.films import assert_true_to, number_on, read
from support.scenes import BOX

from mien.pipeline import track
from mien.pipeline.codec.decoder import Decoder
from mien.pipeline.sources.clock import Stamp, slots
from mien.pipeline.sources.container import Demuxer
from mien.pipeline.sources.timeline import Timeline
from mien.stages.errors import InputError

KINDS = [
    *((f"h264.{suffix}", {}) for suffix in ("mp4", "mkv", "ts", "avi", "flv", "asf", "h264")),
    ("no_b.mp4", {"b_frames": 0}),
    ("fragments.mp4", {"movflags": "frag_keyframe+empty_moov"}),
    ("open_groups.mkv", {"encoder": {"x264-params": "open-gop=1:scenecut=0:b-adapt=0"}}),
    ("refresh.ts", {"b_frames": 0, "encoder": {"x264-params": "intra-refresh=1:scenecut=0"}}),
    *((f"hevc.{suffix}", {"codec": "libx265"}) for suffix in ("mp4", "hevc")),
    *((f"mpeg2.{suffix}", {"codec": "mpeg2video"}) for suffix in ("mpg", "mxf", "m2v")),
    ("mpeg4.avi", {"codec": "mpeg4"}),
    ("mjpeg.avi", {"codec": "mjpeg"}),
    ("vp9.webm", {"codec": "libvpx-vp9"}),
    ("raw.y4m", {"codec": "rawvideo"}),
]


@pytest.mark.parametrize(("name", "options"), KINDS, ids=[name for name, _ in KINDS])
def test_every_kind_of_file_gives_every_frame_whole_and_in_parts(name, options, tmp_path, caplog):
    path = films.write(tmp_path / name, **options)
    whole, source = read(path)
    assert_true_to(whole, range(120))
    for start, end in (0.01, 0.1), (whole[80].t, whole[100].t), (1.29, None), (None, 0.5):
        part, _ = read(path, start=start, end=end)
        wanted = [each for each in whole if (start or 0) <= each.t < (end or 9)]
        assert [(each.number, each.t) for each in part] == [(each.number, each.t) for each in wanted]
        assert all(np.array_equal(a.pixels, b.pixels) for a, b in zip(part, wanted, strict=True))
    assert (source.state, source.damage, caplog.text) == ("running", None, "")


def test_a_late_part_is_reached_without_decoding_up_to_it(tmp_path, monkeypatch):
    path, decode, packets = films.write(tmp_path / "long.mp4", 600), Decoder.decode, []
    monkeypatch.setattr(Decoder, "decode", lambda self, packet: packets.append(0) or decode(self, packet))
    assert_true_to(read(path, start=9.5)[0], range(570, 600))
    assert len(packets) < 120


def test_a_part_past_the_end_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds no frame from 5 s on"):
        read(films.write(tmp_path / "short.mp4"), start=5)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_each_frame_has_its_own_timestamp(tmp_path, suffix, caplog):
    times = np.cumsum([0] + [1 / 30] * 20 + [1 / 10] * 20 + [1 / 60] * 20)
    path = scenes.write_video(tmp_path / f"variable{suffix}", [(t, scenes.object_frame(t)) for t in times])
    assert [each["t"] for each in track(path, boxes=[BOX])] == pytest.approx(times, abs=0.001)
    assert not caplog.records


@pytest.mark.parametrize("b_frames", [0, 3])
def test_frames_that_share_a_timestamp_are_spread_between_the_ticks(b_frames, tmp_path):
    def coarsen(_, packet):
        packet.pts, packet.dts = (each // 768 * 768 for each in (packet.pts, packet.dts))

    fine = films.write(tmp_path / "fine.mp4", b_frames=b_frames)
    assert_true_to(read(films.remux(fine, tmp_path / "coarse.mkv", coarsen))[0], range(120))


def test_timestamps_in_the_order_of_decoding_are_put_right(tmp_path):
    def count_only(_, packet):  # as when a bare stream is copied into a container
        packet.pts = packet.dts = packet.dts + 512

    path = films.remux(films.write(tmp_path / "true.mp4"), tmp_path / "counted.mp4", count_only)
    assert_true_to(read(path)[0], range(120))


def test_joined_files_follow_on(tmp_path, caplog):
    halves = [films.write(tmp_path / f"{first}.ts", 50, first=first).read_bytes() for first in (0, 50)]
    (tmp_path / "joined.ts").write_bytes(b"".join(halves))
    assert_true_to(read(tmp_path / "joined.ts")[0], range(100))
    assert not caplog.text


@pytest.mark.parametrize("params", ["open-gop=0", "open-gop=1"])
def test_a_capture_that_begins_between_key_frames_is_not_damaged(params, tmp_path, caplog):
    path = films.write(tmp_path / "a.ts", encoder={"x264-params": f"{params}:scenecut=0:b-adapt=0"})
    path.write_bytes(path.read_bytes()[films.positions(path)[7] :])
    frames, _ = read(path)
    assert [number_on(each.pixels) - each.number for each in frames] == [20] * 100
    assert frames[0].t == 0 and not caplog.text


def test_what_an_edit_list_hides_is_not_shown(tmp_path, caplog):
    def trim(_, packet):
        packet.pts, packet.dts = packet.pts - 7 * 256, packet.dts - 7 * 256

    frames, _ = read(films.remux(films.write(tmp_path / "all.mp4"), tmp_path / "trimmed.mp4", trim))
    assert [number_on(each.pixels) - each.number for each in frames] == [7] * 113
    assert frames[0].t == 0 and not caplog.text


def test_packets_that_show_nothing_are_no_frames(tmp_path, caplog):
    """As a camcorder's second fields are, which no encoder here can make."""
    plain = films.write(tmp_path / "a.mp4", codec="mpeg4", b_frames=0)
    with av.open(str(plain)) as given, av.open(str(tmp_path / "b.mp4"), "w") as made:
        stream = made.add_stream_from_template(given.streams.video[0])
        for packet in filter(lambda each: each.size, given.demux(video=0)):
            uncoded = av.Packet(bytes.fromhex("000001b65027"))
            uncoded.pts = uncoded.dts = packet.pts + 128
            uncoded.time_base, uncoded.stream, packet.stream = packet.time_base, stream, stream
            made.mux([packet, uncoded])
    assert_true_to(read(tmp_path / "b.mp4")[0][:120], range(120))
    assert not caplog.text


def test_the_true_rate_replaces_the_files_clock(tmp_path):
    path = films.write(tmp_path / "slow_motion.mp4")
    assert_true_to(read(path, fps=240)[0], range(120), rate=240, within_s=0)
    assert_true_to(read(path, fps=240, start=0.4)[0], range(96, 120), rate=240, within_s=0)
    assert_true_to(read(path, capture={"fps": 240})[0], range(120))  # a config's rate is a camera's


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("bare.mjpeg", {"codec": "mjpeg"}),
        ("saved.mjpg", {"codec": "mjpeg", "format": "mpjpeg"}),
        ("bare.hevc", {"codec": "libx265", "encoder": {"x265-params": "log-level=none:vui-timing-info=0"}}),
    ],
)
def test_a_file_that_states_no_rate_asks_for_one(name, options, tmp_path, caplog):
    path = films.write(tmp_path / name, 30, **options)
    with pytest.raises(InputError, match=r"states no frame rate.*--fps"):
        read(path)
    assert_true_to(read(path, fps=90)[0], range(30), rate=90)
    assert not caplog.text


def test_a_bare_h264_stream_without_timing_asks_for_the_rate(tmp_path):
    """As a Raspberry Pi's. x264 always states one, so its parameter sets are cut off before that."""

    def without_timing(found):
        bits, at = "".join(f"{byte:08b}" for byte in found[0]), 32
        # Exp-Golomb numbers (None) and flags, up to that for the usability information, in Baseline.
        for width in (None, None, None, None, 1, None, None, 1, 1, 1):
            at += width or 2 * (bits.index("1", at) - at) + 1
        return int((bits[:at] + "01").ljust(at // 8 * 8 + 16, "0"), 2).to_bytes(at // 8 + 2)

    path = films.write(tmp_path / "pi.h264", 30, b_frames=0, encoder={"profile": "baseline"})
    path.write_bytes(re.sub(rb"(?s)(?<=\0\0\x01)\x67.*?(?=\0\0\0?\x01)", without_timing, path.read_bytes()))
    with pytest.raises(InputError, match="--fps"):
        read(path)
    assert_true_to(read(path, fps=90)[0], range(30), rate=90)


@given(st.lists(st.tuples(st.integers(-50, 50), st.booleans()), max_size=60), st.booleans())
def test_any_timestamps_give_every_frame_a_rising_number_and_time(said, reorders):
    stamps = [Stamp(pts, serial, is_key) for serial, (pts, is_key) in enumerate(said)]
    given = list(slots(stamps, 3, reorders, near_loss=()))
    assert sorted(each.stamp for each in given) == sorted(stamps)
    assert [each.number for each in given] == list(range(len(said)))
    assert all(a.ticks < b.ticks for a, b in pairwise(given))


@given(st.integers(1, 18), st.integers(-(10**6), 10**6))
def test_one_stray_timestamp_moves_no_other_frame(place, stray):
    stamps = [Stamp(stray if serial == place else 10 * serial, serial, True) for serial in range(20)]
    ticks = [each.ticks for each in slots(stamps, 10, False, near_loss=())]
    assert all(ticks[serial] == 10 * serial for serial in range(20) if abs(serial - place) > 1)


def test_a_clock_that_stands_still_runs_at_the_stated_rate():
    given = slots((Stamp(0, serial, False) for serial in range(600)), 10, False, near_loss=())
    assert [each.ticks for each in given] == list(range(0, 6000, 10))


def test_names_with_accents_and_colons_open(tmp_path, object_video, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = "prise 12:30 é 顔.mp4" if os.name != "nt" else "prise é 顔.mp4"
    shutil.copy(object_video, name)
    assert len(list(track(name, boxes=[BOX], frames=3, out=f"out {name}"))) == 3
    assert (tmp_path / f"out {name}").stat().st_size > 0


def test_a_text_file_is_not_taken_for_a_video(tmp_path):
    (tmp_path / "boxes.txt").write_text("120,80,64,64\n" * 500)
    with pytest.raises(InputError, match="not a video"):
        read(tmp_path / "boxes.txt")


@pytest.mark.parametrize("taken", [1, 200])
def test_closing_a_file_frees_its_decoder_without_the_collector(taken, tmp_path):
    path = films.write(tmp_path / "a.mp4")
    gc.collect()
    gc.disable()
    try:
        with films.opened(path) as source:
            assert len(list(islice(source, taken))) == min(taken, 120)
        assert not [each for each in gc.get_objects() if isinstance(each, Decoder | Timeline | Demuxer)]
    finally:
        gc.enable()
