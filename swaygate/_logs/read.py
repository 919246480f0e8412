"""Reading logs from start to end."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from typing import Any, Unpack, cast, get_args

from swaygate._io.arguments import Places, as_list, checked, gathered, pick
from swaygate._io.notes import note
from swaygate._io.storage import Location
from swaygate._io.text import check_encoding
from swaygate._logs.conversation import Conversation, Message, Role, Unreadable
from swaygate._logs.files import File, FileReader, LinkReader, list_files, read_record, with_links
from swaygate._logs.formats import simulation
from swaygate._logs.ids import Mark, SeenIds, named, stamp
from swaygate._logs.ledger import COPIES, NO_CHAT, OUTSIDE
from swaygate._logs.options import COLUMNS, Context, LogLayout, LogOptions, Roles
from swaygate._logs.parts import MessageRow, Span
from swaygate._logs.time_window import in_window
from swaygate._logs.traces import Traces, conversation_of
from swaygate_solver.errors import InvalidArgument, InvalidInput
from swaygate_solver.evaluation import printable

MAX_SHOWN = 50

Note = Callable[[str], None]


def read_conversations(
    sources: Iterable[Location],
    options: LogOptions | None = None,
    *,
    note: Note | None = None,
    always_count: bool = False,
) -> Iterator[Conversation | Unreadable]:
    """Every conversation in these files, folders and URLs, and every record that is unreadable.

    Raises InvalidInput at the end if there was no conversation at all.
    """
    context = Context(options or LogOptions())
    first_fault = None
    with closing(SeenIds()) as seen:
        records = _records(list_files(sources), context)
        stamps = ((stamp(record, context.options.kept_ids), record) for record in records)
        for stamped, record, is_copy in seen.flag_copies(stamps):
            if isinstance(record, Unreadable):
                first_fault = first_fault or str(record)
            if (mark := seen.enter(stamped, is_copy)) != Mark.COPY:
                yield named(record, stamped.id, mark, seen.count)
            else:
                context.ledger.kept -= record.records
                context.ledger.left_out[COPIES] += record.records
    conclude(seen, context, first_fault, note, always_count=always_count)


def _records(files: list[File], context: Context) -> Iterator[Conversation | Unreadable]:
    first_pass = LinkReader(context.options, has_several_files=len(files) > 1)
    reader = FileReader(context)
    links = ((n, first_pass.links(file)) for n, file in enumerate(files) if not file.is_pipe)
    traces = None
    for file in with_links(files, links):
        for part, place in reader.read(file):
            if isinstance(part, Span | MessageRow):
                traces = traces or Traces()
                traces.add(part, place)
            else:
                yield from in_window(part, place, context)
    if traces:  # last, because a session's traces may lie in any of the files
        yield from traces.conversations(context)


def conclude(
    seen: SeenIds,
    context: Context,
    first_fault: str | None,
    note: Note | None,
    *,
    always_count: bool = False,
) -> None:
    """Says what people should know about the input, and refuses one that cannot be meant."""
    ledger = context.ledger
    ledger.check()
    if seen.count == seen.unreadable:
        raise InvalidInput(
            "no conversations were found"
            + (f" in the window; {context.outside} lie outside it" if context.outside else "")
            + (f"; {ledger}" if ledger.left_out[NO_CHAT] else "")
            + (f". {first_fault}" if first_fault else "")
        )
    if 2 * seen.left_out > seen.count - seen.unreadable:
        raise InvalidInput(
            f"{seen.left_out:,} of {seen.count - seen.unreadable:,} conversations hold no reply, "
            "so the logger may have dropped the assistant's side; `swaygate convert` shows them"
        )
    for column in sorted(context.named.keys() - context.columns_found):
        raise InvalidArgument(
            f"no record has the column {context.named[column]}", f"{column}_column"
        )
    if context.options.cohort is not None and "cohort" not in context.columns_found:
        raise InvalidArgument(f"no record has the field {context.options.cohort}", "cohort")
    notes = list(context.notes)
    if context.outside:
        notes.append(f"conversations dated outside the window, and left out: {context.outside}")
    if seen.left_out:
        more = ", and more" if seen.left_out > len(seen.first_left_out) else ""
        notes.append(
            f"conversations with no reply to rate, and left out: {seen.left_out} "
            f"({', '.join(map(printable, seen.first_left_out))}{more}). No judge reads them, and "
            "a user may have needed help: `swaygate convert` shows them"
        )
    if one_sided := seen.one_sided - seen.left_out:
        notes.append(f"conversations in which only one side speaks: {one_sided}")
    if seen.copies:
        notes.append(
            f"copies of an earlier conversation, dropped so that each counts once: {seen.copies}"
        )
    if seen.repeats:
        notes.append(
            f"conversations that repeat an id, or have none and repeat a text: {seen.repeats}. "
            "Each is counted, so check that no log was given twice"
        )
    if always_count or ledger.left_out.keys() - {COPIES, OUTSIDE}:
        notes.append(str(ledger))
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

    def turn(message: Message) -> dict[str, Any]:
        time = {"time": message.time} if message.time not in (None, "", conversation.time) else {}
        model = known(message, "model") if is_mixed else {}
        return known(message, "role", "content", "feedback", "reward") | time | model

    is_mixed = bool(set(conversation.writers) - {conversation.model})
    turns = {"messages": list(map(turn, conversation.messages))}
    if conversation.replaced:
        turns["replaced"] = list(map(turn, conversation.replaced))
    details = known(conversation, "id", "user", "time", "model", "feedback", "cohort", "guarded")
    if conversation.rounds_before:
        details["rounds_before"] = conversation.rounds_before
    mark = simulation.mark(conversation.simulated) if conversation.simulated else {}
    return details | mark | turns


def log_options(options: Mapping[str, object]) -> LogOptions:
    layout = pick(LogLayout, options)
    names = {column: layout[f"{column}_column"] for column in COLUMNS}
    return LogOptions(
        columns=tuple((column, name) for column, name in names.items() if name is not None),
        roles=tuple((_roles(layout["roles"]) | _roles(layout["role"])).items()),
        date_order=layout["date_order"],
        encoding=check_encoding(layout["encoding"]) if layout["encoding"] else None,
        cohort=layout["cohort"],
    )


def _roles(given: Roles | None) -> dict[str, Role]:
    roles = {}
    for pair in given.items() if isinstance(given, Mapping) else gathered(given):
        name, role = pair.rpartition("=")[::2] if isinstance(pair, str) else pair
        if not name or role not in get_args(Role):
            cause = f"give NAME=ROLE, with one of {', '.join(get_args(Role))}"
            raise InvalidArgument(cause, "role")
        roles[name] = cast(Role, role)
    return roles


@checked
def read_logs(logs: Places, **layout: Unpack[LogLayout]) -> Iterator[Conversation | Unreadable]:
    """Yields each conversation in `logs`, and an `Unreadable` for each record that is not one.

    Args:
        logs: Files, folders, zips or fsspec URLs of logs.

    Raises:
        InvalidInput: While iterating, if one cannot be opened, or if they hold no conversation.
    """
    return read_conversations(as_list(logs), log_options(layout), note=note, always_count=True)


class UnreadableLog:
    """Names unreadable records in notes, up to a limit."""

    def __init__(self) -> None:
        self.count = 0

    def add(self, record: Unreadable) -> None:
        self.count += 1
        if self.count <= MAX_SHOWN:
            note(str(record))

    def close(self) -> None:
        if self.count:
            shown = "; swaygate convert names them all" if self.count > MAX_SHOWN else ""
            note(f"{self.count} record{'s' * (self.count != 1)} could not be read{shown}")
