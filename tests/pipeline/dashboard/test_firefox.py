"""The main path once more, in Firefox."""

import asyncio
import signal

import pytest
from support.browsers import FIREFOX, Firefox, address_of
from support.processes import free_endpoint


@pytest.mark.skipif(not FIREFOX, reason="needs Firefox on the PATH")
def test_a_recording_is_reviewed_and_a_hidden_tab_hears_a_replay_end(marked_recording, start, tmp_path):
    async def review():
        async with Firefox.started(tmp_path) as tab:
            await tab.open(address_of(start("view", marked_recording)))
            await tab.until("markers.children.length == 2")
            await tab.press("]")
            await tab.until("video.dataset.frame == 20")
            await tab.click("#play")
            await tab.until("video.dataset.frame == 99 && connection.textContent == 'Recording, paused'")
            await tab.until("document.querySelector('[data-signal=head] dd').textContent.endsWith('°')")
            await tab.until("video.getContext('2d').getImageData(video.width / 2, 20, 1, 1).data[3] == 255")

            replay = start("replay", marked_recording, "--loop", "--dashboard", "--publish", free_endpoint())
            await tab.open(address_of(replay))
            await tab.until("connection.textContent == 'Replay'")
            await tab.open_another()
            await tab.until("document.hidden")
            replay.send_signal(signal.SIGINT)
            await tab.until("connection.textContent == 'Ended'")
            return tab.errors

    assert asyncio.run(review()) == []
