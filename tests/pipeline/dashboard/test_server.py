"""The guards of the page's server."""

import asyncio
from urllib.parse import urlsplit

import aiohttp
from support.browsers import address_of
from support.processes import free_endpoint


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
