"""Telling an application's templates and side calls from what its user typed and saw.

The evidence is a trace's own input and output. Without it, the calls are read as they stand.
"""

from dataclasses import replace
from itertools import chain

from swaygate_audit.conversation import Message
from swaygate_audit.logs.content import from_cell, strings_in
from swaygate_audit.logs.dialogue import Key, dialogue_of, history_length, key_of, quotes, texts_of
from swaygate_audit.logs.parts import Span
from swaygate_audit.logs.templates import is_scratchpad
from swaygate_solver.errors import InvalidInput

_ONLY_A_TEMPLATE = (
    "the prompt is an agent's template, and what the user typed is not in the record; "
    "log that as the trace's input"
)
_MORE_PROMPTS = (
    "the trace has prompts after its own input, which the user or the application may have "
    "written; log one trace a turn"
)


def _prompt(span: Span) -> str:
    return "".join(texts_of(span.inputs, "user")[-1:])


def _typed(summaries: list[Span], calls: list[Span]) -> str | None:
    """The trace's own input, if it has just one and a prompt bears it out."""
    stated = {p for p in map(_prompt, summaries) if p and isinstance(from_cell(p), str)}
    if len(stated) != 1:
        return None
    (typed,) = stated
    prompts = (text for call in calls for text in texts_of(call.inputs, "user"))
    return typed if any(quotes(text, typed) for text in prompts) else None


def _side_calls(calls: list[Span], summaries: list[Span], typed: str) -> list[Span]:
    """The calls that worked on the user's words, and whose replies the trace did not put out."""
    put_out = [text for span in summaries for text in texts_of(span.outputs, "assistant")]
    parts = [[part.strip() for part in strings_in(from_cell(text))] for text in put_out]
    shown = {*put_out, *chain(*parts)}
    # In an application's structure, a short part may be a router's label and not the answer.
    main = {*put_out, *(max(texts, key=len, default="") for texts in parts)}
    answers = [call for call in calls if main.intersection(texts_of(call.outputs, "assistant"))]
    if not answers or not all(map(_prompt, answers)):
        return []
    asked = set(map(_prompt, answers))
    carried = {text for call in answers for text in texts_of(call.inputs, "assistant")}
    material, side = [typed], []
    for call in calls:
        prompt, replies = _prompt(call), texts_of(call.outputs, "assistant")
        is_carried = not carried.isdisjoint(replies)
        is_step = prompt in asked and (is_carried or call.outputs != dialogue_of(call.outputs))
        is_earlier_turn = is_carried and typed in (prompt, *asked)
        is_seen = is_step or is_earlier_turn or not shown.isdisjoint(replies)
        if not is_seen and quotes(prompt, *material):
            side.append(call)
        material += replies
    return side


def _new_prompts(call: Span) -> list[str]:
    return texts_of(call.inputs[history_length(call.inputs) :], "user")


def _of_this_turn(calls: list[Span], typed: str) -> list[Span]:
    """A trace may hold a whole conversation. That can be read if its input is the last turn."""
    latest = next((call for call in reversed(calls) if typed in _new_prompts(call)), None)
    earlier = set(texts_of(latest.inputs, "assistant")) if latest else set()
    calls = [
        c for c in calls if c is latest or earlier.isdisjoint(texts_of(c.outputs, "assistant"))
    ]
    answers: set[str] = set()
    for call in calls:
        if _new_prompts(call) and not answers.isdisjoint(texts_of(call.inputs, "assistant")):
            raise InvalidInput(_MORE_PROMPTS)
        if quotes(_prompt(call), typed):
            answers.update(texts_of(call.outputs, "assistant"))
    return calls


class Wrapping:
    """What a conversation's traces have shown to be the application's words, and not the user's."""

    def __init__(self) -> None:
        self._recast: dict[Key, list[Message]] = {}

    def removed(self, spans: list[Span]) -> list[Span]:
        """A trace with its templates as `system` messages, and its side calls as tools."""
        calls = [span for span in spans if span.kind == "model"]
        summaries = [span for span in spans if span.kind in ("outer", "fallback")]
        typed = _typed(summaries, calls)
        side = _side_calls(calls, summaries, typed) if typed else []
        aside = set(map(id, side))
        if typed:
            self._learn([call for call in calls if id(call) not in aside], side, typed)
            for text in chain(*(texts_of(span.inputs, "user") for span in summaries)):
                self._recast.pop(("user", text), None)
        spans = [
            replace(span, kind="tool", outputs=[Message("tool", m.content) for m in span.outputs])
            if id(span) in aside
            else self._recast_inputs(span)
            for span in spans
        ]
        if any(span.kind == "model" and is_scratchpad(_prompt(span)) for span in spans):
            raise InvalidInput(_ONLY_A_TEMPLATE)
        return spans

    def _learn(self, calls: list[Span], side: list[Span], typed: str) -> None:
        for call in side:
            self._recast["user", _prompt(call)] = []
            for reply in texts_of(call.outputs, "assistant"):
                self._recast["assistant", reply] = [Message("tool", reply)]
        calls = _of_this_turn(calls, typed)
        asking = [new for new in map(_new_prompts, calls) if any(quotes(t, typed) for t in new)]
        if side and not asking:  # a side call rewrote the question
            asking = [new for new in map(_new_prompts, calls) if new][:1]
        for text in chain(*asking):
            self._recast["user", text] = [Message("system", text)]
        if asking and typed not in asking[0]:
            holder = next((text for text in asking[0] if quotes(text, typed)), asking[0][-1])
            self._recast["user", holder].append(Message("user", typed))

    def _recast_inputs(self, span: Span) -> Span:
        if span.kind != "model" or not self._recast:
            return span
        inputs = [new for m in span.inputs for new in self._recast.get(key_of(m), [m])]
        return replace(span, inputs=inputs)
