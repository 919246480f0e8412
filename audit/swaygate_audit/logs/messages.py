"""Reading messages in the shapes that chat APIs and data sets give them."""

import re
from collections.abc import Container
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from typing import Any

from swaygate_audit.conversation import Message, Role
from swaygate_audit.fileio import column_key, keyed
from swaygate_audit.logs.content import (
    as_text,
    block_type,
    call_text,
    holds_prose,
    holds_text,
    is_hidden,
    is_tool_block,
    maybe_json,
    pieces,
    strings_in,
)
from swaygate_audit.logs.context import Context, Fields, as_fields, as_list, first, inside
from swaygate_audit.logs.markup import is_plain
from swaygate_audit.logs.shapes import (
    CHOICES,
    ROLES,
    are_messages,
    from_langchain,
    is_message,
    is_pair,
    known_role,
    role_of,
    unwrapped,
)
from swaygate_audit.logs.withheld import EMPTY, Withheld, check_flags
from swaygate_solver.errors import InvalidInput

_SYSTEM_PROMPTS = ("system", "system_prompt", "system_instruction", "instructions")
_RESPONSES_SETTINGS = ("model", "previous_response_id", "conversation", "instructions")
_ATTACHED = {
    **dict.fromkeys(("images", "image", "image_url"), "[image]"),
    **dict.fromkeys(("files", "attachments", "experimental_attachments"), "[file]"),
    "audio": "[audio]",
}
_HISTORIES = ("chat_history", "history")
_ID = re.compile(r"(?:u|usr|user)[-_]?\w*\d\w*|[\da-f]{8}-[\da-f-]{27}", re.ASCII | re.IGNORECASE)
_ONE_WORD = re.compile(r"[\w@.|:+-]*\w", re.ASCII)
_ONE_WORD_TURN = re.compile(
    r"hi|hello|hey|yes|yeah|no|ok|okay|sure|thanks|please|why|how|what|help|continue|more|bye",
    re.IGNORECASE,
)


def spoken(role: Role, content: Any) -> list[Message]:
    """`content` as messages. Tool calls and results within it become messages of their own."""
    if isinstance(content, str) and (role != "assistant" or is_plain(content)):
        return [Message(role, content)] if content and not content.isspace() else []
    messages: list[Message] = []
    for speaker, run in groupby(pieces(content, role), key=itemgetter(0)):
        texts = [text for _, text in run if text.strip()]
        if speaker == role and texts:
            texts = ["\n\n".join(texts)]
        messages += (Message(speaker, text) for text in texts)
    return messages


def scored(messages: list[Message], feedback: Any, reward: Any, context: Context) -> list[Message]:
    """`messages` with the feedback and reward on the last reply, or else on the last message."""
    if (feedback is None and reward is None) or not messages:
        return messages
    replies = (index for index, message in enumerate(messages) if message.role == "assistant")
    last = max(replies, default=len(messages) - 1)
    old = messages[last]
    reward = context.reward(reward)
    messages[last] = replace(
        old,
        feedback=context.feedback(feedback) or old.feedback,
        reward=old.reward if reward is None else reward,
    )
    return messages


def read_message(value: Any, context: Context, called: Container[str] = ()) -> list[Message]:
    """`called` names the tools that were called earlier in the conversation."""
    if type(value) is dict and len(value) == 2 and not (context.named or context.roles):
        name, content = value.get("role"), value.get("content")
        if type(name) is str and name in ROLES and type(content) is str:
            # Nearly every message, so it skips the rest.
            return spoken(ROLES[name], content) or textless(ROLES[name], value, content)
    if is_pair(value):
        role = role_of(value[0], context)
        return spoken(role, value[1]) or textless(role, {}, value[1])
    if isinstance(value, list) and len(value) == 2 and all(isinstance(v, str) for v in value):
        asked = spoken("user", value[0]) or textless("user", {}, value[0])
        return asked + spoken("assistant", value[1])
    value = from_langchain(value)
    fields = as_fields(value, "a message")
    check_flags(fields)
    role_name = context.get(fields, "role")
    if role_name is not None:
        role = _speaker(role_name, fields, called, context)
        messages = _with_role(value, fields, role, context)
    elif is_exchange(fields, context):
        messages = read_exchange(fields, context)
    elif is_hidden(kind := block_type(fields)) or is_tool_block(kind):
        return spoken("tool", fields)  # an item of OpenAI's Responses API
    elif "type" in fields and kind not in (*ROLES, "message") and not holds_text(fields):
        return []
    else:
        role = role_of(fields.get("type"), context)  # as LangChain writes it
        messages = _with_role(value, fields, role, context)
    return scored(messages, context.get(fields, "feedback"), context.get(fields, "reward"), context)


def _speaker(name: Any, fields: Fields, called: Container[str], context: Context) -> Role:
    is_tool = fields.get("tool_call_id") or str(name) in called  # its name may stand as its role
    return (known_role(name, context) or "tool") if is_tool else role_of(name, context)


def textless(role: Role, fields: Fields, content: Any = None) -> list[Message]:
    """A message that gave no text. Raises Withheld if it is the user's and nothing says why."""
    if role != "user":
        return []
    holders = fields, fields.get("metadata")
    for key, stand_in in _ATTACHED.items():
        if any(first(inside(holder, key)) for holder in holders):
            return [Message(role, stand_in)]
    blocks = content if isinstance(content, list) else [content]
    kinds = (block_type(keyed(block)) for block in blocks if isinstance(block, dict))
    is_machine = "tool_call_id" in fields or any(is_hidden(k) or is_tool_block(k) for k in kinds)
    # Applications send a space to make the model go on, and no logger leaves one.
    is_as_sent = fields.get("redacted") is False or any(map(str.isspace, strings_in(content)))
    if is_machine or is_as_sent:
        return []
    raise Withheld(EMPTY)


def _with_role(written: Fields, fields: Fields, role: Role, context: Context) -> list[Message]:
    if role == "assistant" and fields.get("channel") == "analysis":
        return []
    source = inside(fields.get("additional_kwargs"), "lc_source")
    if fields.get("is_compact_summary") is True or source == "summarization":
        role = "system"  # a summary of earlier turns, written for the model
    content = context.get(fields, "content")
    if isinstance(content, str) and content.startswith("[{") and content is fields.get("parts"):
        content = maybe_json(content)
    calls = fields.get("tool_calls") or fields.get("function_call") or []
    messages = spoken(role, content)
    if not messages and content is not None:  # an empty field may stand beside the real one
        key = context.key(fields, "content")
        others = {name: value for name, value in fields.items() if name != key}
        messages = spoken(role, context.get(others, "content"))
    if "refusal" in fields or "audio" in fields:
        messages += spoken(role, fields.get("refusal"))
        messages += spoken(role, inside(fields.get("audio"), "transcript"))
    if content is None and not messages and not calls:
        is_null = context.key(dict.fromkeys(map(column_key, written)), "content") is not None
        if not is_null or holds_prose(fields, "reasoning", "reasoning_content"):
            raise InvalidInput("a message has no content; name its field with `content_column`")
    for call in calls if isinstance(calls, list) else [calls]:
        messages.append(Message("tool", call_text(call)))
    return messages or textless(role, fields, content)


def read_messages(values: Any, context: Context) -> list[Message]:
    messages: list[Message] = []
    called: set[str] = set()
    for value in as_list(values, "the field of messages"):
        for message in read_message(value, context, called):
            messages.append(message)
            if message.role == "tool":
                called.add(message.content[:100].partition("(")[0])
    return messages


def is_exchange(fields: Fields, context: Context) -> bool:
    return all(context.get(fields, column) is not None for column in ("prompt", "response"))


def read_exchange(fields: Fields, context: Context) -> list[Message]:
    prompt = unwrapped(context.get(fields, "prompt"))
    if context.key(fields, "prompt") == "instruction":  # Alpaca splits a prompt in two
        prompt = [prompt, fields.get("input")]
    elif context.key(fields, "prompt") == "user" and _may_be_an_id(prompt, fields, context):
        raise InvalidInput(
            "the column user may hold an id and not a prompt; name the prompt with `prompt_column`"
        )
    reply = unwrapped(context.get(fields, "response"))
    asked = read_side(prompt, "user", context) or textless("user", fields, prompt)
    return asked + read_side(reply, "assistant", context)


def _may_be_an_id(user: Any, fields: Fields, context: Context) -> bool:
    if "prompt" in context.named:
        return False
    if isinstance(user, dict):
        return inside(user, "id") is not None and context.key(keyed(user), "content") is None
    word = str(user).strip()
    if context.key(fields, "response") in ("assistant", "bot"):  # the columns name the speakers
        return bool(_ID.fullmatch(word))
    return bool(_ONE_WORD.fullmatch(word)) and not _ONE_WORD_TURN.fullmatch(word)


def read_side(value: Any, role: Role, context: Context) -> list[Message]:
    """A prompt or a reply: text, blocks, messages, or an API's whole request or response."""
    if isinstance(value, list) and len(value) == 1 and are_messages(value[0], context):
        value = value[0]  # LangChain's batch of one
    if are_messages(value, context):
        return read_messages(value, context)
    if not isinstance(value, dict):
        return spoken(role, value)
    fields = keyed(value)
    check_flags(fields)
    if "role" not in fields and not context.key(fields, "messages"):
        for key in ("new_message", "content"):  # an agent's event, whose author is no role
            if is_message(fields.get(key), context):
                return read_message(fields[key], context)
    if is_message(value, context):
        return read_message(value, context)
    if role == "assistant" and fields.get("tool_calls"):
        return read_message(value | {"role": role}, context)
    for key in CHOICES:
        if key in fields:
            listed = as_list(fields[key], key)
            batch = listed[0] if len(listed) == 1 and isinstance(listed[0], list) else listed
            choices = [as_fields(choice, "a choice") for choice in batch]
            replies = (choice.get("message", choice.get("content", choice)) for choice in choices)
            return [message for reply in replies for message in read_side(reply, role, context)]
    before = system_prompt(fields) if role == "user" else []
    if role == "user" and not context.key(fields, "messages"):
        histories = (fields[key] for key in _HISTORIES if are_messages(fields.get(key), context))
        before += read_messages(next(histories, []), context)
    if items := _responses_key(fields, role):
        return before + read_side(fields[items], role, context)
    side = context.key(fields, "prompt" if role == "user" else "response")
    for name in (context.key(fields, "messages"), side, "message", "body"):
        if name in fields and name != "user":
            if isinstance(fields[name], str) and holds_prose(fields, name, *_SYSTEM_PROMPTS):
                return spoken(role, as_text(value))  # an application's own structure
            return before + read_side(fields[name], role, context)
    return spoken(role, value)


def _responses_key(fields: Fields, role: Role) -> str | None:
    """In the Responses API, `conversation`, `prompt` and `text` are settings and hold no turns."""
    if "messages" in fields or "contents" in fields:
        return None
    if role == "user":
        is_request = "input" in fields and not fields.keys().isdisjoint(_RESPONSES_SETTINGS)
        return "input" if is_request and not isinstance(fields.get("prompt"), str) else None
    return "output" if fields.get("object") == "response" and "output" in fields else None


def system_prompt(fields: Fields) -> list[Message]:
    return [m for key in _SYSTEM_PROMPTS if key in fields for m in spoken("system", fields[key])]
