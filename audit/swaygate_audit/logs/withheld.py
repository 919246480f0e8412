"""Telling text that a logger hid or cut from what was really said."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

from swaygate_audit.conversation import Message
from swaygate_audit.fileio import column_key
from swaygate_solver.errors import InvalidInput

HIDDEN = "the logger replaced a message with a placeholder; turn off its redaction"
CUT = "the logger cut a message short; raise its length limit"
NOT_RECORDED = "the call's prompt or reply is not in the record; log both in full"
EMPTY = "a turn of the user's is empty, so the logger may have dropped its text; log it in full"
DROPPED = "the span lost some of its messages; raise the exporter's limits on attributes and events"

_GONE = "redacted|masked|omitted|elided|scrubbed|filtered|hidden|removed|truncated|not serializable"
# A placeholder is the whole message. One within a sentence stands only for a name or a number.
_PLACEHOLDER = re.compile(
    rf"(?i:(?:<|\[|__)(?:(?:content|message|text|input|output|prompt|response|fully)[ _])?"
    rf"(?:{_GONE})(?:(?:[ _](?:by|due|for|content|message|object)|:)[^\n<>\[\]]*)?(?:>|\]|__))"
    r"|\**REDACTED(?:_BY_\w+)?\**|redacted-by-\w+|redacted by litellm\b.*|\[object Object\]"
    r"|\*{6,}"
)
_CUT_WITHIN = ("... (litellm_truncated skipped ", "...truncated by litellm, this logger")
_CUT_AT_END = re.compile(
    r"(?:[\[(<](?:\.\.\.|…)? ?(?:\d+ \w+ )?truncated(?:[ :,][^\n\[\]()<>]*)?(?:\.\.\.|…)?[\])>]"
    r"(?:\.\.\.|…)?|(?:\.\.\.|…) ?truncated)\s*\Z",
    re.IGNORECASE,
)
_TAIL = 80
_MEDIA = re.compile(r"(?:\n\n)?\[(?:image|audio|video|document|file)\]")
_JSON_START = re.compile(r'[\[\s]*\{\s*"')
_FLAG = re.compile(
    r"(?:is_|was_)?truncated|(?:.*[._])?"
    r"(?:inputs?|outputs?|messages?|content|text|prompt|completion|request|response|body)"
    r"(?:[._]value)?[._](?:is_)?truncated"
)


class Withheld(InvalidInput):
    """The text is not all there. Another copy in the same record may be."""


def check_text(messages: Iterable[Message]) -> None:
    """Raises Withheld for the dialogue only: a tool's output is often cut for the model too."""
    for message in messages:
        if message.role not in ("user", "assistant"):
            continue
        text = message.content
        if _PLACEHOLDER.match(text.lstrip()) or text.startswith("["):
            blocks = _MEDIA.sub("", text).strip().split("\n\n")
            if all(len(block) < 200 and _PLACEHOLDER.fullmatch(block) for block in blocks):
                raise Withheld(HIDDEN)
        if ("truncated" in text or "TRUNCATED" in text or "Truncated" in text) and (
            _CUT_AT_END.search(_MEDIA.sub("", text)[-_TAIL:])
            or any(mark in text for mark in _CUT_WITHIN)
        ):
            raise Withheld(CUT)


def is_cut_json(text: Any) -> bool:
    """Whether `text` is JSON for as far as it goes, and stops before its end."""
    if not isinstance(text, str) or not _JSON_START.match(text):
        return False
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        stops = len(text) - error.pos < _TAIL and error.msg != "Extra data"
        return stops or error.msg.startswith("Unterminated string")
    except (ValueError, RecursionError):
        pass
    return False


def check_flags(fields: Mapping[str, Any]) -> None:
    """Raises Withheld if a field such as `output_truncated` is set."""
    if isinstance(metadata := fields.get("metadata"), dict):
        check_flags({column_key(key): value for key, value in metadata.items()})
    for key in fields:
        is_flag = key.endswith("truncated") and _FLAG.fullmatch(key)
        if is_flag and str(fields[key]).casefold() in ("true", "1", "1.0", "yes"):
            raise Withheld(CUT)
