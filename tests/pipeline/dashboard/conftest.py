from contextlib import closing
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright
from support.browsers import CHROMIUM
from support.processes import BROWSER_FLAGS

from mien.pipeline.messages.wire import new_message
from mien.pipeline.recording.reader import Recording
from mien.pipeline.recording.writer import Recorder

expect.set_options(timeout=30_000)

# Notes on each canvas what was last drawn on it, so that a test can read a plot.
NOTE_DRAWING = """
for (const name of ["reset", "fillText", "fillRect", "strokeRect", "rect", "arc", "drawImage"]) {
  const draw = CanvasRenderingContext2D.prototype[name];
  CanvasRenderingContext2D.prototype[name] = function (...given) {
    const { canvas } = this;
    if (name === "reset") [canvas.before, canvas.drawn] = [canvas.drawn, {}];
    else if (name !== "drawImage") (canvas.drawn[name] ??= []).push([...given, this.fillStyle]);
    else if (canvas.id === "timeline") canvas.drawn = canvas.before;  // from its copy of the last drawing
    return draw.apply(this, given);
  };
}"""


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("needs Chromium on the PATH")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=CHROMIUM, args=BROWSER_FLAGS) as browser,
    ):
        yield browser


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 1366, "height": 768}, has_touch=True) as context:
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.add_init_script(NOTE_DRAWING)
        faults, hosts = [], set()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
        yield page
        assert not faults and hosts <= {"127.0.0.1", None}


@pytest.fixture(scope="session")
def marked_recording(face_recording, tmp_path_factory):
    """100 frames, with the markers "go" on frame 20 and "stop" on frame 80."""
    path, source = tmp_path_factory.mktemp("marked") / "marked.mcap", Recording(face_recording)
    with closing(Recorder(path, source.header)) as recorder:
        for packet in source.packets():
            if (frame := packet.frame) and (name := {20: "go", 80: "stop"}.get(frame.number)):
                fields = {"kind": "marker", "frame": frame.number, "name": name}
                packet.messages.append(new_message("event", "cam0", frame.t, fields))
            recorder.write(packet)
    return path
