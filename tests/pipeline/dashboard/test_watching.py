"""The page on runs and replays, in a real browser."""

import json
import re
import signal
import threading
from urllib.parse import urlsplit

import pytest
import zmq
from playwright.sync_api import expect
from support import scenes
from support.browsers import address_of
from support.pages import drag, drawn, has_pixels, hide, swipe, words_on
from support.processes import free_endpoint, mien, until

from mien.pipeline.messages import wire
from mien.pipeline.messages.legend import REASON_MEANINGS
from mien.stages.estimate import REASONS, Estimate

LEAST_CONTRAST = """() => {
  const context = new OffscreenCanvas(1, 1).getContext("2d");
  const rgba = (colour) => {
    context.reset();
    context.fillStyle = colour;
    context.fillRect(0, 0, 1, 1);
    return [...context.getImageData(0, 0, 1, 1).data].map((value) => value / 255);
  };
  const light = (colour) => [0.2126, 0.7152, 0.0722].reduce((sum, share, i) => {
    const value = rgba(colour)[i];
    return sum + share * (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
  }, 0.05);
  const behind = (node) => {
    const colour = getComputedStyle(node).backgroundColor;
    return rgba(colour)[3] ? colour : behind(node.parentElement);
  };
  const isFaded = (node) => node && (getComputedStyle(node).opacity < 1 || isFaded(node.parentElement));
  const texts = [...document.querySelectorAll("body *:not(:disabled)")]
    .filter((node) => node.firstChild?.data?.trim() && node.checkVisibility());
  return Math.min(...texts.map((node) => {
    const [a, b] = [getComputedStyle(node).color, behind(node)].map(light);
    return isFaded(node) ? 0 : Math.max(a / b, b / a);
  }));
}"""
CUT_OFF = """() => [...document.querySelectorAll(".signal :is(h2, p, dt, dd), header dd")].filter((node) => {
  const [own, room] = [node, node.closest(".signal, header")].map((each) => each.getBoundingClientRect());
  const over = [node.scrollWidth - node.clientWidth, own.right - room.right, own.bottom - room.bottom];
  return Math.max(...over) > 1;
}).map((node) => node.textContent)"""

BROKEN_WORDS = """() => [...document.querySelectorAll("dt, h2")]
.flatMap((node) => [...node.childNodes]).filter((part) => {
  const range = new Range();
  range.selectNode(part);
  return /^\\w+$/.test(part.data) && range.getClientRects().length > 1;
}).map((part) => part.data)"""


def shown(value, digits):
    return f"{value:.{digits}f}".replace("-", "\N{MINUS SIGN}") if round(value, digits) else f"{0:.{digits}f}"


def test_the_page_shows_a_live_face_and_steers_the_run(face_camera, watched, page, tmp_path):
    name, commands = "<img src=x onerror=alert(1)>", []

    def note(payload):
        if payload != "next":
            commands.append(json.loads(payload)["command"])

    page.on("websocket", lambda socket: socket.on("framesent", note))
    run, watcher = watched("run", face_camera.url, "--dashboard", "--camera", name)
    page.goto(address_of(run))
    expect(page.locator("#numbers")).to_contain_text(name)
    expect(page.locator("#connection")).to_have_text("Live")
    expect(page.locator(".signal h2")).to_contain_text(["target", "head", "mouth", "eyes", "appearance"])
    until(lambda: has_pixels(page, "#video") and has_pixels(page, "#synthesis"))

    page.click("#record")
    expect(page.locator("#record")).to_have_text("■ Stop")
    page.fill("#marker", "<b>go</b>")
    page.dblclick("#add", delay=100)
    expect(page.locator("#markers")).to_contain_text("<b>go</b>")
    expect(page.locator("#marker")).to_have_value("")
    assert page.locator("#markers b, header img").count() == 0
    page.locator("#marker").evaluate("input => { input.value = 'x'.repeat(201); input.oninput(); }")
    page.locator("#controls").evaluate("form => form.dispatchEvent(new Event('submit', {cancelable: true}))")
    expect(page.locator("#hint.refusal")).to_contain_text("The marker was refused")
    expect(page.locator("#marker")).to_have_value("x" * 201)
    page.fill("#marker", "")
    expect(page.locator(".refusal")).to_have_count(0, timeout=10_000)
    assert [each["name"] for each in watcher.of("event", kind="marker")] == ["<b>go</b>"]

    drag(page, 110, 70, 100, 110, button="right")
    drag(page, 110, 70, 100, 110, before_release=lambda: page.keyboard.press("Escape"))
    drag(page, 110, 70, 2, 110)
    page.set_viewport_size({"width": 375, "height": 700})
    swipe(page, 160, 220, 20, -200)
    page.wait_for_function("() => scrollY > 0 && document.documentElement.scrollWidth <= 375")
    page.set_viewport_size({"width": 1920, "height": 1400})
    page.wait_for_function("() => (scrollTo(0, 0), video.width == video.clientWidth && video.width > 375)")
    assert "follow" not in commands
    page.click("#draw")
    swipe(page, 110, 70, 100, 110)
    target = watcher.wait_for("state", face=None)["target"]
    assert [target[each] for each in "xywh"] == pytest.approx([110, 70, 100, 110], abs=16)  # it sways
    expect(page.locator(".signal")).to_have_count(1)
    page.click("#reset")
    expect(page.locator(".signal h2")).to_contain_text(["head"])

    page.dblclick("#record", delay=100)
    (recording,) = tmp_path.glob("mien-*.mcap")
    expect(page.locator("#saved")).to_have_text(f"Saved {recording.resolve()}")
    page.reload()
    expect(page.locator("#saved")).to_have_text(f"Saved {recording.resolve()}")
    assert commands.count("start_recording") == commands.count("stop_recording") == 1
    face_camera.pictures = scenes.still_scene(scenes.face_frame(0, centres=[]))
    expect(page.locator("#notice")).to_have_text("No face")
    face_camera.pictures = face_camera.pictures[:1]
    expect(page.locator("#notice")).to_contain_text("Source lost")
    assert [page.is_enabled(each) for each in ("#reset", "#record", "#add")] == [False, False, True]
    expect(page.locator(".stale .as-of").first).to_contain_text("Not live")
    expect(page.locator("#warnings")).to_be_empty()
    run.kill()
    expect(page.locator("#connection")).to_have_text("Pipeline gone")
    expect(page.locator("#saved")).to_contain_text(recording.name)
    expect(page.locator("#hint")).to_be_empty()
    assert "exactly" in mien("replay", recording, "--verify").stderr


def test_a_hidden_page_keeps_the_last_frame_of_a_run_that_is_interrupted(face_camera, watched, page):
    run, watcher = watched("run", face_camera.url, "--dashboard", "--faces", 2)
    page.goto(address_of(run))
    until(lambda: has_pixels(page, "#synthesis"))
    hide(page)
    watcher.wait_for_more("state", 30)
    run.send_signal(signal.SIGINT)
    run.finish()
    watcher.join()
    last = watcher.of("state", slot=0)[-1]
    expect(page.locator("#connection")).to_have_text("Ended")
    expect(page.locator("#notice")).to_contain_text(f"frame {last['frame']}.")
    yaw = f"yaw{shown(last['face']['yaw'], 1)}°"
    expect(page.locator("#measures div").first).to_have_text(yaw)
    expect(page.locator("[data-signal=head] .legend div").first).to_have_text(yaw)
    assert {"Slot 0", "Slot 1 · lost"} == set(words_on(page, "#video"))
    page.evaluate("document.body.style.minHeight = '3000px', scrollTo(0, 1000)")
    expect(page.locator("#connection")).to_be_in_viewport()
    for scheme, background in (("light", "rgb(242, 244, 247)"), ("dark", "rgb(14, 17, 22)")):
        page.emulate_media(color_scheme=scheme)
        expect(page.locator("body")).to_have_css("background-color", background)
        assert page.evaluate(LEAST_CONTRAST) >= 4.5
    page.locator("#slots button").last.dispatch_event("click")
    expect(page.locator("[data-signal=head] h2")).to_have_text("head · slot 1")
    expect(page.locator("#measures dd").first).to_have_text("\N{EN DASH}")


def test_a_dashboard_of_its_own_says_what_it_watches_and_what_it_lacks(
    face_recording, key, start, page, tmp_path
):
    endpoint, notice = free_endpoint(), page.locator("#notice")
    dashboard = start("dashboard", endpoint, "--key", key)
    page.goto(address := address_of(dashboard))
    expect(notice).to_contain_text("Waiting for a pipeline")
    replay = start("replay", face_recording, "--loop", "--publish", endpoint, "--key", key)
    expect(page.locator("#connection")).to_have_text("Replay")
    until(lambda: has_pixels(page, "#video"))
    replay.kill()
    replay.wait()
    expect(page.locator("#connection")).to_have_text("Pipeline gone")

    mien("keys", tmp_path / "other.key")
    empty = scenes.write_video(tmp_path / "empty.mp4", [(n, scenes.face_frame(0, [])) for n in range(300)])
    run = start("run", empty, "--realtime", "--publish", endpoint, "--key", tmp_path / "other.key")
    expect(notice.locator("strong")).to_have_text(["The run does not answer to this key", "No face"])
    expect(page.locator("#connection")).to_have_text("File")
    expect(page.locator("#reset")).to_be_disabled()
    run.kill()
    run.wait()

    (cut := tmp_path / "cut.mcap").write_bytes((data := face_recording.read_bytes())[: len(data) // 2])
    start("replay", cut, "--publish", endpoint, "--wait-for", 1)
    expect(page.locator("#connection")).to_have_text("Cut short")
    dashboard.kill()
    dashboard.wait()
    start("dashboard", endpoint, "--port", urlsplit(address).port)
    expect(notice).to_contain_text("Open the new address")


def test_a_recording_that_is_replayed_again_starts_the_page_afresh(face_recording, key, start, page):
    endpoint, badge = free_endpoint(), page.locator("#connection")
    page.goto(address_of(start("dashboard", endpoint, "--key", key)))
    replay = ["replay", face_recording, "--publish", endpoint, "--key", key, "--wait-for", 1]
    start(*replay).finish()
    expect(badge).to_have_text("Ended")
    for _ in range(2):  # after an end, and after a kill
        again = start(*replay, "--speed", 0.1)
        expect(badge).to_have_text("Replay")
        expect(page.locator("#video")).to_have_attribute("data-frame", re.compile(r"^[0-9]$"))
        until(lambda: has_pixels(page, "#video"))
        expect(page.locator("#events li", has_text="face found")).to_have_count(1)
        expect(page.locator("#video")).to_have_attribute("data-frame", re.compile(r"^1[0-9]$"))
        again.kill()
        again.wait()


CHANNELS = ["yaw", "centre_x", "point30_y", "mouth", "extra.a_long_name_for_one_single_number"]
SIGNAL = "a_signal_whose_name_is_longer_than_its_card_is_wide"


@pytest.fixture
def scripted():
    """The endpoint of 25 s of a made-up run, with a window of 20 s and a horizon of 2 s."""
    described = {
        "channels": CHANNELS,
        "units": ["deg", "px", "px", "ratio", ""],
        "window_s": 20,
        "horizon_s": 2,
    }
    status = {
        "run": "r",
        "source": {"live": True, "width": 320, "height": 240},
        "preview_port": 1,
        "control_port": 1,
    }
    status["signals"] = {SIGNAL: described | {"highpass_hz": 2}, "slow": described}
    status["signals"] |= {
        name: {"channels": channels, "units": ["deg"] * 2, "window_s": 0.4, "horizon_s": 0}
        for name, channels in (("fast", ["gaze_yaw", "gaze_pitch"]), ("partial", ["gaze_yaw", "roll"]))
    }
    values = [-20.0, 216.9, 1216.9, 0.25, 1234.5678]
    mode = {"frequency_hz": 1.5, "decay_per_s": 0.3, "damping_ratio": 0.032, "amplitude": 4.0}
    slight = {"frequency_hz": 0.6247, "decay_per_s": 0.00293, "damping_ratio": 0.000746, "decay_se": 0.00041}
    eye = {"iris": [[150, 100], None], "gaze_yaw": 10, "gaze_pitch": 0, "expression": {"browInnerUp": 0.75}}
    face = {"found": True, "points": [[100, 100], [200, 100], [150, 150]], "visible": [1, 0.1, 1], **eye}
    messages = [("status/c", status), ("event/c", {"kind": "marker", "name": "go", "t": 15})]
    for frame in range(251):
        fitted = Estimate(
            frame - 200, frame, values, values, "stable", modes=[mode], damping_ratio=0.032, driven=True
        )
        dynamics = {SIGNAL: fitted._asdict(), "slow": Estimate(state=values, reason="aliasing")._asdict()}
        dynamics["fast"] = Estimate(state=[10, 0], flag="marginal", **slight)._asdict()
        dynamics["partial"] = Estimate(reason="lost")._asdict()
        face = face | {"person": 1 + (frame >= 200)}
        state = {"slot": 0, "track": 1, "frame": frame, "t": frame / 10, "timing": {"run": "r"}}
        messages.append(
            (
                "state/c/00",
                state
                | {"target": {"found": False}, "face": face, "dynamics": dynamics, "active": ["my_alarm"]},
            )
        )
        messages.append(
            ("event/c", {"kind": "flag_changed", "signal": "slow", "flag": "stable", "t": frame / 10})
        )
    messages.append(
        ("event/c", {"kind": "nod", "t": 25, "begin_t": 24, "end_t": 25, "count": 2, "frequency_hz": 2})
    )
    messages.append(("event/c", {"kind": "began", "name": "my_alarm", "t": 25, "begin_t": 23}))
    stop = threading.Event()

    def publish():
        while not stop.is_set() and not (socket.poll(50) and socket.recv() == b"\x01"):
            pass
        while not stop.wait(0.2):
            for topic, body in messages:
                socket.send_multipart([topic.encode(), wire.pack(body)])
            del messages[1:]

    with zmq.Context() as context, context.socket(zmq.XPUB) as socket:
        socket.linger = 0
        socket.bind(endpoint := free_endpoint())
        (thread := threading.Thread(target=publish)).start()
        yield endpoint
        stop.set()
        thread.join()


def test_cards_and_plots_are_whole_and_true(scripted, start, page):
    page.set_viewport_size({"width": 960, "height": 700})
    page.goto(address_of(start("dashboard", scripted)))
    card, plot = page.locator(f"[data-signal={SIGNAL}]"), f"[data-signal={SIGNAL}] .plot canvas"
    events = [r"24.00.25.00 snod . 2 at 2.0 Hz, 1.00 s", "23.00 smy alarm, no end yet", "now person 2, was 1"]
    expect(page.locator("#events li")).to_have_text(list(map(re.compile, events)))
    page.click("#kinds >> text=flag changed")
    expect(page.locator("#events li")).to_have_count(254)
    expect(page.locator("#active")).to_have_text("my alarm")
    expect(page.locator("#notice")).to_contain_text("Person 2 since 20.00 s")
    expect(page.locator("[data-signal=partial] .meaning")).to_have_text("no value for roll")
    expect(page.locator("[data-signal=fast] .mode")).to_have_text("0.625 Hz decay 0.0029 ± 0.0004 /s")
    assert f"{shown(-0.2, 1)} s" in words_on(page, "[data-signal=fast] .plot canvas")
    expect(page.locator("#markers")).to_have_text("15.00 sgo")
    expect(page.locator("#notice")).to_contain_text("without the key")
    expect(page.locator("#reset")).to_be_disabled()
    expect(card.locator("dd")).to_have_text([f"{shown(-20, 1)}°", "216.9 px", "1216.9 px", "0.25", "1235"])
    tiny = "import('/static/format.js').then(({ quantity }) => quantity(0.00123, 'mm'))"
    assert page.evaluate(tiny) == "0.00123 mm"
    expect(card.locator(".filter")).to_contain_text("above 2 Hz")
    expect(page.locator("[data-signal=slow] .meaning")).to_contain_text("too few frames a second")
    expect(page.locator("#flags span")).to_have_count(4)
    expect(card.locator(".decay")).to_have_text("driven, damping 0.0320")
    card.get_by_text("1 mode").click()
    expect(card.locator("td")).to_have_text(["1.50 Hz", "0.300 /s", "0.0320", "4.00"])
    expect(page.locator("#measures")).to_contain_text("hidden points1")
    expect(page.locator("#others")).to_contain_text("browInnerUp0.75")

    words = {text: x for text, x, *_ in drawn(page, plot, "fillText")}
    assert {f"{shown(-22, 0)}°", f"{shown(-18, 0)}°", "go", "b", "person 2"} <= words.keys()
    px_per_s = (words["0"] - words[f"{shown(-10, 0)} s"]) / 10
    left, _, width, *_ = drawn(page, plot, "fillRect")[0]
    ring = drawn(page, plot, "arc")[0][0]
    times = [(x - words["0"]) / px_per_s for x in (left, left + width, ring, words["go"] + 3)]
    assert times == pytest.approx([-20, 0, 2, -10], abs=0.05)
    for width in (960, 375, 2560):
        page.set_viewport_size({"width": width, "height": 700})
        assert page.evaluate(BROKEN_WORDS) == []
        assert page.evaluate(CUT_OFF) == [] and page.evaluate("document.documentElement.scrollWidth") <= width
    assert card.bounding_box()["width"] > 1400


def test_every_reason_has_words():
    assert set(REASON_MEANINGS) == set(REASONS) - {None}
