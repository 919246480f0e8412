"""A span's attributes under their dotted names, and the messages that are spread over them."""

from collections.abc import Iterator
from typing import Any

from swaygate_audit.conversation import Role
from swaygate_audit.logs.content import from_cell
from swaygate_audit.logs.context import Fields, as_fields, as_list, inside
from swaygate_audit.logs.withheld import DROPPED, Withheld
from swaygate_solver.errors import InvalidInput

_NAMESPACES = ("llm", "input", "output", "session", "user", "openinference", "gen_ai")
_SPREAD = ("llm.input_messages", "llm.output_messages")


def attributes_of(value: Any) -> Fields:
    """From OTLP's list of pairs, from an object, or from nested objects as Phoenix stores them."""
    value = from_cell(value or None)
    if not (isinstance(value, dict) or value is None):
        pairs = (as_fields(pair, "an attribute") for pair in as_list(value, "attributes"))
        return {str(pair.get("key")): _plain(pair.get("value", {})) for pair in pairs}
    attributes: Fields = {}
    for key, item in (value or {}).items():
        attributes.update(_flat(key, item) if key in _NAMESPACES + _SPREAD else {key: item})
    return attributes


def _flat(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    value = from_cell(value) if key in _SPREAD else value
    if isinstance(value, dict) and not key.endswith(".value"):
        for name, item in value.items():
            yield from _flat(f"{key}.{name}", item)
    elif isinstance(value, list) and key.startswith(_SPREAD):
        for index, item in enumerate(value):
            yield from _flat(f"{key}.{index}", item)
    elif value is not None:
        yield key, value


def _plain(value: Any) -> Any:
    """OTLP wraps each value in an object that names its type."""
    fields = as_fields(value, "an attribute's value")
    if "array_value" in fields:
        return [_plain(item) for item in inside(fields, "array_value", "values") or []]
    if "kvlist_value" in fields:
        return attributes_of(inside(fields, "kvlist_value", "values"))
    return next(iter(fields.values()), None)


def spread_messages(attributes: Fields, names: tuple[str, ...], role: Role) -> list[Any] | Withheld:
    """Messages with an attribute for each field, such as `gen_ai.prompt.0.role`."""
    tree: Fields = {}
    for key, value in attributes.items():
        prefix = next((name for name in names if key.startswith(f"{name}.")), None)
        if prefix and key[len(prefix) + 1 :][:1].isdigit():
            *path, last = key[len(prefix) + 1 :].replace(".message.", ".").split(".", 8)
            node = tree
            for step in path:
                node = node.setdefault(step, {})
                if not isinstance(node, dict):
                    raise InvalidInput("a span's attributes contradict each other")
            node[last] = value
    if role == "user" and tree.keys() != set(map(str, range(len(tree)))):
        return Withheld(DROPPED)
    return [{"role": role, "content": ""} | _checked(message) for message in _listed(tree)]


def _checked(message: Any) -> Fields:
    fields = as_fields(message, "a message")
    if "contents" in fields:  # OpenInference's name for blocks
        blocks = as_list(fields["contents"], "contents")
        fields["content"] = [inside(block, "message_content") for block in blocks]
    if isinstance(fields.get("tool_calls"), list):
        fields["tool_calls"] = [inside(call, "tool_call") or call for call in fields["tool_calls"]]
    return fields


def _listed(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    if all(key.isdecimal() for key in node):
        return [_listed(node[key]) for key in sorted(node, key=int)]
    return {key: _listed(value) for key, value in node.items()}
