"""Passing an upstream's answer to the caller as it comes, for only as long as the caller stays."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Final

import aiohttp
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from swaygate_service.guard.session_log import Call
from swaygate_service.guard.upstream import Headers, returned_headers
from swaygate_service.web.observing import log

MAX_CALL_SECONDS: Final = 3600
_CALLER_LEFT: Final = 499  # as nginx counts it


async def _departure(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


@dataclass(repr=False)
class Relay:
    ask: Callable[[], Awaitable[aiohttp.ClientResponse]]
    headers: Headers
    on_failure: Callable[[], None]
    call: Call | None = None
    _has_started: bool = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        passing = asyncio.create_task(self._pass_on(send))
        leaving = asyncio.create_task(_departure(receive))
        try:
            done, _ = await asyncio.wait((passing, leaving), return_when=asyncio.FIRST_COMPLETED)
        finally:
            passing.cancel()
            leaving.cancel()
        if passing in done:
            passing.result()
        elif not self._has_started:
            await Response(status_code=_CALLER_LEFT)(scope, receive, send)

    async def _pass_on(self, send: Send) -> None:
        try:
            async with asyncio.timeout(MAX_CALL_SECONDS), await self.ask() as response:
                await self._stream(response, send)
        except (aiohttp.ClientError, TimeoutError) as error:
            self.on_failure()
            log.warning("the upstream failed", extra={"fields": {"error": type(error).__name__}})
            if self._has_started:
                return  # an unfinished answer drops the connection, so it cannot pass for whole
            if isinstance(error, TimeoutError):
                raise HTTPException(504, "the upstream did not answer in time") from None
            raise HTTPException(502, "the upstream could not be reached") from None
        await send({"type": "http.response.body"})

    async def _stream(self, response: aiohttp.ClientResponse, send: Send) -> None:
        if 300 <= response.status < 400:
            self.on_failure()
            # The SDKs would follow it, and take the whole history around the guard.
            raise HTTPException(502, "the upstream redirects; give the guard its final address")
        self._has_started = True
        headers = returned_headers(response) + self.headers
        await send({"type": "http.response.start", "status": response.status, "headers": headers})
        call = self.call if response.ok else None
        if call:
            call.is_stream = response.content_type == "text/event-stream"
        async for chunk in response.content.iter_any():
            if call:
                call.add(chunk)
            await send({"type": "http.response.body", "body": chunk, "more_body": True})
