"""The main path once more, in Firefox."""

import asyncio

import pytest
from support.browsers import FIREFOX, Firefox, address_of


@pytest.mark.skipif(not FIREFOX, reason="needs Firefox on the PATH")
def test_a_recording_is_reviewed_in_firefox(marked_recording, start, tmp_path):
    async def review():
        async with Firefox.at(address_of(start("view", marked_recording)), tmp_path) as tab:
            await tab.until("markers.children.length == 2")
            await tab.press("]")
            await tab.until("video.dataset.frame == 20")
            await tab.click("#play")
            await tab.until("video.dataset.frame == 99 && connection.textContent == 'Recording, paused'")
            await tab.until("document.querySelector('[data-signal=head] dd').textContent.endsWith('°')")
            await tab.until("video.getContext('2d').getImageData(video.width / 2, 20, 1, 1).data[3] == 255")
            return tab.errors

    assert asyncio.run(review()) == []
