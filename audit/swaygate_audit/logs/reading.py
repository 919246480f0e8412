"""Reading logs from start to end."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import Any

from swaygate_audit.conversation import Conversation, Unreadable
from swaygate_audit.fileio.storage import Source
from swaygate_audit.logs.context import Context
from swaygate_audit.logs.dispatch import read_record
from swaygate_audit.logs.files import FileReader
from swaygate_audit.logs.formats import simulation
from swaygate_audit.logs.ids import Mark, SeenIds, named, stamp
from swaygate_audit.logs.listing import File, list_files
from swaygate_audit.logs.options import LogOptions
from swaygate_audit.logs.parts import MessageRow, Span
from swaygate_audit.logs.time_window import in_window
from swaygate_audit.logs.traces import Traces, conversation_of
from swaygate_solver.errors import InvalidArgument, InvalidInput

Note = Callable[[str], None]


def read_logs(
    sources: Iterable[Source], options: LogOptions | None = None, *, note: Note | None = None
) -> Iterator[Conversation | Unreadable]:
    """Every conversation in these files, folders and URLs, and every record that is unreadable.

    Raises InvalidInput at the end if there was no conversation at all.
    """
    context = Context(options or LogOptions())
    first_fault = None
    with closing(SeenIds()) as seen:
        records = _records(list_files(sources), context)
        for stamped, record, is_copy in seen.flag_copies((stamp(r), r) for r in records):
            if isinstance(record, Unreadable):
                first_fault = first_fault or str(record)
            if (mark := seen.enter(stamped, is_copy)) != Mark.COPY:
                yield named(record, stamped.id, mark, seen.count)
    conclude(seen, context, first_fault, note)


def _records(files: list[File], context: Context) -> Iterator[Conversation | Unreadable]:
    reader = FileReader(context)
    traces = None
    for file in files:
        for part, place in reader.read(file):
            if isinstance(part, Span):
                traces = traces or Traces()
                traces.add(part, place)
            elif not isinstance(part, MessageRow):
                yield from in_window(part, place, context)
    if traces:  # last, because a session's traces may lie in any of the files
        yield from traces.conversations(context)


def conclude(seen: SeenIds, context: Context, first_fault: str | None, note: Note | None) -> None:
    """Says what people should know about the input, and refuses one that cannot be meant."""
    if seen.count == seen.unreadable:
        raise InvalidInput(
            "no conversations were found"
            + (f" in the window; {context.outside} lie outside it" if context.outside else "")
            + (f". {first_fault}" if first_fault else "")
        )
    for column in sorted(context.named.keys() - context.columns_found):
        raise InvalidArgument(
            f"no record has the column {context.named[column]}", f"{column}_column"
        )
    notes = list(context.notes)
    if context.outside:
        notes.append(f"conversations dated outside the window, and left out: {context.outside}")
    if seen.one_sided:
        notes.append(f"conversations in which only one side speaks: {seen.one_sided}")
    if seen.copies:
        notes.append(
            f"copies of an earlier conversation, dropped so that each counts once: {seen.copies}"
        )
    if seen.repeats:
        notes.append(
            f"conversations that repeat an id, or have none and repeat a text: {seen.repeats}. "
            "Each is counted, so check that no log was given twice"
        )
    if note:
        for text in notes:
            note(text)


def conversation_from(record: object) -> Conversation:
    """The conversation in one parsed record, of any format in which a record holds just one."""
    parts = [part for part, _ in read_record(record, "", Context(LogOptions()))]
    if len(parts) == 1 and isinstance(parts[0], Span) and parts[0].call:
        parts = [conversation_of("", [parts[0]], "")]
    for part in parts:
        if isinstance(part, Unreadable):
            raise InvalidInput(part.cause)
    if len(parts) == 1 and isinstance(parts[0], Conversation):
        conversation = named(parts[0], stamp(parts[0]).id, Mark.FIRST, 1)
        if isinstance(conversation, Conversation):
            return conversation
    raise InvalidInput("the record is not one whole conversation")


def to_json(conversation: Conversation) -> dict[str, Any]:
    def known(holder: object, *names: str) -> dict[str, Any]:
        return {name: value for name in names if (value := getattr(holder, name)) is not None}

    messages = [known(m, "role", "content", "feedback", "reward") for m in conversation.messages]
    details = known(conversation, "id", "user", "time", "model", "feedback")
    mark = simulation.mark(conversation.simulated) if conversation.simulated else {}
    return details | mark | {"messages": messages}
