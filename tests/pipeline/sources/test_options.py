"""--start, --end, --rotate and --fps, through the commands."""

import av
import numpy as np
import pytest
from support import films, scenes
from support.processes import mien, read_jsonl, refusal, untimed
from support.scenes import BOX, BOX_OPTION

from mien.pipeline import track
from mien.stages.errors import InputError


def test_a_part_keeps_the_files_own_times_in_every_output(object_video, tmp_path):
    outputs = ["--out", "a.jsonl", "--out", "a.mp4", "--record", "a.mcap"]
    mien("run", object_video, "--box", BOX_OPTION, "--start", 2, "--end", 3, *outputs, cwd=tmp_path)
    states = read_jsonl(tmp_path / "a.jsonl")
    assert [(each["frame"], each["t"]) for each in states] == [(n, n / 30) for n in range(60, 90)]
    assert [states[0]["target"][key] for key in "xywh"] == pytest.approx(BOX)
    assert states[-1]["timing"]["dropped"] == 0
    assert "exactly" in mien("replay", tmp_path / "a.mcap", "--verify").stderr
    with av.open(str(tmp_path / "a.mp4")) as video:
        assert [each.time for each in video.decode()] == pytest.approx(np.arange(30) / 30, abs=0.1)
    again = track(tmp_path / "a.mcap", boxes=[BOX], start=2.5)
    assert [each["frame"] for each in again] == list(range(75, 90))


def test_the_true_rate_gives_the_true_frequency(object_video):
    *_, last = track(object_video, boxes=[BOX], fps=60, config={"dynamics": {"window_s": 2}})
    assert last["t"] == 119 / 60 and last["dynamics"]["target"]["frequency_hz"] == pytest.approx(3, rel=0.02)


def test_a_recording_takes_the_true_rate_too(object_video, tmp_path):
    list(track(object_video, boxes=[BOX], record=tmp_path / "a.mcap"))
    assert untimed(track(tmp_path / "a.mcap", fps=60)) == untimed(track(object_video, boxes=[BOX], fps=60))
    part = track(tmp_path / "a.mcap", boxes=[BOX], fps=15, start=2, end=2.2)
    assert [each["frame"] for each in part] == [30, 31, 32]


def test_a_run_that_finds_no_face_says_what_to_try_and_that_works(tmp_path):
    pairs = [(t, np.rot90(image).copy()) for t, image in scenes.face_pairs(10)]
    path = scenes.write_video(tmp_path / "sideways.mp4", pairs)
    said = mien("run", path).stderr
    assert "no face was found" in said and "--rotate" in said and "--box" in said
    assert "no face" not in mien("run", path, "--box", BOX_OPTION).stderr
    assert (
        "face found in 100%" in (said := mien("run", path, "--rotate", 90).stderr) and "no face" not in said
    )


def test_batch_and_the_demo_take_a_part(object_video, tmp_path):
    mien("batch", object_video, "--out", tmp_path, "--format", "jsonl", "--box", BOX_OPTION, "--start", 3.9)
    mien("demo", "--no-realtime", "--start", 0.1, "--end", 0.2, "--out", tmp_path / "demo.jsonl")
    assert [each["frame"] for each in read_jsonl(tmp_path / "object.jsonl")] == [117, 118, 119]
    assert [each["frame"] for each in read_jsonl(tmp_path / "demo.jsonl")] == [3, 4, 5]


@pytest.mark.parametrize(
    "options",
    [
        {"start": -1},
        {"start": "1"},
        {"end": float("nan")},
        {"start": 2, "end": 2},
        {"end": 0},
        {"rotate": 45},
    ],
)
def test_a_bad_value_is_named(options):
    with pytest.raises(InputError, match=f"^{[*options][-1]} is "):
        next(track([(0, films.picture(0))], **options))


def test_a_live_source_has_no_part(camera):
    assert "is live" in refusal("run", camera.url, "--start", 1)
