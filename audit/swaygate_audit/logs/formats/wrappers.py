"""An object that only holds a list of records, such as an API's `{"data": [...]}`."""

from collections.abc import Iterator

from swaygate_audit.fileio import keyed
from swaygate_audit.logs.context import Context, Fields
from swaygate_audit.logs.parts import Nested

_LISTS = (
    *("data", "items", "records", "results", "rows", "logs", "chats", "traces", "spans"),
    *("runs", "log_events", "events"),
)
_EXPORT_LISTS = ("mapping", "chat_messages")


def _key(fields: Fields, context: Context) -> str | None:
    # ShareGPT calls its messages "conversations", so that name needs a look inside.
    listed = fields.get("conversations")
    if isinstance(listed, list) and listed and isinstance(listed[0], dict):
        first = keyed(listed[0])
        if context.key(first, "messages") or any(key in first for key in _EXPORT_LISTS):
            return "conversations"
    if context.key(fields, "messages") or context.key(fields, "role"):
        return None
    if context.key(fields, "prompt") and context.key(fields, "response"):
        return None
    return next((key for key in _LISTS if isinstance(fields.get(key), list)), None)


def matches(fields: Fields, context: Context) -> bool:
    return _key(fields, context) is not None


def read(fields: Fields, context: Context) -> Iterator[Nested]:
    return map(Nested, fields[_key(fields, context) or ""])
