"""Reading and handling the dashboard through Playwright."""

from playwright.sync_api import expect


def expect_frame(page, number):
    expect(page.locator("#numbers dd").last).to_have_text(str(number))
    expect(page.locator("#video")).to_have_attribute("data-frame", str(number))


def drawn(page, selector, what):
    """The arguments of each such call since the canvas was last cleared, and the fill's colour."""
    return page.locator(selector).first.evaluate("(canvas, what) => canvas.drawn?.[what] ?? []", what)


def words_on(page, selector):
    return [each[0] for each in drawn(page, selector, "fillText")]


def has_pixels(page, selector):
    return page.locator(selector).evaluate(
        "c => c.getContext('2d').getImageData(c.width / 2, c.height / 8, 1, 1).data[3] == 255"
    )


def on_screen(page, x, y, size=(320, 240)):
    """Where a point of the frame is."""
    box = page.locator("#video").bounding_box()
    zoom = min(box["width"] / size[0], box["height"] / size[1])
    return (
        box["x"] + box["width"] / 2 + (x - size[0] / 2) * zoom,
        box["y"] + box["height"] / 2 + (y - size[1] / 2) * zoom,
    )


def drag(page, x, y, w, h, button="left", before_release=lambda: None, size=(320, 240)):
    page.mouse.move(*on_screen(page, x, y, size))
    page.mouse.down(button=button)
    page.mouse.move(*on_screen(page, x + w, y + h, size))
    before_release()
    page.mouse.up(button=button)


def swipe(page, x, y, w, h):
    tools = page.context.new_cdp_session(page)
    (x0, y0), (x1, y1) = on_screen(page, x, y), on_screen(page, x + w, y + h)
    for step in range(9):
        point = {"x": x0 + (x1 - x0) * step / 8, "y": y0 + (y1 - y0) * step / 8}
        tools.send(
            "Input.dispatchTouchEvent",
            {"type": "touchMove" if step else "touchStart", "touchPoints": [point]},
        )
    tools.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def hide(page):
    """A hidden tab gets no animation frames. Playwright keeps every tab visible, so this withholds them."""
    page.evaluate(
        "() => new Promise(done => { const ask = requestAnimationFrame;"
        "window.requestAnimationFrame = () => 0; ask(() => done()); })"
    )
