"""Calls a model over HTTP, with pacing, retries, a timeout and a budget."""

import asyncio
import json
import ssl
import time
from dataclasses import dataclass, replace
from typing import NoReturn, Self

import httpx

from swaygate_audit.conversation import Message
from swaygate_audit.judges.budget import Budget, likely_most
from swaygate_audit.judges.calls import BYTES_PER_TOKEN, CallFailed, Json, Reply, Request, TooLong
from swaygate_audit.judges.connections import Connections
from swaygate_audit.judges.endpoint import Endpoint
from swaygate_audit.judges.pacing import Pace
from swaygate_audit.judges.protocols import encode
from swaygate_audit.judges.rejections import (
    Rejection,
    classify,
    refused_fields,
    was_truncated,
    without,
)
from swaygate_audit.judges.schemas import read_answer
from swaygate_gate.retrying import LONGEST_WAIT, RequestFailed, retry_after, retry_async
from swaygate_solver.errors import Unavailable

SUSPECT_STREAK = 32  # failed calls in a row, after which we ask whether the server works at all

FATAL = {
    Rejection.BAD_KEY: "refused the API key",
    Rejection.NOT_FOUND: "has no such model or route: check the model's name and the URL",
    Rejection.NO_CREDIT: "says that the quota or spend limit is used up",
}


@dataclass(frozen=True, slots=True)
class Limits:
    concurrency: int = 16
    timeout: float = 180.0  # seconds, for the whole of one request
    retries: int = 4
    first_backoff: float = 0.5


class _NoConnection(RequestFailed):
    pass


class _Unanswered(CallFailed):
    """The server gave no completion, so the fault may be its own and not this call's."""


class ModelClient:
    """One model, used within one event loop: `async with ModelClient(endpoint) as model`.

    A call raises `CallFailed` when it alone failed, and `Unavailable` when the run should stop.
    After `Unavailable` every call raises it, so a server makes a client for each request.
    """

    def __init__(
        self, endpoint: Endpoint, limits: Limits | None = None, budget: Budget | None = None
    ) -> None:
        self.endpoint = endpoint
        self.limits = limits or Limits()
        self.budget = budget or Budget()
        self.last_trouble: str | None = None  # in our own words, such as "answered HTTP 500"
        self._protocol = endpoint.protocol
        self._connections = Connections(endpoint)
        self._pace = Pace(self.limits.concurrency)
        self._refused: set[str] = set()
        self._answered_at = 0.0
        self._streak = 0
        self._stopped: str | None = None

    @property
    def name(self) -> str:
        return self.endpoint.name

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._connections.close()

    async def ask(self, request: Request) -> Json:
        """The answer to a request that has a schema, checked against it."""
        if request.schema is None:
            raise ValueError("ask needs a schema; use chat for free text")
        return read_answer((await self.chat(request)).text, request.schema)

    async def chat(self, request: Request) -> Reply:
        try:
            return await self._call(request)
        except _Unanswered as failure:
            self._streak += 1
            if self._streak == SUSPECT_STREAK:
                await self._check_health(request)
            raise CallFailed(failure.reason) from None

    async def _check_health(self, like: Request) -> None:
        """Tells a broken server from a row of conversations that it cannot take."""
        try:
            await self._call(replace(like, messages=(Message("user", "Hello."),)))
        except _Unanswered:
            self._stop(f"fails every call: it {self.last_trouble}")
        except CallFailed:
            self._streak = 0

    async def _call(self, request: Request) -> Reply:
        began = time.monotonic()

        async def paced() -> Reply:
            try:
                async with self._pace:
                    return await self._attempt(request)
            except RequestFailed as failure:
                self.last_trouble = str(failure)
                raise

        try:
            return await retry_async(paced, self.limits.retries, self.limits.first_backoff)
        except RequestFailed as failure:
            if isinstance(failure, _NoConnection) and self._answered_at < began:
                self._stop(str(failure))
            raise _Unanswered("unreachable") from None

    async def _attempt(self, request: Request) -> Reply:
        if self._stopped:
            raise Unavailable(self._stopped)
        body = self._protocol.body(self.endpoint.model, request)
        if self._refused:
            body = without(body, self._refused)
        content = encode(body)
        estimate = len(content) // BYTES_PER_TOKEN
        reserved = likely_most(content, request.max_tokens)
        await self.budget.reserve(reserved)
        used = estimate  # a request that got no answer may still be billed
        try:
            sent_at = time.monotonic()
            response = await self._post(content, sent_at)
            if response.status_code != 200:
                used = 0
                self._reject(response, body, sent_at)
            self._answered_at, self._streak = time.monotonic(), 0
            self._pace.speed_up()
            try:
                answer = json.loads(response.content)
            except (ValueError, RecursionError):
                raise CallFailed("invalid") from None
            usage = self._protocol.usage(answer)
            used = sum(usage) if usage else estimate + len(response.content) // BYTES_PER_TOKEN
        finally:
            self.budget.settle(reserved, used)
        if usage and was_truncated(request, usage[0]):
            raise TooLong
        return self._protocol.reply(answer)

    async def _post(self, content: bytes, sent_at: float) -> httpx.Response:
        try:
            async with asyncio.timeout(self.limits.timeout):
                return await self._connections.post(content)
        except TimeoutError:
            self._pace.slow_down(sent_at)
            cost = max(1, self.limits.retries)  # so a call that hangs is tried only once more
            raise RequestFailed(f"gave no answer in {self.limits.timeout:g} s", cost) from None
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError):
            raise _NoConnection("cannot be reached") from None
        except (httpx.HTTPError, ssl.SSLError):
            raise RequestFailed("broke off the connection") from None

    def _reject(self, response: httpx.Response, body: Json, sent_at: float) -> NoReturn:
        text = response.content[:4000].decode(errors="replace")
        rejection = classify(response.status_code, text)
        cause = f"answered HTTP {response.status_code}"
        if rejection in FATAL:
            self._stop(f"{FATAL[rejection]} (HTTP {response.status_code})")
        if rejection is Rejection.TOO_LONG:
            raise TooLong
        if rejection is Rejection.FILTERED:
            raise CallFailed("refusal")
        if rejection is Rejection.BAD_REQUEST:
            refused = refused_fields(body, text)
            if refused and (not self._answered_at or refused <= self._refused):
                self._refused |= refused
                raise RequestFailed(cause, cost=0, wait=0)
            self.last_trouble = cause
            raise _Unanswered("invalid")
        wait = retry_after(response.headers)
        if wait is not None and wait > LONGEST_WAIT:
            self._stop(f"asks for a wait of {wait:.0f} s")
        if rejection is Rejection.THROTTLED:
            self._pace.slow_down(sent_at, wait)
            self.budget.announce_pause(wait or 0)
            raise RequestFailed(cause, cost=0.5, wait=wait)
        raise RequestFailed(cause, wait=wait)

    def _stop(self, cause: str) -> NoReturn:
        self._stopped = f"{self.endpoint!r} {cause}"
        raise Unavailable(self._stopped) from None


Judge = ModelClient  # of a model that rates, rather than one that is tested or that scores
