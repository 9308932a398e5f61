"""A seek by the index, against reading the file from its start."""

from itertools import islice

import numpy as np
import pytest
from support import films

from mien.pipeline.dashboard.subjects import Video
from mien.pipeline.options import Tracking
from mien.pipeline.sources.index import VideoIndex
from mien.pipeline.sources.reading import WHOLE

FILMS = {
    "plain.mp4": {},
    "plain.mkv": {},
    "plain.ts": {},
    "open_groups.mp4": {"encoder": {"x264-params": "scenecut=0:b-adapt=0:open-gop=1:keyint=18"}},
    "intra_refresh.mp4": {"b_frames": 0, "encoder": {"x264-params": "intra-refresh=1:ref=1"}},
    "hevc.mp4": {"codec": "libx265"},
    "vp9.webm": {"codec": "libvpx-vp9"},
    "mpeg4.avi": {"codec": "mpeg4"},
    "h264.avi": {},
    "mjpeg.avi": {"codec": "mjpeg"},
}


def assert_same(packets, frames):
    got = [each.frame for each in packets]
    assert [(each.number, each.t) for each in got] == [(each.number, each.t) for each in frames]
    assert all(np.array_equal(one.pixels, other.pixels) for one, other in zip(got, frames, strict=True))


@pytest.mark.parametrize("name", FILMS)
def test_the_index_alone_gives_the_very_frames(name, tmp_path):
    frames, _ = films.read(path := films.write(tmp_path / name, 70, **FILMS[name]))
    (index := VideoIndex(path, WHOLE)).build(lambda: None)
    for first in [0, *range(16, 24), *range(34, 43), 55, 69]:
        assert_same(islice(index.packets_from(frames[first].t - 1e-6), 6), frames[first : first + 6])
    assert_same(index.packets_from(0), frames)


@pytest.mark.parametrize("name", ["hole.ts", "bare.h264", "cut.mkv"])
def test_what_the_index_cannot_give_is_read_without_it(name, tmp_path):
    data, at = (path := films.write(tmp_path / name)).read_bytes(), films.positions(path)
    hole = data[: at[50]] + bytes(at[55] - at[50]) + data[at[55] :]
    path.write_bytes({"hole.ts": hole, "cut.mkv": data[: at[100]]}.get(name, data))
    frames, source = films.read(path, rotate=90, fps=50)
    (video := Video(path, Tracking(rotate=90, fps=50), [])).explore()
    assert video.end == frames[-1].t
    for first in (25, 70):
        assert_same(islice(video.pictures(frames[first].t), 10), frames[first : first + 10])
    assert [each.frame.number for each in video.pictures(0)] == [each.number for each in frames]
    assert bool(video.damage) == bool(source.damage)
