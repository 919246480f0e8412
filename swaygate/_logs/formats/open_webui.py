"""Open WebUI's export: a tree under `history`, with `currentId` as the kept leaf."""

from collections.abc import Iterator
from typing import Any

from swaygate._logs.conversation import Conversation, Message
from swaygate._logs.messages import read_message, read_side, scored
from swaygate._logs.options import Context, Fields, as_fields, inside, label
from swaygate._logs.parts import branch, dated, first_writer, other_branches, written_by


def matches(fields: Fields, context: Context) -> bool:
    if isinstance(fields.get("chat"), dict):
        return True
    return isinstance(inside(fields.get("history"), "messages"), dict)


def read(fields: Fields, context: Context) -> Iterator[Conversation]:
    chat = as_fields(fields.get("chat", fields), "the chat")
    tree = inside(chat, "history", "messages")
    if isinstance(tree, dict) and tree:
        parents = {key: label(inside(node, "parent_id")) for key, node in tree.items()}
        keys = branch(parents, label(inside(chat, "history", "current_id")))
        kept = [tree[key] for key in keys]
        replaced = other_branches(parents, keys, lambda key: _turns(tree[key], context))
    else:
        replaced = []
        kept = chat["messages"] if isinstance(chat.get("messages"), list) else []
    messages: list[Message] = []
    model = next(iter(chat["models"]), None) if isinstance(chat.get("models"), list) else None
    for node in kept:
        messages += _turns(node, context)
        model = inside(node, "model") or model
    model = first_writer(messages) or model
    yield context.conversation(fields, messages + replaced, model=model, time=chat.get("timestamp"))


def _turns(node: Any, context: Context) -> list[Message]:
    turns = read_message(node, context) or read_side(inside(node, "output"), "assistant", context)
    turns = dated(turns, context.message_time(inside(node, "timestamp")))
    turns = written_by(turns, label(inside(node, "model")))
    return scored(turns, inside(node, "annotation", "rating") or None, None, context)
