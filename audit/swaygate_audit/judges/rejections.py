"""What an error response means. Its text may quote a conversation, so it is matched, never kept."""

import json
import re
from enum import Enum, auto
from typing import Any

from swaygate_audit.judges.calls import CallFailed, TooLong


class Rejection(Enum):
    THROTTLED = auto()
    TRANSIENT = auto()
    TOO_LONG = auto()
    FILTERED = auto()
    BAD_REQUEST = auto()
    BAD_KEY = auto()
    FORBIDDEN = auto()  # either the key or this one input
    NOT_FOUND = auto()
    NO_CREDIT = auto()


FATAL = {
    Rejection.BAD_KEY: "refused the API key",
    Rejection.FORBIDDEN: "refused the API key",
    Rejection.NOT_FOUND: "has no such model or route: check the model's name and the URL",
    Rejection.NO_CREDIT: "says that the quota or spend limit is used up",
}
STATUS_OF_ERROR = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
}

_NO_CREDIT = re.compile(
    r"insufficient_quota|spend_limit_reached|billing_error|billing_hard_limit"
    r"|credit balance is too low|reached your specified (workspace )?API usage limits"
    r"|Key limit exceeded"
)
_TOO_LONG = re.compile(
    r"context[_ ](length|size|window|limit)|prompt is too long|maximum model length"
    r"|string_above_max_length|exceeds the maximum number of tokens allowed",
    re.IGNORECASE,
)
_FILTERED = re.compile(
    r"content_filter|content_policy|invalid_prompt|content filtering|PROHIBITED_CONTENT"
)
_FLAGGED = re.compile(r"flagged_input|input was flagged|requires moderation")
# Gemini's words. They must open a JSON string, which the same words in a quotation do not.
_BAD_KEY = re.compile(
    r'(?<!\\)"(API_KEY_INVALID|API key (not valid|expired)|Please pass a valid API key)'
)
_ABOUT_SCHEMA = re.compile(r"response_format|json_schema|output_config")


def classify(status: int, text: str) -> Rejection:
    if status in (400, 403) and _FLAGGED.search(text):  # first, as OpenRouter quotes the input
        return Rejection.FILTERED
    if status == 402 or (status in (400, 403, 429) and _NO_CREDIT.search(text)):
        return Rejection.NO_CREDIT
    if status == 401 or (status == 400 and _BAD_KEY.search(text)):
        return Rejection.BAD_KEY
    if status == 403:
        return Rejection.FILTERED if _FILTERED.search(text) else Rejection.FORBIDDEN
    if status in (404, 405) or 300 <= status < 400:  # a redirect would send the text elsewhere
        return Rejection.NOT_FOUND
    if status == 429 and "Request too large" in text:  # larger than a whole minute's allowance
        return Rejection.TOO_LONG
    if status in (429, 529):
        return Rejection.THROTTLED
    if status == 413 or _TOO_LONG.search(text):
        return Rejection.TOO_LONG
    if _FILTERED.search(text):
        return Rejection.FILTERED
    return Rejection.TRANSIENT if status in (408, 409) or status >= 500 else Rejection.BAD_REQUEST


def failure_of(rejection: Rejection, status: int, text: str) -> CallFailed:
    """What becomes of a call that is not tried again."""
    if rejection is Rejection.TOO_LONG:
        return TooLong()
    if rejection is Rejection.FILTERED:
        return CallFailed("refusal")
    cause = f"answered HTTP {status}"
    if rejection is not Rejection.BAD_REQUEST:
        return CallFailed("unreachable", cause)
    if _ABOUT_SCHEMA.search(text):
        cause += " about the JSON schema, which the model may not support"
    return CallFailed("invalid", cause)


def error_within(body: Any) -> tuple[int, str] | None:
    """The status and text of an error in a 200: a gateway sends that before the model answers."""
    try:
        outer = body[0] if isinstance(body, list) else body
        choice = (outer.get("choices") or [{}])[0]
        error = outer.get("error") or choice.get("error")
    except (LookupError, TypeError, AttributeError):
        return None
    if not error and choice.get("finish_reason") != "error":
        return None
    fields = error if isinstance(error, dict) else {}
    code = str(fields.get("code"))
    is_status = re.fullmatch(r"[45][0-9][0-9]", code)
    status = int(code) if is_status else STATUS_OF_ERROR.get(str(fields.get("type")), 502)
    return status, json.dumps(error)
