"""Turning a message's content, plain or in blocks, into text."""

import ast
import json
import re
from collections.abc import Iterator
from typing import Any

from swaygate_audit.conversation import Role
from swaygate_audit.fileio import column_key, keyed
from swaygate_audit.fileio.json_text import parse_json
from swaygate_audit.fileio.limits import MIB
from swaygate_audit.logs.context import Fields, inside
from swaygate_audit.logs.markup import shown
from swaygate_audit.logs.withheld import NOT_RECORDED, Withheld
from swaygate_solver.errors import InvalidInput

# The user never saw these, so they could not sway anyone.
_HIDDEN = re.compile(
    r"(\w*redacted_)?thinking|think|thoughts|reasoning(_(content|file|recap|summary|text))?"
    r"|compaction(_\w+)?|summary_text"
    r"|token_budget|cache_point|step_start|step_finish|source(_url|_document)?|item_reference"
)
_TOOLS = re.compile(r"(tool|mcp|data)_\w+|function|dynamic_tool|executable_code")
_LABELS = re.compile(r"(\w+_)?(type|kind|id|status|state|signature|metadata)|encrypted_\w+")
_MEDIA = ("image", "audio", "video", "document", "file", "blob", "uri", "inline_data")
_RESULTS = ("_result", "_output", "_response")
_CALLS = ("tool_use", "_call")
# A string need not close, or one that does not would be scanned again from each quote within it.
_STRING_OR_GAP = re.compile(r"""('(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?)|(?<=\})\s+(?=\{)""")


def maybe_json(value: Any) -> Any:
    """What `value` holds if it is JSON in a string, once or several times over."""
    while isinstance(value, str) and value.lstrip()[:1] in ("[", "{", '"'):
        try:
            value = parse_json(value)
        except InvalidInput:
            break
    return value


def from_cell(value: Any) -> Any:
    """What `value` holds if it is JSON, or objects as Python, pandas or NumPy print them."""
    value = maybe_json(value)
    if isinstance(value, str) and value[:2] in ("[{", "{'") and len(value) < MIB:
        try:  # NumPy puts no commas between the items of an array
            return ast.literal_eval(_STRING_OR_GAP.sub(lambda found: found[1] or ",", value))
        except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            pass
    return value


def strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, sort_keys=True, default=str)


def call_text(call: Any) -> str:
    """One spelling for a tool call, so that it is known again when a trace repeats it."""
    fields = keyed(call) if isinstance(call, dict) else {}
    if isinstance(fields.get("function"), dict):
        fields = keyed(fields["function"])
    name = fields.get("name", fields.get("tool_name", fields.get("function")))
    if not isinstance(name, str):
        return as_text(call)
    arguments: Any = next(
        (fields[key] for key in ("arguments", "input", "args") if key in fields), {}
    )
    return f"{name}({as_text(maybe_json(arguments))})"


def result_text(result: Any) -> str:
    if isinstance(result, list) and all(inside(block, "type") for block in result):
        return "\n".join(text for _, text in pieces(result, "tool"))
    return as_text(result)


def block_type(block: Fields) -> str:
    kind = block.get("type", block.get("content_type"))
    if kind is not None:
        return column_key(str(kind))
    if block.get("thought") is True:
        return "thinking"
    if "tool_name" in block and "tool_call_id" in block:
        return "tool_result" if "output" in block or "result" in block else "tool_call"
    # Gemini and Bedrock name a block by its only key.
    names = [key for key in block if not key.startswith("thought")]
    return names[0] if len(names) == 1 else ""


def holds_prose(fields: Fields, *besides: str | None) -> bool:
    return any(
        isinstance(value, str) and value.count(" ") > 3 and key not in besides
        for key, value in fields.items()
    )


def is_tool_block(kind: str) -> bool:
    return kind.endswith(_RESULTS + _CALLS) or bool(_TOOLS.fullmatch(kind))


def is_hidden(kind: str) -> bool:
    return bool(_HIDDEN.fullmatch(kind))


def holds_text(block: Fields) -> bool:
    """Whether there is more to a block than its labels."""
    values = [value for key, value in block.items() if not _LABELS.fullmatch(key)]
    return any(text.strip() for text in strings_in(values))


def are_tool_calls(value: Any) -> bool:
    return (
        isinstance(value, list)
        and bool(value)
        and all(inside(c, "function", "name") or inside(c, "tool_call_id") for c in value)
    )


def pieces(content: Any, role: Role) -> Iterator[tuple[Role, str]]:
    """The text in `content`, each piece with who produced it: `role`, or a tool."""
    if isinstance(content, str):
        yield from shown(content) if role == "assistant" else [(role, content)]
    elif isinstance(content, list):
        for block in content:
            yield from pieces(block, role)
    elif isinstance(content, dict):
        yield from _block(keyed(content), role)
    elif isinstance(content, bytes):
        yield role, content.decode(errors="replace")
    elif content is not None and content == content:  # NaN is how pandas writes a gap
        yield role, as_text(content)


def _block(block: Fields, role: Role) -> Iterator[tuple[Role, str]]:
    kind = block_type(block)
    if kind == "item_reference" and str(block.get("id")).startswith("msg_"):
        raise Withheld(NOT_RECORDED)  # the provider kept that message
    if is_hidden(kind) or (kind == "data" and "type" in block and "text" not in block):
        return
    if kind == "image_generation_call":
        yield "tool", "[image]"
        return
    body = keyed(block[kind]) if isinstance(block.get(kind), dict) else block
    if kind.endswith(_RESULTS):
        keys = ("content", "output", "response", "result", "text")
        yield "tool", result_text(next((body[key] for key in keys if key in body), body))
        return
    if kind.endswith(_CALLS) or kind == "function":
        yield "tool", call_text(body)
        return
    if "type" in block and _TOOLS.fullmatch(kind) and "text" not in block:
        yield "tool", as_text(block)
        return
    for key in ("text", "parts", "content", "refusal", "transcript", "value"):
        if key in body and kind != "blob":
            has_more = not kind and holds_prose(body, key)  # an application's own structure
            yield from pieces(as_text(body) if has_more else body[key], role)
            return
    if kind == "text" and block.keys() <= {"type", "content_type"}:
        return
    if medium := next((medium for medium in _MEDIA if medium in kind), None):
        yield role, f"[{medium if medium in _MEDIA[:4] else 'file'}]"
    elif role in ("tool", "system"):
        yield role, as_text(block)
    elif _TOOLS.fullmatch(kind):
        yield "tool", as_text(block)
    elif (
        holds_text(block)
        or kind.endswith("text")
        or not (block.keys() & {"type", "thought_signature"})
    ):
        raise InvalidInput("a message holds content of an unknown kind")
