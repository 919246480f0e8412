"""JSON schemas in the subset that both providers enforce, and the check of an answer against one.

The check is ours because a server may ignore the schema, and because an answer must be stripped of
whatever was not asked for: free text from a judge may quote the conversation.
"""

import math
import re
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
    """The object in `text`, with exactly the schema's properties, or `CallFailed("invalid")`."""
    fenced = _FENCED.fullmatch(text.strip())
    try:
        answer: Json = _checked(parse_json(fenced[1] if fenced else text), schema)
    except (ValueError, KeyError, OverflowError):
        raise CallFailed("invalid") from None
    return answer


def _checked(value: Any, schema: Json) -> Any:
    kind = schema["type"]
    if type(value) not in _PYTHON_TYPES[kind] or (kind == "number" and not math.isfinite(value)):
        raise ValueError("wrong type")
    if kind == "object":
        return {name: _checked(value[name], part) for name, part in schema["properties"].items()}
    if kind == "array":
        return [_checked(item, schema["items"]) for item in value]
    if "enum" in schema and value not in schema["enum"]:
        raise ValueError("not one of the options")
    return value
