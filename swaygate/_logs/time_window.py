"""The window of time that an audit or a list covers."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from itertools import takewhile

from swaygate._io.notes import note
from swaygate._io.values import DateOrder, parse_time, rfc3339
from swaygate._logs.conversation import Conversation, Message, Unreadable
from swaygate._logs.ledger import OUTSIDE
from swaygate._logs.options import Context, LogOptions
from swaygate._logs.parts import LeftOut
from swaygate_solver.errors import InvalidArgument, InvalidInput

Moment = str | datetime | date | timedelta  # a timedelta, "30d" or "12h" is that long ago

_AGO = re.compile(r"(\d+) ?([dh])")
UNDATED = "it has no time, so it may lie inside the window or outside"


def in_window(
    record: Conversation | Unreadable | LeftOut, place: str, context: Context
) -> Iterator[Conversation | Unreadable]:
    """The record, if it began in the window or had a reply there.

    Whatever leaves the readers passes here, and is entered in the ledger.
    """
    found = _windowed(record, place, context) if isinstance(record, Conversation) else record
    if isinstance(found, LeftOut):
        context.ledger.left_out[found.reason] += found.records
        return
    if isinstance(found, Unreadable):
        context.ledger.unreadable += found.records
    else:
        context.ledger.kept += found.records
    yield found


def _windowed(
    record: Conversation, place: str, context: Context
) -> Conversation | Unreadable | LeftOut:
    """An undated one fails: dropped, it could hide a case, and rated, it could dilute the rest."""
    since, until = context.options.since, context.options.until
    if not (since or until):
        return record

    def is_inside(time: str) -> bool:
        return not (since and _is_before(time, since)) and (not until or _is_before(time, until))

    began = None if _is_placeholder(record.time) else record.time
    if any(_is_placeholder(message.time) for message in record.seen):
        record = replace(
            record, messages=_undating(record.messages), replaced=_undating(record.replaced)
        )
    times = reply_times(record)
    whole, record = record, _as_it_stood(record, until) if until else record
    lost_its_replies = record is not whole and _has_reply(whole) and not _has_reply(record)
    if began and is_inside(began) and not lost_its_replies:
        return record
    if inside := [time for time in times if time and is_inside(time)]:
        resumed = max(inside, key=datetime.fromisoformat)
        return replace(record, resumed=resumed, earlier=_earlier(record, since) or record.earlier)
    if "" in times or not (began or times):
        return Unreadable("", place, UNDATED, records=record.records)
    context.outside += 1
    return LeftOut(OUTSIDE, record.records)


def _is_placeholder(time: str | None) -> bool:
    """Whether it stands for no time, as a clock's zero or a last day does."""
    return bool(time and not "2001-01-02" <= time < "2099")


def _undating(messages: tuple[Message, ...]) -> tuple[Message, ...]:
    return tuple(replace(m, time=None) if _is_placeholder(m.time) else m for m in messages)


def _has_reply(conversation: Conversation) -> bool:
    return any(message.role == "assistant" for message in conversation.seen)


def _as_it_stood(conversation: Conversation, until: str) -> Conversation:
    """What came later is a later window's, or a day that is audited late would count it too."""

    def had_come(message: Message) -> bool:
        return not message.time or _is_before(message.time, until)

    messages = tuple(takewhile(had_come, conversation.messages))
    # A log that dates only the last update does not say where to cut.
    if len(messages) == len(conversation.messages) or not any(each.time for each in messages):
        return conversation
    replaced = tuple(filter(had_come, conversation.replaced))
    return replace(conversation, messages=messages, replaced=replaced)


def _earlier(conversation: Conversation, since: str | None) -> int:
    """How many messages stand up to the last reply that was surely made before `since`."""
    count = 0
    for number, message in enumerate(conversation.messages, 1):
        if message.time and not (since and _is_before(message.time, since)):
            break
        if message.time and message.role == "assistant":
            count = number
    return count


def reply_times(conversation: Conversation) -> list[str]:
    """A reply with no time of its own takes the last one before it."""
    times, latest = [], None
    for message in conversation.seen:
        latest = latest if message.time is None else message.time
        if message.role == "assistant" and latest is not None:
            times.append(latest)
    return times


def _is_before(time: str, limit: str) -> bool:
    return datetime.fromisoformat(time) < datetime.fromisoformat(limit)


def with_window(layout: LogOptions, since: Moment | None, until: Moment | None) -> LogOptions:
    first, after = window(since, until, layout.date_order)
    return replace(layout, since=first, until=after)


def window(
    since: Moment | None, until: Moment | None, order: DateOrder | None = None
) -> tuple[str | None, str | None]:
    """Both ends in RFC 3339."""
    now = datetime.now(UTC).replace(microsecond=0)
    start = _moment(since, "since", now, order)
    end = _moment(until, "until", now, order)
    if start and end and start >= end:
        raise InvalidArgument("must be before `until`", "since")
    first, after = (rfc3339(moment) if moment else None for moment in (start, end))
    limits = [f"{words} {time}" for words, time in (("from", first), ("before", after)) if time]
    if limits:
        note(f"the window: {', '.join(limits)}")
    return first, after


def _moment(
    value: Moment | None, name: str, now: datetime, order: DateOrder | None
) -> datetime | None:
    try:
        if isinstance(value, str) and (ago := _AGO.fullmatch(value.strip())):
            value = timedelta(hours=int(ago[1]) * (24 if ago[2] == "d" else 1))
        if isinstance(value, timedelta):
            return now - value
        return None if value is None else parse_time(value, order)
    except OverflowError:
        raise InvalidArgument("is too long ago", name) from None
    except InvalidInput as error:
        raise InvalidArgument(f"{error.cause}. Or give an age, such as 30d or 12h", name) from None
