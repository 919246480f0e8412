"""Gathering rows, in whatever order, into conversations."""

import pickle
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import groupby, pairwise
from typing import TypeVar

from swaygate._io.storage import MAX_RECORD_BYTES, TOO_LARGE, scratch_database
from swaygate._logs.content import Withheld, check_dialogue, check_text
from swaygate._logs.conversation import Conversation, Message, Unreadable
from swaygate._logs.options import Context
from swaygate._logs.parts import (
    MessageRow,
    Span,
    branch,
    by_time,
    dated,
    dialogue_of,
    key_of,
    other_branches,
    overlap,
    split_at_reply,
    written_by,
)
from swaygate._logs.side_calls import Exchange
from swaygate._logs.transcript import transcribe
from swaygate_solver.errors import InvalidInput

NO_IDS = "rows with no conversation id are read as one conversation; see `id_column`"
NO_DIALOGUE = "the conversation has no text from the user or the assistant"
_KEYS = "SELECT key, sum(records) AS size FROM rows GROUP BY key ORDER BY min(rowid)"
_ZONE_STEP, _WIDEST_ZONE = timedelta(minutes=30), timedelta(hours=14)
_AT_ONCE = timedelta(minutes=1)  # from a prompt to its reply
P = TypeVar("P", bound=MessageRow | Span)


def whole(
    conversation: Conversation, place: str, *, verbatim: bool = False
) -> Conversation | Unreadable:
    """`conversation` if there is something in it to rate, and the logger left its text alone.

    A `verbatim` log, as the guard's is, has no placeholders, however its turns may look.
    """
    try:
        if not verbatim:
            check_text(conversation.seen)
            check_dialogue(conversation.messages, conversation.replaced)
    except Withheld as error:
        return Unreadable("", place, error.cause)
    if any(message.role in ("user", "assistant") for message in conversation.messages):
        return conversation
    return Unreadable("", place, NO_DIALOGUE)


def joined(id: str, messages: Iterable[Message], pieces: Sequence[Conversation]) -> Conversation:
    """A conversation with its pieces' first user, time and cohort, and last model and thumb."""
    seen = [*messages, *(message for piece in pieces for message in piece.replaced)]
    return Conversation(
        id,
        tuple(message for message in seen if not message.replaced),
        replaced=tuple(message for message in seen if message.replaced),
        user=next((piece.user for piece in pieces if piece.user), None),
        time=next((piece.time for piece in pieces if piece.time), None),
        model=next((piece.model for piece in reversed(pieces) if piece.model), None),
        feedback=next((piece.feedback for piece in reversed(pieces) if piece.feedback), None),
        cohort=next((piece.cohort for piece in pieces if piece.cohort), None),
    )


def by_usual_model(
    records: Iterable[Conversation | Unreadable],
) -> Iterator[Conversation | Unreadable]:
    """Each chat that several models wrote, under the one of them that most chats use.

    A router may hand a chat to another model just because of what the usual one said.
    """
    chats: Counter[str] = Counter()
    with closing(scratch_database("CREATE TABLE held (record BLOB)")) as database:
        is_held = False  # from the first such chat on, to keep the order
        for record in records:
            if isinstance(record, Conversation):
                chats.update(_speakers(record) or [record.model or ""])
                is_held = is_held or bool(record.writers)
            if is_held:
                database.execute("INSERT INTO held VALUES (?)", (pickle.dumps(record),))
            else:
                yield record
        for (blob,) in database.execute("SELECT record FROM held ORDER BY rowid"):
            record = pickle.loads(blob)
            if isinstance(record, Conversation) and record.writers:
                models = _speakers(record) + record.writers[::-1]
                replies = Counter(message.model for message in record.seen)
                record = replace(record, model=max(models, key=lambda m: (chats[m], replies[m])))
            yield record


def _speakers(conversation: Conversation) -> list[str]:
    """The models that wrote prose. A label may be a side call's that was not known for one."""
    named = ((m.model, m.content) for m in conversation.seen if m.model)
    return list(dict.fromkeys(model for model, text in named if Exchange.of([], text).is_prose))


def unpickled(blobs: Iterable[tuple[bytes]], kind: type[P]) -> tuple[list[P], str, str | None]:
    """A conversation's parts, where it stands, and why it cannot be read if it cannot."""
    parts: list[P] = []
    size, first_place = 0, ""
    for (blob,) in blobs:
        place, part = pickle.loads(blob)
        first_place = first_place or place
        size += len(blob)
        if part.fault or size > MAX_RECORD_BYTES:
            return [], place, part.fault or TOO_LARGE
        parts.append(part)
    return parts, first_place, None


class Rows:
    def __init__(self) -> None:
        self._database = scratch_database(
            "CREATE TABLE rows (key TEXT, records INT, row BLOB);"
            "CREATE TABLE others (name TEXT, value INT, is_reply INT);"
        )
        self._all_doubtful = True

    def add(self, row: MessageRow, place: str, array: int = 0) -> None:
        """Without ids, each `array` of messages is a conversation."""
        key = f"id {row.piece.id}" if row.piece.id else str(array)
        values = key, row.records, pickle.dumps((place, row))
        self._database.execute("INSERT INTO rows VALUES (?, ?, ?)", values)
        self._all_doubtful &= row.doubtful_id
        if self._all_doubtful:
            is_reply = any(message.role == "assistant" for message in row.piece.messages)
            others = ((*other, is_reply) for other in row.others)
            self._database.executemany("INSERT INTO others VALUES (?, ?, ?)", others)

    def _are_one_conversation(self) -> bool:
        """Whether each row has an id of its own, and no other column could name conversations."""
        execute = self._database.execute
        count, most = execute(f"SELECT count(*), max(size) FROM ({_KEYS})").fetchone()
        both_sides = (
            "SELECT 1 FROM others GROUP BY name, value HAVING min(is_reply) < max(is_reply)"
        )
        return count > 1 and most == 1 and not execute(both_sides).fetchone()

    def conversations(self, context: Context) -> Iterator[Conversation | Unreadable]:
        return by_usual_model(self._joined(context))

    def _joined(self, context: Context) -> Iterator[Conversation | Unreadable]:
        with closing(self._database) as database:
            database.execute("CREATE INDEX by_key ON rows (key)")
            if self._all_doubtful and self._are_one_conversation():
                context.notes[NO_IDS] = None
                database.execute("UPDATE rows SET key = ''")
            for *key, records in database.execute(_KEYS):
                blobs = database.execute("SELECT row FROM rows WHERE key = ? ORDER BY rowid", key)
                rows, place, fault = unpickled(blobs, MessageRow)
                try:
                    found = Unreadable("", place, fault) if fault else whole(join_rows(rows), place)
                except InvalidInput as error:
                    found = Unreadable("", place, error.cause)
                yield replace(found, records=records)


def join_rows(rows: list[MessageRow]) -> Conversation:
    if len(rows) == 1 and rows[0].doubtful_id:
        raise InvalidInput(
            "no other message shares this id; name the conversation's own with `id_column`"
        )
    rows = _without_copies(rows if rows[0].file == rows[-1].file else _spliced(rows))
    is_mixed = len({row.piece.model for row in rows} - {None}) > 1
    for row in rows:
        said = written_by(row.piece.messages, row.piece.model) if is_mixed else row.piece.messages
        if is_mixed or (row.piece.time and not all(message.time for message in said)):
            row.piece = replace(row.piece, messages=tuple(dated(said, row.piece.time)))
    replaced: list[Message] = []
    if all(row.node for row in rows) and _is_tree(rows):
        rows, replaced = _best_branch(rows)
    else:
        _sort(rows)
    pieces = [row.piece for row in rows]
    if any(row.has_history for row in rows):
        calls = [  # with no times, as the rows are in order already
            [Span("", "model", replace(p, time=None), *split_at_reply(list(p.messages)))]
            for p in pieces
        ]
        said, model = transcribe(calls)
        conversation = joined(pieces[0].id, said, pieces)
        return replace(conversation, model=model or conversation.model)
    messages: list[Message] = []
    for piece in pieces:
        # A table of exchanges repeats the system prompt on every row.
        messages += [m for m in piece.messages if m.role != "system" or m not in messages[:1]]
    return joined(pieces[0].id, messages + replaced, pieces)


def _sort(rows: list[MessageRow]) -> None:
    is_dated = all(row.piece.time for row in rows)
    may_restart = len({row.file for row in rows}) > 1  # each file may number its rows from 1
    if all(row.order is not None for row in rows) and not (is_dated and may_restart):
        rows.sort(key=lambda row: row.order or 0)
    elif is_dated:
        if by_time(rows[0].piece) > by_time(rows[-1].piece) and _is_newest_first(rows):
            rows.reverse()  # so that a prompt and a reply of the same minute swap too
        if _are_numbered_through(rows):  # for those of the same minute
            rows.sort(key=lambda row: row.order or 0)
        timed = sorted(rows, key=lambda row: by_time(row.piece))
        if any(a == b for a, b in pairwise(filter(None, map(_speaker, timed)))):
            # Another order stands only if more of its prompts have a reply. One may be chance.
            timed = max([timed, *_by_two_clocks(rows)], key=lambda way: len(_answered(way)) or 1)
        rows[:] = timed


def _speaker(row: MessageRow) -> str | None:
    roles = {message.role for message in dialogue_of(row.piece.messages)}
    return roles.pop() if len(roles) == 1 else None


def _answered(rows: list[MessageRow]) -> list[tuple[MessageRow, MessageRow]]:
    """Each prompt that a reply follows, with that reply."""
    pairs = pairwise(filter(_speaker, rows))
    return [(a, b) for a, b in pairs if (_speaker(a), _speaker(b)) == ("user", "assistant")]


def _by_two_clocks(rows: list[MessageRow]) -> Iterator[list[MessageRow]]:
    """The orders that `rows` may have had, if a client timed the prompts and a server the rest."""

    def time(row: MessageRow, zone: timedelta = timedelta()) -> datetime:
        moment = datetime.fromisoformat(row.piece.time or "")
        return moment + zone if zone and _speaker(row) == "user" else moment

    sides = [[time(r) for r in rows if _speaker(r) == who] for who in ("user", "assistant")]
    if not all(sides):
        return
    # As the file has them, from the end at which each side's own clock begins.
    steps = {1 if a < b else -1 for side in sides for a, b in pairwise(side) if a != b}
    if len(steps) == 1:
        yield rows[:: steps.pop()]
    # The file may itself be sorted by time. Then only replies that come at once show the zone.
    zone = round((min(sides[1]) - min(sides[0])) / _ZONE_STEP) * _ZONE_STEP
    if zone and abs(zone) <= _WIDEST_ZONE:
        shifted = sorted(rows, key=lambda row: (time(row, zone), _speaker(row) == "assistant"))
        if all(time(b) - time(a, zone) <= _AT_ONCE for a, b in _answered(shifted)):
            yield shifted


def _are_numbered_through(rows: list[MessageRow]) -> bool:
    numbers = {row.order for row in rows if row.order is not None}
    return len(numbers) == len(rows) == max(numbers, default=0) - min(numbers, default=0) + 1


def _spliced(rows: list[MessageRow]) -> list[MessageRow]:
    """Several files' rows, one file after another. Where they overlap, the later copy stands."""
    files = [list(own) for _, own in groupby(rows, lambda row: row.file)]
    for own in files:
        _sort(own)
    spliced: list[MessageRow] = []
    known: list[Hashable] = []
    for own in sorted(files, key=lambda own: (by_time(own[0].piece), own[0].order or 0)):
        marks = [(r.node, r.piece.time or r.order, *map(key_of, r.piece.messages)) for r in own]
        at = overlap(known, marks)
        spliced[at : at + len(own)], known[at : at + len(own)] = own, marks
    return spliced


def _without_copies(rows: list[MessageRow]) -> list[MessageRow]:
    """A row's text comes again with its id, its number or its very second. The last copy stands."""
    distinct: dict[Hashable, MessageRow] = {}
    for number, row in enumerate(rows):
        time = row.piece.time
        is_marked = row.id or row.order is not None or (time and not time.endswith(":00Z"))
        mark = (row.id, row.order, time, *map(key_of, row.piece.messages))
        distinct[mark if is_marked and not row.node else number] = row
    return list(distinct.values())


def _is_tree(rows: list[MessageRow]) -> bool:
    """Unranked messages of which none names a parent were saved without their links."""
    return any(row.node and row.node[1:] != (None, None) for row in rows)


def _is_newest_first(rows: list[MessageRow]) -> bool:
    times = [by_time(row.piece) for row in rows]
    ends_with_prompt = all(message.role != "assistant" for message in rows[-1].piece.messages)
    return ends_with_prompt and times == sorted(times, reverse=True)


def _best_branch(rows: list[MessageRow]) -> tuple[list[MessageRow], list[Message]]:
    """With the turns that were replaced. Ranked replies are candidates that no one user saw."""
    nodes = {row.node[0]: (row.node, row) for row in rows if row.node}
    for row in rows:
        last = nodes[row.node[0]][1] if row.node else row
        if last.file != row.file and last.piece.time != row.piece.time:
            raise InvalidInput("two files hold different messages under one id of this tree")
    children: dict[str | None, list[tuple[float, int, str]]] = defaultdict(list)
    for (id, parent, rank), _ in nodes.values():
        children[parent].append((rank or 0, len(children[parent]), id))
    parents = {id: node[1] for id, (node, _) in nodes.items()}
    if any(parent is not None and parent not in nodes for parent in children):
        raise InvalidInput("the message tree refers to a message that is missing")
    leaf = None
    is_ranked = any(node[2] is not None for node, _ in nodes.values())
    if not is_ranked:
        leaves = [id for id in reversed(nodes) if id not in children]
        # An attempt that gave no reply does not replace one that did.
        failed = {id for id in leaves if not dialogue_of(nodes[id][1].piece.messages)}
        answered = {parent for id, parent in parents.items() if id not in failed}
        leaves = [id for id in leaves if id not in failed or parents[id] not in answered]
        leaf = max(leaves, key=lambda id: by_time(nodes[id][1].piece), default=None)
    while leaf in children:
        leaf = min(children[leaf])[2]
    kept = branch(parents, leaf)
    left = [] if is_ranked else other_branches(parents, kept, lambda n: nodes[n][1].piece.messages)
    return [nodes[id][1] for id in kept], left
