"""Calls to the operator's upstream, and which headers cross in each direction."""

from collections.abc import Collection, Iterable
from typing import Final

import aiohttp
from yarl import URL

from swaygate_audit.judges.connections import proxy_for
from swaygate_audit.judges.endpoint import Endpoint
from swaygate_service.web.observing import log
from swaygate_solver.errors import InvalidArgument, InvalidInput

Headers = list[tuple[bytes, bytes]]

# Gateways read other headers to pick a target or to recall a session, so the rest are dropped.
_PASSED: Final = (
    "accept api-key authorization http-referer idempotency-key traceparent tracestate user-agent "
    "x-api-key x-client-request-id x-request-id x-title"
)
_PASSED_FAMILIES: Final = ("anthropic-", "openai-", "x-stainless-")
_PER_HOP: Final = (
    "accept-encoding connection content-encoding content-length expect host keep-alive "
    "proxy-authenticate te trailer transfer-encoding upgrade"
)
SET_BY_GUARD: Final = frozenset(f"{_PER_HOP} content-type".split())
_NOT_RETURNED: Final = frozenset(f"{_PER_HOP} alt-svc date server set-cookie".encode().split())
_NOT_RETURNED_FAMILIES: Final = (b"access-control-", b"swaygate-")
_CONNECT_SECONDS: Final = 10
_IDLE_SECONDS: Final = 4  # llama-server and uvicorn close an idle connection after five


class Upstream:
    def __init__(self, url: str, silence: float, allowed_headers: Collection[str]) -> None:
        try:
            endpoint = Endpoint.parse("openai:any", url or "none")
        except InvalidInput as error:
            raise InvalidArgument(error.cause, "upstream") from None
        base = URL(endpoint.url)
        if base.raw_user or base.raw_password or base.query_string or base.fragment:
            raise InvalidArgument("may hold no login or query: callers bring their own", "upstream")
        self.origin, self._base, self._proxy = endpoint.origin, str(base), proxy_for(endpoint)
        self._passed = {*_PASSED.split(), *map(str.lower, allowed_headers)}
        self._timeout = aiohttp.ClientTimeout(connect=_CONNECT_SECONDS, sock_read=silence)

    async def __aenter__(self) -> None:
        self._kept_alive, self._fresh = (
            aiohttp.ClientSession(
                connector=connector,
                cookie_jar=aiohttp.DummyCookieJar(),  # one caller's cookie must not reach the next
                timeout=self._timeout,
            )
            for connector in (
                aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_SECONDS),
                aiohttp.TCPConnector(limit=0, force_close=True),
            )
        )

    async def __aexit__(self, *_: object) -> None:
        await self._kept_alive.close()
        await self._fresh.close()

    async def call(
        self, path: str, query: str, offered: Iterable[tuple[str, str]], body: bytes | None
    ) -> aiohttp.ClientResponse:
        """`path` and `query` are already encoded. With no `body`, the call is a GET."""
        headers = [h for h in offered if h[0] in self._passed or h[0].startswith(_PASSED_FAMILIES)]
        headers.append(("accept-encoding", "identity"))  # compression holds a stream back
        if body is not None:
            headers.append(("content-type", "application/json"))

        async def ask(http: aiohttp.ClientSession) -> aiohttp.ClientResponse:
            return await http.request(
                "GET" if body is None else "POST",
                URL(f"{self._base}{path}{'?' if query else ''}{query}", encoded=True),
                headers=headers,
                data=body,
                proxy=self._proxy,
                allow_redirects=False,
            )

        try:
            return await ask(self._kept_alive)
        except aiohttp.ClientConnectorError:
            raise
        except (aiohttp.ServerDisconnectedError, aiohttp.ClientOSError, ConnectionResetError):
            # A server may close an idle connection just as it is used again.
            log.info("the upstream closed a connection unanswered, so a new one is tried")
            return await ask(self._fresh)


def returned_headers(response: aiohttp.ClientResponse) -> Headers:
    headers = [
        (lowered, value)
        for name, value in response.raw_headers
        if (lowered := name.lower()) not in _NOT_RETURNED
        and not lowered.startswith(_NOT_RETURNED_FAMILIES)
    ]
    if response.content_length is not None and "content-encoding" not in response.headers:
        headers.append((b"content-length", b"%d" % response.content_length))
    return headers
