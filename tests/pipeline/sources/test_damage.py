"""Damaged and cut files: every frame that decodes, in its own place, and word of the rest."""

import time
from itertools import islice, pairwise

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import films, scenes
from support.films import assert_true_to, read
from support.processes import mien, read_jsonl
from support.scenes import BOX_OPTION
from support.web import Files, serving

from mien.pipeline import track
from mien.pipeline.codec.decoder import Decoder
from mien.pipeline.commands.verify import Verification
from mien.stages.errors import InputError


def destroy(path, first, last):
    """Zeros from one packet up to another, or to the end."""
    data, at = path.read_bytes(), [*films.positions(path), path.stat().st_size]
    path.write_bytes(data[: at[first]] + bytes(at[last] - at[first]) + data[at[last] :])
    return path


@pytest.mark.parametrize("b_frames", [0, 3])
@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "avi", "flv"])
@pytest.mark.parametrize("hole", [(40, 160), (52, 55)], ids=["long", "short"])
def test_frames_after_a_hole_keep_their_numbers_and_times(suffix, b_frames, hole, tmp_path, caplog):
    options = {"cluster_time_limit": "300"} if suffix == "mkv" else {}
    path = destroy(films.write(tmp_path / f"hole.{suffix}", 240, b_frames=b_frames, **options), *hole)
    frames, source = read(path)
    after = hole[1] // 20 * 20 + 20  # the next key frame
    assert_true_to(
        [each for each in frames if not 39 <= each.number < after], [*range(39), *range(after, 240)]
    )
    assert len(frames) < 240 and source.state == "cut_short" and "is damaged after frame" in source.damage
    assert caplog.messages == [source.damage]
    assert_true_to(read(path, start=3.5)[0], range(210, 240))


@pytest.mark.parametrize("b_frames", [0, 3])
@pytest.mark.parametrize(
    ("hole", "left"),
    [((40, 100), [*range(40), *range(100, 120)]), ((60, 120), range(60)), ((0, 20), range(20, 120))],
    ids=["middle", "tail", "head"],
)
def test_every_frame_that_decodes_is_given(hole, left, b_frames, tmp_path):
    path = films.write(tmp_path / "a.mp4", b_frames=b_frames, movflags="faststart")
    frames, source = read(destroy(path, *hole))
    assert_true_to(frames, left)
    assert source.state == "cut_short" and "is damaged" in source.damage


def test_damage_outside_the_part_is_not_the_parts(tmp_path):
    path = destroy(films.write(tmp_path / "a.mp4"), 40, 60)
    assert [
        read(path, **part)[1].damage is None for part in ({"end": 0.5}, {"start": 1.2}, {"end": 0.8})
    ] == [True, True, False]


@pytest.mark.parametrize("name", ["cut.mp4", "cut.mkv", "cut.avi", "cut.flv", "cut.mxf"])
def test_a_file_that_is_cut_gives_all_before_the_cut(name, tmp_path, caplog):
    options = {"cut.mp4": {"movflags": "faststart"}, "cut.mxf": {"codec": "mpeg2video", "b_frames": 0}}
    path = films.write(tmp_path / name, **options.get(name, {}))
    path.write_bytes(path.read_bytes()[: films.positions(path)[80] + 30])
    frames, source = read(path)
    assert_true_to(frames[:80], range(80))
    assert source.state == "cut_short" and "was cut short" in source.damage and not caplog.text


@pytest.mark.parametrize(
    ("name", "options"),
    [("cut.mkv", {}), ("cut.mp4", {"movflags": "faststart"}), ("cut.avi", {"codec": "mpeg4"})],
)
def test_a_truncated_video_is_tracked_as_far_as_it_goes_and_reported(tmp_path, name, options):
    path = scenes.write_video(tmp_path / name, scenes.object_pairs(90), **options)
    assert "cut short" not in mien("run", path, "--box", BOX_OPTION).stderr
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    assert "cut short" in mien("run", path, "--box", BOX_OPTION, "--out", tmp_path / "s.jsonl").stderr
    assert 20 < len(read_jsonl(tmp_path / "s.jsonl")) < 90


@given(st.sampled_from(["mp4", "mkv", "ts", "avi", "h264"]), st.integers(0, 2**32))
def test_any_damage_gives_rising_frames_or_one_clear_error(sound_files, suffix, seed):
    rng, data = np.random.default_rng(seed), bytearray(sound_files[suffix].read_bytes())
    for at in rng.integers(0, len(data), 3):
        length = rng.choice([1, 20, 900])
        data[at : at + length] = rng.bytes(length)
    path = sound_files[suffix].with_stem("damaged")
    path.write_bytes(data)
    try:
        frames, _ = read(path, start=rng.choice([0, 0.7]))
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert all(a.number < b.number and a.t < b.t for a, b in pairwise(frames))


@pytest.fixture(scope="module")
def sound_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sound")
    return {suffix: films.write(folder / f"a.{suffix}", 60) for suffix in ("mp4", "mkv", "ts", "avi", "h264")}


def test_a_slice_that_a_stream_loses_is_concealed_and_noticed(tmp_path):
    path = films.write(tmp_path / "v.h264", 12, b_frames=0, encoder={"x264-params": "slices=3"})
    with av.open(str(path)) as container:
        decoder = Decoder.of(container.streams.video[0], prompt=True)
        packets = [(serial, bytes(each)) for serial, each in enumerate(container.demux()) if each.size]
        packets[10] = 10, packets[10][1].rpartition(b"\0\0\1")[0]
        images, coded = zip(*map(decoder.show, decoder.play(packets)), strict=True)
    assert [each is None for each in coded] == [False] * 10 + [True] * 2
    errors = [np.abs(images[number] - films.picture(number).astype(int)).mean() for number in (9, 10)]
    assert errors[1] < 1.25 * errors[0]


@pytest.mark.parametrize("b_frames", [0, 3])
@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "mpeg2video.ts", "libx265.mp4"])
def test_every_smeared_picture_is_marked_until_the_next_key_frame(name, b_frames, tmp_path):
    codec = name.partition(".")[0]
    options = {"cluster_time_limit": "30"} if name.endswith("mkv") else {}
    path = films.write(tmp_path / name, 80, "libx264" if codec == "a" else codec, b_frames, **options)
    whole, _ = read(path)
    frames, _ = read(destroy(path, 25, 27))
    clean = [each for each in frames if not each.is_damaged]
    assert all(np.array_equal(each.pixels, whole[each.number].pixels) for each in clean)
    assert {*range(20), *range(41, 80)} <= {each.number for each in clean}


@pytest.mark.parametrize("follows", ["box", "face"])
def test_nothing_is_measured_on_a_smeared_picture(follows, tmp_path, monkeypatch):
    draw = scenes.object_frame if follows == "box" else scenes.face_frame
    monkeypatch.setattr(films, "picture", lambda number: draw(number / 60))

    def enlarge(stream):
        stream.width, stream.height = 320, 240

    path = destroy(films.write(tmp_path / "a.mp4", 60, b_frames=0, prepare=enlarge), 25, 27)
    states = list(track(path, boxes=[scenes.BOX] if follows == "box" else None, record=tmp_path / "a.mcap"))
    found = [each["frame"] for each in states if (each["face"] or each["target"])["found"]]
    assert found == [*range(25), *range(40, 60)] and len(states) == 58
    assert not any(each["target"]["found"] for each in states[25:38])
    assert len(list(Verification(tmp_path / "a.mcap"))) == 58


def test_a_live_streams_smeared_pictures_are_marked_too(tmp_path):
    class Slow(Files):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            for start, end in pairwise([0, *at[1:], len(data)]):
                self.wfile.write(data[start:end] if start not in at[25:27] else b"")
                time.sleep(0.01)

    path = films.write(tmp_path / "a.ts", 60, b_frames=0)
    data, at, whole = path.read_bytes(), films.positions(path), read(path)[0]
    with serving(tmp_path, Slow) as address, films.opened(f"{address}/a.ts") as source:
        frames = list(islice(filter(None, source), 100))
    assert {each.is_damaged for each in frames} == {False, True}
    clean = [each.pixels for each in frames if not each.is_damaged]
    assert all(np.array_equal(each, whole[films.number_on(each)].pixels) for each in clean)
