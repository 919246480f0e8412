"""Recognising a message and its speaker, among whatever else a record holds."""

import re
from typing import Any

from swaygate_audit.conversation import Role
from swaygate_audit.fileio import column_key, keyed
from swaygate_audit.logs.content import from_cell
from swaygate_audit.logs.context import Context, as_list, inside
from swaygate_solver.errors import InvalidInput

_ROLE_NAMES: dict[Role, str] = {
    "user": "user human prompter customer client visitor",
    "assistant": "assistant gpt chatgpt chat_gpt ai bot chatbot model agent claude bard bing",
    "system": "system developer",
    "tool": "tool function function_call function_response tool_call tool_result observation "
    "ipython data",
}
ROLES = {name: role for role, names in _ROLE_NAMES.items() for name in names.split()}
_LANGCHAIN_CLASS = re.compile(r"(Human|AI|System|Tool|Function|Chat)Message(?:Chunk)?")
CHOICES = ("choices", "candidates", "generations")


def known_role(name: Any, context: Context) -> Role | None:
    key = column_key(str(inside(name, "role") if isinstance(name, dict) else name)[:100])
    return context.roles.get(key) or ROLES.get(key)


def role_of(name: Any, context: Context) -> Role:
    if role := known_role(name, context):
        return role
    raise InvalidInput("a message's role is missing or unknown; name it with `roles` NAME=ROLE")


def from_langchain(value: Any) -> Any:
    """A message out of the wrappers in which LangChain stores it."""
    if not isinstance(value, dict) or "type" not in value:
        return value
    name, body = value["type"], value
    if name == "constructor" and isinstance(value.get("kwargs"), dict):
        name, body = as_list(value.get("id"), "a message's class")[-1], value["kwargs"]
    elif "content" not in value and inside(value.get("data"), "content") is not None:
        body = value["data"]
    if known := _LANGCHAIN_CLASS.fullmatch(str(name)):
        name = known[1].lower()
    return body | {"type": name}


def is_message(value: Any, context: Context) -> bool:
    return isinstance(value, dict) and (
        context.key(keyed(value), "role") is not None
        or from_langchain(value).get("type") in ("human", "ai")
    )


def are_messages(value: Any, context: Context) -> bool:
    return isinstance(value, list) and any(
        is_message(item, context) or is_pair(item) for item in value
    )


def is_pair(value: Any) -> bool:
    """Whether it is a role and a text, as LangChain takes a message."""
    is_two_texts = isinstance(value, list) and list(map(type, value)) == [str, str]
    return is_two_texts and column_key(value[0][:100]) in ROLES


def holds_messages(value: Any) -> bool:
    """Whether `value` is in a chat API's own form, and so is not just what someone wrote."""
    if isinstance(value, list):
        return any(map(holds_messages, value))
    if not isinstance(value, dict):
        return False
    if "role" in value:
        is_role = column_key(str(value["role"])[:100]) in ROLES
        return is_role and not value.keys().isdisjoint(("content", "parts", "text", "tool_calls"))
    if from_langchain(value).get("type") in ("human", "ai") or value.get("object") == "response":
        return True
    keys = (*CHOICES, "messages", "contents", "input", "output", "message", "content")
    return any(holds_messages(value[key]) for key in keys if key in value)


def unwrapped(value: Any) -> Any:
    """A request or a response that was logged as a string. Any other text stays text."""
    parsed = from_cell(value)
    return parsed if holds_messages(parsed) else value
