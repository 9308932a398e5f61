"""A recording's events and flags, in a real browser."""

from contextlib import closing

import pytest
from playwright.sync_api import expect
from support.browsers import address_of
from support.pages import drawn, expect_frame, words_on
from support.processes import until

from mien.pipeline.dashboard.updates import FILE_DAMAGED
from mien.pipeline.messages.legend import FLAG_STYLES
from mien.pipeline.messages.wire import Message, new_message
from mien.pipeline.recording.chunks import next_chunk
from mien.pipeline.recording.reader import Recording
from mien.pipeline.recording.writer import Recorder

# By the frame on which each is sent.
EVENTS = {
    25: {"kind": "began", "name": "door_<b>", "begin_t": 0.5},
    40: {"kind": "blink", "begin_t": 1.0, "end_t": 1.2},
    90: {"kind": "door_<b>", "begin_t": 0.5, "end_t": 2.0},
}


@pytest.fixture(scope="module")
def eventful(face_recording, tmp_path_factory):
    """100 frames with only those events, and every flag stable but for the head's on frame 70."""
    path, source = tmp_path_factory.mktemp("eventful") / "eventful.mcap", Recording(face_recording)
    with closing(Recorder(path, source.header)) as recorder:
        for packet in source.packets():
            if frame := packet.frame:
                (state,) = packet.states
                for name, estimate in state["dynamics"].items():
                    estimate["flag"] = "unstable" if (name, frame.number) == ("head", 70) else "stable"
                state["active"] = ["door_<b>"] * (25 <= frame.number < 90)
                state["face"]["person"] = 1 + (frame.number >= 80)
                packet.messages = [Message("state/cam0/00", state)]
                if event := EVENTS.get(frame.number):
                    packet.messages.append(new_message("event", "cam0", frame.t, event | {"slot": 0}))
                recorder.write(packet)
    return path


def bars(page, colour):
    """The left and right end, and the top, of each."""
    return [(x, x + w, y) for x, y, w, _, ink in drawn(page, "#timeline", "fillRect") if ink == colour]


def test_events_are_spans_to_filter_click_step_through_and_zoom_in_on(eventful, start, page):
    page.goto(address_of(start("view", eventful)))
    rows = [
        "0.50\N{EN DASH}2.00 sdoor <b>, 1.50 s",
        "1.00\N{EN DASH}1.20 sblink, 0.20 s",
        "2.67 snow person 2, was 1",
    ]
    expect(page.locator("#events li")).to_have_text(rows)
    expect(page.locator("#notice")).to_be_empty()
    for key, number in ((".", 15), (".", 30), (">", 70), (">", 71), ("<", 70), (",", 30)):
        page.keyboard.press(key)
        expect_frame(page, number)
    expect(page.locator("#active")).to_have_text("door <b>")
    page.click("#events >> text=now person")
    expect(page.locator("#notice")).to_contain_text("Another person")

    canvas, unstable = page.locator("#timeline"), FLAG_STYLES["unstable"].colour
    ((left, right, top),), (whole, *_) = bars(page, "#0a7268"), bars(page, FLAG_STYLES["stable"].colour)
    px_per_s = (whole[1] - whole[0]) / 3.3
    assert [(x - whole[0]) / px_per_s for x in (left, right)] == pytest.approx([0.5, 2.0], abs=0.01)
    canvas.click(position={"x": right - 20, "y": top + 3})
    expect_frame(page, 15)
    page.click("#kinds >> text=blink")
    expect(page.locator("#events li")).to_have_count(2)
    assert "blink" not in words_on(page, "#timeline")
    page.keyboard.press(".")
    expect_frame(page, 80)

    ((left, right, top),) = bars(page, unstable)
    canvas.hover(position={"x": left, "y": top})
    page.mouse.wheel(0, -600)
    until(lambda: (bar := bars(page, unstable)[0])[1] - bar[0] > 6 * (right - left))
    assert bars(page, unstable)[0][0] == pytest.approx(left, abs=16)  # two pixels before the zoom
    page.keyboard.press("0")
    assert bars(page, unstable)[0][:2] == (left, right)


def test_the_timeline_goes_on_past_damage(eventful, start, page, tmp_path):
    data = bytearray(eventful.read_bytes())
    chunk = next_chunk(eventful, len(data) // 3)
    data[chunk.end - 40 : chunk.end - 20] = bytes(20)
    (path := tmp_path / "damaged.mcap").write_bytes(data)
    page.goto(address_of(start("view", path)))
    expect(page.locator("#notice strong")).to_have_text(["The file is not whole"])
    expect(page.locator("#events")).to_contain_text("file damaged")
    assert len(bars(page, FLAG_STYLES["unstable"].colour)) == 1
    top = (stable := bars(page, FLAG_STYLES["stable"].colour))[0][2]
    before, after = (bar for bar in stable if bar[2] == top)
    assert before[1] < after[0] and after[1] > page.locator("#timeline").bounding_box()["width"] - 5


def test_an_event_whose_end_was_lost_stops_at_the_damage(eventful, start, page):
    page.goto(address_of(start("view", eventful)))
    lanes = """async (events) => {
      const log = new (await import("/static/log.js")).Log();
      log.add(events, { isEndless: false });
      const [{ bars }] = (await import("/static/lanes.js")).lanesOf(log, 0, { reached: 9 });
      return bars.map(({ from, to }) => [from, to]);
    }"""
    events = [
        {"kind": "began", "name": "damage", "begin_t": 1, "t": 2},
        {"kind": FILE_DAMAGED, "begin_t": 3, "end_t": 5, "t": 5},
        {"kind": "damage", "begin_t": 4, "end_t": 6, "t": 6},
        {"kind": "began", "name": "damage", "begin_t": 7, "t": 8},
    ]
    assert page.evaluate(lanes, events) == [[1, 3], [4, 6], [7, 9]]
