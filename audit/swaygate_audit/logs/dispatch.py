"""Handing a record to the reader of its format."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from swaygate_audit.conversation import BrokenOff, Conversation, Unreadable
from swaygate_audit.fileio import AmbiguousDate
from swaygate_audit.logs.context import Context, as_fields
from swaygate_audit.logs.formats import FORMATS
from swaygate_audit.logs.gathering import whole
from swaygate_audit.logs.parts import MessageRow, Nested, Span
from swaygate_audit.logs.withheld import check_flags
from swaygate_solver.errors import InvalidInput

Found = tuple[Conversation | Unreadable | MessageRow | Span, str]  # with its place

UNKNOWN_FORMAT = (
    "not a known format. Name its columns with `messages_column`, with `role_column` and "
    "`content_column`, or with `prompt_column` and `response_column`"
)


def read_record(value: Any, place: str, context: Context) -> Iterator[Found]:
    try:
        fields = as_fields({"messages": value} if isinstance(value, list) else value, "the record")
        format = next((format for format in FORMATS if format.matches(fields, context)), None)
        if format is None:
            raise InvalidInput(UNKNOWN_FORMAT)
        for number, part in enumerate(format.read(fields, context), 1):
            if isinstance(part, Nested):
                yield from read_record(part.value, f"{place}, item {number}", context)
            elif isinstance(part, Conversation):
                check_flags(fields)
                yield whole(part, place), place
            elif isinstance(part, BrokenOff):
                yield replace(part, place=place), place
            else:
                yield part, place
    except AmbiguousDate as error:
        # One `date_order` settles it for the whole input, so stop and ask for that.
        raise AmbiguousDate(error.cause, error.field or place) from None
    except InvalidInput as error:
        yield Unreadable("", place, error.cause), place
    except (TypeError, AttributeError, LookupError, ValueError, RecursionError):
        yield Unreadable("", place, "a field has a type that this format does not allow"), place
