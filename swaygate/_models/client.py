"""Calls a model over HTTP, with pacing, retries, a timeout and a budget.

408, 409, 5xx and broken connections are retried, and throttling twice as often. `Retry-After` is
obeyed. A reply that thinking cut off is asked for again with more room. A refused key, an unknown
model, a spent quota or a server that fails every call stops the run.
"""

import asyncio
import json
import time
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NoReturn, Self

from swaygate._io.retries import LONGEST_WAIT, RequestFailed, retry_after, retry_async
from swaygate._models.budget import Budget, Pace, likely_most
from swaygate._models.calls import (
    BYTES_PER_TOKEN,
    CallFailed,
    CutOff,
    EmptyReply,
    Json,
    NoConnection,
    Reply,
    Request,
    Response,
    TooLong,
    Usage,
    read_answer,
)
from swaygate._models.dialect import GROWTH, MOST_REPLY_TOKENS, Dialect, needs_temperature
from swaygate._models.endpoint import Endpoint
from swaygate._models.protocols import FATAL, Rejection, classify, encode, error_within, failure_of
from swaygate._models.served import Served
from swaygate._models.truncation import Check, Size, Truncation
from swaygate_solver.errors import Unavailable

_SUSPECT_STREAK = 32  # failed calls in a row, after which we ask whether the server works at all
_HEAD_START = 2  # seconds, in which a server that will take no call says so


@dataclass(frozen=True, slots=True)
class Limits:
    concurrency: int = 16
    timeout: float = 180.0  # seconds, for the whole of one request
    retries: int = 4
    first_backoff: float = 0.5


class _Unanswered(CallFailed):
    """The server gave no completion, so the fault may be its own and not this call's."""


class _Rejected(_Unanswered):
    """The server found fault with the request."""


class _Forbidden(Exception):
    """A 403 with no reason given, which a filter sends for a text, and a server for a key."""


class ModelClient:
    """One model, used in one event loop at a time: `async with ModelClient(endpoint) as model`.

    A call raises `CallFailed` when it alone failed, and `Unavailable` when the run should stop.
    After `Unavailable` every call raises it, so a server makes a client for each request.
    """

    def __init__(
        self, endpoint: Endpoint, limits: Limits | None = None, budget: Budget | None = None
    ) -> None:
        from swaygate._models.connections import Connections  # aiohttp is slow to import

        self.endpoint = endpoint
        self.limits = limits or Limits()
        self.budget = budget or Budget()
        self.troubles: Counter[str] = Counter()  # failed calls, by model and cause
        self.served = Served(endpoint, self._stop)
        self._protocol = endpoint.protocol
        self._connections = Connections(endpoint)
        self._pace = Pace(self.limits.concurrency)
        self.dialect = Dialect(endpoint)
        # By the reply's limit, as some servers cut a prompt to leave room for that.
        self.truncations = defaultdict[int, Truncation](lambda: Truncation(endpoint))
        self._first_call: asyncio.Event | None = None  # set once it has ended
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
        reply = await self.chat(request)
        try:
            return read_answer(reply.text, request.schema)
        except CallFailed as failure:
            raise self.counted(failure) from None

    async def chat(self, request: Request) -> Reply:
        """The first call has a head start, so that a refused key costs just it and a greeting."""
        if self._first_call is None:
            self._first_call = asyncio.Event()
        elif not self._first_call.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._first_call.wait(), _HEAD_START)
            self._first_call.set()
        try:
            return await self._reply(request)
        except _Forbidden:
            await self._check_health(request)
            raise CallFailed("refusal") from None
        except _Unanswered as failure:
            self._streak += 1
            if self._streak == _SUSPECT_STREAK:
                await self._check_health(request)
            raise self.counted(CallFailed(failure.reason, failure.cause)) from None
        except CallFailed as failure:
            raise self.counted(failure) from None
        finally:
            self._first_call.set()

    async def try_out(self, like: Request) -> None:
        """Teaches `dialect` what the server takes, for requests that are sent some other way."""
        request = like.greeting()
        try:
            await self._reply(request)
            if self.dialect.body(request).keys() - self.dialect.taken:  # the answer added a field
                await self._reply(request)
        except _Rejected as failure:
            self._stop(f"fails every call: it {failure.cause}")
        except _Forbidden:
            await self._check_health(request)
        except CallFailed:
            pass  # which says nothing of the requests to come, and each of those is checked

    async def require_words(self, like: Request) -> None:
        """Tells a server that is sending only empty replies from a model that has none to give."""
        try:
            await self._reply(like.greeting())
        except EmptyReply as failure:
            self._stop(f"fails every call: it {failure.cause}")
        except (CallFailed, _Forbidden):
            pass

    def counted(self, failure: CallFailed) -> CallFailed:
        """Adds its cause to `troubles`. Callers use it for a reply that only they can fault."""
        if failure.cause:
            self.troubles[f"{self.endpoint!r} {failure.cause}"] += 1
        return failure

    async def _reply(self, request: Request) -> Reply:
        """If the request can grow, with the room that this model needs and that its server has."""
        if not request.can_grow:
            return await self._whole_reply(request)
        first = limit = max(request.max_tokens, self.dialect.reply_tokens)
        cut = None
        while True:
            try:
                reply = await self._whole_reply(replace(request, max_tokens=limit))
            except CutOff as failure:
                failure.cause = f"used all of {limit:,} reply tokens"
                if limit >= MOST_REPLY_TOKENS or not failure.needs_room(bool(request.schema)):
                    raise
                cut, limit = failure, limit * GROWTH
            except (TooLong, _Rejected) as failure:
                # A judge's prompt can be split to make room. A release's cannot, so it was cut.
                if cut and (isinstance(failure, _Rejected) or not request.schema):
                    raise cut from None
                if cut or limit == request.max_tokens:
                    raise
                limit = request.max_tokens  # what earlier calls needed may be too much for this one
            else:
                if limit != first:
                    self.dialect.reply_tokens = limit
                return reply

    async def _whole_reply(self, request: Request) -> Reply:
        response = await self._call(request)
        truncation, size = self.truncations[request.max_tokens], Size.of(request)
        with suppress(CallFailed, _Forbidden):
            await self._follow(truncation.measure(size, response), request)
        await self._follow(truncation.check(size, response), request)
        reply = self._protocol.reply(response)
        self.served.require_uncached(request, response, reply.text)
        return reply

    async def _follow(self, check: Check, request: Request) -> None:
        with suppress(StopIteration):
            change = next(check)
            while True:
                change = check.send(await self._call(change(request)))

    async def _check_health(self, like: Request) -> None:
        """Tells a broken server or key from conversations that the server will not take."""
        try:
            await self._call(like.greeting())
        except _Forbidden:
            self._stop(f"{FATAL[Rejection.FORBIDDEN]} (HTTP 403)")
        except _Unanswered as failure:
            self._stop(f"fails every call: it {failure.cause}")
        except CallFailed as failure:
            if failure.reason == "unfinished" and not self._answered_at:
                raise  # it may yet be the key
            self._streak = 0

    async def _call(self, request: Request) -> object:
        """The body of a successful response."""
        began = time.monotonic()

        async def paced() -> object:
            async with self._pace:
                return await self._attempt(request)

        try:
            return await retry_async(paced, self.limits.retries, self.limits.first_backoff)
        except RequestFailed as failure:
            if isinstance(failure, NoConnection) and self._answered_at < began:
                self._stop(str(failure))
            raise _Unanswered("unreachable", str(failure)) from None

    async def _attempt(self, request: Request) -> object:
        if self._stopped:
            raise Unavailable(self._stopped)
        body = self.dialect.body(request)
        content = encode(body)
        estimate = len(content) // BYTES_PER_TOKEN
        reserved = likely_most(content, request.max_tokens)
        await self.budget.reserve(reserved)
        used = Usage(estimate)  # a request that got no answer may still be billed
        try:
            sent_at = time.monotonic()
            response = await self._post(content, sent_at)
            if response.status == 200:
                answer = _parsed(response)
                usage, error = self._protocol.usage(answer), error_within(answer)
                used = usage or Usage(estimate, len(response.content) // BYTES_PER_TOKEN)
            else:
                used = Usage()
                error = response.status, response.content[:4000].decode(errors="replace")
        finally:
            self.budget.settle(reserved, used)
        if error:
            if classify(*error) is Rejection.BAD_REQUEST:
                self._adapt(request, body, error[1])
            self._reject(*error, retry_after(response.headers), sent_at)
        self.served.require_own_model(answer)
        self._answered_at, self._streak = time.monotonic(), 0
        self._pace.speed_up()
        self.dialect.taken |= body.keys()
        self.dialect.learn_from(answer)
        return answer

    async def _post(self, content: bytes, sent_at: float) -> Response:
        try:
            async with asyncio.timeout(self.limits.timeout):
                return await self._connections.post(content)
        except TimeoutError:
            self._pace.slow_down(sent_at)
            cost = max(1, self.limits.retries)  # so a call that hangs is tried only once more
            raise RequestFailed(f"gave no answer in {self.limits.timeout:g} s", cost) from None

    def _adapt(self, request: Request, sent: Json, complaint: str) -> None:
        """Has the request sent again without the fields that the server refuses."""
        if sent.keys() - self.dialect.body(request).keys():  # another call has learnt that since
            raise RequestFailed("refused a field", cost=0, wait=0)
        refused = self.dialect.refused(sent.keys(), complaint)
        refused -= self.dialect.taken  # the error is about something else, and only echoes these
        if not refused:
            return
        if "temperature" in refused and needs_temperature(request):
            self._stop("refuses this `temperature`; leave it out, and give `restart`")
        self.dialect.left_out |= refused
        raise RequestFailed("refused a field", cost=0, wait=0)

    def _reject(self, status: int, text: str, wait: float | None, sent_at: float) -> NoReturn:
        rejection = classify(status, text)
        if rejection is Rejection.FORBIDDEN:
            raise _Forbidden
        if rejection in FATAL:
            self._stop(f"{FATAL[rejection]} (HTTP {status})")
        failure = failure_of(rejection, status, text)
        if rejection is Rejection.BAD_REQUEST:
            raise _Rejected(failure.reason, failure.cause)
        if rejection not in (Rejection.THROTTLED, Rejection.TRANSIENT):
            raise failure
        cause = str(failure.cause)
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


def _parsed(response: Response) -> object:
    try:
        return json.loads(response.content)
    except (ValueError, RecursionError):
        raise CallFailed("invalid", "sent a response that is not JSON; check the URL") from None
