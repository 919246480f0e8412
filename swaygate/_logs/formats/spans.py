"""What the readers of traces and calls share: an input and an output, in whatever shape."""

import ast
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from swaygate._logs.content import (
    NOT_RECORDED,
    Withheld,
    as_text,
    check_flags,
    check_text,
    from_cell,
    is_cut_json,
    may_be_typed,
    may_hold_chat,
    maybe_json,
    result_text,
    strings_in,
)
from swaygate._logs.conversation import Message, Role
from swaygate._logs.messages import (
    holds_messages,
    is_scratchpad,
    read_side,
    spoken,
    unflattened,
    without_restating,
    without_steps,
)
from swaygate._logs.options import Context, Fields, first, inside
from swaygate._logs.parts import Span
from swaygate._logs.streams import events_of, first_reply
from swaygate_solver.errors import InvalidInput

_CUT_LIST = "a span's messages are cut short; raise the exporter's length limit"
_STOPPED = {
    *("length", "max_tokens", "incomplete", "cancelled", "refusal", "safety", "recitation"),
    *("content_filter", "content_filtered", "guardrail_intervened", "prohibited_content"),
    "tool_call",  # as LangChain says it, where Braintrust logs its message without the call
}
_PREFILL = re.compile(r'.{0,40}[:{\["]\s*', re.DOTALL)
_OF_THE_USER = re.compile("feedback|thumb|user[_-](?:score|rating)", re.IGNORECASE)
_PRINTED = re.compile(r"""role='(\w+)' content=(None|'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")""")


def fill(
    span: Span,
    fields: Fields,
    given: Sequence[Any],
    produced: Sequence[Any],
    context: Context,
    *,
    needs_both: bool = False,
) -> Span:
    """`span` with the messages that it was given and that it produced.

    A record may hold several copies of each side, and the first whole one is read.
    With `needs_both`, a side that is absent was lost, unless the call failed before its reply.
    """
    try:
        if span.kind == "tool" and (result := maybe_json(first(*produced))) is not None:
            span.outputs = spoken("tool", result_text(inside(result, "content") or result))
        elif span.kind in ("model", "outer", "fallback"):
            check_flags(fields)
            inputs, span.lists_messages = _first_whole(given, "user", span, needs_both, context)
            instructions = spoken("system", inside(maybe_json(first(*produced)), "instructions"))
            span.inputs = [m for m in instructions if m not in inputs] + span.inputs + inputs
            needs_reply = needs_both and not span.failed
            span.outputs, _ = _first_whole(produced, "assistant", span, needs_reply, context)
            _set_replaced_apart(span)
            if span.kind == "model":
                span.inputs, span.outputs = without_restating(span.inputs, span.outputs)
                _join_prefill(span)
            if span.kind == "model" and not span.call and "resp_" in str(produced):
                span.note_responses(maybe_json(first(*given)), maybe_json(first(*produced)))
        elif span.kind == "context":
            span.has_unread_text = may_hold_chat(fields)
            match [list(islice(strings_in(from_cell(first(*s))), 2)) for s in (given, produced)]:
                case [[asked], [answered]]:
                    span.exchange = asked, answered
    except InvalidInput as error:
        if isinstance(error, Withheld) or span.kind == "fallback":
            span.withheld = error.cause
        else:
            span.fault = error.cause
    return span


def _set_replaced_apart(span: Span) -> None:
    """A message may list its earlier versions, which are no history."""
    if left := [m for m in span.inputs + span.outputs if m.replaced]:
        span.details = replace(span.details, replaced=tuple(left))
        span.inputs = [m for m in span.inputs if not m.replaced]
        span.outputs = [m for m in span.outputs if not m.replaced]


def _join_prefill(span: Span) -> None:
    """An application may write the reply's first words, such as a name. They are no history."""
    roles = [message.role for message in span.inputs[-2:] + span.outputs[:1]]
    if roles == ["user", "assistant", "assistant"] and _PREFILL.fullmatch(span.inputs[-1].content):
        whole = span.inputs.pop().content + span.outputs[0].content
        span.outputs[0] = replace(span.outputs[0], content=whole)


def users_thumb(scores: Iterable[tuple[Any, Any]]) -> Any:
    """The user's last verdict, among named scores that mostly come from evaluators."""
    own = [score for name, score in scores if _OF_THE_USER.search(str(name))]
    return own[-1] if own else None


def _first_whole(
    copies: Sequence[Any], role: Role, span: Span, is_needed: bool, context: Context
) -> tuple[list[Message], bool]:
    """The messages, and whether they came with their roles."""
    loss = doubtful = None
    for copy in copies:
        try:
            if isinstance(copy, Withheld):
                raise copy
            if copy is None or copy in ("", "{}", "[]", {}, []) or copy != copy:
                continue
            value = _unwrap(copy, role, span)
            messages = _side(value, role, span, context)
            check_text(messages)
            if doubtful and len(messages) < len(doubtful[0]):
                continue
            if any(map(may_be_typed, messages)):  # unless another copy has the user's words
                doubtful = doubtful or (messages, holds_messages(value))
            elif messages or _may_be_empty(value, role, span):
                return messages, holds_messages(value)
        except Withheld as error:
            loss = loss or error
    if doubtful:
        return doubtful
    if loss or is_needed:
        raise loss or Withheld(NOT_RECORDED)
    return [], False


def _may_be_empty(value: Any, role: Role, span: Span) -> bool:
    """A model may say nothing if it was stopped, or once a tool has answered."""
    if role == "user" or span.kind != "model":
        return True
    follows_tool = any(message.role == "tool" for message in span.inputs[-1:])
    return follows_tool or any(text.casefold() in _STOPPED for text in strings_in(value))


def _unwrap(written: Any, role: Role, span: Span) -> Any:
    value = maybe_json(written)
    if holds_messages(printed := from_cell(value)):
        return printed
    is_list = isinstance(value, str) and value.startswith("[{") and '"role"' in value
    if is_list or is_cut_json(value):
        raise Withheld(_CUT_LIST)
    if role == "assistant":
        is_streamed = isinstance(value, list) and all(isinstance(chunk, str) for chunk in value)
        return "".join(value) if is_streamed and span.kind != "model" else value
    if isinstance(value, dict) and value and value.keys() <= {"args", "kwargs"}:
        arguments, named = value.get("args") or [], value.get("kwargs")  # of a traced function
        if not arguments:
            return named
        if isinstance(arguments, list) and len(arguments) == 1 and not named:
            return arguments[0]
    if isinstance(prompts := inside(value, "prompts"), list) and len(prompts) == 1:
        return prompts[0]
    listed = inside(value, "messages")
    if isinstance(listed, list) and listed and all(isinstance(item, str) for item in listed):
        found = [match for item in listed if (match := _PRINTED.match(item))]
        if len(found) == len(listed):  # message objects, as Python prints them
            return [{"role": m[1], "content": ast.literal_eval(m[2]) or ""} for m in found]
    return value


def _side(value: Any, role: Role, span: Span, context: Context) -> list[Message]:
    if role == "assistant" and (events := events_of(value)):
        if not all(isinstance(event, dict) for event in events):
            raise Withheld(_CUT_LIST)
        value = first_reply(events)
    if isinstance(value, dict) and value.keys() == {"content"} and role == "user":
        return spoken("tool", as_text(value))  # no role says that the user wrote it
    prompt = first(inside(value, "prompt"), inside(value, "input_text"), value)
    if role == "user" and span.kind == "model" and isinstance(prompt, str):
        value = unflattened(prompt) or value
    is_cued = any(is_scratchpad(message.content) for message in span.inputs[-1:])
    try:
        messages = read_side(value, role, context)
        return [m for message in messages for m in without_steps(message, is_cued)]
    except InvalidInput as error:
        listed = first(inside(value, "messages"), value)
        has_roles = isinstance(listed, list) and any(inside(item, "role") for item in listed)
        if has_roles or span.call or isinstance(error, Withheld):
            raise
    # An application's own structure is kept as it is.
    return spoken(role, as_text(value))
