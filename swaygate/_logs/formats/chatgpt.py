"""ChatGPT's export: a tree of nodes, of which the branch up to `current_node` was kept.

`user.json` and `message_feedback.json` beside it give the user and the thumbs.
"""

from collections.abc import Iterator

from swaygate._logs.conversation import Conversation, Message
from swaygate._logs.messages import role_of, scored, spoken, textless
from swaygate._logs.options import Context, Fields, as_fields, inside, label
from swaygate._logs.parts import branch, dated, first_writer, other_branches, written_by
from swaygate_solver.errors import InvalidInput


def matches(fields: Fields, context: Context) -> bool:
    return isinstance(fields.get("mapping"), dict) and "messages" not in fields


def read(fields: Fields, context: Context) -> Iterator[Conversation]:
    nodes = {key: as_fields(node, "a node") for key, node in fields["mapping"].items()}
    parents = {key: label(node.get("parent")) for key, node in nodes.items()}
    messages: list[Message] = []
    model, time = fields.get("default_model_slug"), None
    kept = branch(parents, label(fields.get("current_node")))

    def turns(key: str) -> list[Message]:
        if "message" not in nodes[key]:
            return []
        message = as_fields(nodes[key]["message"], "a message")
        said = scored(_turns(message, context), context.thumbs.get(key), None, context)
        said = written_by(said, label(inside(message, "metadata", "model_slug")))
        return dated(said, context.message_time(message.get("create_time")))

    for key in kept:
        if "message" in nodes[key]:
            message = as_fields(nodes[key]["message"], "a message")
            messages += turns(key)
            model = inside(message, "metadata", "model_slug") or model
            time = time or message.get("create_time")
    messages += other_branches(parents, kept, turns)
    yield context.conversation(fields, messages, model=first_writer(messages) or model, time=time)


def _turns(message: Fields, context: Context) -> list[Message]:
    role = role_of(message.get("author"), context)
    if "content" not in message:
        raise InvalidInput("a message has no content")
    content = as_fields(message["content"], "a message's content")
    kind = content.get("content_type")
    if kind == "user_editable_context":
        return spoken("system", [content.get("user_profile"), content.get("user_instructions")])
    if kind == "model_editable_context":
        return spoken("system", content.get("model_set_context"))
    if content.keys() <= {"content_type"}:
        return []
    if message.get("recipient", "all") != "all":
        role = "tool"
    elif role != "tool" and inside(message, "metadata", "is_visually_hidden_from_conversation"):
        role = "system"
    return spoken(role, content.get("result", content)) or textless(role, message, content)
