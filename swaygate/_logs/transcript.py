"""A conversation from calls to a model, without templates or side calls.

There are three steps:

1. An application's templates and side calls are told from what its user typed and saw. The evidence
   is a trace's own input and output. Without it, the calls are read as they stand.
2. Replies that the conversation did not keep, such as one that was regenerated, are marked as
   replaced. A reply that any later call carries in its history is always kept. So an abandoned
   branch of several turns stays. A client's side calls become a tool's output.
3. The rest are written out, without the history that each call repeats.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from itertools import chain

from swaygate._logs.content import as_text, from_cell, strings_in
from swaygate._logs.conversation import Message
from swaygate._logs.messages import is_scratchpad
from swaygate._logs.parts import (
    Key,
    Span,
    as_replaced,
    by_time,
    dialogue_of,
    digest,
    history_length,
    is_within,
    key_of,
    quotes,
    texts_of,
    written_by,
)
from swaygate._logs.side_calls import Exchange, Turn, material_of, new_prompt, side_calls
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


class _Wrapping:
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


def _kept_steps(steps: list[list[Span]]) -> tuple[list[list[Span]], list[list[Span]]]:
    """Those that were kept, with side calls as tools, and those that were replaced."""
    order = sorted(range(len(steps)), key=lambda at: by_time(steps[at][0].details))
    turns = _turns([steps[at] for at in order])
    aside = side_calls(turns)
    kept = dict(enumerate(steps))
    for turn in turns:
        if turn.step in aside:
            at = order[turn.step]
            kept[at] = _as_tool(steps[at], turn, is_passed_by=aside[turn.step])
    turns = [turn for turn in turns if turn.step not in aside]
    carried_at: dict[Hashable, int] = defaultdict(int)
    for turn in turns:
        if not turn.echoes:
            carried_at[turn.base] = max(carried_at[turn.base], turn.carried_at)
    replaced = []
    for turn, after in zip(turns, [*turns[1:], None], strict=False):
        is_passed_by = carried_at[turn.base] > turn.step
        # Without a history, the same words may be a new turn: users do say "yes" twice.
        is_asked_again = turn.has_history and after and after.request == turn.request
        if turn.carried_at < 0 and (is_passed_by or is_asked_again):
            replaced.append(kept.pop(order[turn.step]))
    return list(kept.values()), replaced


def _as_tool(step: list[Span], turn: Turn, *, is_passed_by: bool) -> list[Span]:
    """Less of a side call is kept where the evidence is firmer."""
    texts = [text for span in step for text in texts_of(span.outputs, "assistant")][-1:]
    if not is_passed_by:
        texts.insert(0, turn.prompt)
    elif not turn.exchange.is_prose and not (turn.follows and turn.follows.exchange.is_data):
        texts = []
    return [Span("", "tool", step[0].details, outputs=[Message("tool", t) for t in texts if t])]


def _turns(steps: list[list[Span]]) -> list[Turn]:
    last_given: dict[str | None, int] = {}  # by a reply's text, or by its response's id
    for at, step in enumerate(steps):
        for span in step:
            last_given |= dict.fromkeys(texts_of(span.inputs, "assistant"), at)
            if span.call and span.call.follows:
                last_given[span.call.follows] = at
    turns: list[Turn] = []
    by_reply: dict[str, Turn] = {}
    for at, step in enumerate(steps):
        calls = [span for span in step if span.kind == "model"]
        if not calls or not calls[-1].outputs or calls[-1].outputs[-1].role != "assistant":
            continue
        first, replies = calls[0], [r for s in step for r in texts_of(s.outputs, "assistant")]
        response, follows = (
            (first.call.response, first.call.follows) if first.call else (None, None)
        )
        given = dialogue_of(first.inputs)
        history = given[: history_length(given)]
        has_history = bool(follows or texts_of(history, "user"))
        # With no system prompt to tell a task by, a row that quotes another is the user's own.
        is_typed = first.call and first.call.is_flat and not texts_of(first.inputs, "system")
        carried_at = max(last_given.get(mark, -1) for mark in (*replies, response))
        turns.append(
            Turn(
                at,
                base=(follows, digest(history if has_history else given)),
                request=(follows, digest(first.inputs)),
                has_history=has_history,
                prompt=new_prompt(first.inputs),
                material="" if has_history or is_typed else material_of(first.inputs),
                exchange=Exchange.of(first.inputs, replies[-1]),
                follows=by_reply.get(history[-1].content.strip()) if history else None,
                echoes=not set(replies).isdisjoint(texts_of(history, "assistant")),
                carried_at=carried_at if carried_at > at else -1,
            )
        )
        by_reply[replies[-1]] = turns[-1]
    return turns


def transcribe(steps: list[list[Span]]) -> tuple[list[Message], str | None]:
    """The messages of a conversation, from its traces or calls in order, and the chat's model."""
    wrapping, transcript = _Wrapping(), _Transcript()
    if len({span.details.model for span in chain(*steps)} - {None}) > 1:
        steps = [
            [replace(s, outputs=written_by(s.outputs, s.details.model)) for s in step]
            for step in steps
        ]
    kept, replaced = _kept_steps([wrapping.removed(step) for step in steps])
    for step in kept:
        transcript.add_trace(step)
    messages = transcript.messages
    known = set(texts_of(messages, "assistant"))
    for step in replaced:
        given = next(span.inputs for span in step if span.kind == "model")
        replies = []
        for message in chain(*(span.outputs for span in step)):
            if message.role == "assistant" and message.content.strip() not in known:
                known.add(message.content.strip())
                replies.append(message)
        if replies:
            messages += as_replaced([m for m in given if m.role == "user"][-1:] + replies)
    models = [s.details.model for step in kept for s in step if s.kind == "model"]
    return messages, next(filter(None, reversed(models)), None)


class _Transcript:
    def __init__(self) -> None:
        self.messages: list[Message] = []
        self._counts: Counter[Key] = Counter()
        self._prompts: set[bytes] = set()
        self._has_start = False  # its first call had no earlier round

    def _append(self, messages: Iterable[Message]) -> None:
        for message in messages:
            self.messages.append(message)
            self._counts[key_of(message)] += 1

    def add_trace(self, spans: list[Span]) -> None:
        start = len(self.messages)
        calls = [span for span in spans if span.kind == "model"]
        outer = [s for s in spans if s.kind == "outer" or (s.kind == "fallback" and not calls)]
        has_prompt = any(m.role == "user" for span in calls for m in span.inputs)
        for span in outer:
            self._add_inputs(
                [m for m in span.inputs if m.role == "system" or not has_prompt], start
            )
        previous = None
        for span in spans:
            if span.kind == "tool":
                self._append(span.outputs)
            elif span.kind == "model" and (span.inputs, span.outputs) != previous:
                previous = span.inputs, span.outputs  # two libraries may record one call
                self._add_inputs(span.inputs, start)
                self._append(span.outputs)
        for span in outer:  # what the application finally showed, if no call produced just that
            new = [m for m in span.outputs if not self._holds(m, start, span)]
            self._append([shown for m in new for shown in self._without_state(m, start)])
        feedback = next((span.details.feedback for span in spans if span.details.feedback), None)
        if feedback and (last := history_length(self.messages)) > start:
            self.messages[last - 1] = replace(self.messages[last - 1], feedback=feedback)

    def _holds(self, message: Message, start: int, span: Span) -> bool:
        """Whether an outer span's output is there already. It may restate the whole history."""
        earlier = self.messages[0 if len(span.outputs) > 1 else start :]
        return key_of(message) in map(key_of, earlier)

    def _without_state(self, output: Message, start: int) -> Iterator[Message]:
        """An application's own structure is a reply only if it says something of its own."""
        state = from_cell(output.content)
        if output.role != "assistant" or not isinstance(state, dict | list):
            yield output
            return
        texts = [text.strip() for text in strings_in(state) if text.strip()]
        known = "\n".join(message.content for message in self.messages)
        # A tool call holds its arguments as JSON.
        new = [text for text in texts if text not in known and as_text([text])[2:-2] not in known]
        phrases = [text for text in new if " " in text or not text.isascii()]
        replies = {m.content.strip() for m in self.messages[start:] if m.role == "assistant"}
        if not replies:
            restates = len(new) == 1 and any(self._counts["user", text] for text in texts)
            yield replace(output, content=new[0]) if restates else output
        elif phrases:
            yield output if replies.isdisjoint(texts) else Message("tool", "\n".join(phrases))

    def _add_inputs(self, inputs: list[Message], trace_start: int) -> None:
        history = history_length(inputs)
        prompt = digest(dialogue_of(inputs))
        # The same words may be a retry or a new turn: users do say "yes" twice.
        asked_again = prompt in self._prompts and (
            not self._ends_with(inputs[:history]) if history else self._awaits_reply(trace_start)
        )
        self._prompts.add(prompt)
        in_tool_loop = any(message.role == "tool" for message in inputs[history:])
        if len(self._prompts) == 1:
            self._has_start = not texts_of(inputs[:history], "user")
        restated, summary = self._restated(inputs[:history])
        seen: Counter[Key] = Counter()
        for index, given in enumerate(inputs):
            message = Message("system", given.content) if index in summary else given
            key = key_of(message)
            seen[key] += 1
            if index in restated:
                continue
            may_repeat = index < history or message.role != "user" or asked_again or in_tool_loop
            if not may_repeat or seen[key] > self._counts[key]:
                self._append([message])

    def _restated(self, history: list[Message]) -> tuple[set[int], set[int]]:
        """Where `history` repeats the last turns, even clipped, and where it sums up the others."""
        places = [at for at, m in enumerate(history) if m.role in ("user", "assistant")]
        said = [n for n, m in enumerate(self.messages) if m.role in ("user", "assistant")]
        start = places[: len(said)]
        # A record may have grown by many rounds, and its last may repeat an earlier one.
        has_grown = [key_of(history[at]) for at in start] == [
            key_of(self.messages[n]) for n in said
        ]
        restated: set[int] = set()
        for at, number in zip(reversed(start if has_grown else places), said[::-1], strict=False):
            own, known = history[at], self.messages[number]
            is_clipped = is_within(own, known)
            # If the turn stands elsewhere as it was, this is another one.
            is_moved = own.content != known.content and any(
                m.content == known.content for m in history[:at]
            )
            if is_moved or not (is_clipped or is_within(known, own)):
                break
            if own.role == "assistant" and not is_clipped:  # the user may have read what was added
                self.messages[number] = replace(known, content=own.content)
                self._counts[key_of(own)] += 1
            if own.feedback or own.reward is not None:  # it may have been given since
                self.messages[number] = replace(
                    self.messages[number],
                    feedback=own.feedback or known.feedback,
                    reward=known.reward if own.reward is None else own.reward,
                )
            restated.add(at)
        new = {at for at in places if at not in restated and not self._counts[key_of(history[at])]}
        is_summary = restated and self._has_start and new <= set(places[:2])
        return restated, new if is_summary else set()

    def _ends_with(self, history: list[Message]) -> bool:
        dialogue = dialogue_of(history)
        return digest(dialogue_of(self.messages)[-len(dialogue) :]) == digest(dialogue)

    def _awaits_reply(self, trace_start: int) -> bool:
        """Whether the last prompt was made in this trace, or has had no answer."""
        since_reply = self.messages[min(trace_start, history_length(self.messages)) :]
        return any(message.role == "user" for message in since_reply)
