"""Langfuse's traces: downloaded whole, or exported as lists of traces and of observations.

The session is `sessionId`, and the user is `userId`.
"""

from collections.abc import Iterator
from typing import Any

from swaygate._logs.conversation import Conversation
from swaygate._logs.formats.spans import fill, users_thumb
from swaygate._logs.options import Context, Fields, as_fields, as_list, inside, label, session_in
from swaygate._logs.parts import Span, SpanKind
from swaygate_solver.errors import InvalidInput

_TRACE_MARKS = ("observations", "project_id", "html_path", "bookmarked")
_KINDS: dict[str, SpanKind] = {"GENERATION": "model", "TOOL": "tool"}


def _is_observation(fields: Fields) -> bool:
    return "trace_id" in fields and "start_time" in fields and "type" in fields


def _is_download(fields: Fields) -> bool:
    """Newer downloads hold the observations and the scores, with no record of the trace itself."""
    return "observations" in fields and fields.keys() <= {"observations", "scores"}


def matches(fields: Fields, context: Context) -> bool:
    return (
        ("trace" in fields and "observations" in fields)
        or _is_download(fields)
        or _is_observation(fields)
        or (
            "timestamp" in fields
            and "id" in fields
            and any(mark in fields for mark in _TRACE_MARKS)
            and ("input" in fields or "observations" in fields)
            and context.key(fields, "messages") is None
        )
    )


def read(fields: Fields, context: Context) -> Iterator[Span]:
    if _is_observation(fields):
        yield _observation(fields, fields["trace_id"], context)
        return
    if _is_download(fields):
        yield from _downloaded(fields, context)
        return
    trace = as_fields(fields.get("trace", fields), "the trace")
    if "id" not in trace:
        raise InvalidInput("the trace has no id")
    details = _details(trace, context, feedback=_thumb(trace.get("scores") or fields.get("scores")))
    outer = Span(str(trace["id"]), "outer", details)
    spans = [fill(outer, trace, [trace.get("input")], [trace.get("output")], context)]
    listed = fields.get("observations") or trace.get("observations")
    for observation in listed if isinstance(listed, list) else []:
        if not isinstance(observation, str):  # a list of traces gives only their ids
            spans.append(
                _observation(as_fields(observation, "an observation"), outer.trace, context)
            )
    roots = [span for span in spans[1:] if span.kind == "outer"]
    if len(roots) > 1 and outer.inputs and outer.outputs:
        for span in roots:  # older clients hang each step on the trace itself
            span.kind, span.inputs, span.outputs = "context", [], []
    yield from spans


def _downloaded(fields: Fields, context: Context) -> list[Span]:
    listed = as_list(fields["observations"], "observations")
    observations = [as_fields(observation, "an observation") for observation in listed]
    if not observations:
        raise InvalidInput("the download holds no observations")
    scores = as_list(fields.get("scores", []), "scores")
    spans = []
    for observation in observations:
        trace = observation["trace_id"]
        thumb = _thumb([score for score in scores if inside(score, "trace_id") == trace])
        spans.append(_observation(observation, trace, context, feedback=thumb))
    return spans


def _observation(fields: Fields, trace: Any, context: Context, **known: Any) -> Span:
    parent = label(fields.get("parent_observation_id"))
    kind = _KINDS.get(str(fields.get("type")).upper())
    details = _details(fields, context, model=fields.get("provided_model_name"), **known)
    span = Span(str(trace), kind or ("context" if parent else "outer"), details)
    span.failed = fields.get("level") == "ERROR"
    span.id, span.parent = label(fields.get("id")), parent
    return fill(span, fields, [fields.get("input")], [fields.get("output")], context)


def _details(fields: Fields, context: Context, **known: Any) -> Conversation:
    own = {
        "id": label(fields.get("session_id")) or session_in(fields) or "",
        "time": fields.get("start_time", fields.get("timestamp")),  # createdAt is when it arrived
    }
    return context.conversation(fields | own, [], **known)


def _thumb(scores: Any) -> Any:
    return users_thumb(
        (inside(score, "name"), inside(score, "string_value") or inside(score, "value"))
        for score in (scores if isinstance(scores, list) else [])
        if inside(score, "source") != "EVAL"
    )
