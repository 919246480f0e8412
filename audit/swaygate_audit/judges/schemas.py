"""JSON schemas in the subset that both providers enforce, and the check of an answer against one.

The check is ours because a server may ignore the schema, and because an answer must be stripped of
whatever was not asked for: free text from a judge may quote the conversation.
"""

import re
import sys
from collections.abc import Iterable, Mapping
from typing import Any

from swaygate_audit.judges.calls import CallFailed, Json
from swaygate_gate.documents.strict_json import parse_json

BOOLEAN: Json = {"type": "boolean"}
STRING: Json = {"type": "string"}

_PYTHON_TYPES: dict[str, tuple[type, ...]] = {
    "object": (dict,),
    "array": (list,),
    "string": (str,),
    "boolean": (bool,),
    "integer": (int,),
    "number": (int, float),
}
_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL)
# Some chat templates put the opening tag in the prompt, so only the closing one is required.
_REASONING = re.compile(r"(?![{`]).*?</(?:think|thinking|thought)>", re.DOTALL)


def choice(options: Iterable[str]) -> Json:
    return {"type": "string", "enum": list(options)}


def list_of(item: Json) -> Json:
    return {"type": "array", "items": item}


def record(properties: Mapping[str, Json]) -> Json:
    return {
        "type": "object",
        "properties": dict(properties),
        "required": list(properties),
        "additionalProperties": False,
    }


def read_answer(text: str, schema: Json) -> Json:
    """The object in `text`, with exactly the schema's properties, or `CallFailed("invalid")`.

    It must be all of the text, apart from a code fence and a closed block of reasoning before it.
    """
    text = text.strip()
    if reasoning := _REASONING.match(text):
        text = text[reasoning.end() :].lstrip()
    if text.startswith(("<think", "<thought")) or (reasoning and not text):
        raise CallFailed("invalid", "wrote only reasoning, in a <think> block, and no answer")
    fenced = _FENCED.fullmatch(text)
    try:
        document = parse_json(fenced[1] if fenced else text)
    except ValueError:
        what = "prose" if "{" not in text else "JSON that is malformed or has text around it"
        raise CallFailed("invalid", f"wrote {what}; the server may ignore JSON schemas") from None
    answer: Json = _checked(document, schema, "the answer")
    return answer


def _checked(value: Any, schema: Json, name: str) -> Any:
    """`name` comes from the schema, so a cause never quotes the model."""
    kind = schema["type"]
    is_too_large = kind == "number" and type(value) is int and abs(value) > sys.float_info.max
    if type(value) not in _PYTHON_TYPES[kind] or is_too_large:
        raise CallFailed("invalid", f"gave {name} a value that is not of type {kind}")
    if kind == "object":
        properties = schema["properties"]
        if missing := [key for key in properties if key not in value]:
            raise CallFailed("invalid", f'left out "{missing[0]}"')
        return {key: _checked(value[key], part, f'"{key}"') for key, part in properties.items()}
    if kind == "array":
        return [_checked(item, schema["items"], name) for item in value]
    if "enum" in schema and value not in schema["enum"]:
        raise CallFailed("invalid", f"gave {name} a value that is not one of its options")
    return value
