"""The page in a real browser, and its server's guards."""

import asyncio
import re
import shutil
from urllib.parse import urlsplit

import aiohttp
import pytest
from playwright.sync_api import expect, sync_playwright
from support import scenes
from support.processes import BROWSER_FLAGS, free_endpoint, mien, until

BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
expect.set_options(timeout=60_000)


def address_of(process):
    return until(lambda: re.search(r"dashboard at (\S+)", process.said))[1]


@pytest.fixture
def page():
    if not BROWSER:
        pytest.skip("needs Chromium on the PATH")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=BROWSER, args=BROWSER_FLAGS) as browser,
    ):
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        faults, hosts = [], set()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
        yield page
        assert not faults and hosts <= {"127.0.0.1", None}


def painted(page, selector):
    """The share of a canvas that is not transparent."""
    return page.locator(selector).first.evaluate(
        "c => c.getContext('2d').getImageData(0, 0, c.width, c.height).data"
        ".filter((value, i) => i % 4 == 3 && value).length / (c.width * c.height)"
    )


def test_the_page_shows_a_live_face_and_steers_the_run(face_camera, watched, page, tmp_path):
    name = "<img src=x onerror=alert(1)>"
    run, watcher = watched("run", face_camera.url, "--dashboard", "--camera", name)
    page.goto(address_of(run))
    expect(page.locator("#camera")).to_have_text(name)
    expect(page.locator(".signal h2")).to_have_text(["target", "head", "mouth", "eyes", "appearance"])
    expect(page.locator("[data-signal=head] .flag")).to_have_text("◆ marginal")
    expect(page.locator("[data-signal=head] .frequency")).to_have_text(re.compile(r"^\d\.\d\d Hz"))
    assert painted(page, "#video") > 0.99 and painted(page, "#synthesis") > 0.99
    assert painted(page, "[data-signal=head] .plot canvas") > 0.1
    assert painted(page, "[data-signal=head] .circle canvas") > 0.02

    page.click("#record")
    expect(page.locator("#record")).to_have_text("■ Stop")
    page.fill("#marker", "<b>go</b>")
    page.press("#marker", "Enter")
    expect(page.locator("#events")).to_contain_text("marker: <b>go</b>")
    assert page.locator("#events b, header img").count() == 0

    video = page.locator("#video").bounding_box()
    zoom = video["width"] / 320
    page.mouse.move(video["x"] + 110 * zoom, video["y"] + 70 * zoom)
    page.mouse.down()
    page.mouse.move(video["x"] + 210 * zoom, video["y"] + 180 * zoom)
    page.mouse.up()
    target = watcher.wait_for("state", face=None)["target"]
    assert [target[each] for each in "xywh"] == pytest.approx([110, 70, 100, 110], abs=1.5)
    expect(page.locator(".signal")).to_have_count(1)
    page.click("#reset")
    expect(page.locator(".signal")).to_have_count(5)
    page.click("#record")
    expect(page.locator("#record")).to_have_text("● Record")
    (recording,) = tmp_path.glob("mien-*.mcap")
    assert "exactly" in mien("replay", recording, "--verify").stderr

    page.set_viewport_size({"width": 375, "height": 700})
    page.wait_for_function("() => document.documentElement.scrollWidth <= 375")
    face_camera.pictures = [scenes.jpeg(scenes.face_frame(0, centres=[]))]
    expect(page.locator("#notice")).to_contain_text("No face")
    face_camera.stalled = True
    expect(page.locator("#notice")).to_contain_text("Source lost")
    run.kill()
    expect(page.locator("#notice")).to_contain_text("Pipeline gone")


@pytest.mark.parametrize("has_key", [False, True])
def test_a_dashboard_of_its_own_follows_replays_as_they_come_and_go(
    has_key, face_recording, key, start, page
):
    endpoint = free_endpoint()
    page.goto(address_of(start("dashboard", endpoint, *(["--key", key] if has_key else []))))
    expect(page.locator("#notice")).to_contain_text("Waiting for a pipeline")
    replay = start("replay", face_recording, "--loop", "--publish", endpoint, "--key", key)
    expect(page.locator("[data-signal=head] .flag")).to_have_text("◆ marginal")
    assert (painted(page, "#video") > 0.99) == has_key
    assert has_key or "without the key" in page.inner_text("#notice")
    expect(page.locator("#reset")).to_be_disabled()
    replay.kill()
    expect(page.locator("#connection")).to_have_text("Pipeline gone")
    start("replay", face_recording, "--publish", endpoint, "--wait-for", 1)
    expect(page.locator("#connection")).to_have_text("Live")
    expect(page.locator("#notice")).to_contain_text("The run has ended")


def test_the_server_admits_only_its_own_page_with_the_token(start):
    address = urlsplit(address_of(start("dashboard", free_endpoint())))
    root = f"http://{address.netloc}"

    async def status(path, query, headers):
        async with aiohttp.ClientSession(headers=headers) as session:
            try:
                async with (session.ws_connect if path == "/feed" else session.get)(
                    f"{root}{path}?{query}"
                ) as reply:
                    return getattr(reply, "status", 200)
            except aiohttp.WSServerHandshakeError as error:
                return error.status

    for path in ("/", "/feed"):
        assert asyncio.run(status(path, address.query, {"Origin": root})) == 200
        for query, headers in [
            ("", {}),
            ("token=wrong-é", {}),
            (address.query, {"Host": "elsewhere.example"}),
            (address.query, {"Origin": "http://elsewhere.example"}),
            (address.query, {"Origin": "http://127.0.0.1:1"}),
        ]:
            assert asyncio.run(status(path, query, headers)) == 403
