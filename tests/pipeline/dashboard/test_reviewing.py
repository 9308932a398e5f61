"""`mien view` in a real browser."""

import os
import re
import shlex
import signal
from contextlib import closing
from pathlib import Path

from playwright.sync_api import expect
from support import scenes
from support.browsers import address_of
from support.pages import drag, expect_frame, has_pixels, on_screen, words_on
from support.processes import mien, read_jsonl, refusal, until

from mien.pipeline import replay
from mien.pipeline.dashboard.child import Child
from mien.pipeline.dashboard.reviewing import Review
from mien.pipeline.dashboard.subjects import Video
from mien.pipeline.options import Tracking

FORMAT_1 = Path(__file__).parents[2] / "fixtures" / "format1" / "recording.mcap"

TALKER = """
from mien.pipeline.commands.console import configure_logging
from mien.pipeline.messages.notices import NOTICE, PASSING, log
from mien.pipeline.net.kept_warnings import kept_warnings

configure_logging()
with kept_warnings() as kept:
    log.log(NOTICE, "compiling", extra=PASSING)
    log.log(NOTICE, "slowed")
    log.warning("damaged")
assert kept == ["slowed", "damaged"]
"""


def test_a_recording_is_stepped_played_and_searched(marked_recording, start, page):
    states = [body for topic, body in replay(marked_recording) if topic.startswith("state")]
    view = start("view", marked_recording)
    page.goto(address_of(view))
    expect(page.locator("#connection")).to_have_text("Recording, paused")
    expect(page.locator("#markers button")).to_have_text(["go", "stop"])
    expect_frame(page, 0)
    page.click("#markers >> text=stop")
    expect_frame(page, 80)
    centre_x = states[80]["dynamics"]["target"]["state"][0]
    expect(page.locator("[data-signal=target] dd").first).to_have_text(f"{centre_x:.1f} px")
    expect(page.locator("[data-signal=head] .flag")).to_contain_text(states[80]["dynamics"]["head"]["flag"])
    until(lambda: has_pixels(page, "#video") and has_pixels(page, "#synthesis"))
    for key, number in (
        ("ArrowLeft", 79),
        ("[", 20),
        ("ArrowRight", 21),
        ("]", 80),
        ("End", 99),
        ("Home", 0),
    ):
        page.keyboard.press(key)
        expect_frame(page, number)
    timeline = page.locator("#timeline").bounding_box()
    page.mouse.click(timeline["x"] + timeline["width"] - 3, timeline["y"] + 30)
    expect_frame(page, 98)
    page.get_by_text(re.compile("^. Marker")).click()
    expect_frame(page, 80)
    page.keyboard.press("+")
    expect(page.locator("#speed")).to_have_value("2")
    page.keyboard.press(" ")
    expect_frame(page, 99)
    expect(page.locator("#connection")).to_have_text("Recording, paused")
    assert "go" in words_on(page, "[data-signal=head] .plot canvas")
    page.click("#scope")
    expect(page.locator("#answer dd").first).to_contain_text(re.compile(r"^1\.(49|50)"))
    view.send_signal(signal.SIGINT)
    assert "Traceback" not in view.finish()
    expect(page.locator("#connection")).to_have_text("Disconnected")
    expect_frame(page, 99)


def test_a_box_on_a_video_is_tracked_as_the_command_shown_would(object_video, start, page, tmp_path):
    view = start("view", object_video, env=os.environ | {"TMPDIR": str(tmp_path)})
    page.goto(address_of(view))
    expect(page.locator("#notice")).to_have_text("Not tracked")
    for number in range(1, 11):
        page.keyboard.press("ArrowRight")
        expect_frame(page, number)
    page.mouse.click(*on_screen(page, 150.5, 100.5))
    expect(page.locator("#command")).to_contain_text("--start 0.333333 --face 150,100")
    drag(page, *scenes.BOX)
    expect(page.locator("#command")).to_contain_text(f"--start 0.333333 --box {scenes.BOX_OPTION}")
    page.click("#track")
    expect(page.locator("[data-signal=target] dd").first).to_have_text("152.0 px")
    page.keyboard.press("End")
    expect_frame(page, 119)
    mien(*shlex.split(page.inner_text("#command"))[1:], "--out", tmp_path / "same.jsonl")
    first, *_, last = read_jsonl(tmp_path / "same.jsonl")
    assert first["frame"] == 10
    centre_x = last["dynamics"]["target"]["state"][0]
    expect(page.locator("[data-signal=target] dd").first).to_have_text(f"{centre_x:.1f} px")
    page.keyboard.press("Home")
    expect(page.locator("#notice")).to_contain_text("Tracking did not cover this frame")
    expect(page.locator(".signal")).to_have_count(0)
    assert list(tmp_path.glob("mien-*"))
    view.send_signal(signal.SIGINT)
    view.finish()
    assert not list(tmp_path.glob("mien-*"))


def test_the_face_that_is_clicked_is_the_one_tracked(start, page, tmp_path):
    frames = [(n / 30, scenes.face_frame(0, ((100, 120), (300, 120)), (480, 240))) for n in range(10)]
    page.goto(address_of(start("view", scenes.write_video(tmp_path / "two.mp4", frames))))
    expect_frame(page, 0)
    page.mouse.click(*on_screen(page, 100.5, 120.5, (480, 240)))
    expect(page.locator("#command")).to_contain_text("--face 100,120")
    page.click("#track")
    expect(page.locator("[data-signal=target] dd").first).to_have_text(re.compile(r"^(9\d|10\d)\.\d px"))


def test_old_cut_and_pictureless_recordings_open(object_video, start, page, tmp_path):
    last = [body for topic, body in replay(FORMAT_1) if topic.startswith("state")][-1]
    page.goto(address_of(start("view", FORMAT_1)))
    expect(page.locator(".signal").first).to_be_visible()
    page.keyboard.press("End")
    expect_frame(page, last["frame"])
    assert has_pixels(page, "#video")
    expect(page.locator("#unsynthesised")).to_contain_text("older model")

    mien(
        "run",
        object_video,
        "--box",
        scenes.BOX_OPTION,
        "--record",
        path := tmp_path / "r.mcap",
        "--no-pictures",
    )
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    page.goto(address_of(start("view", path)))
    expect(page.locator("#notice strong")).to_have_text(["The file is not whole", "No picture"])
    expect(page.locator("#notice")).to_contain_text("cut short")
    assert "No picture" in words_on(page, "#video")
    page.keyboard.press("ArrowRight")
    expect_frame(page, 1)


def test_what_cannot_be_viewed_is_refused(face_recording, tmp_path):
    (tmp_path / "notes.mp4").write_text("no video")
    assert "not a video" in refusal("view", tmp_path / "notes.mp4")
    assert "not a file" in refusal("view", tmp_path / "missing.mcap")
    assert "--fps is for tracking a video" in refusal("view", face_recording, "--fps", 60)


def test_a_video_that_is_moved_meanwhile_is_said_to_be(start, page, tmp_path):
    video = scenes.write_video(tmp_path / "clip.mp4", scenes.object_pairs(60))
    page.goto(address_of(start("view", video)))
    expect_frame(page, 0)
    video.rename(tmp_path / "elsewhere.mp4")
    page.keyboard.press("End")
    expect(page.locator("#notice")).to_contain_text("moved or deleted")
    (tmp_path / "elsewhere.mp4").rename(video)
    expect(page.locator("#notice")).not_to_contain_text("moved or deleted")


def test_results_stay_on_their_frames_where_a_run_corrects_the_times(tmp_path):
    pairs = [(n / 30, scenes.object_frame((n * 5 + 3) // 6 / 25)) for n in range(60)]
    video = Video(scenes.write_video(tmp_path / "25_in_30.mp4", pairs), Tracking(), [])
    with closing(video), closing(Review(video).open_page()) as page:
        page.command({"command": "track", "pick": {"t": 0, "boxes": [list(scenes.BOX)]}})
        until(lambda: not video.latest.is_running)
        for number in [*range(60), 41, 40, 8, 33, 59]:
            page.command({"command": "seek", "t": number / 30 + 1e-6})
            page.update()
            assert page._result().frame.number == number
        assert any("repeats 1 in every 6" in each for each in page._current_warnings())


def test_what_a_run_says_in_passing_is_told_apart_from_its_warnings_and_notes(tmp_path, monkeypatch):
    (tmp_path / "talker.py").write_text(TALKER)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    child = Child(tmp_path / "said.txt", "talker")
    assert child.has_ended() and not child.error()
    assert (child.warnings(), child.doing()) == (["slowed", "damaged"], "compiling")
