"""OpenTelemetry's spans, as OTLP JSON, as a console exporter prints them or as Phoenix's rows.

Their attributes may follow the GenAI conventions, OpenInference or the Vercel AI SDK.

The session is `gen_ai.conversation.id` or `session.id`, and the user is `user.id`. OTLP log records
are not read.
"""

import re
from collections.abc import Iterator
from typing import Any

from swaygate._io.storage import column_key
from swaygate._logs.content import (
    CUT,
    DROPPED,
    Withheld,
    from_cell,
    is_cut_json,
    maybe_json,
    strings_in,
)
from swaygate._logs.conversation import Role
from swaygate._logs.formats.calls import is_no_chat
from swaygate._logs.formats.spans import fill
from swaygate._logs.ledger import NO_CHAT
from swaygate._logs.messages import holds_messages, spoken
from swaygate._logs.options import (
    Context,
    Fields,
    as_fields,
    as_list,
    first,
    in_metadata,
    inside,
    label,
    session_in,
)
from swaygate._logs.parts import LeftOut, Nested, Span, SpanKind
from swaygate_solver.errors import InvalidInput

_NAMESPACES = ("llm", "input", "output", "session", "user", "openinference", "gen_ai")
_SPREAD = ("llm.input_messages", "llm.output_messages")
_LEVELS = ("resource_spans", "batches", "scope_spans", "instrumentation_library_spans")
_SESSIONS = (
    "gen_ai.conversation.id",
    "session.id",
    "conversation.id",
    "langfuse.session.id",
    "ai.telemetry.metadata.sessionId",
    "ai.settings.context.sessionId",
)
_USERS = (
    *("user.id", "enduser.id", "enduser.pseudo.id", "user.hash", "langfuse.user.id"),
    *("ai.telemetry.metadata.userId", "ai.settings.context.userId"),
)
_MODELS = ("gen_ai.response.model", "gen_ai.request.model", "llm.model_name", "ai.model.id")
_MESSAGES: dict[Role, tuple[str, ...]] = {
    "user": (
        *("gen_ai.input.messages", "gen_ai.prompt", "llm.input_messages"),
        *("ai.prompt.messages", "ai.prompt"),
    ),
    "assistant": (
        *("gen_ai.output.messages", "gen_ai.completion", "llm.output_messages"),
        *("ai.response.text", "ai.response.object", "ai.response.toolCalls"),
        *("ai.result.text", "ai.result.object", "ai.result.toolCalls"),
    ),
}
_VALUES: dict[Role, str] = {"user": "input.value", "assistant": "output.value"}
_OPERATIONS = ("gen_ai.operation.name", "openinference.span.kind", "llm.request.type")
_TOOL_RESULTS = ("gen_ai.tool.call.result", "ai.toolCall.result")
_KINDS: dict[str, SpanKind] = {
    **dict.fromkeys(("execute_tool", "tool", "ai.toolcall"), "tool"),
    **dict.fromkeys(("invoke_agent", "invoke_workflow", "agent", "chain"), "outer"),
    **dict.fromkeys(("ai.generatetext", "ai.streamtext"), "fallback"),
    **dict.fromkeys(("ai.generateobject", "ai.streamobject"), "fallback"),
    **dict.fromkeys(("retrieval", "retriever", "create_agent"), "aside"),
    **dict.fromkeys(("guardrail", "evaluator", "prompt"), "aside"),
}
# Phoenix gives each attribute a column.
_COLUMNS = {
    f"attributes_{column_key(name)}": name
    for names in (_SESSIONS, _USERS, _MODELS, _OPERATIONS, _VALUES.values(), *_MESSAGES.values())
    for name in names
}
_ATTRIBUTE_LIMIT = 128  # the SDKs' default; not every exporter says how many it dropped
_MESSAGE_EVENT = re.compile(r"gen_ai\.(system|user|assistant|tool)\.message")


def _attributes_of(value: Any) -> Fields:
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
        return _attributes_of(inside(fields, "kvlist_value", "values"))
    return next(iter(fields.values()), None)


def _spread_messages(
    attributes: Fields, names: tuple[str, ...], role: Role
) -> list[Any] | Withheld:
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


def _trace_id(fields: Fields) -> Any:
    own = fields.get("trace_id") or fields.get("context_trace_id")
    return own or inside(fields.get("context"), "trace_id")


def matches(fields: Fields, context: Context) -> bool:
    if not fields.keys().isdisjoint(_LEVELS):
        return True
    if fields and fields.keys() <= {"resource", "scope", "spans", "schema_url"}:
        return True
    if "context_trace_id" in fields and "span_kind" in fields:
        return True
    is_span = "span_id" in fields or "attributes" in fields
    return is_span and bool(_trace_id(fields)) and not _is_plain_log(fields, context)


def _is_plain_log(fields: Fields, context: Context) -> bool:
    """Applications stamp their own logs with trace ids too."""
    return any(context.key(fields, column) for column in ("messages", "content", "response"))


def read(fields: Fields, context: Context) -> Iterator[Span | Nested | LeftOut]:
    if not _trace_id(fields) and "span_kind" not in fields:
        for level in (*_LEVELS, "spans"):
            yield from map(Nested, as_list(fields.get(level, []), level))
        return
    columns = {name: fields[key] for key, name in _COLUMNS.items() if first(fields.get(key))}
    attributes = _attributes_of(fields.get("attributes")) | _attributes_of(columns)
    is_full = len(attributes) == _ATTRIBUTE_LIMIT
    asked, answered = _from_events(fields, attributes)
    lost = {key for key in ("attributes", "events") if int(fields.get(f"dropped_{key}_count") or 0)}
    if is_full:
        lost.add("attributes")
    given = _copies(attributes, asked, "user", lost)
    produced = _copies(attributes, answered, "assistant", lost)
    # Each library has a prefix of its own for what an application attaches.
    attached = {"attributes": {column_key(k.rpartition(".")[2]): v for k, v in attributes.items()}}
    details = context.conversation(
        {"attributes": attributes, "attributes_metadata": fields.get("attributes_metadata")},
        [],
        id=_first(attributes, _SESSIONS) or session_in(attached),
        user=_first(attributes, _USERS) or in_metadata(attached, "user_id"),
        model=_first(attributes, _MODELS),
        time=fields.get("start_time_unix_nano", fields.get("start_time")),
    )
    has_messages = bool(asked or answered) or any(
        key.startswith(names) for key in attributes for names in _MESSAGES.values()
    )
    span = Span(str(_trace_id(fields)), _kind(fields, attributes, has_messages), details)
    status = first(
        inside(fields.get("status"), "code"), inside(fields.get("status"), "status_code")
    )
    span.failed = str(first(status, fields.get("status_code"))).upper().endswith(("2", "ERROR"))
    if span.kind == "tool":
        produced = [_first(attributes, _TOOL_RESULTS)]
    elif span.kind == "outer" and not has_messages:
        # A chain's raw values are its state. They are read only where nothing else is.
        if first(fields.get("parent_span_id"), fields.get("parent_id")):
            given = produced = []
        else:
            span.kind = "fallback"
    span.inputs = spoken("system", maybe_json(attributes.get("gen_ai.system_instructions")))
    fill(span, attributes, given, produced, context)
    is_needed = span.kind not in ("context", "aside") or span.has_unread_text
    yield span if is_needed or details.id or details.user else LeftOut(NO_CHAT)


def _kind(fields: Fields, attributes: Fields, has_messages: bool) -> SpanKind:
    stated = first(_first(attributes, (*_OPERATIONS, "ai.operationId")), fields.get("span_kind"))
    if kind := _KINDS.get(str(label(stated)).casefold()):
        return kind
    # A span's name is free text, so it decides only where the operation is not stated.
    hints = [stated] if stated or has_messages else [fields.get("name"), attributes.get("url.path")]
    if any(map(is_no_chat, hints)):
        return "aside"
    # A call whose content was not recorded still counts, so that its loss is reported.
    is_call = has_messages or any(
        key.startswith(("gen_ai.", "llm.", "ai.")) and key not in _SESSIONS for key in attributes
    )
    return "model" if is_call or stated == "LLM" else "context"


def _first(attributes: Fields, names: tuple[str, ...]) -> Any:
    return next((attributes[name] for name in names if attributes.get(name)), None)


def _copies(attributes: Fields, events: list[Any], role: Role, lost: set[str]) -> list[Any]:
    """A side of a call in each form that the span holds it, the most reliable first."""
    whole = _first(attributes, _MESSAGES[role])
    if whole and whole is attributes.get("ai.response.text"):
        whole = {"role": role, "content": whole}  # text, even if it reads as JSON
    spread = _spread_messages(attributes, _MESSAGES[role], role)
    value = attributes.get(_VALUES[role])
    raw = maybe_json(value)
    if "attributes" in lost:
        spread = Withheld(DROPPED)
    elif isinstance(spread, list) and spread:
        listed = inside(raw, "messages")
        if holds_messages(listed) and len(listed) > len(spread) and role == "user":
            spread = Withheld(DROPPED)
        elif is_cut_json(raw):  # at a limit that cuts every attribute to the same length
            texts = [text for text in strings_in(spread) if len(text) == len(raw)]
            spread = Withheld(CUT) if texts else spread
    if isinstance(spread, Withheld) and role == "user" and not holds_messages(raw):
        value = None  # plain text may be no more than the last prompt
    return [whole, spread, Withheld(DROPPED) if "events" in lost else events, value]


def _from_events(fields: Fields, attributes: Fields) -> tuple[Any, Any]:
    """Messages that have an event each. Events that hold them all are added to `attributes`."""
    given, produced = [], []
    events = from_cell(fields.get("events"))
    for event in events if isinstance(events, list) else []:
        name, body = str(inside(event, "name")), _attributes_of(inside(event, "attributes"))
        content = maybe_json(body.get("gen_ai.event.content"))
        message = content if isinstance(content, dict) else body
        if speaker := _MESSAGE_EVENT.fullmatch(name):
            given.append({"role": speaker[1]} | message)
        elif name == "gen_ai.choice":
            reply = maybe_json(message.get("message", message))
            reply = reply if isinstance(reply, dict) else {"content": reply}
            produced.append({"role": "assistant"} | reply)
        elif name.startswith("gen_ai."):
            attributes.update(body)
    return given, produced
