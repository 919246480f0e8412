"""One model's requests on their way into batches, and its results on their way out."""

import json
import secrets
from dataclasses import dataclass, field

from swaygate_audit.judges import CallFailed, Request, TooLong, read_answer
from swaygate_audit.judges.calls import Json
from swaygate_audit.judges.client import FATAL
from swaygate_audit.judges.protocols import encode
from swaygate_audit.judges.rejections import Rejection, classify, refused_fields, without
from swaygate_audit.pipeline.engines.batch.providers import Item, Provider
from swaygate_audit.pipeline.engines.batch.submissions import Role, Submission
from swaygate_solver.errors import Unavailable

_OPTIONAL: Json = dict.fromkeys(("temperature", "store", "max_completion_tokens"))
_ENVELOPE = 200  # bytes around a request's body, at most


class SendAgain(Exception):
    """The model refused a field that we can do without."""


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
        self.last_trouble: str | None = None
        self._left_out: set[str] = set()
        self._draft: Draft | None = None

    def body(self, request: Request) -> bytes:
        fields = self.endpoint.protocol.body(self.endpoint.model, request)
        body = encode(without(fields, self._left_out))
        if len(body) + _ENVELOPE > self.provider.max_bytes:
            raise TooLong
        return body

    def has_room(self, body: bytes) -> bool:
        return not self._draft or (
            len(self._draft.lines) < self.max_requests
            and self._draft.size + len(body) + _ENVELOPE <= self.provider.max_bytes
        )

    def add(self, shard: int, key: str, body: bytes, schema: Json, reserved: int) -> None:
        draft = self._draft = self._draft or Draft(
            Submission(self.role, secrets.token_hex(6), left_out=sorted(self._left_out))
        )
        submission = draft.submission
        if schema not in submission.schemas:
            submission.schemas.append(schema)
        id = f"{submission.tag}-{shard}-{submission.schemas.index(schema)}-{key}"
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
        if item.status is None:
            raise CallFailed("unfinished")
        if item.status == 200:
            schema = submission.schemas[int(item.id.split("-")[2])]
            return read_answer(self.endpoint.protocol.reply(item.body).text, schema)
        text = json.dumps(item.body)
        rejection = classify(item.status, text)
        if rejection in FATAL:
            raise Unavailable(f"{self.endpoint!r} {FATAL[rejection]} (HTTP {item.status})")
        if rejection is Rejection.TOO_LONG:
            raise TooLong
        if rejection is Rejection.FILTERED:
            raise CallFailed("refusal")
        is_ours = rejection is Rejection.BAD_REQUEST
        refused = refused_fields(_OPTIONAL, text) - set(submission.left_out)
        if is_ours and refused and self.endpoint.provider == "openai":
            self._left_out |= refused | set(submission.left_out)
            raise SendAgain
        self.last_trouble = f"answered HTTP {item.status}"
        raise CallFailed("invalid" if is_ours else "unreachable")
