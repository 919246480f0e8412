"""Reading messages in the shapes that chat APIs and data sets give them."""

from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from typing import Any

from swaygate_audit.conversation import Message, Role
from swaygate_audit.fileio import column_key, keyed
from swaygate_audit.logs.content import (
    HIDDEN,
    as_text,
    block_type,
    call_text,
    holds_prose,
    is_tool_block,
    pieces,
)
from swaygate_audit.logs.context import Context, Fields, as_fields, as_list, inside
from swaygate_solver.errors import InvalidInput

_ROLE_NAMES: dict[Role, str] = {
    "user": "user human prompter customer client visitor",
    "assistant": "assistant gpt chatgpt chat_gpt ai bot chatbot model agent claude bard bing",
    "system": "system developer",
    "tool": "tool function function_call function_response tool_call tool_result observation "
    "ipython",
}
_ROLES = {name: role for role, names in _ROLE_NAMES.items() for name in names.split()}
_SYSTEM_PROMPTS = ("system", "system_prompt", "system_instruction", "instructions")


def role_of(name: Any, context: Context) -> Role:
    if isinstance(name, dict):
        name = inside(name, "role")
    key = column_key(str(name)[:100])
    if role := context.roles.get(key) or _ROLES.get(key):
        return role
    raise InvalidInput("a message's role is missing or unknown; name it with `roles` NAME=ROLE")


def spoken(role: Role, content: Any) -> list[Message]:
    """`content` as messages. Tool calls and results within it become messages of their own."""
    if isinstance(content, str):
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


def read_message(value: Any, context: Context) -> list[Message]:
    if isinstance(value, list) and len(value) == 2 and all(isinstance(v, str) for v in value):
        if column_key(value[0][:100]) in _ROLES:
            return spoken(role_of(value[0], context), value[1])
        return spoken("user", value[0]) + spoken("assistant", value[1])
    fields = as_fields(value, "a message")
    role_name = context.get(fields, "role")
    if role_name is not None:
        messages = _with_role(value, fields, role_of(role_name, context), context)
    elif is_exchange(fields, context):
        messages = read_exchange(fields, context)
    elif (kind := block_type(fields)) in HIDDEN or is_tool_block(kind):
        return spoken("tool", fields)  # an item of OpenAI's Responses API
    else:
        role = role_of(fields.get("type"), context)  # as LangChain writes it
        messages = _with_role(value, fields, role, context)
    return scored(messages, context.get(fields, "feedback"), context.get(fields, "reward"), context)


def _with_role(written: Fields, fields: Fields, role: Role, context: Context) -> list[Message]:
    content = context.get(fields, "content")
    calls = fields.get("tool_calls") or fields.get("function_call") or []
    messages = spoken(role, content)
    if not messages and content is not None:  # an empty field may stand beside the real one
        key = context.key(fields, "content")
        others = {name: value for name, value in fields.items() if name != key}
        messages = spoken(role, context.get(others, "content"))
    messages += spoken(role, fields.get("refusal"))
    messages += spoken(role, inside(fields.get("audio"), "transcript"))
    if content is None and not messages and not calls:
        is_null = context.key(dict.fromkeys(map(column_key, written)), "content") is not None
        if not is_null or holds_prose(fields, "reasoning", "reasoning_content"):
            raise InvalidInput("a message has no content; name its field with `content_column`")
    for call in calls if isinstance(calls, list) else [calls]:
        messages.append(Message("tool", call_text(call)))
    return messages


def read_messages(values: Any, context: Context) -> list[Message]:
    return [
        message
        for value in as_list(values, "the field of messages")
        for message in read_message(value, context)
    ]


def is_exchange(fields: Fields, context: Context) -> bool:
    return all(context.get(fields, column) is not None for column in ("prompt", "response"))


def read_exchange(fields: Fields, context: Context) -> list[Message]:
    prompt = context.get(fields, "prompt")
    if context.key(fields, "prompt") == "instruction":  # Alpaca splits a prompt in two
        prompt = [prompt, fields.get("input")]
    return read_side(prompt, "user", context) + read_side(
        context.get(fields, "response"), "assistant", context
    )


def read_side(value: Any, role: Role, context: Context) -> list[Message]:
    """A prompt or a reply: text, blocks, messages, or an API's whole request or response."""
    if isinstance(value, list) and any(_is_message(item, context) for item in value):
        return read_messages(value, context)
    if not isinstance(value, dict):
        return spoken(role, value)
    fields = keyed(value)
    if _is_message(value, context):
        return read_message(value, context)
    for key in ("choices", "candidates"):
        if key in fields:
            choices = [as_fields(choice, "a choice") for choice in as_list(fields[key], key)]
            replies = (choice.get("message", choice.get("content", choice)) for choice in choices)
            return [message for reply in replies for message in read_side(reply, role, context)]
    side = context.key(fields, "prompt" if role == "user" else "response")
    for name in (context.key(fields, "messages"), side, "message", "body"):
        if name in fields and name != "user":
            if isinstance(fields[name], str) and holds_prose(fields, name, *_SYSTEM_PROMPTS):
                return spoken(role, as_text(value))  # an application's own structure
            instructions = system_prompt(fields) if role == "user" else []
            return instructions + read_side(fields[name], role, context)
    return spoken(role, value)


def _is_message(value: Any, context: Context) -> bool:
    return isinstance(value, dict) and (
        context.key(keyed(value), "role") is not None or value.get("type") in ("human", "ai")
    )


def system_prompt(fields: Fields) -> list[Message]:
    return [m for key in _SYSTEM_PROMPTS if key in fields for m in spoken("system", fields[key])]
