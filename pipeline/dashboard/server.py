"""Serves the page on loopback, to the browser that holds the token."""

import asyncio
import os
import secrets
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import orjson
from aiohttp import WSMsgType, web

from mien.pipeline.dashboard.updates import Feed, Page
from mien.pipeline.messages.legend import FLAG_STYLES, REASON_MEANINGS
from mien.pipeline.net.service import MAX_REQUEST_BYTES
from mien.pipeline.net.sockets import LOOPBACK, POLL_S
from mien.stages.behaviour.detectors import detectors_by_kind
from mien.stages.errors import InputError
from mien.stages.face_measures import MEASURES

STATIC = Path(__file__).with_name("static")
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
GATHER_S = 0.008  # lets a frame's messages and picture leave together
FAREWELL_S = 2.0  # for pages to take their last update

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


def serve(feed: Feed, port: int, stop: threading.Event, announce: Callable[[str], None]) -> None:
    """Serve until `stop` is set. `announce` is given the page's address once it is up."""
    asyncio.run(_Server(feed).serve(port, stop, announce))


async def _legend(_: web.Request) -> web.StreamResponse:
    """The flags, measures and events as a script module, so that the page declares none of them again."""
    tables = {
        "FLAGS": {flag: style._asdict() for flag, style in FLAG_STYLES.items()},
        "REASONS": REASON_MEANINGS,
        "MEASURE_UNITS": {name: measure.unit for name, measure in MEASURES.items()},
        "EVENT_DETAILS": {kind: detector.details for kind, detector in detectors_by_kind().items()},
    }
    lines = (f"export const {name} = {orjson.dumps(table).decode()};\n" for name, table in tables.items())
    return web.Response(text="".join(lines), content_type="text/javascript", headers=HEADERS)


@dataclass(eq=False)
class _Tab:
    page: Page
    socket: web.WebSocketResponse
    asked: asyncio.Event = field(default_factory=asyncio.Event)
    changed: asyncio.Event = field(default_factory=asyncio.Event)


class _Server:
    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self._token = secrets.token_urlsafe(24)
        self._tabs: set[_Tab] = set()

    async def serve(self, port: int, stop: threading.Event, announce: Callable[[str], None]) -> None:
        loop = asyncio.get_running_loop()

        def on_update() -> None:
            with suppress(RuntimeError):  # the loop has closed
                for tab in list(self._tabs):
                    if tab.asked.is_set() and not tab.changed.is_set():
                        loop.call_soon_threadsafe(tab.changed.set)

        self._feed.on_update = on_update
        app = web.Application(middlewares=[self._guard])
        app.router.add_get("/", self._file(STATIC / "index.html", "text/html"))
        app.router.add_get("/static/legend.js", _legend)
        app.router.add_get("/feed", self._socket)
        app.router.add_get("/results/{name}", self._results)
        # Types are given, since Windows guesses them from its registry, often wrongly for scripts.
        for path in STATIC.glob("*.js"):
            app.router.add_get(f"/static/{path.name}", self._file(path, "text/javascript"))
        app.router.add_get("/static/style.css", self._file(STATIC / "style.css", "text/css"))
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.02)
        await runner.setup()
        try:
            await web.TCPSite(runner, LOOPBACK, port).start()
        except OSError as error:
            raise InputError(
                f"cannot serve on port {port}: {os.strerror(error.errno or 0)}; choose another with --port"
            ) from None
        announce(f"http://{LOOPBACK}:{runner.addresses[0][1]}/?token={self._token}")
        while not stop.is_set():
            await asyncio.sleep(POLL_S)
        if self._feed.is_final:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._send_last_updates(), FAREWELL_S)
        with suppress(TimeoutError):  # aiohttp prints a traceback for a handler that ends just as it gives up
            await asyncio.wait_for(self._hang_up(), FAREWELL_S)
        await runner.cleanup()

    async def _hang_up(self) -> None:
        await asyncio.gather(*(tab.socket.close() for tab in self._tabs))
        while self._tabs:
            await asyncio.sleep(GATHER_S)

    async def _send_last_updates(self) -> None:
        """Even a hidden page, which asks for nothing, gets the last update. It then hangs up."""
        while self._tabs:
            for tab in self._tabs:
                tab.asked.set()
                tab.changed.set()
            await asyncio.sleep(GATHER_S)

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        # Any port will do, so that the page works through an SSH tunnel.
        host = request.headers.get("Host", "")
        if host.partition(":")[0] not in (LOOPBACK, "localhost"):
            raise web.HTTPForbidden(text="This page is served to 127.0.0.1 only.")
        if request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            raise web.HTTPForbidden(text="Other sites may not use this page.")
        token = request.query.get("token", "").encode(errors="replace")
        if not request.path.startswith("/static/") and not secrets.compare_digest(
            token, self._token.encode()
        ):
            raise web.HTTPForbidden(text="Open the whole address that mien printed, with its token.")
        return await handler(request)

    @staticmethod
    def _file(path: Path, kind: str) -> Handler:
        async def handler(_: web.Request) -> web.StreamResponse:
            return web.FileResponse(path, headers={**HEADERS, "Content-Type": f"{kind}; charset=utf-8"})

        return handler

    async def _results(self, request: web.Request) -> web.StreamResponse:
        try:
            path = await asyncio.to_thread(self._feed.file, request.match_info["name"])
        except InputError as error:
            raise web.HTTPInternalServerError(text=str(error)) from None
        if not path:
            raise web.HTTPNotFound(text="There are no such results.")
        return web.FileResponse(
            path, headers={**HEADERS, "Content-Type": "text/csv", "Cache-Control": "no-store"}
        )

    async def _socket(self, upgrade: web.Request) -> web.StreamResponse:
        """The page says "next" when it has drawn the last update, so a slow or hidden one builds no queue."""
        socket = web.WebSocketResponse(max_msg_size=MAX_REQUEST_BYTES, compress=False, timeout=POLL_S)
        await socket.prepare(upgrade)
        self._tabs.add(tab := _Tab(self._feed.open_page(), socket))
        sender = asyncio.create_task(self._send_update(tab))
        try:
            async for message in socket:
                if message.data == "next":
                    tab.asked.set()
                elif message.type is WSMsgType.TEXT:
                    with suppress(orjson.JSONDecodeError, ConnectionError):
                        request = orjson.loads(message.data)
                        if reply := await asyncio.to_thread(tab.page.command, request):
                            await socket.send_json({"request": request, "reply": reply})
                        tab.changed.set()
        finally:
            sender.cancel()
            await asyncio.to_thread(tab.page.close)
            self._tabs.discard(tab)
        return socket

    @staticmethod
    async def _send_update(tab: _Tab) -> None:
        with suppress(ConnectionError):
            while await tab.asked.wait():
                tab.changed.clear()
                if (update := await asyncio.to_thread(tab.page.update)) is None:
                    # Look again anyway, since a long silence means that the run is gone.
                    with suppress(TimeoutError):
                        await asyncio.wait_for(tab.changed.wait(), 5 * POLL_S)
                    await asyncio.sleep(GATHER_S)
                    continue
                tab.asked.clear()
                for jpeg in update.jpegs:
                    await tab.socket.send_bytes(jpeg)
                await tab.socket.send_frame(orjson.dumps(update.body, default=repr), WSMsgType.TEXT)
