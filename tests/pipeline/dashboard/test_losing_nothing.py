"""What a run must not lose at its start, at its end, or while a box is dragged."""

import os
import re
import signal
import subprocess

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect
from support import scenes
from support.browsers import address_of
from support.pages import drag, has_pixels, hide
from support.processes import MIEN, Watcher, free_endpoint, until

from mien.pipeline import Control
from mien.stages.errors import InputError

PRESS_WITH_SHIFT = """(keys) =>
  keys.forEach((key) => video.dispatchEvent(new KeyboardEvent("keydown", { key, shiftKey: true })))"""


def test_at_a_terminal_a_replay_waits_for_its_page(marked_recording, page):
    pty = pytest.importorskip("pty")
    ours, theirs = pty.openpty()
    command = [*MIEN, "replay", marked_recording, "--dashboard", "--speed", "0", "--publish", free_endpoint()]
    with subprocess.Popen(command, stderr=theirs) as replay, open(ours, closefd=True) as terminal:  # noqa: PTH123
        os.close(theirs)
        try:
            address = re.search(r"dashboard at (\S+)", next(each for each in terminal if "http" in each))[1]
            assert "waiting until that page is opened" in next(terminal)
            page.goto(address)
            expect(page.locator("#connection")).to_have_text("Ended")
            expect(page.locator("#markers span")).to_have_text(["stop", "go"])
            expect(page.locator("#events")).to_contain_text("face found")
            expect(page.locator("#video")).to_have_attribute("data-frame", "99")
            assert replay.wait(60) == 0
        finally:
            replay.kill()


def test_a_hidden_tab_of_another_process_gets_the_last_picture_and_the_warnings(key, start, page, tmp_path):
    (folder := tmp_path / "frames").mkdir()
    for number in range(600):
        (folder / f"{number}.jpg").write_bytes(scenes.jpeg(np.full((48, 64, 3), number % 256, np.uint8)))
    page.goto(address_of(start("dashboard", endpoint := free_endpoint(), "--key", key)))
    for ending in (signal.SIGINT, signal.SIGKILL):
        run = start("run", folder, "--realtime", "--publish", endpoint, "--key", key)
        expect(page.locator("#connection")).to_have_text("File")
        expect(page.locator("#warnings")).to_contain_text("states no frame rate")
        until(lambda: has_pixels(page, "#video"))
        hide(page)
        Watcher(endpoint, "state").wait_for("state", 30)
        run.send_signal(ending)
        run.wait()
        page.reload()
        if ending == signal.SIGINT:
            expect(page.locator("#connection")).to_have_text("Ended")
            last = page.inner_text("#numbers dd >> nth=1")
            expect(page.locator("#video")).to_have_attribute("data-frame", last)
            assert has_pixels(page, "#video")
    expect(page.locator("#notice strong")).to_have_text(["Pipeline gone", "The picture is older"])


def place_at(number):
    return 128 + 100 * np.sin(2 * np.pi * number / 120)


def test_a_box_that_is_dragged_live_lands_on_what_it_was_drawn_round(camera, key, watched, page):
    x, y, w, h = scenes.BOX
    still = scenes.object_frame(0)
    wall = cv2.resize(still[:70], (320, 240))

    def picture(number):
        image, left = wall.copy(), round(place_at(number))
        image[y : y + h, left : left + w] = still[y : y + h, x : x + w]
        return image

    camera.pictures = scenes.still_scene(picture(0))
    run, watcher = watched("run", camera.url, "--dashboard", "--box", f"128,{y},{w},{h}", "--key", key)
    page.goto(address_of(run))
    until(lambda: has_pixels(page, "#video"))
    camera.pictures, camera.sent = [scenes.jpeg(picture(number)) for number in range(120)], 0
    page.locator("#video").press("Enter")  # which holds the picture, as a drag does
    held = page.get_attribute("#video", "data-frame")
    left = round(watcher.wait_for("state", frame=int(held))["target"]["x"])
    keys = [
        *["ArrowLeft" if left < 160 else "ArrowRight"] * abs(left - 160),
        *["ArrowUp"] * (120 - y),
        "Enter",
    ]
    page.evaluate(PRESS_WITH_SHIFT, [*keys, *["ArrowRight"] * w, *["ArrowDown"] * h])
    watcher.wait_for_more("state", 45)
    assert page.get_attribute("#video", "data-frame") == held
    page.keyboard.press("Enter")
    expect(page.locator("#hint")).to_contain_text("Following the box")
    until(lambda: np.ptp([each["target"]["x"] or 128 for each in watcher.of("state", track=2)] or [0]) > 190)
    assert all(22 < (each["target"]["x"] or 128) < 234 for each in watcher.of("state", track=2))

    def stays_put():
        held = page.get_attribute("#video", "data-frame")
        watcher.wait_for_more("state", 15)
        assert page.get_attribute("#video", "data-frame") == held

    drag(page, 10, 10, 2, 50, before_release=stays_put)
    with Control(run.endpoint, key=key) as control, pytest.raises(InputError, match="no longer kept"):
        control.send("follow", boxes=[[10, 10, 40, 40]], frame=-1)
