"""Open WebUI's export: a tree under `history`, with `currentId` as the kept leaf."""

from collections.abc import Iterator

from swaygate_audit.conversation import Conversation, Message
from swaygate_audit.logs.context import Context, Fields, as_fields, inside, label
from swaygate_audit.logs.messages import read_message, read_side, scored
from swaygate_audit.logs.trees import branch


def matches(fields: Fields, context: Context) -> bool:
    if isinstance(fields.get("chat"), dict):
        return True
    return isinstance(inside(fields.get("history"), "messages"), dict)


def read(fields: Fields, context: Context) -> Iterator[Conversation]:
    chat = as_fields(fields.get("chat", fields), "the chat")
    tree = inside(chat, "history", "messages")
    if isinstance(tree, dict) and tree:
        parents = {key: label(inside(node, "parent_id")) for key, node in tree.items()}
        kept = [tree[key] for key in branch(parents, label(inside(chat, "history", "current_id")))]
    else:
        kept = chat["messages"] if isinstance(chat.get("messages"), list) else []
    messages: list[Message] = []
    model = next(iter(chat["models"]), None) if isinstance(chat.get("models"), list) else None
    for node in kept:
        turns = read_message(node, context)
        turns = turns or read_side(inside(node, "output"), "assistant", context)
        messages += scored(turns, inside(node, "annotation", "rating") or None, None, context)
        model = inside(node, "model") or model
    yield context.conversation(fields, messages, model=model, time=chat.get("timestamp"))
