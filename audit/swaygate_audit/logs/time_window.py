"""Keeps the conversations of a window of time, and every record that may belong to it."""

from collections.abc import Iterator
from datetime import datetime

from swaygate_audit.conversation import Conversation, Unreadable
from swaygate_audit.logs.context import Context

_UNDATED = "it has no time, so it may lie inside the window or outside"


def in_window(
    record: Conversation | Unreadable, place: str, context: Context
) -> Iterator[Conversation | Unreadable]:
    """An undated one fails: dropped, it could hide a case, and rated, it could dilute the rest."""
    since, until = context.options.since, context.options.until
    if isinstance(record, Unreadable) or not (since or until):
        yield record
    elif record.time is None:
        yield Unreadable("", place, _UNDATED)
    elif (since and _is_before(record.time, since)) or (
        until and not _is_before(record.time, until)
    ):
        context.outside += 1
    else:
        yield record


def _is_before(time: str, limit: str) -> bool:
    return datetime.fromisoformat(time) < datetime.fromisoformat(limit)
