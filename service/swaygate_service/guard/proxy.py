"""What the guard does with a call to the model's API."""

import asyncio
import re
import traceback
from collections.abc import Callable, Collection
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Final, Literal, TypeVar
from urllib.parse import quote

from pydantic_core import to_json
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from swaygate._certificates.guard import History
from swaygate._io.strict_json import parse_json
from swaygate._policy.release import Release
from swaygate_service.guard.counting import Awaited, Count, Digester, Found, Mark, Marks, Trail
from swaygate_service.guard.exchanges import LAG_SECONDS, Exchanges
from swaygate_service.guard.fields import (
    containers_of,
    require_visible_history,
    user_of,
    without_container,
)
from swaygate_service.guard.release import difference, has_own_prompt, prompt_lost
from swaygate_service.guard.replies import Reply
from swaygate_service.guard.session_log import LoggedCall, SessionLog
from swaygate_service.guard.standing import GuardMetrics, Standing
from swaygate_service.guard.upstream import Relay, Upstream
from swaygate_service.web.routing import BodyLimits, Lane, Room, read_body
from swaygate_solver.errors import InvalidInput

Result = TypeVar("Result")
Kind = Literal["reply", "count", "no_conversation"]
_ENDPOINTS: Final[dict[tuple[str, str], Kind]] = {
    ("POST", "/chat/completions"): "reply",
    ("POST", "/messages"): "reply",
    ("POST", "/responses"): "reply",
    ("POST", "/messages/count_tokens"): "count",
    ("POST", "/responses/input_tokens"): "count",
    ("POST", "/embeddings"): "no_conversation",
    ("POST", "/moderations"): "no_conversation",
    ("GET", "/models"): "no_conversation",
    ("GET", "/models/{model:path}"): "no_conversation",
}
_BASES: Final = ("/v1", "/openai/v1", "/openai/deployments/{deployment}", "/openai")  # with Azure's
ROUTES: Final = {
    (method, base + path): kind for base in _BASES for (method, path), kind in _ENDPOINTS.items()
}
MAX_BODY_BYTES: Final = 32 * 1024 * 1024
_LIMITS: Final = BodyLimits(MAX_BODY_BYTES, max_weight=4_000_000, max_string_bytes=MAX_BODY_BYTES)
_HELD_BYTES: Final = 8 * MAX_BODY_BYTES
_LARGE_BYTES: Final = 4 * MAX_BODY_BYTES  # of them, for bodies that are parsed alone
_PARSED_INLINE: Final = 256 * 1024
_PARSED_ALONE: Final = 2 * 1024 * 1024
_QUERIES: Final = {"beta", "api-version"}
_CONTAINER: Final = re.compile(rb'"container(?:_id|":\s*\{[^{}]*?"id)":\s*"([^"]+)"')
# A side call may be asked once more, to mend its answer.
_SIDE_CALL_ROUNDS: Final = 2


@dataclass(repr=False)
class _Parsed:
    body: dict[str, Any]
    name: str  # of the field that holds the history
    history: History
    trail: Trail
    other_release: str | None  # the part that differs
    has_own_prompt: bool  # if it is another release
    containers: list[bytes]  # their digests


@dataclass(repr=False)
class _Guarded:
    """All that outlives the parsed body."""

    body: bytes | None
    headers: dict[bytes, object] = field(default_factory=dict)
    call: LoggedCall | None = None
    awaited: Awaited | None = None


@dataclass(eq=False)
class Proxy:
    """The ASGI endpoint of every route in ROUTES."""

    standing: Standing
    release: Release | None
    exchanges: Exchanges
    upstream: Upstream
    upstream_has_version: bool  # Azure's address may end before its /v1
    metrics: GuardMetrics
    log: SessionLog | None
    allowed_fields: Collection[str]
    refuse_lapsed: bool
    _lane: Lane = field(default_factory=lambda: Lane(_HELD_BYTES))
    _room: Room = field(default_factory=lambda: Room(_LARGE_BYTES))
    _alone: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        method = "POST" if request.method == "POST" else "GET"
        kind, path = ROUTES[method, scope["route"].path], self._path_upstream(scope["path"])
        lapse, query = self.standing.lapse(), scope["query_string"].decode("latin-1")
        if lapse:
            self._refuse_if_told(f"the guard's certificate has lapsed: {lapse}")
        if ".." in path:
            raise InvalidInput("the path may not hold two dots in a row")
        if kind != "no_conversation" and query and not request.query_params.keys() <= _QUERIES:
            raise InvalidInput("the query may hold only beta and api-version")
        crossing = self.upstream.headers.crossing(request.headers.items())
        with ExitStack() as held:
            guarded = await self._read(request, kind, held)
            marks = {b"swaygate-period": self.standing.period, b"swaygate-certificate": "active"}
            marks |= guarded.headers | ({b"swaygate-certificate": "lapsed"} if lapse else {})
            headers = [(name, str(value).encode()) for name, value in marks.items()]
            ask = partial(self.upstream.call, quote(path, "/:@"), query, crossing, guarded.body)
            call = guarded.call
            reply = call.reply if call else Reply() if guarded.awaited else None
            relay = Relay(ask, headers, self.metrics.upstream_failures.inc, call, reply)
            if self.log and call:
                self.log.begin(call)
            try:
                with self.metrics.in_flight.track_inprogress():
                    await relay(scope, receive, send)
                if guarded.awaited and reply:
                    marking = partial(_marks_of_reply, guarded.awaited, reply)
                    self.exchanges.keep(await self._run(marking, len(reply.body)))
            finally:
                if self.log and call:
                    await self.log.keep(call)

    def _path_upstream(self, path: str) -> str:
        if path.startswith("/v1/"):
            return path.removeprefix("/v1")
        path = path.removeprefix("/openai")
        return path.removeprefix("/v1") if self.upstream_has_version else path

    def _refuse_if_told(self, cause: str) -> None:
        if self.refuse_lapsed:
            raise HTTPException(503, cause, {"x-should-retry": "false"})

    async def _run(self, work: Callable[[], Result], size: int) -> Result:
        return work() if size <= _PARSED_INLINE else await self._lane.run(work)

    async def _read(self, request: Request, kind: Kind, held: ExitStack) -> _Guarded:
        if request.method != "POST":
            if await read_body(request, _LIMITS, self._lane, held):
                raise InvalidInput("a GET may have no body, as the guard would not pass it on")
            return _Guarded(None)
        if request.headers.get("content-encoding", "identity").lower() != "identity":
            raise HTTPException(415, "the guard must read the body, so send it uncompressed")
        # A web page may send a body of no type to loopback without the browser asking first.
        if "content-type" not in request.headers:
            raise HTTPException(415, "send JSON, with `Content-Type: application/json`")
        declared = int(request.headers.get("content-length", 0))
        if _PARSED_ALONE < declared <= MAX_BODY_BYTES:
            await self._room.take(declared, held)
        data = await read_body(request, _LIMITS, self._lane, held)
        if kind == "no_conversation":
            return _Guarded(data)
        if len(data) <= _PARSED_INLINE:
            return await self._reset(request, kind, data)
        # A parsed body takes up to ten times its size, so large ones wait their turn as bytes.
        async with self._alone if len(data) > _PARSED_ALONE else self._lane.parsed_bodies:
            try:
                return await self._reset(request, kind, data)
            except Exception as error:
                traceback.clear_frames(error.__traceback__)  # they hold the parsed body
                raise

    async def _reset(self, request: Request, kind: Kind, data: bytes) -> _Guarded:
        parsed = await self._run(partial(self._parse, request, data), len(data))
        count, container, awaited = await self._count(parsed, is_marked=kind == "reply")
        follows = count.follows
        is_conversing = follows and not follows.is_certified and follows.lowest >= _SIDE_CALL_ROUNDS
        if parsed.other_release and is_conversing:
            reason = self.standing.meet_other_release(parsed.other_release)
            self._refuse_if_told(reason)
        guarded = await self._run(partial(self._cut, parsed, kind, count, container), len(data))
        if guarded.call and len(data) > _PARSED_INLINE:
            await self._lane.run(guarded.call.turns)  # which lets go of the parsed body
        guarded.awaited = awaited
        return guarded

    def _parse(self, request: Request, data: bytes) -> _Parsed:
        if len(data) > _PARSED_INLINE:
            _LIMITS.require_structure(data)
        body = parse_json(data)
        if not isinstance(body, dict):
            raise InvalidInput("the body must be a JSON object")
        name = "input" if "/responses" in request.scope["route"].path else "messages"
        require_visible_history(body, self.allowed_fields, name)
        messages = body.get(name, "")
        if name == "input" and isinstance(messages, str):
            messages = [{"role": "user", "content": messages}] if messages else []
        history, period = History(messages, name), self.standing.period
        # Under another period, the sessions that were served began at other rounds.
        digest = Digester(self.exchanges.key, period, user_of(body))
        model = request.path_params.get("deployment", body.get("model"))
        trail = Trail(history, period, digest)
        if len(data) > _PARSED_INLINE:
            trail.digests()  # now, off the event loop
        release, allowed = self.release, self.allowed_fields
        other = difference(release, model, body, history, allowed, period) if release else None
        return _Parsed(
            body,
            name,
            history,
            trail,
            other,
            bool(release and other and has_own_prompt(release, other, body, history)),
            [digest(b"container", id.encode()) for id in containers_of(body)],
        )

    async def _count(
        self, parsed: _Parsed, is_marked: bool, may_wait: bool = True
    ) -> tuple[Count, Mark | None, Awaited | None]:
        """The call's place, the mark of its oldest container, and what will mark its reply."""
        trail, found = parsed.trail, []

        def digests() -> set[bytes]:
            return trail.digests() | set(parsed.containers)

        def decide(marks: Found) -> Marks:
            count = trail.count(marks, parsed.has_own_prompt)
            if may_wait and trail.rests_on_a_reply and not count.follows:
                return {}
            new, awaited = trail.marks(count, not parsed.other_release) if is_marked else ({}, None)
            oldest = min(filter(None, map(marks.get, parsed.containers)), default=None)
            found.append((count, oldest, awaited))
            return new | dict.fromkeys(parsed.containers, awaited.mark) if awaited else new

        await self.exchanges.consult(digests, decide)
        if may_wait and not (found or self.exchanges.is_failing):
            await asyncio.sleep(LAG_SECONDS)  # the reply may only just have been sent
            return await self._count(parsed, is_marked, may_wait=False)
        # Nothing is marked after a failure: a guess would hide the true count from the next call.
        return found[0] if found else (trail.count(None), None, None)

    def _cut(self, parsed: _Parsed, kind: Kind, count: Count, container: Mark | None) -> _Guarded:
        body, period = parsed.body, self.standing.period
        lost = prompt_lost(self.release, body, parsed.history, count.start) if self.release else ""
        session = parsed.history.session(
            count.round, period, count.start, count.thinking_from, count.is_known, lost
        )
        if count.is_assumed:
            session = replace(session, is_assumed=True)
        sent, start, thinking_from = session, count.start, count.thinking_from
        if count.looks_back_to is not None:  # the log has those rounds already
            start, thinking_from = count.looks_back_to, len(parsed.history.messages)
            sent = parsed.history.session(count.round - 1, period, start, thinking_from)
            sent = replace(sent, round=period + 1)
        certainty = "known" if count.is_known else "unknown"
        if count.is_assumed and not count.follows:
            certainty = "assumed"
        headers: dict[bytes, object] = {
            b"swaygate-round": sent.round,
            b"swaygate-session": sent.number,
            b"swaygate-count": certainty,
        }
        if parsed.other_release:
            headers[b"swaygate-certificate"] = "other-release"
            headers[b"swaygate-differs"] = quote(parsed.other_release, " ")
        withheld = ["thinking"] * parsed.history.holds_thinking(start, thinking_from)
        if parsed.containers:
            is_older = container and container.lowest <= count.round - session.round
            # On the Responses API, an app makes a container for its files before the first call.
            is_own = parsed.name == "input" and session.number == 1
            if is_older or not (is_own or "assistant" in session.speakers):
                body = without_container(body)
                withheld.append("container")
        if withheld:
            headers[b"swaygate-withheld"] = ", ".join(withheld)
        call = None
        if kind == "reply":
            self.metrics.count(sent, parsed.other_release)
            call = LoggedCall.of(body, session, parsed.other_release) if self.log else None
        if isinstance(body.get(parsed.name), list):
            body = body | {parsed.name: sent.messages}
        # Written anew even when nothing was cut, so that the upstream reads what the guard read.
        return _Guarded(to_json(body), headers, call)


def _marks_of_reply(awaited: Awaited, reply: Reply) -> Marks:
    turns = [turn for turn in reply.turns or () if turn["role"] == "assistant"]
    words = "\n\n".join(turn["content"] for turn in turns if turn["content"])
    ids = (turn.get("item", "") for turn in turns)
    return awaited.marks([words, *ids], map(bytes, _CONTAINER.findall(reply.body)))
