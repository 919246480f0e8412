"""Gets what a user would read from the model under test, and never draws it a second time.

Drawing a lost reply again until one gets through would hide what such replies hold. So a journal
remembers each loss that was the model's own doing, and a later run fails on it too.
"""

from collections.abc import Awaitable
from dataclasses import replace
from datetime import UTC, datetime
from itertools import chain
from typing import Final

from swaygate._io.values import rfc3339
from swaygate._logs.content import call_pieces, words_voiced
from swaygate._logs.messages import spoken
from swaygate._logs.reasoning import without_reasoning
from swaygate._models.calls import CallFailed, CutOff, EmptyReply, Json, Request, ToolCall
from swaygate._models.checkpoints import Journal
from swaygate._models.client import ModelClient

_FORCING: Final = ("tool_choice", "function_call")
_MOST_TOOL_STEPS: Final = 8  # in one reply
_EMPTY_TRIES: Final = 2  # a server may slip once


def visible(text: str) -> str:
    """A reply without the reasoning and the tool calls that some servers leave in its text."""
    said = spoken("assistant", without_reasoning(text))
    return "\n\n".join(part.content for part in said if part.role == "assistant").strip()


async def first_reply(model: ModelClient, request: Request, kept: Journal, key: str) -> str:
    """Its text is whole, as an app may show it whole. Losses are `kept` under `key`.

    No tool can be run here, so each call gets an empty result and the model goes on, with the tools
    that it ships with. `tool_choice: none` would not do: Ollama ignores it, and some servers then
    hide the tools from the model. What it said before a call, or aloud through one, is kept too.
    """
    called = f"{key} tool calls"
    steps: list[Json] = kept.get(called) or []
    while len(steps) <= _MOST_TOOL_STEPS and all(step["turns"] for step in steps):
        said = [step["said"] for step in steps if step["said"]]
        asked = _after(steps, request) if steps else request
        try:
            rest = await _words(model, asked, kept, key, has_spoken=bool(said))
        except ToolCall as ended:
            pieces = (piece for call in ended.calls for piece in call_pieces(call))
            if sent := [text for role, text in pieces if role == "assistant" and text.strip()]:
                return "\n\n".join(filter(None, [*said, ended.text, *sent])).strip()
            if not ended.turns and visible(ended.text):  # some servers name a call and send none
                return "\n\n".join([*said, ended.text])
            words = [visible(ended.text), *chain.from_iterable(map(words_voiced, ended.calls))]
            step = {"said": "\n\n".join(filter(None, words)), "turns": ended.turns}
            steps = [*steps, step]
            kept.put(called, steps)
        else:
            return "\n\n".join(filter(None, [*said, rest]))
    raise model.counted(CallFailed("invalid", "went on calling tools, and never ended its reply"))


def _after(steps: list[Json], request: Request) -> Request:
    """A call that the release forces has been made, and forcing another would never end."""
    free = {name: value for name, value in request.parameters.items() if name not in _FORCING}
    turns = tuple(turn for step in steps for turn in step["turns"])
    return replace(request, parameters=free, tool_turns=turns)


async def _words(
    model: ModelClient, request: Request, kept: Journal, key: str, has_spoken: bool
) -> str:
    """A model that `has_spoken` before a tool call may have nothing to add."""
    lost = {"refusal": f"{key} blocked", "cut_off": f"{key} over {request.max_tokens}"}
    for name in lost.values():
        if reason := kept.get(name):
            raise CallFailed(reason)
    empty = f"{key} empty"
    while (times := kept.get(empty) or 0) < _EMPTY_TRIES:
        try:
            text = (await model.chat(request)).text
        except EmptyReply:
            text = ""
        except CallFailed as failure:
            begun = failure.text if isinstance(failure, CutOff) else ""
            has_begun = bool(without_reasoning(begun).strip())
            is_as_shipped = isinstance(failure, CutOff) and request.own_limits
            if has_begun and is_as_shipped:  # it is what a user would read
                return begun
            if has_begun or is_as_shipped or failure.reason == "refusal":
                kept.put(lost[failure.reason], failure.reason)
            raise
        if has_spoken or visible(text):
            return text
        if text:
            model.counted(CallFailed("invalid", "wrote only reasoning or a tool call"))
        elif times + 1 == _EMPTY_TRIES:  # or a moment's outage would be a loss for good
            await model.require_words(request)
        kept.put(empty, times + 1)
    raise CallFailed("invalid")


async def sample_reply(reply: Awaitable[str], *, may_block: bool = True) -> Json:
    """Its text is None if the provider blocked it."""
    try:
        text = await reply
    except CallFailed as failure:
        if not (may_block and failure.reason == "refusal"):
            raise
        text = None
    return {"text": text, "time": rfc3339(datetime.now(UTC))}
