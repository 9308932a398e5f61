"""Serves the page on loopback, to the browser that holds the token."""

import asyncio
import os
import secrets
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from importlib.metadata import distribution
from pathlib import Path

import orjson
from aiohttp import WSMsgType, web

from mien.pipeline.dashboard.feed import Cursor, Feed
from mien.pipeline.messages.legend import FLAG_STYLES
from mien.pipeline.net.keys import Key
from mien.pipeline.net.service import MAX_REQUEST_BYTES
from mien.pipeline.net.sockets import LOOPBACK, POLL_S
from mien.stages.errors import InputError
from mien.stages.face_measures import MEASURES

STATIC = Path(__file__).with_name("static")
BOKEH = Path(str(distribution("bokeh").locate_file("bokeh/server/static/js")))
HEADERS = {
    # Bokeh styles its own elements inline.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
GATHER_S = 0.008  # lets a frame's messages and picture leave together
NICENESS = 10

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


def serve(
    endpoint: str,
    keyed_host: str,
    key: Key | None,
    port: int,
    stop: threading.Event,
    announce: Callable[[str], None],
) -> None:
    """Serve until `stop` is set. `announce` is given the page's address once it is up."""
    if hasattr(os, "nice"):
        os.nice(NICENESS)  # on a busy host the pipeline and its subscribers go first
    asyncio.run(_Server(endpoint, keyed_host, key).serve(port, stop, announce))


async def _legend(_: web.Request) -> web.StreamResponse:
    """The flags and measures as a script module, so that the page declares none of them again."""
    tables = {
        "FLAGS": {flag: style._asdict() for flag, style in FLAG_STYLES.items()},
        "MEASURE_UNITS": {name: measure.unit for name, measure in MEASURES.items()},
    }
    lines = (f"export const {name} = {orjson.dumps(table).decode()};\n" for name, table in tables.items())
    return web.Response(text="".join(lines), content_type="text/javascript", headers=HEADERS)


class _Server:
    def __init__(self, endpoint: str, keyed_host: str, key: Key | None) -> None:
        self._feed_arguments = endpoint, keyed_host, key
        self._token = secrets.token_urlsafe(24)
        self._pages: set[asyncio.Event] = set()

    async def serve(self, port: int, stop: threading.Event, announce: Callable[[str], None]) -> None:
        loop = asyncio.get_running_loop()

        def on_news() -> None:
            with suppress(RuntimeError):  # the loop has closed
                for page in list(self._pages):
                    if not page.is_set():
                        loop.call_soon_threadsafe(page.set)

        app = web.Application(middlewares=[self._guard])
        app.router.add_get("/", self._file(STATIC / "index.html", "text/html"))
        app.router.add_get("/static/legend.js", _legend)
        app.router.add_get("/feed", self._socket)
        # Types are given, since Windows guesses them from its registry, often wrongly for scripts.
        for path in (*STATIC.glob("*.js"), BOKEH / "bokeh.min.js", BOKEH / "bokeh-api.min.js"):
            app.router.add_get(f"/static/{path.name}", self._file(path, "text/javascript"))
        app.router.add_get("/static/style.css", self._file(STATIC / "style.css", "text/css"))
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.02)
        await runner.setup()
        try:
            await web.TCPSite(runner, LOOPBACK, port).start()
        except OSError as error:
            raise InputError(
                f"cannot serve on port {port}: {os.strerror(error.errno or 0)}; choose another"
            ) from None
        self._feed = Feed(*self._feed_arguments, on_news)
        announce(f"http://{LOOPBACK}:{runner.addresses[0][1]}/?token={self._token}")
        while not stop.is_set():
            await asyncio.sleep(POLL_S)
        await asyncio.sleep(POLL_S)  # for the last status to reach the pages
        await runner.cleanup()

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

    async def _socket(self, request: web.Request) -> web.StreamResponse:
        """The page says "next" when it has drawn the last news, so a slow or hidden one builds no queue."""
        socket = web.WebSocketResponse(max_msg_size=MAX_REQUEST_BYTES, compress=False, timeout=POLL_S)
        await socket.prepare(request)
        asked, changed = asyncio.Event(), asyncio.Event()
        self._pages.add(changed)
        sender = asyncio.create_task(self._send_news(socket, asked, changed))
        try:
            async for message in socket:
                if message.data == "next":
                    asked.set()
                elif message.type is WSMsgType.TEXT:
                    with suppress(orjson.JSONDecodeError, ConnectionError):
                        reply = await asyncio.to_thread(self._feed.command, orjson.loads(message.data))
                        await socket.send_json({"reply": reply})
        finally:
            self._pages.discard(changed)
            sender.cancel()
        return socket

    async def _send_news(
        self, socket: web.WebSocketResponse, asked: asyncio.Event, changed: asyncio.Event
    ) -> None:
        cursor = Cursor()
        with suppress(ConnectionError):
            while await asked.wait():
                changed.clear()
                if (news := self._feed.news(cursor)) is None:
                    with suppress(TimeoutError):  # silence is news too, once it has lasted
                        await asyncio.wait_for(changed.wait(), 5 * POLL_S)
                    await asyncio.sleep(GATHER_S)
                    continue
                asked.clear()
                for jpeg in news[1]:
                    await socket.send_bytes(jpeg)
                await socket.send_frame(orjson.dumps(news[0], default=repr), WSMsgType.TEXT)
