"""One model's requests on their way into batches, and its results on their way out."""

import json
import secrets
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from swaygate_audit.judges import CallFailed, Request, TooLong, read_answer
from swaygate_audit.judges.calls import Json
from swaygate_audit.judges.dialect import Dialect, refused_fields
from swaygate_audit.judges.protocols import encode
from swaygate_audit.judges.rejections import FATAL, Rejection, classify, error_within, failure_of
from swaygate_audit.judges.truncation import Check, Size, Truncation
from swaygate_audit.pipeline.engines.batch.providers import Item, Provider
from swaygate_audit.pipeline.engines.batch.submissions import Role, Submission
from swaygate_solver.errors import Unavailable

_FOLLOW_UP = "check"  # in the id of a request whose reply is only counted
_ENVELOPE = 200  # bytes around a request's body, at most


class SendAgain(Exception):
    """The call joins the next wave: a field was refused, or its prompt may have been cut."""


class _Doubt(NamedTuple):
    """A response that is held back until its prompt is known to have been whole."""

    response: object
    check: Check
    change: Callable[[Request], Request]


@dataclass
class Draft:
    submission: Submission
    lines: list[bytes] = field(default_factory=list, repr=False)
    keys: list[str] = field(default_factory=list)
    size: int = 0
    reserved: int = 0


def call_of(item: Item) -> tuple[int, str]:
    """Its shard, and its key in that shard's journal."""
    _, shard, _, key = item.id.split("-")
    return int(shard), key


class Lane:
    def __init__(self, role: Role, provider: Provider) -> None:
        self.role, self.provider, self.endpoint = role, provider, provider.session.endpoint
        self.max_requests = provider.max_requests
        self.troubles: Counter[str] = Counter()  # failed calls, by model and cause
        self._dialect, self._truncation = Dialect(self.endpoint), Truncation(self.endpoint)
        self._doubts: dict[str, _Doubt] = {}  # by key
        self._draft: Draft | None = None

    def body(self, key: str, request: Request) -> bytes:
        doubt = self._doubts.get(key)
        body = encode(self._dialect.body(doubt.change(request) if doubt else request))
        if len(body) + _ENVELOPE > self.provider.max_bytes:
            raise TooLong
        return body

    def has_room(self, body: bytes) -> bool:
        return not self._draft or (
            len(self._draft.lines) < self.max_requests
            and self._draft.size + len(body) + _ENVELOPE <= self.provider.max_bytes
        )

    def add(self, shard: int, key: str, body: bytes, request: Request, reserved: int) -> None:
        draft = self._draft = self._draft or Draft(
            Submission(self.role, secrets.token_hex(6), left_out=sorted(self._dialect.left_out))
        )
        submission, schema = draft.submission, request.schema or {}
        if schema not in submission.schemas:
            submission.schemas.append(schema)
        # The id holds all that is needed to check a result, which a later run may collect.
        size = _FOLLOW_UP if key in self._doubts else Size.of(request).tokens
        id = f"{submission.tag}_{size}-{shard}-{submission.schemas.index(schema)}-{key}"
        draft.lines.append(self.provider.line(id, body))
        draft.keys.append(key)
        draft.size += len(draft.lines[-1])
        draft.reserved += reserved
        submission.size += 1

    def take(self) -> Draft | None:
        draft, self._draft = self._draft, None
        return draft

    def answer(self, item: Item, submission: Submission) -> Json:
        """Checked as a live answer is. Raises `CallFailed`, `Unavailable` or `SendAgain`."""
        try:
            return self._answer(item, submission)
        except CallFailed as failure:
            if failure.cause:
                self.troubles[f"{self.endpoint!r} {failure.cause}"] += 1
            raise

    def _answer(self, item: Item, submission: Submission) -> Json:
        label, _, schema, key = item.id.split("-")
        doubt = self._doubts.pop(key, None)
        if item.status is None:
            raise CallFailed("unfinished")
        if item.status != 200:
            raise self._failure(item.status, json.dumps(item.body), submission)
        if error := error_within(item.body):
            raise self._failure(*error, submission)
        self._dialect.learn_from(item.body)
        response = self._whole(key, label.partition("_")[2], item.body, doubt)
        text = self.endpoint.protocol.reply(response).text
        return read_answer(text, submission.schemas[int(schema)])

    def _whole(self, key: str, size: str, response: object, doubt: _Doubt | None) -> object:
        """The call's own response, once its prompt is known not to have been cut."""
        try:
            if size != _FOLLOW_UP:  # ids of the first release have no size
                check = self._truncation.check(Size(int(size or 0)), response)
                self._doubts[key] = _Doubt(response, check, next(check))
            elif doubt:  # else the run that held the response has ended
                counted, response = response, doubt.response
                self._doubts[key] = doubt._replace(change=doubt.check.send(counted))
        except StopIteration:
            return response
        raise SendAgain

    def _failure(self, status: int, text: str, submission: Submission) -> Exception:
        rejection = classify(status, text)
        if rejection in FATAL:
            return Unavailable(f"{self.endpoint!r} {FATAL[rejection]} (HTTP {status})")
        refused = refused_fields(self._dialect.fields(submission.left_out), text)
        if rejection is Rejection.BAD_REQUEST and refused:
            self._dialect.left_out |= refused | set(submission.left_out)
            return SendAgain()
        return failure_of(rejection, status, text)
