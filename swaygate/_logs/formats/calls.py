"""One record a call to a model's API: a request and its response, or the Responses API's object.

In the Responses API, the session is `conversation` and the user is `safety_identifier` or `user`.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from swaygate._io.storage import keyed
from swaygate._logs.content import Withheld, check_flags, check_text, from_cell, is_cut_json
from swaygate._logs.conversation import Conversation
from swaygate._logs.formats.spans import fill
from swaygate._logs.ledger import NO_CHAT
from swaygate._logs.messages import holds_messages, scored, unwrapped
from swaygate._logs.options import (
    CONVERSATION_IDS,
    Context,
    Fields,
    first,
    in_metadata,
    inside,
    label,
    session_in,
)
from swaygate._logs.parts import Call, LeftOut, Span, split_at_reply
from swaygate._logs.streams import events_of

_REQUESTS = ("request", "request_body", "model_input", "body", "params")
_RESPONSES = ("response", "response_body", "model_output")
_PROMPTS = ("messages", "contents", "input", "prompt")
_NOT_A_CHAT = re.compile(
    r"embed|rerank|moderation|count_?tokens|input_tokens|apply_?guardrail|vector_store|fine_tuning"
    r"|mcp_tool|image_(generation|edit)|images/|transcription|speech",
    re.IGNORECASE,
)
_A_CHAT = re.compile(
    r"(chat|completions?|messages|responses|converse|generate_?content)(.?stream)?/?(\?.*)?\Z",
    re.IGNORECASE,
)


def is_no_chat(operation: Any, response: Any = None) -> bool:
    """Whether the name or the path of an operation shows that it holds no conversation.

    An application may be a speech coach, or a widget to embed, so a sign of a chat outweighs it.
    """
    if not isinstance(operation, str) or not _NOT_A_CHAT.search(operation):
        return False
    return not (_A_CHAT.search(operation) or holds_messages(from_cell(response)))


def is_error(response: Any) -> bool:
    error = inside(from_cell(response), "error")
    return bool(error) and not any(inside(response, key) for key in ("choices", "output"))


def read_call(
    fields: Fields,
    details: Conversation,
    requests: Sequence[Any],
    responses: Sequence[Any],
    context: Context,
    *,
    id: Any,
    group: Any = None,
    failed: bool = False,
) -> Iterator[LeftOut | Span]:
    """A call, from the copies of its request and response that the record holds.

    The id of `details` is the session's. Calls that share a `group` belong together too, but a
    gateway may have made that id up for each, so their histories can still link them to others.
    """
    for column in context.named.keys() & {"messages", "prompt"}:
        requests = [context.get(fields, column), *requests]
    if "response" in context.named:
        responses = [context.get(fields, "response"), *responses]
    failed = failed or is_error(first(*responses))
    if failed and first(*requests) is None:
        yield LeftOut(NO_CHAT)
        return
    bodies = [from_cell(body) for body in (*responses, *requests)]

    def stated(*path: str) -> str | None:
        return label(first(*(inside(body, *path) for body in bodies)))

    details = replace(
        details,
        id=details.id or session_in(fields) or _conversation_id(bodies) or "",
        user=details.user
        or stated("safety_identifier")
        or stated("user")
        or stated("metadata", "user_id")
        or in_metadata(fields, "user_id"),
        model=details.model or stated("model"),
    )
    call = Call(label(id) or "", stated("id"), stated("previous_response_id"))
    span = Span(label(group) or "", "model", details, failed=failed, call=call)
    # A stream that broke off may have shown some of its reply.
    responses = [r for r in responses if not (failed and _is_only_an_error(r))]
    fill(span, fields, requests, responses, context, needs_both=True)
    if span.outputs and span.inputs[-len(span.outputs) :] == span.outputs:
        del span.inputs[-len(span.outputs) :]  # the reply was added to the request, then logged
    yield span


def _is_only_an_error(response: Any) -> bool:
    body = from_cell(response)
    if isinstance(body, dict):
        return not any(body.get(key) for key in ("choices", "candidates", "output", "content"))
    return not isinstance(body, list)


def _conversation_id(bodies: list[Any]) -> str | None:
    """Of a conversation that the Responses API keeps, or that a request's metadata names."""
    kept = label(first(*(inside(body, "conversation") for body in bodies)))
    return kept or label(first(*(session_in({"body": body}) for body in bodies)))


def session_of(fields: Fields, id: str, context: Context) -> str:
    """The record's `id`, if it is that of a conversation and not of one call."""
    is_shared = "id" in context.named or context.key(fields, "id") in CONVERSATION_IDS.split()
    return (id if is_shared else "") or session_in(fields) or ""


def as_call(fields: Fields, conversation: Conversation, context: Context) -> Span:
    """A record that was read as a conversation, and that a later call may carry on."""
    details = replace(conversation, id=session_of(fields, conversation.id, context), messages=())
    response = label(first(inside(fields.get("response"), "id"), fields.get("id")))
    span = Span("", "model", details, call=Call(conversation.id, response))
    span.inputs, span.outputs = split_at_reply(list(conversation.messages))
    span.failed = not span.outputs
    try:
        check_flags(fields)
        check_text(conversation.messages)
    except Withheld as error:
        span.withheld = error.cause
    return span


def _request(fields: Fields) -> Any:
    bodies = (from_cell(fields[key]) for key in _REQUESTS if key in fields)
    return next((body for body in bodies if any(inside(body, key) for key in _PROMPTS)), None)


def _is_response(fields: Fields) -> bool:
    has_id = "input" in fields and str(fields.get("id")).startswith("resp_")
    has_output = "output" in fields or "output_text" in fields
    return fields.get("object") == "response" or (
        has_output and (has_id or "previous_response_id" in fields)
    )


def is_header(keys: list[str]) -> bool:
    return any(key in keys for key in _REQUESTS[:3]) and any(key in keys for key in _RESPONSES)


def matches(fields: Fields, context: Context) -> bool:
    if _is_response(fields):
        return True
    if fields.keys().isdisjoint(_RESPONSES) or context.key(fields, "messages"):
        return False
    if "input" in fields and inside(fields.get("response"), "object") == "response":
        return True
    return context.key(fields, "prompt") in (None, "user") and _request(fields) is not None


def read(fields: Fields, context: Context) -> Iterator[LeftOut | Span]:
    written = first(*map(fields.get, _RESPONSES))
    if any(is_no_chat(fields.get(key), written) for key in ("url", "path", "endpoint")):
        yield LeftOut(NO_CHAT)
        return
    request, response = _request(fields), _response(fields)
    if request is None and (given := first(fields.get("input"), fields.get("input_items"))):
        request = {key: fields.get(key) for key in ("instructions", "previous_response_id")}
        request |= {"input": unwrapped(inside(given, "data") or given), "model": ""}
    known = context.conversation(
        keyed(request or {}) | fields,
        [],
        id=inside(response, "id") if inside(response, "object") == "response" else None,
        time=first(inside(response, "created"), inside(response, "created_at")),
    )
    details = replace(known, id=session_of(keyed(request or {}) | fields, known.id, context))
    failed = bool(first(fields.get("error")))
    for span in read_call(
        fields, details, [request], [response], context, id=known.id, failed=failed
    ):
        if isinstance(span, Span):
            scored(span.outputs, None, context.get(fields, "reward"), context)
        yield span


def _response(fields: Fields) -> Any:
    if _is_response(fields):
        output = unwrapped(first(fields.get("output"), fields.get("output_text")))
        return fields | {"object": "response", "output": output} if output else None
    written = first(*(fields.get(key) for key in _RESPONSES))
    body = from_cell(written)
    body = inside(body, "body") or body  # as a batch's results wrap it
    is_text = isinstance(written, str) and not (
        holds_messages(body) or events_of(body) or is_error(body) or is_cut_json(body)
    )
    return {"role": "assistant", "content": written} if is_text else body
