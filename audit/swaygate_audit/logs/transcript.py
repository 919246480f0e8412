"""Writing out a conversation from calls to a model, each of which may repeat its history."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from swaygate_audit.conversation import Message
from swaygate_audit.logs.branches import kept_steps
from swaygate_audit.logs.content import as_text, from_cell, strings_in
from swaygate_audit.logs.dialogue import Key, dialogue_of, digest, history_length, key_of
from swaygate_audit.logs.parts import Span
from swaygate_audit.logs.wrapping import Wrapping


def transcribe(steps: list[list[Span]]) -> list[Message]:
    """The messages of a conversation, from its traces or calls in order."""
    wrapping, transcript = Wrapping(), _Transcript()
    for step in kept_steps([wrapping.removed(step) for step in steps]):
        transcript.add_trace(step)
    return transcript.messages


class _Transcript:
    def __init__(self) -> None:
        self.messages: list[Message] = []
        self._counts: Counter[Key] = Counter()
        self._prompts: set[bytes] = set()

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
        seen: Counter[Key] = Counter()
        for index, message in enumerate(inputs):
            key = key_of(message)
            seen[key] += 1
            may_repeat = index < history or message.role != "user" or asked_again or in_tool_loop
            if not may_repeat or seen[key] > self._counts[key]:
                self._append([message])

    def _ends_with(self, history: list[Message]) -> bool:
        dialogue = dialogue_of(history)
        return digest(dialogue_of(self.messages)[-len(dialogue) :]) == digest(dialogue)

    def _awaits_reply(self, trace_start: int) -> bool:
        """Whether the last prompt was made in this trace, or has had no answer."""
        since_reply = self.messages[min(trace_start, history_length(self.messages)) :]
        return any(message.role == "user" for message in since_reply)
