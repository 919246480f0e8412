"""The window of time that an audit or a list covers."""

import re
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

from swaygate.notes import note
from swaygate_audit.fileio import DateOrder, parse_time, rfc3339
from swaygate_audit.logs import LogOptions
from swaygate_solver.errors import InvalidArgument, InvalidInput

Moment = str | datetime | date | timedelta  # a timedelta, "30d" or "12h" is that long ago

_AGO = re.compile(r"(\d+) ?([dh])")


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
