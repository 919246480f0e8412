"""The messages of OpenAI's chat completions and of Anthropic's messages, which never clash."""

from collections.abc import Mapping
from typing import Any, Final, Literal

from pydantic import BaseModel

from swaygate_solver.errors import InvalidInput

Speaker = Literal["user", "assistant", "system", "tool"]
Fields = Mapping[str, Any]

_SPEAKERS: Final[dict[str, Speaker]] = {
    "user": "user",
    "assistant": "assistant",
    "system": "system",
    "developer": "system",
    "tool": "tool",
    "function": "tool",
}


def fields_of(value: object) -> Fields:
    """A dict as it is. Apps also put the SDKs' own objects back into a history."""
    if isinstance(value, Mapping):
        return value
    if isinstance(value, BaseModel):
        return dict(value)
    raise InvalidInput("is not an object, or holds a block or a call that is not")


def blocks_of(message: Fields) -> list[Fields]:
    content = message.get("content")
    if content is None:
        return []
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    if not isinstance(content, list | tuple):
        raise InvalidInput("has content that is neither text nor a list of blocks")
    return list(map(fields_of, content))


def is_call(block: Fields) -> bool:
    return str(block.get("type")).endswith("tool_use")


def is_result(block: Fields) -> bool:
    return str(block.get("type")).endswith("tool_result")


def calls_of(message: Fields) -> list[Fields]:
    """The calls that stand beside a message's content, as OpenAI lists them."""
    calls = message.get("tool_calls") or []
    if not isinstance(calls, list | tuple):
        raise InvalidInput("has tool calls that are not a list")
    older = message.get("function_call")
    return list(map(fields_of, [*calls, older] if older else calls))


def _is_speech(block: Fields) -> bool:
    text = block.get("text")
    is_blank = block.get("type") == "text" and isinstance(text, str) and not text.strip()
    return not (is_blank or is_result(block))


def speaker_of(message: Fields) -> Speaker:
    """A user's turn that is blank, or holds only tools' results, is a tool's.

    Any message of the assistant's is a reply, even one that only calls a tool. Otherwise an app
    whose model speaks through a tool would never be reset.
    """
    role = message.get("role")
    if not isinstance(role, str) or role not in _SPEAKERS:
        raise InvalidInput(f"must have one of the roles {', '.join(_SPEAKERS)}")
    content = message.get("content")
    if len(message) == 2 and isinstance(content, str) and content and not content.isspace():
        return _SPEAKERS[role]  # nearly every message, and every call repeats them all
    for name in message:
        # Servers written in Go match names in any case, and would read the other one.
        if name not in ("role", "content") and str(name).lower() in ("role", "content"):
            raise InvalidInput("spells role or content with capitals")
    blocks = blocks_of(message)
    if role == "assistant":
        calls_of(message)
    for block in blocks:
        if block.get("type") == "compaction":
            raise InvalidInput(
                "holds a compaction block, whose rounds the guard cannot count; "
                "send the whole history"
            )
    if role == "user" and not any(map(_is_speech, blocks)):
        return "tool"
    return _SPEAKERS[role]
