"""Calls to the operator's upstream, and passing its answer to the caller as it comes.

aiohttp connects, pools, writes and parses. Its session is left out: the guard wants none of its
cookies, redirects and tasks, and they took two fifths of its time.
"""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Final, NamedTuple

import aiohttp
from aiohttp.connector import Connection
from aiohttp.http import HttpProcessingError, StreamWriter
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import Receive, Scope, Send
from yarl import URL

from swaygate._models.endpoint import Endpoint, proxy_for
from swaygate_service.guard.headers import Crossing, HeaderRules, Headers
from swaygate_service.guard.replies import Reply
from swaygate_service.guard.session_log import LoggedCall
from swaygate_service.web.server import TICK_SECONDS
from swaygate_service.web.telemetry import log
from swaygate_solver.errors import InvalidArgument, InvalidInput

MAX_CALL_SECONDS: Final = 3600
_CALLER_LEFT: Final = 499  # as nginx counts it
_CONNECT_TICKS: Final = 10
_NO_TIMEOUT: Final = aiohttp.ClientTimeout()
_IDLE_SECONDS: Final = 4  # llama-server and uvicorn close an idle connection after five
_SENT_AT_ONCE: Final = 256 * 1024  # a larger piece would be copied whole


class Answer(NamedTuple):
    status: int
    headers: Headers  # those that go back to the caller
    body: aiohttp.StreamReader
    connection: Connection  # to be released


class _Connector(aiohttp.TCPConnector):
    """Counts time in ticks, as the server does. By the clock, an overloaded guard would give up on
    connections that were made, and that it had not yet got round to."""

    async def _create_connection(self, *arguments: Any, **options: Any) -> Any:
        connecting = asyncio.create_task(super()._create_connection(*arguments, **options))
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
        self.origin, self._base, self._proxy = endpoint.origin, base, proxy_for(endpoint)
        self.headers, self._silence = HeaderRules(allowed_headers), silence

    async def __aenter__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._kept_alive = _Connector(limit=0, keepalive_timeout=_IDLE_SECONDS)
        self._fresh = _Connector(limit=0, force_close=True)
        self._target = aiohttp.ClientRequest(
            "GET",
            self._base,
            headers={"Accept-Encoding": "identity"},  # compression holds a stream back
            proxy=URL(self._proxy) if self._proxy else None,
            loop=self._loop,
        )
        is_forwarded = self._proxy and self._base.scheme == "http"
        self._prefix = (str(self._base) if is_forwarded else self._base.raw_path).rstrip("/")

    async def __aexit__(self, *_: object) -> None:
        await self._kept_alive.close()
        await self._fresh.close()

    async def call(self, path: str, query: str, crossing: Crossing, body: bytes | None) -> Answer:
        """`path` and `query` are already encoded. With no `body`, the call is a GET."""
        method = "GET" if body is None else "POST"
        line = f"{method} {self._prefix}{path}{'?' if query else ''}{query} HTTP/1.1"
        connection = await self._kept_alive.connect(self._target, [], _NO_TIMEOUT)
        try:
            return await self._ask(connection, line, crossing, body)
        except (aiohttp.ServerDisconnectedError, aiohttp.ClientOSError, ConnectionError):
            # A server may close an idle connection just as it is used again.
            log.info("the upstream closed a connection unanswered, so a new one is tried")
        connection = await self._fresh.connect(self._target, [], _NO_TIMEOUT)
        return await self._ask(connection, line, crossing, body)

    async def _ask(
        self, connection: Connection, line: str, crossing: Crossing, body: bytes | None
    ) -> Answer:
        try:
            protocol, headers = connection.protocol, self._target.headers.copy()
            assert protocol is not None
            headers.update(crossing.passed)
            if body is not None:
                headers.update(
                    {"Content-Type": "application/json", "Content-Length": str(len(body))}
                )
            protocol.set_response_params(read_until_eof=True, read_timeout=self._silence)
            writer = StreamWriter(protocol, self._loop)
            with suppress(ConnectionError):  # it may have refused the body, and said why
                await writer.write_headers(line, headers)
                for at in range(0, len(body or b""), _SENT_AT_ONCE):
                    await writer.write((body or b"")[at : at + _SENT_AT_ONCE])
                writer.set_eof()
                protocol.start_timeout()
            head, content = await protocol.read()
            while head.code < 200:
                head, content = await protocol.read()
        except BaseException:
            connection.close()
            raise
        returned = self.headers.returned(crossing, head.raw_headers)
        if "content-length" in head.headers and "content-encoding" not in head.headers:
            returned.append((b"content-length", head.headers["content-length"].encode()))
        return Answer(head.code, returned, content, connection)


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
                self._watching = asyncio.create_task(self._watch(receive, deadline))
                try:
                    answer = await self.ask()
                    try:
                        await self._stream(answer, send)
                    finally:
                        answer.connection.release()  # which closes it, unless all was read
                finally:
                    self._watching.cancel()
        except (aiohttp.ClientError, HttpProcessingError, OSError) as error:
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

    async def _stream(self, answer: Answer, send: Send) -> None:
        if 300 <= answer.status < 400:
            self.on_failure()
            # The SDKs would follow it, and take the whole history around the guard.
            raise HTTPException(502, "the upstream redirects; give the guard its final address")
        if self.call and self.call.until_on_record:
            await self.call.until_on_record()
        self._has_started = True
        headers, is_whole = answer.headers + self.headers, False
        await send({"type": "http.response.start", "status": answer.status, "headers": headers})
        while not is_whole:
            chunk = await answer.body.readany()
            is_whole = answer.body.at_eof() and not answer.body.exception()
            if self.reply is not None and answer.status < 300:
                self.reply.add(chunk)
            await send({"type": "http.response.body", "body": chunk, "more_body": not is_whole})
        self._watching.cancel()
        await asyncio.sleep(0)  # uvloop writes between tasks' turns, so all else would delay it
