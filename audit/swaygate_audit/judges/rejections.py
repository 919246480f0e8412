"""What an error response means. Its text may quote a conversation, so it is matched, never kept."""

import re
from enum import Enum, auto

from swaygate_audit.judges.calls import Json, Request


class Rejection(Enum):
    THROTTLED = auto()
    TRANSIENT = auto()
    TOO_LONG = auto()
    FILTERED = auto()
    BAD_REQUEST = auto()
    BAD_KEY = auto()
    NOT_FOUND = auto()
    NO_CREDIT = auto()


_NO_CREDIT = re.compile(
    r"insufficient_quota|spend_limit_reached|billing_error|billing_hard_limit"
    r"|credit balance is too low|reached your specified (workspace )?API usage limits"
)
_TOO_LONG = re.compile(
    r"context[_ ](length|size|window|limit)|prompt is too long|maximum model length"
    r"|string_above_max_length",
    re.IGNORECASE,
)
_FILTERED = re.compile(r"content_filter|content_policy|invalid_prompt|content filtering")
_OPTIONAL_FIELDS = ("temperature", "store", "max_completion_tokens")


def classify(status: int, text: str) -> Rejection:
    if status == 402 or (status in (400, 403, 429) and _NO_CREDIT.search(text)):
        return Rejection.NO_CREDIT
    if status in (401, 403):
        return Rejection.BAD_KEY
    if status in (404, 405) or 300 <= status < 400:  # a redirect would send the text elsewhere
        return Rejection.NOT_FOUND
    if status == 429 and "Request too large" in text:  # larger than a whole minute's allowance
        return Rejection.TOO_LONG
    if status in (429, 529):
        return Rejection.THROTTLED
    if status == 413 or _TOO_LONG.search(text):
        return Rejection.TOO_LONG
    if status in (408, 409) or status >= 500:
        return Rejection.TRANSIENT
    return Rejection.FILTERED if _FILTERED.search(text) else Rejection.BAD_REQUEST


def was_truncated(request: Request, tokens_read: int) -> bool:
    """Ollama cuts a long prompt to its context, or to half of it, and answers as if it had not.

    The only sign is a count that is close to a power of two and too small for the text.
    """
    characters = len(request.system) + sum(len(message.content) for message in request.messages)
    return characters > 5 * tokens_read and any(abs(tokens_read - 2**n) <= 4 for n in range(11, 21))


def refused_fields(body: Json, text: str) -> set[str]:
    """The optional fields of `body` that a bad-request message complains of."""
    return {name for name in _OPTIONAL_FIELDS if name in body and re.search(rf"\b{name}\b", text)}


def without(body: Json, refused: set[str]) -> Json:
    if "max_completion_tokens" in refused:
        body = {**body, "max_tokens": body["max_completion_tokens"]}
    return {name: value for name, value in body.items() if name not in refused}
