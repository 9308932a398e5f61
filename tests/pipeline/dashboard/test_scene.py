"""The page on a run with several references and a signal across slots."""

from playwright.sync_api import expect
from scene.references import FAR, OTHER, TARGET, shaken
from support.browsers import address_of

from mien.pipeline import track


def test_only_slot_0_has_the_card_of_a_signal_across_slots(start, page, tmp_path):
    config = {"signals": {"link": {"channels": ["slot0_slot1.dx"]}}}
    options = {"boxes": [(150, 100, 40, 40), TARGET], "reference": [FAR, OTHER], "scale": 2}
    list(track(shaken(0, frames=10), config=config, record=tmp_path / "a.mcap", **options))
    page.goto(address_of(start("view", tmp_path / "a.mcap")))
    expect(page.locator("[data-signal=link] dd").first).to_have_text("200 mm")
    page.click("#slots >> text=1")
    expect(page.locator(".signal h2")).to_have_text(["target · slot 1"])
