"""Picks on a video, and the results that they give, in a real browser."""

import re
import shlex

import cv2
import numpy as np
import pandas as pd
from playwright.sync_api import expect
from support import scenes
from support.browsers import address_of
from support.pages import drag, expect_frame, on_screen, words_on
from support.processes import mien, until
from support.structures import four_storeys, mac, storey_shapes


def saved(page, name):
    with page.expect_download() as download:
        page.click(f"#save >> text={name}")
    return pd.read_csv(download.value.path())


def test_no_slip_loses_a_pick_or_its_results(object_video, start, page, tmp_path):
    (tmp_path / "mine.toml").write_text("[dynamics]\nwindow_s = 2.0")
    page.goto(address := address_of(start("view", object_video, "--config", "mine.toml")))
    command, box = page.locator("#command"), f"--box {scenes.BOX_OPTION}"
    expect_frame(page, 0)
    drag(page, *scenes.BOX)
    page.mouse.click(*on_screen(page, 20, 20))
    expect(page.locator("#advice.refusal")).to_contain_text("boxes or faces")
    page.keyboard.press("ArrowRight")
    expect_frame(page, 1)
    page.reload()
    expect_frame(page, 1)
    expect(page.locator("#track")).to_have_text("Track from frame 0")
    expect(page.locator("#advice")).to_contain_text("pick is of frame 0")
    page.click("#clear")
    page.click("#undo")
    line = re.compile(f"--config {re.escape(str(tmp_path.resolve()))}.mine.toml {box}$")
    expect(command).to_have_text(line)
    page.dblclick("#track", delay=30)
    page.keyboard.press("Enter")
    expect(page.locator("#answer dd").first).to_have_text(re.compile(r"1\.(499|500)\d* ± 0\.0+\d Hz"))
    expect(page.locator("#track")).to_be_disabled()
    expect(command).to_have_text(line)
    page.keyboard.press("End")
    expect(page.locator(".modes th").last).to_have_text("amplitude now", use_inner_text=True)
    expect(page.locator(".modes")).to_be_visible()

    other = page.context.new_page()
    other.goto(address)
    expect(other.locator("#command")).to_have_text(line)
    other.click("#tools >> text=Reference")
    drag(other, 250, 20, 50, 50)
    expect(other.locator("#ran")).to_have_text(line)
    other.click("#tools >> text=Plane")
    for corner in ((0, 0), (320, 0), (320, 240), (0, 240)):
        other.mouse.click(*on_screen(other, *np.clip(corner, 10, (310, 230))))
    expect(other.locator("#advice.refusal")).to_contain_text("width and height")
    other.get_by_label("Width").fill("600")
    other.get_by_label("Height").fill("440")
    other.click("#track")
    expect(page.locator("#answer dd").last).to_have_text(re.compile(r"2[34]\.\d mm"))
    expect(command).to_contain_text(f"{box} --reference 250,20,50,50 --plane ")
    other.close()
    mien("modes", *shlex.split(command.inner_text())[2:], "--out", tmp_path / "same.csv")
    pd.testing.assert_frame_equal(saved(page, "modes.csv"), pd.read_csv(tmp_path / "same.csv"))
    assert len(saved(page, "states.csv")) == 120

    page.click("#clear")
    page.mouse.dblclick(*on_screen(page, 30.5, 30.5))
    expect(command).to_have_text(re.compile(r"--start [\d.]+ --face 30,30$"))
    page.click("#track")
    expect(page.locator("#notice")).to_contain_text("Tracking failed")
    expect(page.locator("#answer dd").last).to_contain_text("mm")
    expect(page.locator("#ran")).to_contain_text("--plane")
    page.click("#clear")
    expect(page.locator("#notice")).not_to_contain_text("Tracking failed")


def test_several_boxes_in_high_speed_video_show_each_shape_moving(start, page, tmp_path):
    t = np.arange(120) / 30
    pairs, boxes = four_storeys(np.sin(2 * np.pi * np.outer(t, (1.2, 3.4, 5.1))) @ storey_shapes())
    page.goto(address_of(start("view", scenes.write_video(tmp_path / "frame.mp4", pairs), "--fps", 3000)))
    expect_frame(page, 0)
    expect(page.locator("#guide")).to_be_visible()
    for box in boxes:
        drag(page, *box, size=(160, 320))
    page.click("#track")
    page.locator("#modes tr", has_text=re.compile(r"^joint0.000.0.040 s(339\.9|340\.0)")).press("Enter")
    assert "340.0 Hz" in words_on(page, "#spectrum")
    expect(page.locator("#guide")).to_be_hidden()
    expect(page.locator("#time")).to_have_text("0.0000 s of 0.0397 s")
    assert "\N{MINUS SIGN}0.02 s" in words_on(page, ".plot canvas")

    def moves():
        calls = page.evaluate("video.drawn")
        return np.array([x for x, *_ in calls["rect"][:4]]) - [x for x, *_ in calls["strokeRect"]]

    for sign in (1, -1):
        shape = until(lambda sign=sign: sign * (now := moves())[0] > 10 and list(now))
        assert mac(shape, storey_shapes()[1]) > 0.99
    assert set(saved(page, "shapes.csv").slot) == {0, 1, 2, 3}
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_a_folder_is_picked_on_by_keyboard_and_its_lack_of_a_rate_is_told(start, page, tmp_path):
    (folder := tmp_path / "frames").mkdir()
    for number, (_, image) in enumerate(scenes.object_pairs(5)):
        cv2.imwrite(folder / f"{number}.png", image)
    page.goto(address_of(start("view", "frames")))
    expect(page.locator("#warnings")).to_contain_text("states no frame rate")
    page.keyboard.press("End")
    expect_frame(page, 4)
    page.locator("#video").focus()
    for key in ("Enter", "Shift+ArrowLeft", "Enter", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#command")).to_contain_text("--face 159,120")
    for key in ("Enter", "Enter", *["Shift+ArrowLeft"] * 20, *["Shift+ArrowDown"] * 16, "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#command")).to_have_text(re.compile(r"frames --start \S+ --box 140,120,20,16$"))
    expect_frame(page, 4)
    page.click("#track")
    expect(page.locator("#fitting")).to_contain_text("--fps")
    expect(page.locator("#warnings p")).to_have_count(1)
