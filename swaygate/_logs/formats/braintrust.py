"""Braintrust's logs: a record for each span.

The session and the user are in the metadata, as `session_id` or the like and `user_id`.
"""

from collections.abc import Iterator
from typing import Any

from swaygate._logs.content import from_cell
from swaygate._logs.formats.calls import is_no_chat
from swaygate._logs.formats.spans import fill, users_thumb
from swaygate._logs.options import Context, Fields, first, in_metadata, inside, label, session_in
from swaygate._logs.parts import Span, SpanKind

_KINDS: dict[str, SpanKind] = {
    "llm": "model",
    "tool": "tool",
    **dict.fromkeys(("score", "classifier", "facet", "preprocessor", "review"), "aside"),
}


def matches(fields: Fields, context: Context) -> bool:
    return "root_span_id" in fields and ("span_attributes" in fields or "span_parents" in fields)


def read(fields: Fields, context: Context) -> Iterator[Span]:
    metadata, scores = from_cell(fields.get("metadata")), from_cell(fields.get("scores"))
    fields = fields | {"metadata": metadata}
    parent = label(first(*(first(from_cell(fields.get("span_parents"))) or [])))
    given, produced = from_cell(fields.get("input")), _with_choices(fields.get("output"))
    kind = _kind(from_cell(fields.get("span_attributes")), produced)
    kind = kind or ("context" if parent else "outer")
    details = context.details(
        fields,
        id=session_in({"metadata": metadata}),
        user=in_metadata({"metadata": metadata}, "user_id", "user", "safety_identifier"),
        time=first(inside(from_cell(fields.get("metrics")), "start"), fields.get("created")),
        model=inside(metadata, "model") if kind == "model" else None,
        feedback=users_thumb(scores.items() if isinstance(scores, dict) else ()),
    )
    span = Span(str(fields["root_span_id"]), kind, details, parent=parent)
    span.id, span.failed = label(fields.get("span_id")), bool(first(fields.get("error")))
    fill(span, fields, [given], [produced], context, needs_both=kind == "model")
    if len(span.inputs) > 1 and span.inputs[-1].role == "system" and span.inputs[0].role == "user":
        span.inputs.insert(0, span.inputs.pop())  # Anthropic's system prompt is logged last
    span.note_responses(metadata, metadata)
    yield span


def _kind(attributes: Any, output: Any) -> SpanKind | None:
    kind = _KINDS.get(inside(attributes, "type"))
    is_other_call = kind == "model" and is_no_chat(inside(attributes, "name"), output)
    return "aside" if is_other_call or inside(attributes, "purpose") == "scorer" else kind


def _with_choices(output: Any) -> Any:
    """Of OpenAI's response, only the list of choices is logged."""
    listed = from_cell(output)
    are_choices = isinstance(listed, list) and any(inside(item, "message") for item in listed)
    return {"choices": listed} if are_choices else listed if isinstance(listed, dict) else output
