"""Prompts and replies in which a framework has written several turns as one text."""

import re
from collections.abc import Iterator
from typing import Any

from swaygate_audit.conversation import Message
from swaygate_audit.logs.content import are_tool_calls, call_text, maybe_json
from swaygate_audit.logs.messages import spoken

_SPEAKER = re.compile(
    r"(?:\A\s*|\n\n?)(system|developer|user|human|assistant|ai|bot|tool):(?: |$)", re.I
)
_HEADER = re.compile(r"<\|(?:start_header_id|im_start)\|>(\w+)(?:<\|end_header_id\|>|\n)")
_SPECIAL = re.compile(r"<\|(?:begin_of_text|eot_id|eom_id|im_end)\|>")
_INSTRUCTION = re.compile(r"\s*(?:</?s>\s*)*\[(/?)INST\]")
_SYSTEM = re.compile(r"\s*<<SYS>>(.*?)<</SYS>>", re.DOTALL)
_ACTION = re.compile(r"^(?:Action|Function) Input:", re.MULTILINE)
_FINAL_ANSWER = "\nFinal Answer:"


def unflattened(prompt: str) -> list[dict[str, Any]] | None:
    """The messages of a chat that was sent as one prompt, with names or in a model's own marks."""
    if _HEADER.search(prompt):
        before, *turns = (part.strip() for part in _HEADER.split(_SPECIAL.sub("", prompt)))
    elif _INSTRUCTION.match(prompt):
        before, *turns = (part.strip() for part in _INSTRUCTION.split(prompt))
        turns[::2] = ["assistant" if slash else "user" for slash in turns[::2]]
        if system := _SYSTEM.match(turns[1]):
            turns[:2] = "system", system[1].strip(), "user", turns[1][system.end() :].strip()
    else:
        before, *turns = _SPEAKER.split(prompt)
        if before and len(turns) > 2 and turns[0] == "Human" and turns[-2:] == ["Assistant", ""]:
            before, turns = "", ["system", before, *turns]  # as Claude's text completions have it
    if before or not turns:
        return None
    return [{"role": r, "content": c} for r, c in zip(turns[::2], turns[1::2], strict=True)]


def is_scratchpad(prompt: str) -> bool:
    """Whether a prompt ends with the cue for an agent's next step, as no person's does."""
    return prompt.rstrip().endswith("\nThought:")


def without_steps(message: Message, is_cued: bool) -> Iterator[Message]:
    """An agent's tool calls and working, where a framework writes them as the reply's text."""
    text = message.content
    is_thought = is_cued or text.startswith("Thought:")
    if message.role != "assistant":
        yield message
    elif text.startswith("[{") and are_tool_calls(calls := maybe_json(text)):
        yield from (Message("tool", call_text(call)) for call in calls)
    elif is_thought and (_FINAL_ANSWER in text or _ACTION.search(text)):
        working, _, answer = text.partition(_FINAL_ANSWER)
        yield from spoken("tool", working) + spoken("assistant", answer.strip())
    else:
        yield message
