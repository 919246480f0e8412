"""Calls to the operator's upstream, and passing its answer to the caller as it comes."""

import asyncio
import io
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from typing import Any, Final, NamedTuple

import aiohttp
from aiohttp.connector import Connection
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import Receive, Scope, Send
from yarl import URL

from swaygate._models.endpoint import IDLE_SECONDS, Endpoint, proxy_for
from swaygate_service.guard.headers import Crossing, HeaderRules, Headers
from swaygate_service.guard.replies import Reply
from swaygate_service.guard.session_log import LoggedCall
from swaygate_service.web.server import TICK_SECONDS
from swaygate_service.web.telemetry import log
from swaygate_solver.errors import InvalidArgument, InvalidInput

MAX_CALL_SECONDS: Final = 3600
_CALLER_LEFT: Final = 499  # as nginx counts it
_CONNECT_TICKS: Final = 10
_SENT_AT_ONCE: Final = 256 * 1024  # aiohttp would copy a larger body whole


class Answer(NamedTuple):
    response: aiohttp.ClientResponse
    headers: Headers  # those that go back to the caller


class _Connector(aiohttp.TCPConnector):
    """Counts time in ticks, as the server does. By the clock, an overloaded guard would give up on
    connections that were made, and that it had not yet got round to."""

    async def connect(self, *arguments: Any, **options: Any) -> Connection:
        connecting = asyncio.create_task(super().connect(*arguments, **options))
        try:
            for _ in range(_CONNECT_TICKS):
                await asyncio.wait([connecting], timeout=TICK_SECONDS)
                if connecting.done():
                    return connecting.result()
            raise aiohttp.ConnectionTimeoutError
        finally:
            connecting.cancel()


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
        self.headers = HeaderRules(allowed_headers)
        self._timeout = aiohttp.ClientTimeout(sock_read=silence)

    async def __aenter__(self) -> None:
        self._kept_alive, self._fresh = (
            aiohttp.ClientSession(
                connector=connector,
                cookie_jar=aiohttp.DummyCookieJar(),  # one caller's cookie must not reach the next
                timeout=self._timeout,
            )
            for connector in (
                _Connector(limit=0, keepalive_timeout=IDLE_SECONDS),
                _Connector(limit=0, force_close=True),
            )
        )

    async def __aexit__(self, *_: object) -> None:
        await self._kept_alive.close()
        await self._fresh.close()

    async def call(self, path: str, query: str, crossing: Crossing, body: bytes | None) -> Answer:
        """`path` and `query` are already encoded. With no `body`, the call is a GET."""
        # Compression would hold a stream back.
        headers = [*crossing.passed, ("accept-encoding", "identity")]
        if body is not None:
            headers.append(("content-type", "application/json"))

        async def ask(http: aiohttp.ClientSession) -> aiohttp.ClientResponse:
            return await http.request(
                "GET" if body is None else "POST",
                URL(f"{self._base}{path}{'?' if query else ''}{query}", encoded=True),
                headers=headers,
                data=io.BytesIO(body) if body and len(body) > _SENT_AT_ONCE else body,
                proxy=self._proxy,
                allow_redirects=False,
            )

        try:
            response = await ask(self._kept_alive)
        except aiohttp.ClientConnectorError:
            raise
        except (aiohttp.ServerDisconnectedError, aiohttp.ClientOSError, ConnectionResetError):
            # A server may close an idle connection just as it is used again.
            log.info("the upstream closed a connection unanswered, so a new one is tried")
            response = await ask(self._fresh)
        returned = self.headers.returned(crossing, response.raw_headers)
        if response.content_length is not None and "content-encoding" not in response.headers:
            returned.append((b"content-length", b"%d" % response.content_length))
        return Answer(response, returned)


@dataclass(repr=False)
class Relay:
    """Passes the answer on for only as long as the caller stays."""

    ask: Callable[[], Awaitable[Answer]]
    headers: Headers
    on_failure: Callable[[], None]
    call: LoggedCall | None = None
    reply: Reply | None = None  # is filled with a successful answer
    _has_started: bool = False
    _has_left: bool = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            async with asyncio.timeout(MAX_CALL_SECONDS) as deadline:
                # Kept on `self`, it would make a cycle that holds the body until a collection.
                watching = asyncio.create_task(self._watch(receive, deadline))
                try:
                    answer = await self.ask()
                    async with answer.response:
                        await self._stream(answer.response, answer.headers + self.headers, send)
                finally:
                    watching.cancel()
            await asyncio.sleep(0)  # uvloop writes between tasks' turns, so all else would delay it
        except (aiohttp.ClientError, OSError) as error:
            if self._has_left:
                if not self._has_started:
                    await Response(status_code=_CALLER_LEFT)(scope, receive, send)
                return
            self.on_failure()
            log.warning("the upstream failed", extra={"fields": {"error": type(error).__name__}})
            if self._has_started:
                return  # an unfinished answer drops the connection, so it cannot pass for whole
            if isinstance(error, TimeoutError):
                raise HTTPException(504, "the upstream did not answer in time") from None
            raise HTTPException(502, "the upstream could not be reached") from None

    async def _watch(self, receive: Receive, deadline: asyncio.Timeout) -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        self._has_left = True
        if not deadline.expired():
            deadline.reschedule(0)

    async def _stream(self, response: aiohttp.ClientResponse, headers: Headers, send: Send) -> None:
        if 300 <= response.status < 400:
            self.on_failure()
            # The SDKs would follow it, and take the whole history around the guard.
            raise HTTPException(502, "the upstream redirects; give the guard its final address")
        if self.call and self.call.until_on_record:
            await self.call.until_on_record()
        self._has_started = True
        is_whole = False
        await send({"type": "http.response.start", "status": response.status, "headers": headers})
        while not is_whole:
            chunk = await response.content.readany()
            is_whole = response.content.at_eof() and not response.content.exception()
            if self.reply is not None and response.status < 300:
                self.reply.add(chunk)
            await send({"type": "http.response.body", "body": chunk, "more_body": not is_whole})
