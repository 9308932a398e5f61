"""Browsers to open the dashboard in."""

import asyncio
import json
import re
import shutil
from contextlib import asynccontextmanager

import aiohttp
from support.processes import Process, until

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
FIREFOX = next(filter(None, map(shutil.which, ("firefox-esr", "firefox"))), None)
# So that it talks to nothing but the page.
FIREFOX_PREFERENCES = {
    "app.normandy.enabled": False,
    "app.update.disabledForTesting": True,
    "browser.newtabpage.enabled": False,
    "browser.region.network.url": "",
    "browser.safebrowsing.provider.mozilla.updateURL": "",
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "toolkit.telemetry.enabled": False,
}


def address_of(process):
    return until(lambda: re.search(r"dashboard at (\S+)", process.said))[1]


class Firefox:
    """One tab, driven by WebDriver BiDi. Playwright drives only a Firefox of its own."""

    def __init__(self, socket):
        self._socket, self._serial, self.errors = socket, 0, []

    @classmethod
    @asynccontextmanager
    async def started(cls, profile):
        lines = (f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in FIREFOX_PREFERENCES.items())
        (profile / "user.js").write_text("".join(lines))
        process = Process(
            [FIREFOX, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port=0"]
        )
        try:
            server = until(lambda: re.search(r"BiDi listening on (\S+)", process.said))[1]
            async with aiohttp.ClientSession() as session, session.ws_connect(f"{server}/session") as socket:
                tab = cls(socket)
                await tab._call("session.new", capabilities={})
                await tab._call("session.subscribe", events=["log.entryAdded"])
                yield tab
        finally:
            process.terminate()
            process.wait()

    async def open(self, address):
        self._context = await self.open_another()
        await self._call("browsingContext.navigate", context=self._context, url=address, wait="complete")

    async def open_another(self):
        """An empty tab, which hides this one."""
        return (await self._call("browsingContext.create", type="tab"))["context"]

    async def until(self, expression):
        """Its first true value."""
        async with asyncio.timeout(90):
            while True:
                target = {"context": self._context}
                reply = await self._call(
                    "script.evaluate", expression=expression, target=target, awaitPromise=False
                )
                if value := reply.get("result", {}).get("value"):
                    return value
                await asyncio.sleep(0.05)

    async def press(self, key):
        await self._act("key", [{"type": kind, "value": key} for kind in ("keyDown", "keyUp")])

    async def click(self, selector):
        box = json.loads(
            await self.until(f"JSON.stringify(document.querySelector({selector!r}).getBoundingClientRect())")
        )
        move = {
            "type": "pointerMove",
            "x": round(box["x"] + box["width"] / 2),
            "y": round(box["y"] + box["height"] / 2),
        }
        await self._act(
            "pointer", [move, *({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))]
        )

    async def _act(self, kind, actions):
        source = {"type": kind, "id": kind, "actions": actions}
        await self._call("input.performActions", context=self._context, actions=[source])

    async def _call(self, method, **params):
        self._serial += 1
        await self._socket.send_json({"id": self._serial, "method": method, "params": params})
        while (message := await self._socket.receive_json(timeout=90)).get("id") != self._serial:
            if message["params"]["level"] == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]
