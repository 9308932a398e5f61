"""What a container says beside its pictures: Android's true rate, padding, and a playlist's renditions."""

from fractions import Fraction
from itertools import islice

import av
import numpy as np
import pytest
from support import films
from support.films import assert_true_to, read
from support.web import Files, serving

ANDROID = "com.android.capture.fps"


def tagged(path, stated, times):
    with av.open(str(path), "w", options={"movflags": "use_metadata_tags"}) as container:
        container.metadata[ANDROID] = stated
        stream = container.add_stream("libx264", 30, width=160, height=96)
        stream.codec_context.time_base = Fraction(1, 90_000)
        for number, t in enumerate(times):
            frame = av.VideoFrame.from_ndarray(films.picture(number), "bgr24")
            frame.pts = round(t * 90_000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


@pytest.mark.parametrize(
    ("stated", "rate"), [("240.000000", 240), ("60", 60), ("0.5", 0.5), ("30.0", 30), ("0", 30), ("fast", 30)]
)
def test_androids_capture_rate_is_the_true_one(stated, rate, tmp_path):
    path = tagged(tmp_path / "a.mp4", stated, np.arange(40) / 30)
    assert_true_to(read(path)[0], range(40), rate=rate)
    assert_true_to(read(path, start=19.5 / rate)[0], range(20, 40), rate=rate)
    assert_true_to(read(path, fps=100)[0], range(40), rate=100)


def test_an_android_video_in_dim_light_keeps_its_own_times(tmp_path):
    times = np.cumsum([0, *np.random.default_rng(0).uniform(0.05, 0.07, 39)])
    frames, _ = read(tagged(tmp_path / "a.mp4", "30.000000", times))
    assert [each.t for each in frames] == pytest.approx(times, abs=1e-4)


@pytest.mark.parametrize("muxrate", ["2000000", "20000000"])
def test_padding_is_no_damage_and_a_hole_in_it_still_is(muxrate, tmp_path, caplog):
    path = films.remux(films.write(tmp_path / "a.mp4"), tmp_path / "a.ts", lambda *_: None, muxrate=muxrate)
    frames, source = read(path)
    assert_true_to(frames, range(120))
    assert source.damage is None and not caplog.text
    assert all(each.coded and not each.is_damaged for each in frames)  # so a recording stores the packets
    data, at = path.read_bytes(), films.positions(path)
    path.write_bytes(data[: at[50]] + bytes(at[55] - at[50]) + data[at[55] :])
    frames, source = read(path)
    assert "is damaged" in source.damage
    assert_true_to(frames[-60:], range(60, 120))


def playlist(folder, name, **options):
    return films.write(folder / f"{name}.m3u8", 300, hls_time="1", hls_list_size="0", **options)


@pytest.mark.parametrize("order", [("small", "large"), ("large", "small")])
@pytest.mark.parametrize("is_live", [False, True])
def test_only_the_best_rendition_of_a_playlist_is_fetched(order, is_live, tmp_path):
    class Counting(Files):
        def do_GET(self):
            asked.append(self.path)
            super().do_GET()

    def shrink(stream):
        stream.width, stream.height = 80, 48

    asked, flags = [], {"hls_flags": "omit_endlist"} if is_live else {}
    playlist(tmp_path, "small", prepare=shrink, **flags)
    playlist(tmp_path, "large", **flags)
    bandwidth = {"small": 100_000, "large": 400_000}
    lines = (f"#EXT-X-STREAM-INF:BANDWIDTH={bandwidth[name]}\n{name}.m3u8\n" for name in order)
    (tmp_path / "all.m3u8").write_text("#EXTM3U\n" + "".join(lines))
    with serving(tmp_path, Counting) as address, films.opened(f"{address}/all.m3u8") as source:
        frames = list(islice(filter(None, source), 5 if is_live else None))
    assert {each.pixels.shape for each in frames} == {(96, 160, 3)} and source.damage is None
    if not is_live:
        assert_true_to(frames, range(300))
        assert "/large4.ts" in asked and not {"/small2.ts", "/small3.ts", "/small4.ts"} & set(asked)


@pytest.mark.parametrize("kind", ["mpegts", "fmp4"])
@pytest.mark.parametrize("gone", [[], [4], [3, 4], [2]])
def test_a_playlist_with_segments_gone_says_so(gone, kind, tmp_path):
    path = playlist(tmp_path, "a", hls_segment_type=kind)
    for number in gone:
        next(tmp_path.glob(f"a{number}.*")).unlink()
    with serving(tmp_path) as address:
        for frames, source in read(path), read(f"{address}/a.m3u8"):
            assert_true_to(frames, [n for n in range(300) if n // 60 not in gone])
            assert (source.state == "cut_short") == bool(gone)
