"""LibreChat's export, flat or as a tree, and its messages as rows of a table or of its database.

The branch of the newest message makes the rounds, with its thumbs.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from swaygate._io.storage import column_key
from swaygate._io.values import AmbiguousDate, parse_boolean
from swaygate._logs.content import maybe_json
from swaygate._logs.conversation import Conversation, Message, Role
from swaygate._logs.messages import scored, spoken, textless
from swaygate._logs.options import Context, Fields, as_fields, as_list, first, inside, label
from swaygate._logs.parts import MessageRow, first_writer
from swaygate._logs.rows import join_rows
from swaygate_solver.errors import InvalidInput

_BY_USER = column_key("isCreatedByUser")
_NO_PARENT = "00000000-0000-0000-0000-000000000000"
_NOT_SAID = ("summary", "error", "agent_update")
# Marks of citations, which a model writes as private-use characters or as their escapes.
_CITATION = re.compile(r"(?:\ue202|\\ue202)turn\d+[a-z]+\d+|\\ue20[01346]")


def matches(fields: Fields, context: Context) -> bool:
    listed = fields.get("messages")
    opening = listed[0] if isinstance(listed, list) and listed else None
    return (
        "messages_tree" in fields
        or _BY_USER in fields
        or (isinstance(opening, dict) and "isCreatedByUser" in opening)
    )


def read(fields: Fields, context: Context) -> Iterator[Conversation | MessageRow]:
    if _BY_USER in fields:
        try:
            yield _row(fields, context)
        except AmbiguousDate:
            raise
        except InvalidInput as error:  # its conversation must not be read without it
            id = label(fields.get("conversation_id")) or ""
            yield MessageRow(Conversation(id, ()), fault=error.cause)
        return
    listed = as_list(fields.get("messages_tree", fields.get("messages")), "the field of messages")
    rows = [_row(message, context) for message in _flattened(listed)]
    kept = join_rows(rows) if rows else Conversation("", ())
    model = first_writer(kept.seen) or kept.model or inside(fields, "options", "model")
    yield context.conversation(fields, list(kept.seen), user=kept.user, time=kept.time, model=model)


def _flattened(listed: list[Any]) -> Iterator[Fields]:
    stack = listed[::-1]
    while stack:
        message = as_fields(stack.pop(), "a message")
        yield message
        stack += as_list(message.get("children", []), "children")[::-1]


def _row(message: Fields, context: Context) -> MessageRow:
    time = message.get("created_at")
    details = context.details(
        message,
        id=message.get("conversation_id"),
        user=message.get("user"),
        time=inside(time, "date") or time,  # MongoDB writes {"$date": ...}
        model=message.get("model"),
    )
    turns = scored(_turns(message), maybe_json(message.get("feedback")), None, context)
    piece = replace(details, messages=tuple(turns), feedback=None)
    id, parent = label(message.get("message_id")), label(message.get("parent_message_id"))
    if not id:
        return MessageRow(piece)
    return MessageRow(piece, node=(id, None if parent == _NO_PARENT else parent, None))


def _turns(message: Fields) -> list[Message]:
    role: Role = "user" if parse_boolean(message.get(_BY_USER)) else "assistant"
    if str(message.get("error")).casefold() == "true" and role == "assistant":
        return spoken("system", message.get("text"))
    if message.keys().isdisjoint(("text", "content")):
        raise InvalidInput("a message has no content")
    content = maybe_json(first(message.get("content")))
    if isinstance(content, list):
        content = [part for part in content if inside(part, "type") not in _NOT_SAID]
    elif role == "assistant" and not str(message.get("text", "")).strip():
        # The export as CSV leaves out `content`, where an agent's reply is kept.
        raise InvalidInput("a reply has no text; export the conversation as JSON")
    turns = spoken(role, content)
    if not any(turn.role == role for turn in turns):
        turns += spoken(role, message.get("text"))
    if role == "assistant":
        turns = [m for turn in turns for m in spoken(turn.role, _CITATION.sub("", turn.content))]
    return turns or textless(role, message)
